/*
 * A model's triggers on its source. The row trigger names the queue as a regclass in its WHEN
 * clause, which follows renames and dumps. A constraint trigger "from" the queue would too, but
 * stays on a detached partition and then keeps it from being attached again. The models of a table
 * share one trigger for TRUNCATE.
 */
#ifndef PG_MODEL_SOURCE_TRIGGERS_H
#define PG_MODEL_SOURCE_TRIGGERS_H

#include "utils/reltrigger.h"

#include "pg/model/model.h"

/* The queue that a row trigger names, or InvalidOid. */
Oid queue_of(const Trigger *trigger);

/* Why triggers cannot follow that table, as a sentence, or NULL if they can. */
const char *why_unwatchable(Oid table);
void require_trigger_right(const Model *model, Oid table);
void install_triggers(const Model *model, Oid table);
void remove_triggers(const Model *model);

/* The tables, without their partitions, that have the model's row trigger. Takes no lock. */
List *watched_tables(const Model *model);
/* Whether the row trigger is on the table, and enabled. The table must be locked. */
bool is_watched(const Model *model, Oid table);
/* Whether the table has both triggers, enabled or not. Takes no lock. */
bool has_triggers(const Model *model, Oid table);
/* Why a write to the table may fire no trigger, with the cure, or NULL. Takes no lock. */
const char *trigger_fault(const Model *model, Oid table);
/* 0 while all fire always, as they were made to, so that a dump keeps it. Takes no lock. */
int64 trigger_fingerprint(Oid table);

#endif
