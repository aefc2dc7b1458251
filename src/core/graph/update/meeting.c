/*
 * The queries meet each other in a capped join, so that a flood of near-copies costs no memory and
 * little time for each pair.
 *
 * Deleting a flood's oldest vertices makes a query of all the others, but their lists need only the
 * next oldest. Whatever was not in a list is at best as close as its floor was, and loses a tie to
 * any smaller key. So the first queries by key, and the arrivals, are tried before all pairs are.
 */
#include "core/graph/update/best.h"
#include "core/join/subset.h"

#define QUERIES_PER_ELDER 32
#define MOST_ELDERS 4096
/* With more partners than this part of the queries, a try that fails would cost too much. */
#define QUERIES_PER_PARTNER 8

/* The join's memory grows with the columns, so it gets only those that the queries have. */
static TmStatus make_vectors(TmScope *scope, const TmCsr *rows, TmVectors *vectors)
{
    TM_SCRATCH(scratch, scope);
    TmNumberSet columns = {0};
    int64_t cells = tm_csr_cells(rows);
    TM_TRY(tm_vectors_of(scope, rows, vectors));
    TM_TRY(TM_NEW(scope, vectors->indices, cells));
    for (int64_t cell = 0; cell < cells; cell++)
        TM_TRY(tm_add_number(scratch, &columns, rows->indices[cell]));
    TM_TRY(tm_sort_number_set(scratch, &columns));
    for (int64_t cell = 0; cell < cells; cell++)
        vectors->indices[cell] = tm_number_place(&columns, rows->indices[cell]);
    vectors->columns = (int32_t)columns.count;
    return TM_OK;
}

/* In place of a query's draft. `places` has the query of each row, if they are not all. */
static void take_list(const TmListSearch *search, int32_t own, const TmNeighbors *found,
                      size_t list, const int32_t *places)
{
    TmNeighborList *draft = &search->drafts[own];
    tm_pause(search->update);
    draft->count = 0;
    for (int64_t i = found->starts[list]; i < found->starts[list + 1]; i++) {
        int32_t other = places != NULL ? places[found->rows[i]] : found->rows[i];
        if (other != own)
            tm_offer(search->update, draft,
                     (TmNeighbor){search->queries.items[other], found->similarities[i]});
    }
}

static void meet_all(const TmListSearch *search, TmScope *scope, const TmJoinRequest *request)
{
    TmGraphUpdate *update = search->update;
    TmNeighbors found;
    tm_need(update, search->has_zones ? tm_join_in_zones(scope, request, search->zones,
                                                         update->store.join, &found)
                                      : update->store.join(scope, request, &found));
    for (size_t place = 0; place < search->queries.count; place++)
        take_list(search, (int32_t)place, &found, place, NULL);
}

/* The queries after the first `partners` meet those, which go by key and may include them. */
static void meet_partners(const TmListSearch *search, const TmSubsetJoiner *joiner,
                          TmNumbers places, int32_t partners)
{
    TmGraphUpdate *update = search->update;
    TmScope *scratch = tm_scratch(update);
    TmNeighbors found;
    int32_t cap = update->options.max_neighbors + 1; /* one may be itself */
    tm_need(update, tm_join_subset(scratch, joiner, places, partners, cap, &found));
    for (size_t i = (size_t)partners; i < places.count; i++)
        take_list(search, places.items[i], &found, i - (size_t)partners, places.items);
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

static void meet_elders(const TmListSearch *search, const TmSubsetJoiner *joiner, int32_t elders)
{
    const int32_t *queries = search->queries.items;
    int32_t count = (int32_t)search->queries.count;
    TmNumbers places = {0};
    for (int32_t place = 0; place < count; place++)
        if (place < elders || is_arrival(search, queries[place]))
            TM_PUSH(search->update, places, place);
    int32_t partners = (int32_t)places.count;
    for (int32_t place = 0; place < count; place++)
        if (!is_arrival(search, queries[place]))
            TM_PUSH(search->update, places, place);
    meet_partners(search, joiner, places, partners);
    tm_free(places.items);
}

/* Returns false if so many drafts are still unsure that all pairs are quicker. */
static bool refill_from_elders(const TmListSearch *search, TmScope *scope,
                               const TmJoinRequest *request, int32_t elders)
{
    TmGraphUpdate *update = search->update;
    const int32_t *queries = search->queries.items;
    int32_t count = (int32_t)search->queries.count;
    TmSubsetJoiner joiner;
    tm_need(update, tm_subset_joiner_init(scope, request, update->store.join, &joiner));
    meet_elders(search, &joiner, elders);

    TmNumbers places = {0}; /* all as partners, and then the unsure */
    for (int32_t place = 0; place < count; place++)
        tm_need(update, TM_APPEND(scope, places, place));
    for (int32_t place = 0; place < count; place++) {
        tm_pause(update);
        if (is_arrival(search, queries[place]) ||
            !complete_draft(search, place, queries[elders - 1]))
            tm_need(update, TM_APPEND(scope, places, place));
    }
    int32_t unsure = (int32_t)places.count - count;
    if (unsure > count / 2)
        return false;
    if (unsure > 0)
        meet_partners(search, &joiner, places, count);
    return true;
}

void tm_let_queries_meet(const TmListSearch *search)
{
    TmGraphUpdate *update = search->update;
    TmScope *scratch = tm_scratch(update);
    TmJoinRequest request = {.max_neighbors = update->options.max_neighbors,
                             .threshold = update->options.threshold};
    tm_need(update, make_vectors(scratch, &search->rows, &request.vectors));
    size_t count = search->queries.count, elders = TM_MIN(count / QUERIES_PER_ELDER, MOST_ELDERS);
    size_t cap = (size_t)request.max_neighbors;
    bool tries_elders = !search->has_zones && cap > 0 && elders > cap &&
                        elders + search->arrivals.count <= count / QUERIES_PER_PARTNER;
    if (!tries_elders || !refill_from_elders(search, scratch, &request, (int32_t)elders))
        meet_all(search, scratch, &request);
    tm_scope_destroy(scratch);
}
