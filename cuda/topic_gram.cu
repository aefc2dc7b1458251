// A block takes some rows, a slice at a time, and its threads share out the upper triangle in
// patches of two quads by two. A patch's quads lie half a row apart, so that neighboring threads
// read neighboring ones.
#include "topic_gram.cuh"

namespace gpu::topic
{
namespace
{

constexpr int MAX_THREADS = 384;
constexpr int MIN_PART_ROWS = 64;
constexpr int MAX_SLICE_ROWS = 16;
constexpr int MAX_SLICE_BYTES = 24 << 10;

__global__ void __launch_bounds__(MAX_THREADS)
    sum_patches(TmPanel panel, int part_rows, int slice_rows, Quad *parts)
{
    extern __shared__ Quad slices[];
    int quads = panel.width / QUAD, half = quads / 2, patch = blockIdx.y * blockDim.x + threadIdx.x;
    int2 place = triangle_place(min(patch, triangle_size(half) - 1), half);
    size_t first_row = size_t{blockIdx.x} * part_rows;
    const Quad *next = quads_of(panel.values) + first_row * quads;
    int left = static_cast<int>(min(size_t(part_rows), panel.rows - first_row));

    Square sums[2][2];
    begin_copy(slices, next, min(left, slice_rows) * quads);
    for (int turn = 0; left > 0; turn ^= 1) {
        int rows = min(left, slice_rows);
        left -= rows;
        next += rows * quads;
        await_copies();
        begin_copy(slices + (turn ^ 1) * slice_rows * quads, next, min(left, slice_rows) * quads);
        const Quad *row = slices + turn * slice_rows * quads;
#pragma unroll 4
        for (int i = 0; i < rows; i++, row += quads) {
            Quad down[] = {row[place.y], row[place.y + half]};
            Quad across[] = {row[place.x], row[place.x + half]};
#pragma unroll
            for (int square = 0; square < 4; square++)
                sums[square / 2][square % 2].add(down[square / 2], across[square % 2]);
        }
    }
    if (patch >= triangle_size(half))
        return;
#pragma unroll
    for (int square = 0; square < 4; square++)
        sums[square / 2][square % 2].write(parts + size_t{blockIdx.x} * panel.width * quads, quads,
                                           place.y + square / 2 * half,
                                           place.x + square % 2 * half);
}

} // namespace

unsigned write_gram_parts(const TmPanel &panel, size_t most_parts, float *parts)
{
    int patches = triangle_size(panel.width / TM_LANES);
    unsigned shares = blocks_for(patches, MAX_THREADS);
    unsigned threads = blocks_for(patches, size_t{shares} * WARP) * WARP;
    size_t filling = properties().multiProcessorCount * (MAX_THREADS / threads) / shares;
    int part_rows = blocks_for(panel.rows, TM_MAX(TM_MIN(filling, most_parts), 1));
    part_rows = TM_MAX(part_rows, MIN_PART_ROWS);
    unsigned count = blocks_for(panel.rows, part_rows);

    size_t row_bytes = panel.width * sizeof(float);
    int slice_rows = TM_MIN(MAX_SLICE_BYTES / row_bytes, MAX_SLICE_ROWS);
    sum_patches<<<dim3(count, shares), threads, row_bytes * slice_rows * 2, stream()>>>(
        panel, part_rows, slice_rows, quads_of(parts));
    return count;
}

} // namespace gpu::topic
