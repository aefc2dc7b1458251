/* What the join's forms have in common. */
#ifndef TM_JOIN_JOIN_RULES_H
#define TM_JOIN_JOIN_RULES_H

#include <math.h>

#include "core/join/join.h"

/*
 * Candidates are found with estimates: sums of products without their low TM_WEIGHT_BITS bits,
 * which fit 32 bits. This is the least estimate that can stand for a sum that reaches `threshold`.
 */
static inline uint32_t tm_least_estimate(TmSimilarity threshold)
{
    uint32_t low = 0, high = UINT32_C(1) << TM_WEIGHT_BITS;
    while (low < high) {
        uint32_t middle = low + (high - low + 1) / 2;
        if (tm_round_similarity((uint64_t)middle << TM_WEIGHT_BITS) < threshold)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

TM_SHARED TmSimilarity tm_estimated_similarity(uint64_t estimate)
{
    return tm_round_similarity(estimate << TM_WEIGHT_BITS);
}

/* An upper bound of a norm, such that the product of two is on the scale of an estimate. */
static inline uint16_t tm_head_norm(uint64_t squares)
{
    if (squares == 0)
        return 0;
    /* Twice a unit vector's squares, which only a malformed request passes. */
    squares = TM_MIN(squares, UINT64_C(2) << (2 * TM_WEIGHT_BITS));
    return (uint16_t)(sqrt((double)(int64_t)squares) / (1 << (TM_WEIGHT_BITS / 2)) + 1.001);
}

/*
 * A posting is one word, since reading postings is what bounds the speed. It is twice a weight,
 * rounded up, with a row of a tile in the low bits: so as it stands it is too high, by less than
 * TM_POSTING_EXCESS.
 */
#define TM_POSTING_ROW_BITS 14
#define TM_POSTING_ROW_MASK ((UINT32_C(1) << TM_POSTING_ROW_BITS) - 1)
#define TM_POSTING_EXCESS (UINT32_C(2) << TM_POSTING_ROW_BITS)

TM_SHARED uint32_t tm_posting(uint32_t row, uint32_t weight)
{
    return ((2 * weight + TM_POSTING_ROW_MASK) & ~TM_POSTING_ROW_MASK) | row;
}

TM_SHARED uint32_t tm_posting_row(uint32_t posting)
{
    return posting & TM_POSTING_ROW_MASK;
}

/* What a posting adds to an estimate, rounded down. */
TM_SHARED uint32_t tm_posting_product(uint32_t posting, uint32_t weight)
{
    uint32_t doubled = 2 * weight;
    return (uint32_t)((uint64_t)posting * doubled >> (TM_WEIGHT_BITS + 2));
}

/* A neighbor as one number, which is the lower the earlier it stands in a list. */
#define TM_NEIGHBOR_ROW_BITS 31
#define TM_NEIGHBOR_BITS (TM_NEIGHBOR_ROW_BITS + 16)

TM_SHARED uint64_t tm_neighbor_key(TmSimilarity similarity, int32_t row)
{
    return (uint64_t)(TM_SIMILARITY_ONE - similarity) << TM_NEIGHBOR_ROW_BITS | (uint32_t)row;
}

TM_SHARED int32_t tm_neighbor_row(uint64_t key)
{
    return (int32_t)(key & INT32_MAX);
}

TM_SHARED TmSimilarity tm_neighbor_similarity(uint64_t key)
{
    return (TmSimilarity)(TM_SIMILARITY_ONE - (TmSimilarity)(key >> TM_NEIGHBOR_ROW_BITS));
}

#endif
