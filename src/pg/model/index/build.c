#include "postgres.h"

#include "pg/model/index/build.h"
#include "pg/model/index/weighting.h"
#include "pg/model/store/terms.h"
#include "pg/model/store/vectors.h"
#include "pg/runtime/core.h"

#define MAX_ROOM ((size_t)320 << 20)
/* Of the room, for each byte of stored counts that is held. */
#define ROOM_PER_STORED_BYTE 12
#define BYTES_PER_VERTEX 8

static void write_runs(const Model *model, TmScope *scope, const TmInversion *inversion,
                       int32 threads, Runs *runs)
{
    size_t known = runs->count, room = Min(room_for_index(scope), MAX_ROOM);
    Batch *batch = open_insert(model, "_postings");
    for (int32 next = 0, count; next < inversion->count;) {
        TmScope *scratch = child_scope(scope);
        TmNewRun made[TM_MAX_NEW_RUNS];
        require_intact(model, scratch,
                       tm_invert(scratch, inversion, room, threads, &next, made, &count));
        for (int32 i = 0; i < count; i++) {
            add_run_rows(batch, &made[i]);
            require_ok(scope, TM_APPEND(scope, *runs, made[i].run));
        }
        tm_scope_destroy(scratch);
    }
    close_batch(batch);
    if (runs->count > known)
        store_runs(model, runs->items + known, runs->count - known);
}

void replace_index(const Model *model, TmVocabulary *vocabulary, const Documents *documents)
{
    TmScope *scratch = child_scope(documents->scope);
    int32 count = documents->vertices.count, *vertices;
    TmString *counts;
    require_ok(scratch, TM_NEW(scratch, vertices, count));
    require_ok(scratch, TM_NEW(scratch, counts, count));
    for (int32 vertex = 0; vertex < count; vertex++) {
        int32 place = documents->numbering.places[vertex];
        vertices[vertex] = vertex;
        counts[vertex] =
            tm_packed_row(&documents->counts, tm_first_document(&documents->vertices, place));
    }
    TmIndexWeighting weighting;
    weigh_by_vocabulary(vocabulary, &weighting);
    run_sql(model, "DELETE FROM model._postings; DELETE FROM model._runs", NO_VALUES);
    write_runs(model, scratch,
               &(TmInversion){&weighting, tm_described_terms(vocabulary), count, vertices, counts},
               TM_MAX_NEW_RUNS, &(Runs){0});
    tm_scope_destroy(scratch);
}

typedef struct Gathering {
    const Model *model;
    const TmIndexWeighting *weighting;
    int32 term_count;
    TmScope *scope;
    TM_LIST(int32) vertices;
    TmPackedRows counts;
} Gathering;

/* A vertex from format 1 has only weights. It stays unindexed if no counts give those. */
static void gather_recovered(Gathering *gathering, Rows *row)
{
    TmScope *scratch = child_scope(gathering->scope);
    TmRow vector = read_stored_weights(row, gathering->term_count);
    if (vector.length == 0)
        report_damage(gathering->model, "A document's vector is not valid.");
    TmCsr counts = {1, gathering->term_count, (int64[]){0, vector.length}, (int32 *)vector.indices,
                    allocate_for_row(row, sizeof(float) * vector.length)};
    if (!tm_recover_counts(gathering->weighting, vector, counts.values))
        counts.starts[1] = 0;
    TmPackedRows packed = {0};
    require_ok(scratch, tm_pack_rows(scratch, &counts, &packed));
    require_ok(scratch,
               tm_packed_rows_add(gathering->scope, &gathering->counts, tm_packed_row(&packed, 0)));
    tm_scope_destroy(scratch);
}

/* Returns false if it has come to the last vertex. */
static bool gather(Gathering *gathering, Seeker *seeker)
{
    TmScope *scope = gathering->scope;
    size_t room = Min(room_for_index(scope), MAX_ROOM) / ROOM_PER_STORED_BYTE;
    do {
        Rows *row = next_sought(seeker);
        if (row == NULL)
            return false;
        int32 vertex = read_int32(row);
        size_t count = gathering->vertices.count;
        if (vertex == PG_INT32_MAX || (count > 0 && vertex == gathering->vertices.items[count - 1]))
            report_damage(gathering->model, "A vertex has a number that it cannot have.");
        require_ok(scope, TM_APPEND(scope, gathering->vertices, vertex));
        if (skip_null(row))
            gather_recovered(gathering, row);
        else
            require_ok(scope, tm_packed_rows_add(scope, &gathering->counts, read_bytea(row)));
    } while (gathering->vertices.count < TM_MAX_RUN_SIZE &&
             gathering->counts.bytes.count + BYTES_PER_VERTEX * gathering->vertices.count < room);
    return true;
}

void index_stored_vertices(const Model *model, TmScope *scope, const TmIndexWeighting *weighting,
                           int32 term_count, Runs *runs)
{
    Seeker *seeker = open_seeker(model, "_vertices", "vertex", "vertex, counts, term_ids, weights");
    seek_from(seeker, VALUES(int32_value(end_of_runs(runs))));
    for (bool has_more = true; has_more;) {
        Gathering gathering = {model, weighting, term_count, child_scope(scope)};
        has_more = gather(&gathering, seeker);
        int32 count = (int32)gathering.vertices.count;
        TmString *counts;
        require_ok(scope, TM_NEW(gathering.scope, counts, count));
        for (int32 i = 0; i < count; i++)
            counts[i] = tm_packed_row(&gathering.counts, i);
        write_runs(model, scope,
                   &(TmInversion){weighting, term_count, count, gathering.vertices.items, counts},
                   1, runs);
        tm_scope_destroy(gathering.scope);
    }
    close_seeker(seeker);
}
