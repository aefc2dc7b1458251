/* The search for best lists, as best.c and meeting.c share it. */
#ifndef TM_GRAPH_UPDATE_BEST_H
#define TM_GRAPH_UPDATE_BEST_H

#include "core/graph/update/stages.h"

typedef struct TmListSearch {
    TmGraphUpdate *update;
    TmNumbers queries; /* by key */
    TmNumberSet arrivals;
    TmCsr rows;
    TmZone *zones;          /* by query */
    bool has_zones;         /* other than 0 */
    TmNeighborList *drafts; /* by query */
    TmLinks introductions;  /* of arrivals, to the lists of those that are no queries */
} TmListSearch;

static inline bool tm_is_full(const TmGraphUpdate *update, const TmNeighborList *draft)
{
    return draft->count > 0 && draft->count == (size_t)update->options.max_neighbors;
}

/* A full draft is a heap with its worst entry on top. */
static inline void tm_sift_down(TmGraphUpdate *update, TmNeighborList *heap, size_t place)
{
    TmNeighbor *items = heap->items, moving = items[place];
    for (size_t child; (child = 2 * place + 1) < heap->count; place = child) {
        if (child + 1 < heap->count && tm_is_closer(update, items[child], items[child + 1]))
            child++;
        if (!tm_is_closer(update, moving, items[child]))
            break;
        items[place] = items[child];
    }
    items[place] = moving;
}

static inline TmNeighbor tm_floor_of(const TmGraphUpdate *update, const TmNeighborList *draft)
{
    return draft->items != NULL && tm_is_full(update, draft) ? draft->items[0] : (TmNeighbor){0};
}

static inline void tm_offer(TmGraphUpdate *update, TmNeighborList *draft, TmNeighbor other)
{
    if (!tm_is_full(update, draft)) {
        TM_PUSH(update, *draft, other);
        for (size_t parent = tm_is_full(update, draft) ? draft->count / 2 : 0; parent-- > 0;)
            tm_sift_down(update, draft, parent);
    } else if (tm_is_closer(update, other, draft->items[0])) {
        draft->items[0] = other;
        tm_sift_down(update, draft, 0);
    }
}

/* Fills each query's empty draft with the best of the other queries. */
void tm_let_queries_meet(const TmListSearch *search);

#endif
