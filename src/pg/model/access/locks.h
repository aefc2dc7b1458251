/*
 * Locks are taken all together or not at all. Whoever waits for one holds none of the others, so
 * upkeep and drop_model cannot deadlock with a transaction that takes them in its own order.
 */
#ifndef PG_MODEL_ACCESS_LOCKS_H
#define PG_MODEL_ACCESS_LOCKS_H

#include "storage/lockdefs.h"

#include "pg/model/model.h"

/* Lists of locks are built with these. The second adds a table's partitions too. */
List *add_lock(List *locks, Oid relation, LOCKMODE mode);
List *add_tree_locks(List *locks, Oid table, LOCKMODE mode);
/* What upkeep needs: it keeps out other upkeep, and neither readers nor writers. */
List *upkeep_locks(const Model *model);

bool try_locks(List *locks);
void take_locks(List *locks);

/* Commits, and keeps the worker off the model until the next transaction ends. Nobody waits. */
void commit_and_reserve(const Model *model, void (*commit)(void));
bool is_reserved(const Model *model);

#endif
