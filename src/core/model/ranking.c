#include "core/model/ranking.h"

#include <math.h>

#include "core/base/hash.h"
#include "core/text/ascii.h"

/* A few more than are wanted, since some may be spelled alike, or be negations or code. */
#define LIKELY_TERMS (TM_TOP_TERMS + 2)
/* A term with less than this of a topic's greatest weight is there only by chance. */
#define TRACE 0.01F
/* A word that one document alone has is often a typing error or an identifier. */
#define LONE_TERM_DISCOUNT 0.5F
/* A name such as "db-07" has lift, but tells a reader less than a word does. */
#define DIGIT_DISCOUNT 0.3F

static bool outranks(const TmRanking *ranking, int32_t place, int32_t term, float score)
{
    return score > ranking->scores[place] ||
           (score == ranking->scores[place] && term < ranking->terms[place]);
}

static void offer(const TmVocabulary *vocabulary, TmRanking *ranking, int32_t limit, int32_t term,
                  float score)
{
    if (!(score > 0) || (ranking->count == limit && !outranks(ranking, limit - 1, term, score)))
        return;

    /* A label says a negation as its documents word it, with the word's own term. */
    if (tm_kind_of_term(vocabulary, term) == TM_NEGATED_TERM)
        return;

    /* It displaces the term that is spelled alike, or else the last. */
    TmString spelling = tm_term_spelling(vocabulary, term);
    int32_t place = 0;
    while (place < ranking->count &&
           tm_string_compare(spelling, tm_term_spelling(vocabulary, ranking->terms[place])) != 0)
        place++;
    if (place < ranking->count && !outranks(ranking, place, term, score))
        return;
    place = TM_MIN(place, limit - 1);
    ranking->count = TM_MAX(ranking->count, place + 1);

    for (; place > 0 && outranks(ranking, place - 1, term, score); place--) {
        ranking->terms[place] = ranking->terms[place - 1];
        ranking->scores[place] = ranking->scores[place - 1];
    }
    ranking->terms[place] = term;
    ranking->scores[place] = score;
}

void tm_rank_topic_terms(const TmVocabulary *vocabulary, const TmTopics *topics, int32_t topic,
                         TmRanking *ranking)
{
    *ranking = (TmRanking){0};
    for (size_t column = 0; column < (size_t)topics->column_count; column++)
        offer(vocabulary, ranking, TM_MAX_RANKED_TERMS, topics->terms[column],
              topics->h[column * topics->count + topic]);
    while (ranking->count > 0 && ranking->scores[ranking->count - 1] < TRACE * ranking->scores[0])
        ranking->count--;
}

static bool has_digit(TmString term)
{
    for (size_t i = 0; i < term.length; i++)
        if (tm_is_ascii_digit(term.bytes[i]))
            return true;
    return false;
}

void tm_rank_by_lift(const TmVocabulary *vocabulary, const TmTopics *topics, int32_t topic,
                     float least_weight, TmRanking *ranking)
{
    *ranking = (TmRanking){0};
    for (size_t column = 0; column < (size_t)topics->column_count; column++) {
        const float *weights = topics->h + column * topics->count;
        /* Lift is at most 1. */
        if (weights[topic] < least_weight || (ranking->count == TM_MAX_RANKED_TERMS &&
                                              weights[topic] < ranking->scores[ranking->count - 1]))
            continue;
        float total = 0;
        for (int32_t other = 0; other < topics->count; other++)
            total += weights[other];
        float score = weights[topic] * sqrtf(weights[topic] / total);
        if (has_digit(tm_term_spelling(vocabulary, topics->terms[column])) &&
            tm_kind_of_term(vocabulary, topics->terms[column]) == TM_WORD_TERM)
            score *= DIGIT_DISCOUNT;
        offer(vocabulary, ranking, TM_MAX_RANKED_TERMS, topics->terms[column], score);
    }
}

float tm_cluster_term_score(TmWeightingScheme scheme, TmTermTally tally, int32_t doc_count,
                            double idf)
{
    float score = (float)(tally.weight * tally.members);
    if (scheme == TM_TF)
        score *= (float)idf;
    if (tally.members == 1 && doc_count <= 1)
        score *= LONE_TERM_DISCOUNT;
    return score;
}

static float score_in(const TmVocabulary *vocabulary, int32_t term, TmTermTally tally)
{
    /* Each of these is a cache miss, which most scores do without. */
    int32_t doc_count = tally.members == 1 ? vocabulary->doc_counts.items[term] : 0;
    double idf = vocabulary->scheme == TM_TF ? vocabulary->idfs.items[term] : 0;
    return tm_cluster_term_score(vocabulary->scheme, tally, doc_count, idf);
}

