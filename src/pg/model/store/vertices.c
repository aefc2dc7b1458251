#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/uuid.h"

#include "core/model/mark_tallies.h"
#include "pg/model/spi/batch.h"
#include "pg/model/spi/keys.h"
#include "pg/model/store/vertices.h"
#include "pg/runtime/core.h"

#define GATHERED_VERTICES 64
#define PREFETCHED_BYTES 512

void widen_summary(VertexSummary *summary, TmString key, int64 time)
{
    if (summary->key.bytes == NULL || tm_string_compare(key, summary->key) < 0)
        summary->key = key.length > 0 ? key : (TmString){"", 0};
    summary->first_time = tm_earlier_time(summary->first_time, time);
    summary->last_time = Max(summary->last_time, time);
}

VertexSummary summarize_vertex(TmScope *scope, const Documents *documents, int32 place)
{
    const TmVertices *vertices = &documents->vertices;
    VertexSummary summary = EMPTY_SUMMARY;
    summary.copies = tm_copies(vertices, place);
    summary.zone = tm_zone_of_row(&documents->source, tm_first_document(vertices, place));
    summary.story_id = documents->story_ids != NULL ? documents->story_ids[place] : TM_NO_CLUSTER;
    for (int32 i = vertices->starts[place]; i < vertices->starts[place + 1]; i++) {
        const Document *document = &documents->list.items[vertices->documents[i]];
        widen_summary(&summary, document_key(documents, vertices->documents[i]), document->time);
        if (summary.copies == 1)
            summary.marks = document->marks;
        else
            require_ok(scope, tm_tally_marks(scope, &summary.marks, document->marks, 1));
    }
    return summary;
}

/* Texts are stored in UTF-8, since a restore into another encoding leaves bytes as they are. */
static bool has_text_keys(const Model *model)
{
    return !is_integer_key(model->key_type) && model->key_type != UUIDOID;
}

static TmString read_first_key(const Model *model, Rows *rows)
{
    TmString key = read_bytea(rows);
    if (has_text_keys(model) &&
        pg_verify_mbstr(GetDatabaseEncoding() == PG_SQL_ASCII ? PG_SQL_ASCII : PG_UTF8, key.bytes,
                        (int)key.length, true))
        key = from_utf8(key);
    else if (has_text_keys(model) ||
             key.length != (model->key_type == UUIDOID ? UUID_LEN : sizeof(TmIntegerKey)))
        key.bytes = NULL;
    if (key.bytes == NULL)
        report_damage(model, "A vertex's key is not valid.");
    return key;
}

TmMarks read_tally(const Model *model, Rows *rows, int32 copies)
{
    if (skip_null(rows))
        return (TmMarks){0};
    TmString packed = read_bytea(rows);
    TmMarks tally;
    if (!tm_unpack_tally(packed, copies, allocate_for_row(rows, 2 * sizeof(int32) * packed.length),
                         &tally))
        report_damage(model, "A vertex's phrases are not valid.");
    return tally;
}

VertexSummary read_summary(const Model *model, Rows *rows)
{
    VertexSummary summary = {read_first_key(model, rows)};
    summary.copies = read_int32(rows);
    if (summary.copies < 1 || summary.copies > MOST_DOCUMENTS)
        report_damage(model, "A vertex has no document.");
    summary.first_time = read_time(rows);
    summary.last_time = read_time(rows);
    summary.last_time = Max(summary.last_time, summary.first_time);
    summary.marks = read_tally(model, rows, summary.copies);
    summary.zone = skip_null(rows) ? 0 : read_int64(rows);
    summary.story_id = skip_null(rows) ? TM_NO_CLUSTER : read_int64(rows);
    if (summary.story_id < 0 || summary.story_id >= model->manifest.next_story_id)
        report_damage(model, "A vertex is in a story that cannot be there.");
    return summary;
}

static Value tally_value(const VertexSummary *summary)
{
    if (summary->marks.count == 0)
        return null_value(BYTEAOID);
    char *bytes = palloc((size_t)(summary->marks.count + 1) * 2 * TM_MAX_VARINT_BYTES);
    return bytes_value((TmString){bytes, tm_pack_tally(summary->marks, summary->copies, bytes)});
}

static Value unless_zero(int64 number)
{
    return only_if(number != 0, int64_value(number));
}

/* The last time is left out where it is the first. */
#define SUMMARY_VALUES(model, summary)                                                             \
    int32_value((summary)->copies), unless_zero((summary)->story_id),                              \
        unless_zero((summary)->zone), time_value((summary)->first_time),                           \
        only_if((summary)->last_time != (summary)->first_time, time_value((summary)->last_time)),  \
        bytes_value(has_text_keys(model) ? to_utf8((summary)->key) : (summary)->key),              \
        tally_value(summary)

