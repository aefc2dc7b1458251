// An update of one factor, once its product with V is made: what the two kernels for it share.
#ifndef TM_CUDA_TOPIC_SOLVERS_CUH
#define TM_CUDA_TOPIC_SOLVERS_CUH

#include <cfloat>
#include <cub/block/block_reduce.cuh>

#include "topic_gram.cuh"

namespace gpu::topic
{

struct Update {
    TmRule rule;
    TmPanel factor;
    const float *gram;     // of the fixed factor
    const float *products; // V·fixed
    TmMovement *movements; // one for each block, or null
};

unsigned narrow_blocks(const TmPanel &factor);
// Each block also writes a part of the Gram matrix of the updated factor.
void update_narrow(const Update &update, float *gram_parts);

unsigned wide_blocks(TmSolver solver, const TmPanel &factor);
// HALS needs `fitted`, which is room for a panel.
void update_wide(const Update &update, float *fitted);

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

template <int Threads> __device__ void report(Moved moved, TmMovement *movements)
{
    using Reduce = cub::BlockReduce<Moved, Threads>;
    __shared__ typename Reduce::TempStorage storage;
    if (movements == nullptr)
        return;
    moved = Reduce(storage).Sum(moved);
    if (threadIdx.x == 0)
        movements[blockIdx.x] = {moved.change, moved.size};
}

// The multiplicative update of four weights. `lengths` are the squared ones of their fixed topics.
__device__ inline Quad multiplied(Quad weights, Quad products, Quad fitted, Quad lengths,
                                  Moved &moved)
{
    Quad updated;
#pragma unroll
    for (int i = 0; i < QUAD; i++) {
        // Weights that die away would send a plain division down its slow path.
        bool alive = fitted[i] >= FLT_MIN && lengths[i] > TM_DEAD_TOPIC;
        updated[i] = alive ? weights[i] * products[i] * __frcp_rn(fitted[i]) : 0;
        moved.add(lengths[i], weights[i], updated[i]);
    }
    return updated;
}

// What HALS multiplies a slope by. A dead topic's weights stay as they are.
__device__ inline float step_inverse(TmRule rule, float squared_length)
{
    return squared_length > TM_DEAD_TOPIC ? rule.relaxation / squared_length : 0;
}

__device__ inline Quad diagonal_quad(const float *gram, int width, int quad)
{
    Quad lengths;
#pragma unroll
    for (int i = 0; i < QUAD; i++)
        lengths[i] = gram[(quad * QUAD + i) * (width + 1)];
    return lengths;
}

} // namespace gpu::topic

#endif