typedef struct TalliedTerm {
    int32_t term;
    float score;
    TmTermTally tally;
} TalliedTerm;

/* Of one cluster's terms. An array for all terms would take each thread much memory. */
typedef struct Tallies {
    TM_LIST(TalliedTerm) list;
    TM_LIST(int32_t) slots; /* a hash table of places in the list plus 1 */
} Tallies;

static TmStatus tally_terms(TmScope *scope, const TmVocabulary *vocabulary,
                            const TmLabelMember *first, const TmLabelMember *end, Tallies *tallies)
{
    size_t most = 0, slot_count = 1;
    for (const TmLabelMember *member = first; member < end; member++)
        most += (size_t)member->row.length;
    most = TM_MIN(most, (size_t)tm_described_terms(vocabulary));
    while (slot_count < 2 * most)
        slot_count *= 2;
    TM_TRY(TM_RESERVE(scope, tallies->list, most));
    TM_TRY(TM_RESERVE(scope, tallies->slots, slot_count));
    int32_t *slots = memset(tallies->slots.items, 0, slot_count * sizeof *slots), count = 0;
    TalliedTerm *list = tallies->list.items;
    for (const TmLabelMember *member = first; member < end; member++) {
        TmRow row = member->row;
        for (int32_t cell = 0; cell < row.length; cell++) {
            int32_t term = row.indices[cell];
            size_t slot = (tm_hash_word(0, (uint64_t)term) >> 32) & (slot_count - 1);
            while (slots[slot] != 0 && list[slots[slot] - 1].term != term)
                slot = (slot + 1) & (slot_count - 1);
            if (slots[slot] == 0) {
                __builtin_prefetch(&vocabulary->doc_counts.items[term]);
                list[count] = (TalliedTerm){term};
                slots[slot] = ++count;
            }
            list[slots[slot] - 1].tally.weight += row.values[cell];
            list[slots[slot] - 1].tally.members++;
        }
    }
    tallies->list.count = (size_t)count;
    return TM_OK;
}

/* Returns the least of the LIKELY_TERMS best scores, or 0. */
static float score_tallies(const TmVocabulary *vocabulary, const Tallies *tallies)
{
    float best[LIKELY_TERMS] = {0};
    for (size_t i = 0; i < tallies->list.count; i++) {
        TalliedTerm *tallied = &tallies->list.items[i];
        float score = tallied->score = score_in(vocabulary, tallied->term, tallied->tally);
        if (score <= best[LIKELY_TERMS - 1])
            continue;
        __builtin_prefetch(&vocabulary->spellings.strings.starts[tallied->term]);
        __builtin_prefetch(&vocabulary->kinds.items[tallied->term]);
        for (int place = LIKELY_TERMS - 1; place > 0; place--)
            best[place] = TM_MAX(best[place], TM_MIN(best[place - 1], score));
        best[0] = TM_MAX(best[0], score);
    }
    return best[LIKELY_TERMS - 1];
}

/* The likely terms go first, so that the spellings of the others are seldom read. */
static void rank_tallies(const TmVocabulary *vocabulary, const Tallies *tallies, TmRanking *ranking)
{
    const TalliedTerm *first = tallies->list.items, *end = first + tallies->list.count;
    float likely = score_tallies(vocabulary, tallies);
    for (const TalliedTerm *tallied = first; tallied < end; tallied++)
        if (tallied->score >= likely)
            __builtin_prefetch(tm_string_at(&vocabulary->spellings.strings, tallied->term).bytes);
    TmRanking code;
    ranking->count = code.count = 0;
    for (int pass = 0; pass < 2; pass++)
        for (const TalliedTerm *tallied = first; tallied < end; tallied++) {
            if ((tallied->score >= likely) != (pass == 0) ||
                (ranking->count == TM_TOP_TERMS &&
                 tallied->score < ranking->scores[TM_TOP_TERMS - 1]))
                continue;
            bool is_code = tm_kind_of_term(vocabulary, tallied->term) == TM_CODE_TERM;
            offer(vocabulary, is_code ? &code : ranking, TM_TOP_TERMS, tallied->term,
                  tallied->score);
        }
    if (ranking->count == 0)
        *ranking = code;
}

TmStatus tm_rank_cluster_terms(TmScope *scope, const TmVocabulary *vocabulary,
                               const TmLabelGroups *clusters, TmRanking *rankings)
{
    TM_SCRATCH(scratch, scope);
    Tallies tallies = {0};
    for (int32_t i = 0; i < clusters->count; i++) {
        TM_TRY(tally_terms(scratch, vocabulary, clusters->members + clusters->starts[i],
                           clusters->members + clusters->starts[i + 1], &tallies));
        rank_tallies(vocabulary, &tallies, &rankings[i]);
    }
    return TM_OK;
}
