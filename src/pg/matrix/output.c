/* Writes the text and binary forms of a csr_matrix, which input.c describes. */
#include "postgres.h"

#include "common/shortest_dec.h"
#include "fmgr.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"

#include "pg/matrix/value.h"

/* Smaller whole numbers are printed without an exponent. */
#define PLAIN_REAL_LIMIT 1e6F

/* Adds `length` bytes, which the caller fills in. */
static char *extend_text(StringInfo output, size_t length)
{
    CHECK_FOR_INTERRUPTS();
    require_value_size((uint64)output->len + length, "text form");
    if (output->len + (int)length >= output->maxlen)
        enlargeStringInfo(output, (int)length);
    char *added = output->data + output->len;
    output->len += (int)length;
    added[length] = '\0';
    return added;
}

static void print_bytes(StringInfo output, const char *bytes, size_t length)
{
    memcpy(extend_text(output, length), bytes, length);
}

static void print_symbols(StringInfo output, const char *symbols)
{
    print_bytes(output, symbols, strlen(symbols));
}

static bool needs_escape(char byte)
{
    return byte == '"' || byte == '\\';
}

static void print_term(StringInfo output, TmString term)
{
    size_t escapes = 0;
    for (size_t i = 0; i < term.length; i++)
        escapes += needs_escape(term.bytes[i]);
    char *next = extend_text(output, term.length + escapes + 2);
    *next++ = '"';
    for (size_t i = 0; i < term.length; i++) {
        CHECK_FOR_INTERRUPTS();
        if (needs_escape(term.bytes[i]))
            *next++ = '\\';
        *next++ = term.bytes[i];
    }
    *next = '"';
}

static int format_value(float value, char *digits)
{
    if (value < PLAIN_REAL_LIMIT && value == (float)(int32)value)
        return pg_ltoa((int32)value, digits);
    return float_to_shortest_decimal_bufn(value, digits);
}

static void print_document(StringInfo output, int64 doc_id, TmRow row)
{
    char piece[MAXINT8LEN + FLOAT_SHORTEST_DECIMAL_LEN + 2];
    print_bytes(output, piece, (size_t)pg_lltoa(doc_id, piece));
    print_symbols(output, ":{");
    for (int32 i = 0; i < row.length; i++) {
        int length = 0;
        if (i > 0)
            piece[length++] = ',';
        length += pg_ltoa(row.indices[i], piece + length);
        piece[length++] = ':';
        length += format_value(row.values[i], piece + length);
        print_bytes(output, piece, (size_t)length);
    }
    print_symbols(output, "}");
}

PG_FUNCTION_INFO_V1(csr_matrix_out);
Datum csr_matrix_out(PG_FUNCTION_ARGS)
{
    TmMatrix matrix = open_csr_matrix(PG_GETARG_DATUM(0));
    StringInfoData output;
    initStringInfo(&output);
    appendStringInfo(&output, "v%d {", CSR_MATRIX_VERSION);
    for (int32 column = 0; column < matrix.terms.count; column++) {
        print_symbols(&output, column > 0 ? "," : "");
        print_term(&output, tm_string_at(&matrix.terms, column));
    }
    print_symbols(&output, "} {");
    for (int32 row = 0; row < matrix.cells.rows; row++) {
        print_symbols(&output, row > 0 ? "," : "");
        print_document(&output, matrix.doc_ids[row], tm_csr_row(&matrix.cells, row));
    }
    print_symbols(&output, "}");
    PG_RETURN_CSTRING(output.data);
}

static void send_document(StringInfo output, int64 doc_id, TmRow row)
{
    pq_sendint64(output, (uint64)doc_id);
    pq_sendint32(output, (uint32)row.length);
    for (int32 i = 0; i < row.length; i++) {
        CHECK_FOR_INTERRUPTS();
        pq_sendint32(output, (uint32)row.indices[i]);
        pq_sendfloat4(output, row.values[i]);
    }
}

PG_FUNCTION_INFO_V1(csr_matrix_send);
Datum csr_matrix_send(PG_FUNCTION_ARGS)
{
    TmMatrix matrix = open_csr_matrix(PG_GETARG_DATUM(0));
    StringInfoData output;
    pq_begintypsend(&output);
    pq_sendint32(&output, CSR_MATRIX_VERSION);
    pq_sendint32(&output, (uint32)matrix.terms.count);
    for (int32 column = 0; column < matrix.terms.count; column++) {
        CHECK_FOR_INTERRUPTS();
        TmString term = tm_string_at(&matrix.terms, column);
        char *terminated = pnstrdup(term.bytes, term.length);
        pq_sendstring(&output, terminated);
        pfree(terminated);
    }
    pq_sendint32(&output, (uint32)matrix.cells.rows);
    for (int32 row = 0; row < matrix.cells.rows; row++) {
        CHECK_FOR_INTERRUPTS();
        send_document(&output, matrix.doc_ids[row], tm_csr_row(&matrix.cells, row));
    }
    PG_RETURN_BYTEA_P(pq_endtypsend(&output));
}
