#include "postgres.h"

#include "core/graph/packed_graph.h"
#include "pg/model/spi/batch.h"
#include "pg/model/spi/upsert.h"
#include "pg/model/store/graph.h"
#include "pg/model/store/terms.h"
#include "pg/runtime/core.h"

#define PREFETCHED_VERTICES 8

/* A row of _neighbors. Only format 1 used its arrays. */
#define PART_COLUMNS(vertex, part, edges)                                                          \
    int32_value(vertex), null_value(INT4ARRAYOID), null_value(INT4ARRAYOID), int32_value(part),    \
        edges

TmGraphOptions graph_options(const Model *model)
{
    return (TmGraphOptions){tm_threshold_steps(model->manifest.threshold),
                            TM_DEFAULT_MAX_NEIGHBORS};
}

static Value edges_value(TmEdges edges)
{
    bytea *packed = palloc(VARHDRSZ + edges.count * TM_MAX_EDGE_BYTES);
    SET_VARSIZE(packed, VARHDRSZ + tm_pack_edges(edges, VARDATA(packed)));
    return (Value){BYTEAOID, PointerGetDatum(packed)};
}

static void add_edges(Batch *batch, int32 vertex, TmEdges edges)
{
    for (TmEdges rest = edges; rest.count > 0;) {
        int32 number;
        TmEdges part = tm_take_part(edges, &rest, &number);
        ADD_ROW(batch, PART_COLUMNS(vertex, number, edges_value(part)));
    }
}

/* They are those of its cluster's members that are neither itself nor its neighbors. */
static void add_adopted(Batch *batch, TmScope *scope, const TmCluster *cluster, TmEdges neighbors)
{
    TmNeighborList adopted = {0};
    TM_FOR_EACH (member, cluster->members)
        if (member->vertex != cluster->center &&
            tm_find_neighbor(neighbors, member->vertex) == NULL)
            require_ok(scope, TM_APPEND(scope, adopted, *member));
    ADD_ROW(batch, PART_COLUMNS(cluster->center, TM_ADOPTED_PART,
                                edges_value((TmEdges){adopted.items, adopted.count})));
    tm_free(adopted.items);
}

static void add_hubs(Batch *batch, TmScope *scope, const TmCover *cover, Numbering numbering,
                     TmGraphOptions options)
{
    TmNeighborList hubs = {0};
    for (int32 place = 0; place < cover->count; place++)
        if (tm_is_hub(options, &cover->records[place]))
            require_ok(scope, TM_APPEND(scope, hubs, (TmNeighbor){numbering.numbers[place]}));
    require_ok(scope, tm_sort_neighbors(scope, hubs.items, hubs.count));
    if (hubs.count > 0)
        ADD_ROW(batch, PART_COLUMNS(TM_HUBS_VERTEX, TM_ADOPTED_PART,
                                    edges_value((TmEdges){hubs.items, hubs.count})));
}

static int32 place_ahead(const TmCover *cover, Numbering numbering, int32 i)
{
    return numbering.places[Min(i + PREFETCHED_VERTICES, cover->count - 1)];
}

static void prefetch_edges(const TmCover *cover, Numbering numbering, int32 i)
{
    __builtin_prefetch(&cover->starts[place_ahead(cover, numbering, i + PREFETCHED_VERTICES)]);
    __builtin_prefetch(tm_cover_edges(cover, place_ahead(cover, numbering, i)).items);
}

static void fill_neighbors(const Model *model, TmScope *scope, const TmCover *cover,
                           Numbering numbering)
{
    const TmCluster *cluster = cover->clusters.items;
    TmNumberSet adopters = {0};
    TM_LIST(const TmCluster *) clusters = {0}; /* of those */
    for (int32 place = 0; place < cover->count; place++) {
        if (cover->records[place].has_adopted) {
            require_ok(scope, tm_add_number(scope, &adopters, place));
            require_ok(scope, TM_APPEND(scope, clusters, cluster));
        }
        cluster += tm_is_kept(&cover->records[place]);
    }
    Batch *batch = open_refill(model, "_neighbors", cover->count);
    add_hubs(batch, scope, cover, numbering, graph_options(model));
    for (int32 i = 0; i < cover->count; i++) {
        int32 place = numbering.places[i];
        prefetch_edges(cover, numbering, i);
        int32 adopter = tm_number_place(&adopters, place);
        if (adopter >= 0)
            add_adopted(batch, scope, clusters.items[adopter], tm_cover_edges(cover, place));
        add_edges(batch, numbering.numbers[place], tm_cover_edges(cover, place));
    }
    close_batch(batch);
}

