#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/float.h"

#include "pg/matrix/calls.h"

#define MAX_COLUMNS 8
#define BYTES_PER_STEP ((size_t)16 << 20)

void refuse_null_argument(const char *name)
{
    ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("%s must not be NULL", name),
            errhint("Give a value for %s, with coalesce() if it can be missing.", name));
}

Datum required_argument(FunctionCallInfo fcinfo, int number, const char *name)
{
    if (PG_ARGISNULL(number))
        refuse_null_argument(name);
    return PG_GETARG_DATUM(number);
}

int32 integer_argument(FunctionCallInfo fcinfo, int number, const char *name, int32 least,
                       int32 most)
{
    int32 value = DatumGetInt32(required_argument(fcinfo, number, name));
    if (value < least || value > most)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s is out of range: %d", name, value),
                value < least ? errhint("Use %d or more.", least)
                              : errhint("Use %d or less.", most));
    return value;
}

double fraction_argument(FunctionCallInfo fcinfo, int number, const char *name)
{
    double value = DatumGetFloat8(required_argument(fcinfo, number, name));
    if (!(value > 0 && value <= 1))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s is out of range: %s", name, float8out_internal(value)),
                errhint("Use a number above 0 and at most 1."));
    return value;
}

static TupleDesc result_description(FunctionCallInfo fcinfo)
{
    TupleDesc description;
    if (get_call_result_type(fcinfo, NULL, &description) != TYPEFUNC_COMPOSITE ||
        description->natts > MAX_COLUMNS)
        elog(ERROR, "function is declared with the wrong result type");
    return BlessTupleDesc(description);
}

Datum stream_rows(FunctionCallInfo fcinfo, OpenRows open_rows, NextRow next_row)
{
    if (SRF_IS_FIRSTCALL()) {
        FuncCallContext *first = SRF_FIRSTCALL_INIT();
        MemoryContext caller = MemoryContextSwitchTo(first->multi_call_memory_ctx);
        first->tuple_desc = result_description(fcinfo);
        first->user_fctx = PG_ARGISNULL(0) ? NULL : open_rows(fcinfo);
        MemoryContextSwitchTo(caller);
    }
    FuncCallContext *call = SRF_PERCALL_SETUP();
    Datum columns[MAX_COLUMNS];
    bool nulls[MAX_COLUMNS] = {false};
    if (call->user_fctx == NULL || !next_row(call->user_fctx, columns, nulls))
        SRF_RETURN_DONE(call);
    SRF_RETURN_NEXT(call, HeapTupleGetDatum(heap_form_tuple(call->tuple_desc, columns, nulls)));
}

Datum single_row(FunctionCallInfo fcinfo, Datum *columns)
{
    bool nulls[MAX_COLUMNS] = {false};
    return HeapTupleGetDatum(heap_form_tuple(result_description(fcinfo), columns, nulls));
}

void move_bytes(void *to, const void *from, size_t count)
{
    for (size_t done = 0; done < count; done += BYTES_PER_STEP) {
        CHECK_FOR_INTERRUPTS();
        memmove((char *)to + done, (const char *)from + done, Min(count - done, BYTES_PER_STEP));
    }
}

Datum array_of_numbers(const void *numbers, int64 count, size_t size, Oid type)
{
    if (count == 0)
        return PointerGetDatum(construct_empty_array(type));
    Size bytes = ARR_OVERHEAD_NONULLS(1) + (Size)count * size;
    ArrayType *array = palloc(bytes);
    *array = (ArrayType){.ndim = 1, .elemtype = type};
    SET_VARSIZE(array, bytes);
    ARR_DIMS(array)[0] = (int)count;
    ARR_LBOUND(array)[0] = 1;
    move_bytes(ARR_DATA_PTR(array), numbers, (Size)count * size);
    return PointerGetDatum(array);
}
