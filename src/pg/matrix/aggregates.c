/*
 * csr_agg, csr_agg_cells and csr_merge. The state of each is a Group, whose builder keeps every
 * value until the end, so that no plan rounds a sum differently from another.
 */
#include "postgres.h"

#include <float.h>

#include "miscadmin.h"
#include "utils/array.h"
#include "utils/float.h"

#include "core/corpus/count_parts.h"
#include "pg/matrix/calls.h"
#include "pg/matrix/text_queue.h"
#include "pg/matrix/value.h"
#include "pg/runtime/core.h"

#define DEFAULT_LANGUAGE "pg_catalog.simple"
/* A serialized state is a matrix, which starts with its version, or this and a part. */
#define PART_MARK ((uint32)0)

/* What all the groups of one call in a query share, the memory limit included. */
typedef struct CallSite {
    TmScope *scope;
    TextQueue *texts;
} CallSite;

static CallSite *call_site(FunctionCallInfo fcinfo)
{
    FmgrInfo *function = fcinfo->flinfo;
    if (function->fn_extra == NULL) {
        CallSite *site = MemoryContextAlloc(function->fn_mcxt, sizeof *site);
        site->scope = scope_in(function->fn_mcxt);
        site->texts = text_queue_create(function->fn_mcxt, site->scope);
        function->fn_extra = site;
    }
    return function->fn_extra;
}

static void end_group(void *ending)
{
    Group *group = ending;
    text_queue_leave(group);
    tm_scope_destroy(group->builder.scope);
}

/* The state so far, made on first use. */
static Group *current_group(FunctionCallInfo fcinfo)
{
    MemoryContext context;
    if (!AggCheckCallContext(fcinfo, &context))
        elog(ERROR, "aggregate function called in non-aggregate context");
    if (!PG_ARGISNULL(0))
        return (Group *)PG_GETARG_POINTER(0);

    TmScope *scope = child_scope(call_site(fcinfo)->scope);
    Group *group = MemoryContextAllocZero(context, sizeof *group);
    require_ok(scope, tm_builder_init(scope, &group->builder));
    MemoryContextCallback *callback = MemoryContextAlloc(context, sizeof *callback);
    *callback = (MemoryContextCallback){.func = end_group, .arg = group};
    MemoryContextRegisterResetCallback(context, callback);
    return group;
}

static Datum skip_row(FunctionCallInfo fcinfo)
{
    fcinfo->isnull = PG_ARGISNULL(0);
    return PG_GETARG_DATUM(0);
}

static int64 doc_id_argument(FunctionCallInfo fcinfo)
{
    return DatumGetInt64(required_argument(fcinfo, 1, "doc_id"));
}

static TmString string_of(Datum datum)
{
    const text *value = DatumGetTextPP(datum);
    return (TmString){VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)};
}

PG_FUNCTION_INFO_V1(csr_agg_add_text);
Datum csr_agg_add_text(PG_FUNCTION_ARGS)
{
    if (PG_ARGISNULL(2))
        return skip_row(fcinfo);
    TmString language = {DEFAULT_LANGUAGE, strlen(DEFAULT_LANGUAGE)};
    if (PG_NARGS() > 3)
        language = string_of(required_argument(fcinfo, 3, "language"));
    Group *group = current_group(fcinfo);
    text_queue_add(call_site(fcinfo)->texts, group, doc_id_argument(fcinfo),
                   string_of(PG_GETARG_DATUM(2)), language);
    PG_RETURN_POINTER(group);
}

PG_FUNCTION_INFO_V1(csr_agg_add_terms);
Datum csr_agg_add_terms(PG_FUNCTION_ARGS)
{
    if (PG_ARGISNULL(2))
        return skip_row(fcinfo);
    ArrayType *array = PG_GETARG_ARRAYTYPE_P(2);
    Size length = (Size)ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)), count = 0;
    TmString *terms = MemoryContextAllocHuge(CurrentMemoryContext, length * sizeof *terms);
    ArrayIterator elements = array_create_iterator(array, 0, NULL);
    Datum element;
    bool is_null;
    while (array_iterate(elements, &element, &is_null)) {
        CHECK_FOR_INTERRUPTS();
        if (!is_null)
            terms[count++] = string_of(element);
    }

    Group *group = current_group(fcinfo);
    require_ok(group->builder.scope,
               tm_builder_add_terms(&group->builder, doc_id_argument(fcinfo), terms, count));
    PG_RETURN_POINTER(group);
}

static float cell_value(double value)
{
    if (!(value >= 0 && value <= FLT_MAX))
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("value is out of range for a csr_matrix: %s", float8out_internal(value)),
                errhint("Use numbers from 0 to 3.4e38."));
    return (float)value;
}

