/* The SQL function gpu_tokenize_query, which reads a query through a cursor, a batch at a time. */
#include "postgres.h"

#include "access/htup_details.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "pg/runtime/core.h"
#include "pg/runtime/routing.h"
#include "pg/text/encoding.h"
#include "pg/text/text_array.h"
#include "pg/text/tokenize.h"

#define QUERY_HINT "Give a query such as SELECT id, body FROM docs."

typedef struct Document {
    int64 id;
    bool id_is_null;
    bool text_is_null;
} Document;

typedef struct Batch {
    TmScope *scope;
    TM_LIST(Document) documents;
    TmStringList texts;
    TmStringList converted; /* if the database needs conversion */
    TmTokens tokens;
    size_t next;
} Batch;

typedef struct QueryScan {
    char *cursor; /* its name; NULL once it is closed */
    Oid id_type;
    TmScope *scope;
    Batch batch;
} QueryScan;

/* Returns the type of the ids. */
static Oid check_columns(TupleDesc columns)
{
    if (columns->natts != 2)
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("query must return two columns, an id and a text, not %d", columns->natts),
                errhint(QUERY_HINT));
    Oid id_type = getBaseType(SPI_gettypeid(columns, 1));
    Oid text_type = getBaseType(SPI_gettypeid(columns, 2));
    if (id_type != INT2OID && id_type != INT4OID && id_type != INT8OID)
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("query's first column must be an integer, not %s", format_type_be(id_type)),
                errhint("Cast it to bigint, or number the rows with row_number()."));
    if (text_type != BPCHAROID && !IsBinaryCoercible(text_type, TEXTOID))
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("query's second column must be text, not %s", format_type_be(text_type)),
                errhint("Cast it to text."));
    return id_type;
}

static void open_cursor(QueryScan *scan, const char *query, MemoryContext context)
{
    SPI_connect();
    SPIPlanPtr plan = SPI_prepare_cursor(query, 0, NULL, CURSOR_OPT_NO_SCROLL);
    if (!SPI_is_cursor_plan(plan))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("query must be one statement that returns rows"), errhint(QUERY_HINT));
    Portal portal = SPI_cursor_open(NULL, plan, NULL, NULL, true);
    scan->cursor = MemoryContextStrdup(context, portal->name);
    SPI_finish();
}

static void close_cursor(Datum scan_pointer)
{
    QueryScan *scan = (QueryScan *)DatumGetPointer(scan_pointer);
    Portal portal = scan->cursor != NULL ? SPI_cursor_find(scan->cursor) : NULL;
    scan->cursor = NULL;
    if (portal != NULL)
        SPI_cursor_close(portal);
}

static int64 integer_in(Datum value, Oid type)
{
    if (type == INT8OID)
        return DatumGetInt64(value);
    return type == INT4OID ? DatumGetInt32(value) : DatumGetInt16(value);
}

static void add_document(QueryScan *scan, HeapTuple row, TupleDesc columns)
{
    Batch *batch = &scan->batch;
    Document document;
    Datum id = heap_getattr(row, 1, columns, &document.id_is_null);
    Datum body = heap_getattr(row, 2, columns, &document.text_is_null);
    document.id = document.id_is_null ? 0 : integer_in(id, scan->id_type);
    TmString string = document.text_is_null ? string_of("") : string_in(DatumGetTextPP(body));
    require_ok(batch->scope, TM_APPEND(batch->scope, batch->documents, document));
    require_ok(batch->scope, tm_string_list_append(&batch->texts, string));
    if (database_needs_conversion())
        require_ok(batch->scope, tm_string_list_append(&batch->converted, to_utf8(string)));
}

