/* The SQL functions gpu_tokenize and gpu_tokens, which give one text's tokens a row at a time. */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "pg/runtime/core.h"
#include "pg/text/encoding.h"
#include "pg/text/tokenize.h"

#define SHORT_TOKEN_BYTES 32

typedef struct TokenRows {
    TmString body;
    TmTokens tokens;
    uint32 counted_bytes; /* the start of the last token given */
    int32 counted_characters;
    int32 short_token[1 + SHORT_TOKEN_BYTES / sizeof(int32)]; /* a text value */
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

/* A row need only last until the next call, and allocating costs more than tokenizing does. */
static Datum passing_text_of(TokenRows *rows, TmString token)
{
    if (unlikely(token.length > SHORT_TOKEN_BYTES ||
                 rows->body.bytes + rows->body.length - token.bytes < SHORT_TOKEN_BYTES))
        return text_of(token);
    SET_VARSIZE(rows->short_token, VARHDRSZ + token.length);
    memcpy(rows->short_token + 1, token.bytes, SHORT_TOKEN_BYTES);
    return PointerGetDatum(rows->short_token);
}

PG_FUNCTION_INFO_V1(gpu_tokenize);
Datum gpu_tokenize(PG_FUNCTION_ARGS)
{
    /* SRF_PERCALL_SETUP would be a call into the server for each token. */
    FuncCallContext *call =
        SRF_IS_FIRSTCALL() ? start_rows(fcinfo, false) : fcinfo->flinfo->fn_extra;
    TokenRows *rows = call->user_fctx;
    if (call->call_cntr == rows->tokens.count)
        SRF_RETURN_DONE(call);
    Datum token = passing_text_of(rows, token_in(rows->body.bytes, &rows->tokens, call->call_cntr));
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
