/* A sparse matrix together with the ids of its documents and the text of its terms. */
#ifndef TM_MATRIX_MATRIX_H
#define TM_MATRIX_MATRIX_H

#include "core/base/strings.h"
#include "core/matrix/csr.h"

TM_BEGIN_C

/* Canonical: ids rise, terms rise by bytes and have no NUL, and `cells` is a proper TmCsr. */
typedef struct TmMatrix {
    int64_t *doc_ids;
    TmStrings terms;
    TmCsr cells;
} TmMatrix;

typedef struct TmShape {
    int32_t documents;
    int32_t terms;
    int64_t cells;
    int64_t term_bytes;
} TmShape;

static inline TmShape tm_matrix_shape(const TmMatrix *matrix)
{
    TmShape shape = {matrix->cells.rows, matrix->terms.count, tm_csr_cells(&matrix->cells),
                     matrix->terms.starts[matrix->terms.count]};
    return shape;
}

/* All but the cells' indices and values, into arrays of the same sizes. */
void tm_matrix_copy_frame(const TmMatrix *from, const TmMatrix *to);

/* Arrays of the sizes in `shape` may hold anything: nothing outside them is read. */
bool tm_matrix_is_canonical(const TmMatrix *matrix, TmShape shape);

TM_END_C

#endif
