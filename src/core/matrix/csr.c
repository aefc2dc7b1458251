#include "core/matrix/csr.h"

#include <string.h>

#include "core/base/sort.h"

TmStatus tm_csr_allocate(TmScope *scope, int32_t rows, int32_t columns, int64_t cells,
                         TmCsr *matrix)
{
    *matrix = (TmCsr){.rows = rows, .columns = columns};
    TM_TRY(TM_NEW(scope, matrix->starts, (size_t)rows + 1));
    matrix->starts[0] = 0;
    TM_TRY(TM_NEW(scope, matrix->indices, cells));
    return TM_NEW(scope, matrix->values, cells);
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

TmStatus tm_csr_renumber(TmScope *scope, TmCsr *matrix, const int32_t *new_columns,
                         int32_t column_count)
{
    TM_SCRATCH(scratch, scope);
    uint64_t *columns;
    int32_t *value_bits;
    TM_TRY(TM_NEW(scratch, columns, matrix->columns));
    TM_TRY(TM_NEW(scratch, value_bits, matrix->columns));

    int64_t cell = 0;
    for (int32_t row = 0; row < matrix->rows; row++) {
        TM_TRY(tm_check_stop(scope));
        size_t kept = 0;
        bool rising = true;
        for (; cell < matrix->starts[row + 1]; cell++) {
            int32_t column = new_columns[matrix->indices[cell]];
            if (column < 0)
                continue;
            rising = rising && (kept == 0 || columns[kept - 1] < (uint64_t)column);
            columns[kept] = (uint64_t)column;
            memcpy(&value_bits[kept++], &matrix->values[cell], sizeof(float));
        }
        if (!rising)
            TM_TRY(tm_sort(scratch, columns, value_bits, kept));

        int64_t start = matrix->starts[row];
        for (size_t i = 0; i < kept; i++)
            matrix->indices[start + (int64_t)i] = (int32_t)columns[i];
        memcpy(matrix->values + start, value_bits, kept * sizeof(float));
        matrix->starts[row + 1] = start + (int64_t)kept;
    }
    matrix->columns = column_count;
    return TM_OK;
}
