/* Writes the text and binary forms of a csr_matrix, which input.c describes. */
#include "postgres.h"

#include "common/shortest_dec.h"
#include "fmgr.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"

#include "pg/matrix/value.h"

static void print_bytes(StringInfo output, const char *bytes, int length)
{
    require_value_size((uint64)output->len + (uint64)length, "text form");
    appendBinaryStringInfo(output, bytes, length);
}

static void print_symbols(StringInfo output, const char *symbols)
{
    print_bytes(output, symbols, (int)strlen(symbols));
}

static void print_term(StringInfo output, TmString term)
{
    print_symbols(output, "\"");
    for (const char *byte = term.bytes; byte < term.bytes + term.length; byte++) {
        if (*byte == '"' || *byte == '\\')
            print_symbols(output, "\\");
        print_bytes(output, byte, 1);
    }
    print_symbols(output, "\"");
}

static void print_document(StringInfo output, int64 doc_id, TmRow row)
{
    char piece[MAXINT8LEN + FLOAT_SHORTEST_DECIMAL_LEN + 2];
    print_bytes(output, piece, pg_lltoa(doc_id, piece));
    print_symbols(output, ":{");
    for (int32 i = 0; i < row.length; i++) {
        int length = 0;
        if (i > 0)
            piece[length++] = ',';
        length += pg_ltoa(row.indices[i], piece + length);
        piece[length++] = ':';
        length += float_to_shortest_decimal_bufn(row.values[i], piece + length);
        print_bytes(output, piece, length);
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
        CHECK_FOR_INTERRUPTS();
        print_symbols(&output, column > 0 ? "," : "");
        print_term(&output, tm_string_at(&matrix.terms, column));
    }
    print_symbols(&output, "} {");
    for (int32 row = 0; row < matrix.cells.rows; row++) {
        CHECK_FOR_INTERRUPTS();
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
