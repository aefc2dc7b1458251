#include "postgres.h"

#include <math.h>

#include "pg/model/store/clusters.h"
#include "pg/model/store/documents.h"
#include "pg/model/store/terms.h"
#include "pg/runtime/core.h"

TmRow read_vector(const Model *model, Rows *rows, const TmVocabulary *vocabulary)
{
    TmRow row;
    int32 weight_count;
    row.indices = read_int32s(rows, &row.length);
    row.values = read_float4s(rows, &weight_count);
    bool is_valid = row.length > 0 && weight_count == row.length && row.indices[0] >= 0 &&
                    row.indices[row.length - 1] < tm_described_terms(vocabulary);
    for (int32 i = 0; is_valid && i < row.length; i++)
        is_valid = row.values[i] > 0 && isfinite(row.values[i]) &&
                   (i == 0 || row.indices[i - 1] < row.indices[i]);
    if (!is_valid)
        report_damage(model, "A document's vector is not valid.");
    return row;
}

static void load_vertices(const Model *model, State *state)
{
    Rows *rows =
        open_rows(model, "SELECT vertex, term_ids, weights FROM model._vertices", NO_VALUES);
    while (next_row(rows)) {
        int32 vertex = read_int32(rows);
        TmRow row = read_vector(model, rows, &state->vocabulary);
        require_intact(model, state->scope,
                       tm_collection_restore_vertex(state->collection, vertex, row));
    }
}

static void load_neighbors(const Model *model, State *state)
{
    Rows *rows =
        open_rows(model, "SELECT vertex, neighbors, similarities FROM model._neighbors", NO_VALUES);
    while (next_row(rows)) {
        int32 vertex = read_int32(rows), count, similarity_count;
        const int32 *neighbors = read_int32s(rows, &count);
        const int32 *similarities = read_int32s(rows, &similarity_count);
        TmNeighbor best[TM_DEFAULT_MAX_NEIGHBORS];
        if (count != similarity_count || count > TM_DEFAULT_MAX_NEIGHBORS)
            report_damage(model, "A list of neighbors is not valid.");
        for (int32 i = 0; i < count; i++)
            best[i] = (TmNeighbor){neighbors[i], (TmSimilarity)similarities[i]};
        require_intact(model, state->scope,
                       tm_collection_restore_best(state->collection, vertex, best, count));
    }
}

static void load_documents(const Model *model, State *state)
{
    Rows *rows = open_rows(model,
                           psprintf("SELECT doc_id, doc_time, vertex, %s FROM model._documents",
                                    column_or(model, "marks", "NULL")),
                           NO_VALUES);
    while (next_row(rows)) {
        TmDocument document;
        document.key = read_key(rows);
        document.time = read_time(rows);
        document.vertex = skip_null(rows) ? TM_NO_VERTEX : read_int32(rows);
        require_intact(model, state->scope,
                       tm_collection_restore_document(state->collection, &document));
        if (model->manifest.clusters)
            require_ok(state->scope, tm_tally_marks(&state->tallies, document.vertex,
                                                    read_marks(model, rows), 1));
    }
}

void load_collection(const Model *model, State *state)
{
    load_vertices(model, state);
    load_documents(model, state);
    load_neighbors(model, state);
    Rows *rows = open_rows(model, "SELECT cluster_id, center_id FROM model._clusters", NO_VALUES);
    while (next_row(rows)) {
        int64 id = read_int64(rows);
        require_intact(model, state->scope,
                       tm_collection_restore_cluster(state->collection, id, read_key(rows)));
    }
    require_intact(model, state->scope, tm_collection_finish_restoring(state->collection));
}

void inherit_clusters(const Model *model, State *state)
{
    Rows *rows = open_rows(model,
                           "SELECT cluster_id, doc_id, doc_id = center_id FROM model._members "
                           "JOIN model._documents USING (vertex) "
                           "JOIN model._clusters USING (cluster_id) WHERE cluster_id < $1",
                           VALUES(int64_value(model->manifest.next_cluster_id)));
    while (next_row(rows)) {
        int64 id = read_int64(rows);
        TmString key = read_key(rows);
        require_ok(state->scope,
                   tm_collection_inherit(state->collection, id, key, read_bool(rows)));
    }
}
