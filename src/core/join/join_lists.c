#include "core/join/join_lists.h"

#include "core/base/sort.h"

#define LISTS_PER_TASK 64

TmStatus tm_lists_create(TmScope *scope, int32_t count, int32_t cap, TmJoinLists *lists)
{
    *lists = (TmJoinLists){.scope = scope, .count = count, .cap = (uint32_t)cap};
    TM_TRY(TM_NEW_ZEROED(scope, lists->lists, count));
    TM_TRY(TM_NEW(scope, lists->bars, count));
    for (int32_t list = 0; list < count; list++)
        atomic_init(&lists->bars[list], UINT64_MAX);
    for (int lock = 0; lock < TM_LIST_LOCKS; lock++)
        lists->locks[lock] = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return TM_OK;
}

static TmStatus append(const TmJoinLists *lists, TmJoinList *list, uint64_t key)
{
    if (list->count == list->capacity) {
        uint32_t capacity = list->capacity + list->capacity / 2 + 6;
        if (lists->cap != 0)
            capacity = TM_MIN(capacity, lists->cap);
        TM_TRY(TM_RESIZE(lists->scope, list->keys, capacity));
        list->capacity = capacity;
    }
    uint32_t place = list->count++;
    for (; lists->cap != 0 && place > 0 && list->keys[(place - 1) / 2] < key;
         place = (place - 1) / 2)
        list->keys[place] = list->keys[(place - 1) / 2];
    list->keys[place] = key;
    return TM_OK;
}

static void replace_worst(TmJoinList *list, uint64_t key)
{
    uint64_t *keys = list->keys;
    uint32_t place = 0;
    for (uint32_t child = 1; child < list->count; child = 2 * place + 1) {
        child += child + 1 < list->count && keys[child + 1] > keys[child];
        if (keys[child] < key)
            break;
        keys[place] = keys[child];
        place = child;
    }
    keys[place] = key;
}

static TmStatus insert(TmJoinLists *lists, int32_t number, uint64_t key)
{
    TmJoinList *list = &lists->lists[number];
    if (lists->cap == 0 || list->count < lists->cap)
        TM_TRY(append(lists, list, key));
    else if (key < list->keys[0])
        replace_worst(list, key);
    if (list->count == lists->cap)
        atomic_store_explicit(&lists->bars[number], list->keys[0], memory_order_relaxed);
    return TM_OK;
}

TmStatus tm_lists_offer(TmJoinLists *lists, int32_t list, uint64_t key)
{
    if (!tm_lists_want(lists, list, key))
        return TM_OK;
    pthread_mutex_t *lock = &lists->locks[list % TM_LIST_LOCKS];
    pthread_mutex_lock(lock);
    TmStatus status = insert(lists, list, key);
    pthread_mutex_unlock(lock);
    return status;
}

typedef struct Finishing {
    TmJoinLists *lists;
    const int32_t *rows;
    int32_t first_query;
    TmNeighbors *neighbors;
} Finishing;

static TmStatus finish_lists(void *work, int64_t task, int member)
{
    const Finishing *finishing = work;
    TmJoinLists *lists = finishing->lists;
    TmNeighbors *neighbors = finishing->neighbors;
    int64_t end = TM_MIN((task + 1) * LISTS_PER_TASK, lists->count);
    for (int64_t number = task * LISTS_PER_TASK; number < end; number++) {
        const TmJoinList *list = &lists->lists[number];
        TM_TRY(tm_sort(lists->scope, list->keys, NULL, list->count));
        int64_t start = neighbors->starts[finishing->rows[number] - finishing->first_query];
        for (uint32_t i = 0; i < list->count; i++) {
            neighbors->rows[start + i] = tm_neighbor_row(list->keys[i]);
            neighbors->similarities[start + i] = tm_neighbor_similarity(list->keys[i]);
        }
    }
    return TM_OK;
}

TmStatus tm_lists_finish(TmScope *scope, TmTeam *team, TmJoinLists *lists, const int32_t *rows,
                         int32_t first_query, TmNeighbors *neighbors)
{
    TM_TRY(TM_NEW(scope, neighbors->starts, (size_t)lists->count + 1));
    neighbors->starts[0] = 0;
    for (int32_t list = 0; list < lists->count; list++)
        neighbors->starts[rows[list] - first_query + 1] = lists->lists[list].count;
    for (int32_t query = 0; query < lists->count; query++)
        neighbors->starts[query + 1] += neighbors->starts[query];
    TM_TRY(TM_NEW(scope, neighbors->rows, neighbors->starts[lists->count]));
    TM_TRY(TM_NEW(scope, neighbors->similarities, neighbors->starts[lists->count]));
    int64_t tasks = ((int64_t)lists->count + LISTS_PER_TASK - 1) / LISTS_PER_TASK;
    return tm_team_run(team, tasks, finish_lists,
                       &(Finishing){lists, rows, first_query, neighbors});
}
