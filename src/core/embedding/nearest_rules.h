/* What the CPU and CUDA forms of the nearest operation share. */
#ifndef TM_EMBEDDING_NEAREST_RULES_H
#define TM_EMBEDDING_NEAREST_RULES_H

#include "core/embedding/nearest.h"

TM_BEGIN_C

/*
 * A neighbor as one number, which is greater for a better one. No two neighbors of a row have the
 * same rank, so the best ones do not depend on the order in which they are found.
 */
typedef int64_t TmRank;

/* Below every real product, which lies within ±128² × TM_MAX_DIMENSIONS. */
#define TM_NO_PRODUCT (-(1 << 30))

TM_SHARED TmRank tm_rank(int32_t product, int32_t row)
{
    return (TmRank)((uint64_t)(uint32_t)product << 32 | (uint32_t)~row);
}

TM_SHARED int32_t tm_rank_product(TmRank rank)
{
    return (int32_t)(rank >> 32);
}

TM_SHARED int32_t tm_rank_row(TmRank rank)
{
    return ~(int32_t)rank;
}

/*
 * A row's list has TM_MAX_NEAREST falling ranks. The places that are not asked for come first and
 * cannot be beaten, so the rank to beat is always the last.
 */
TM_SHARED TmRank tm_starting_rank(int place, int32_t neighbors)
{
    return place < TM_MAX_NEAREST - neighbors ? INT64_MAX : tm_rank(TM_NO_PRODUCT, -1);
}

/* Writes one neighbor of the result, from its row's list among `lists`. */
TM_SHARED void tm_report_neighbor(const TmRank *lists, size_t row, int32_t neighbor,
                                  int32_t neighbors, TmNearest nearest)
{
    TmRank rank = lists[(row + 1) * TM_MAX_NEAREST - neighbors + neighbor];
    nearest.rows[row * neighbors + neighbor] = tm_rank_row(rank);
    nearest.products[row * neighbors + neighbor] =
        tm_rank_row(rank) >= 0 ? tm_rank_product(rank) : 0;
}

/* Checks the request and allocates the result. */
TmStatus tm_begin_nearest(TmScope *scope, const TmNearestRequest *request, TmNearest *nearest);

TM_END_C

#endif
