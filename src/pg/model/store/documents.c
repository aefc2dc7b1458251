#include "postgres.h"

#include "datatype/timestamp.h"

#include "core/base/sort.h"
#include "pg/model/access/batch.h"
#include "pg/model/access/keys.h"
#include "pg/model/store/documents.h"
#include "pg/runtime/core.h"
#include "pg/runtime/routing.h"

/* Bounds the memory of one projection. */
#define WEIGHTS_PER_ROUND (1 << 21)
#define DOCUMENTS_PER_ROUND (1 << 16)
#define NO_DAY INT32_MIN /* -infinity, as a date */

Documents *new_documents(TmScope *scope)
{
    Documents *documents;
    require_ok(scope, TM_NEW_ZEROED(scope, documents, 1));
    documents->scope = scope;
    require_ok(scope, tm_string_set_init(scope, &documents->keys));
    return documents;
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

Documents *load_documents_of(const Model *model, TmScope *scope, Value keys)
{
    Documents *documents = new_documents(scope);
    Rows *rows = open_rows(model,
                           "SELECT doc_id, doc_time, text_hash, vertex, topic_id "
                           "FROM model._documents WHERE $1 IS NULL OR doc_id = ANY ($1)",
                           VALUES(keys));
    while (next_row(rows)) {
        TmString key = read_key(rows);
        Document document;
        document.time = read_time(rows);
        document.text_hash = read_int64(rows);
        document.vertex = skip_null(rows) ? TM_NO_VERTEX : read_int32(rows);
        document.topic_id = skip_null(rows) ? NO_TOPIC : read_int32(rows);
        add_document(documents, key, document);
    }
    return documents;
}

static TmProjection place(TmScope *scope, const State *state, const Documents *documents,
                          const int32 *numbers, int32 count)
{
    TmRow *rows;
    TmProjection projection;
    require_ok(scope, TM_NEW(scope, rows, count));
    for (int32 i = 0; i < count; i++) {
        TmVertex vertex = {0};
        if (documents->list.items[numbers[i]].vertex != TM_NO_VERTEX)
            tm_collection_vertex(state->collection, documents->list.items[numbers[i]].vertex,
                                 &vertex);
        rows[i] = vertex.row;
    }
    require_ok(scope, tm_topics_place(scope, routed_device.project, &state->topics, rows, count,
                                      &projection));
    return projection;
}

static void store_round(const Model *model, Batch *batch, const State *state, Documents *documents,
                        const int32 *numbers, int32 count)
{
    int32 topics = state->topics.count;
    TmScope *scratch = child_scope(state->scope);
    TmProjection projection = place(scratch, state, documents, numbers, count);
    for (int32 i = 0; i < count; i++) {
        Document *document = &documents->list.items[numbers[i]];
        const float *weights = projection.w + (size_t)i * topics;
        int32 topic = tm_main_topic(weights, topics);
        bool has_terms = document->vertex != TM_NO_VERTEX, has_topic = topic >= 0;
        document->topic_id = has_topic ? state->topic_ids[topic] : NO_TOPIC;
        ADD_ROW(batch, key_value(model->key_type, document_key(documents, numbers[i])),
                time_value(document->time), int64_value(document->text_hash),
                only_if(has_terms, int32_value(document->vertex)),
                only_if(has_topic, int32_value(document->topic_id)),
                only_if(has_topic, float4_value(has_topic ? weights[topic] : 0)),
                only_if(has_terms && topics > 0, float4_value(projection.explained[i])),
                only_if(has_topic, float4s_value(weights, topics)));
    }
    tm_scope_destroy(scratch);
}

static void store_documents(Model *model, const State *state, Documents *documents)
{
    int32 count = document_count(documents), *order;
    int32 round = Min(WEIGHTS_PER_ROUND / Max(state->topics.count, 1), DOCUMENTS_PER_ROUND);
    require_ok(documents->scope,
               tm_strings_order(documents->scope, tm_string_set_strings(&documents->keys), &order));
    Batch *batch = open_batch(model, "INSERT INTO model._documents TABLE batch");
    for (int32 first = 0; first < count; first += round) {
        advance_phase(model, first, count);
        store_round(model, batch, state, documents, order + first, Min(count - first, round));
    }
    close_batch(batch);
    model->manifest.doc_count = tm_collection_document_count(state->collection);
}

static uint64 topic_and_day(const Document *document)
{
    int32 day = NO_DAY;
    if (document->time != TM_NO_TIME)
        day = (int32)(document->time / USECS_PER_DAY - (document->time % USECS_PER_DAY < 0));
    return (uint64)document->topic_id << 32 | (uint32)day;
}

static void count_by_topic_and_day(const Model *model, const Documents *removed,
                                   const Documents *added)
{
    TmScope *scratch = child_scope(added->scope);
    size_t count = removed->list.count + added->list.count;
    uint64 *places;
    int32 *signs;
    require_ok(scratch, TM_NEW(scratch, places, count));
    require_ok(scratch, TM_NEW(scratch, signs, count));
    for (size_t i = 0; i < count; i++) {
        bool is_added = i < added->list.count;
        places[i] = topic_and_day(is_added ? &added->list.items[i]
                                           : &removed->list.items[i - added->list.count]);
        signs[i] = is_added ? 1 : -1;
    }
    require_ok(scratch, tm_sort(scratch, places, signs, count));

    Batch *batch = open_batch(
        model, "INSERT INTO model._topic_days AS d TABLE batch ON CONFLICT (topic_id, day) "
               "DO UPDATE SET doc_count = d.doc_count + excluded.doc_count");
    int64 change = 0;
    for (size_t i = 0; i < count; i++) {
        change += signs[i];
        if (change == 0 || (i + 1 < count && places[i + 1] == places[i]))
            continue;
        ADD_ROW(batch, int32_value((int32)(places[i] >> 32)),
                ((Value){DATEOID, Int32GetDatum((int32)places[i])}), int64_value(change));
        change = 0;
    }
    close_batch(batch);
    tm_scope_destroy(scratch);
}

void exchange_documents(Model *model, const State *state, const Documents *removed,
                        Documents *added)
{
    if (document_count(removed) > 0)
        run_sql(model, "DELETE FROM model._documents WHERE doc_id = ANY ($1)",
                VALUES(keys_value(model->key_type, tm_string_set_strings(&removed->keys), 0,
                                  document_count(removed))));
    store_documents(model, state, added);
    count_by_topic_and_day(model, removed, added);
}

void replace_documents(Model *model, const State *state, Documents *added)
{
    run_sql(model, "DELETE FROM model._documents; DELETE FROM model._topic_days", NO_VALUES);
    exchange_documents(model, state, new_documents(added->scope), added);
}
