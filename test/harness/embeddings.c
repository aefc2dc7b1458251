#include "harness/embeddings.h"

#include <stdlib.h>

#include "harness/check.h"

typedef struct Neighbor {
    int32_t row;
    int32_t product;
} Neighbor;

TmNearestRequest random_embeddings(TmScope *scope, int32_t rows, int32_t dimensions,
                                   int32_t neighbors, int least, int most)
{
    TmNearestRequest request = {rows, dimensions, neighbors};
    uint64_t seed = (uint64_t)rows * TM_MAX_DIMENSIONS + (uint64_t)dimensions;
    CHECK_OK(TM_NEW(scope, request.values, (size_t)rows * dimensions));
    for (size_t i = 0; i < (size_t)rows * dimensions; i++)
        request.values[i] = (int8_t)(least + random_below(&seed, most - least + 1));
    return request;
}

TmNearestRequest extreme_embeddings(TmScope *scope, int32_t rows, int32_t dimensions,
                                    int32_t neighbors)
{
    TmNearestRequest request = random_embeddings(scope, rows, dimensions, neighbors, 0, 3);
    for (size_t i = 0; i < (size_t)rows * dimensions; i++)
        request.values[i] = request.values[i] < (int)(i / dimensions % 5) ? INT8_MAX : INT8_MIN;
    return request;
}

static int by_rank(const void *one, const void *other)
{
    const Neighbor *a = one, *b = other;
    return a->product != b->product ? b->product - a->product : a->row - b->row;
}

/* Sorts all the other rows. */
static void brute_force(const TmNearestRequest *request, int32_t row, Neighbor *others)
{
    size_t dimensions = (size_t)request->dimensions, count = 0;
    for (int32_t other = 0; other < request->rows; other++) {
        const int8_t *a = request->values + row * dimensions;
        const int8_t *b = request->values + other * dimensions;
        int32_t product = 0;
        for (size_t i = 0; i < dimensions; i++)
            product += a[i] * b[i];
        if (other != row)
            others[count++] = (Neighbor){other, product};
    }
    qsort(others, count, sizeof *others, by_rank);
}

void check_nearest(TmScope *scope, const TmNearestRequest *request, TmNearest nearest,
                   int32_t stride)
{
    Neighbor *others;
    CHECK_OK(TM_NEW(scope, others, request->rows));
    for (int32_t row = request->rows - 1; row >= 0; row -= stride) {
        brute_force(request, row, others);
        for (int32_t i = 0; i < request->neighbors; i++) {
            size_t place = (size_t)row * request->neighbors + i;
            Neighbor expected = i < request->rows - 1 ? others[i] : (Neighbor){-1, 0};
            CHECK_THAT(nearest.rows[place] == expected.row &&
                           nearest.products[place] == expected.product,
                       "%d x %d, row %d, neighbor %d: %d with %d, not %d with %d", request->rows,
                       request->dimensions, row, i, nearest.rows[place], nearest.products[place],
                       expected.row, expected.product);
        }
    }
    tm_free(others);
}
