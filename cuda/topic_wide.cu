// The update of a factor with many topics. fit_rows multiplies it by the Gram matrix, and either
// makes the multiplicative update at once or leaves the product to hals_sweep.
#include "topic_solvers.cuh"

namespace gpu::topic
{
namespace
{

constexpr int PATCH_ROWS = 8;
// Two slices of a wider Gram matrix fit shared memory only if each is one quad deep.
constexpr int MAX_DEEP_SLICE_WIDTH = 512;
constexpr int THREADS = 128;
constexpr int WARPS = THREADS / WARP;
constexpr int BLOCKS_PER_PROCESSOR = 16;

// A block has whole rows. A thread has two quads, half a row apart, in each of PATCH_ROWS.
struct Tile {
    int across; // threads
    int down;

    __host__ __device__ explicit Tile(int width) : across(width / TM_LANES), down(BLOCK / across)
    {
    }

    __host__ __device__ int rows() const
    {
        return down * PATCH_ROWS;
    }

    // For each quad of depth, a slice has that quad of the tile's rows, and QUAD rows of the Gram
    // matrix.
    __host__ __device__ int slice_size(int depth) const
    {
        return depth * (rows() + QUAD * 2 * across);
    }
};

// Rows past the factor's end repeat its last.
template <int Depth>
__device__ void begin_slice(const Update &update, Tile tile, int first_quad, Quad *slice)
{
    int quads = 2 * tile.across;
    size_t first_row = size_t{blockIdx.x} * tile.rows();
    int last = static_cast<int>(update.factor.rows - first_row) - 1;
    const Quad *corner = quads_of(update.factor.values) + first_row * quads + first_quad;
    for (unsigned i = threadIdx.x; i < Depth * tile.rows(); i += BLOCK)
        __pipeline_memcpy_async(slice + i % Depth * tile.rows() + i / Depth,
                                corner + min(int(i / Depth), last) * quads + i % Depth,
                                sizeof(Quad));
    begin_copy(slice + Depth * tile.rows(), quads_of(update.gram) + first_quad * QUAD * quads,
               Depth * QUAD * quads);
}

struct Patch {
    Quad sums[PATCH_ROWS][2] = {};

    __device__ void add(Tile tile, const Quad *weights, const Quad *gram)
    {
        Quad overlaps[QUAD][2];
#pragma unroll
        for (int i = 0; i < 2 * QUAD; i++)
            overlaps[i / 2][i % 2] = gram[i * tile.across];
#pragma unroll
        for (int row = 0; row < PATCH_ROWS; row++) {
            Quad own = weights[row * tile.down];
#pragma unroll
            for (int i = 0; i < 2 * QUAD; i++)
                sums[row][i % 2].add(own[i / 2], overlaps[i / 2][i % 2]);
        }
    }

