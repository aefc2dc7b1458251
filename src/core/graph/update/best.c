/*
 * A query's list is made anew, from all similar vertices. Any other list can only gain arrivals:
 * the queries that are new or have a smaller key. A list is not stored, since its floor tells which
 * of the neighbors are in it.
 */
#include "core/graph/update/best.h"
#include "core/graph/vertices.h"

#define CANDIDATES_PER_PAUSE 64

static void add_query(TmListSearch *search, int32_t vertex)
{
    TmRecord *record = tm_edit(search->update, vertex);
    if (!record->is_query && !record->is_ended)
        TM_PUSH(search->update, search->queries, vertex);
    record->is_query = true;
}

/*
 * A full list does not know what came just after it. So it is made again if it loses an entry, or
 * if a vertex at its floor has another key and may now lose a tie.
 */
static void query_lists_that_hold(TmListSearch *search, TmVertexChange change)
{
    TmGraphUpdate *update = search->update;
    TmEdges edges = tm_neighborhood(update, change.vertex);
    TM_FOR_EACH (edge, edges) {
        TmNeighbor floor = tm_record(update, edge->vertex)->floor;
        if (floor.similarity != 0 &&
            (change.kind == TM_ENDED_VERTEX
                 ? tm_is_within(update, floor, (TmNeighbor){change.vertex, edge->similarity})
                 : edge->similarity == floor.similarity))
            add_query(search, edge->vertex);
    }
}

static void choose_queries(TmListSearch *search)
{
    TmGraphUpdate *update = search->update;
    TM_FOR_EACH (change, update->changes) {
        tm_pause(update);
        if (change->kind == TM_NEW_VERTEX ||
            (change->kind == TM_REKEYED_VERTEX && !change->has_risen)) {
            add_query(search, change->vertex);
            tm_note(update, &search->arrivals, change->vertex);
        }
        if (change->kind == TM_ENDED_VERTEX || change->kind == TM_REKEYED_VERTEX)
            query_lists_that_hold(search, *change);
    }
    tm_sort_by_key(update, search->queries.items, search->queries.count);
}

static void copy_rows(TmListSearch *search, TmScope *scope)
{
    TmGraphUpdate *update = search->update;
    TM_LIST(int32_t) indices = {0};
    TM_LIST(float) values = {0};
    TmCsr *rows = &search->rows;
    tm_need(update, TM_RESERVE(scope, indices, search->queries.count));
    tm_need(update, TM_NEW_ZEROED(scope, rows->starts, search->queries.count + 1));
    tm_need(update, TM_NEW(scope, search->zones, search->queries.count));
    TM_FOR_EACH (query, search->queries) {
        tm_pause(update);
        search->zones[rows->rows] = tm_record(update, *query)->zone;
        search->has_zones |= search->zones[rows->rows] != 0;
        TmRow row = update->store.row(update->store.owner, *query);
        for (int32_t i = 0; i < row.length; i++) {
            tm_need(update, TM_APPEND(scope, indices, row.indices[i]));
            tm_need(update, TM_APPEND(scope, values, row.values[i]));
            rows->columns = TM_MAX(rows->columns, row.indices[i] + 1);
        }
        rows->starts[++rows->rows] = (int64_t)indices.count;
    }
    rows->indices = indices.items;
    rows->values = values.items;
}

static void consider(TmListSearch *search, int32_t query, bool is_arrival, TmCandidate candidate)
{
    TmGraphUpdate *update = search->update;
    TmNeighborList *draft = &search->drafts[query];
    const TmRecord *record = tm_record(update, candidate.vertex);
    TmNeighbor other = {candidate.vertex, candidate.high};
    TmNeighbor self = {search->queries.items[query], candidate.high};
    if (record->is_query || record->is_ended)
        return;
    if (record->vote == TM_NO_VERTEX)
        tm_refuse_vertex(update, candidate.vertex, "has no record");
    if (!tm_zones_meet(record->zone, search->zones[query]))
        return;
    if (candidate.low != candidate.high) {
        if (!tm_is_within(update, tm_floor_of(update, draft), other) &&
            !(is_arrival && tm_is_within(update, record->floor, self)))
            return;
        TmRow row = update->store.row(update->store.owner, candidate.vertex);
        tm_need(update, tm_similarity_of_rows(update->scope, tm_csr_row(&search->rows, query), row,
                                              &other.similarity));
        self.similarity = other.similarity;
    }
    if (other.similarity < update->options.threshold)
        return;
    tm_offer(update, draft, other);
    if (is_arrival && tm_is_within(update, record->floor, self))
        TM_PUSH(update, search->introductions, (TmLink){candidate.vertex, self});
}

