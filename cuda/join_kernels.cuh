// The join's kernels. A tile of queries has an inverted index, and one block takes each probe:
//
// 1. It adds the probe's products with the tile's rows into 32-bit estimates in shared memory.
//    Warps take the postings in chunks of one size, since a few terms have most of them.
// 2. At first it leaves out the head: the tile's frequent terms, which add at most the product of
//    two rows' norms in them. The head is added only if that bound leaves too many candidates.
// 3. Everything in a bound is rounded up, so only rows whose bounds reach the threshold can be
//    neighbors. A warp takes the exact sum of each of those from the two rows' cells.
// 4. The pairs go to a sink, which is that of join_lists.cuh or join_pairs.cuh.
#ifndef TM_CUDA_JOIN_KERNELS_CUH
#define TM_CUDA_JOIN_KERNELS_CUH

#include <cub/block/block_scan.cuh>

#include "core/join/join_rules.h"

namespace join
{

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = ~0U;
constexpr int THREADS = 256;
constexpr int PROBE_THREADS = 512;
// These GPUs have the shared memory for four probes at once, if registers are spared.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900
constexpr int PROBE_BLOCKS = 4;
#else
constexpr int PROBE_BLOCKS = 2;
#endif
constexpr int POSTINGS_PER_LANE = 4;
constexpr int CHUNK = WARP * POSTINGS_PER_LANE;

// Its estimates fit the 48 kB of shared memory that every GPU gives a block.
constexpr int TILE_ROWS = 10240;
static_assert(TILE_ROWS <= 1 << TM_POSTING_ROW_BITS);

// Terms fall into bands by their number of rows. The head is the first bands, as many as keep the
// bound of two typical rows within HEAD_SHARE of the threshold.
constexpr int BANDS = 32;
constexpr int BANDS_PER_OCTAVE = 3;
constexpr float HEAD_SHARE = 0.35F;
constexpr int MAX_CANDIDATES = 32;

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

struct Head {
    unsigned long long squares[BANDS]; // of all the tile's cells, by band
    alignas(ushort4) uint16_t norms[TILE_ROWS];
    uint32_t least_rows; // of a term in the head
};

struct Tile {
    Rows rows;
    int32_t first_row;
    int32_t row_count;
    uint32_t *term_starts; // columns + 1
    uint32_t *postings;
    Head *head;

