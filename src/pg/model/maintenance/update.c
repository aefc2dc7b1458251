/*
 * The queue says only where to look. What changed is found by comparing the source with the
 * stored documents, so entries may repeat, come in any order, or stand for nothing.
 */
#include "postgres.h"

#include <math.h>

#include "utils/memutils.h"

#include "pg/model/cache/term_counter.h"
#include "pg/model/maintenance/classes.h"
#include "pg/model/maintenance/cluster_edits.h"
#include "pg/model/maintenance/days.h"
#include "pg/model/maintenance/maintenance.h"
#include "pg/model/maintenance/place.h"
#include "pg/model/maintenance/rebuild_policy.h"
#include "pg/model/maintenance/vectors.h"
#include "pg/model/scan/screen.h"
#include "pg/model/source/queue.h"
#include "pg/model/source/triggers.h"
#include "pg/model/spi/keys.h"
#include "pg/model/store/functions.h"
#include "pg/model/store/groups.h"
#include "pg/runtime/attempt.h"
#include "pg/runtime/core.h"
#include "pg/runtime/settings.h"

#define BATCH_KEYS 10000
/* A large model takes more, since a batch's documents share much of what they read and write. */
#define DOCUMENTS_PER_BATCH_KEY 10
#define MOST_BATCH_KEYS 100000
#define QUICK_BATCH_KEYS 250
/* In a dense graph a document changes a quarter of this, which leaves the cache room to read. */
#define MEMORY_PER_KEY (256 << 10)
/* No batch changes more than the whole graph, for which this is ample. */
#define MEMORY_PER_DOCUMENT (8 << 10)

typedef struct Update {
    Model *model;
    SourceScan *scan;
    TmScope *scope;
    Documents *removed; /* as they are stored; a changed document is in both */
    Documents *added;
    Documents *changed; /* in more than their time */

    /* Not loaded until something has changed: */
    State *state;
    TmScope *work; /* within the state's limit */
    TermCounter *counter;
} Update;

static void need_state(Update *update)
{
    if (update->state != NULL)
        return;
    State *state = update->state = take_state(update->model);
    update->work = child_scope(state->scope);
    update->counter = term_counter_create(update->work, state->terms, &state->phrases);
}

static const Document *find_document(const Documents *documents, TmString key)
{
    int32 number = tm_string_set_find(&documents->keys, key);
    return number >= 0 ? &documents->list.items[number] : NULL;
}

static bool has_same_content(const Document *a, const Document *b)
{
    return a != NULL && b != NULL && a->text_hash == b->text_hash &&
           a->embedding_hash == b->embedding_hash;
}

static bool is_same(const Document *a, const Document *b)
{
    return has_same_content(a, b) && a->time == b->time;
}

static void find_changes(Update *update)
{
    Model *model = update->model;
    Documents *stored = load_documents_of(model, update->scope, update->scan->keys);
    Documents *present = new_documents(update->scope);
    Rows *rows = open_source_rows(update->scan, true);
    for (SourceRow row; next_source_row(model, rows, present, &row);) {
        const Document *before = find_document(stored, row.key);
        if (is_same(&row.document, before))
            continue;
        need_state(update);
        term_counter_add(update->counter, row.text);
        row.document.group = add_document_group(update->added, row.group);
        add_document(update->added, row.key, row.document);
        if (!has_same_content(&row.document, before))
            add_document(update->changed, row.key, row.document);
    }
    for (int32 i = 0; i < document_count(stored); i++) {
        TmString key = document_key(stored, i);
        const Document *now = find_document(present, key);
        if (!is_same(now, &stored->list.items[i]))
            add_document(update->removed, key, stored->list.items[i]);
        if (now == NULL)
            add_document(update->changed, key, stored->list.items[i]);
    }
}

static void place_added(Update *update)
{
    Documents *added = update->added;
    EmbeddingCopy *embeddings = open_embedding_copy();
    copy_embeddings(embeddings, update->scan, document_keys(update->model, added), added);
    place_documents(update->state, added, embeddings);
    close_embedding_copy(embeddings);
    check_coverage(update->state, added);
}

static void exchange_documents(Update *update)
{
    Model *model = update->model;
    Documents *added = update->added;
    delete_documents(model, update->removed);
    store_documents(model, update->state, added);
    model->manifest.doc_count += document_count(added) - document_count(update->removed);
    /* With no rebuild to come, the keys of deleted rows would pile up. */
    if (!isfinite(model->manifest.rebuild_ratio) && document_count(update->removed) > 0)
        run_sql(model, "DELETE FROM model._changes WHERE doc_id = ANY ($1) AND doc_id <> ALL ($2)",
                VALUES(document_keys(model, update->removed), document_keys(model, added)));
}

