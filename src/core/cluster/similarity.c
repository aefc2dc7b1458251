/*
 * Values are first divided by the row's largest, so that no square overflows or vanishes and rows
 * in proportion get the same weights. The squares are added as integers, whose sum has no order.
 * Weights are rounded up: fixed point then never takes from a cosine, however long the rows are.
 */
#include "core/cluster/similarity.h"

#include <math.h>

void tm_fixed_weights(const float *values, int32_t length, uint32_t *weights)
{
    double largest = 0;
    for (int32_t i = 0; i < length; i++)
        largest = TM_MAX(largest, values[i]);

    unsigned __int128 squares = 0;
    for (int32_t i = 0; i < length; i++) {
        double share = values[i] / largest;
        squares += (uint64_t)(int64_t)(share * share * 0x1p62);
    }

    double scale = (1 << TM_WEIGHT_BITS) / sqrt((double)squares * 0x1p-62);
    for (int32_t i = 0; i < length; i++) {
        double weight = values[i] / largest * scale;
        int32_t whole = (int32_t)weight;
        weights[i] = (uint32_t)whole + (whole < weight);
    }
}
