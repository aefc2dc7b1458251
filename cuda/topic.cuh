// What the files of the two topic operations share.
#ifndef TM_CUDA_TOPIC_CUH
#define TM_CUDA_TOPIC_CUH

#include <cuda_pipeline_primitives.h>

#include "core/topic/algebra.h"
#include "runtime.cuh"

namespace gpu::topic
{

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;
constexpr int BLOCK = 256;
constexpr int QUAD = 4;
// Up to this width a thread holds a panel's row.
constexpr int NARROW_WIDTH = 32;

// Neighboring values, which one instruction moves.
struct alignas(QUAD * sizeof(float)) Quad {
    float values[QUAD];

    __device__ float &operator[](int i)
    {
        return values[i];
    }

    __device__ float operator[](int i) const
    {
        return values[i];
    }

    __device__ void add(float factor, Quad other)
    {
#pragma unroll
        for (int i = 0; i < QUAD; i++)
            values[i] += factor * other[i];
    }
};

__host__ __device__ inline Quad *quads_of(float *values)
{
    return reinterpret_cast<Quad *>(values);
}

__host__ __device__ inline const Quad *quads_of(const float *values)
{
    return reinterpret_cast<const Quad *>(values);
}

// A block's copy into shared memory, which goes on in the background until await_copies.
__device__ inline void begin_copy(Quad *shared, const Quad *global, int count)
{
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        __pipeline_memcpy_async(shared + i, global + i, sizeof(Quad));
}

__device__ inline void await_copies()
{
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
}

__device__ inline size_t thread_number()
{
    return size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

// For working memory that is used again and again. The contents are lost if it grows.
template <typename T> TmStatus reserve(TmScope *scope, Array<T> &array, size_t count)
{
    return array.size() >= count ? TM_OK : array.allocate(scope, count);
}

// Consecutive rows of a matrix.
struct RowRange {
    int32_t first;
    int32_t count;
};

// The most rows from `first` on that fit the budget, and at least one.
inline RowRange rows_within(const TmCsr &matrix, int32_t first, size_t row_bytes, size_t cell_bytes,
                            size_t budget)
{
    int32_t fitting = 1, most = matrix.rows - first;
    while (fitting < most) {
        int32_t count = most - (most - fitting) / 2;
        size_t cells = cell_bytes > 0 ? matrix.starts[first + count] - matrix.starts[first] : 0;
        if (count * row_bytes + cells * cell_bytes <= budget)
            fitting = count;
        else
            most = count - 1;
    }
    return {first, fitting};
}

// Some rows of a sparse matrix as they are on the host, so starts[0] need not be 0.
struct UploadedRows {
    Array<int64_t> starts;
    Array<int32_t> indices;
    Array<float> values;

    TmStatus upload(TmScope *scope, const TmCsr &matrix, RowRange rows)
    {
        int64_t first = matrix.starts[rows.first];
        size_t cells = matrix.starts[rows.first + rows.count] - first;
        TM_TRY(starts.upload(scope, matrix.starts + rows.first, size_t{1} + rows.count));
        TM_TRY(indices.upload(scope, matrix.indices + first, cells));
        return values.upload(scope, matrix.values + first, cells);
    }
};

} // namespace gpu::topic

#endif
