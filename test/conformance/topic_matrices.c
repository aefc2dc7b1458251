#include "conformance/topic_matrices.h"

#include <math.h>
#include <string.h>

Dense zero_matrix(TmScope *scope, int32_t rows, int32_t columns)
{
    Dense matrix = {rows, columns, NULL};
    CHECK_OK(TM_NEW_ZEROED(scope, matrix.values, dense_size(matrix)));
    return matrix;
}

static float random_cell(uint64_t *seed, double chance)
{
    return random_fraction(seed) < chance ? (float)(1 - random_fraction(seed)) : 0;
}

Dense random_matrix(TmScope *scope, int32_t rows, int32_t columns, double filled, uint64_t seed)
{
    Dense matrix = zero_matrix(scope, rows, columns);
    for (size_t i = 0; i < dense_size(matrix); i++)
        matrix.values[i] = random_cell(&seed, filled);
    return matrix;
}

Dense zipfian_matrix(TmScope *scope, int32_t rows, int32_t columns, uint64_t seed)
{
    Dense matrix = zero_matrix(scope, rows, columns);
    for (int32_t row = 0; row < rows; row++)
        for (int32_t column = 0; column < columns; column++)
            dense_row(matrix, row)[column] =
                random_cell(&seed, 1.0 / (rows - row) + 3.0 / (column + 1));
    return matrix;
}

Dense scaled_matrix(TmScope *scope, Dense matrix, double scale)
{
    Dense scaled = zero_matrix(scope, matrix.rows, matrix.columns);
    for (size_t i = 0; i < dense_size(matrix); i++)
        scaled.values[i] = (float)(matrix.values[i] * scale);
    return scaled;
}

static double product_cell(Dense w, Dense h, int32_t row, int32_t column)
{
    double sum = 0;
    for (int32_t topic = 0; topic < w.columns; topic++)
        sum += (double)dense_row(w, row)[topic] * dense_row(h, column)[topic];
    return sum;
}

Dense product_matrix(TmScope *scope, Dense w, Dense h)
{
    Dense product = zero_matrix(scope, w.rows, h.rows);
    for (int32_t row = 0; row < w.rows; row++)
        for (int32_t column = 0; column < h.rows; column++)
            dense_row(product, row)[column] = (float)product_cell(w, h, row, column);
    return product;
}

TmCsr sparse_form(TmScope *scope, Dense matrix)
{
    TmCsr sparse;
    CHECK_OK(
        tm_csr_allocate(scope, matrix.rows, matrix.columns, (int64_t)dense_size(matrix), &sparse));
    int64_t cells = 0;
    for (int32_t row = 0; row < matrix.rows; row++) {
        for (int32_t column = 0; column < matrix.columns; column++) {
            sparse.indices[cells] = column;
            sparse.values[cells] = dense_row(matrix, row)[column];
            cells += sparse.values[cells] != 0;
        }
        sparse.starts[row + 1] = cells;
    }
    return sparse;
}

double frobenius_norm(Dense matrix)
{
    double squares = 0;
    for (size_t i = 0; i < dense_size(matrix); i++)
        squares += (double)matrix.values[i] * matrix.values[i];
    return sqrt(squares);
}

double squared_row_error(Dense v, Dense w, Dense h, int32_t row)
{
    double squares = 0;
    for (int32_t column = 0; column < v.columns; column++) {
        double difference = dense_row(v, row)[column] - product_cell(w, h, row, column);
        squares += difference * difference;
    }
    return squares;
}

bool same_bits(Dense a, Dense b)
{
    return dense_size(a) == dense_size(b) &&
           memcmp(a.values, b.values, dense_size(a) * sizeof(float)) == 0;
}
