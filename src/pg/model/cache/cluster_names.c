/*
 * Without the whole vocabulary, clusters are taken a round at a time:
 *
 * 1. Score each one's terms, which needs only their counts of documents. Read them from the best
 *    down, until enough of them can be top terms, and keep only those in its members' rows.
 * 2. Make a vocabulary of the terms that were read, in the model's order, which decides ties.
 * 3. Give the members its numbers, and name the clusters as a build does.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/base/search.h"
#include "core/base/sort.h"
#include "core/model/excerpt.h"
#include "pg/model/cache/cluster_names.h"
#include "pg/model/store/terms.h"
#include "pg/runtime/core.h"

#define CLUSTERS_PER_ROUND 256
#define MEMBERS_PER_ROUND 2048

typedef struct Round {
    TmScope *scope;
    StoredTerms *terms;
    TmLabelMember *members; /* copies */
    size_t member_count;
    TM_LIST(int32) ids; /* of the terms that were read, perhaps more than once */
} Round;

static TmTermTally *tally_terms(TmScope *scope, const TmRow *rows, size_t count,
                                const TmDistinctTerms *distinct)
{
    TmTermTally *tallies;
    require_ok(scope, TM_NEW_ZEROED(scope, tallies, distinct->count));
    const int32 *place = distinct->cell_places;
    for (size_t i = 0; i < count; i++)
        for (int32 cell = 0; cell < rows[i].length; cell++, place++) {
            tallies[*place].weight += rows[i].values[cell];
            tallies[*place].members++;
        }
    return tallies;
}

/* Places among the distinct terms, by falling score and then by rising id. */
static int32 *order_by_score(TmScope *scope, StoredTerms *terms, const TmDistinctTerms *distinct,
                             const TmTermTally *tallies)
{
    TmWeightingScheme scheme = model_of_terms(terms)->manifest.weighting;
    uint64 *keys;
    int32 *order;
    require_ok(scope, TM_NEW(scope, keys, distinct->count));
    require_ok(scope, TM_NEW(scope, order, distinct->count));
    for (int32 i = 0; i < distinct->count; i++) {
        int32 doc_count = term_doc_count(terms, distinct->ids[i]);
        float score = tm_cluster_term_score(scheme, tallies[i], doc_count,
                                            idf_of_doc_count(terms, doc_count));
        uint32 bits; /* which order as positive floats do */
        memcpy(&bits, &score, sizeof bits);
        keys[i] = (uint64)~bits << 32 | (uint32)distinct->ids[i];
        order[i] = i;
    }
    require_ok(scope, tm_sort(scope, keys, order, distinct->count));
    return order;
}

/* Returns the id of each distinct term that may be a top term, and -1 for the others. */
static int32 *read_best_terms(Round *round, TmScope *scope, const TmDistinctTerms *distinct,
                              const int32 *order)
{
    int32 *kept;
    TmStringSet spellings;
    require_ok(scope, TM_NEW(scope, kept, distinct->count));
    require_ok(scope, tm_string_set_init(scope, &spellings));
    memset(kept, -1, sizeof *kept * distinct->count);
    for (int32 i = 0, number;
         i < distinct->count && tm_string_set_strings(&spellings)->count < TM_TOP_TERMS; i++) {
        int32 id = kept[order[i]] = distinct->ids[order[i]];
        StoredTerm term = read_term(round->terms, id);
        TmTermKind kind = tm_term_kind(term.text, term.spelling);
        if (kind != TM_NEGATED_TERM && kind != TM_CODE_TERM)
            require_ok(scope, tm_string_set_add(&spellings, term.spelling, &number));
        require_ok(round->scope, TM_APPEND(round->scope, round->ids, id));
    }
    return kept;
}

static void keep_best_terms(Round *round, TmLabelMember *members, size_t count)
{
    TmScope *scratch = child_scope(round->scope);
    TmRow *rows;
    TmDistinctTerms distinct;
    require_ok(scratch, TM_NEW(scratch, rows, count));
    for (size_t i = 0; i < count; i++)
        rows[i] = members[i].row;
    require_ok(scratch, tm_find_distinct_terms(scratch, rows, count, &distinct));
    const TmTermTally *tallies = tally_terms(scratch, rows, count, &distinct);
    const int32 *order = order_by_score(scratch, round->terms, &distinct, tallies);
    const int32 *kept = read_best_terms(round, scratch, &distinct, order);
    require_ok(scratch, tm_excerpt_rows(round->scope, &distinct, kept, rows, count));
    for (size_t i = 0; i < count; i++)
        members[i].row = rows[i];
    tm_scope_destroy(scratch);
}

