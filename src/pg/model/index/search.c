#include "postgres.h"

#include "core/index/nearest.h"
#include "core/index/search.h"
#include "pg/model/index/runs.h"
#include "pg/model/index/search.h"
#include "pg/model/index/weighting.h"
#include "pg/model/store/terms.h"
#include "pg/model/store/vectors.h"
#include "pg/runtime/core.h"

/* Comparing one stored vector takes as long as searching the index of so many. */
#define DOCUMENTS_PER_LOOKUP 800

static TmRunReader open_run(void *rows, const TmRun *run)
{
    return read_run(rows, run);
}

/* Returns false if there are none, as in a model of format 1. */
static bool search_runs(const Model *model, TmScope *scope, StoredTerms *terms, TmCache *cache,
                        TmIndexSearch *search)
{
    Runs runs = load_runs(model, scope);
    if (runs.count == 0)
        return false;
    TmIndexWeighting weighting;
    weigh_by_terms(terms, &weighting);
    RunRows rows = open_run_rows(model);
    TmIndexReader index = {runs.items, (int32)runs.count, open_run, &rows, &weighting, cache};
    search->room = room_for_index(scope);
    require_intact(model, scope, tm_search_index(scope, &index, search));
    close_run_rows(&rows);
    return true;
}

void search_index(const Model *model, State *state, TmIndexSearch search)
{
    TmScope *scratch = child_scope(state->scope);
    search_runs(model, scratch, state->terms, &state->cache, &search);
    tm_scope_destroy(scratch);
}

typedef struct Comparer {
    const Model *model;
    StoredTerms *terms;
    TmRow query;
    uint32 *weights;
} Comparer;

static TmCandidate compare(const Comparer *comparer, Rows *row)
{
    int32 vertex = read_int32(row);
    TmRow vector = read_vector(comparer->model, row, comparer->terms);
    uint32 *weights = allocate_for_row(row, sizeof *weights * vector.length);
    tm_fixed_weights(vector.values, vector.length, weights);
    TmSimilarity similarity =
        tm_row_similarity(comparer->query, comparer->weights, vector, weights);
    return (TmCandidate){vertex, similarity, similarity};
}

static Rows *open_vectors(const Model *model, const char *condition, Values values)
{
    return open_rows(model,
                     psprintf("SELECT vertex, %s FROM model._vertices v WHERE %s",
                              vector_columns(model), condition),
                     values);
}

typedef struct Sieve {
    TmNearestVertices nearest;
    const VertexFilter *filter;
} Sieve;

/* One at a time, so that the threshold rises and spares the filter most of them. */
static TmStatus sift(void *taker, int32 query, const TmCandidate *candidates, int32 count)
{
    Sieve *sieve = taker;
    const VertexFilter *filter = sieve->filter;
    for (const TmCandidate *candidate = candidates; candidate < candidates + count; candidate++)
        if (candidate->high >= *sieve->nearest.threshold &&
            (filter->listed == NULL || tm_has_number(filter->listed, candidate->vertex)) &&
            (filter->accepts == NULL || filter->accepts(filter->argument, candidate->vertex)))
            TM_TRY(tm_nearest_take(&sieve->nearest, query, candidate, 1));
    return TM_OK;
}

static void scan_vertices(const Comparer *comparer, Sieve *sieve)
{
    const TmNumberSet *listed = sieve->filter->listed;
    Rows *rows =
        open_vectors(comparer->model, "$1 IS NULL OR vertex = ANY ($1)",
                     VALUES(listed != NULL ? int32s_value(listed->items, (int64)listed->count)
                                           : null_value(INT4ARRAYOID)));
    while (next_row(rows)) {
        TmCandidate candidate = compare(comparer, rows);
        require_ok(sieve->nearest.scope, sift(sieve, 0, &candidate, 1));
    }
}

static void make_exact(const Comparer *comparer, TmNearestVertices *nearest)
{
    TM_LIST(int32) unsure = {0};
    size_t sure_count = 0;
    for (size_t i = 0; i < nearest->kept.count; i++) {
        TmCandidate candidate = nearest->kept.items[i];
        if (candidate.low == candidate.high)
            nearest->kept.items[sure_count++] = candidate;
        else
            require_ok(nearest->scope, TM_APPEND(nearest->scope, unsure, candidate.vertex));
    }
    if (unsure.count == 0)
        return;
    nearest->kept.count = sure_count;
    Rows *rows = open_vectors(comparer->model, "vertex = ANY ($1)",
                              VALUES(int32s_value(unsure.items, (int64)unsure.count)));
    while (next_row(rows)) {
        TmCandidate candidate = compare(comparer, rows);
        require_ok(nearest->scope, TM_APPEND(nearest->scope, nearest->kept, candidate));
    }
    require_ok(nearest->scope, tm_nearest_prune(nearest));
}

NearestVertices find_nearest(const Model *model, TmScope *scope, StoredTerms *terms, TmRow query,
                             int32 wanted, const VertexFilter *filter)
{
    if (query.length == 0 || wanted == 0 || (filter->listed != NULL && filter->listed->count == 0))
        return (NearestVertices){0};
    Comparer comparer = {model, terms, query};
    require_ok(scope, TM_NEW(scope, comparer.weights, query.length));
    tm_fixed_weights(query.values, query.length, comparer.weights);
    TmIndexSearch search = {&query, 1, 1, .take = sift};
    Sieve sieve = {{scope, wanted, &search.threshold}, filter};
    search.taker = &sieve;
    bool has_few = filter->listed != NULL &&
                   (int64)filter->listed->count <= model->manifest.doc_count / DOCUMENTS_PER_LOOKUP;
    /* A model that awaits its rebuild may have another weighting than its index. */
    if (has_few || model->manifest.needs_rebuild ||
        !search_runs(model, scope, terms, NULL, &search))
        scan_vertices(&comparer, &sieve);
    require_ok(scope, tm_nearest_prune(&sieve.nearest));
    make_exact(&comparer, &sieve.nearest);
    return (NearestVertices){sieve.nearest.kept.items, sieve.nearest.kept.count};
}
