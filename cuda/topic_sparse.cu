// A few terms hold most cells, so rows are cut into segments of bounded length, and these are
// sorted by length so that the threads of a warp finish together. A thread sums four columns of
// the product over one segment. A row's first segment writes to the product, its others to a spill
// area, and a second kernel adds those in a fixed order.
#include "topic_sparse.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

namespace gpu::topic
{
namespace
{

constexpr int MIN_SEGMENT_LENGTH = 64;
constexpr int CELLS_IN_FLIGHT = 8;

int bits_for(uint32_t largest)
{
    return 32 - __builtin_clz(largest | 1);
}

__global__ void pack_cells(const int32_t *indices, const float *values, size_t count, double scale,
                           Cell *cells)
{
    if (size_t i = thread_number(); i < count)
        cells[i] = {indices[i], static_cast<float>(values[i] * scale)};
}

__global__ void count_from_zero(const int64_t *starts, int32_t rows, int32_t *narrow_starts)
{
    if (size_t row = thread_number(); row <= rows)
        narrow_starts[row] = static_cast<int32_t>(starts[row] - starts[0]);
}

// A warp for each segment.
__global__ void turn_cells(const Segment *segments, size_t count, const Cell *cells,
                           uint32_t *columns, Cell *turned)
{
    if (thread_number() / WARP >= count)
        return;
    Segment segment = segments[thread_number() / WARP];
    for (int i = segment.start + threadIdx.x % WARP; i < segment.start + segment.length;
         i += WARP) {
        columns[i] = cells[i].column;
        turned[i] = {segment.row, cells[i].value};
    }
}

__global__ void find_starts(const uint32_t *sorted_rows, int32_t count, int32_t rows,
                            int32_t *starts)
{
    size_t row = thread_number();
    if (row > rows)
        return;
    int32_t low = 0, high = count;
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        if (sorted_rows[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    starts[row] = low;
}

// The order of the long rows varies, and has no effect.
__global__ void count_spills(const int32_t *starts, int32_t rows, int32_t segment_length,
                             int32_t *spill_counts, int32_t *long_rows, int32_t *long_row_count)
{
    size_t row = thread_number();
    if (row > rows)
        return;
    int32_t length = row < rows ? starts[row + 1] - starts[row] : 0;
    spill_counts[row] = max(length - 1, 0) / segment_length;
    if (length > segment_length)
        long_rows[atomicAdd(long_row_count, 1)] = static_cast<int32_t>(row);
}

__global__ void list_segments(const int32_t *starts, const int32_t *spill_starts, int32_t rows,
                              int32_t segment_length, Segment *segments, uint32_t *shortfalls)
{
    if (thread_number() >= rows)
        return;
    int32_t row = static_cast<int32_t>(thread_number());
    int32_t first_spill = spill_starts[row], spills = spill_starts[row + 1] - first_spill;
    for (int32_t i = 0; i <= spills; i++) {
        int32_t start = starts[row] + i * segment_length;
        int32_t length = min(starts[row + 1] - start, segment_length);
        size_t place = static_cast<size_t>(row) + first_spill + i;
        segments[place] = {start, length, row, i > 0 ? first_spill + i - 1 : -1};
        shortfalls[place] = segment_length - length;
    }
}

// Stable. Afterwards `keys.Current()` has the sorted keys.
template <typename T>
TmStatus sort_into(TmScope *scope, cub::DoubleBuffer<uint32_t> &keys, uint32_t largest_key,
                   const Array<T> &unsorted, Array<T> &sorted)
{
    TM_TRY(sorted.allocate(scope, unsorted.size()));
    cub::DoubleBuffer<T> items(unsorted.data(), sorted.data());
    TM_TRY(run_cub(scope, [&](void *workspace, size_t &bytes) {
        return cub::DeviceRadixSort::SortPairs(workspace, bytes, keys, items,
                                               static_cast<uint32_t>(sorted.size()), 0,
                                               bits_for(largest_key), stream());
    }));
    if (items.Current() != sorted.data())
        TM_CUDA(scope, cudaMemcpyAsync(sorted.data(), items.Current(), sorted.size() * sizeof(T),
                                       cudaMemcpyDeviceToDevice, stream()));
    return TM_OK;
}

__device__ void add_multiple(float4 &sum, float factor, float4 quad)
{
    sum = {fmaf(factor, quad.x, sum.x), fmaf(factor, quad.y, sum.y), fmaf(factor, quad.z, sum.z),
           fmaf(factor, quad.w, sum.w)};
}

// A block is a panel's quads of columns by some segments.
__global__ void __launch_bounds__(BLOCK)
    multiply_segments(const Segment *__restrict__ segments, size_t count,
                      const Cell *__restrict__ cells, const float4 *__restrict__ right,
                      float4 *product, float4 *spills)
{
    size_t number = size_t{blockIdx.x} * blockDim.y + threadIdx.y, quads = blockDim.x;
    if (number >= count)
        return;
    Segment segment = segments[number];
    cells += segment.start;
    right += threadIdx.x;
    float4 sum = {};
    for (int left = segment.length; left > 0; left -= CELLS_IN_FLIGHT, cells += CELLS_IN_FLIGHT) {
        Cell batch[CELLS_IN_FLIGHT];
        float4 weights[CELLS_IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < CELLS_IN_FLIGHT; i++)
            batch[i] = i < left ? cells[i] : Cell{};
#pragma unroll
        for (int i = 0; i < CELLS_IN_FLIGHT; i++)
            weights[i] =
                i < left ? right[static_cast<uint32_t>(batch[i].column) * quads] : float4{};
#pragma unroll
        for (int i = 0; i < CELLS_IN_FLIGHT; i++)
            add_multiple(sum, batch[i].value, weights[i]);
    }
    float4 *row =
        segment.spill < 0 ? product + segment.row * quads : spills + segment.spill * quads;
    row[threadIdx.x] = sum;
}

// A warp takes TM_LANES columns of a long row: two quads, with half of its threads for each.
__global__ void add_spills(const int32_t *long_rows, int32_t count, const int32_t *spill_starts,
                           const float4 *__restrict__ spills, size_t quads, float4 *product)
{
    size_t number = thread_number() / WARP;
    if (number >= count)
        return;
    int32_t row = long_rows[number], lane = threadIdx.x % WARP, end = spill_starts[row + 1];
    size_t quad = blockIdx.y * 2 + lane % 2;
    float4 sum = lane < 2 ? product[row * quads + quad] : float4{};
#pragma unroll 4
    for (int32_t spill = spill_starts[row] + lane / 2; spill < end; spill += WARP / 2)
        add_multiple(sum, 1, spills[spill * quads + quad]);
    for (int distance = WARP / 2; distance >= 2; distance /= 2)
        add_multiple(sum, 1,
                     {__shfl_down_sync(ALL_LANES, sum.x, distance),
                      __shfl_down_sync(ALL_LANES, sum.y, distance),
                      __shfl_down_sync(ALL_LANES, sum.z, distance),
                      __shfl_down_sync(ALL_LANES, sum.w, distance)});
    if (lane < 2)
        product[row * quads + quad] = sum;
}

} // namespace

TmStatus SparseMatrix::load(TmScope *scope, const TmCsr &matrix, RowRange rows, double scale,
                            int32_t width)
{
    rows_ = rows.count;
    columns_ = matrix.columns;
    // So the spill area is never larger than the cells.
    segment_length_ = TM_MAX(MIN_SEGMENT_LENGTH, width);

    UploadedRows uploaded;
    Array<int32_t> starts;
    TM_TRY(uploaded.upload(scope, matrix, rows));
    TM_TRY(cells_.allocate(scope, uploaded.values.size()));
    TM_TRY(starts.allocate(scope, uploaded.starts.size()));
    pack_cells<<<blocks_for(cells_.size(), BLOCK), BLOCK, 0, stream()>>>(
        uploaded.indices.data(), uploaded.values.data(), cells_.size(), scale, cells_.data());
    count_from_zero<<<blocks_for(starts.size(), BLOCK), BLOCK, 0, stream()>>>(
        uploaded.starts.data(), rows_, starts.data());
    return cut_segments(scope, starts);
}

TmStatus SparseMatrix::load_transpose(TmScope *scope, const SparseMatrix &matrix)
{
    rows_ = matrix.columns_;
    columns_ = matrix.rows_;
    segment_length_ = matrix.segment_length_;

    size_t count = matrix.cells_.size(), segments = matrix.segments_.size();
    Array<uint32_t> key_room;
    Array<Cell> turned;
    Array<int32_t> starts;
    TM_TRY(key_room.allocate(scope, 2 * count));
    TM_TRY(turned.allocate(scope, count));
    TM_TRY(starts.allocate(scope, size_t{1} + rows_));
    cub::DoubleBuffer<uint32_t> keys(key_room.data(), key_room.data() + count);
    turn_cells<<<blocks_for(segments, BLOCK / WARP), BLOCK, 0, stream()>>>(
        matrix.segments_.data(), segments, matrix.cells_.data(), keys.Current(), turned.data());
    TM_TRY(sort_into(scope, keys, rows_, turned, cells_));
    find_starts<<<blocks_for(starts.size(), BLOCK), BLOCK, 0, stream()>>>(
        keys.Current(), static_cast<int32_t>(count), rows_, starts.data());
    return cut_segments(scope, starts);
}

TmStatus SparseMatrix::cut_segments(TmScope *scope, const Array<int32_t> &starts)
{
    Array<int32_t> long_row_count;
    TM_TRY(long_row_count.allocate_zeroed(scope, 1));
    TM_TRY(long_rows_.allocate(scope, rows_));
    TM_TRY(spill_starts_.allocate(scope, starts.size()));
    unsigned blocks = blocks_for(starts.size(), BLOCK);
    count_spills<<<blocks, BLOCK, 0, stream()>>>(starts.data(), rows_, segment_length_,
                                                 spill_starts_.data(), long_rows_.data(),
                                                 long_row_count.data());
    TM_TRY(run_cub(scope, [&](void *workspace, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum(workspace, bytes, spill_starts_.data(),
                                             spill_starts_.size(), stream());
    }));
    int32_t spills = 0;
    TM_TRY(long_row_count.download(scope, &long_row_count_, 1));
    TM_TRY(spill_starts_.download(scope, &spills, 1, rows_));
    TM_TRY(finish(scope));

    Array<Segment> unsorted;
    Array<uint32_t> key_room;
    TM_TRY(unsorted.allocate(scope, static_cast<size_t>(rows_) + spills));
    TM_TRY(key_room.allocate(scope, 2 * unsorted.size()));
    cub::DoubleBuffer<uint32_t> keys(key_room.data(), key_room.data() + unsorted.size());
    list_segments<<<blocks, BLOCK, 0, stream()>>>(starts.data(), spill_starts_.data(), rows_,
                                                  segment_length_, unsorted.data(), keys.Current());
    return sort_into(scope, keys, segment_length_, unsorted, segments_);
}

TmStatus SparseMatrix::multiply(TmScope *scope, const float *right, int32_t width, float *product)
{
    TM_TRY(reserve(scope, spills_, (segments_.size() - rows_) * width));
    auto *product_quads = reinterpret_cast<float4 *>(product);
    auto *spill_quads = reinterpret_cast<float4 *>(spills_.data());
    unsigned quads = width / 4;
    dim3 threads(quads, BLOCK / quads);
    multiply_segments<<<blocks_for(segments_.size(), threads.y), threads, 0, stream()>>>(
        segments_.data(), segments_.size(), cells_.data(), reinterpret_cast<const float4 *>(right),
        product_quads, spill_quads);
    if (long_row_count_ > 0)
        add_spills<<<dim3(blocks_for(long_row_count_, BLOCK / WARP), quads / 2), BLOCK, 0,
                     stream()>>>(long_rows_.data(), long_row_count_, spill_starts_.data(),
                                 spill_quads, quads, product_quads);
    return TM_OK;
}

} // namespace gpu::topic
