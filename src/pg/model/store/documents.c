#include "postgres.h"

#include "miscadmin.h"

#include "pg/model/spi/batch.h"
#include "pg/model/spi/keys.h"
#include "pg/model/store/documents.h"
#include "pg/runtime/core.h"

#define ROWS_PER_REPORT 4096

Documents *new_documents(TmScope *scope)
{
    Documents *documents;
    require_ok(scope, TM_NEW_ZEROED(scope, documents, 1));
    documents->scope = scope;
    require_ok(scope, tm_string_set_init(scope, &documents->keys));
    require_ok(scope, tm_string_set_init(scope, &documents->groups));
    return documents;
}

void require_room_for_group(int64 number)
{
    if (number < 1 || number > TM_MAX_GROUPS)
        ereport(
            ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("a model can have at most %d groups", TM_MAX_GROUPS),
            errhint("Give a coarser group_column, or call textmine.rebuild_model, which forgets "
                    "the groups that have no rows left."));
}

int32 add_document_group(Documents *documents, TmString name)
{
    if (name.bytes == NULL)
        return NO_GROUP;
    int32 number;
    require_ok(documents->scope, tm_string_set_add(&documents->groups, name, &number));
    require_room_for_group(number + 1);
    return number + 1;
}

int32 read_group(const Model *model, Rows *rows)
{
    int32 group = skip_null(rows) ? NO_GROUP : read_int32(rows);
    if (group < NO_GROUP || group > TM_MAX_GROUPS)
        report_damage(model, "A group has a number that it cannot have.");
    return group;
}

bool add_document(Documents *documents, TmString key, Document document)
{
    int32 number;
    require_ok(documents->scope, tm_string_set_add(&documents->keys, key, &number));
    if (number < document_count(documents))
        return false;
    require_ok(documents->scope, TM_APPEND(documents->scope, documents->list, document));
    return true;
}

void attach_marks(Documents *documents)
{
    for (size_t i = 0; i < Min(documents->marks.ends.count, documents->list.count); i++)
        documents->list.items[i].marks = tm_mark_row(&documents->marks, i);
}

TmMarks read_marks(const Model *model, Rows *rows)
{
    if (skip_null(rows))
        return (TmMarks){0};
    TmString packed = read_bytea(rows);
    int32 *marks = allocate_for_row(rows, sizeof *marks * packed.length);
    int32 count = tm_unpack_marks(packed, marks);
    if (count < 0)
        report_damage(model, "A document's phrases are not valid.");
    return (TmMarks){count, marks};
}

Value document_keys(const Model *model, const Documents *documents)
{
    return keys_value(model->key_type, tm_string_set_strings(&documents->keys), 0,
                      document_count(documents));
}

Documents *load_documents_of(const Model *model, TmScope *scope, Value keys)
{
    Documents *documents = new_documents(scope);
    Rows *rows = open_rows(model,
                           psprintf("SELECT doc_id, doc_time, text_hash, vertex, topic_id, %s "
                                    "FROM model._documents WHERE $1 IS NULL OR doc_id = ANY ($1)",
                                    column_or(model, "group_number, embedding_hash, marks, counts",
                                              "NULL, NULL, NULL, NULL")),
                           VALUES(keys));
    while (next_row(rows)) {
        TmString key = read_key(rows);
        Document document = {0};
        document.time = read_time(rows);
        document.text_hash = read_int64(rows);
        document.vertex = skip_null(rows) ? TM_NO_VERTEX : read_int32(rows);
        document.topic_id = skip_null(rows) ? NO_TOPIC : read_int32(rows);
        document.group = read_group(model, rows);
        document.embedding_hash = skip_null(rows) ? NO_EMBEDDING : read_int64(rows);
        TmMarks marks = read_marks(model, rows);
        document.has_own_counts = !skip_null(rows);
        TmString counts = document.has_own_counts ? read_bytea(rows) : (TmString){0};
        if (!add_document(documents, key, document))
            continue;
        require_ok(scope, tm_mark_rows_add(scope, &documents->marks, marks.marks, marks.count));
        require_ok(scope, tm_packed_rows_add(scope, &documents->counts, counts));
    }
    attach_marks(documents);
    return documents;
}

Documents *load_documents_by_key(const Model *model, TmScope *scope)
{
    TmScope *scratch = child_scope(scope);
    const Documents *stored = load_documents_of(model, scratch, all_keys(model->key_type));
    Documents *sorted = new_documents(scope);
    int32 *order;
    require_ok(scope, tm_strings_order(scratch, tm_string_set_strings(&stored->keys), &order));
    for (int32 i = 0; i < document_count(stored); i++) {
        CHECK_FOR_INTERRUPTS();
        Document document = stored->list.items[order[i]];
        add_document(sorted, document_key(stored, order[i]), document);
        require_ok(scope, tm_mark_rows_add(scope, &sorted->marks, document.marks.marks,
                                           document.marks.count));
        require_ok(scope, tm_packed_rows_add(scope, &sorted->counts,
                                             tm_packed_row(&stored->counts, order[i])));
    }
    attach_marks(sorted);
    tm_scope_destroy(scratch);
    return sorted;
}

void delete_documents(const Model *model, const Documents *documents)
{
    if (document_count(documents) > 0)
        run_sql(model, "DELETE FROM model._documents WHERE doc_id = ANY ($1)",
                VALUES(document_keys(model, documents)));
}

