/* Rows of counts that wait for their terms to be sorted, in a third of a matrix's room. */
#ifndef TM_CORPUS_PENDING_ROWS_H
#define TM_CORPUS_PENDING_ROWS_H

#include "core/corpus/part.h"

typedef struct TmPendingRows {
    TM_LIST(TmString) runs; /* of rows, each its length and its cells, with terms for steps */
    TM_LIST(bool) has_term;
    size_t taken;
} TmPendingRows;

/* A row's terms may be in any order. */
TmStatus tm_add_pending_rows(TmScope *scope, TmPendingRows *rows, const TmCsr *counts);
/* Each run is freed as it is taken. */
TmCountRuns tm_pending_runs(TmPendingRows *rows);

#endif
