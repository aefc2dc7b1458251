/*
 * Reads the text and binary forms of a csr_matrix, which list the version, the terms, and each
 * document's id and cells:
 *
 *     v1 {"apple","pear"} {1:{0:2,1:0.5},7:{}}
 *
 * Input may come in any order, since the order of terms changes with their encoding.
 */
#include "postgres.h"

#include <math.h>

#include "fmgr.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"

#include "pg/matrix/value.h"
#include "pg/runtime/core.h"

/* So many digits fit an int32. */
#define PLAIN_DIGITS 9

typedef struct Input {
    StringInfo source;
    int sqlstate;
    TmBuilder builder;
    int64 documents;
    int64 doc_id; /* of the document being read */
} Input;

static void require_input(const Input *input, bool valid, const char *cause)
{
    if (unlikely(!valid))
        ereport(ERROR, errcode(input->sqlstate),
                errmsg("malformed csr_matrix at byte %d", input->source->cursor + 1),
                errdetail("%s", cause),
                errhint("Make matrices with csr_agg or csr_agg_cells. As text, one looks like "
                        "v1 {\"a\",\"b\"} {7:{0:2,1:0.5}}."));
}

static void accept_version(const Input *input, int64 version)
{
    require_input(input, version == CSR_MATRIX_VERSION, "The format version is unknown.");
}

static void accept_term(Input *input, const char *bytes, size_t length)
{
    TmStringSet *terms = &input->builder.terms;
    int32 expected = tm_string_set_strings(terms)->count, number;
    CHECK_FOR_INTERRUPTS();
    require_ok(input->builder.scope, tm_string_set_add(terms, (TmString){bytes, length}, &number));
    require_input(input, number == expected, "A term is listed twice.");
}

static TmCell *extend_document(Input *input, size_t count)
{
    TmCell *cells;
    CHECK_FOR_INTERRUPTS();
    require_ok(input->builder.scope,
               tm_builder_extend(&input->builder, input->doc_id, count, &cells));
    return cells;
}

static void accept_document(Input *input, int64 doc_id)
{
    input->doc_id = doc_id;
    input->documents++;
    extend_document(input, 0);
}

static void accept_cell(Input *input, int64 column, float value)
{
    int32 terms = tm_string_set_strings(&input->builder.terms)->count;
    require_input(input, column >= 0 && column < terms, "A column has no term.");
    require_input(input, isfinite(value) && value > 0, "A value must be a real above zero.");
    *extend_document(input, 1) = (TmCell){(int32)column, value};
}

static Datum read_matrix(StringInfo source, int sqlstate, void (*read)(Input *))
{
    Input input = {.source = source, .sqlstate = sqlstate};
    TmScope *scope = child_scope(scope_in(CurrentMemoryContext));
    require_ok(scope, tm_builder_init(scope, &input.builder));
    read(&input);
    require_input(&input, source->cursor == source->len, "More follows the end of the matrix.");

    Datum value = assemble_csr_matrix(&input.builder, TM_ADD_REPEATS);
    TmShape shape = csr_matrix_shape(value);
    require_input(&input, shape.documents == input.documents, "A document is listed twice.");
    require_input(&input, (size_t)shape.cells == input.builder.cells.count,
                  "A document lists a column twice.");
    tm_scope_destroy(scope);
    return value;
}

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

/* The text that is left, from its first character that is not white space. */
static inline const char *rest_of_text(Input *input)
{
    StringInfo source = input->source;
    for (; is_space(source->data[source->cursor]); source->cursor++)
        CHECK_FOR_INTERRUPTS();
    return source->data + source->cursor;
}

static bool skip_symbol(Input *input, char symbol)
{
    bool found = *rest_of_text(input) == symbol;
    input->source->cursor += found;
    return found;
}

static void parse_symbol(Input *input, char symbol)
{
    if (!skip_symbol(input, symbol))
        require_input(input, false, psprintf("Expected '%c'.", symbol));
}

/* Nearly every number is a few digits before a separator, and the C library is slow to read it. */
static bool skip_plain_number(Input *input, int32 *number)
{
    const char *digits = rest_of_text(input);
    int length = 0;
    int32 sum = 0;
    for (; length < PLAIN_DIGITS && digits[length] >= '0' && digits[length] <= '9'; length++)
        sum = sum * 10 + (digits[length] - '0');
    if (length == 0 || (digits[length] != ':' && digits[length] != ',' && digits[length] != '}'))
        return false;
    input->source->cursor += length;
    *number = sum;
    return true;
}

