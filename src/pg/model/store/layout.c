#include "postgres.h"

#include "utils/guc.h"

#include "pg/model/access/locks.h"
#include "pg/model/access/sql.h"
#include "pg/model/store/layout.h"

#define EMBED_SQL(name)                                                                            \
    __asm__(".pushsection .rodata\n" #name "_sql:\n"                                               \
            ".incbin \"sql/model/" #name ".sql\"\n"                                                \
            ".byte 0\n"                                                                            \
            ".popsection");                                                                        \
    extern const char name##_sql[] __attribute__((visibility("hidden")))

EMBED_SQL(tables);
EMBED_SQL(views);
EMBED_SQL(from_format_1);
EMBED_SQL(grant_themes);

static void run_in_schema(const char *quoted_schema, const char *script)
{
    int level = NewGUCNestLevel();
    pin_setting("search_path", psprintf("%s, pg_temp", quoted_schema));
    run_verbatim(script);
    AtEOXact_GUC(false, level);
}

void create_layout(const char *quoted_schema)
{
    run_in_schema(quoted_schema, tables_sql);
    run_in_schema(quoted_schema, views_sql);
}

void create_indexes_if_new(const Model *model)
{
    if (run_sql(model, "SELECT FROM model._model WHERE built_at IS NULL", NO_VALUES) > 0)
        run_sql(model,
                "CREATE INDEX ON model._documents (vertex);"
                "CREATE INDEX ON model._documents (topic_id, score);"
                "CREATE INDEX ON model._members (vertex)",
                NO_VALUES);
}

static void install_label_trigger(const Model *model, const char *view)
{
    run_sql(model,
            psprintf("CREATE OR REPLACE TRIGGER set_label INSTEAD OF UPDATE ON model.%s "
                     "FOR EACH ROW EXECUTE FUNCTION textmine._set_label()",
                     view),
            NO_VALUES);
}

void install_label_triggers(const Model *model)
{
    install_label_trigger(model, "topics");
    install_label_trigger(model, "themes");
    install_label_trigger(model, "clusters");
}

/* All that is altered or replaced. The source's writers use none of it. */
static List *upgrade_locks(const Model *model)
{
    static const char *const relations[] = {
        "_model",    "_documents", "_topics",     "_topic_days",    "_named_topics",
        "documents", "topics",     "topic_terms", "doc_topics",     "topic_trends",
        "w",         "h",          "clusters",    "cluster_members"};
    List *locks = NIL;
    for (size_t i = 0; i < lengthof(relations); i++)
        locks = add_lock(locks, model_relation(model, relations[i]), AccessExclusiveLock);
    return locks;
}

void upgrade_layout(Model *model)
{
    /* Rows of format 1 may also have been restored into today's tables. */
    if (layout_format(model) == 1) {
        take_locks(upgrade_locks(model));
        require_same_schema(model);
        run_in_schema(model->quoted_name, from_format_1_sql);
        run_in_schema(model->quoted_name, views_sql);
        run_in_schema(model->quoted_name, grant_themes_sql);
        install_label_trigger(model, "themes");
    }
    run_sql(model, "UPDATE model._model SET textmine_format = $1",
            VALUES(int32_value(MODEL_FORMAT)));
    model->manifest.format = MODEL_FORMAT;
}
