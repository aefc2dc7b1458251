/* Dropping rare and ubiquitous terms, by the rules of scikit-learn's vectorizers. */
#ifndef TM_MATRIX_PRUNE_H
#define TM_MATRIX_PRUNE_H

#include "core/matrix/matrix.h"

TM_BEGIN_C

typedef struct TmPruning {
    int32_t min_docs;
    double max_share;
    int32_t max_terms; /* of the rest, those with the largest totals stay; on a tie, the first */
} TmPruning;

/* The sum of each column's values. */
TmStatus tm_csr_column_totals(TmScope *scope, const TmCsr *matrix, double **totals);

/* Works in place, and keeps every document. */
TmStatus tm_matrix_prune(TmScope *scope, TmMatrix *matrix, const TmPruning *pruning);

TM_END_C

#endif
