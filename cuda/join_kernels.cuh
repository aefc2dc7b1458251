// The join's kernels. A tile of queries has an inverted index, and one block takes each probe:
//
// 1. It adds the probe's products with the tile's rows into 32-bit estimates in shared memory.
//    Warps take the postings in chunks of one size, since a few terms have most of them.
// 2. Everything in an estimate is rounded up, so only rows whose estimates reach the threshold can
//    be neighbors. A warp takes the exact sum of each of those from the two rows' cells.
#ifndef TM_CUDA_JOIN_KERNELS_CUH
#define TM_CUDA_JOIN_KERNELS_CUH

#include <cub/block/block_scan.cuh>

#include "core/cluster/join_rules.h"

namespace join
{

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = ~0U;
constexpr int THREADS = 256;
constexpr int PROBE_THREADS = 512;
constexpr int POSTINGS_PER_LANE = 4;
constexpr int CHUNK = WARP * POSTINGS_PER_LANE;

// Its estimates fit the 48 kB of shared memory that every GPU gives a block.
constexpr int TILE_ROWS = 10240;
static_assert(TILE_ROWS <= 1 << TM_POSTING_ROW_BITS);

// A pair is a query's place in its tile, above a neighbor's key.
constexpr int PAIR_BITS = TM_POSTING_ROW_BITS + TM_NEIGHBOR_BITS;

struct Row {
    uint32_t length;
    const int32_t *indices;
    const uint32_t *weights;
};

// A run of the request's rows in GPU memory.
struct Rows {
    int32_t first_row;
    int64_t first_cell;
    const int64_t *starts;
    const int32_t *indices;
    const uint32_t *weights;

