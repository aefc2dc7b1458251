#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"
#include "utils/varlena.h"

#include "pg/model/spi/seek.h"

#define MAX_KEYS 3
#define MAX_COLUMNS 12
/* Passing over so many rows takes as long as a seek. */
#define NEAR_NUMBERS 12
#define MOST_NUMBERS_AHEAD 256

typedef struct Columns {
    int count;
    AttrNumber numbers[MAX_COLUMNS];
} Columns;

/* A scan that reaches beyond the number that is wanted, so that it can serve the next ones. */
typedef struct Walk {
    bool is_on;
    bool has_run_out;
    int32 number;
    int32 reach;
    int32 last;
    HeapTuple ahead; /* the scan's current row, if it is beyond the number */
} Walk;

struct Seeker {
    const Model *model;
    MemoryContext context;
    Relation table;
    Relation index;
    Snapshot snapshot;
    Columns keys;
    Columns columns;
    ScanKeyData comparisons[MAX_KEYS][BTMaxStrategyNumber + 1]; /* made at their first use */
    SysScanDesc scan;
    ScanDirection direction;
    Walk walk;
    Rows *rows;
    Datum datums[MAX_COLUMNS];
    bool nulls[MAX_COLUMNS];
};

static Columns columns_named(const Seeker *seeker, const char *names)
{
    Columns columns = {0};
    List *list;
    ListCell *name;
    SplitIdentifierString(pstrdup(names), ',', &list);
    foreach (name, list) {
        AttrNumber number = get_attnum(RelationGetRelid(seeker->table), lfirst(name));
        if (number <= 0)
            report_damage(seeker->model,
                          psprintf("Its table %s has no column \"%s\".",
                                   RelationGetRelationName(seeker->table), (char *)lfirst(name)));
        columns.numbers[columns.count++] = number;
    }
    return columns;
}

static Form_pg_attribute column_at(const Seeker *seeker, AttrNumber number)
{
    return TupleDescAttr(RelationGetDescr(seeker->table), number - 1);
}

static bool serves_keys(const Seeker *seeker, Relation index)
{
    bool serves = index->rd_rel->relam == BTREE_AM_OID && index->rd_index->indisvalid &&
                  index->rd_index->indnkeyatts >= seeker->keys.count &&
                  RelationGetIndexPredicate(index) == NIL;
    for (int i = 0; serves && i < seeker->keys.count; i++) {
        Oid type = column_at(seeker, seeker->keys.numbers[i])->atttypid;
        serves =
            index->rd_index->indkey.values[i] == seeker->keys.numbers[i] &&
            index->rd_indoption[i] == 0 &&
            index->rd_opfamily[i] == lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    }
    return serves;
}

static Relation open_index(const Seeker *seeker, const char *keys)
{
    ListCell *cell;
    List *oids = RelationGetIndexList(seeker->table);
    foreach (cell, oids) {
        Relation index = index_open(lfirst_oid(cell), AccessShareLock);
        if (serves_keys(seeker, index))
            return index;
        index_close(index, AccessShareLock);
    }
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("model \"%s\" is incomplete", seeker->model->name),
            errdetail("Its table %s has no index on (%s).", RelationGetRelationName(seeker->table),
                      keys),
            errhint("If a dump is being restored, wait for its end. Otherwise create the index."));
}

Seeker *open_seeker(const Model *model, const char *table, const char *keys, const char *columns)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "textmine seeker", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    Seeker *seeker = palloc0(sizeof *seeker);
    seeker->model = model;
    seeker->context = context;
    Oid oid = model_relation(model, table);
    seeker->table = OidIsValid(oid) ? try_relation_open(oid, AccessShareLock) : NULL;
    if (seeker->table == NULL || seeker->table->rd_rel->relkind != RELKIND_RELATION)
        report_damage(model, psprintf("Its table %s is missing.", table));
    seeker->keys = columns_named(seeker, keys);
    seeker->columns = columns_named(seeker, columns);
    seeker->index = open_index(seeker, keys);

    TupleDesc description = CreateTemplateTupleDesc(seeker->columns.count);
    for (int i = 0; i < seeker->columns.count; i++)
        TupleDescCopyEntry(description, (AttrNumber)(i + 1), RelationGetDescr(seeker->table),
                           seeker->columns.numbers[i]);
    seeker->rows = open_given_rows(model, description, seeker->datums, seeker->nulls);
    if (!model->read_only)
        CommandCounterIncrement();
    /* A copy, since the snapshot of a repeatable read goes on to see the transaction's writes. */
    PushCopiedSnapshot(model->read_only ? GetActiveSnapshot() : GetTransactionSnapshot());
    seeker->snapshot = RegisterSnapshot(GetActiveSnapshot());
    PopActiveSnapshot();
    MemoryContextSwitchTo(caller);
    return seeker;
}

static void end_scan(Seeker *seeker)
{
    if (seeker->scan != NULL)
        systable_endscan_ordered(seeker->scan);
    seeker->scan = NULL;
    seeker->walk = (Walk){0};
}

