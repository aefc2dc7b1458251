/*
 * A query adds up its terms' postings as they are read, into a sum for each vertex of the run.
 * Several queries share the reading instead (batch.c).
 */
#include "core/base/sort.h"
#include "core/index/batch.h"
#include "core/index/postings.h"

#define FEWEST_IN_BATCH 4
/* Of the search's room, for each cell of the queries that are taken together. */
#define ROOM_PER_CELL 96
#define MAX_CELLS (1 << 22)
#define CANDIDATES_PER_CALL 1024
/* Fewer cost less to give than to look for. */
#define FEWEST_PASSED_OVER 256
#define SCANNED_AT_ONCE 32
/* Smaller runs are soon merged into others. */
#define SMALLEST_CACHED_RUN 1024
#define CACHED_VERTEX_BYTES (sizeof(int32_t) + sizeof(float))

/* A run's vertices only ever end, so they are the same for as long as its counts and range are. */
typedef struct CachedRun {
    TmRun run;
    int32_t numbers[]; /* and then the inverse norms */
} CachedRun;

static TmStatus number_terms(TmScope *scope, TmQueries *queries)
{
    TM_SCRATCH(scratch, scope);
    int32_t cell_count = queries->starts[queries->count], *places;
    uint64_t *terms;
    TM_TRY(TM_NEW(scratch, terms, cell_count));
    TM_TRY(TM_NEW(scratch, places, cell_count));
    for (int32_t i = 0; i < cell_count; i++) {
        terms[i] = (uint32_t)queries->cells[i].term;
        places[i] = i;
    }
    TM_TRY(tm_sort(scratch, terms, places, (size_t)cell_count));
    for (int32_t i = 0; i < cell_count; i++) {
        int32_t term = (int32_t)terms[i];
        if (i == 0 || terms[i] != terms[i - 1])
            TM_TRY(TM_APPEND(scope, queries->terms,
                             (TmQueryTerm){term, 0, tm_term_weight(queries->weighting, term)}));
        queries->terms.items[queries->terms.count - 1].uses++;
        queries->cells[places[i]].term = (int32_t)queries->terms.count - 1;
    }
    return TM_OK;
}

/* Takes as many from its `first` on as there is room for, and at least one. */
static TmStatus take_queries(TmScope *scope, TmQueries *queries)
{
    const TmIndexSearch *search = queries->search;
    const TmRow *rows = search->queries + queries->first;
    size_t cell_count = 0, room = TM_MIN(search->room / ROOM_PER_CELL, MAX_CELLS);
    do {
        queries->longest = TM_MAX(queries->longest, rows[queries->count].length);
        cell_count += rows[queries->count++].length;
    } while (queries->first + queries->count < search->query_count &&
             cell_count + rows[queries->count].length <= room);

    uint32_t *weights;
    TM_TRY(TM_NEW(scope, weights, queries->longest));
    TM_TRY(TM_NEW_ZEROED(scope, queries->starts, queries->count + 1));
    TM_TRY(TM_NEW(scope, queries->cells, cell_count));
    for (int32_t query = 0; query < queries->count; query++) {
        TmRow row = rows[query];
        if (row.length > 0)
            tm_fixed_weights(row.values, row.length, weights);
        for (int32_t i = 0; i < row.length; i++)
            queries->cells[queries->starts[query] + i] = (TmQueryCell){row.indices[i], weights[i]};
        queries->starts[query + 1] = queries->starts[query] + row.length;
    }
    return number_terms(scope, queries);
}

static TmStatus add_postings(const TmQueries *queries, TmQueryCell cell, TmPostingCursor *cursor,
                             double *sums)
{
    int32_t term = queries->terms.items[cell.term].term;
    double factor = tm_cell_factor(queries, cell);
    TM_TRY(tm_postings_seek(cursor, term));
    while (cursor->term == term) {
        TmPostingBlock block;
        TM_TRY(tm_postings_take(cursor, &block));
        for (int32_t i = 0; i < block.length; i++)
            sums[block.ordinals[i]] +=
                factor * tm_count_weight(queries->weighting, block.counts[i]);
    }
    return TM_OK;
}

static inline bool may_reach(double sum, float inverse_norm, float least)
{
    return ((float)sum * inverse_norm >= least) | (inverse_norm < 0);
}

/* Skips vertices that cannot reach the least product, a few at a time. */
TM_VECTORIZED static int32_t skip_vertices(const double *sums, const TmRunVertices *vertices,
                                           int32_t first, float least)
{
    for (; first + SCANNED_AT_ONCE <= vertices->count; first += SCANNED_AT_ONCE) {
        const double *some_sums = sums + first;
        const float *inverse_norms = vertices->inverse_norms + first;
        int any = 0;
#pragma GCC unroll 1
        for (size_t i = 0; i < SCANNED_AT_ONCE; i++)
            any |= may_reach(some_sums[i], inverse_norms[i], least);
        if (any)
            break;
    }
    return first;
}

