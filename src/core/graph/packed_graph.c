/*
 * A record is its flags, which say what follows, and then numbers of variable length. Its key
 * prefix is the bits that differ from the last one, and a vertex those that differ from its own. An
 * edge is the gap to its vertex, and then two bytes of similarity, the lower first.
 */
#include "core/graph/packed_graph.h"

#define MEAN_PART_BITS 7

enum {
    IN_USE = 1,
    HAS_EDGES = 2,
    IS_CENTER = 4,
    IS_REMOVED = 8,
    IS_ADOPTED = 16,
    HAS_ADOPTED = 32,
    HAS_ZONE = 64,
};

static unsigned flags_of(const TmRecord *record)
{
    if (record->vote == TM_NO_VERTEX)
        return 0;
    return IN_USE | (record->rank.degree > 0 ? HAS_EDGES : 0) |
           (record->is_center ? IS_CENTER : 0) |
           (record->remover != TM_NO_VERTEX ? IS_REMOVED : 0) |
           (record->adopter != TM_NO_VERTEX ? IS_ADOPTED : 0) |
           (record->has_adopted ? HAS_ADOPTED : 0) | (record->zone != 0 ? HAS_ZONE : 0);
}

static char *pack_vertex(char *next, int32_t own, int32_t vertex)
{
    return tm_pack_number(next, vertex != TM_NO_VERTEX ? (uint32_t)(vertex ^ own) + 1 : 0);
}

static char *pack_linked(int32_t own, const TmRecord *record, char *next)
{
    next = tm_pack_number(next, record->rank.degree);
    next = tm_pack_number(next, record->rank.similarity_sum);
    next = tm_pack_number(next, record->rank.outdone);
    next = tm_pack_number(next, record->floor.similarity);
    if (record->floor.similarity != 0)
        next = pack_vertex(next, own, record->floor.vertex);
    next = pack_vertex(next, own, record->vote);
    next = tm_pack_number(next, (uint32_t)record->voters);
    next = tm_pack_number(next, (uint32_t)record->stars);
    next = tm_pack_number(next, (uint32_t)record->kept_stars);
    next = pack_vertex(next, record->kept_stars % 2 * own, record->kept_xor);
    if (record->remover != TM_NO_VERTEX)
        next = pack_vertex(next, own, record->remover);
    if (record->adopter != TM_NO_VERTEX)
        next = pack_vertex(next, own, record->adopter);
    next = tm_pack_number(next, record->tie_floor);
    next = pack_vertex(next, own, record->head);
    if (record->head != own)
        return next;
    next = pack_vertex(next, own, record->parent);
    return pack_vertex(next, own, record->root);
}

size_t tm_pack_records(int32_t block, const TmRecord *records, char *bytes)
{
    char *next = bytes;
    uint64_t prefix = 0;
    for (const TmRecord *record = records; record < records + TM_BLOCK_VERTICES; record++) {
        unsigned flags = flags_of(record);
        *next++ = (char)flags;
        if (flags == 0)
            continue;
        next = tm_pack_number(next, record->key_prefix ^ prefix);
        prefix = record->key_prefix;
        if (flags & HAS_ZONE)
            next = tm_pack_number(next, (uint64_t)record->zone);
        if (flags & HAS_EDGES)
            next =
                pack_linked(block * TM_BLOCK_VERTICES + (int32_t)(record - records), record, next);
        if (tm_is_kept(record))
            next = tm_pack_number(next, (uint64_t)record->cluster_id);
    }
    return next - bytes > TM_BLOCK_VERTICES ? (size_t)(next - bytes) : 0;
}

/* Well below 2³¹, so that counts have room to change. */
static int32_t take_small(TmUnpacker *input)
{
    uint64_t number = tm_unpack_number(input);
    return (int32_t)(number <= INT32_MAX - (1 << 29) ? number : tm_fail_unpacking(input));
}

static int32_t take_vertex_or_none(TmUnpacker *input, int32_t own)
{
    int32_t code = take_small(input);
    return code != 0 ? (code - 1) ^ own : TM_NO_VERTEX;
}

static int32_t take_vertex(TmUnpacker *input, int32_t own)
{
    int32_t vertex = take_vertex_or_none(input, own);
    return vertex != TM_NO_VERTEX ? vertex : (int32_t)tm_fail_unpacking(input);
}