    __device__ uint32_t rows_with(int32_t term) const
    {
        return term_starts[term + 1] - term_starts[term];
    }
};

// Which pairs are looked for.
struct Rule {
    uint32_t least_estimate;
    TmSimilarity threshold;
    bool earlier_only;
};

__device__ inline uint32_t thread_number()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

template <typename T> __device__ T warp_sum(T value)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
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

// On the scale of an estimate, as is the product of two norms.
__device__ inline uint32_t square_of(uint32_t weight)
{
    return static_cast<uint32_t>(uint64_t{weight} * weight >> TM_WEIGHT_BITS) + 1;
}

__device__ inline uint32_t norm_of(uint32_t squares)
{
    return __float2uint_ru(__fsqrt_ru(__uint2float_ru(squares)));
}

__global__ void weigh_bands(Tile tile)
{
    __shared__ uint32_t squares[BANDS];
    if (threadIdx.x < BANDS)
        squares[threadIdx.x] = 0;
    __syncthreads();
    Row row = tile.rows[tile.first_row + blockIdx.x];
    for (uint32_t i = threadIdx.x; i < row.length; i += blockDim.x) {
        float rarity =
            static_cast<float>(tile.row_count) / static_cast<float>(tile.rows_with(row.indices[i]));
        int band = static_cast<int>(BANDS_PER_OCTAVE * __log2f(rarity));
        atomicAdd(&squares[max(0, min(band, BANDS - 1))], square_of(row.weights[i]));
    }
    __syncthreads();
    if (threadIdx.x < BANDS && squares[threadIdx.x] != 0)
        atomicAdd(&tile.head->squares[threadIdx.x], squares[threadIdx.x]);
}

// By one thread.
__global__ void choose_head(Tile tile, uint32_t least_estimate)
{
    auto rows = static_cast<float>(tile.row_count);
    float room = HEAD_SHARE * static_cast<float>(least_estimate) * rows;
    int depth = 0;
    for (; depth < BANDS - 1; depth++) {
        room -= static_cast<float>(tile.head->squares[depth]);
        if (room < 0)
            break;
    }
    tile.head->least_rows =
        static_cast<uint32_t>(rows * exp2f(-static_cast<float>(depth) / BANDS_PER_OCTAVE)) + 1;
}

// A warp to a row.
__global__ void measure_heads(Tile tile)
{
    uint32_t query = thread_number() / WARP;
    if (query >= tile.row_count)
        return;
    Row row = tile.rows[tile.first_row + query];
    uint32_t squares = 0, least_rows = tile.head->least_rows;
    for (uint32_t i = threadIdx.x % WARP; i < row.length; i += WARP)
        if (tile.rows_with(row.indices[i]) >= least_rows)
            squares += square_of(row.weights[i]);
    tile.head->norms[query] = norm_of(warp_sum(squares));
}

// The postings of as many of a probe's cells as the block has threads.
struct Lists {
    using Scan = cub::BlockScan<uint32_t, PROBE_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    Scan::TempStorage scan;
    uint32_t chunk_ends[PROBE_THREADS + WARP];
    uint32_t ends[PROBE_THREADS];
    uint32_t origins[PROBE_THREADS]; // where chunk 0 would start, if it were this list's
    uint32_t omitted_squares;        // of all the probe's cells that were left out
};

enum class Part {
    HEAD,
    TAIL
};

// Returns the number of chunks.
__device__ inline uint32_t find_lists(const Tile &tile, const Row &probe, uint32_t first_cell,
                                      Part part, Lists &lists)
{
    uint32_t start = 0, end = 0;
    if (first_cell + threadIdx.x < probe.length) {
        int32_t term = probe.indices[first_cell + threadIdx.x];
        start = tile.term_starts[term];
        end = tile.term_starts[term + 1];
        bool in_head = end - start >= tile.head->least_rows;
        if (in_head && part == Part::TAIL)
            atomicAdd(&lists.omitted_squares, square_of(probe.weights[first_cell + threadIdx.x]));
        if (in_head != (part == Part::HEAD))
            end = start;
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

__device__ inline void add_part(const Tile &tile, const Row &probe, Part part, Lists &lists,
                                uint32_t *estimates)
{
    for (uint32_t first_cell = 0; first_cell < probe.length; first_cell += PROBE_THREADS) {
        uint32_t chunks = find_lists(tile, probe, first_cell, part, lists);
        __syncthreads();
        add_lists(tile.postings, probe.weights + first_cell, lists, chunks, estimates);
        __syncthreads();
    }
}

// The highest bound among this thread's share of the rows, which it takes four at a time.
__device__ inline uint32_t highest_bound(const Tile &tile, const uint32_t *estimates, uint32_t norm)
{
    uint32_t highest = 0;
    for (uint32_t i = threadIdx.x; 4 * i < tile.row_count; i += PROBE_THREADS) {
        uint4 sums = reinterpret_cast<const uint4 *>(estimates)[i];
        ushort4 norms = reinterpret_cast<const ushort4 *>(tile.head->norms)[i];
        highest = max(highest, max(sums.x + norm * norms.x, sums.y + norm * norms.y));
        highest = max(highest, max(sums.z + norm * norms.z, sums.w + norm * norms.w));
    }
    return highest;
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
    return tm_round_similarity(warp_sum(sum));
}

// By a whole warp, each lane with one query.
template <typename Sink>
__device__ inline void verify(const Tile &tile, Rule rule, const Sink &sink, const Row &probe,
                              int32_t row, uint32_t query, uint32_t bound)
{
    uint32_t lane = threadIdx.x % WARP;
    int32_t query_row = tile.first_row + static_cast<int32_t>(query);
    bool candidate = bound >= rule.least_estimate &&
                     (rule.earlier_only ? row < query_row : row != query_row) &&
                     sink.wants(query_row, row, tm_estimated_similarity(bound));

    TmSimilarity similarity = 0;
    for (unsigned left = __ballot_sync(ALL_LANES, candidate); left != 0; left &= left - 1) {
        uint32_t owner = __ffs(left) - 1;
        TmSimilarity exact = exact_similarity(probe, tile.rows[query_row - lane + owner]);
        if (lane == owner)
            similarity = exact;
    }
    sink.take(candidate && similarity >= rule.threshold, query_row, row, similarity);
}

template <typename Sink>
__global__ void __launch_bounds__(PROBE_THREADS, PROBE_BLOCKS)
    probe_tile(Tile tile, Rows probes, int32_t first_probe, Rule rule, Sink sink)
{
    alignas(uint4) __shared__ uint32_t estimates[TILE_ROWS];
    __shared__ Lists lists;
    uint32_t padded_rows = (tile.row_count + WARP - 1) / WARP * WARP;
    for (uint32_t i = threadIdx.x; i < padded_rows / 4; i += PROBE_THREADS)
        reinterpret_cast<uint4 *>(estimates)[i] = {};
    if (threadIdx.x == 0)
        lists.omitted_squares = 0;
    if (__syncthreads_or(threadIdx.x == 0 && sink.has_overflowed()))
        return;

    int32_t row = first_probe + static_cast<int32_t>(blockIdx.x);
    Row probe = probes[row];
    add_part(tile, probe, Part::TAIL, lists, estimates);
    uint32_t norm = norm_of(lists.omitted_squares);
    int candidates =
        __syncthreads_count(highest_bound(tile, estimates, norm) >= rule.least_estimate);
    if (candidates == 0)
        return;
    if (candidates > MAX_CANDIDATES && norm != 0) {
        add_part(tile, probe, Part::HEAD, lists, estimates);
        norm = 0;
    }
    for (uint32_t query = threadIdx.x; query < padded_rows; query += PROBE_THREADS) {
        uint32_t bound = estimates[query] + norm * tile.head->norms[query];
        if (__any_sync(ALL_LANES, bound >= rule.least_estimate))
            verify(tile, rule, sink, probe, row, query, bound);
    }
}

} // namespace join

#endif
