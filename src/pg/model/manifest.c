#include "postgres.h"

#include "access/xact.h"
#include "utils/float.h"

#include "pg/model/access/sql.h"

static __attribute__((noreturn)) void refuse(const char *option, const char *value,
                                             const char *hint)
{
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("invalid value for %s: %s", option, value), errhint("%s", hint));
}

int choose_option(const char *option, const char *value, const char *const *choices)
{
    const char *hint = "Use";
    for (int i = 0; choices[i] != NULL; i++) {
        if (pg_strcasecmp(value, choices[i]) == 0)
            return i;
        const char *joint = i == 0 ? "" : choices[i + 1] == NULL ? " or" : ",";
        hint = psprintf("%s%s '%s'", hint, joint, choices[i]);
    }
    refuse(option, psprintf("\"%s\"", value), psprintf("%s.", hint));
}

static double checked(const char *option, double value, bool is_valid, const char *hint)
{
    if (!is_valid)
        refuse(option, float8out_internal(value), hint);
    return value;
}

static void read_strip(Manifest *manifest, List *names)
{
    static const char *const choices[] = {"html", "boilerplate", "quotes", NULL};
    bool *flags[] = {&manifest->rules.strip_html, &manifest->strips_boilerplate,
                     &manifest->rules.strip_quotes};
    ListCell *name;
    foreach (name, names)
        *flags[choose_option("strip", lfirst(name), choices)] = true;
}

static void read_options(Manifest *manifest, Rows *row)
{
    static const char *const weightings[] = {
        [TM_LOG_TFIDF] = "log_tfidf", [TM_TFIDF] = "tfidf", [TM_TF] = "tf", NULL};
    static const char *const solvers[] = {[TM_SOLVER_HALS] = "hals", [TM_SOLVER_MU] = "mu", NULL};

    manifest->topics = AUTOMATIC_TOPICS;
    if (!skip_null(row)) {
        int32 topics = read_int32(row);
        manifest->topics = (int32)checked(
            "topics", topics, topics >= 0 && topics <= TM_MAX_TOPICS,
            psprintf("Use 1 to %d, 0 for no topics, or NULL to have it chosen.", TM_MAX_TOPICS));
    }
    manifest->clusters = read_bool(row);
    double threshold = read_float8(row);
    manifest->threshold = checked("threshold", threshold, threshold > 0 && threshold <= 1,
                                  "Use a number above 0 and at most 1.");
    manifest->language = read_cstring(row);
    manifest->rules.stop_words = read_cstrings(row);
    read_strip(manifest, read_cstrings(row));
    manifest->weighting = choose_option("weighting", read_cstring(row), weightings);
    double ratio = read_float8(row);
    manifest->rebuild_ratio = checked("rebuild_ratio", ratio, ratio > 0,
                                      "Use a number above 0, or 'Infinity' for no rebuilds.");
    manifest->solver = choose_option("solver", read_cstring(row), solvers);
    int32 iterations = read_int32(row);
    manifest->max_iterations =
        (int32)checked("max_iterations", iterations, iterations >= 1, "Use 1 or more.");
    double tolerance = read_float8(row);
    manifest->tolerance = checked("tolerance", tolerance, tolerance >= 0 && isfinite(tolerance),
                                  "Use a finite number that is not negative.");
}

/* Whatever the table holds, there is room to add to it. */
static int64 read_counter(Rows *row)
{
    int64 counter = read_int64(row);
    return Min(Max(counter, 0), PG_INT64_MAX / 2);
}

static void read_upkeep(Manifest *manifest, Rows *row)
{
    manifest->rules.languages = read_cstrings(row);
    if (manifest->rules.languages == NIL)
        manifest->rules.languages = list_make1("simple");
    manifest->rules.boilerplate = read_cstrings(row);
    manifest->built_docs = read_counter(row);
    manifest->counted_docs = read_counter(row);
    manifest->stamp = read_int64(row);
    manifest->needs_rebuild = read_bool(row);
    manifest->source_name = read_cstring(row);
    manifest->partitions = read_int64(row);
    manifest->doc_count = read_counter(row);
    manifest->changed_docs = read_counter(row);
    manifest->cluster_count = read_counter(row);
    int32 next_topic_id = read_int32(row);
    manifest->next_topic_id = Min(next_topic_id, PG_INT32_MAX / 2);
    manifest->next_cluster_id = read_counter(row);
    manifest->has_error = read_bool(row);
}

