#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "storage/lmgr.h"

#include "pg/model/access/locks.h"
#include "pg/model/source/source.h"

typedef struct RelationLock {
    Oid relation;
    LOCKMODE mode;
} RelationLock;

List *add_lock(List *locks, Oid relation, LOCKMODE mode)
{
    if (!OidIsValid(relation))
        return locks;
    RelationLock *lock = palloc(sizeof *lock);
    *lock = (RelationLock){relation, mode};
    return lappend(locks, lock);
}

List *add_tree_locks(List *locks, Oid table, LOCKMODE mode)
{
    ListCell *member;
    List *members = tables_under(table);
    foreach (member, members)
        locks = add_lock(locks, lfirst_oid(member), mode);
    return locks;
}

List *upkeep_locks(const Model *model)
{
    List *locks = add_lock(NIL, model->manifest_table, ShareUpdateExclusiveLock);
    locks = add_lock(locks, model->queue, RowExclusiveLock);
    Source source;
    if (find_source(model, &source)) {
        locks = add_lock(locks, source.view, AccessShareLock);
        locks = add_tree_locks(locks, source.table, AccessShareLock);
    }
    return locks;
}

/* NULL if all are now held. Otherwise none is, and the one that was busy is returned. */
static const RelationLock *try_each(List *locks)
{
    for (int i = 0; i < list_length(locks); i++) {
        const RelationLock *wanted = list_nth(locks, i);
        if (ConditionalLockRelationOid(wanted->relation, wanted->mode))
            continue;
        while (i-- > 0) {
            const RelationLock *held = list_nth(locks, i);
            UnlockRelationOid(held->relation, held->mode);
        }
        return wanted;
    }
    return NULL;
}

bool try_locks(List *locks)
{
    return try_each(locks) == NULL;
}

void take_locks(List *locks)
{
    for (const RelationLock *busy = try_each(locks); busy != NULL;) {
        CHECK_FOR_INTERRUPTS();
        const RelationLock *awaited = busy;
        LockRelationOid(awaited->relation, awaited->mode);
        busy = try_each(locks);
        /* Locks are counted, so after a success this leaves one hold. */
        UnlockRelationOid(awaited->relation, awaited->mode);
    }
}

/* PostgreSQL never locks a relation as an object, so this conflicts with nothing else. */
static LOCKTAG reservation(const Model *model)
{
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, model->manifest_table, 0);
    return tag;
}

void commit_and_reserve(const Model *model, void (*commit)(void))
{
    LOCKTAG tag = reservation(model);
    (void)LockAcquire(&tag, ShareLock, true, false);
    commit();
    (void)LockAcquire(&tag, ShareLock, false, false);
    LockRelease(&tag, ShareLock, true);
}

bool is_reserved(const Model *model)
{
    LOCKTAG tag = reservation(model);
    return LockAcquire(&tag, ExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL;
}