void close_seeker(Seeker *seeker)
{
    end_scan(seeker);
    UnregisterSnapshot(seeker->snapshot);
    index_close(seeker->index, NoLock);
    relation_close(seeker->table, NoLock);
    MemoryContextDelete(seeker->context);
}

static ScanKeyData compare_with(Seeker *seeker, int key, StrategyNumber strategy, Value value)
{
    ScanKey comparison = &seeker->comparisons[key][strategy];
    Form_pg_attribute column = column_at(seeker, seeker->keys.numbers[key]);
    if (column->atttypid != value.type)
        report_damage(seeker->model,
                      psprintf("Column \"%s\" has the wrong type.", NameStr(column->attname)));
    if (comparison->sk_strategy == InvalidStrategy) {
        Oid type = seeker->index->rd_opcintype[key];
        Oid operator=
            get_opfamily_member(seeker->index->rd_opfamily[key], type, type, (int16)strategy);
        ScanKeyEntryInitialize(comparison, 0, column->attnum, strategy, InvalidOid,
                               seeker->index->rd_indcollation[key], get_opcode(operator), 0);
    }
    comparison->sk_argument = value.datum;
    return *comparison;
}

static void seek(Seeker *seeker, Values keys, StrategyNumber last, ScanDirection direction,
                 const Value *upper_bound)
{
    MemoryContext caller = MemoryContextSwitchTo(seeker->context);
    ScanKeyData comparisons[MAX_KEYS + 1];
    end_scan(seeker);
    for (int i = 0; i < keys.count; i++)
        comparisons[i] = compare_with(seeker, i, i + 1 < keys.count ? BTEqualStrategyNumber : last,
                                      keys.items[i]);
    if (upper_bound != NULL)
        comparisons[keys.count] =
            compare_with(seeker, keys.count - 1, BTLessEqualStrategyNumber, *upper_bound);
    seeker->scan = systable_beginscan_ordered(seeker->table, seeker->index, seeker->snapshot,
                                              keys.count + (upper_bound != NULL), comparisons);
    seeker->direction = direction;
    MemoryContextSwitchTo(caller);
}

void seek_equal(Seeker *seeker, Values keys)
{
    seek(seeker, keys, BTEqualStrategyNumber, ForwardScanDirection, NULL);
}

void seek_from(Seeker *seeker, Values keys)
{
    seek(seeker, keys, BTGreaterEqualStrategyNumber, ForwardScanDirection, NULL);
}

void seek_between(Seeker *seeker, Values keys, Value upper_bound)
{
    seek(seeker, keys, BTGreaterEqualStrategyNumber, ForwardScanDirection, &upper_bound);
}

void seek_down_from(Seeker *seeker, Values keys)
{
    seek(seeker, keys, BTLessEqualStrategyNumber, BackwardScanDirection, NULL);
}

void seek_number(Seeker *seeker, int32 number)
{
    Walk *walk = &seeker->walk;
    int64 step = (int64)number - walk->number;
    bool is_near = walk->is_on && step > 0 && step <= NEAR_NUMBERS;
    if (!is_near || number > walk->last) {
        int32 reach = is_near ? Min(2 * (walk->reach + NEAR_NUMBERS), MOST_NUMBERS_AHEAD) : 0;
        int32 last = (int32)Min((int64)number + reach, PG_INT32_MAX);
        seek_between(seeker, VALUES(int32_value(number)), int32_value(last));
        *walk = (Walk){.is_on = true, .reach = reach, .last = last};
    }
    walk->number = number;
}

static HeapTuple next_tuple(Seeker *seeker)
{
    CHECK_FOR_INTERRUPTS();
    MemoryContext caller = MemoryContextSwitchTo(seeker->context);
    HeapTuple row = systable_getnext_ordered(seeker->scan, seeker->direction);
    MemoryContextSwitchTo(caller);
    return row;
}

static HeapTuple walk_on(Seeker *seeker)
{
    Walk *walk = &seeker->walk;
    while (!walk->has_run_out) {
        HeapTuple row = walk->ahead != NULL ? walk->ahead : next_tuple(seeker);
        walk->has_run_out = row == NULL;
        if (row == NULL)
            break;
        bool is_null;
        int32 number = DatumGetInt32(
            heap_getattr(row, seeker->keys.numbers[0], RelationGetDescr(seeker->table), &is_null));
        walk->ahead = number > walk->number ? row : NULL;
        if (number >= walk->number)
            return number == walk->number ? row : NULL;
    }
    return NULL;
}

HeapTuple copy_sought(Seeker *seeker)
{
    HeapTuple copy = heap_copytuple(next_tuple(seeker));
    /* A page cannot be pruned while a scan has it pinned. */
    end_scan(seeker);
    return copy;
}

Rows *next_sought(Seeker *seeker)
{
    HeapTuple row = seeker->walk.is_on ? walk_on(seeker) : next_tuple(seeker);
    if (row == NULL)
        return NULL;
    for (int i = 0; i < seeker->columns.count; i++)
        seeker->datums[i] = heap_getattr(row, seeker->columns.numbers[i],
                                         RelationGetDescr(seeker->table), &seeker->nulls[i]);
    begin_given_row(seeker->rows);
    return seeker->rows;
}