static void apply_changes(Update *update)
{
    Model *model = update->model;
    State *state = update->state;
    TmCsr counts = term_counter_finish(update->counter, update->scope, &update->added->marks);
    attach_counts(update->added, &counts);
    number_groups(model, update->added);
    VertexEdits *vertices =
        edit_vertices(model, state, update->work, update->removed, update->added);
    ClusterEdits clusters = {0};
    if (model->manifest.clusters)
        clusters = edit_clusters(model, state, update->work, vertices);
    check_coverage(state, update->removed);
    place_added(update);
    DayCounts days = count_by_day(zone_of_days(model), update->removed, update->added);

    store_vertex_edits(vertices);
    if (model->manifest.clusters)
        store_cluster_edits(model, &clusters);
    exchange_documents(update);
    add_to_days(model, &days);
    tm_scope_destroy(update->work);
    finish_state(model, state, true);
}

/* Returns false, and leaves the documents as they are, if the changes call for a rebuild. */
static bool apply_batch(Model *model, const TmStrings *keys, int32 first, int32 count)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "textmine update", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    TmScope *scope = scope_in(context);
    SourceScan *scan = open_scan(model, keys_value(model->key_type, keys, first, count));
    Update update = {
        model, scan, scope, new_documents(scope), new_documents(scope), new_documents(scope)};
    screen_rows(scan);
    screen_embeddings(scan);
    find_changes(&update);
    count_changes(model, update.changed);
    bool is_due = rebuild_is_due(&model->manifest, 0);
    if (!is_due) {
        require_enough_good_rows(scan, model->manifest.doc_count + document_count(update.added) -
                                           document_count(update.removed));
        replace_bad_rows(model, scan->keys, scan->bad);
        update_classes(scan, scope, update.changed);
    }
    if (!is_due && document_count(update.added) + document_count(update.removed) > 0) {
        need_state(&update);
        apply_changes(&update);
    } else if (update.state != NULL) {
        drop_state(update.state);
    }
    close_scan(scan);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(context);
    return !is_due;
}

typedef struct Try {
    Model *model;
    const TmStrings *keys;
    int32 first;
    int32 count;
    bool is_applied;
} Try;

static void try_batch(void *argument)
{
    Try *try = argument;
    try->is_applied = apply_batch(try->model, try->keys, try->first, try->count);
}

/* Halves the batch until what it reaches fits in memory. */
static void apply_what_fits(Try *try)
{
    Manifest before = try->model->manifest;
    for (; try->count > 1; try->count /= 2) {
        MemoryContext context =
            AllocSetContextCreate(CurrentMemoryContext, "textmine try", ALLOCSET_SMALL_SIZES);
        MemoryContext caller = MemoryContextSwitchTo(context);
        ErrorData *error = attempt(try_batch, try);
        MemoryContextSwitchTo(caller);
        if (error != NULL && !has_outgrown_limit(error))
            ReThrowError(error);
        MemoryContextDelete(context);
        if (error == NULL)
            return;
        try->model->manifest = before;
    }
    try_batch(try);
}

static int32 keys_within_memory(const Model *model)
{
    int64 documents = model->manifest.doc_count + MOST_BATCH_KEYS;
    if (allowed_memory() / MEMORY_PER_DOCUMENT >= (size_t)documents)
        return MOST_BATCH_KEYS;
    return (int32)Min(allowed_memory() / MEMORY_PER_KEY + 1, MOST_BATCH_KEYS);
}

static int32 keys_per_transaction(const Model *model)
{
    return Max(BATCH_KEYS, (int32)Min(model->manifest.doc_count / DOCUMENTS_PER_BATCH_KEY,
                                      keys_within_memory(model)));
}

