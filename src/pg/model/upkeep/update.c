/*
 * The queue says only where to look. What changed is found by comparing the source with the
 * stored documents, so entries may repeat, come in any order, or stand for nothing.
 */
#include "postgres.h"

#include <math.h>

#include "utils/memutils.h"

#include "pg/model/access/keys.h"
#include "pg/model/source/queue.h"
#include "pg/model/source/triggers.h"
#include "pg/model/store/clusters.h"
#include "pg/model/store/terms.h"
#include "pg/model/upkeep/rows.h"
#include "pg/model/upkeep/upkeep.h"
#include "pg/runtime/core.h"
#include "pg/runtime/routing.h"

#define BATCH_KEYS 10000

typedef struct Update {
    Model *model;
    TmScope *scope;
    Documents *removed; /* as they are stored; a changed document is in both */
    Documents *added;
    int64 changed;

    /* Not loaded until something has changed: */
    State *state;
    TmScope *work; /* within the state's limit */
    Reader *reader;
} Update;

static bool rebuild_is_due(const Manifest *manifest, int64 more_changes)
{
    int64 changes = manifest->changed_docs + more_changes;
    return changes > 0 && isfinite(manifest->rebuild_ratio) &&
           (double)changes >= manifest->rebuild_ratio * (double)manifest->built_docs;
}

static void need_state(Update *update)
{
    if (update->state != NULL)
        return;
    State *state = update->state = take_state(update->model);
    update->work = child_scope(state->scope);
    update->reader =
        reader_create(update->work, &update->model->manifest.rules, &state->vocabulary.terms);
    reader_mark_phrases(update->reader, &state->vocabulary.phrases, update->scope,
                        &update->added->marks);
}

static const Document *find_document(const Documents *documents, TmString key)
{
    int32 number = tm_string_set_find(&documents->keys, key);
    return number >= 0 ? &documents->list.items[number] : NULL;
}

static bool is_same(const Document *a, const Document *b)
{
    return a != NULL && b != NULL && a->text_hash == b->text_hash && a->time == b->time &&
           a->embedding_hash == b->embedding_hash;
}

static void find_changes(Update *update, Value keys)
{
    Model *model = update->model;
    Documents *stored = load_documents_of(model, update->scope, keys);
    Documents *present = new_documents(update->scope);
    Source source = require_source(model);
    Rows *rows = open_source_rows(model, keys, embedding_hash_sql(&source));
    for (SourceRow row; next_source_row(model, rows, present, &row);) {
        if (is_same(&row.document, find_document(stored, row.key)))
            continue;
        need_state(update);
        reader_add(update->reader, row.text);
        update->changed += add_document(update->added, row.key, row.document);
    }
    for (int32 i = 0; i < document_count(stored); i++) {
        TmString key = document_key(stored, i);
        const Document *now = find_document(present, key);
        if (!is_same(now, &stored->list.items[i]))
            add_document(update->removed, key, stored->list.items[i]);
        update->changed += now == NULL;
    }
}

static void take_out_removed(Update *update)
{
    State *state = update->state;
    check_coverage(state, update->removed);
    for (int32 i = 0; i < document_count(update->removed); i++) {
        TmString key = document_key(update->removed, i);
        const Document *document = &update->removed->list.items[i];
        if (update->model->manifest.clusters && document_row(state, document).length > 0) {
            require_ok(state->scope,
                       tm_tally_marks(&state->tallies, document->vertex, document->marks, -1));
            /* It may come back with the same terms in other phrases. */
            require_ok(state->scope,
                       tm_collection_mark_changed(state->collection, document->vertex));
        }
        if (find_document(update->added, key) == NULL)
            require_ok(state->scope, tm_collection_remove(state->collection, key));
    }
}

static void exchange_documents(Update *update)
{
    Model *model = update->model;
    Documents *added = update->added;
    delete_documents(model, update->removed);
    place_documents(
        model, update->state, added,
        keys_value(model->key_type, tm_string_set_strings(&added->keys), 0, document_count(added)));
    check_coverage(update->state, added);
    count_documents_by_day(model, update->removed, added);
}

static void apply_changes(Update *update)
{
    Model *model = update->model;
    State *state = update->state;
    int32 first_new_term = tm_described_terms(&state->vocabulary);
    TmCsr counts = reader_take_counts(update->reader);
    describe_new_terms(&state->vocabulary, update->reader);
    take_out_removed(update);
    put_documents(model, state, update->added, &counts, NULL);
    TmChanges changes;
    require_ok(state->scope,
               tm_collection_settle(state->collection, update->work, &routed_joiner, &changes));

    store_terms(model, &state->vocabulary, first_new_term);
    store_changes(model, state, &changes);
    exchange_documents(update);
    model->manifest.changed_docs += update->changed;
    tm_scope_destroy(update->work);
    finish_state(model, state, true);
}