    __device__ Row operator[](int32_t row) const
    {
        int64_t start = starts[row - first_row], end = starts[row - first_row + 1];
        return {static_cast<uint32_t>(end - start), indices + (start - first_cell),
                weights + (start - first_cell)};
    }
};

struct Tile {
    Rows rows;
    int32_t first_row;
    int32_t row_count;
    uint32_t *term_starts; // columns + 1
    uint32_t *postings;
};

// Where pairs go, and which are wanted.
struct Sink {
    uint64_t *pairs;
    uint32_t *count; // passes the capacity when pairs were lost
    uint32_t capacity;
    const uint64_t *bars; // for each query with a full list, its worst pair
    uint32_t least_estimate;
    TmSimilarity threshold;
    bool earlier_only;
};

__device__ inline uint64_t make_pair(uint32_t query, TmSimilarity similarity, int32_t row)
{
    return uint64_t{query} << TM_NEIGHBOR_BITS | tm_neighbor_key(similarity, row);
}

__device__ inline uint32_t query_of(uint64_t pair)
{
    return static_cast<uint32_t>(pair >> TM_NEIGHBOR_BITS);
}

__device__ inline uint32_t thread_number()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

template <typename T> __device__ uint32_t count_below(const T *sorted, uint32_t count, T value)
{
    uint32_t low = 0, high = count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (sorted[middle] < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

__global__ void count_postings(Tile tile)
{
    Row row = tile.rows[tile.first_row + blockIdx.x];
    for (uint32_t i = threadIdx.x; i < row.length; i += blockDim.x)
        atomicAdd(&tile.term_starts[row.indices[i]], 1);
}

// term_starts comes with the terms' ends.
__global__ void fill_postings(Tile tile)
{
    Row row = tile.rows[tile.first_row + blockIdx.x];
    for (uint32_t i = threadIdx.x; i < row.length; i += blockDim.x) {
        uint32_t place = atomicSub(&tile.term_starts[row.indices[i]], 1) - 1;
        tile.postings[place] = tm_posting(blockIdx.x, row.weights[i]);
    }
}

// The postings of as many of a probe's cells as the block has threads.
struct Lists {
    using Scan = cub::BlockScan<uint32_t, PROBE_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    Scan::TempStorage scan;
    uint32_t chunk_ends[PROBE_THREADS + WARP];
    uint32_t ends[PROBE_THREADS];
    uint32_t origins[PROBE_THREADS]; // where chunk 0 would start, if it were this list's
};

// Returns the number of chunks.
__device__ inline uint32_t find_lists(const Tile &tile, const Row &probe, uint32_t first_cell,
                                      Lists &lists)
{
    uint32_t start = 0, end = 0;
    if (first_cell + threadIdx.x < probe.length) {
        int32_t term = probe.indices[first_cell + threadIdx.x];
        start = tile.term_starts[term];
        end = tile.term_starts[term + 1];
    }
    uint32_t chunks = (end - start + CHUNK - 1) / CHUNK, before = 0, total = 0;
    Lists::Scan(lists.scan).ExclusiveSum(chunks, before, total);
    lists.chunk_ends[threadIdx.x] = before + chunks;
    if (threadIdx.x < WARP)
        lists.chunk_ends[PROBE_THREADS + threadIdx.x] = total;
    lists.ends[threadIdx.x] = end;
    lists.origins[threadIdx.x] = start - before * CHUNK;
    return total;
}

__device__ inline void add_lists(const uint32_t *__restrict__ postings, const uint32_t *weights,
                                 const Lists &lists, uint32_t chunks, uint32_t *estimates)
{
    uint32_t lane = threadIdx.x % WARP, list = 0;
    for (uint32_t chunk = threadIdx.x / WARP; chunk < chunks; chunk += PROBE_THREADS / WARP) {
        uint32_t passed;
        do {
            passed = __popc(__ballot_sync(ALL_LANES, lists.chunk_ends[list + lane] <= chunk));
            list += passed;
        } while (passed == WARP);

        uint32_t first = lists.origins[list] + chunk * CHUNK + lane;
        int32_t left = static_cast<int32_t>(lists.ends[list] - first);
        uint32_t weight = weights[list];
        const uint32_t *own = postings + first;
        uint32_t loaded[POSTINGS_PER_LANE];
#pragma unroll
        for (int i = 0; i < POSTINGS_PER_LANE; i++)
            loaded[i] = i * WARP < left ? own[i * WARP] : 0;
#pragma unroll
        for (int i = 0; i < POSTINGS_PER_LANE; i++)
            if (i * WARP < left)
                atomicAdd(&estimates[tm_posting_row(loaded[i])],
                          tm_posting_product(loaded[i], weight) + 1);
    }
}

// By a whole warp.
__device__ inline TmSimilarity exact_similarity(const Row &one, const Row &other)
{
    Row shorter = one.length <= other.length ? one : other;
    Row longer = one.length <= other.length ? other : one;
    uint64_t sum = 0;
    for (uint32_t i = threadIdx.x % WARP; i < shorter.length; i += WARP) {
        int32_t term = shorter.indices[i];
        // Near-copies come in floods, and have most terms in the same places.
        uint32_t place =
            longer.indices[i] == term ? i : count_below(longer.indices, longer.length, term);
        if (place < longer.length && longer.indices[place] == term)
            sum += uint64_t{shorter.weights[i]} * longer.weights[place];
    }
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(ALL_LANES, sum, distance);
    return tm_round_similarity(sum);
}

// By a whole warp, each lane with one query.
__device__ inline void verify(const Tile &tile, const Sink &sink, const Row &probe, int32_t row,
                              uint32_t query, uint32_t estimate)
{
    uint32_t lane = threadIdx.x % WARP;
    int32_t query_row = tile.first_row + static_cast<int32_t>(query);
    bool candidate = estimate >= sink.least_estimate &&
                     (sink.earlier_only ? row < query_row : row != query_row) &&
                     make_pair(query, tm_estimated_similarity(estimate), row) < sink.bars[query];

    TmSimilarity similarity = 0;
    for (unsigned left = __ballot_sync(ALL_LANES, candidate); left != 0; left &= left - 1) {
        uint32_t owner = __ffs(left) - 1;
        TmSimilarity exact = exact_similarity(probe, tile.rows[query_row - lane + owner]);
        if (lane == owner)
            similarity = exact;
    }

    uint64_t pair = make_pair(query, similarity, row);
    if (candidate && similarity >= sink.threshold && pair < sink.bars[query]) {
        uint32_t place = atomicAdd(sink.count, 1);
        if (place < sink.capacity)
            sink.pairs[place] = pair;
    }
}

__global__ void __launch_bounds__(PROBE_THREADS)
    probe_tile(Tile tile, Rows probes, int32_t first_probe, Sink sink)
{
    __shared__ uint32_t estimates[TILE_ROWS];
    __shared__ Lists lists;
    uint32_t padded_rows = (tile.row_count + WARP - 1) / WARP * WARP;
    for (uint32_t query = threadIdx.x; query < padded_rows; query += PROBE_THREADS)
        estimates[query] = 0;
    // A launch that has lost pairs will be repeated, so the rest of it is of no use.
    if (__syncthreads_or(threadIdx.x == 0 && __ldcv(sink.count) > sink.capacity))
        return;

    int32_t row = first_probe + static_cast<int32_t>(blockIdx.x);
    Row probe = probes[row];
    for (uint32_t first_cell = 0; first_cell < probe.length; first_cell += PROBE_THREADS) {
        uint32_t chunks = find_lists(tile, probe, first_cell, lists);
        __syncthreads();
        add_lists(tile.postings, probe.weights + first_cell, lists, chunks, estimates);
        __syncthreads();
    }
    for (uint32_t query = threadIdx.x; query < padded_rows; query += PROBE_THREADS)
        if (__any_sync(ALL_LANES, estimates[query] >= sink.least_estimate))
            verify(tile, sink, probe, row, query, estimates[query]);
}

// Flags the first `cap` of each query's sorted pairs, and makes the last of those its bar.
__global__ void flag_best(const uint64_t *pairs, uint32_t count, uint32_t cap, bool *kept,
                          uint64_t *bars)
{
    uint32_t i = thread_number();
    if (i >= count)
        return;
    uint32_t query = query_of(pairs[i]);
    kept[i] = i < cap || query_of(pairs[i - cap]) != query;
    if (kept[i] && i + 1 >= cap && query_of(pairs[i + 1 - cap]) == query)
        bars[query] = pairs[i];
}

__global__ void unpack_pairs(const uint64_t *pairs, uint32_t count, uint32_t queries,
                             int64_t earlier_pairs, int64_t *ends, int32_t *rows,
                             TmSimilarity *similarities)
{
    uint32_t i = thread_number();
    if (i < queries)
        ends[i] = earlier_pairs + count_below(pairs, count, uint64_t{i + 1} << TM_NEIGHBOR_BITS);
    if (i < count) {
        rows[i] = tm_neighbor_row(pairs[i]);
        similarities[i] = tm_neighbor_similarity(pairs[i]);
    }
}

} // namespace join

#endif
