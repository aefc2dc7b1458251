#include "topic_solvers.cuh"

#include <cub/block/block_reduce.cuh>

namespace gpu::topic
{
namespace
{

constexpr int THREADS = 128;
constexpr int WARPS = THREADS / WARP;
constexpr int BLOCKS_PER_PROCESSOR = 16;

// A thread's share of a TmMovement.
struct Moved {
    float change = 0;
    float size = 0;

    __device__ void add(float squared_length, float before, float after)
    {
        change += squared_length * (after - before) * (after - before);
        size += squared_length * after * after;
    }

    __device__ Moved operator+(const Moved &other) const
    {
        return {change + other.change, size + other.size};
    }
};

__device__ void report(Moved moved, TmMovement *movements)
{
    using Reduce = cub::BlockReduce<Moved, THREADS>;
    __shared__ Reduce::TempStorage storage;
    if (movements == nullptr)
        return;
    moved = Reduce(storage).Sum(moved);
    if (threadIdx.x == 0)
        movements[blockIdx.x] = {moved.change, moved.size};
}

__device__ void multiply_weight(float &weight, float product, float fitted, float squared_length,
                                Moved &moved)
{
    float updated = fitted > 0 && squared_length > TM_DEAD_TOPIC ? weight * product / fitted : 0;
    moved.add(squared_length, weight, updated);
    weight = updated;
}

// The grid's step is whole rows, so that a thread keeps to the same four topics.
__global__ void __launch_bounds__(THREADS) multiplicative_step(Update update)
{
    unsigned width = update.factor.width, quads = width / 4;
    unsigned thread = blockIdx.x * THREADS + threadIdx.x,
             step = gridDim.x * THREADS / quads * quads;
    const float *diagonal = update.gram + thread % quads * 4 * (width + 1);
    float4 lengths = {diagonal[0], diagonal[width + 1], diagonal[2 * (width + 1)],
                      diagonal[3 * (width + 1)]};
    auto *weights = reinterpret_cast<float4 *>(update.factor.values);
    size_t count = thread < step ? size_t{quads} * update.factor.rows : 0;
    Moved moved;
    for (size_t i = thread; i < count; i += step) {
        float4 weight = weights[i];
        float4 product = reinterpret_cast<const float4 *>(update.products)[i];
        float4 fitted = reinterpret_cast<const float4 *>(update.fitted)[i];
        multiply_weight(weight.x, product.x, fitted.x, lengths.x, moved);
        multiply_weight(weight.y, product.y, fitted.y, lengths.y, moved);
        multiply_weight(weight.z, product.z, fitted.z, lengths.z, moved);
        multiply_weight(weight.w, product.w, fitted.w, lengths.w, moved);
        weights[i] = weight;
    }
    report(moved, update.movements);
}

// A change of one weight, made earlier in the row's sweep.
struct alignas(8) Move {
    int gram_row; // as an offset
    float step;
};

// A warp sets a row's topics in turn to their best values, with a lane for each of WARP topics at
// a time. Most weights are zero and stay so; the warp skips straight to the next that moves.
__device__ void sweep_row(const Update &update, float relaxation, size_t row, Move *moves,
                          Moved &moved)
{
    int width = update.factor.width, lane = threadIdx.x % WARP, move_count = 0;
    for (int first = 0; first < width; first += WARP) {
        bool present = first + lane < width;
        int topic = present ? first + lane : first;
        const float *overlaps = update.gram + topic;
        size_t at = row * width + topic;
        float squared_length = __ldg(overlaps + topic * width);
        float inverse = present && squared_length > TM_DEAD_TOPIC ? relaxation / squared_length : 0;
        float before = present ? update.factor.values[at] : 0, after = before;
        float slope = update.products[at] - update.fitted[at];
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

__global__ void __launch_bounds__(THREADS) hals_sweep(Update update, float relaxation)
{
    extern __shared__ Move all_moves[];
    Move *moves = all_moves + threadIdx.x / WARP * update.factor.width;
    Moved moved;
    for (size_t row = thread_number() / WARP; row < update.factor.rows; row += gridDim.x * WARPS)
        sweep_row(update, relaxation, row, moves, moved);
    report(moved, update.movements);
}

} // namespace

unsigned solver_blocks(const TmPanel &factor)
{
    unsigned useful = blocks_for(factor.rows, WARPS) + blocks_for(factor.width / 4, THREADS);
    unsigned most = properties().multiProcessorCount * BLOCKS_PER_PROCESSOR;
    return TM_MIN(useful, most);
}

void run_solver(TmRule rule, const Update &update)
{
    unsigned blocks = solver_blocks(update.factor);
    if (rule.solver == TM_SOLVER_MU)
        multiplicative_step<<<blocks, THREADS, 0, stream()>>>(update);
    else
        hals_sweep<<<blocks, THREADS, WARPS * sizeof(Move) * update.factor.width, stream()>>>(
            update, rule.relaxation);
}

} // namespace gpu::topic
