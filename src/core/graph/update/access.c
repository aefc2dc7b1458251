/* Records and edges, from the cache or else from the store. What is changed stays pinned. */
#include <stdlib.h>

#include "core/base/sort.h"
#include "core/graph/update/stages.h"

/* More would push the first out of the processor's cache again. */
#define PREFETCHED_RECORDS 256

typedef struct CachedEdges {
    size_t count;
    TmNeighbor items[];
} CachedEdges;

void tm_give_up(const TmGraphUpdate *update, TmStatus status)
{
    update->store.fail(update->store.owner, status);
    __builtin_trap();
}

void tm_refuse_vertex(const TmGraphUpdate *update, int32_t vertex, const char *fault)
{
    tm_give_up(update,
               tm_fail(update->scope, TM_BAD_INPUT, "The stored vertex %d %s.", vertex, fault));
}

TmScope *tm_scratch(const TmGraphUpdate *update)
{
    TmScope *scratch = tm_scope_child(update->scope);
    if (scratch == NULL)
        tm_give_up(update, TM_NO_MEMORY);
    return scratch;
}

void tm_pause(TmGraphUpdate *update)
{
    tm_need(update, tm_check_stop(update->scope));
    tm_cache_trim(update->cache);
}

TmRecord *tm_load_block(TmGraphUpdate *update, int32_t block)
{
    TmString packed = update->store.read_block(update->store.owner, block);
    TmRecord *records;
    tm_need(update, tm_cache_add(update->cache, TM_CACHED_RECORDS, block,
                                 TM_BLOCK_VERTICES * sizeof *records, (void *)&records));
    if (!tm_unpack_records(block, packed, records))
        tm_refuse_vertex(update, block * TM_BLOCK_VERTICES, "has a record that is not valid");
    return records;
}

TmRecord *tm_edit(TmGraphUpdate *update, int32_t vertex)
{
    TmRecord *record = (TmRecord *)tm_record(update, vertex);
    if (tm_cache_pin(update->cache, TM_CACHED_RECORDS, vertex >> TM_BLOCK_BITS, true))
        TM_PUSH(update, update->blocks, vertex >> TM_BLOCK_BITS);
    return record;
}

static TmEdges cache_edges(TmGraphUpdate *update, int32_t vertex, TmEdges edges)
{
    CachedEdges *cached;
    tm_need(update,
            tm_cache_add(update->cache, TM_CACHED_EDGES, vertex,
                         sizeof *cached + edges.count * sizeof *edges.items, (void *)&cached));
    cached->count = edges.count;
    if (edges.count > 0)
        memcpy(cached->items, edges.items, edges.count * sizeof *edges.items);
    return (TmEdges){cached->items, cached->count};
}

TmEdges tm_edges(TmGraphUpdate *update, int32_t vertex)
{
    const CachedEdges *cached = tm_cache_find(update->cache, TM_CACHED_EDGES, vertex);
    if (cached != NULL)
        return (TmEdges){cached->items, cached->count};
    uint32_t degree = tm_record(update, vertex)->rank.degree;
    if (degree == 0)
        return (TmEdges){0};
    update->unpacked.count = 0;
    update->store.read_edges(update->store.owner, vertex, update->scope, &update->unpacked);
    TmEdges edges = {update->unpacked.items, update->unpacked.count};
    if (edges.count != degree || tm_find_neighbor(edges, vertex) != NULL)
        tm_refuse_vertex(update, vertex, "has other neighbors than its record says");
    return cache_edges(update, vertex, edges);
}

TmEdges tm_neighborhood(TmGraphUpdate *update, int32_t vertex)
{
    TmEdges edges = tm_edges(update, vertex);
    for (size_t i = 0; i < TM_MIN(edges.count, PREFETCHED_RECORDS); i++) {
        const TmRecord *record = tm_record(update, edges.items[i].vertex);
        __builtin_prefetch(record);
        __builtin_prefetch(&record->cluster_id);
    }
    return edges;
}

TmEdges tm_copy_edges(const TmGraphUpdate *update, TmEdges edges)
{
    if (edges.count == 0)
        return (TmEdges){0};
    TmNeighbor *copy;
    tm_need(update, TM_NEW(update->scope, copy, edges.count));
    return (TmEdges){memcpy(copy, edges.items, edges.count * sizeof *copy), edges.count};
}

