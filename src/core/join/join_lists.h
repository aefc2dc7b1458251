/* The queries' neighbors while the join is finding them, in any order and on any thread. */
#ifndef TM_JOIN_JOIN_LISTS_H
#define TM_JOIN_JOIN_LISTS_H

#include <pthread.h>
#include <stdatomic.h>

#include "core/base/team.h"
#include "core/join/join_rules.h"

#define TM_LIST_LOCKS 256

typedef struct TmJoinList {
    uint64_t *keys; /* under a cap, a heap with the worst neighbor on top */
    uint32_t count;
    uint32_t capacity;
} TmJoinList;

typedef struct TmJoinLists {
    TmScope *scope;
    int32_t count;
    uint32_t cap;
    TmJoinList *lists;
    _Atomic uint64_t *bars; /* the worst key of each full list, which is read without the lock */
    pthread_mutex_t locks[TM_LIST_LOCKS];
} TmJoinLists;

/* A cap of 0 is none. */
TmStatus tm_lists_create(TmScope *scope, int32_t count, int32_t cap, TmJoinLists *lists);

/* False if the list is full of better neighbors, as it will then stay. */
static inline bool tm_lists_want(const TmJoinLists *lists, int32_t list, uint64_t key)
{
    return key < atomic_load_explicit(&lists->bars[list], memory_order_relaxed);
}

/* The similarity of a full list's worst neighbor, else 0. */
static inline TmSimilarity tm_lists_floor(const TmJoinLists *lists, int32_t list)
{
    uint64_t bar = atomic_load_explicit(&lists->bars[list], memory_order_relaxed);
    return bar == UINT64_MAX ? 0 : tm_neighbor_similarity(bar);
}

TmStatus tm_lists_offer(TmJoinLists *lists, int32_t list, uint64_t key);

/* Sorts the lists, which are those of `rows`, into `neighbors`, which is allocated in scope. */
TmStatus tm_lists_finish(TmScope *scope, TmTeam *team, TmJoinLists *lists, const int32_t *rows,
                         int32_t first_query, TmNeighbors *neighbors);

#endif
