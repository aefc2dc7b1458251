/* Matrices for the tests of factorization and projection. */
#ifndef TEST_TOPIC_MATRICES_H
#define TEST_TOPIC_MATRICES_H

#include "conformance/conformance.h"

typedef struct Dense {
    int32_t rows;
    int32_t columns;
    float *values;
} Dense;

static inline float *dense_row(Dense matrix, int32_t row)
{
    return matrix.values + (size_t)row * matrix.columns;
}

static inline size_t dense_size(Dense matrix)
{
    return (size_t)matrix.rows * matrix.columns;
}

Dense zero_matrix(TmScope *scope, int32_t rows, int32_t columns);
/* The share `filled` of the values is in (0, 1], and the rest are zero. */
Dense random_matrix(TmScope *scope, int32_t rows, int32_t columns, double filled, uint64_t seed);
/* As in text, a few rows and columns are full and most are nearly empty. */
Dense zipfian_matrix(TmScope *scope, int32_t rows, int32_t columns, uint64_t seed);
Dense scaled_matrix(TmScope *scope, Dense matrix, double scale);
/* w·hᵀ */
Dense product_matrix(TmScope *scope, Dense w, Dense h);
TmCsr sparse_form(TmScope *scope, Dense matrix);
double frobenius_norm(Dense matrix);
/* ‖v − w·hᵀ‖² in one row, by brute force. */
double squared_row_error(Dense v, Dense w, Dense h, int32_t row);
bool same_bits(Dense a, Dense b);

#endif
