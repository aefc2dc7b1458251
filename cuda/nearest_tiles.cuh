// The nearest operation's dot products, on tensor cores.
//
// Vectors are packed in the order in which the instruction wants them in registers. A fragment is
// 32 dimensions of 16 vectors, of which each lane of a warp loads 16 bytes. A tile is 128 vectors,
// stored as a run of slices, and a slice is the fragments that hold the same dimensions.
//
// A block multiplies one tile of queries with a run of tiles of candidates. Each warp has queries
// of its own, which it reads through the first-level cache. The candidates are the same for all
// warps, and pass through shared memory a slice at a time.
#ifndef TM_CUDA_NEAREST_TILES_CUH
#define TM_CUDA_NEAREST_TILES_CUH

#include "runtime.cuh"

namespace gpu::nearest
{

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = ~0U;
// Four lanes in a row hold the values, and then the products, of the same vectors.
constexpr int QUAD = 4;
constexpr int QUADS = WARP / QUAD;

constexpr int TILE = 128;
constexpr int FRAGMENT_VECTORS = 16;
constexpr int SLICE_DIMENSIONS = 32;
constexpr int SLICE_FRAGMENTS = TILE / FRAGMENT_VECTORS;
constexpr int SLICE_SHARES = SLICE_FRAGMENTS * WARP;
constexpr int WARP_FRAGMENTS = 2;
constexpr int THREADS = SLICE_FRAGMENTS / WARP_FRAGMENTS * WARP;
// Slices in shared memory. With the lists they take 32 kB, so that two blocks fit on sm_75.
constexpr int STAGES = 4;

// A lane's part of a fragment: 8 dimensions of its quad's vector, and of the vector QUADS later.
// Of candidates the first is in x and y, and of queries in x and z.
using Share = uint4;

// A lane has the products of LANE_QUERIES queries, QUADS apart, with LANE_CANDIDATES candidates.
constexpr int LANE_QUERIES = 2 * WARP_FRAGMENTS;
constexpr int LANE_CANDIDATES = TILE / QUAD;
using Products = int32_t[LANE_QUERIES][LANE_CANDIDATES];

// Where in a tile the candidate of this lane's first product is.
__device__ inline int lane_candidate()
{
    return static_cast<int>(threadIdx.x % QUAD * 2);
}

// How far after that one the candidate of another product is.
__device__ constexpr int candidate_offset(unsigned product)
{
    return static_cast<int>(product / 2 * QUADS + product % 2);
}

// Where among the block's queries one of this lane's is.
__device__ inline int query_of(int query)
{
    int thread = static_cast<int>(threadIdx.x);
    return (thread / WARP * LANE_QUERIES + query) * QUADS + thread % WARP / QUAD;
}

// Adds the products of a fragment of queries with half a fragment of candidates.
__device__ inline void multiply_add(Share queries, uint32_t low, uint32_t high, int32_t *upper,
                                    int32_t *lower)
{
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+r"(upper[0]), "+r"(upper[1]), "+r"(lower[0]), "+r"(lower[1])
        : "r"(queries.x), "r"(queries.y), "r"(queries.z), "r"(queries.w), "r"(low), "r"(high));
#else
    auto quarter = [](uint32_t query, uint32_t candidate, int32_t *sums) {
        asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+r"(sums[0]), "+r"(sums[1])
            : "r"(query), "r"(candidate));
    };
    quarter(queries.x, low, upper);
    quarter(queries.y, low, lower);
    quarter(queries.z, high, upper);
    quarter(queries.w, high, lower);
#endif
}

// Hands a block the slices of a run of tiles, while those after them are being fetched.
class SliceQueue
{
  public:
    __device__ SliceQueue(Share *stages, const Share *slices, int count)
        : stages_(stages), next_(slices + threadIdx.x), unfetched_(count)
    {
        for (int stage = 0; stage < STAGES - 1; stage++)
            fetch(stage);
    }

    // All threads call it together, once they are done with the slice before.
    __device__ const Share *take()
    {
#if __CUDA_ARCH__ >= 800
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
#endif
        __syncthreads();
        fetch(last_);
        last_ = last_ == STAGES - 1 ? 0 : last_ + 1;
        return stages_ + last_ * SLICE_SHARES;
    }

  private:
    __device__ void fetch(int stage)
    {
        Share *to = stages_ + stage * SLICE_SHARES + threadIdx.x;
        if (unfetched_-- > 0) {
#pragma unroll
            for (int i = 0; i < SLICE_SHARES; i += THREADS) {
#if __CUDA_ARCH__ >= 800
                auto address = static_cast<uint32_t>(__cvta_generic_to_shared(to + i));
                asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address),
                             "l"(next_ + i)
                             : "memory");
#else
                to[i] = next_[i];
#endif
            }
            next_ += SLICE_SHARES;
        }
#if __CUDA_ARCH__ >= 800
        asm volatile("cp.async.commit_group;" ::: "memory");
#endif
    }

    Share *stages_;
    const Share *next_;
    int unfetched_;
    int last_ = STAGES - 1;
};

// `queries` is this lane's share of its warp's first fragment.
__device__ inline void multiply_tile(const Share *queries, SliceQueue &candidates, int slices,
                                     Products &products)
{
#pragma unroll
    for (int query = 0; query < LANE_QUERIES; query++)
#pragma unroll
        for (int i = 0; i < LANE_CANDIDATES; i++)
            products[query][i] = 0;

    for (int slice = 0; slice < slices; slice++, queries += SLICE_SHARES) {
        // Asked for before the barrier, which hides some of the wait.
        Share own[WARP_FRAGMENTS];
#pragma unroll
        for (int i = 0; i < WARP_FRAGMENTS; i++)
            own[i] = __ldg(queries + i * WARP);
        const Share *shares = candidates.take() + threadIdx.x % WARP;
#pragma unroll
        for (int fragment = 0; fragment < SLICE_FRAGMENTS; fragment++) {
            Share other = shares[fragment * WARP];
#pragma unroll
            for (int i = 0; i < WARP_FRAGMENTS; i++) {
                int32_t *upper = &products[2 * i][4 * fragment];
                int32_t *lower = &products[2 * i + 1][4 * fragment];
                multiply_add(own[i], other.x, other.y, upper, lower);
                multiply_add(own[i], other.z, other.w, upper + 2, lower + 2);
            }
        }
    }
}

} // namespace gpu::nearest

#endif