static TmStatus give_candidates(const TmQueries *queries, int32_t query,
                                const TmRunVertices *vertices, const double *sums)
{
    const TmIndexSearch *search = queries->search;
    double excess = tm_query_excess(queries->starts[query + 1] - queries->starts[query]);
    TmCandidate candidates[CANDIDATES_PER_CALL + SCANNED_AT_ONCE];
    for (int32_t next = 0; next < vertices->count;) {
        float least = (float)tm_least_product(search->threshold);
        int32_t count = 0;
        while (next < vertices->count && count < CANDIDATES_PER_CALL) {
            next = skip_vertices(sums, vertices, next, least);
            for (int32_t end = TM_MIN(next + SCANNED_AT_ONCE, vertices->count); next < end;
                 next++) {
                float inverse_norm = vertices->inverse_norms[next];
                if (!may_reach(sums[next], inverse_norm, least))
                    continue;
                candidates[count] =
                    tm_candidate(vertices->numbers[next], sums[next], inverse_norm, excess);
                count += candidates[count].high >= search->threshold;
            }
        }
        if (count > 0)
            TM_TRY(search->take(search->taker, queries->first + query, candidates, count));
    }
    return TM_OK;
}

static TmStatus search_one_by_one(TmScope *scope, const TmQueries *queries,
                                  const TmRunVertices *vertices, TmRunReader reader, double *sums)
{
    for (int32_t query = 0; query < queries->count; query++) {
        if (queries->starts[query] == queries->starts[query + 1])
            continue;
        TmPostingCursor cursor;
        tm_postings_open(scope, reader, vertices->count, &cursor);
        memset(sums, 0, vertices->count * sizeof *sums);
        for (int32_t i = queries->starts[query]; i < queries->starts[query + 1]; i++)
            TM_TRY(add_postings(queries, queries->cells[i], &cursor, sums));
        TM_TRY(give_candidates(queries, query, vertices, sums));
    }
    return TM_OK;
}

/* Returns whether any vertex is left to be searched. */
static bool pass_over(const TmNumberSet *passed_over, TmRunVertices *vertices)
{
    if (passed_over == NULL || passed_over->count < FEWEST_PASSED_OVER)
        return true;
    bool has_any = false;
    for (int32_t i = 0; i < vertices->count; i++) {
        if (tm_has_number(passed_over, vertices->numbers[i]))
            vertices->inverse_norms[i] = TM_ENDED;
        has_any |= vertices->inverse_norms[i] != TM_ENDED;
    }
    return has_any;
}

/* Reading the vertices would take a single query as long as all the rest of its search. */
static TmStatus search_with_cache(TmScope *scope, const TmQueries *queries, TmCache *cache,
                                  const TmRun *run, TmRunReader reader, double *sums)
{
    CachedRun *cached = tm_cache_find(cache, TM_CACHED_RUNS, run->first_vertex);
    bool is_current = cached != NULL && memcmp(&cached->run, run, sizeof *run) == 0;
    if (!is_current) {
        TM_TRY(tm_cache_add(cache, TM_CACHED_RUNS, run->first_vertex,
                            sizeof *cached + run->size * CACHED_VERTEX_BYTES, (void *)&cached));
        cached->run = (TmRun){0};
    }
    TmRunVertices vertices = {run->size, cached->numbers, (float *)(cached->numbers + run->size)};
    if (!is_current)
        TM_TRY(tm_run_read_vertices(scope, run, reader, &vertices));
    cached->run = *run;
    tm_cache_pin(cache, TM_CACHED_RUNS, run->first_vertex, true);
    TmStatus status = search_one_by_one(scope, queries, &vertices, reader, sums);
    tm_cache_pin(cache, TM_CACHED_RUNS, run->first_vertex, false);
    return status;
}

static TmStatus search_runs(TmScope *scope, const TmIndexReader *index, const TmQueries *queries)
{
    bool is_batch = queries->count >= FEWEST_IN_BATCH;
    int32_t largest = 0;
    size_t total = 0;
    for (int32_t i = 0; i < index->run_count; i++) {
        largest = TM_MAX(largest, index->runs[i].size);
        total += (size_t)index->runs[i].size;
    }
    bool caches = !is_batch && index->cache != NULL &&
                  total * CACHED_VERTEX_BYTES <= index->cache->budget / 2;
    TmRunVertices vertices;
    TmSearchBatch *batch = NULL;
    double *sums = NULL;
    TM_TRY(tm_run_vertices_allocate(scope, caches ? SMALLEST_CACHED_RUN : largest, &vertices));
    TM_TRY(is_batch ? tm_search_batch_create(scope, queries, largest, &batch)
                    : TM_NEW(scope, sums, largest));
    for (int32_t i = 0; i < index->run_count; i++) {
        TmRunReader reader = index->open_run(index->store, &index->runs[i]);
        TM_TRY(tm_check_stop(scope));
        if (caches && index->runs[i].size >= SMALLEST_CACHED_RUN) {
            TM_TRY(search_with_cache(scope, queries, index->cache, &index->runs[i], reader, sums));
            continue;
        }
        TM_TRY(tm_run_read_vertices(scope, &index->runs[i], reader, &vertices));
        if (!pass_over(queries->search->passed_over, &vertices))
            continue;
        TM_TRY(is_batch ? tm_search_in_batch(batch, &vertices, reader)
                        : search_one_by_one(scope, queries, &vertices, reader, sums));
    }
    return TM_OK;
}

TmStatus tm_search_index(TmScope *scope, const TmIndexReader *index, const TmIndexSearch *search)
{
    for (int32_t first = 0; first < search->query_count && index->run_count > 0;) {
        TM_SCRATCH(scratch, scope);
        TmQueries queries = {search, index->weighting, first};
        TM_TRY(take_queries(scratch, &queries));
        if (queries.longest > 0)
            TM_TRY(search_runs(scratch, index, &queries));
        first += queries.count;
    }
    return TM_OK;
}
