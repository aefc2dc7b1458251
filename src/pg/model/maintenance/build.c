/*
 * A build, and the parts of one that a change of options calls for:
 *
 * 1. Read: the source gives documents, their counts and their embeddings. A new weighting takes the
 *    counts from the model's own tables instead, and new topics or clusters take its vectors.
 *    The classifier needs the texts, so it is trained and applied here.
 * 2. Compute: vectors, clusters, topics, and each document's place. All that needs memory is here.
 * 3. Write, in place of the rows that are there.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/guc.h"

#include "pg/model/index/build.h"
#include "pg/model/maintenance/classes.h"
#include "pg/model/maintenance/clusters.h"
#include "pg/model/maintenance/corpus.h"
#include "pg/model/maintenance/days.h"
#include "pg/model/maintenance/fit.h"
#include "pg/model/maintenance/maintenance.h"
#include "pg/model/maintenance/place.h"
#include "pg/model/maintenance/vectors.h"
#include "pg/model/scan/screen.h"
#include "pg/model/source/locks.h"
#include "pg/model/source/queue.h"
#include "pg/model/spi/keys.h"
#include "pg/model/store/graph.h"
#include "pg/model/store/groups.h"
#include "pg/model/store/layout.h"
#include "pg/model/store/terms.h"
#include "pg/model/store/vertices.h"
#include "pg/runtime/attempt.h"
#include "pg/runtime/core.h"
#include "pg/runtime/routing.h"

#define MOST_BYTES_FOR_INDEXES ((size_t)256 << 20)

typedef struct Build {
    Model *model;
    pg_tz *zone;
    EmbeddingCopy *embeddings;
    SourceScan *scan;
    bool has_odd_rows; /* whose embeddings call for a comparison with the source */
    State *state;
    Documents *documents; /* whose scope has all that is only computed to be written */

    FoundClasses classes;
    FoundClusters clusters;
    TopicFit fit;
    DayCounts days;
} Build;

static Build begin_build(Model *model)
{
    return (Build){model, zone_of_days(model), open_embedding_copy()};
}

static void read_source(void *argument)
{
    Build *build = argument;
    const ClassRows *known = screen_classes(build->scan);
    Corpus corpus = read_corpus(build->scan, build->embeddings);
    build->state = corpus.state;
    build->documents = corpus.documents;
    require_enough_good_rows(build->scan, document_count(corpus.documents));
    attach_counts(corpus.documents, &corpus.counts);
    tm_csr_free(&corpus.counts);
    build->classes = find_classes(build->scan, known, corpus.documents);
}

/* Undoing a subtransaction releases what its queries have locked. */
static void read_source_and_release(Build *build)
{
    ErrorData *error = attempt_and_undo(read_source, build);
    if (error != NULL)
        ReThrowError(error);
    release_locks(build->model->source_locks);
    build->model->source_locks = NIL;
}

/* No document is taken in or out here, so a comparison is asked for where that is due. */
static void read_embeddings_of_stored(Build *build)
{
    Model *model = build->model;
    Source source;
    int32 before = model->manifest.dimensions;
    if (!find_source(model, &source) || source.embedding == NULL) {
        model->manifest.dimensions = 0;
        return;
    }
    SourceScan *scan = open_scan(model, all_keys(model->key_type));
    gather_embeddings(build->embeddings, scan, NULL);
    build->has_odd_rows = before != 0 && before != model->manifest.dimensions;
    const TmStrings *bad = tm_string_set_strings(&scan->bad->keys);
    for (int32 i = 0; i < bad->count; i++)
        build->has_odd_rows |=
            tm_string_set_find(&build->documents->keys, tm_string_at(bad, i)) >= 0;
    assign_embeddings(build->embeddings, scan, build->documents);
    close_scan(scan);
}

static void compute_clusters(Build *build)
{
    if (build->model->manifest.clusters)
        begin_phase(build->model, "finding clusters", 0.6);
    find_vertices(build->model, build->state, build->documents);
    build->clusters = find_clusters(build->model, build->documents);
    number_vertices(build->model, build->documents, &build->clusters.cover);
    make_rows(build->documents);
    finish_clusters(build->state, build->documents, &build->clusters);
}

static void compute_topics(Build *build)
{
    if (build->model->manifest.topics != 0)
        begin_phase(build->model, "finding topics", 0.8);
    build->fit = fit_topics(build->model, build->state, build->documents, build->embeddings);
    close_embedding_copy(build->embeddings);
    build->days = count_by_day(build->zone, NULL, build->documents);
}

static void write_clusters(Build *build, bool with_vocabulary)
{
    begin_phase(build->model, "writing vectors and clusters", 0.9);
    if (with_vocabulary) {
        replace_terms(build->model, &build->state->vocabulary);
        replace_phrases(build->model, &build->state->phrases);
        replace_groups(build->model, build->documents);
    }
    replace_vertices(build->model, build->documents);
    replace_index(build->model, &build->state->vocabulary, build->documents);
    replace_graph(build->model, build->documents, &build->clusters.cover);
    store_clusters(build->model, &build->clusters);
    store_stories(build->model, &build->clusters);
}

