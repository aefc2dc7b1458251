#include "core/matrix/prune.h"

#include <string.h>

#include "core/base/sort.h"

#define DROPPED (-1)

TmStatus tm_csr_column_totals(TmScope *scope, const TmCsr *matrix, double **totals)
{
    double *sums;
    TM_TRY(TM_NEW_ZEROED(scope, sums, matrix->columns));
    for (int32_t row = 0; row < matrix->rows; row++) {
        TmRow cells = tm_csr_row(matrix, row);
        TM_TRY(tm_check_stop(scope));
        for (int32_t i = 0; i < cells.length; i++)
            sums[cells.indices[i]] += cells.values[i];
    }
    *totals = sums;
    return TM_OK;
}

static TmStatus sort_by_falling_total(TmScope *scope, const TmCsr *cells, int32_t *columns,
                                      int32_t count)
{
    double *totals;
    uint64_t *keys;
    TM_TRY(tm_csr_column_totals(scope, cells, &totals));
    TM_TRY(TM_NEW(scope, keys, count));
    for (int32_t i = 0; i < count; i++) {
        /* The bits of a number that is not negative rise with it. */
        memcpy(&keys[i], &totals[columns[i]], sizeof keys[i]);
        keys[i] = ~keys[i];
    }
    return tm_sort(scope, keys, columns, (size_t)count);
}

/* Moves the terms that stay to the front, and gives them their new columns. */
static void close_gaps(TmStrings *terms, int32_t *new_columns)
{
    int32_t kept = 0;
    uint32_t start = 0;
    for (int32_t term = 0; term < terms->count; term++) {
        uint32_t length = terms->starts[term + 1] - start;
        if (new_columns[term] != DROPPED) {
            memmove(terms->bytes + terms->starts[kept], terms->bytes + start, length);
            terms->starts[kept + 1] = terms->starts[kept] + length;
            new_columns[term] = kept++;
        }
        start += length;
    }
    terms->count = kept;
}

TmStatus tm_matrix_prune(TmScope *scope, TmMatrix *matrix, const TmPruning *pruning)
{
    TM_SCRATCH(scratch, scope);
    TmCsr *cells = &matrix->cells;
    int32_t *documents, *candidates, *new_columns, count = 0;
    TM_TRY(tm_csr_column_counts(scratch, cells, &documents));
    TM_TRY(TM_NEW(scratch, candidates, cells->columns));
    TM_TRY(TM_NEW(scratch, new_columns, cells->columns));
    for (int32_t column = 0; column < cells->columns; column++) {
        new_columns[column] = DROPPED;
        if (documents[column] >= pruning->min_docs &&
            documents[column] <= pruning->max_share * cells->rows)
            candidates[count++] = column;
    }
    if (count > pruning->max_terms) {
        TM_TRY(sort_by_falling_total(scratch, cells, candidates, count));
        count = pruning->max_terms;
    }
    for (int32_t i = 0; i < count; i++)
        new_columns[candidates[i]] = candidates[i];
    close_gaps(&matrix->terms, new_columns);
    return tm_csr_renumber(scratch, cells, new_columns, count);
}