void tm_replace_edges(TmGraphUpdate *update, int32_t vertex, TmEdges edges)
{
    TmEdges before = tm_edges(update, vertex);
    if (before.count >= TM_EDGES_IN_ONE_PART ||
        tm_record(update, vertex)->cluster_id != TM_NO_CLUSTER)
        before = tm_copy_edges(update, before);
    else
        before.items = NULL;
    TmEdges now = cache_edges(update, vertex, edges);
    tm_cache_pin(update->cache, TM_CACHED_EDGES, vertex, true);
    TM_PUSH(update, update->edges, (TmRewrite){vertex, before, now});
}

static int compare_with_rewrite(const void *vertex, const void *rewrite)
{
    int32_t a = *(const int32_t *)vertex, b = ((const TmRewrite *)rewrite)->vertex;
    return (a > b) - (a < b);
}

TmEdges tm_edges_before(TmGraphUpdate *update, int32_t center)
{
    const TmRewrite *rewrite = update->edges.count > 0
                                   ? bsearch(&center, update->edges.items, update->edges.count,
                                             sizeof *rewrite, compare_with_rewrite)
                                   : NULL;
    return rewrite != NULL ? rewrite->before : tm_edges(update, center);
}

bool tm_precedes(TmGraphUpdate *update, int32_t a, int32_t b)
{
    uint64_t prefix_a = tm_record(update, a)->key_prefix,
             prefix_b = tm_record(update, b)->key_prefix;
    if (prefix_a != prefix_b || a == b)
        return prefix_a < prefix_b;
    const TmGraphStore *store = &update->store;
    return tm_string_compare(store->key(store->owner, a), store->key(store->owner, b)) < 0;
}

void tm_sort_by_key(TmGraphUpdate *update, int32_t *vertices, size_t count)
{
    if (count < 2)
        return;
    TmScope *scratch = tm_scratch(update);
    TmStringList keys;
    int32_t *order;
    tm_need(update, tm_string_list_init(scratch, &keys));
    for (size_t i = 0; i < count; i++) {
        tm_pause(update);
        tm_need(update,
                tm_string_list_append(&keys, update->store.key(update->store.owner, vertices[i])));
    }
    tm_need(update, tm_strings_order(scratch, &keys.strings, &order));
    for (size_t i = 0; i < count; i++)
        order[i] = vertices[order[i]];
    memcpy(vertices, order, count * sizeof *vertices);
    tm_scope_destroy(scratch);
}

void tm_sort_links(const TmGraphUpdate *update, TmLinks links)
{
    uint64_t *keys;
    int32_t *similarities;
    tm_need(update, TM_NEW(update->scope, keys, links.count));
    tm_need(update, TM_NEW(update->scope, similarities, links.count));
    for (size_t i = 0; i < links.count; i++) {
        keys[i] = (uint64_t)links.items[i].owner << 32 | (uint32_t)links.items[i].neighbor.vertex;
        similarities[i] = links.items[i].neighbor.similarity;
    }
    tm_need(update, tm_sort(update->scope, keys, similarities, links.count));
    for (size_t i = 0; i < links.count; i++)
        links.items[i] =
            (TmLink){(int32_t)(keys[i] >> 32), {(int32_t)keys[i], (TmSimilarity)similarities[i]}};
    tm_free(keys);
    tm_free(similarities);
}

void tm_reshape(TmGraphUpdate *update, int32_t vertex)
{
    TmRecord *record = tm_edit(update, vertex);
    if (record->is_reshaped)
        return;
    tm_note(update, &update->reshaped, vertex);
    TM_PUSH(update, update->former_degrees, record->rank.degree);
    record->is_reshaped = true;
}

TmDegrees tm_degrees(TmGraphUpdate *update, int32_t vertex)
{
    const TmRecord *record = tm_record(update, vertex);
    uint32_t now = record->rank.degree, before = now;
    if (record->is_reshaped)
        before = update->former_degrees.items[tm_number_place(&update->reshaped, vertex)];
    return (TmDegrees){TM_MIN(before, now), TM_MAX(before, now)};
}
