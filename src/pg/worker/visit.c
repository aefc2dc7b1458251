#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "pg/model/access/locks.h"
#include "pg/model/source/triggers.h"
#include "pg/model/upkeep/upkeep.h"
#include "pg/runtime/attempt.h"
#include "pg/runtime/settings.h"
#include "pg/worker/visit.h"

typedef struct Visit {
    Model model;
    Outcome outcome;
    const char *error;
    TimestampTz since;
} Visit;

void begin_transaction(void)
{
    SetCurrentStatementStartTimestamp();
    StartTransactionCommand();
    PushActiveSnapshot(GetTransactionSnapshot());
}

void commit_transaction(void)
{
    PopActiveSnapshot();
    CommitTransactionCommand();
    MemoryContextSwitchTo(TopMemoryContext);
}

/* A restore makes the triggers and keys last, so until then the model is left alone. */
static bool is_maintained(Model *model, Source *source)
{
    return find_model(model->schema, model) && is_in_background(model) && is_whole(model) &&
           find_source(model, source) && is_watched(model, source->table);
}

static void maintain(void *argument)
{
    Visit *visit = argument;
    Model *model = &visit->model;
    Source source;
    if (!try_locks(upkeep_locks(model)) || is_reserved(model)) {
        visit->outcome = BUSY;
        return;
    }
    if (!is_maintained(model, &source))
        return;
    if (model->owner != GetSessionUserId()) {
        visit->outcome = BUSY;
        return;
    }
    PreventCommandIfReadOnly("maintenance of a model");
    enter_model(model, false);
    read_manifest(model);
    if (model->manifest.format < MODEL_FORMAT) {
        migrate_model(model);
        visit->outcome = WORKED;
    } else if (update_model_once(model))
        visit->outcome = WORKED;
    else if (get_rel_relkind(source.table) == RELKIND_PARTITIONED_TABLE)
        visit->outcome = WATCHED;
    else
        visit->outcome = CURRENT;
    leave_model(model);
}

static void record_error(void *argument)
{
    Visit *visit = argument;
    if (!ConditionalLockRelationOid(visit->model.manifest_table, ShareUpdateExclusiveLock))
        return;
    enter_model(&visit->model, false);
    save_last_error(&visit->model, visit->error);
    leave_model(&visit->model);
}

static bool lacked_memory(const ErrorData *error)
{
    return error->sqlerrcode == ERRCODE_CONFIGURATION_LIMIT_EXCEEDED ||
           error->sqlerrcode == ERRCODE_OUT_OF_MEMORY;
}

static const ErrorData *maintain_in_time(Visit *visit)
{
    int limit = textmine_settings.maintenance_timeout_ms;
    if (limit == 0)
        return attempt(maintain, visit);
    TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), limit);
    enable_timeout_at(STATEMENT_TIMEOUT, deadline);
    ErrorData *error = attempt(maintain, visit);
    disable_timeout(STATEMENT_TIMEOUT, false);
    if (GetCurrentTimestamp() < deadline)
        return error;
    QueryCancelPending = false; /* if it came too late to stop anything */
    if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED) {
        error->message = pstrdup("textmine.maintenance_timeout exceeded");
        error->hint = pstrdup("Call textmine.update_model, or have a superuser raise the limit.");
    }
    return error;
}

/* Views and policies may ask for session_user, which must not be the worker's superuser. */
static bool begin_as_owner(Oid schema, Model *model)
{
    begin_transaction();
    if (!find_model(schema, model))
        return false;
    SetSessionAuthorization(model->owner, superuser_arg(model->owner));
    return true;
}

static void commit_as_owner(void)
{
    commit_transaction();
    SetSessionAuthorization(BOOTSTRAP_SUPERUSERID, true);
}

Outcome visit_model(Oid schema)
{
    Visit visit = {.outcome = NOT_MAINTAINED};
    if (begin_as_owner(schema, &visit.model)) {
        pgstat_report_activity(STATE_RUNNING, psprintf("maintaining model %s", visit.model.name));
        const ErrorData *error = maintain_in_time(&visit);
        if (error != NULL && lacked_memory(error) && forget_states()) {
            visit.outcome = BUSY;
        } else if (error != NULL) {
            visit.outcome = FAILED;
            visit.error = describe_error(error);
            ereport(LOG, errcode(error->sqlerrcode),
                    errmsg("could not maintain model \"%s\": %s", visit.model.name, visit.error));
            attempt(record_error, &visit);
        }
    }
    commit_as_owner();
    return visit.outcome;
}

static void look_for_update(void *argument)
{
    Visit *visit = argument;
    Model *model = &visit->model;
    if (!ConditionalLockRelationOid(model->manifest_table, AccessShareLock) || !is_whole(model))
        return;
    enter_model(model, true);
    if (run_sql(model, "SELECT FROM model._model WHERE updated_at BETWEEN $1 AND clock_timestamp()",
                VALUES(time_value(visit->since))) > 0)
        visit->outcome = WORKED;
    leave_model(model);
}

bool was_updated_since(Oid schema, TimestampTz time)
{
    Visit visit = {.outcome = FAILED, .since = time};
    if (begin_as_owner(schema, &visit.model))
        attempt(look_for_update, &visit);
    commit_as_owner();
    return visit.outcome == WORKED;
}