/* Returns false, and changes nothing, if the changes call for a rebuild. */
static bool apply_batch(Model *model, const TmStrings *keys, int32 first, int32 count)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "textmine update", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    TmScope *scope = scope_in(context);
    Update update = {model, scope, new_documents(scope), new_documents(scope)};
    find_changes(&update, keys_value(model->key_type, keys, first, count));
    bool is_due = rebuild_is_due(&model->manifest, update.changed);
    if (!is_due && update.changed > 0) {
        need_state(&update);
        apply_changes(&update);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(context);
    return !is_due;
}

/* Replaces the queue by the keys of all rows that differ from the model, and counts them. */
static int64 reconcile(Model *model, const Source *source)
{
    clear_queue(model);
    model->manifest.partitions = source_fingerprint(model, source->table);
    Rows *rows = open_rows(
        model,
        psprintf("WITH source AS ("
                 "    SELECT doc_id, CASE WHEN isfinite(doc_time) THEN doc_time END AS doc_time,"
                 "           hashtextextended(body, 0) AS text_hash, %s AS embedding_hash"
                 "    FROM model._source OFFSET 0) "
                 "SELECT doc_id FROM ("
                 "    SELECT doc_id, count(*) AS uses, min(doc_time) AS doc_time,"
                 "           min(text_hash) AS text_hash, min(embedding_hash) AS embedding_hash"
                 "    FROM source GROUP BY doc_id) s "
                 "FULL JOIN model._documents d USING (doc_id) "
                 "WHERE s.uses > 1 OR (s.text_hash, s.doc_time, s.embedding_hash)"
                 "    IS DISTINCT FROM (d.text_hash, d.doc_time, d.embedding_hash)",
                 embedding_hash_sql(source)),
        NO_VALUES);
    int64 count = 0;
    for (; next_row(rows); count++) {
        if (skip_null(rows))
            refuse_null_id(model);
        enqueue(model, key_value(model->key_type, read_key(rows)));
    }
    return count;
}

/* Returns false if the changes call for a rebuild. */
static bool apply_queue(Model *model, int64 limit)
{
    TmStringSet taken;
    TmScope *scope = scope_in(CurrentMemoryContext);
    require_ok(scope, tm_string_set_init(scope, &taken));
    take_from_queue(model, limit, &taken);
    const TmStrings *keys = tm_string_set_strings(&taken);
    model->progress.documents = keys->count > BATCH_KEYS ? keys->count : 0;
    begin_phase(model, "applying changes", 1);
    for (int32 first = 0; first < keys->count; first += BATCH_KEYS) {
        /* Writing the batch's documents is then the progress of this part. */
        model->progress.from = (double)first / keys->count;
        model->progress.to = Min((double)(first + BATCH_KEYS) / keys->count, 1);
        if (!apply_batch(model, keys, first, Min(keys->count - first, BATCH_KEYS)))
            return false;
    }
    return true;
}

/* Applies up to `limit` entries, or rebuilds. Returns whether there was anything to do. */
static bool catch_up(Model *model, int64 limit, bool is_unsure)
{
    const Manifest *manifest = &model->manifest;
    Source source = require_source(model);
    Backlog backlog = measure_queue(model);
    bool rebuilds = manifest->needs_rebuild || rebuild_is_due(manifest, 0);
    is_unsure |=
        backlog.has_any_row || source_fingerprint(model, source.table) != manifest->partitions;
    if (!rebuilds && !is_unsure && backlog.entries == 0) {
        if (manifest->has_error)
            save_last_error(model, NULL);
        return false;
    }

    /* Before much work that a rebuild would throw away, see how many rows really differ. */
    is_unsure |= backlog.entries > BATCH_KEYS && rebuild_is_due(manifest, backlog.entries);
    if (!rebuilds && is_unsure) {
        begin_phase(model, "comparing with the source", 0.01);
        rebuilds = rebuild_is_due(manifest, reconcile(model, &source));
    }
    if (rebuilds || !apply_queue(model, limit))
        build_model(model, true);
    else
        save_upkeep(model);
    return true;
}

void recount_days(Model *model)
{
    State *state = take_state(model);
    Documents *documents = load_documents_of(model, child_scope(state->scope), all_keys(model));
    check_coverage(state, documents);
    count_documents_by_day(model, NULL, documents);
    tm_scope_destroy(documents->scope);
    finish_state(model, state, !is_in_background(model));
    save_upkeep(model);
}

void update_model(Model *model)
{
    Oid table = require_source(model).table;
    bool is_unsure = why_unwatchable(table) != NULL || trigger_fault(model, table) != NULL;
    catch_up(model, INT64_MAX, is_unsure);
}

bool update_model_once(Model *model)
{
    return catch_up(model, BATCH_KEYS, false);
}
