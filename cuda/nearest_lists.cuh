// Moves the best of a tile's products from registers to their queries' lists in shared memory.
//
// A query's products are spread over a quad, which alone writes its list. Each lane finds its
// greatest product, and mostly that is all, since none beats the list's last. Otherwise the lanes
// take their greatest out, the quad inserts those, best first, and they look again.
#ifndef TM_CUDA_NEAREST_LISTS_CUH
#define TM_CUDA_NEAREST_LISTS_CUH

#include "core/embedding/nearest_rules.h"
#include "nearest_tiles.cuh"

namespace gpu::nearest
{

// In place of a product that has been taken out, or is not one with another row.
constexpr int32_t STRUCK = INT32_MIN;
constexpr int LANE_RANKS = TM_MAX_NEAREST / QUAD;

using QueryProducts = int32_t[LANE_CANDIDATES];

__device__ inline int32_t greatest(const QueryProducts &products)
{
    // Two chains, so that neither waits for its last step.
    int32_t even = products[0], odd = products[1];
#pragma unroll
    for (int i = 2; i < LANE_CANDIDATES; i += 2) {
        even = max(even, products[i]);
        odd = max(odd, products[i + 1]);
    }
    return max(even, odd);
}

// Strikes the products that equal `product`, and returns a bit for each.
__device__ inline uint32_t take_out(QueryProducts &products, int32_t product)
{
    uint32_t places = 0;
#pragma unroll
    for (int i = 0; i < LANE_CANDIDATES; i++)
        if (products[i] == product) {
            places |= 1U << i;
            products[i] = STRUCK;
        }
    return places;
}

__device__ inline TmRank best_of_quad(TmRank rank)
{
    for (int distance = 1; distance < QUAD; distance *= 2) {
        TmRank other = __shfl_xor_sync(ALL_LANES, rank, distance);
        rank = TM_MAX(rank, other);
    }
    return rank;
}

// Each lane has a part of the list. Returns the list's last rank, which a lesser one leaves as is.
__device__ inline TmRank insert(TmRank (&part)[LANE_RANKS], TmRank rank)
{
    TmRank before = __shfl_up_sync(ALL_LANES, part[LANE_RANKS - 1], 1, QUAD);
    bool beats_before = threadIdx.x % QUAD != 0 && rank > before;
#pragma unroll
    for (TmRank &own : part) {
        TmRank old = own;
        bool beats = rank > old;
        own = beats_before ? before : beats ? rank : old;
        before = old;
        beats_before = beats;
    }
    return __shfl_sync(ALL_LANES, part[LANE_RANKS - 1], QUAD - 1, QUAD);
}

// `floor` is the product of the list's last rank. Tiles come by rising row, so a tie with a rank
// from an earlier tile loses. This lane's ranks lie THREADS apart from `stored` on.
__device__ inline void keep_best(QueryProducts &products, int32_t first_row, TmRank *stored,
                                 int32_t &floor)
{
    int32_t product = greatest(products);
    if (!__any_sync(ALL_LANES, product > floor))
        return;
    TmRank part[LANE_RANKS];
#pragma unroll
    for (int i = 0; i < LANE_RANKS; i++)
        part[i] = stored[i * THREADS];

    int32_t old_floor = floor;
    do {
        uint32_t places = take_out(products, product);
        auto next_rank = [&] {
            // The top bit keeps the place in range when none is left.
            int offset = candidate_offset(__ffs(places | 1U << 31) - 1);
            return tm_rank(places != 0 ? product : STRUCK, first_row + lane_candidate() + offset);
        };
        TmRank rank = next_rank(), last;
        do {
            TmRank best = best_of_quad(rank);
            last = insert(part, best);
            if (rank == best)
                places &= places - 1;
            rank = next_rank();
        } while (__any_sync(ALL_LANES, rank > last));
        floor = tm_rank_product(last);
        product = greatest(products);
    } while (__any_sync(ALL_LANES, product >= floor && product > old_floor));

#pragma unroll
    for (int i = 0; i < LANE_RANKS; i++)
        stored[i * THREADS] = part[i];
}

} // namespace gpu::nearest

#endif