static void write_topics(Build *build)
{
    Model *model = build->model;
    begin_phase(model, "writing documents", 1);
    replace_documents(model, build->state, build->documents);
    replace_topics(model, build->state, &build->fit.descriptions, &build->fit.themes);
    replace_days(model, &build->days);
    model->manifest.doc_count = document_count(build->documents);
    if (build->has_odd_rows)
        enqueue(model, ANY_ROW);
}

/* By default, the sort for a million rows would spill to disk and get only one parallel worker. */
static void lend_memory_to_indexes(const TmScope *scope)
{
    size_t kilobytes = Min(room_for_index(scope), MOST_BYTES_FOR_INDEXES) / 1024;
    if (kilobytes > (size_t)maintenance_work_mem)
        pin_setting("maintenance_work_mem", psprintf("%zu", kilobytes));
}

static void end_build(Build *build, bool keeps_state)
{
    tm_scope_destroy(build->documents->scope);
    finish_state(build->model, build->state, keeps_state);
    save_maintenance(build->model);
}

void build_model(Model *model, bool keeps_state)
{
    Manifest *manifest = &model->manifest;
    Source source = require_source(model);
    forget_state(model);
    begin_phase(model, "counting documents", 0.01);
    expect_heavy_work();
    /* Before the source is read, so that a change in between is seen again, not missed. */
    manifest->partitions = source_fingerprint(model, source.table);
    manifest->source_name = qualified_name(source.table);
    manifest->compared_entries = manifest->exceeded_limit = 0;
    manifest->foreseen_changes = manifest->outgrown_limit = 0;

    Build build = begin_build(model);
    build.scan = open_scan(model, all_keys(model->key_type));
    if (model->source_locks != NIL)
        read_source_and_release(&build);
    else
        read_source(&build);

    compute_clusters(&build);
    compute_topics(&build);
    empty_rows(build.documents);

    int level = NewGUCNestLevel();
    if (!manifest->was_built)
        lend_memory_to_indexes(build.state->scope);
    write_clusters(&build, true);
    write_topics(&build);
    store_classes(model, &build.classes);
    create_indexes_if_new(model);
    AtEOXact_GUC(false, level);
    if (source.group != NULL)
        create_index_of_groups(model);
    replace_bad_rows(model, build.scan->keys, build.scan->bad);
    clear_queue_as_of(model, build.scan->snapshot);
    close_scan(build.scan);
    forget_changes(model);
    manifest->built_docs = manifest->doc_count;
    manifest->was_built = true;
    manifest->needs_rebuild = false;
    save_findings(model);
    end_build(&build, keeps_state);
}

static void begin_loading(Model *model)
{
    model->progress.documents = model->manifest.doc_count;
    begin_phase(model, "loading the model", 0.25);
}

void reweigh_model(Model *model)
{
    Build build = begin_build(model);
    begin_loading(model);
    build.state = new_state_with_vocabulary(model);
    build.documents = load_documents_by_key(model, child_scope(build.state->scope));
    complete_counts(model, build.documents);
    read_embeddings_of_stored(&build);
    compute_clusters(&build);
    compute_topics(&build);
    empty_rows(build.documents);
    write_clusters(&build, false);
    write_topics(&build);
    end_build(&build, false);
}

void recluster_model(Model *model)
{
    begin_loading(model);
    State *state = new_state_with_vocabulary(model);
    Documents *documents = load_documents_with_rows(model, state);
    if (model->manifest.clusters)
        begin_phase(model, "finding clusters", 0.6);
    FoundClusters found = find_clusters(model, documents);
    finish_clusters(state, documents, &found);
    begin_phase(model, "writing clusters", 1);
    replace_graph(model, documents, &found.cover);
    replace_story_ids(model, documents);
    store_clusters(model, &found);
    store_stories(model, &found);
    finish_state(model, state, false);
    save_maintenance(model);
}

void refit_topics(Model *model)
{
    Build build = begin_build(model);
    begin_loading(model);
    build.state = load_whole_state(model);
    build.documents = load_documents_with_rows(model, build.state);
    read_embeddings_of_stored(&build);
    compute_topics(&build);
    write_topics(&build);
    end_build(&build, !is_in_background(model));
}

void recount_days(Model *model)
{
    Build build = {model, zone_of_days(model), .state = take_state(model)};
    build.documents = load_documents_with_rows(model, build.state);
    check_coverage(build.state, build.documents);
    build.days = count_by_day(build.zone, NULL, build.documents);
    replace_days(model, &build.days);
    end_build(&build, !is_in_background(model));
}
