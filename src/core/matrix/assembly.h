/*
 * Turns a builder's cells into a matrix. Planning finds the shape, so that the caller can refuse
 * it, or have the matrix written straight to where it is needed. The builder is left as it is.
 */
#ifndef TM_MATRIX_ASSEMBLY_H
#define TM_MATRIX_ASSEMBLY_H

#include "core/matrix/builder.h"

TM_BEGIN_C

/* What becomes of several values for one document and term. */
typedef enum TmRepeats {
    TM_ADD_REPEATS,  /* the matrix is canonical, whatever the order in which they came */
    TM_KEEP_REPEATS, /* side by side, for another builder: rounding them now would show later */
} TmRepeats;

typedef struct TmAssembly TmAssembly;

TmStatus tm_assembly_plan(TmScope *scope, const TmBuilder *builder, TmRepeats repeats,
                          TmAssembly **assembly, TmShape *shape);
/* The arrays of `matrix` have the sizes of the planned shape. */
TmStatus tm_assembly_write(TmAssembly *assembly, const TmMatrix *matrix);

TM_END_C

#endif