static void fill_records(const Model *model, const TmCover *cover, Numbering numbering)
{
    const int32 *numbers = numbering.numbers, *place = numbering.places;
    const int32 *end = place + cover->count;
    Batch *batch = open_refill(model, "_records", cover->count / TM_BLOCK_VERTICES);
    while (place < end) {
        TmRecord records[TM_BLOCK_VERTICES];
        char bytes[TM_MAX_BLOCK_BYTES];
        int32 block = numbers[*place] >> TM_BLOCK_BITS;
        for (int32 i = 0; i < TM_BLOCK_VERTICES; i++) {
            bool is_in_use = place < end && numbers[*place] == block * TM_BLOCK_VERTICES + i;
            records[i] = is_in_use ? cover->records[*place++] : TM_UNUSED_RECORD;
        }
        ADD_ROW(batch, int32_value(block),
                bytes_value((TmString){bytes, tm_pack_records(block, records, bytes)}));
    }
    close_batch(batch);
}

void replace_graph(const Model *model, const Documents *documents, const TmCover *cover)
{
    TmScope *scratch = child_scope(documents->scope);
    run_sql(model, "DELETE FROM model._neighbors; DELETE FROM model._records", NO_VALUES);
    fill_neighbors(model, scratch, cover, documents->numbering);
    fill_records(model, cover, documents->numbering);
    tm_scope_destroy(scratch);
}

typedef struct GraphWriter {
    Upserter *blocks;
    Upserter *parts;
} GraphWriter;

static void write_block(void *owner, int32 block, TmString packed)
{
    Upserter *blocks = ((GraphWriter *)owner)->blocks;
    UPSERT_OR_DELETE(blocks, packed.length > 0, int32_value(block), bytes_value(packed));
}

static void write_part(void *owner, int32 vertex, int32 part, TmString packed)
{
    Upserter *parts = ((GraphWriter *)owner)->parts;
    UPSERT_OR_DELETE(parts, packed.length > 0, PART_COLUMNS(vertex, part, bytes_value(packed)));
}

void store_graph_update(const Model *model, TmGraphUpdate *update)
{
    GraphWriter writer = {open_upserter(model, "_records", "block", "block, records"),
                          open_upserter(model, "_neighbors", "vertex, part",
                                        "vertex, neighbors, similarities, part, edges")};
    tm_write_graph(update, &(TmGraphWriter){&writer, write_block, write_part});
    close_upserter(writer.blocks);
    close_upserter(writer.parts);
}

GraphReader open_graph(const Model *model)
{
    return (GraphReader){model, open_seeker(model, "_records", "block", "records"),
                         open_seeker(model, "_neighbors", "vertex, part", "part, edges")};
}

void close_graph(const GraphReader *reader)
{
    close_seeker(reader->blocks);
    close_seeker(reader->parts);
}

TmString read_block(const GraphReader *reader, int32 block)
{
    seek_number(reader->blocks, block);
    Rows *row = next_sought(reader->blocks);
    return row != NULL ? read_bytea(row) : (TmString){"", 0};
}

static void unpack_parts(const GraphReader *reader, int32 first, TmScope *scope,
                         TmNeighborList *edges)
{
    for (Rows *row; (row = next_sought(reader->parts)) != NULL;)
        if (read_int32(row) >= first)
            require_intact(reader->model, scope, tm_unpack_edges(scope, read_bytea(row), edges));
}

void read_edges(const GraphReader *reader, int32 vertex, TmScope *scope, TmNeighborList *edges)
{
    seek_number(reader->parts, vertex);
    unpack_parts(reader, 0, scope, edges);
}

void read_adopted(const GraphReader *reader, int32 center, TmScope *scope, TmNeighborList *adopted)
{
    seek_equal(reader->parts, VALUES(int32_value(center), int32_value(TM_ADOPTED_PART)));
    unpack_parts(reader, TM_ADOPTED_PART, scope, adopted);
}
