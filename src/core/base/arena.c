#include "core/base/arena.h"

void *tm_arena_take(TmArena *arena, size_t bytes)
{
    size_t footprint = tm_arena_footprint(bytes);
    size_t used = arena->used;
    do {
        if (footprint > arena->size - used)
            return NULL;
    } while (!atomic_compare_exchange_weak(&arena->used, &used, used + footprint));
    return arena->base + used + TM_ARENA_GAP;
}

void tm_arena_release(TmArena *arena)
{
    if (atomic_fetch_sub(&arena->holders, 1) == 1)
        arena->destroy(arena);
}
