#include "postgres.h"

#include "pg/model/store/topics.h"
#include "pg/model/upkeep/rows.h"
#include "pg/model/upkeep/upkeep.h"
#include "pg/runtime/core.h"
#include "pg/runtime/routing.h"

/* In the order of their keys, so that the topics do not depend on how the documents arrived. */
static TmStatus distinct_rows(TmScope *scope, const TmCollection *collection, TmRow **rows,
                              int32 **copies, int32 *count)
{
    TM_SCRATCH(scratch, scope);
    int32 limit = tm_collection_vertex_limit(collection), *order;
    TmVertex *unordered;
    TmStringList keys;
    TM_TRY(TM_NEW(scratch, unordered, limit));
    TM_TRY(tm_string_list_init(scratch, &keys));
    for (int32 number = 0; number < limit; number++) {
        TmVertex vertex;
        if (!tm_collection_vertex(collection, number, &vertex))
            continue;
        unordered[keys.strings.count] = vertex;
        TM_TRY(tm_string_list_append(&keys, vertex.key));
    }
    *count = keys.strings.count;
    TM_TRY(tm_strings_order(scratch, &keys.strings, &order));
    TM_TRY(TM_NEW(scope, *rows, *count));
    TM_TRY(TM_NEW(scope, *copies, *count));
    for (int32 i = 0; i < *count; i++) {
        (*rows)[i] = unordered[order[i]].row;
        (*copies)[i] = unordered[order[i]].document_count;
    }
    return TM_OK;
}

void fit_topics(Model *model, State *state)
{
    const Manifest *manifest = &model->manifest;
    TmScope *scope = state->scope;
    TmFactorizeRequest request = {.topics = manifest->topics,
                                  .solver = manifest->solver,
                                  .max_iterations = manifest->max_iterations,
                                  .tolerance = manifest->tolerance};
    tm_topics_free(&state->topics);
    if (manifest->topics != 0) {
        TmRow *rows = NULL;
        int32 *copies = NULL, count = 0;
        require_ok(scope, distinct_rows(scope, state->collection, &rows, &copies, &count));
        require_ok(scope, tm_topics_prepare(scope, &state->vocabulary, rows, copies, count,
                                            &state->topics, &request.sparse));
        tm_free(rows);
        tm_free(copies);
        /* The build's count has identical documents too, as it has near-copies: a few of each. */
        int64 counted =
            Min(manifest->counted_docs, tm_collection_document_count(state->collection));
        if (manifest->topics == AUTOMATIC_TOPICS)
            request.topics = tm_default_topic_count(Max(counted, request.sparse.rows));
        require_ok(scope, tm_topics_fit(scope, routed_device.factorize, request, &state->topics));
    }
    if (state->topics.count < manifest->topics && request.sparse.rows > 0)
        ereport(notice_level(),
                errmsg("model \"%s\" gets %d of the %d topics asked for", model->name,
                       state->topics.count, manifest->topics),
                errdetail("It has too few different documents or terms for more."));
    replace_topics(model, state, &request.sparse);
    tm_csr_free(&request.sparse);
}

void refit_topics(Model *model)
{
    model->progress.documents = model->manifest.doc_count;
    begin_phase(model, "loading the model", 0.25);
    State *state = take_state(model);
    begin_phase(model, "finding topics", 0.75);
    fit_topics(model, state);
    begin_phase(model, "writing documents", 1);
    TmScope *scratch = child_scope(state->scope);
    replace_documents(model, state, load_documents_of(model, scratch, all_keys(model)));
    tm_scope_destroy(scratch);
    finish_state(model, state, !is_in_background(model));
    save_upkeep(model);
}