void add_vertex(const Model *model, Batch *batch, const NewVertex *vertex)
{
    bool has_counts = vertex->counts.length > 0;
    TmRow row = vertex->row;
    ADD_ROW(batch, int32_value(vertex->number),
            has_counts ? null_value(INT4ARRAYOID) : int32s_value(row.indices, row.length),
            has_counts ? null_value(FLOAT4ARRAYOID) : float4s_value(row.values, row.length),
            only_if(has_counts, bytes_value(vertex->counts)), int32_value(vertex->hash),
            SUMMARY_VALUES(model, &vertex->summary));
}

/* Their documents lie far apart. Apart from the writing, the cache misses overlap. */
static void gather_vertices(TmScope *scope, const Documents *documents, const int32 *places,
                            int32 count, NewVertex *gathered)
{
    const TmVertices *vertices = &documents->vertices;
    int32 firsts[GATHERED_VERTICES];
    for (int32 i = 0; i < count; i++)
        firsts[i] = tm_first_document(vertices, places[i]);
    for (int32 i = 0; i < count; i++) {
        const Document *document = &documents->list.items[firsts[i]];
        gathered[i] =
            (NewVertex){document->vertex, vertices->hashes[places[i]],
                        tm_packed_row(&documents->counts, firsts[i]), documents->rows[firsts[i]]};
        __builtin_prefetch(document->marks.marks);
        __builtin_prefetch(document_key(documents, firsts[i]).bytes);
    }
    for (int32 i = 0; i < count; i++) {
        TmString counts = gathered[i].counts;
        for (size_t at = 0; at < Min(counts.length, PREFETCHED_BYTES); at += TM_LINE_BYTES)
            __builtin_prefetch(counts.bytes + at);
        gathered[i].summary = summarize_vertex(scope, documents, places[i]);
    }
}

void replace_vertices(const Model *model, const Documents *documents)
{
    int32 total = documents->vertices.count;
    TmScope *scratch = child_scope(documents->scope);
    run_sql(model, "DELETE FROM model._vertices", NO_VALUES);
    Batch *batch = open_refill(model, "_vertices", total);
    for (int32 first = 0; first < total; first += GATHERED_VERTICES) {
        NewVertex gathered[GATHERED_VERTICES];
        int32 count = Min(total - first, GATHERED_VERTICES);
        gather_vertices(scratch, documents, documents->numbering.places + first, count, gathered);
        for (int32 i = 0; i < count; i++)
            add_vertex(model, batch, &gathered[i]);
    }
    close_batch(batch);
    tm_scope_destroy(scratch);
}

Batch *open_summary_updates(const Model *model)
{
    /* As an upsert, since the plan of a join would depend on statistics. */
    return open_batch(
        model, "INSERT INTO model._vertices (vertex, copies, story_id, zone, first_time, last_time,"
               "                             first_key, marks) "
               "TABLE batch ON CONFLICT (vertex) DO UPDATE SET (" SUMMARY_COLUMNS ") ="
               "    (excluded.first_key, excluded.copies, excluded.first_time, excluded.last_time,"
               "     excluded.marks, excluded.zone, excluded.story_id)");
}

void update_summary(const Model *model, Batch *batch, int32 vertex, const VertexSummary *summary)
{
    ADD_ROW(batch, int32_value(vertex), SUMMARY_VALUES(model, summary));
}

Batch *open_story_updates(const Model *model)
{
    return open_batch(model, "INSERT INTO model._vertices AS v (vertex, story_id) TABLE batch "
                             "ON CONFLICT (vertex) DO UPDATE SET story_id = excluded.story_id "
                             "WHERE v.story_id IS DISTINCT FROM excluded.story_id");
}

void update_story(Batch *batch, int32 vertex, int64 story_id)
{
    ADD_ROW(batch, int32_value(vertex), unless_zero(story_id));
}

void replace_story_ids(const Model *model, const Documents *documents)
{
    const TmVertices *vertices = &documents->vertices;
    Batch *batch = open_story_updates(model);
    for (int32 i = 0; i < vertices->count; i++) {
        int32 place = documents->numbering.places[i];
        update_story(batch, documents->numbering.numbers[place],
                     documents->story_ids != NULL ? documents->story_ids[place] : TM_NO_CLUSTER);
    }
    close_batch(batch);
}

void delete_vertices(const Model *model, TmNumbers vertices)
{
    if (vertices.count > 0)
        run_sql(model, "DELETE FROM model._vertices WHERE vertex = ANY ($1)",
                VALUES(int32s_value(vertices.items, (int64)vertices.count)));
}
