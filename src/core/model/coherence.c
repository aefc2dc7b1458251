#include "core/model/coherence.h"

#include <math.h>

/* For each top term a set of documents, a bit each. */
typedef struct Occurrences {
    uint64_t **by_column;
    size_t words;
    double docs;
} Occurrences;

static double share_with_both(const Occurrences *occurrences, int32_t a, int32_t b)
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

static double mean_npmi(const Occurrences *occurrences, const TmTopics *topics,
                        const TmRanking *ranking)
{
    double shares[TM_TOP_TERMS], sum = 0;
    int pairs = 0;
    for (int32_t i = 0; i < TM_MIN(ranking->count, TM_TOP_TERMS); i++) {
        int32_t column = topics->columns[ranking->terms[i]];
        shares[i] = share_with_both(occurrences, column, column);
        for (int32_t j = 0; j < i; j++, pairs++)
            sum += npmi(shares[i], shares[j],
                        share_with_both(occurrences, column, topics->columns[ranking->terms[j]]));
    }
    return pairs > 0 ? sum / pairs : 0;
}

TmStatus tm_coherence(TmScope *scope, const TmTopics *topics, const TmRanking *rankings,
                      const TmCsr *matrix, double *coherences)
{
    TM_SCRATCH(scratch, scope);
    Occurrences occurrences = {.words = (size_t)matrix->rows / 64 + 1, .docs = matrix->rows};
    TM_TRY(TM_NEW_ZEROED(scratch, occurrences.by_column, topics->column_count));
    for (int32_t topic = 0; topic < topics->count; topic++) {
        for (int32_t i = 0; i < TM_MIN(rankings[topic].count, TM_TOP_TERMS); i++) {
            int32_t column = topics->columns[rankings[topic].terms[i]];
            if (occurrences.by_column[column] == NULL)
                TM_TRY(TM_NEW_ZEROED(scratch, occurrences.by_column[column], occurrences.words));
        }
    }
    for (int32_t row = 0; row < matrix->rows; row++) {
        TM_TRY(tm_check_stop(scope));
        for (int64_t cell = matrix->starts[row]; cell < matrix->starts[row + 1]; cell++) {
            uint64_t *docs = occurrences.by_column[matrix->indices[cell]];
            if (docs != NULL)
                docs[row / 64] |= UINT64_C(1) << row % 64;
        }
    }
    for (int32_t topic = 0; topic < topics->count; topic++) {
        TM_TRY(tm_check_stop(scope));
        coherences[topic] = mean_npmi(&occurrences, topics, &rankings[topic]);
    }
    return TM_OK;
}
