#include "core/matrix/csr.h"

#include "core/matrix/cell_keys.h"

#define ROWS_PER_TASK 128
#define CELLS_PER_THREAD 200000

TmStatus tm_csr_allocate(TmScope *scope, int32_t rows, int32_t columns, int64_t cells,
                         TmCsr *matrix)
{
    *matrix = (TmCsr){.rows = rows, .columns = columns};
    TM_TRY(TM_NEW(scope, matrix->starts, (size_t)rows + 1));
    matrix->starts[0] = 0;
    TM_TRY(TM_NEW(scope, matrix->indices, cells));
    return TM_NEW(scope, matrix->values, cells);
}

TmStatus tm_csr_allocate_cells(TmScope *scope, TmCsr *matrix)
{
    TM_TRY(TM_NEW(scope, matrix->indices, tm_csr_cells(matrix)));
    return TM_NEW(scope, matrix->values, tm_csr_cells(matrix));
}

void tm_csr_free(TmCsr *matrix)
{
    tm_free(matrix->starts);
    tm_free(matrix->indices);
    tm_free(matrix->values);
    *matrix = (TmCsr){0};
}

TmStatus tm_csr_column_counts(TmScope *scope, const TmCsr *matrix, int32_t **counts)
{
    int32_t *rows_with;
    TM_TRY(TM_NEW_ZEROED(scope, rows_with, matrix->columns));
    for (int32_t row = 0; row < matrix->rows; row++) {
        TmRow cells = tm_csr_row(matrix, row);
        TM_TRY(tm_check_stop(scope));
        for (int32_t i = 0; i < cells.length; i++)
            rows_with[cells.indices[i]]++;
    }
    *counts = rows_with;
    return TM_OK;
}

TmStatus tm_csr_transpose(TmScope *scope, const TmCsr *matrix, TmCsr *transposed)
{
    TM_SCRATCH(scratch, scope);
    int32_t *counts;
    int64_t *places;
    TM_TRY(tm_csr_column_counts(scratch, matrix, &counts));
    TM_TRY(TM_NEW(scratch, places, matrix->columns));
    TM_TRY(tm_csr_allocate(scope, matrix->columns, matrix->rows, tm_csr_cells(matrix), transposed));
    for (int32_t column = 0; column < matrix->columns; column++) {
        places[column] = transposed->starts[column];
        transposed->starts[column + 1] = places[column] + counts[column];
    }
    for (int32_t row = 0; row < matrix->rows; row++) {
        TM_TRY(tm_check_stop(scope));
        for (int64_t cell = matrix->starts[row]; cell < matrix->starts[row + 1]; cell++) {
            int64_t place = places[matrix->indices[cell]]++;
            transposed->indices[place] = row;
            transposed->values[place] = matrix->values[cell];
        }
    }
    return TM_OK;
}

TmStatus tm_run_on_rows(TmScope *scope, int32_t rows, int64_t cells, TmRangeTask task, void *work)
{
    return tm_run_in_ranges(scope, cells / CELLS_PER_THREAD, rows, ROWS_PER_TASK, task, work);
}

typedef struct Sorting {
    TmScope *scope;
    const TmCsr *matrix;
} Sorting;

static TmStatus sort_some_rows(void *work, int64_t first, int64_t end)
{
    const Sorting *sorting = work;
    const TmCsr *matrix = sorting->matrix;
    TM_SCRATCH(scratch, sorting->scope);
    TM_LIST(uint64_t) keys = {0};
    for (int64_t row = first; row < end; row++) {
        int64_t start = matrix->starts[row];
        size_t count = (size_t)(matrix->starts[row + 1] - start);
        TM_TRY(tm_check_stop(scratch));
        TM_TRY(TM_RESERVE(scratch, keys, count));
        for (size_t i = 0; i < count; i++)
            keys.items[i] = tm_cell_key(matrix->indices[start + i], matrix->values[start + i]);
        TM_TRY(tm_sort_by_column(scratch, keys.items, count, matrix->columns));
        tm_unpack_keys(keys.items, count, matrix->indices + start, matrix->values + start);
    }
    return TM_OK;
}

TmStatus tm_csr_sort_rows(TmScope *scope, TmCsr *matrix)
{
    Sorting sorting = {scope, matrix};
    return tm_run_on_rows(scope, matrix->rows, tm_csr_cells(matrix), sort_some_rows, &sorting);
}

TmStatus tm_csr_renumber(TmScope *scope, TmCsr *matrix, const int32_t *new_columns,
                         int32_t column_count)
{
    int64_t cell = 0, kept = 0;
    for (int32_t row = 0; row < matrix->rows; row++) {
        TM_TRY(tm_check_stop(scope));
        for (int64_t end = matrix->starts[row + 1]; cell < end; cell++) {
            int32_t column = new_columns[matrix->indices[cell]];
            matrix->indices[kept] = column;
            matrix->values[kept] = matrix->values[cell];
            kept += column >= 0;
        }
        matrix->starts[row + 1] = kept;
    }
    matrix->columns = column_count;
    return tm_csr_sort_rows(scope, matrix);
}
