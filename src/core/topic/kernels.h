/*
 * The CPU's inner loops for topics. Widths are multiples of TM_LANES. Where the processor can, sums
 * of products are fused. That changes no precise result: two floats' product is exact in a double.
 * `room` is scratch memory: TM_LANES rows for a Gram matrix, a block or two tiles for a solver.
 */
#ifndef TM_TOPIC_KERNELS_H
#define TM_TOPIC_KERNELS_H

#include <stdlib.h>

#include "core/topic/algebra.h"

/* The rows that a sweep takes at once. Its buffers must hold whole tiles of them. */
#define TM_SWEEP_ROWS 32

/* A dense matrix or its transpose. */
typedef struct TmView {
    const float *values;
    int32_t rows;
    int32_t columns;
    size_t row_step;
    size_t column_step;
} TmView;

/* Consecutive rows of a panel. */
typedef struct TmBlock {
    float *values;
    int32_t rows;
    int32_t width;
} TmBlock;

/* Weights that die away pass through the denormal numbers, which many x86 cores crawl over. */
unsigned tm_flush_denormals(void);
void tm_restore_denormals(const unsigned *mode);

/* Lasts for the rest of the block, on this thread. */
#define TM_WITHOUT_DENORMALS                                                                       \
    __attribute__((cleanup(tm_restore_denormals))) unsigned mode = tm_flush_denormals()

/* row·right, added up in the order of the cells, for any width. A row without indices is dense. */
void tm_precise_product(TmRow row, const float *right, int32_t width, double *product);
double tm_precise_dot(const float *a, const float *b, size_t count);

/* product = (rows of `left` from `first` on)·right, where `right` is as wide as the product. */
void tm_sparse_product(const TmCsr *left, int32_t first, const float *right, TmBlock product);
/* product = left·right in the columns from `first_column` on. */
void tm_dense_product(TmView left, const float *right, int32_t first_column, TmBlock product);

/* Add to the upper triangle of a Gram matrix. The precise form takes any width. */
void tm_add_gram(TmBlock block, float *room, double *gram);
void tm_add_precise_gram(TmBlock block, double *gram);

/* The two solvers. Both replace `products`, which is V·fixed, with the factor's new rows. */
void tm_multiplicative_step(TmBlock factor, const float *gram, float *products, float *room);
void tm_hals_sweep(TmBlock factor, const float *gram, float relaxation, float *products,
                   float *room);

/* How far `updated` is from the factor. */
TmMovement tm_movement(TmBlock factor, const float *gram, const float *updated);

#endif
