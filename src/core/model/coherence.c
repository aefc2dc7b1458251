#include "core/model/coherence.h"

#include <math.h>

#define LEADING_TERMS 3
/* Bounds the memory of the sets. */
#define TOPICS_PER_PASS 50

/* For each ranked term a set of documents, a bit each. */
typedef struct Occurrences {
    uint64_t **by_column;
    size_t words;
    double docs;
} Occurrences;

TM_VECTORIZED static double share_with_both(const Occurrences *occurrences, int32_t a, int32_t b)
{
    int64_t docs = 0;
    for (size_t i = 0; i < occurrences->words; i++)
        docs += __builtin_popcountll(occurrences->by_column[a][i] & occurrences->by_column[b][i]);
    return (double)docs / occurrences->docs;
}

static double npmi(double share_a, double share_b, double share_both)
{
    if (share_both == 0)
        return -1;
    if (share_both == 1)
        return 1;
    return fmin(log(share_both / (share_a * share_b)) / -log(share_both), 1);
}

/* A ranked term that may be chosen. */
typedef struct Candidate {
    int32_t column;
    double share;
    double npmi_sum; /* with those that are chosen */
    bool is_chosen;
} Candidate;

static int32_t best_candidate(const Candidate *candidates, const TmRanking *ranking)
{
    int32_t best = -1;
    double best_merit = -INFINITY;
    for (int32_t i = 0; i < ranking->count; i++) {
        double rank_weight = sqrt((double)ranking->scores[i]), sum = candidates[i].npmi_sum;
        double merit = sum > 0 ? sum * rank_weight : sum / rank_weight;
        if (!candidates[i].is_chosen && (best < 0 || merit > best_merit)) {
            best = i;
            best_merit = merit;
        }
    }
    return best;
}

/* Returns the coherence. */
static double choose_terms(const Occurrences *occurrences, const TmTopics *topics,
                           TmRanking *ranking)
{
    Candidate candidates[TM_MAX_RANKED_TERMS] = {0};
    for (int32_t i = 0; i < ranking->count; i++) {
        int32_t column = topics->columns[ranking->terms[i]];
        candidates[i] = (Candidate){column, share_with_both(occurrences, column, column), 0, false};
    }
    int32_t count = TM_MIN(ranking->count, TM_TOP_TERMS);
    double sum = 0;
    for (int32_t round = 0; round < count; round++) {
        Candidate *chosen =
            &candidates[round < LEADING_TERMS ? round : best_candidate(candidates, ranking)];
        chosen->is_chosen = true;
        sum += chosen->npmi_sum;
        for (Candidate *other = candidates; other < candidates + ranking->count; other++)
            if (!other->is_chosen)
                other->npmi_sum +=
                    npmi(chosen->share, other->share,
                         share_with_both(occurrences, chosen->column, other->column));
    }
    for (int32_t from = 0, to = 0; from < ranking->count; from++) {
        ranking->terms[to] = ranking->terms[from];
        ranking->scores[to] = ranking->scores[from];
        to += candidates[from].is_chosen;
    }
    ranking->count = count;
    return count > 1 ? 2 * sum / (count * (count - 1)) : 0;
}

static TmStatus find_occurrences(TmScope *scope, const TmTopics *topics, const TmCsr *matrix,
                                 const TmRanking *rankings, int32_t count, Occurrences *occurrences)
{
    *occurrences = (Occurrences){.words = (size_t)matrix->rows / 64 + 1, .docs = matrix->rows};
    TM_TRY(TM_NEW_ZEROED(scope, occurrences->by_column, topics->column_count));
    for (const TmRanking *ranking = rankings; ranking < rankings + count; ranking++) {
        for (int32_t i = 0; i < ranking->count; i++) {
            int32_t column = topics->columns[ranking->terms[i]];
            if (occurrences->by_column[column] == NULL)
                TM_TRY(TM_NEW_ZEROED(scope, occurrences->by_column[column], occurrences->words));
        }
    }
    for (int32_t row = 0; row < matrix->rows; row++) {
        TM_TRY(tm_check_stop(scope));
        for (int64_t cell = matrix->starts[row]; cell < matrix->starts[row + 1]; cell++) {
            uint64_t *docs = occurrences->by_column[matrix->indices[cell]];
            if (docs != NULL)
                docs[row / 64] |= UINT64_C(1) << row % 64;
        }
    }
    return TM_OK;
}

TmStatus tm_choose_top_terms(TmScope *scope, const TmTopics *topics, const TmCsr *matrix,
                             TmRanking *rankings, double *coherences)
{
    for (int32_t first = 0; first < topics->count; first += TOPICS_PER_PASS) {
        TM_SCRATCH(scratch, scope);
        int32_t count = TM_MIN(topics->count - first, TOPICS_PER_PASS);
        Occurrences occurrences;
        TM_TRY(find_occurrences(scratch, topics, matrix, rankings + first, count, &occurrences));
        for (int32_t topic = first; topic < first + count; topic++) {
            TM_TRY(tm_check_stop(scope));
            coherences[topic] = choose_terms(&occurrences, topics, &rankings[topic]);
        }
    }
    return TM_OK;
}