static TmTermExcerpt excerpt_terms(Round *round, TmVocabulary *vocabulary)
{
    const Model *model = model_of_terms(round->terms);
    int32 *ids = round->ids.items, count = 0;
    start_vocabulary(model, round->scope, vocabulary);
    if (round->ids.count > 0)
        qsort(ids, round->ids.count, sizeof *ids, tm_compare_int32);
    for (size_t i = 0; i < round->ids.count; i++) {
        if (count > 0 && ids[i] == ids[count - 1])
            continue;
        int32 doc_count = term_doc_count(round->terms, ids[i]);
        StoredTerm term = read_term(round->terms, ids[i]);
        require_intact(model, round->scope,
                       tm_vocabulary_add(vocabulary, term.text, term.spelling, doc_count));
        ids[count++] = ids[i];
    }
    return (TmTermExcerpt){count, ids};
}

static TmStatus renumber_members(Round *round, const TmTermExcerpt *terms,
                                 const TmPhraseExcerpt *phrases)
{
    size_t mark_count = 0;
    for (size_t i = 0; i < round->member_count; i++)
        mark_count += round->members[i].marks.count;
    int32 *room;
    TM_TRY(TM_NEW(round->scope, room, 2 * mark_count));
    for (size_t i = 0; i < round->member_count; i++) {
        TmLabelMember *member = &round->members[i];
        int32 *indices = unconstify(int32 *, member->row.indices);
        for (int32 cell = 0; cell < member->row.length; cell++)
            indices[cell] = tm_lower_bound(terms->ids, terms->count, indices[cell]);
        member->marks = tm_excerpt_marks(member->marks, terms, phrases, room, room + mark_count);
        room += member->marks.count;
    }
    return TM_OK;
}

static void name_round(StoredTerms *terms, const TmPhrases *all_phrases,
                       const TmLabelGroups *clusters, TmClusterNames *names)
{
    TmScope *scope = child_scope(names->labels.scope);
    int64 first = clusters->starts[0], *starts;
    Round round = {scope, terms, .member_count = clusters->starts[clusters->count] - first};
    require_ok(scope, TM_NEW(scope, round.members, round.member_count));
    require_ok(scope, TM_NEW_ZEROED(scope, starts, clusters->count + 1));
    for (size_t i = 0; i < round.member_count; i++)
        round.members[i] = clusters->members[first + i];
    for (int32 i = 0; i < clusters->count; i++) {
        CHECK_FOR_INTERRUPTS();
        starts[i + 1] = clusters->starts[i + 1] - first;
        keep_best_terms(&round, round.members + starts[i], starts[i + 1] - starts[i]);
    }

    TmVocabulary vocabulary;
    TmTermExcerpt excerpt = excerpt_terms(&round, &vocabulary);
    TmPhraseExcerpt phrases = {vocabulary.phrases};
    require_ok(scope, tm_excerpt_phrases(all_phrases, &excerpt, &phrases));
    vocabulary.phrases = phrases.phrases;
    require_ok(scope, renumber_members(&round, &excerpt, &phrases));
    require_ok(scope,
               tm_name_clusters(&vocabulary,
                                &(TmLabelGroups){clusters->count, starts, round.members}, names));
    tm_scope_destroy(scope);
}

void name_clusters(StoredTerms *terms, const TmPhrases *phrases, const TmLabelGroups *clusters,
                   TmClusterNames *names)
{
    const int64 *starts = clusters->starts;
    int64 cells = 0;
    for (int64 i = starts[0]; i < starts[clusters->count]; i++)
        cells += clusters->members[i].row.length;
    const TmVocabulary *loaded = vocabulary_for_lookups(terms, cells);
    if (loaded != NULL) {
        TmVocabulary whole = *loaded;
        whole.phrases = *phrases;
        require_ok(names->labels.scope, tm_name_clusters(&whole, clusters, names));
        return;
    }
    for (int32 first = 0, end = 0; first < clusters->count; first = end) {
        do
            end++;
        while (end < clusters->count && end - first < CLUSTERS_PER_ROUND &&
               starts[end] - starts[first] < MEMBERS_PER_ROUND);
        name_round(terms, phrases, &(TmLabelGroups){end - first, starts + first, clusters->members},
                   names);
    }
}
