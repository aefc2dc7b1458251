/* The functions that show what a matrix holds: csr_shape, csr_cells, csr_terms and csr_arrays. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"

#include "core/matrix/prune.h"
#include "pg/matrix/calls.h"
#include "pg/matrix/value.h"
#include "pg/runtime/core.h"

PG_FUNCTION_INFO_V1(csr_shape);
Datum csr_shape(PG_FUNCTION_ARGS)
{
    TmShape shape = csr_matrix_shape(PG_GETARG_DATUM(0));
    Datum columns[] = {Int64GetDatum(shape.documents), Int64GetDatum(shape.terms),
                       Int64GetDatum(shape.cells)};
    return single_row(fcinfo, columns);
}

typedef struct CellCursor {
    TmMatrix matrix;
    int32 row;
    int64 cell;
} CellCursor;

static void *open_cells(FunctionCallInfo fcinfo)
{
    CellCursor *cursor = palloc0(sizeof *cursor);
    cursor->matrix = open_csr_matrix(PG_GETARG_DATUM(0));
    return cursor;
}

static bool next_cell(void *opened, Datum *columns, bool *nulls)
{
    CellCursor *cursor = opened;
    const TmCsr *cells = &cursor->matrix.cells;
    if (cursor->cell == tm_csr_cells(cells))
        return false;
    while (cursor->cell == cells->starts[cursor->row + 1])
        cursor->row++;
    columns[0] = Int64GetDatum(cursor->matrix.doc_ids[cursor->row]);
    columns[1] = term_datum(&cursor->matrix, cells->indices[cursor->cell]);
    columns[2] = Float4GetDatum(cells->values[cursor->cell++]);
    return true;
}

PG_FUNCTION_INFO_V1(csr_cells);
Datum csr_cells(PG_FUNCTION_ARGS)
{
    return stream_rows(fcinfo, open_cells, next_cell);
}

typedef struct TermCursor {
    TmMatrix matrix;
    int32 *documents;
    double *totals;
    int32 column;
} TermCursor;

static void *open_terms(FunctionCallInfo fcinfo)
{
    TmScope *scope = scope_in(CurrentMemoryContext);
    TermCursor *cursor = palloc0(sizeof *cursor);
    cursor->matrix = open_csr_matrix(PG_GETARG_DATUM(0));
    require_ok(scope, tm_csr_column_counts(scope, &cursor->matrix.cells, &cursor->documents));
    require_ok(scope, tm_csr_column_totals(scope, &cursor->matrix.cells, &cursor->totals));
    return cursor;
}

static bool next_term(void *opened, Datum *columns, bool *nulls)
{
    TermCursor *cursor = opened;
    if (cursor->column == cursor->matrix.terms.count)
        return false;
    columns[0] = term_datum(&cursor->matrix, cursor->column);
    columns[1] = Int64GetDatum(cursor->documents[cursor->column]);
    columns[2] = Float8GetDatum(cursor->totals[cursor->column++]);
    return true;
}

PG_FUNCTION_INFO_V1(csr_terms);
Datum csr_terms(PG_FUNCTION_ARGS)
{
    return stream_rows(fcinfo, open_terms, next_term);
}

static Datum array_of_terms(const TmMatrix *matrix)
{
    int32 count = matrix->terms.count;
    Datum *terms = MemoryContextAllocHuge(CurrentMemoryContext, sizeof(Datum) * (Size)count);
    for (int32 column = 0; column < count; column++) {
        CHECK_FOR_INTERRUPTS();
        terms[column] = term_datum(matrix, column);
    }
    return PointerGetDatum(construct_array(terms, count, TEXTOID, -1, false, TYPALIGN_INT));
}

PG_FUNCTION_INFO_V1(csr_arrays);
Datum csr_arrays(PG_FUNCTION_ARGS)
{
    TmMatrix matrix = open_csr_matrix(PG_GETARG_DATUM(0));
    TmShape shape = tm_matrix_shape(&matrix);
    Datum columns[] = {
        array_of_numbers(matrix.doc_ids, shape.documents, sizeof(int64), INT8OID),
        array_of_terms(&matrix),
        array_of_numbers(matrix.cells.starts, shape.documents + 1, sizeof(int64), INT8OID),
        array_of_numbers(matrix.cells.indices, shape.cells, sizeof(int32), INT4OID),
        array_of_numbers(matrix.cells.values, shape.cells, sizeof(float), FLOAT4OID),
    };
    uint64 bytes = 0;
    for (size_t i = 0; i < lengthof(columns); i++)
        bytes += VARSIZE(DatumGetPointer(columns[i]));
    require_value_size(bytes, "row of arrays");
    return single_row(fcinfo, columns);
}