static Value marks_value(TmMarks marks)
{
    if (marks.count == 0)
        return null_value(BYTEAOID);
    char *bytes = palloc((size_t)marks.count * TM_MAX_VARINT_BYTES);
    return bytes_value((TmString){bytes, tm_pack_marks(marks, bytes)});
}

/* Most weights are 0. As NULLs they take a bit each. */
static Value weights_value(const Placement *placement, int32 topics)
{
    int32 offset = ARR_OVERHEAD_WITHNULLS(1, topics);
    Size bytes = offset + placement->count * sizeof(float);
    ArrayType *array = palloc0(bytes);
    *array = (ArrayType){.ndim = 1, .dataoffset = offset, .elemtype = FLOAT4OID};
    SET_VARSIZE(array, bytes);
    ARR_DIMS(array)[0] = topics;
    ARR_LBOUND(array)[0] = 1;
    bits8 *has_value = (bits8 *)(ARR_LBOUND(array) + 1);
    for (int32 i = 0; i < placement->count; i++) {
        TopicWeight weight = placement->weights[i];
        has_value[weight.topic / BITS_PER_BYTE] |= 1 << weight.topic % BITS_PER_BYTE;
        ((float *)ARR_DATA_PTR(array))[i] = weight.weight;
    }
    return (Value){FLOAT4ARRAYOID, PointerGetDatum(array)};
}

static float score_of(const Placement *placement)
{
    float score = 0;
    for (int32 i = 0; i < placement->count; i++)
        score = Max(score, placement->weights[i].weight);
    return score;
}

static void write_documents(Model *model, const State *state, const Documents *documents,
                            Batch *batch)
{
    int32 topics = state->topics.count;
    for (int32 i = 0; i < document_count(documents); i++) {
        const Document *document = &documents->list.items[i];
        const Placement *placement = &documents->placements[i];
        bool has_terms = document->vertex != TM_NO_VERTEX, has_topic = placement->count > 0;
        ADD_ROW(batch, key_value(model->key_type, document_key(documents, i)),
                time_value(document->time), int64_value(document->text_hash),
                only_if(has_terms, int32_value(document->vertex)),
                only_if(has_topic, int32_value(document->topic_id)),
                only_if(has_topic, float4_value(score_of(placement))),
                only_if(has_topic || (has_terms && topics > 0), float4_value(placement->fit)),
                has_topic ? weights_value(placement, topics) : null_value(FLOAT4ARRAYOID),
                only_if(document->embedding_hash != NO_EMBEDDING,
                        int64_value(document->embedding_hash)),
                marks_value(document->marks),
                document->has_own_counts ? bytes_value(tm_packed_row(&documents->counts, i))
                                         : null_value(BYTEAOID),
                only_if(document->group != NO_GROUP, int32_value(document->group)));
        if (i % ROWS_PER_REPORT == 0)
            advance_phase(model, i, document_count(documents));
    }
    close_batch(batch);
}

void store_documents(Model *model, const State *state, const Documents *documents)
{
    write_documents(model, state, documents, open_insert(model, "_documents"));
}

void replace_documents(Model *model, const State *state, const Documents *documents)
{
    run_sql(model, "DELETE FROM model._documents", NO_VALUES);
    write_documents(model, state, documents,
                    open_refill(model, "_documents", documents->list.count));
}

void store_marks(const Model *model, const Documents *documents)
{
    Batch *batch =
        open_batch(model, "UPDATE model._documents d SET text_hash = b.text_hash, marks = b.marks "
                          "FROM batch b (doc_id, text_hash, marks) WHERE d.doc_id = b.doc_id");
    for (int32 i = 0; i < document_count(documents); i++) {
        const Document *document = &documents->list.items[i];
        if (document->marks.count > 0 || document->text_hash == UNREAD_TEXT)
            ADD_ROW(batch, key_value(model->key_type, document_key(documents, i)),
                    int64_value(document->text_hash), marks_value(document->marks));
    }
    close_batch(batch);
}

void count_changes(Model *model, const Documents *changed)
{
    if (document_count(changed) > 0)
        model->manifest.changed_docs += (int64)run_sql(
            model, "INSERT INTO model._changes SELECT unnest($1) ON CONFLICT DO NOTHING",
            VALUES(document_keys(model, changed)));
}

void forget_changes(Model *model)
{
    run_sql(model, "DELETE FROM model._changes", NO_VALUES);
    model->manifest.changed_docs = 0;
}

void add_to_days(const Model *model, const DayCounts *days)
{
    Batch *batch = open_batch(
        model, "INSERT INTO model._topic_days AS d TABLE batch ON CONFLICT (topic_id, day) "
               "DO UPDATE SET doc_count = d.doc_count + excluded.doc_count,"
               "              covered_count = d.covered_count + excluded.covered_count");
    for (size_t i = 0; i < days->count; i++) {
        const DayCount *count = &days->items[i];
        ADD_ROW(batch, int32_value(count->topic_id), ((Value){DATEOID, Int32GetDatum(count->day)}),
                int64_value(count->documents), int64_value(count->covered));
    }
    close_batch(batch);
}

void replace_days(const Model *model, const DayCounts *days)
{
    run_sql(model, "DELETE FROM model._topic_days", NO_VALUES);
    add_to_days(model, days);
}
