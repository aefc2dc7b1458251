/*
 * Blocks of a scope in memory that is not the heap's. Results are written to and read from a
 * buffer that two processes share in this way, without a copy on either side.
 */
#ifndef TM_BASE_ARENA_H
#define TM_BASE_ARENA_H

#include <stdatomic.h>

#include "core/base/scope.h"

/* Each block is aligned to this, and needs as many bytes before it. */
#define TM_ARENA_GAP ((size_t)64)

typedef struct TmArena {
    char *base;
    size_t size;
    atomic_size_t used; /* only rises, until the owner resets it */
    atomic_int holders; /* the owner and each block */
    void (*destroy)(struct TmArena *arena);
} TmArena;

static inline size_t tm_arena_footprint(size_t bytes)
{
    return TM_ARENA_GAP + (bytes + TM_ARENA_GAP - 1) / TM_ARENA_GAP * TM_ARENA_GAP;
}

/* Room for a block, or NULL. */
void *tm_arena_take(TmArena *arena, size_t bytes);
/* The last holder destroys the arena. */
void tm_arena_release(TmArena *arena);

/* The scope's own blocks, not its children's, come from the arena while that has room. */
void tm_scope_prefer_arena(TmScope *scope, TmArena *arena);
/* Makes a part of the arena a block like any other, to be resized and freed. */
TmStatus tm_scope_adopt(TmScope *scope, TmArena *arena, void *contents, size_t bytes);

#endif
