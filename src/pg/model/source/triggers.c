#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_trigger.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parse_func.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "pg/model/access/sql.h"
#include "pg/model/source/source.h"
#include "pg/model/source/triggers.h"

static List *function_name(void)
{
    return list_make2(makeString("textmine"), makeString("_enqueue"));
}

static Oid function_oid(void)
{
    return LookupFuncName(function_name(), 0, NULL, true);
}

const char *why_unwatchable(Oid table)
{
    char kind = get_rel_relkind(table);
    if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
        return "It is not a table of this server.";
    List *tables = tables_under(table);
    if (kind == RELKIND_RELATION && list_length(tables) > 1)
        return "Other tables inherit from it.";
    ListCell *partition;
    foreach (partition, tables)
        if (get_rel_relkind(lfirst_oid(partition)) == RELKIND_FOREIGN_TABLE)
            return "It has foreign partitions.";
    return NULL;
}

void require_trigger_right(const Model *model, Oid table)
{
    if (pg_class_aclcheck(table, model->owner, ACL_TRIGGER) != ACLCHECK_OK)
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied for table %s", qualified_name(table)),
                errdetail("A model puts triggers on its source."),
                errhint("Have the TRIGGER privilege granted, or model a view of the table and "
                        "update that model by hand."));
}

typedef struct TableTriggers {
    Oid owner;
    const Trigger *items;
    int count;
} TableTriggers;

static TableTriggers triggers_on(Oid table)
{
    Relation relation = relation_open(table, NoLock);
    const TriggerDesc *copy = CopyTriggerDesc(relation->trigdesc);
    TableTriggers triggers = {relation->rd_rel->relowner, copy != NULL ? copy->triggers : NULL,
                              copy != NULL ? copy->numtriggers : 0};
    relation_close(relation, NoLock);
    return triggers;
}

/* The table's TRUNCATE trigger, or the first of its row triggers, of any model. */
static Oid find_trigger(Oid table, bool for_truncate)
{
    TableTriggers triggers = triggers_on(table);
    Oid function = function_oid();
    for (const Trigger *trigger = triggers.items; triggers.count-- > 0; trigger++)
        if (trigger->tgfoid == function &&
            (TRIGGER_FOR_TRUNCATE(trigger->tgtype) != 0) == for_truncate)
            return trigger->tgoid;
    return InvalidOid;
}

static bool name_is_taken(Oid table, const char *name)
{
    ListCell *member;
    List *tables = tables_under(table);
    foreach (member, tables)
        if (OidIsValid(get_trigger_oid(lfirst_oid(member), name, true)) ||
            OidIsValid(get_relation_constraint_oid(lfirst_oid(member), name, true)))
            return true;
    return false;
}

/* They fire always, so under logical replication too. ALTER TABLE would take the table's owner. */
static void create_trigger(Oid table, const char *purpose, int16 events, Oid queue)
{
    char *name = makeObjectName("textmine", purpose, NULL);
    for (int number = 2; name_is_taken(table, name); number++)
        name = makeObjectName("textmine", purpose, psprintf("%d", number));

    CreateTrigStmt *statement = makeNode(CreateTrigStmt);
    statement->trigname = name;
    statement->relation = makeRangeVar(NULL, get_rel_name(table), -1);
    statement->funcname = function_name();
    statement->timing = TRIGGER_TYPE_AFTER;
    statement->events = events;
    statement->row = statement->isconstraint = OidIsValid(queue);
    CreateTriggerFiringOn(statement, NULL, table, queue, InvalidOid, InvalidOid, InvalidOid,
                          InvalidOid, NULL, false, false, TRIGGER_FIRES_ALWAYS);
    CommandCounterIncrement();
}

void install_triggers(const Model *model, Oid table)
{
    create_trigger(table, model->name,
                   TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE, model->queue);
    if (!OidIsValid(find_trigger(table, true)))
        create_trigger(table, "truncate", TRIGGER_TYPE_TRUNCATE, InvalidOid);

    /* A new partition gets a copy of the row trigger, made with its creator's rights. */
    Oid owner = triggers_on(table).owner;
    if (get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE && owner != model->owner)
        run_verbatim(psprintf("GRANT TRIGGER ON %s._queue TO %s", model->quoted_name,
                              quote_identifier(GetUserNameFromId(owner, false))));
}

static void drop_trigger(Oid trigger)
{
    ObjectAddress address;
    ObjectAddressSet(address, TriggerRelationId, trigger);
    performDeletion(&address, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
    CommandCounterIncrement();
}

/* The model's row triggers, without the copies on partitions, as rows of pg_trigger. */
static List *row_triggers(const Model *model)
{
    ScanKeyData queue;
    ScanKeyInit(&queue, Anum_pg_trigger_tgconstrrelid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(model->queue));
    Relation catalog = table_open(TriggerRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 1, &queue);
    List *triggers = NIL;
    for (HeapTuple row; (row = systable_getnext(scan)) != NULL;)
        if (!OidIsValid(((Form_pg_trigger)GETSTRUCT(row))->tgparentid))
            triggers = lappend(triggers, GETSTRUCT(heap_copytuple(row)));
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return triggers;
}

void remove_triggers(const Model *model)
{
    ListCell *cell;
    List *triggers = row_triggers(model);
    foreach (cell, triggers) {
        Form_pg_trigger trigger = lfirst(cell);
        drop_trigger(trigger->oid);
        Oid for_truncate = find_trigger(trigger->tgrelid, true);
        if (OidIsValid(for_truncate) && !OidIsValid(find_trigger(trigger->tgrelid, false)))
            drop_trigger(for_truncate);
    }
}

List *watched_tables(const Model *model)
{
    ListCell *cell;
    List *triggers = row_triggers(model), *tables = NIL;
    foreach (cell, triggers)
        tables = lappend_oid(tables, ((Form_pg_trigger)lfirst(cell))->tgrelid);
    return tables;
}

bool is_watched(const Model *model, Oid table)
{
    TableTriggers triggers = triggers_on(table);
    for (const Trigger *trigger = triggers.items; triggers.count-- > 0; trigger++)
        if (trigger->tgconstrrelid == model->queue && trigger->tgenabled != TRIGGER_DISABLED)
            return true;
    return false;
}