/* Fetches single rows, since any of them may hold a gigabyte. */
static void fetch_documents(QueryScan *scan)
{
    Portal portal = SPI_cursor_find(scan->cursor);
    if (portal == NULL || portal->tupDesc == NULL)
        ereport(ERROR, errcode(ERRCODE_INVALID_CURSOR_STATE),
                errmsg("the cursor of gpu_tokenize_query was closed before its last row"),
                errhint("Read all rows within one transaction and savepoint."));
    /* Between two batches, another cursor may have taken its name. */
    scan->id_type = check_columns(portal->tupDesc);
    const TmStrings *texts = &scan->batch.texts.strings;
    size_t wanted = text_batch_bytes();
    SPI_connect();
    while (scan->cursor != NULL &&
           texts->starts[texts->count] + texts->count * sizeof(Document) < wanted) {
        SPI_cursor_fetch(portal, true, 1);
        SPITupleTable *rows = SPI_tuptable;
        MemoryContext caller = MemoryContextSwitchTo(rows->tuptabcxt);
        if (rows->numvals > 0)
            add_document(scan, rows->vals[0], rows->tupdesc);
        else
            close_cursor(PointerGetDatum(scan));
        MemoryContextSwitchTo(caller);
        SPI_freetuptable(rows);
    }
    SPI_finish();
}

static void read_batch(QueryScan *scan)
{
    Batch *batch = &scan->batch;
    tm_scope_destroy(batch->scope);
    *batch = (Batch){0};
    batch->scope = child_scope(scan->scope);
    require_ok(batch->scope, tm_string_list_init(batch->scope, &batch->texts));
    require_ok(batch->scope, tm_string_list_init(batch->scope, &batch->converted));
    fetch_documents(scan);

    bool is_converted = database_needs_conversion();
    const TmStrings *utf8 = is_converted ? &batch->converted.strings : &batch->texts.strings;
    batch->tokens = tokenize_texts(batch->scope, utf8, false);
    if (is_converted)
        place_in_originals(&batch->tokens, utf8, &batch->texts.strings);
}

static Datum next_row(Batch *batch, TupleDesc columns)
{
    size_t number = batch->next++;
    const TmTokens *tokens = &batch->tokens;
    TextArray array = text_array_start();
    for (uint32 i = tokens->text_starts[number]; i < tokens->text_starts[number + 1]; i++) {
        CHECK_FOR_INTERRUPTS();
        text_array_append(&array, token_in(batch->texts.strings.bytes, tokens, i));
    }
    Document document = batch->documents.items[number];
    Datum values[] = {Int64GetDatum(document.id), text_array_finish(&array)};
    bool nulls[] = {document.id_is_null, document.text_is_null};
    return HeapTupleGetDatum(heap_form_tuple(columns, values, nulls));
}

static ExprContext *caller_of(FunctionCallInfo fcinfo)
{
    return ((ReturnSetInfo *)fcinfo->resultinfo)->econtext;
}

static void start_scan(FunctionCallInfo fcinfo)
{
    FuncCallContext *call = SRF_FIRSTCALL_INIT();
    describe_rows(fcinfo, call);
    QueryScan *scan = call->user_fctx =
        MemoryContextAllocZero(call->multi_call_memory_ctx, sizeof *scan);
    scan->scope = scope_in(call->multi_call_memory_ctx);
    open_cursor(scan, text_to_cstring(PG_GETARG_TEXT_PP(0)), call->multi_call_memory_ctx);
    /* A LIMIT may end the scan before the query's last row. */
    RegisterExprContextCallback(caller_of(fcinfo), close_cursor, PointerGetDatum(scan));
}

PG_FUNCTION_INFO_V1(gpu_tokenize_query);
Datum gpu_tokenize_query(PG_FUNCTION_ARGS)
{
    if (SRF_IS_FIRSTCALL())
        start_scan(fcinfo);
    FuncCallContext *call = SRF_PERCALL_SETUP();
    QueryScan *scan = call->user_fctx;
    Batch *batch = &scan->batch;
    if (batch->next == batch->documents.count && scan->cursor != NULL)
        read_batch(scan);
    if (batch->next == batch->documents.count) {
        UnregisterExprContextCallback(caller_of(fcinfo), close_cursor, PointerGetDatum(scan));
        SRF_RETURN_DONE(call);
    }
    Datum row = next_row(batch, call->tuple_desc);
    SRF_RETURN_NEXT(call, row);
}
