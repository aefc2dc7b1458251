/*
 * A build numbers terms by their bytes and takes documents by their keys, so that its result does
 * not depend on the device, on the order of the rows or on the database's encoding.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/model/floods.h"
#include "pg/model/source/queue.h"
#include "pg/model/store/clusters.h"
#include "pg/model/store/terms.h"
#include "pg/model/upkeep/rows.h"
#include "pg/model/upkeep/upkeep.h"
#include "pg/runtime/core.h"
#include "pg/runtime/routing.h"

/* Sorted terms lie scattered in memory, so a group of them waits for it together. */
#define TERMS_IN_GROUP 256

typedef struct Build {
    Model *model;
    State *state;
    Documents *documents;
    int32 *document_order;

    /* Until the documents are in the collection: */
    TmScope *reading;
    TmStrings sample;
    TmStringSet terms; /* as the reader numbers them */
    Reader *reader;
    TmCsr counts;
} Build;

static void learn_rules(Build *build)
{
    Manifest *manifest = &build->model->manifest;
    bool is_automatic = strcmp(manifest->language, AUTOMATIC_LANGUAGE) == 0;
    build->sample = sample_texts(build->model, build->reading);
    manifest->rules.languages = list_make1(pstrdup(is_automatic ? "simple" : manifest->language));
    manifest->rules.boilerplate = NIL;
    if (manifest->strips_boilerplate)
        manifest->rules.boilerplate = find_boilerplate(&manifest->rules, &build->sample);
    if (is_automatic)
        manifest->rules.languages = find_languages(&manifest->rules, &build->sample);
}

static void read_source(Build *build)
{
    Model *model = build->model;
    require_ok(build->reading, tm_string_set_init(build->reading, &build->terms));
    build->reader = reader_create(build->reading, &model->manifest.rules, &build->terms);
    Rows *rows = open_source_rows(model, all_keys(model));
    for (SourceRow row; next_source_row(model, rows, build->documents, &row);) {
        reader_add(build->reader, row.text);
        advance_phase(model, document_count(build->documents), model->progress.documents);
    }
    build->counts = reader_take_counts(build->reader);
    TmScope *scope = build->documents->scope;
    require_ok(scope, tm_strings_order(scope, tm_string_set_strings(&build->documents->keys),
                                       &build->document_order));
}

static int32 *term_order(TmScope *scope, const TmStrings *terms)
{
    TmStringList converted;
    if (database_needs_conversion()) {
        require_ok(scope, tm_string_list_init(scope, &converted));
        for (int32 term = 0; term < terms->count; term++) {
            TmString original = tm_string_at(terms, term), in_utf8 = to_utf8(original);
            require_ok(scope, tm_string_list_append(&converted, in_utf8));
            if (in_utf8.bytes != original.bytes)
                pfree(unconstify(char *, in_utf8.bytes));
        }
        terms = &converted.strings;
    }
    int32 *order;
    require_ok(scope, tm_strings_order(scope, terms, &order));
    return order;
}

/* Terms are weighed as if each flood of near-copies were a handful of documents. */
static TmStatus count_documents(const Build *build, int32 *counted, int32 **doc_counts)
{
    TM_SCRATCH(scratch, build->reading);
    TmRow *rows;
    *counted = build->counts.rows;
    TM_TRY(TM_NEW(scratch, rows, *counted));
    for (int32 i = 0; i < *counted; i++)
        rows[i] = tm_csr_row(&build->counts, build->document_order[i]);
    TM_TRY(tm_thin_floods(scratch, rows, counted));
    return tm_count_rows_by_column(build->reading, rows, *counted, build->counts.columns,
                                   doc_counts);
}

static void add_terms(Build *build, const int32 *numbers, const int32 *doc_counts, int32 count)
{
    TmString terms[TERMS_IN_GROUP], spellings[TERMS_IN_GROUP];
    CHECK_FOR_INTERRUPTS();
    for (int32 i = 0; i < count; i++) {
        terms[i] = tm_string_at(tm_string_set_strings(&build->terms), numbers[i]);
        __builtin_prefetch(terms[i].bytes);
    }
    for (int32 i = 0; i < count; i++) {
        spellings[i] = reader_spelling(build->reader, numbers[i]);
        __builtin_prefetch(spellings[i].bytes);
    }
    require_ok(build->reading,
               tm_vocabulary_add(&build->state->vocabulary, terms, spellings, doc_counts, count));
}