static TmStatus take_candidates(void *taker, int32_t query, const TmCandidate *candidates,
                                int32_t count)
{
    TmListSearch *search = taker;
    TmGraphUpdate *update = search->update;
    bool is_arrival = tm_has_number(&search->arrivals, search->queries.items[query]);
    for (int32_t first = 0; first < count; first += CANDIDATES_PER_PAUSE) {
        TmCandidate likely[CANDIDATES_PER_PAUSE];
        int32_t likely_count = 0;
        tm_pause(update);
        TmSimilarity floor = tm_floor_of(update, &search->drafts[query]).similarity;
        /* Most fit in neither list. Without a branch on that, the records' cache misses overlap. */
        for (int32_t i = first; i < TM_MIN(first + CANDIDATES_PER_PAUSE, count); i++) {
            TmSimilarity least = floor;
            if (is_arrival)
                least = TM_MIN(floor, tm_record(update, candidates[i].vertex)->floor.similarity);
            likely[likely_count] = candidates[i];
            likely_count += candidates[i].high >= least;
        }
        for (int32_t i = 0; i < likely_count; i++)
            consider(search, query, is_arrival, likely[i]);
    }
    return TM_OK;
}

static void set_floor(TmGraphUpdate *update, int32_t owner, const TmNeighborList *draft)
{
    tm_edit(update, owner)->floor = tm_floor_of(update, draft);
    if (tm_is_full(update, draft))
        TM_PUSH(update, update->owners, owner);
}

/* Neighbors that are not in its list are worse than all that are, so they can be offered too. */
static void introduce(TmGraphUpdate *update, const TmLink *first, const TmLink *end,
                      TmNeighborList *draft)
{
    TmEdges edges = tm_edges(update, first->owner);
    TmSimilarity floor = tm_record(update, first->owner)->floor.similarity;
    draft->count = 0;
    TM_FOR_EACH (edge, edges)
        if (edge->similarity >= floor &&
            (!update->has_ended || !tm_record(update, edge->vertex)->is_ended))
            tm_offer(update, draft, *edge);
    for (const TmLink *link = first; link < end; link++)
        if (tm_find_neighbor(edges, link->neighbor.vertex) == NULL)
            tm_offer(update, draft, link->neighbor);
    set_floor(update, first->owner, draft);
    for (const TmLink *link = first; link < end; link++)
        if (tm_is_within(update, tm_floor_of(update, draft), link->neighbor))
            TM_PUSH(update, update->links, *link);
}

static void finish_lists(TmListSearch *search)
{
    TmGraphUpdate *update = search->update;
    for (size_t query = 0; query < search->queries.count; query++) {
        set_floor(update, search->queries.items[query], &search->drafts[query]);
        TM_FOR_EACH (entry, search->drafts[query])
            TM_PUSH(update, update->links, (TmLink){search->queries.items[query], *entry});
        tm_free(search->drafts[query].items);
        tm_pause(update);
    }
    TmLinks links = search->introductions;
    TmNeighborList draft = {0};
    tm_sort_links(update, links);
    for (size_t first = 0, end = 0; first < links.count; first = end) {
        while (end < links.count && links.items[end].owner == links.items[first].owner)
            end++;
        tm_pause(update);
        introduce(update, links.items + first, links.items + end, &draft);
    }
    tm_free(links.items);
}

void tm_update_best_lists(TmGraphUpdate *update)
{
    TmListSearch search = {update};
    choose_queries(&search);
    if (search.queries.count == 0)
        return;
    TmScope *scratch = tm_scratch(update);
    TmRow *rows;
    tm_need(update, TM_NEW_ZEROED(scratch, search.drafts, search.queries.count));
    tm_need(update, TM_NEW(scratch, rows, search.queries.count));
    copy_rows(&search, scratch);
    if (search.queries.count > 1)
        tm_let_queries_meet(&search);
    for (int32_t query = 0; query < search.rows.rows; query++)
        rows[query] = tm_csr_row(&search.rows, query);
    /* The queries have met in the join, and near-copies would all meet again here. */
    TmNumberSet joined = {0};
    TM_FOR_EACH (query, search.queries)
        if (!tm_has_number(&search.arrivals, *query))
            tm_need(update, tm_add_number(scratch, &joined, *query));
    update->store.search(update->store.owner, rows, search.rows.rows, &joined, take_candidates,
                         &search);
    finish_lists(&search);
    tm_scope_destroy(scratch);
}
