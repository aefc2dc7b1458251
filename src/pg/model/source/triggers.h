/*
 * A model's triggers on its source. The row trigger is a constraint trigger "from" the queue, so
 * it finds the queue by OID, and is dropped with it. The models of a table share one for TRUNCATE.
 */
#ifndef PG_MODEL_SOURCE_TRIGGERS_H
#define PG_MODEL_SOURCE_TRIGGERS_H

#include "pg/model/model.h"

/* Why triggers cannot follow that table, as a sentence, or NULL if they can. */
const char *why_unwatchable(Oid table);
void require_trigger_right(const Model *model, Oid table);
void install_triggers(const Model *model, Oid table);
void remove_triggers(const Model *model);

/* The tables, without their partitions, that have the model's row trigger. Takes no lock. */
List *watched_tables(const Model *model);
/* Whether every write to the table reaches the queue. The table must be locked. */
bool is_watched(const Model *model, Oid table);

#endif
