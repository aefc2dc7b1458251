/* The functions that compare a matrix's documents: csr_similar_pairs and dclustr. */
#include "postgres.h"

#include "miscadmin.h"

#include "pg/matrix/calls.h"
#include "pg/matrix/value.h"
#include "pg/runtime/core.h"
#include "pg/runtime/routing.h"

typedef struct PairCursor {
    TmMatrix matrix;
    double threshold;
    TmNeighbors earlier;
    int32 row;
    int64 pair;
} PairCursor;

static void *open_pairs(FunctionCallInfo fcinfo)
{
    TmScope *scope = scope_in(CurrentMemoryContext);
    PairCursor *cursor = palloc0(sizeof *cursor);
    cursor->threshold = fraction_argument(fcinfo, 1, "threshold");
    cursor->matrix = open_csr_matrix(PG_GETARG_DATUM(0));

    TmJoinRequest request = {.threshold = tm_threshold_steps(cursor->threshold),
                             .earlier_only = true};
    require_ok(scope, tm_vectors_of(scope, &cursor->matrix.cells, &request.vectors));
    require_ok(scope, routed_device.join(scope, &request, &cursor->earlier));
    return cursor;
}

static bool next_pair(void *opened, Datum *columns, bool *nulls)
{
    PairCursor *cursor = opened;
    const TmNeighbors *earlier = &cursor->earlier;
    if (cursor->pair == earlier->starts[cursor->matrix.cells.rows])
        return false;
    while (cursor->pair == earlier->starts[cursor->row + 1])
        cursor->row++;
    int64 pair = cursor->pair++;
    columns[0] = Int64GetDatum(cursor->matrix.doc_ids[earlier->rows[pair]]);
    columns[1] = Int64GetDatum(cursor->matrix.doc_ids[cursor->row]);
    columns[2] =
        Float8GetDatum(tm_similarity_value(earlier->similarities[pair], cursor->threshold));
    return true;
}

PG_FUNCTION_INFO_V1(csr_similar_pairs);
Datum csr_similar_pairs(PG_FUNCTION_ARGS)
{
    return stream_rows(fcinfo, open_pairs, next_pair);
}

typedef struct MemberCursor {
    TmCollection *collection;
    double threshold;
    TmChanges changes; /* to an empty collection, so they list every cluster */
    size_t cluster;
    int32 member;
    int64_t document;
} MemberCursor;

static void put_documents(TmScope *scope, TmCollection *collection, const TmMatrix *matrix)
{
    for (int32 row = 0; row < matrix->cells.rows; row++) {
        TmIntegerKey key;
        int32 vertex;
        CHECK_FOR_INTERRUPTS();
        require_ok(scope, tm_collection_put(collection, tm_integer_key(matrix->doc_ids[row], &key),
                                            TM_NO_TIME, tm_csr_row(&matrix->cells, row), &vertex));
    }
}

static void *open_members(FunctionCallInfo fcinfo)
{
    TmScope *scope = scope_in(CurrentMemoryContext);
    MemberCursor *cursor = palloc0(sizeof *cursor);
    cursor->threshold = fraction_argument(fcinfo, 1, "threshold");
    TmCollectionOptions options = {.clustered = true,
                                   .threshold = tm_threshold_steps(cursor->threshold),
                                   .next_cluster_id = 1};
    if (!PG_ARGISNULL(2))
        options.max_neighbors = integer_argument(fcinfo, 2, "max_neighbors", 1, PG_INT32_MAX);

    TmMatrix matrix = open_csr_matrix(PG_GETARG_DATUM(0));
    require_ok(scope, tm_collection_create(scope, &options, &cursor->collection));
    put_documents(scope, cursor->collection, &matrix);
    require_ok(scope,
               tm_collection_settle(cursor->collection, scope, &routed_joiner, &cursor->changes));
    return cursor;
}

static bool next_member(void *opened, Datum *columns, bool *nulls)
{
    MemberCursor *cursor = opened;
    while (cursor->cluster < cursor->changes.changed_clusters.count) {
        const TmCluster *cluster = &cursor->changes.changed_clusters.items[cursor->cluster];
        TmNeighbor member = cluster->members[cursor->member];
        TmDocument document;
        if (tm_collection_next_document(cursor->collection, member.vertex, &cursor->document,
                                        &document)) {
            TmVertex center;
            tm_collection_vertex(cursor->collection, cluster->center, &center);
            columns[0] = Int64GetDatum(tm_key_integer(center.key));
            columns[1] = Int64GetDatum(tm_key_integer(document.key));
            columns[2] = Float8GetDatum(tm_similarity_value(member.similarity, cursor->threshold));
            return true;
        }
        cursor->document = 0;
        if (++cursor->member == cluster->member_count) {
            cursor->member = 0;
            cursor->cluster++;
        }
    }
    return false;
}

PG_FUNCTION_INFO_V1(dclustr);
Datum dclustr(PG_FUNCTION_ARGS)
{
    return stream_rows(fcinfo, open_members, next_member);
}