static void make_vocabulary(Build *build)
{
    TmScope *scope = build->reading;
    Manifest *manifest = &build->model->manifest;
    TmVocabulary *vocabulary = &build->state->vocabulary;
    const TmStrings *terms = tm_string_set_strings(&build->terms);
    int32 *order = term_order(scope, terms), *numbers, *doc_counts = NULL, counted = 0;
    require_ok(scope, TM_NEW(scope, numbers, terms->count));
    for (int32 i = 0; i < terms->count; i++)
        numbers[order[i]] = i;
    require_ok(scope, tm_csr_renumber(scope, &build->counts, numbers, terms->count));
    require_ok(scope, count_documents(build, &counted, &doc_counts));

    manifest->counted_docs = counted;
    start_vocabulary(build->model, build->state->scope, vocabulary);
    for (int32 first = 0; first < terms->count; first += TERMS_IN_GROUP)
        add_terms(build, order + first, doc_counts + first,
                  Min(terms->count - first, TERMS_IN_GROUP));
    ListCell *cell;
    List *phrases = reader_find_phrases(build->reader, &build->sample);
    foreach (cell, phrases) {
        const Phrase *phrase = lfirst(cell);
        require_ok(scope,
                   tm_vocabulary_add_phrase(vocabulary, numbers[phrase->first],
                                            numbers[phrase->second], string_of(phrase->spelling)));
    }
}

void put_documents(State *state, Documents *documents, TmCsr *counts, const int32 *order)
{
    require_ok(state->scope, tm_vocabulary_weigh(state->scope, &state->vocabulary, counts));
    for (int32 i = 0; i < counts->rows; i++) {
        CHECK_FOR_INTERRUPTS();
        int32 number = order != NULL ? order[i] : i;
        Document *document = &documents->list.items[number];
        require_ok(state->scope, tm_collection_put(state->collection,
                                                   document_key(documents, number), document->time,
                                                   tm_csr_row(counts, number), &document->vertex));
    }
}

static void read_documents(Build *build)
{
    Model *model = build->model;
    build->reading = child_scope(build->state->scope);
    begin_phase(model, "sampling texts", 0.05);
    learn_rules(build);

    /* The reader's dictionaries and caches are not needed for the rest. */
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "textmine reading", ALLOCSET_DEFAULT_SIZES);
    begin_phase(model, "reading texts", 0.3);
    MemoryContext caller = MemoryContextSwitchTo(context);
    read_source(build);
    make_vocabulary(build);
    put_documents(build->state, build->documents, &build->counts, build->document_order);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(context);
    tm_scope_destroy(build->reading);
}

static void find_clusters(Model *model, State *state)
{
    TmScope *scratch = child_scope(state->scope);
    TmChanges changes;
    if (model->manifest.clusters) {
        begin_phase(model, "finding clusters", 0.55);
        inherit_clusters(model, state);
    }
    require_ok(scratch, tm_collection_settle(state->collection, scratch, &routed_joiner, &changes));
    begin_phase(model, "writing vectors and clusters", 0.7);
    replace_vocabulary(model, &state->vocabulary);
    replace_collection(model, state, &changes);
    tm_scope_destroy(scratch);
}

void build_model(Model *model, bool keeps_state)
{
    Manifest *manifest = &model->manifest;
    Source source = require_source(model);
    forget_state(model);
    begin_phase(model, "counting documents", 0.01);
    /* Both before the source is read, so that a change in between is seen again, not missed. */
    clear_queue(model);
    manifest->partitions = source_fingerprint(model, source.table);
    model->progress.documents = query_int64(model, "SELECT count(*) FROM model._source", NO_VALUES);

    State *state = new_state(model);
    Build build = {model, state, new_documents(child_scope(state->scope))};
    read_documents(&build);
    find_clusters(model, state);
    if (manifest->topics != 0)
        begin_phase(model, "finding topics", 0.9);
    fit_topics(model, state);
    begin_phase(model, "writing documents", 1);
    replace_documents(model, state, build.documents);
    tm_scope_destroy(build.documents->scope);
    run_sql(model, "SELECT textmine._create_indexes($1) FROM model._model WHERE built_at IS NULL",
            VALUES(cstring_value(model->name)));

    manifest->built_docs = manifest->doc_count;
    manifest->changed_docs = 0;
    manifest->needs_rebuild = false;
    manifest->source_name = qualified_name(source.table);
    finish_state(model, state, keeps_state);
    save_findings(model);
    save_upkeep(model);
}
