#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/varlena.h"

#include "pg/model/spi/batch.h"
#include "pg/model/spi/plain_table.h"
#include "pg/model/spi/seek.h"
#include "pg/model/spi/upsert.h"

#define MAX_KEYS 2
#define MAX_COLUMNS 12

struct Upserter {
    const Model *model;
    const char *name;
    const char *keys;
    const char *columns;
    MemoryContext caller;
    MemoryContext context;
    MemoryContext row_context;
    bool has_begun;

    Relation table; /* NULL unless it is plain; then these: */
    CatalogIndexState indexes;
    Seeker *seeker;
    int key_count;
    int key_places[MAX_KEYS];
    /* Or else these: */
    Batch *upserts;
    Batch *deletions;
};

Upserter *open_upserter(const Model *model, const char *table, const char *keys,
                        const char *columns)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "textmine upserter", ALLOCSET_SMALL_SIZES);
    Upserter *upserter = MemoryContextAlloc(context, sizeof *upserter);
    *upserter = (Upserter){model, table, keys, columns, .context = context};
    upserter->row_context = AllocSetContextCreate(context, "textmine row", ALLOCSET_DEFAULT_SIZES);
    return upserter;
}

static List *names_in(const char *text)
{
    List *names;
    SplitIdentifierString(pstrdup(text), ',', &names);
    return names;
}

static void open_statements(Upserter *upserter)
{
    StringInfoData excluded;
    ListCell *name;
    List *names = names_in(upserter->columns);
    initStringInfo(&excluded);
    foreach (name, names)
        appendStringInfo(&excluded, "%sexcluded.%s", excluded.len > 0 ? ", " : "",
                         (char *)lfirst(name));
    upserter->upserts =
        open_batch(upserter->model,
                   psprintf("INSERT INTO model.%1$s (%3$s) TABLE batch ON CONFLICT (%2$s) "
                            "DO UPDATE SET (%3$s) = (%4$s)",
                            upserter->name, upserter->keys, upserter->columns, excluded.data));
    upserter->deletions = open_batch(
        upserter->model,
        psprintf("DELETE FROM model.%1$s WHERE (%2$s) IN (SELECT %2$s FROM batch b (%3$s))",
                 upserter->name, upserter->keys, upserter->columns));
}

static void start(Upserter *upserter, Values first_row)
{
    upserter->has_begun = true;
    upserter->table = open_plain_table(upserter->model, upserter->name, describe_values(first_row));
    if (upserter->table == NULL) {
        open_statements(upserter);
        return;
    }
    ListCell *key;
    List *keys = names_in(upserter->keys);
    CheckCmdReplicaIdentity(upserter->table, CMD_UPDATE);
    upserter->indexes = CatalogOpenIndexes(upserter->table);
    upserter->seeker = open_seeker(upserter->model, upserter->name, upserter->keys, upserter->keys);
    foreach (key, keys)
        upserter->key_places[upserter->key_count++] =
            SPI_fnumber(RelationGetDescr(upserter->table), lfirst(key)) - 1;
}

static bool are_same_rows(HeapTuple a, HeapTuple b)
{
    size_t first = SizeofHeapTupleHeader;
    return a->t_len == b->t_len && HeapTupleHasNulls(a) == HeapTupleHasNulls(b) &&
           HeapTupleHeaderGetNatts(a->t_data) == HeapTupleHeaderGetNatts(b->t_data) &&
           memcmp((char *)a->t_data + first, (char *)b->t_data + first, a->t_len - first) == 0;
}

static void write_directly(Upserter *upserter, bool stays, Values values)
{
    Value keys[MAX_KEYS];
    for (int i = 0; i < upserter->key_count; i++)
        keys[i] = values.items[upserter->key_places[i]];
    seek_equal(upserter->seeker, (Values){upserter->key_count, keys});
    HeapTuple stored = copy_sought(upserter->seeker);
    if (!stays) {
        if (stored != NULL)
            CatalogTupleDelete(upserter->table, &stored->t_self);
        return;
    }
    Datum datums[MAX_COLUMNS];
    bool nulls[MAX_COLUMNS];
    for (int i = 0; i < values.count; i++) {
        datums[i] = values.items[i].datum;
        nulls[i] = values.items[i].is_null;
    }
    require_values(upserter->model, upserter->table, nulls);
    HeapTuple row = heap_form_tuple(RelationGetDescr(upserter->table), datums, nulls);
    if (stored == NULL)
        CatalogTupleInsertWithInfo(upserter->table, row, upserter->indexes);
    else if (!are_same_rows(stored, row))
        CatalogTupleUpdateWithInfo(upserter->table, &stored->t_self, row, upserter->indexes);
}

void begin_upsert(Upserter *upserter)
{
    upserter->caller = MemoryContextSwitchTo(upserter->row_context);
}

void end_upsert(Upserter *upserter, bool stays, Values values)
{
    if (!upserter->has_begun) {
        MemoryContextSwitchTo(upserter->context);
        start(upserter, values);
        MemoryContextSwitchTo(upserter->row_context);
    }
    if (upserter->table != NULL) {
        write_directly(upserter, stays, values);
    } else {
        CHECK_FOR_INTERRUPTS();
        end_row(stays ? upserter->upserts : upserter->deletions, values);
    }
    MemoryContextSwitchTo(upserter->caller);
    MemoryContextReset(upserter->row_context);
}

void close_upserter(Upserter *upserter)
{
    if (upserter->table != NULL) {
        close_seeker(upserter->seeker);
        CatalogCloseIndexes(upserter->indexes);
        relation_close(upserter->table, NoLock);
        CommandCounterIncrement();
    } else if (upserter->has_begun) {
        close_batch(upserter->deletions);
        close_batch(upserter->upserts);
    }
    MemoryContextDelete(upserter->context);
}