/* If the changes call for a rebuild, the rest stay queued, since that may not fit in memory. */
static void apply_queue(Model *model, int64 limit)
{
    TmStringSet taken;
    model->manifest.foreseen_changes = 0;
    TmScope *scope = scope_in(CurrentMemoryContext);
    require_ok(scope, tm_string_set_init(scope, &taken));
    take_from_queue(model, limit, &taken);
    model->manifest.compared_entries = Max(model->manifest.compared_entries - limit, 0);
    const TmStrings *keys = tm_string_set_strings(&taken);
    model->progress.documents = keys->count > BATCH_KEYS ? keys->count : 0;
    begin_phase(model, "applying changes", 1);
    Try try = {model, keys, 0, Min(keys_per_transaction(model), keys_within_memory(model))};
    for (; try.first < keys->count; try.first += try.count) {
        try.count = Min(try.count, keys->count - try.first);
        /* Writing the batch's documents is then the progress of this part. */
        model->progress.from = (double)try.first / keys->count;
        model->progress.to = (double)(try.first + try.count) / keys->count;
        apply_what_fits(&try);
        if (try.is_applied)
            continue;
        for (int32 i = try.first; i < keys->count; i++)
            enqueue(model, key_value(model->key_type, tm_string_at(keys, i)));
        return;
    }
}

/* Applies up to `limit` entries, or stops where they turn out to call for a rebuild. */
static Step catch_up(Model *model, int64 limit, bool is_unsure, bool declines_long_work)
{
    Manifest *manifest = &model->manifest;
    Source source = require_source(model);
    install_functions(model);
    Backlog backlog = measure_queue(model);
    is_unsure |=
        backlog.has_any_row || source_fingerprint(model, source.table) != manifest->partitions;
    /* Texts that were too large may fit now. */
    is_unsure |=
        manifest->exceeded_limit != 0 && (size_t)manifest->exceeded_limit < allowed_memory();
    review_postponement(model, is_unsure ? manifest->doc_count + 1 : backlog.entries);
    bool rebuilds = wants_rebuild(manifest);
    bool was_due = training_is_due(manifest), is_long = rebuilds || is_unsure || was_due;
    if (!is_long && backlog.entries == 0) {
        if (manifest->has_error)
            save_last_error(model, NULL);
        return NOTHING_TO_DO;
    }
    if (declines_long_work && (is_long || backlog.entries > QUICK_BATCH_KEYS ||
                               rebuild_is_due(manifest, backlog.entries))) {
        forget_state(model);
        return STEP_DECLINED;
    }
    if (rebuilds)
        return REBUILD_WANTED;

    /* Before much work that a rebuild would throw away, see how many rows really differ. */
    int64 unknown = backlog.entries - manifest->compared_entries;
    if (is_unsure || (unknown > BATCH_KEYS && rebuild_is_due(manifest, unknown)))
        manifest->foreseen_changes = reconcile(model);
    int32 dimensions = manifest->dimensions;
    if (!wants_rebuild(manifest))
        apply_queue(model, limit);
    if (!wants_rebuild(manifest) && dimensions != 0 && dimensions != manifest->dimensions)
        catch_up(model, limit, true, false); /* for the rows that were left out for their length */
    /* After the last of a backlog's batches. The worker commits its changes first. */
    if (training_is_due(manifest) && !wants_rebuild(manifest) &&
        (limit == INT64_MAX || (was_due && backlog.entries <= limit)))
        train_again(model);
    save_maintenance(model);
    return STEP_TAKEN;
}

static void rebuild(void *model)
{
    build_model(model, true);
}

/* Returns false if it has been postponed. */
static bool try_to_rebuild(Model *model)
{
    Manifest before = model->manifest;
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "textmine rebuild", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    ErrorData *error = attempt(rebuild, model);
    MemoryContextSwitchTo(caller);
    if (error == NULL)
        return true;
    if (before.needs_rebuild || !has_outgrown_limit(error))
        ReThrowError(error);
    MemoryContextDelete(context);
    model->manifest = before;
    postpone_rebuild(model);
    return false;
}

void update_model(Model *model)
{
    Oid table = require_source(model).table;
    bool is_unsure = why_unwatchable(table) != NULL || trigger_fault(model, table) != NULL;
    Step step = catch_up(model, INT64_MAX, is_unsure, false);
    if (wants_rebuild(&model->manifest) && !try_to_rebuild(model))
        catch_up(model, INT64_MAX, is_unsure && step == REBUILD_WANTED, false);
    const char *postponement = describe_postponement(&model->manifest);
    if (postponement != NULL)
        ereport(WARNING, errmsg("model \"%s\" is not rebuilt", model->name),
                errdetail("%s", postponement));
}

Step update_model_once(Model *model, bool declines_long_work)
{
    return catch_up(model, keys_per_transaction(model), false, declines_long_work);
}
