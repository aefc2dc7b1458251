#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/spin.h"

#include "core/base/clock.h"
#include "pg/model/model.h"
#include "pg/runtime/compat.h"
#include "pg/runtime/shared.h"

/* Work beyond this many at once goes on unseen. */
#define SLOTS 64
#define LONG_DOCUMENTS 2000
#define LONG_SECONDS 5

typedef struct ActivitySlot {
    Oid database; /* InvalidOid in a free slot */
    Oid schema;
    Activity activity;
} ActivitySlot;

typedef struct Activities {
    slock_t lock;
    ActivitySlot slots[SLOTS];
} Activities;

static Activities *activities;

static void initialize(void *state)
{
    SpinLockInit(&((Activities *)state)->lock);
}

static void attach(void)
{
    if (activities == NULL)
        activities = shared_state("pg_textmine activities", sizeof *activities, initialize);
}

static ActivitySlot *find_slot(Oid database, Oid schema)
{
    for (ActivitySlot *slot = activities->slots; slot < activities->slots + SLOTS; slot++)
        if (slot->database == database && slot->schema == schema)
            return slot;
    return NULL;
}

static void free_slot(void *slot)
{
    SpinLockAcquire(&activities->lock);
    *(ActivitySlot *)slot = (ActivitySlot){0};
    SpinLockRelease(&activities->lock);
}

/* The slot is freed with the model's memory, so also after an error. */
static ActivitySlot *claim_slot(const Model *model)
{
    attach();
    MemoryContextCallback *callback = MemoryContextAlloc(model->context, sizeof *callback);
    SpinLockAcquire(&activities->lock);
    ActivitySlot *slot = find_slot(InvalidOid, InvalidOid);
    if (slot != NULL)
        *slot = (ActivitySlot){.database = MyDatabaseId, .schema = model->schema};
    SpinLockRelease(&activities->lock);
    if (slot != NULL) {
        *callback = (MemoryContextCallback){.func = free_slot, .arg = slot};
        MemoryContextRegisterResetCallback(model->context, callback);
    }
    return slot;
}

int notice_level(void)
{
    return AmBackgroundWorkerProcess() ? DEBUG1 : NOTICE;
}

void begin_phase(Model *model, const char *phase, double to)
{
    Progress *progress = &model->progress;
    if (progress->began == 0) {
        progress->began = tm_seconds();
        progress->slot = claim_slot(model);
    }
    /* An update that turns into a rebuild starts over. */
    progress->from = progress->to < to ? progress->to : 0;
    progress->to = to;
    if (progress->slot != NULL) {
        Activity activity = {.done = (float)progress->from};
        strlcpy(activity.phase, phase, sizeof activity.phase);
        SpinLockAcquire(&activities->lock);
        progress->slot->activity = activity;
        SpinLockRelease(&activities->lock);
    }
    if (progress->documents >= LONG_DOCUMENTS || tm_seconds() - progress->began > LONG_SECONDS)
        ereport(notice_level(), errmsg("model \"%s\": %s", model->name, phase));
}

void advance_phase(Model *model, int64 done, int64 total)
{
    const Progress *progress = &model->progress;
    if (progress->slot == NULL)
        return;
    double share = (double)Min(done, total) / (double)Max(total, 1);
    SpinLockAcquire(&activities->lock);
    progress->slot->activity.done =
        (float)(progress->from + share * (progress->to - progress->from));
    SpinLockRelease(&activities->lock);
}

bool current_activity(const Model *model, Activity *activity)
{
    attach();
    SpinLockAcquire(&activities->lock);
    const ActivitySlot *slot = find_slot(MyDatabaseId, model->schema);
    if (slot != NULL)
        *activity = slot->activity;
    SpinLockRelease(&activities->lock);
    return slot != NULL;
}
