#include "core/matrix/matrix.h"

#include <float.h>
#include <string.h>

static bool terms_are_canonical(const TmStrings *terms, int64_t bytes)
{
    if (terms->starts[0] != 0 || terms->starts[terms->count] != bytes ||
        memchr(terms->bytes, 0, (size_t)bytes) != NULL)
        return false;
    for (int32_t term = 0; term < terms->count; term++) {
        if (terms->starts[term] > terms->starts[term + 1] || terms->starts[term + 1] > bytes)
            return false;
        if (term > 0 &&
            tm_string_compare(tm_string_at(terms, term - 1), tm_string_at(terms, term)) >= 0)
            return false;
    }
    return true;
}

/* The loops have no early exit, so that they are vectorized. */
static bool row_is_canonical(TmRow row, int32_t columns)
{
    int faults = row.length > 0 && (row.indices[0] < 0 || row.indices[row.length - 1] >= columns);
    for (int32_t i = 1; i < row.length; i++)
        faults |= row.indices[i - 1] >= row.indices[i];
    for (int32_t i = 0; i < row.length; i++)
        faults |= !(row.values[i] > 0) | (row.values[i] > FLT_MAX);
    return faults == 0;
}

bool tm_matrix_is_canonical(const TmMatrix *matrix, TmShape shape)
{
    const TmCsr *cells = &matrix->cells;
    if (cells->starts[0] != 0 || tm_csr_cells(cells) != shape.cells)
        return false;
    for (int32_t row = 0; row < cells->rows; row++) {
        if (row > 0 && matrix->doc_ids[row - 1] >= matrix->doc_ids[row])
            return false;
        if (cells->starts[row] > cells->starts[row + 1] || cells->starts[row + 1] > shape.cells)
            return false;
        if (!row_is_canonical(tm_csr_row(cells, row), cells->columns))
            return false;
    }
    return terms_are_canonical(&matrix->terms, shape.term_bytes);
}

void tm_matrix_copy_frame(const TmMatrix *from, const TmMatrix *to)
{
    TmShape shape = tm_matrix_shape(from);
    memcpy(to->doc_ids, from->doc_ids, (size_t)shape.documents * sizeof *to->doc_ids);
    memcpy(to->cells.starts, from->cells.starts,
           ((size_t)shape.documents + 1) * sizeof *to->cells.starts);
    memcpy(to->terms.starts, from->terms.starts,
           ((size_t)shape.terms + 1) * sizeof *to->terms.starts);
    memcpy(to->terms.bytes, from->terms.bytes, (size_t)shape.term_bytes);
}
