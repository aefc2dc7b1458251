/* Brings the best lists up to date, by one of three joins that all give the same lists. */
#include <string.h>

#include "core/base/team.h"
#include "core/cluster/collection/drafts.h"
#include "core/cluster/collection/index.h"

/* The most pairs that an update holds at once. */
#define PAIR_BUDGET (1 << 23)
#define MOST_QUERIES_AT_ONCE (1 << 14)
#define ROWS_PER_TASK 1024
/* A thread takes about as long to start as a search through this many vertices. */
#define VERTICES_PER_THREAD 50000

/* Every vertex as a row of a join. */
typedef struct Rows {
    const TmCollection *collection;
    int32_t *vertices;
    TmVectors vectors;
} Rows;

static TmStatus copy_rows(void *work, int64_t task, int member)
{
    (void)member;
    const Rows *rows = work;
    int64_t end = TM_MIN((task + 1) * ROWS_PER_TASK, rows->vectors.rows);
    for (int64_t i = task * ROWS_PER_TASK; i < end; i++) {
        TmRow row = tm_vertex_at(rows->collection, rows->vertices[i])->row;
        int64_t start = rows->vectors.starts[i];
        memcpy(rows->vectors.indices + start, row.indices, row.length * sizeof *row.indices);
        tm_fixed_weights(row.values, row.length, rows->vectors.weights + start);
    }
    return TM_OK;
}

static TmStatus fill_vectors(TmScope *scope, Rows *rows)
{
    const TmCollection *collection = rows->collection;
    TmVectors *vectors = &rows->vectors;
    *vectors = (TmVectors){.rows = collection->vertex_count, .columns = collection->column_count};
    TM_TRY(TM_NEW_ZEROED(scope, vectors->starts, (size_t)vectors->rows + 1));
    TM_TRY(TM_NEW(scope, vectors->indices, collection->cell_count));
    TM_TRY(TM_NEW(scope, vectors->weights, collection->cell_count));
    for (int32_t i = 0; i < vectors->rows; i++)
        vectors->starts[i + 1] =
            vectors->starts[i] + tm_vertex_at(collection, rows->vertices[i])->row.length;
    int64_t tasks = vectors->rows / ROWS_PER_TASK + 1;
    TM_TEAM(team, scope, tasks);
    return tm_team_run(team, tasks, copy_rows, rows);
}

/* Lists the vertices with the queries last. */
static TmStatus list_rows(TmScope *scope, const TmDrafts *drafts, Rows *rows)
{
    const TmCollection *collection = drafts->collection;
    rows->collection = collection;
    TM_TRY(TM_NEW(scope, rows->vertices, collection->vertex_count));
    int32_t *next = rows->vertices;
    for (int32_t vertex = 0; vertex < tm_collection_vertex_limit(collection); vertex++)
        if (tm_vertex_lives(collection, vertex) && !tm_drafts_is_query(drafts, vertex))
            *next++ = vertex;
    memcpy(next, drafts->owners.items, drafts->query_count * sizeof *next);
    return TM_OK;
}

/* One capped join of everything. Rows are in key order, so that it breaks ties as the lists do. */
static TmStatus join_all(TmSettlement *settlement, const TmDrafts *drafts, TmJoin join)
{
    TmCollection *collection = settlement->collection;
    TmScope *scope = drafts->scope;
    Rows rows;
    TM_TRY(list_rows(scope, drafts, &rows));
    TM_TRY(tm_vertices_sort_by_key(collection, rows.vertices, (size_t)collection->vertex_count));
    TM_TRY(fill_vectors(scope, &rows));
    TmJoinRequest request = {.vectors = rows.vectors,
                             .max_neighbors = collection->options.max_neighbors,
                             .threshold = collection->options.threshold};
    TmNeighbors found;
    TM_TRY(join(scope, &request, &found));
    tm_free(rows.vectors.indices);
    tm_free(rows.vectors.weights);

    TmNeighborList best = {0};
    for (int32_t row = 0; row < rows.vectors.rows; row++) {
        best.count = 0;
        for (int64_t i = found.starts[row]; i < found.starts[row + 1]; i++)
            TM_TRY(TM_APPEND(scope, best,
                             (TmNeighbor){rows.vertices[found.rows[i]], found.similarities[i]}));
        TM_TRY(tm_set_best(settlement, rows.vertices[row], best));
    }
    return TM_OK;
}

/* A pair that comes only once is offered to both of its ends. */
static TmStatus offer_pair(TmDrafts *drafts, size_t query, TmNeighbor other)
{
    TmNeighbor back = {drafts->owners.items[query], other.similarity};
    TM_TRY(tm_drafts_offer(drafts, query, other));
    if (tm_drafts_is_query(drafts, other.vertex))
        return tm_drafts_offer(drafts, (size_t)drafts->owners.places[other.vertex] - 1, back);
    return query < drafts->arrival_count ? tm_drafts_introduce(drafts, other.vertex, back) : TM_OK;
}

/*
 * Joins `count` queries, from `*done` on, with the rows before them. The cap only guards memory,
 * so a list that reaches it is of no use, and `*done` stops at that query.
 */
