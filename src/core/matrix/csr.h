/* A sparse matrix in compressed rows. Rows are documents and columns are terms. */
#ifndef TM_MATRIX_CSR_H
#define TM_MATRIX_CSR_H

#include "core/base/team.h"

TM_BEGIN_C

/* Within a row, indices rise and values are finite and above zero. starts[0] is 0. */
typedef struct TmCsr {
    int32_t rows;
    int32_t columns;
    int64_t *starts; /* rows + 1 */
    int32_t *indices;
    float *values;
} TmCsr;

typedef struct TmRow {
    int32_t length;
    const int32_t *indices;
    const float *values;
} TmRow;

static inline int64_t tm_csr_cells(const TmCsr *matrix)
{
    return matrix->starts[matrix->rows];
}

static inline TmRow tm_csr_row(const TmCsr *matrix, int32_t row)
{
    int64_t start = matrix->starts[row];
    TmRow cells = {(int32_t)(matrix->starts[row + 1] - start), matrix->indices + start,
                   matrix->values + start};
    return cells;
}

/* Sets the shape and starts[0]; the caller fills in the rest. */
TmStatus tm_csr_allocate(TmScope *scope, int32_t rows, int32_t columns, int64_t cells,
                         TmCsr *matrix);
/* The indices and values that its starts call for. */
TmStatus tm_csr_allocate_cells(TmScope *scope, TmCsr *matrix);
void tm_csr_free(TmCsr *matrix);
TmStatus tm_csr_transpose(TmScope *scope, const TmCsr *matrix, TmCsr *transposed);
/* How many rows have each column. */
TmStatus tm_csr_column_counts(TmScope *scope, const TmCsr *matrix, int32_t **counts);
/* Covers the rows with ranges, on as many threads as their cells are worth. */
TmStatus tm_run_on_rows(TmScope *scope, int32_t rows, int64_t cells, TmRangeTask task, void *work);
/* Makes a proper matrix of one whose rows have distinct columns in any order. */
TmStatus tm_csr_sort_rows(TmScope *scope, TmCsr *matrix);
/* Moves each column to new_columns[column] in place, and drops those that go to -1. */
TmStatus tm_csr_renumber(TmScope *scope, TmCsr *matrix, const int32_t *new_columns,
                         int32_t column_count);

TM_END_C

#endif
