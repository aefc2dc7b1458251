/*
 * A model of format 1 keeps its vectors, topics, clusters and labels, and gains themes, stories and
 * each document's phrases. Those are worked out first, since changing its tables locks readers out.
 */
#include "postgres.h"

#include "pg/model/index/update.h"
#include "pg/model/maintenance/clusters.h"
#include "pg/model/maintenance/days.h"
#include "pg/model/maintenance/fit.h"
#include "pg/model/maintenance/maintenance.h"
#include "pg/model/maintenance/place.h"
#include "pg/model/maintenance/vectors.h"
#include "pg/model/scan/rows.h"
#include "pg/model/scan/screen.h"
#include "pg/model/spi/keys.h"
#include "pg/model/store/functions.h"
#include "pg/model/store/graph.h"
#include "pg/model/store/layout.h"
#include "pg/model/store/terms.h"
#include "pg/runtime/attempt.h"
#include "pg/runtime/core.h"

/* Only marks are wanted of the texts, so their counts are dropped this often. */
#define TEXTS_PER_ROUND 16384

typedef struct Migration {
    Model *model;
    State *state;
    TmScope *scope;
    Documents *documents;
    SourceScan *scan;
} Migration;

/* A row that has changed is in the queue, and is read from there even if it changes back. */
static void read_phrases(void *argument)
{
    const Migration *migration = argument;
    Model *model = migration->model;
    TmVocabulary *vocabulary = &migration->state->vocabulary;
    TmScope *scratch = child_scope(migration->scope);
    Documents *stored = migration->documents, *seen = new_documents(scratch);
    TM_LIST(int32) numbers = {0};
    TmMarkRows marks = {0};
    bool *is_unchanged;
    require_ok(scratch, TM_NEW_ZEROED(scratch, is_unchanged, document_count(stored)));
    Analyzer *analyzer = analyzer_create(scratch, &model->manifest.rules, &vocabulary->terms);
    analyzer_forgo_spellings(analyzer);
    analyzer_mark_phrases(analyzer, &vocabulary->phrases, migration->scope, &marks);
    Rows *rows = open_source_rows(migration->scan, false);
    for (SourceRow row; next_source_row(model, rows, seen, &row);) {
        int32 number = tm_string_set_find(&stored->keys, row.key);
        if (number < 0 || stored->list.items[number].text_hash != row.document.text_hash)
            continue;
        is_unchanged[number] = true;
        analyzer_add(analyzer, row.text);
        require_ok(scratch, TM_APPEND(scratch, numbers, number));
        if (numbers.count % TEXTS_PER_ROUND == 0)
            analyzer_lend_counts(analyzer);
        advance_phase(model, (int64)numbers.count, document_count(stored));
    }
    analyzer_lend_counts(analyzer);
    for (int32 i = 0; i < document_count(stored); i++)
        if (!is_unchanged[i])
            stored->list.items[i].text_hash = UNREAD_TEXT;
    for (size_t i = 0; i < numbers.count; i++)
        stored->list.items[numbers.items[i]].marks = tm_mark_row(&marks, i);
    tm_scope_destroy(scratch);
}

static void read_phrases_of_good_rows(void *argument)
{
    Migration *migration = argument;
    migration->scan = open_scan(migration->model, all_keys(migration->model->key_type));
    read_good_rows(migration->scan, read_phrases, migration);
    close_scan(migration->scan);
}

static bool may_pass(const ErrorData *error)
{
    int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);
    return category == ERRCODE_TRANSACTION_ROLLBACK || category == ERRCODE_INSUFFICIENT_RESOURCES ||
           category == ERRCODE_OPERATOR_INTERVENTION ||
           error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE;
}

/* A lasting fault in the source must not stop the migration, or alter_model could not mend it. */
static void try_to_read_phrases(Migration *migration)
{
    Source source;
    if (!find_source(migration->model, &source) ||
        tm_phrase_count(&migration->state->vocabulary.phrases) == 0)
        return;
    ErrorData *error = attempt(read_phrases_of_good_rows, migration);
    if (error != NULL && may_pass(error))
        ReThrowError(error);
    if (error != NULL)
        ereport(WARNING,
                errmsg("model \"%s\" is migrated without its documents' phrases",
                       migration->model->name),
                errdetail("Its source could not be read: %s.", error->message),
                errhint("The coverage of its topics is too low until the next rebuild."));
}

static void parse_labels(const Model *model, State *state)
{
    Rows *rows = open_rows(model, "SELECT label FROM model._topics ORDER BY weight_index LIMIT $1",
                           VALUES(int64_value(state->topics.count)));
    for (int32 topic = 0; next_row(rows); topic++) {
        TmRanking ranking;
        tm_rank_topic_terms(&state->vocabulary, &state->topics, topic, &ranking);
        tm_parse_label(&state->vocabulary, &ranking, read_text(rows), &state->label_parts[topic]);
    }
}

/* Format 1 has only the best lists, so the graph is found again, with the very same clusters. */
static FoundClusters find_stored_clusters(Model *model, Documents *documents)
{
    int64 next_id = model->manifest.next_cluster_id;
    FoundClusters found = find_clusters(model, documents);
    if (model->manifest.next_cluster_id != next_id ||
        found.cover.clusters.count != found.former_clusters.times.count)
        report_damage(model, "Its clusters are not those of its documents.");
    return found;
}

static void migrate_contents(Model *model)
{
    model->progress.documents = model->manifest.doc_count;
    begin_phase(model, "migrating the model", 1);
    State *state = load_whole_state(model);
    Documents *documents = load_documents_with_rows(model, state);
    TmScope *scope = documents->scope;
    Migration migration = {model, state, scope, documents};
    Themes themes;
    try_to_read_phrases(&migration);
    find_missing_themes(model, scope, state, documents, &themes);
    parse_labels(model, state);
    check_coverage(state, documents);
    DayCounts days = count_by_day(zone_of_days(model), NULL, documents);
    FoundClusters clusters = find_stored_clusters(model, documents);
    finish_clusters(state, documents, &clusters);

    upgrade_layout(model);
    replace_terms(model, &state->vocabulary);
    store_marks(model, documents);
    replace_vertices(model, documents);
    replace_graph(model, documents, &clusters.cover);
    store_stories(model, &clusters);
    update_index(model, state, NULL, 0);
    add_themes(model, state, &themes);
    replace_days(model, &days);
    for (int32 i = 0; i < document_count(documents); i++)
        model->manifest.next_vertex =
            Max(model->manifest.next_vertex, documents->list.items[i].vertex + 1);
    tm_scope_destroy(scope);
    finish_state(model, state, true);
}

void migrate_model(Model *model)
{
    if (model->manifest.format == MODEL_FORMAT) {
        install_functions(model);
        return;
    }
    require_free_names(model);
    if (model->manifest.needs_rebuild)
        upgrade_layout(model);
    else
        migrate_contents(model);
    save_maintenance(model);
    read_manifest(model);
}
