/*
 * Pieces of a model that have been read from its tables, found by kind and number.
 *
 * Nothing is dropped but in tm_cache_trim, so a piece may be held until the next call of that. It
 * is for one thread.
 */
#ifndef TM_BASE_CACHE_H
#define TM_BASE_CACHE_H

#include "core/base/scope.h"

typedef enum TmCacheKind {
    TM_CACHED_RECORDS,
    TM_CACHED_EDGES,
    TM_CACHED_VERTICES,
    TM_CACHED_TERMS,
    TM_CACHED_TERM_WEIGHTS,
    TM_CACHED_TOPIC_WEIGHTS,
    TM_CACHED_RUNS,
    TM_CACHE_KINDS,
} TmCacheKind;

typedef struct TmCacheSlot {
    void *piece; /* NULL if the slot is free */
    int32_t number;
    uint32_t units : 30; /* its size */
    uint32_t was_used : 1;
    uint32_t is_pinned : 1;
} TmCacheSlot;

typedef struct TmCacheTable {
    TmCacheSlot *slots;
    int shift; /* leaves as many bits of a hash as number the slots */
    size_t slot_count;
    size_t count;
    size_t hand;
} TmCacheTable;

/* Empty when zeroed but for its scope and budget. */
typedef struct TmCache {
    TmScope *scope;
    size_t budget;
    size_t bytes;
    size_t pinned_bytes;
    TmCacheTable tables[TM_CACHE_KINDS];
} TmCache;

/* Consecutive numbers are mostly wanted together, so four of them share a line of slots. */
static inline size_t tm_cache_home(const TmCacheTable *table, int32_t number)
{
    return ((uint32_t)number / 4 * UINT64_C(0x9e3779b97f4a7c15) >> table->shift) ^
           (uint32_t)number % 4;
}

/* The slot that has the number, or else the free one where it would go. */
static inline TmCacheSlot *tm_cache_slot(const TmCacheTable *table, int32_t number)
{
    size_t place = tm_cache_home(table, number);
    while (table->slots[place].number != number && table->slots[place].piece != NULL)
        place = (place + 1) & (table->slot_count - 1);
    return &table->slots[place];
}

/* NULL if it is not there. */
static inline void *tm_cache_find(TmCache *cache, TmCacheKind kind, int32_t number)
{
    if (cache->tables[kind].count == 0)
        return NULL;
    TmCacheSlot *slot = tm_cache_slot(&cache->tables[kind], number);
    if (!slot->was_used)
        slot->was_used = true;
    return slot->piece;
}

/* Others keep some room beside the pinned pieces, or nothing would ever be found again. */
static inline size_t tm_cache_trimmed_bytes(const TmCache *cache)
{
    return TM_MAX(cache->budget, cache->pinned_bytes + cache->budget / 4);
}

/* False once it is well over that. Code that may not trim it then adds nothing more. */
static inline bool tm_cache_has_room(const TmCache *cache)
{
    return cache->bytes <= tm_cache_trimmed_bytes(cache) + cache->budget / 4;
}

/* Sets the pointer at `piece` to so many new bytes. They replace a piece with that number. */
TmStatus tm_cache_add(TmCache *cache, TmCacheKind kind, int32_t number, size_t bytes, void *piece);
void tm_cache_forget(TmCache *cache, TmCacheKind kind, int32_t number);
/* A pinned piece is never dropped. It must be there. Returns whether that is a change. */
bool tm_cache_pin(TmCache *cache, TmCacheKind kind, int32_t number, bool is_pinned);
/* Drops pieces that have not been used lately, until the budget holds or all others are pinned. */
void tm_cache_trim(TmCache *cache);

#endif
