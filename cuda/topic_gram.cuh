// Gram matrices in single precision. Blocks write parts, of which only the upper triangle counts.
#ifndef TM_CUDA_TOPIC_GRAM_CUH
#define TM_CUDA_TOPIC_GRAM_CUH

#include "topic.cuh"

namespace gpu::topic
{

// Sums of the products of two quads of columns.
struct Square {
    Quad rows[QUAD] = {};

    __device__ void add(Quad down, Quad across)
    {
#pragma unroll
        for (int i = 0; i < QUAD; i++)
            rows[i].add(down[i], across);
    }

    // Turned over if its place is below the diagonal.
    __device__ void write(Quad *gram, int quads, int down, int across) const
    {
#pragma unroll
        for (int i = 0; i < QUAD; i++)
            if (down <= across)
                gram[(down * QUAD + i) * quads + across] = rows[i];
            else
                gram[(across * QUAD + i) * quads + down] = {rows[0][i], rows[1][i], rows[2][i],
                                                            rows[3][i]};
    }
};

constexpr __host__ __device__ int triangle_size(int side)
{
    return side * (side + 1) / 2;
}

// (column, row) of an upper triangle's element, counted row by row.
__device__ inline int2 triangle_place(int number, int side)
{
    int row = 0;
    for (; number >= side - row; row++)
        number -= side - row;
    return {row + number, row};
}

// For a panel wider than NARROW_WIDTH. Returns the number of parts.
unsigned write_gram_parts(const TmPanel &panel, size_t most_parts, float *parts);

} // namespace gpu::topic

#endif