    __device__ void finish(const Update &update, Tile tile, int x, int y, Quad *fitted,
                           Moved &moved) const
    {
        Quad *weights = quads_of(update.factor.values);
#pragma unroll
        for (int half = 0; half < 2; half++) {
            int quad = x + half * tile.across;
            Quad lengths = diagonal_quad(update.gram, update.factor.width, quad);
#pragma unroll
            for (int i = 0; i < PATCH_ROWS; i++) {
                size_t row = size_t{blockIdx.x} * tile.rows() + y + i * tile.down;
                size_t at = row * 2 * tile.across + quad;
                if (row < update.factor.rows && fitted != nullptr)
                    fitted[at] = sums[i][half];
                else if (row < update.factor.rows)
                    weights[at] = multiplied(weights[at], quads_of(update.products)[at],
                                             sums[i][half], lengths, moved);
            }
        }
    }
};

template <int Depth>
__global__ void __launch_bounds__(BLOCK, 2) fit_rows(Update update, Quad *fitted)
{
    extern __shared__ Quad slices[];
    Tile tile(update.factor.width);
    int x = threadIdx.x % tile.across, y = threadIdx.x / tile.across, quads = 2 * tile.across;
    Patch patch;
    begin_slice<Depth>(update, tile, 0, slices);
    for (int next = Depth, turn = 0; next <= quads; next += Depth, turn ^= 1) {
        await_copies();
        if (next < quads)
            begin_slice<Depth>(update, tile, next, slices + (turn ^ 1) * tile.slice_size(Depth));
        const Quad *slice = slices + turn * tile.slice_size(Depth);
#pragma unroll
        for (int quad = 0; quad < Depth; quad++)
            patch.add(tile, slice + quad * tile.rows() + min(y, tile.down - 1),
                      slice + Depth * tile.rows() + quad * QUAD * quads + x);
    }
    Moved moved;
    if (y < tile.down)
        patch.finish(update, tile, x, y, fitted, moved);
    report<BLOCK>(moved, fitted == nullptr ? update.movements : nullptr);
}

// A change of one weight, made earlier in the row's sweep.
struct alignas(8) Move {
    int gram_row; // as an offset
    float step;
};

// A warp moves a row's topics in turn toward their best values, with a lane for each of WARP topics
// at a time. Most weights are zero and stay so; the warp skips straight to the next that moves.
__device__ void sweep_row(const Update &update, const float *fitted, size_t row, Move *moves,
                          Moved &moved)
{
    int width = update.factor.width, lane = threadIdx.x % WARP, move_count = 0;
    for (int first = 0; first < width; first += WARP) {
        bool present = first + lane < width;
        int topic = present ? first + lane : first;
        const float *overlaps = update.gram + topic;
        size_t at = row * width + topic;
        float squared_length = __ldg(overlaps + topic * width);
        float inverse = present ? step_inverse(update.rule, squared_length) : 0;
        float before = present ? update.factor.values[at] : 0, after = before;
        float slope = update.products[at] - fitted[at];
#pragma unroll 4
        for (int i = 0; i < move_count; i++)
            slope -= moves[i].step * __ldg(overlaps + moves[i].gram_row);

        for (int mover = -1;;) {
            float own_step = fmaxf(slope * inverse, -before);
            unsigned movers = __ballot_sync(ALL_LANES, lane > mover && own_step != 0);
            if (movers == 0)
                break;
            mover = __ffs(movers) - 1;
            Move move = {(first + mover) * width, __shfl_sync(ALL_LANES, own_step, mover)};
            slope -= move.step * __ldg(overlaps + move.gram_row);
            if (lane == mover) {
                after = before + move.step;
                moves[move_count] = move;
            }
            move_count++;
        }
        __syncwarp();
        if (present)
            update.factor.values[at] = after;
        moved.add(squared_length, before, after);
    }
}

__global__ void __launch_bounds__(THREADS) hals_sweep(Update update, const float *fitted)
{
    extern __shared__ Move all_moves[];
    Move *moves = all_moves + threadIdx.x / WARP * update.factor.width;
    Moved moved;
    for (size_t row = thread_number() / WARP; row < update.factor.rows; row += gridDim.x * WARPS)
        sweep_row(update, fitted, row, moves, moved);
    report<THREADS>(moved, update.movements);
}

} // namespace

unsigned wide_blocks(TmSolver solver, const TmPanel &factor)
{
    if (solver == TM_SOLVER_MU)
        return blocks_for(factor.rows, Tile(factor.width).rows());
    unsigned most = properties().multiProcessorCount * BLOCKS_PER_PROCESSOR;
    return TM_MIN(blocks_for(factor.rows, WARPS), most);
}

void update_wide(const Update &update, float *fitted)
{
    const TmPanel &factor = update.factor;
    bool is_hals = update.rule.solver == TM_SOLVER_HALS;
    int depth = factor.width <= MAX_DEEP_SLICE_WIDTH ? 2 : 1;
    auto kernel = depth == 2 ? fit_rows<2> : fit_rows<1>;
    size_t bytes = 2 * sizeof(Quad) * Tile(factor.width).slice_size(depth);
    kernel<<<wide_blocks(TM_SOLVER_MU, factor), BLOCK, bytes, stream()>>>(
        update, is_hals ? quads_of(fitted) : nullptr);
    bytes = WARPS * sizeof(Move) * factor.width;
    if (is_hals)
        hals_sweep<<<wide_blocks(TM_SOLVER_HALS, factor), THREADS, bytes, stream()>>>(update,
                                                                                      fitted);
}

} // namespace gpu::topic