/* 0 if the row is missing. */
static int64 stored_format(const Model *model)
{
    return query_int64(model, "SELECT coalesce(max(textmine_format), 0)::bigint FROM model._model",
                       NO_VALUES);
}

bool add_missing_manifest(const Model *model)
{
    /* With a time of building, since the indexes of a first build came with the tables. */
    return stored_format(model) == 0 &&
           run_sql(model,
                   "INSERT INTO model._model (textmine_format, built_at) VALUES ($1, now()) "
                   "ON CONFLICT DO NOTHING",
                   VALUES(int32_value(MODEL_FORMAT))) > 0;
}

static void require_known_format(const Model *model)
{
    int64 format = stored_format(model);
    if (format == 0)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("model \"%s\" has no contents", model->name),
                errdetail("It may come from a dump without data."),
                errhint("Restore its data, or call textmine.create_model with if_not_exists."));
    if (format > MODEL_FORMAT)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("model \"%s\" has format %lld, and this pg_textmine knows up to %d",
                       model->name, (long long)format, MODEL_FORMAT),
                errhint("Install the release of pg_textmine that made it, or a later one."));
}

void read_manifest(Model *model)
{
    require_whole(model);
    require_known_format(model);
    /* A snapshot from before the last upkeep must fail here, as a serialization failure. */
    if (!model->read_only && IsolationUsesXactSnapshot())
        run_sql(model, "SELECT FROM model._model FOR UPDATE", NO_VALUES);

    Rows *row = query_row(
        model,
        "SELECT topics, clusters, threshold, language, stop_words, strip, weighting,"
        "       rebuild_ratio, solver, max_iterations, tolerance,"
        "       languages, boilerplate, built_docs, counted_docs, stamp, needs_rebuild,"
        "       source_name, partitions, doc_count, changed_docs, cluster_count, next_topic_id,"
        "       next_cluster_id, last_error IS NOT NULL "
        "FROM model._model",
        NO_VALUES);
    model->manifest = (Manifest){0};
    read_options(&model->manifest, row);
    read_upkeep(&model->manifest, row);
    close_rows(row);
}

void save_findings(const Model *model)
{
    const Manifest *manifest = &model->manifest;
    run_sql(model,
            "UPDATE model._model SET languages = $1, boilerplate = $2, built_docs = $3,"
            "                        counted_docs = $4, built_at = clock_timestamp()",
            VALUES(cstrings_value(manifest->rules.languages),
                   cstrings_value(manifest->rules.boilerplate), int64_value(manifest->built_docs),
                   int64_value(manifest->counted_docs)));
}

void save_upkeep(const Model *model)
{
    const Manifest *manifest = &model->manifest;
    run_sql(model,
            "UPDATE model._model SET stamp = $1, needs_rebuild = $2, source_name = $3,"
            "    partitions = $4, doc_count = $5, changed_docs = $6, cluster_count = $7,"
            "    next_topic_id = $8, next_cluster_id = $9,"
            "    updated_at = clock_timestamp(), last_error = NULL",
            VALUES(int64_value(manifest->stamp), bool_value(manifest->needs_rebuild),
                   cstring_value(manifest->source_name), int64_value(manifest->partitions),
                   int64_value(manifest->doc_count), int64_value(manifest->changed_docs),
                   int64_value(manifest->cluster_count), int32_value(manifest->next_topic_id),
                   int64_value(manifest->next_cluster_id)));
}

void save_last_error(const Model *model, const char *error)
{
    run_sql(model, "UPDATE model._model SET last_error = $1 WHERE last_error IS DISTINCT FROM $1",
            VALUES(cstring_value(error)));
}