static TmStatus join_chunk(TmDrafts *drafts, const Rows *rows, TmJoin join, size_t count,
                           size_t *done)
{
    TM_SCRATCH(scratch, drafts->scope);
    TmJoinRequest request = {.vectors = rows->vectors,
                             .threshold = drafts->collection->options.threshold,
                             .earlier_only = true};
    request.first_query = rows->vectors.rows - (int32_t)(drafts->query_count - *done);
    request.vectors.rows = request.first_query + (int32_t)count;
    if (count > 1 && count * (size_t)request.vectors.rows > PAIR_BUDGET)
        request.max_neighbors = (int32_t)(PAIR_BUDGET / count);
    TmNeighbors found;
    TM_TRY(join(scratch, &request, &found));

    for (size_t query = 0; query < count; query++, ++*done) {
        TM_TRY(tm_check_stop(scratch));
        int64_t start = found.starts[query], end = found.starts[query + 1];
        if (request.max_neighbors != 0 && end - start == request.max_neighbors)
            break;
        for (int64_t i = start; i < end; i++)
            TM_TRY(offer_pair(drafts, *done,
                              (TmNeighbor){rows->vertices[found.rows[i]], found.similarities[i]}));
    }
    return TM_OK;
}

static TmStatus join_on_device(TmDrafts *drafts, TmJoin join)
{
    TM_SCRATCH(scratch, drafts->scope);
    Rows rows;
    TM_TRY(list_rows(scratch, drafts, &rows));
    TM_TRY(fill_vectors(scratch, &rows));
    for (size_t done = 0, count = MOST_QUERIES_AT_ONCE; done < drafts->query_count;) {
        count = TM_MIN(count, drafts->query_count - done);
        size_t end = done + count;
        TM_TRY(join_chunk(drafts, &rows, join, count, &done));
        if (done < end)
            count = TM_MAX(count / 4, 1);
    }
    return TM_OK;
}

typedef struct Introduction {
    int32_t owner;
    TmNeighbor arrival;
} Introduction;

/* Threads fill their queries' own drafts, and put aside what is meant for other lists. */
typedef struct Searcher {
    TmSearch search;
    TM_LIST(Introduction) introductions;
    char padding[64]; /* keeps two threads off one cache line */
} Searcher;

typedef struct Round {
    TmDrafts *drafts;
    Searcher *searchers;
    size_t first_query;
} Round;

static TmStatus search_query(void *work, int64_t task, int member)
{
    const Round *round = work;
    TmDrafts *drafts = round->drafts;
    Searcher *searcher = &round->searchers[member];
    size_t query = round->first_query + (size_t)task;
    int32_t vertex = drafts->owners.items[query];
    TM_TRY(tm_index_search(drafts->collection, vertex, &searcher->search));
    TM_FOR_EACH (other, searcher->search.found) {
        TM_TRY(tm_drafts_offer(drafts, query, *other));
        if (query < drafts->arrival_count && !tm_drafts_is_query(drafts, other->vertex) &&
            other->similarity >= drafts->collection->floors[other->vertex])
            TM_TRY(TM_APPEND(searcher->search.scope, searcher->introductions,
                             (Introduction){other->vertex, {vertex, other->similarity}}));
    }
    return TM_OK;
}

static TmStatus join_by_index(TmDrafts *drafts)
{
    TM_SCRATCH(scratch, drafts->scope);
    TM_TRY(tm_index_build(drafts->collection));
    size_t vertices = (size_t)drafts->collection->vertex_count, queries = drafts->query_count;
    TM_TEAM(team, scratch, (int64_t)TM_MIN(queries, queries * vertices / VERTICES_PER_THREAD));
    size_t members = (size_t)tm_team_size(team);
    Round round = {.drafts = drafts};
    TM_TRY(TM_NEW_ZEROED(scratch, round.searchers, members));
    for (size_t i = 0; i < members; i++)
        round.searchers[i].search.scope = scratch;

    size_t at_once = TM_MAX(PAIR_BUDGET / 2 / vertices, members);
    for (; round.first_query < queries; round.first_query += at_once) {
        size_t count = TM_MIN(at_once, queries - round.first_query);
        TM_TRY(tm_team_run(team, (int64_t)count, search_query, &round));
        for (size_t i = 0; i < members; i++) {
            TM_FOR_EACH (next, round.searchers[i].introductions)
                TM_TRY(tm_drafts_introduce(drafts, next->owner, next->arrival));
            round.searchers[i].introductions.count = 0;
        }
    }
    return TM_OK;
}

static bool suits_joiner(const TmCollection *collection, const TmJoiner *joiner, size_t queries)
{
    if (joiner == NULL || joiner->join == NULL)
        return false;
    return !collection->settled_before ||
           (joiner->pays_off != NULL &&
            joiner->pays_off((int64_t)queries, collection->vertex_count, collection->cell_count));
}

TmStatus tm_update_best_lists(TmSettlement *settlement, const TmJoiner *joiner)
{
    TmCollection *collection = settlement->collection;
    if (settlement->reshaped.count == 0)
        return TM_OK;
    TM_SCRATCH(scratch, settlement->scratch);
    TmDrafts drafts;
    TM_TRY(tm_drafts_begin(settlement, scratch, &drafts));
    TM_FOR_EACH (vertex, settlement->changes->ended_vertices)
        TM_TRY(tm_set_best(settlement, *vertex, (TmNeighborList){0}));

    size_t queries = drafts.query_count;
    bool use_joiner = queries > 0 && suits_joiner(collection, joiner, queries);
    /* With most vertices to join, a capped join of all is cheaper than offering every pair. */
    if (2 * queries > (size_t)collection->vertex_count) {
        tm_index_drop(collection);
        return join_all(settlement, &drafts, use_joiner ? joiner->join : tm_join);
    }
    TM_TRY(tm_index_follow(collection, settlement->changes));
    if (queries > 0)
        TM_TRY(use_joiner ? join_on_device(&drafts, joiner->join) : join_by_index(&drafts));
    for (size_t i = 0; i < drafts.lists.count; i++)
        TM_TRY(tm_set_best(settlement, drafts.owners.items[i], drafts.lists.items[i]));
    return TM_OK;
}