static int64 parse_integer(Input *input)
{
    int32 plain;
    if (skip_plain_number(input, &plain))
        return plain;
    const char *start = rest_of_text(input);
    char *end;
    errno = 0;
    int64 integer = strtoll(start, &end, 10);
    require_input(input, end > start && errno == 0, "Expected an integer that fits a bigint.");
    input->source->cursor += (int)(end - start);
    return integer;
}

static float parse_real(Input *input)
{
    int32 plain;
    if (skip_plain_number(input, &plain))
        return (float)plain;
    const char *start = rest_of_text(input);
    char *end;
    float real = strtof(start, &end);
    require_input(input, end > start, "Expected a number.");
    input->source->cursor += (int)(end - start);
    return real;
}

static void parse_list(Input *input, void (*parse_item)(Input *))
{
    parse_symbol(input, '{');
    if (skip_symbol(input, '}'))
        return;
    do
        parse_item(input);
    while (skip_symbol(input, ','));
    parse_symbol(input, '}');
}

static void parse_term(Input *input)
{
    StringInfo source = input->source;
    StringInfoData term;
    initStringInfo(&term);
    parse_symbol(input, '"');
    for (; source->data[source->cursor] != '"'; source->cursor++) {
        CHECK_FOR_INTERRUPTS();
        source->cursor += source->data[source->cursor] == '\\';
        require_input(input, source->cursor < source->len, "A term has no closing quote.");
        appendStringInfoCharMacro(&term, source->data[source->cursor]);
    }
    source->cursor++;
    accept_term(input, term.data, (size_t)term.len);
    pfree(term.data);
}

static void parse_cell(Input *input)
{
    int64 column = parse_integer(input);
    parse_symbol(input, ':');
    accept_cell(input, column, parse_real(input));
}

static void parse_document(Input *input)
{
    accept_document(input, parse_integer(input));
    parse_symbol(input, ':');
    parse_list(input, parse_cell);
}

static void parse_matrix(Input *input)
{
    parse_symbol(input, 'v');
    accept_version(input, parse_integer(input));
    parse_list(input, parse_term);
    parse_list(input, parse_document);
    rest_of_text(input);
}

PG_FUNCTION_INFO_V1(csr_matrix_in);
Datum csr_matrix_in(PG_FUNCTION_ARGS)
{
    char *literal = PG_GETARG_CSTRING(0);
    StringInfoData source = {.data = literal, .len = (int)strlen(literal)};
    return read_matrix(&source, ERRCODE_INVALID_TEXT_REPRESENTATION, parse_matrix);
}

static StringInfo message_with(const Input *input, int bytes)
{
    require_input(input, input->source->len - input->source->cursor >= bytes,
                  "The data ends too early.");
    return input->source;
}

static uint32 receive_count(const Input *input)
{
    return pq_getmsgint(message_with(input, sizeof(uint32)), sizeof(uint32));
}

static void receive_term(Input *input)
{
    StringInfo source = input->source;
    size_t length = strnlen(source->data + source->cursor, (size_t)(source->len - source->cursor));
    const char *term = pq_getmsgstring(message_with(input, (int)length + 1));
    accept_term(input, term, strlen(term));
}

static void receive_matrix(Input *input)
{
    accept_version(input, receive_count(input));
    for (uint32 terms = receive_count(input); terms > 0; terms--)
        receive_term(input);
    for (uint32 documents = receive_count(input); documents > 0; documents--) {
        accept_document(input, pq_getmsgint64(message_with(input, sizeof(int64))));
        for (uint32 cells = receive_count(input); cells > 0; cells--) {
            uint32 column = receive_count(input);
            accept_cell(input, column, pq_getmsgfloat4(message_with(input, sizeof(float))));
        }
    }
}

PG_FUNCTION_INFO_V1(csr_matrix_recv);
Datum csr_matrix_recv(PG_FUNCTION_ARGS)
{
    return read_matrix((StringInfo)PG_GETARG_POINTER(0), ERRCODE_INVALID_BINARY_REPRESENTATION,
                       receive_matrix);
}
