/*
 * The maintenance worker of one database. It visits the models that it is woken for, in turns so
 * that none starves, and now and then all of them, for the changes that no commit announces.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_database.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/latch.h"
#include "storage/lock.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/base/clock.h"
#include "pg/model/store/state.h"
#include "pg/worker/visit.h"
#include "pg/worker/wakeup.h"

#define IDLE_SECONDS 60.0
#define SWEEP_SECONDS 1.0
/* With very many models, sweeps are spaced out to this share of the time. */
#define SWEEP_SHARE 0.02
#define BUSY_SECONDS 0.02
#define LONGEST_BACKOFF_SECONDS 60.0
/* A model that takes long to fail must leave most of the time to the others. */
#define REST_PER_FAILED_SECOND 3
#define NEVER 1e300

typedef struct Task {
    Oid schema;
    double due;
    double backoff; /* 0 unless its last visit failed */
    double retry;
    TimestampTz visited;
    bool is_watched;
} Task;

static List *tasks;
static double last_work;

static void schedule(Oid schema)
{
    ListCell *cell;
    foreach (cell, tasks) {
        Task *task = lfirst(cell);
        if (task->schema == schema) {
            task->due = 0;
            return;
        }
    }
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    Task *task = palloc0(sizeof *task);
    task->schema = schema;
    tasks = lappend(tasks, task);
    MemoryContextSwitchTo(caller);
}

/* The tasks of models that are gone end at their next visit. */
static void schedule_all(void)
{
    ListCell *task, *schema;
    foreach (task, tasks)
        ((Task *)lfirst(task))->due = 0;
    begin_transaction();
    List *schemas = schemas_with(BACKGROUND_MARK);
    foreach (schema, schemas)
        schedule(lfirst_oid(schema));
    commit_transaction();
}

/* DROP DATABASE and its kin lock the database, and then wait a little for its sessions to end. */
static bool is_in_the_way(void)
{
    LOCKTAG database;
    SET_LOCKTAG_OBJECT(database, InvalidOid, DatabaseRelationId, MyDatabaseId, 0);
    begin_transaction();
    bool is_locked = LockAcquire(&database, RowExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL;
    commit_transaction();
    return is_locked;
}

static bool has_prepared_transactions(void)
{
    begin_transaction();
    SPI_connect();
    SPI_execute("SELECT FROM pg_prepared_xacts WHERE database = current_database()", true, 1);
    bool has_any = SPI_processed > 0;
    SPI_finish();
    commit_transaction();
    return has_any;
}

/* Returns false if the task has ended. */
static bool run_task(Task *task)
{
    double began = tm_seconds();
    /* A model that has failed is tried again early only if someone has repaired it. */
    if (began < task->retry && !was_updated_since(task->schema, task->visited)) {
        task->due = task->retry;
        return true;
    }
    task->visited = GetCurrentTimestamp();
    Outcome outcome = visit_model(task->schema);
    double now = tm_seconds();
    if (outcome != BUSY)
        task->backoff =
            outcome == FAILED ? Min(Max(2 * task->backoff, 1), LONGEST_BACKOFF_SECONDS) : 0;
    task->retry =
        outcome == FAILED ? now + Max(task->backoff, REST_PER_FAILED_SECOND * (now - began)) : 0;
    task->is_watched = outcome == WATCHED;
    task->due = outcome == WORKED   ? now
                : outcome == BUSY   ? now + BUSY_SECONDS
                : outcome == FAILED ? task->retry
                                    : NEVER;
    if (outcome == WORKED || outcome == BUSY || outcome == FAILED)
        last_work = now;
    return outcome != NOT_MAINTAINED;
}

/* Returns when the next task is due. */
static double run_due_tasks(double *idle_visit_seconds)
{
    double next = NEVER;
    ListCell *cell;
    foreach (cell, tasks) {
        Task *task = lfirst(cell);
        double began = tm_seconds();
        CHECK_FOR_INTERRUPTS();
        if (task->due <= began && !run_task(task)) {
            tasks = foreach_delete_current(tasks, cell);
            pfree(task);
            continue;
        }
        if (task->due == NEVER)
            *idle_visit_seconds += tm_seconds() - began;
        next = Min(next, task->due);
    }
    return next;
}

static bool is_needed(void)
{
    if (tasks == NIL)
        return false;
    bool has_states = expire_states();
    ListCell *cell;
    foreach (cell, tasks)
        if (((Task *)lfirst(cell))->is_watched || ((Task *)lfirst(cell))->due != NEVER)
            return true;
    return has_states || tm_seconds() - last_work < IDLE_SECONDS;
}

/* Returns whether it was woken for all models. */
static bool schedule_wakeups(void)
{
    ListCell *schema;
    List *schemas = take_wakeups();
    bool is_for_all = list_member_oid(schemas, InvalidOid);
    foreach (schema, schemas)
        if (OidIsValid(lfirst_oid(schema)))
            schedule(lfirst_oid(schema));
    list_free(schemas);
    return is_for_all;
}

static void sleep_until(double time)
{
    double seconds = Min(time - tm_seconds(), SWEEP_SECONDS);
    if (seconds > 0) {
        pgstat_report_activity(STATE_IDLE, NULL);
        (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                        (long)(seconds * 1000) + 1, PG_WAIT_EXTENSION);
    }
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
    if (ConfigReloadPending) {
        ConfigReloadPending = false;
        ProcessConfigFile(PGC_SIGHUP);
    }
    /* Autovacuum goes by these counts. */
    pgstat_report_stat(false);
}

static void connect_to(Oid database)
{
    /* As the bootstrap superuser, since a model's owner may have no right to log in. */
    BackgroundWorkerInitializeConnectionByOid(database, InvalidOid, 0);
    static const char *const settings[][2] = {
        {"search_path", "pg_catalog, pg_temp"},
        {"default_transaction_isolation", "read committed"},
        /* A commit that a crash loses takes its entries back into the queue. */
        {"synchronous_commit", "off"},
        {"transaction_timeout", "0"},
        /* Whoever locks a table of one model must not stop the others. */
        {"lock_timeout", "2s"},
    };
    for (size_t i = 0; i < lengthof(settings); i++)
        if (GetConfigOption(settings[i][0], true, false) != NULL)
            SetConfigOption(settings[i][0], settings[i][1], PGC_SUSET, PGC_S_OVERRIDE);
}

static void serve(void)
{
    double next_sweep = 0;
    last_work = tm_seconds();
    while (!is_in_the_way()) {
        bool sweeps = schedule_wakeups() || tm_seconds() >= next_sweep;
        /* Asked before the sweep, which then sees the rows of any that has just been committed. */
        bool may_retire = sweeps && !has_prepared_transactions();
        if (sweeps)
            schedule_all();
        double idle_visit_seconds = 0, next_task = run_due_tasks(&idle_visit_seconds);
        if (sweeps)
            next_sweep = tm_seconds() + Max(SWEEP_SECONDS, idle_visit_seconds / SWEEP_SHARE);
        if (!is_needed() && may_retire && retire_worker())
            return;
        sleep_until(Min(next_task, next_sweep));
    }
}

PGDLLEXPORT void maintenance_worker_main(Datum database);
void maintenance_worker_main(Datum database)
{
    pqsignal(SIGTERM, die);
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    BackgroundWorkerUnblockSignals();
    if (!become_worker(DatumGetObjectId(database)))
        return;
    connect_to(DatumGetObjectId(database));
    serve();
}
