/* Gathers the cells of a matrix in any order, repeats included, until they are assembled. */
#ifndef TM_MATRIX_BUILDER_H
#define TM_MATRIX_BUILDER_H

#include "core/matrix/matrix.h"

TM_BEGIN_C

typedef struct TmCell {
    int32_t term; /* a number from the builder's terms */
    float value;  /* finite and above zero */
} TmCell;

/* Cells that came one after another for one document. It begins where the run before it ends. */
typedef struct TmRun {
    int64_t doc_id;
    size_t end;
} TmRun;

typedef struct TmBuilder {
    TmScope *scope;
    TmStringSet terms;
    TM_LIST(TmRun) runs;
    TM_LIST(TmCell) cells;
    bool runs_may_repeat_terms;
} TmBuilder;

TmStatus tm_builder_init(TmScope *scope, TmBuilder *builder);

/*
 * Gives a document `count` more cells, or none. The caller fills them in before the next call, and
 * sets runs_may_repeat_terms unless their terms are distinct.
 */
TmStatus tm_builder_extend(TmBuilder *builder, int64_t doc_id, size_t count, TmCell **cells);
/* Counts each string as one occurrence of a term. */
TmStatus tm_builder_add_terms(TmBuilder *builder, int64_t doc_id, const TmString *terms,
                              size_t count);
/* tm_builder_extend for many rows. Without `terms`, each column is its term's number. */
TmStatus tm_builder_add_rows(TmBuilder *builder, const int64_t *doc_ids, const TmCsr *rows,
                             const int32_t *terms);
/* The matrix need not be canonical. */
TmStatus tm_builder_add_matrix(TmBuilder *builder, const TmMatrix *matrix);

TM_END_C

#endif
