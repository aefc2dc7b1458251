/* The SQL functions gpu_tokenize and gpu_tokens, which give one text's tokens a row at a time. */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "pg/runtime/core.h"
#include "pg/text/encoding.h"
#include "pg/text/tokenize.h"

typedef struct TokenRows {
    TmString body;
    TmTokens tokens;
    uint32 counted_bytes; /* the start of the last token given */
    int32 counted_characters;
} TokenRows;

static FuncCallContext *start_rows(FunctionCallInfo fcinfo, bool with_punctuation)
{
    FuncCallContext *call = SRF_FIRSTCALL_INIT();
    MemoryContext caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);
    TokenRows *rows = palloc0(sizeof *rows);
    TmString body = rows->body = string_in(PG_GETARG_TEXT_PP(0));
    TmString utf8 = to_utf8(body);
    rows->tokens = tokenize_text(scope_in(CurrentMemoryContext), utf8, with_punctuation);
    if (utf8.bytes != body.bytes)
        place_in_originals(&rows->tokens, ONE_TEXT(utf8), ONE_TEXT(body));
    call->user_fctx = rows;
    MemoryContextSwitchTo(caller);
    return call;
}

static Datum text_of(TmString string)
{
    return PointerGetDatum(cstring_to_text_with_len(string.bytes, (int)string.length));
}

PG_FUNCTION_INFO_V1(gpu_tokenize);
Datum gpu_tokenize(PG_FUNCTION_ARGS)
{
    FuncCallContext *call = SRF_IS_FIRSTCALL() ? start_rows(fcinfo, false) : SRF_PERCALL_SETUP();
    const TokenRows *rows = call->user_fctx;
    if (call->call_cntr == rows->tokens.count)
        SRF_RETURN_DONE(call);
    Datum token = text_of(token_in(rows->body.bytes, &rows->tokens, call->call_cntr));
    SRF_RETURN_NEXT(call, token);
}

static Datum token_row(TokenRows *rows, uint32 number, TupleDesc columns)
{
    uint32 start = rows->tokens.starts[number];
    rows->counted_characters += pg_mbstrlen_with_len(rows->body.bytes + rows->counted_bytes,
                                                     (int)(start - rows->counted_bytes));
    rows->counted_bytes = start;

    TmString token = token_in(rows->body.bytes, &rows->tokens, number);
    const char *script = tm_token_script(to_utf8(token));
    Datum values[] = {Int32GetDatum(number + 1),
                      Int32GetDatum(rows->counted_characters + 1),
                      Int32GetDatum(pg_mbstrlen_with_len(token.bytes, (int)token.length)),
                      text_of(token),
                      CStringGetTextDatum(tm_token_kind_name(rows->tokens.kinds[number])),
                      script != NULL ? CStringGetTextDatum(script) : (Datum)0};
    bool nulls[] = {false, false, false, false, false, script == NULL};
    return HeapTupleGetDatum(heap_form_tuple(columns, values, nulls));
}

PG_FUNCTION_INFO_V1(gpu_tokens);
Datum gpu_tokens(PG_FUNCTION_ARGS)
{
    if (SRF_IS_FIRSTCALL())
        describe_rows(fcinfo, start_rows(fcinfo, true));
    FuncCallContext *call = SRF_PERCALL_SETUP();
    TokenRows *rows = call->user_fctx;
    if (call->call_cntr == rows->tokens.count)
        SRF_RETURN_DONE(call);
    Datum row = token_row(rows, call->call_cntr, call->tuple_desc);
    SRF_RETURN_NEXT(call, row);
}
