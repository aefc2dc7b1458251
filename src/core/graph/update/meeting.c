/*
 * The queries meet each other in a capped join, so that a flood of near-copies costs no memory and
 * little time for each pair.
 *
 * Deleting a flood's oldest vertices makes a query of all the others, but their lists need only the
 * next oldest. Whatever was not in a list is at best as close as its floor was, and loses a tie to
 * any smaller key. So the first queries by key, and the arrivals, are tried before all pairs are.
 */
#include "core/graph/update/best.h"

#define QUERIES_PER_ELDER 32
#define MOST_ELDERS 4096
/* With more partners than this part of the queries, a try that fails would cost too much. */
#define QUERIES_PER_PARTNER 8

/* Of these queries, by their places. The join's memory grows with the columns, so it has no others.
 */
static TmStatus vectors_of(TmScope *scope, const TmCsr *rows, TmNumbers places, TmVectors *vectors)
{
    TM_SCRATCH(scratch, scope);
    TmNumberSet columns = {0};
    *vectors = (TmVectors){(int32_t)places.count};
    TM_TRY(TM_NEW_ZEROED(scope, vectors->starts, places.count + 1));
    for (size_t i = 0; i < places.count; i++) {
        TmRow row = tm_csr_row(rows, places.items[i]);
        vectors->starts[i + 1] = vectors->starts[i] + row.length;
        for (int32_t cell = 0; cell < row.length; cell++)
            TM_TRY(tm_add_number(scratch, &columns, row.indices[cell]));
    }
    TM_TRY(tm_sort_number_set(scratch, &columns));
    vectors->columns = (int32_t)columns.count;
    TM_TRY(tm_vectors_allocate(scope, vectors->starts[places.count], vectors));
    for (size_t i = 0; i < places.count; i++) {
        TM_TRY(tm_check_stop(scope));
        TmRow row = tm_csr_row(rows, places.items[i]);
        tm_fixed_weights(row.values, row.length, vectors->weights + vectors->starts[i]);
        for (int32_t cell = 0; cell < row.length; cell++)
            vectors->indices[vectors->starts[i] + cell] =
                tm_number_place(&columns, row.indices[cell]);
    }
    return TM_OK;
}

/*
 * The queries at the places after the first `partners` get new drafts, from those. They may be
 * among them too. With no partners, all get them from each other. Partners must be in the order of
 * keys.
 */
static void meet(const TmListSearch *search, TmNumbers places, int32_t partners)
{
    TmGraphUpdate *update = search->update;
    TmScope *scratch = tm_scratch(update);
    int32_t cap = update->options.max_neighbors;
    TmJoinRequest request = {.first_query = partners,
                             .max_neighbors = cap + (partners != 0), /* one may be itself */
                             .threshold = update->options.threshold,
                             .partners = partners};
    TmNeighbors found;
    tm_need(update, vectors_of(scratch, &search->rows, places, &request.vectors));
    tm_need(update, search->has_zones ? tm_join_in_zones(scratch, &request, search->zones,
                                                         update->store.join, &found)
                                      : update->store.join(scratch, &request, &found));
    for (size_t list = 0; list < places.count - (size_t)partners; list++) {
        int32_t own = places.items[partners + list];
        TmNeighborList *draft = &search->drafts[own];
        tm_pause(update);
        draft->count = 0;
        for (int64_t i = found.starts[list]; i < found.starts[list + 1]; i++) {
            int32_t other = places.items[found.rows[i]];
            if (other != own)
                tm_offer(update, draft,
                         (TmNeighbor){search->queries.items[other], found.similarities[i]});
        }
    }
    tm_scope_destroy(scratch);
}

static bool is_arrival(const TmListSearch *search, int32_t vertex)
{
    return tm_has_number(&search->arrivals, vertex);
}

/* Adds the queries that were its neighbors. Returns whether no other query can belong in the draft.
 */
static bool complete_draft(const TmListSearch *search, int32_t place, int32_t last_elder)
{
    TmGraphUpdate *update = search->update;
    TmNeighborList *draft = &search->drafts[place];
    TmEdges edges = tm_edges(update, search->queries.items[place]);
    TM_FOR_EACH (edge, edges) {
        const TmRecord *other = tm_record(update, edge->vertex);
        if (other->is_query && !other->is_ended && !is_arrival(search, edge->vertex) &&
            tm_precedes(update, last_elder, edge->vertex))
            tm_offer(update, draft, *edge);
    }
    TmSimilarity former_floor = tm_record(update, search->queries.items[place])->floor.similarity;
    return tm_is_full(update, draft) &&
           !tm_is_closer(update, (TmNeighbor){last_elder, former_floor},
                         tm_floor_of(update, draft));
}

/* Appends the places of the queries that must still meet all the others. */
static void meet_elders(const TmListSearch *search, int32_t elders, TmNumbers *unsettled)
{
    TmGraphUpdate *update = search->update;
    const int32_t *queries = search->queries.items;
    int32_t count = (int32_t)search->queries.count;
    TmNumbers places = {0};
    for (int32_t place = 0; place < count; place++)
        if (place < elders || is_arrival(search, queries[place]))
            TM_PUSH(update, places, place);
    int32_t partners = (int32_t)places.count;
    for (int32_t place = 0; place < count; place++)
        if (!is_arrival(search, queries[place]))
            TM_PUSH(update, places, place);
    meet(search, places, partners);
    tm_free(places.items);
    for (int32_t place = 0; place < count; place++) {
        tm_pause(update);
        if (is_arrival(search, queries[place]) ||
            !complete_draft(search, place, queries[elders - 1]))
            TM_PUSH(update, *unsettled, place);
    }
}

void tm_let_queries_meet(const TmListSearch *search)
{
    TmGraphUpdate *update = search->update;
    size_t count = search->queries.count, elders = TM_MIN(count / QUERIES_PER_ELDER, MOST_ELDERS);
    size_t cap = (size_t)update->options.max_neighbors;
    TmNumbers places = {0};
    for (size_t place = 0; place < count; place++)
        TM_PUSH(update, places, (int32_t)place);
    bool tries_elders = !search->has_zones && cap > 0 && elders > cap &&
                        elders + search->arrivals.count <= count / QUERIES_PER_PARTNER;
    if (tries_elders)
        meet_elders(search, (int32_t)elders, &places);
    size_t unsettled = tries_elders ? places.count - count : count;
    if (unsettled > count / 2)
        meet(search, (TmNumbers){places.items, count}, 0);
    else if (unsettled > 0)
        meet(search, places, (int32_t)count);
    tm_free(places.items);
}