PG_FUNCTION_INFO_V1(csr_agg_add_cell);
Datum csr_agg_add_cell(PG_FUNCTION_ARGS)
{
    if (PG_ARGISNULL(2) || PG_ARGISNULL(3))
        return skip_row(fcinfo);
    Group *group = current_group(fcinfo);
    TmBuilder *builder = &group->builder;
    TmCell cell = {.value = cell_value(PG_GETARG_FLOAT8(3))}, *place;
    require_ok(builder->scope,
               tm_string_set_add(&builder->terms, string_of(PG_GETARG_DATUM(2)), &cell.term));

    /* A zero is not stored, but its document and its term are. */
    bool stored = cell.value > 0;
    require_ok(builder->scope, tm_builder_extend(builder, doc_id_argument(fcinfo), stored, &place));
    if (stored)
        *place = cell;
    PG_RETURN_POINTER(group);
}

static Datum add_matrix(FunctionCallInfo fcinfo, TmMatrix (*open_matrix)(Datum))
{
    if (PG_ARGISNULL(1))
        return skip_row(fcinfo);
    Group *group = current_group(fcinfo);
    TmMatrix matrix = open_matrix(PG_GETARG_DATUM(1));
    require_ok(group->builder.scope, tm_builder_add_matrix(&group->builder, &matrix));
    PG_RETURN_POINTER(group);
}

PG_FUNCTION_INFO_V1(csr_agg_add_matrix);
Datum csr_agg_add_matrix(PG_FUNCTION_ARGS)
{
    return add_matrix(fcinfo, open_csr_matrix);
}

/* Returns the value if the parts are all of it. Otherwise they move into the builder. */
static Datum merge_parts(Group *group)
{
    TmScope *scratch = child_scope(group->builder.scope);
    TmMergedCounts merged = {0};
    Datum value = 0;
    require_ok(scratch, tm_merge_counts(scratch, group->parts.items, group->parts.count, &merged));
    if (!merged.repeats_ids && group->builder.runs.count == 0) {
        value = merged_csr_matrix(scratch, &merged);
    } else {
        require_ok(scratch, tm_csr_allocate_cells(scratch, &merged.matrix.cells));
        require_ok(scratch, tm_unpack_documents(merged.cells, &merged.matrix.cells));
        require_ok(scratch, tm_builder_add_matrix(&group->builder, &merged.matrix));
        group->parts.count = 0;
    }
    tm_scope_destroy(scratch);
    return value;
}

/* Leaves what the state stands for as it is, since a window goes on adding to it. */
static Datum assemble_group(Group *group, TmRepeats repeats)
{
    text_queue_finish(group);
    Datum value = group->parts.count > 0 ? merge_parts(group) : 0;
    return value != 0 ? value : assemble_csr_matrix(&group->builder, repeats);
}

PG_FUNCTION_INFO_V1(csr_agg_final);
Datum csr_agg_final(PG_FUNCTION_ARGS)
{
    return assemble_group(current_group(fcinfo), TM_ADD_REPEATS);
}

/* Workers sort their own rows here, which leaves the leader little more than to copy them. */
PG_FUNCTION_INFO_V1(csr_agg_serialize);
Datum csr_agg_serialize(PG_FUNCTION_ARGS)
{
    Group *group = current_group(fcinfo);
    text_queue_finish(group);
    bool has_counts = group->queue != NULL && !group->builder.runs_may_repeat_terms;
    if (!has_counts)
        return assemble_group(group, TM_KEEP_REPEATS);
    TmString part;
    require_ok(group->builder.scope, tm_pack_counts(group->builder.scope, &group->builder, &part));
    size_t size = VARHDRSZ + sizeof PART_MARK + part.length;
    require_value_size(size, "packed form");
    bytea *state = palloc(size);
    SET_VARSIZE(state, size);
    *(uint32 *)VARDATA(state) = PART_MARK;
    move_bytes(VARDATA(state) + sizeof PART_MARK, part.bytes, part.length);
    tm_free(unconstify(char *, part.bytes));
    PG_RETURN_BYTEA_P(state);
}

/* Only csr_agg_combine sees the result, and it reads the serialized form in place. */
PG_FUNCTION_INFO_V1(csr_agg_deserialize);
Datum csr_agg_deserialize(PG_FUNCTION_ARGS)
{
    return PG_GETARG_DATUM(0);
}

PG_FUNCTION_INFO_V1(csr_agg_combine);
Datum csr_agg_combine(PG_FUNCTION_ARGS)
{
    TmString state = PG_ARGISNULL(1) ? (TmString){0} : string_of(PG_GETARG_DATUM(1));
    if (state.length == 0 || memcmp(state.bytes, &(uint32){PART_MARK}, sizeof PART_MARK) != 0)
        return add_matrix(fcinfo, open_partial_matrix);
    Group *group = current_group(fcinfo);
    TmScope *scope = group->builder.scope;
    size_t length = state.length - sizeof PART_MARK;
    char *part;
    require_ok(scope, TM_NEW(scope, part, length));
    move_bytes(part, state.bytes + sizeof PART_MARK, length);
    require_ok(scope, TM_APPEND(scope, group->parts, (TmString){part, length}));
    PG_RETURN_POINTER(group);
}