static void unpack_linked(TmUnpacker *input, unsigned flags, int32_t own, TmRecord *record)
{
    record->rank.degree = (uint32_t)take_small(input);
    record->rank.similarity_sum = tm_unpack_number(input);
    record->rank.outdone = (uint32_t)tm_unpack_number(input);
    record->floor.similarity = (TmSimilarity)tm_unpack_number(input);
    if (record->floor.similarity != 0)
        record->floor.vertex = take_vertex(input, own);
    record->vote = take_vertex(input, own);
    record->voters = take_small(input);
    record->stars = take_small(input);
    record->kept_stars = take_small(input);
    record->kept_xor = take_vertex(input, record->kept_stars % 2 * own);
    if (flags & IS_REMOVED)
        record->remover = take_vertex(input, own);
    if (flags & IS_ADOPTED)
        record->adopter = take_vertex(input, own);
    record->tie_floor = (TmSimilarity)tm_unpack_number(input);
    record->head = take_vertex(input, own);
    if (record->head != own)
        return;
    record->parent = take_vertex_or_none(input, own);
    record->root = take_vertex(input, own);
}

bool tm_unpack_records(int32_t block, TmString packed, TmRecord *records)
{
    TmUnpacker input = tm_unpacker(packed);
    uint64_t prefix = 0;
    for (int32_t i = 0; i < TM_BLOCK_VERTICES; i++) {
        TmRecord *record = &records[i];
        unsigned flags = packed.length > 0 ? (unsigned)tm_unpack_number(&input) : 0;
        *record = TM_UNUSED_RECORD;
        if (flags == 0)
            continue;
        record->key_prefix = prefix ^= tm_unpack_number(&input);
        record->is_center = (flags & IS_CENTER) != 0;
        record->has_adopted = (flags & HAS_ADOPTED) != 0;
        if (flags & HAS_ZONE)
            record->zone = (TmZone)(tm_unpack_number(&input) & INT64_MAX);
        if (flags & HAS_EDGES) {
            unpack_linked(&input, flags, block * TM_BLOCK_VERTICES + i, record);
        } else {
            record->vote = record->kept_xor = block * TM_BLOCK_VERTICES + i;
            record->head = record->root = record->vote;
            record->voters = record->stars = record->kept_stars = 1;
        }
        if (tm_is_kept(record))
            record->cluster_id = (int64_t)(tm_unpack_number(&input) & INT64_MAX);
    }
    return !input.has_failed && input.next == input.end;
}

static bool begins_part(int32_t vertex)
{
    return (uint32_t)vertex * UINT64_C(0x9e3779b97f4a7c15) >> (64 - MEAN_PART_BITS) == 0;
}

TmEdges tm_take_part(TmEdges edges, TmEdges *rest, int32_t *number)
{
    TmEdges part = {rest->items, edges.count < TM_EDGES_IN_ONE_PART ? rest->count : 1};
    while (part.count < rest->count && !begins_part(part.items[part.count].vertex))
        part.count++;
    *number = rest->items == edges.items ? 0 : part.items[0].vertex;
    *rest = (TmEdges){rest->items + part.count, rest->count - part.count};
    return part;
}

size_t tm_pack_edges(TmEdges edges, char *bytes)
{
    char *next = bytes;
    int32_t previous = -1;
    TM_FOR_EACH (edge, edges) {
        next = tm_pack_gap(next, (uint32_t)(edge->vertex - previous - 1));
        *next++ = (char)edge->similarity;
        *next++ = (char)(edge->similarity >> 8);
        previous = edge->vertex;
    }
    return (size_t)(next - bytes);
}

TmStatus tm_unpack_edges(TmScope *scope, TmString packed, TmNeighborList *edges)
{
    TM_TRY(TM_RESERVE(scope, *edges, edges->count + packed.length / 3));
    int64_t vertex = -1, last = edges->count > 0 ? edges->items[edges->count - 1].vertex : -1;
    for (TmUnpacker input = tm_unpacker(packed); input.next < input.end; input.next += 2) {
        vertex += (uint32_t)tm_unpack_number(&input) + INT64_C(1);
        if (vertex <= last || vertex >= INT32_MAX || input.end - input.next < 2)
            return tm_fail(scope, TM_BAD_INPUT, "A list of neighbors is not valid.");
        edges->items[edges->count++] = (TmNeighbor){
            (int32_t)vertex, (TmSimilarity)((uint8_t)input.next[0] | (uint8_t)input.next[1] << 8)};
    }
    return TM_OK;
}
