// One tiled kernel serves all shapes. A block takes a tile of the product through a part of the
// depth, a slice at a time: while it multiplies one slice from shared memory, it fetches the next
// into registers.
#include "topic_dense.cuh"

#include <algorithm>

#include "topic_gram.cuh"

namespace gpu::topic
{
namespace
{

constexpr int BLOCKS_PER_PROCESSOR = 4;
constexpr int MIN_PART_DEPTH = 128;
constexpr size_t MAX_ROOM = size_t{32} << 20;

// The sizes of a block's tile and slice, and of a thread's patch of the tile.
template <int Rows, int Columns, int Depth, int PatchRows, int PatchColumns> struct Tiling {
    static constexpr int ROWS = Rows, COLUMNS = Columns, DEPTH = Depth;
    static constexpr int PATCH_ROWS = PatchRows, PATCH_COLUMNS = PatchColumns;
    static constexpr int THREADS_ACROSS = Columns / PatchColumns;
    static constexpr int THREADS = Rows / PatchRows * THREADS_ACROSS;
};

using SmallTiling = Tiling<32, 32, 64, 2, 2>;
using NarrowTiling = Tiling<128, 32, 16, 4, 4>;
using WideTiling = Tiling<128, 64, 8, 8, 8>;

struct Product {
    DenseView left;
    const float *right;
    int32_t width;
    bool symmetric; // tiles below the diagonal are left out
    int32_t part_depth;
};

// A patch is made of runs that one load can read, spread out so that loads do not collide.
template <int Patch, int Tile> struct Runs {
    static constexpr int LENGTH = std::min(Patch, QUAD);
    struct alignas(LENGTH * sizeof(float)) Run {
        float values[LENGTH];
    };

    __device__ static int place(int thread, int item)
    {
        return item / LENGTH * (Tile / Patch * LENGTH) + thread * LENGTH + item % LENGTH;
    }

    template <typename Sum> __device__ static void read(const float *line, int thread, Sum *patch)
    {
#pragma unroll
        for (int first = 0; first < Patch; first += LENGTH) {
            Run run = *reinterpret_cast<const Run *>(line + place(thread, first));
#pragma unroll
            for (int i = 0; i < LENGTH; i++)
                patch[first + i] = run.values[i];
        }
    }
};

template <typename T> struct alignas(16) Slice {
    float left[T::DEPTH][T::ROWS + 4];
    float right[T::DEPTH][T::COLUMNS];
};

// A thread's share of a slice, on its way from global to shared memory.
template <typename T, bool Transposed> struct Fetched {
    static constexpr int LEFT = T::ROWS * T::DEPTH / T::THREADS;
    static constexpr int QUADS = T::COLUMNS / 4;
    static constexpr int RIGHT = (QUADS * T::DEPTH + T::THREADS - 1) / T::THREADS;
    float left[LEFT];
    float4 right[RIGHT];

    // (row, depth), such that neighboring threads read neighboring addresses.
    __device__ static int2 left_place(int i)
    {
        int thread = threadIdx.x;
        return Transposed
                   ? int2{thread % T::ROWS, thread / T::ROWS + i * (T::THREADS / T::ROWS)}
                   : int2{thread / T::DEPTH + i * (T::THREADS / T::DEPTH), thread % T::DEPTH};
    }

    // (column, depth)
    __device__ static int2 right_place(int i)
    {
        int thread = threadIdx.x;
        return {thread % QUADS * 4, thread / QUADS + i * (T::THREADS / QUADS)};
    }

    __device__ void fetch(const Product &product, int row, int column, int depth, int end)
    {
        const DenseView &view = product.left;
        size_t row_step = Transposed ? 1 : view.depth, depth_step = Transposed ? view.rows : 1;
        const float *corner = view.values + row * row_step + depth * depth_step;
#pragma unroll
        for (int i = 0; i < LEFT; i++) {
            int2 at = left_place(i);
            bool inside = at.x < view.rows - row && at.y < end - depth;
            left[i] = inside ? __ldg(corner + at.x * row_step + at.y * depth_step) : 0;
        }
        corner = product.right + static_cast<size_t>(depth) * product.width + column;
#pragma unroll
        for (int i = 0; i < RIGHT; i++) {
            int2 at = right_place(i);
            bool inside = at.x < product.width - column && at.y < min(end - depth, T::DEPTH);
            const float *quad = corner + at.y * product.width + at.x;
            right[i] = inside ? __ldg(reinterpret_cast<const float4 *>(quad)) : float4{};
        }
    }

    __device__ void store(Slice<T> &slice) const
    {
#pragma unroll
        for (int i = 0; i < LEFT; i++)
            slice.left[left_place(i).y][left_place(i).x] = left[i];
#pragma unroll
        for (int i = 0; i < RIGHT; i++)
            if (int2 at = right_place(i); at.y < T::DEPTH)
                *reinterpret_cast<float4 *>(&slice.right[at.y][at.x]) = right[i];
    }
};

// A thread's sums.
template <typename T, typename Sum> struct Patch {
    using Down = Runs<T::PATCH_ROWS, T::ROWS>;
    using Across = Runs<T::PATCH_COLUMNS, T::COLUMNS>;
    Sum sums[T::PATCH_ROWS][T::PATCH_COLUMNS] = {};

    __device__ void add(const Slice<T> &slice)
    {
#pragma unroll 16
        for (int depth = 0; depth < T::DEPTH; depth++) {
            Sum left[T::PATCH_ROWS], right[T::PATCH_COLUMNS];
            Down::read(slice.left[depth], threadIdx.x / T::THREADS_ACROSS, left);
            Across::read(slice.right[depth], threadIdx.x % T::THREADS_ACROSS, right);
#pragma unroll
            for (int i = 0; i < T::PATCH_ROWS; i++)
#pragma unroll
                for (int j = 0; j < T::PATCH_COLUMNS; j++)
                    sums[i][j] += left[i] * right[j];
        }
    }

    __device__ void write(Sum *corner, int rows, int columns, size_t width) const
    {
        struct alignas(Across::LENGTH * sizeof(Sum)) Run {
            Sum values[Across::LENGTH];
        };
#pragma unroll
        for (int i = 0; i < T::PATCH_ROWS; i++)
#pragma unroll
            for (int j = 0; j < T::PATCH_COLUMNS; j += Across::LENGTH) {
                int row = Down::place(threadIdx.x / T::THREADS_ACROSS, i);
                int column = Across::place(threadIdx.x % T::THREADS_ACROSS, j);
                Run run;
#pragma unroll
                for (int item = 0; item < Across::LENGTH; item++)
                    run.values[item] = sums[i][j + item];
                if (row < rows && column < columns)
                    *reinterpret_cast<Run *>(corner + row * width + column) = run;
            }
    }
};

template <typename T, bool Transposed, typename Sum>
__global__ void __launch_bounds__(T::THREADS) multiply_tiles(Product product, Sum *parts)
{
    unsigned tiles_across = (product.width + T::COLUMNS - 1) / T::COLUMNS;
    int row = blockIdx.x / tiles_across * T::ROWS, column = blockIdx.x % tiles_across * T::COLUMNS;
    if (product.symmetric && column + T::COLUMNS <= row)
        return;
    int first = blockIdx.y * product.part_depth;
    int end = first + min(product.part_depth, product.left.depth - first);

    __shared__ Slice<T> slices[2];
    Fetched<T, Transposed> next;
    Patch<T, Sum> patch;
    next.fetch(product, row, column, first, end);
    for (int depth = first, turn = 0; depth < end; depth += T::DEPTH, turn ^= 1) {
        next.store(slices[turn]);
        __syncthreads();
        if (depth + T::DEPTH < end)
            next.fetch(product, row, column, depth + T::DEPTH, end);
        patch.add(slices[turn]);
    }
    size_t rows_before = size_t{blockIdx.y} * product.left.rows + row;
    patch.write(parts + rows_before * product.width + column, product.left.rows - row,
                product.width - column, product.width);
}

// A block is a warp's width of elements, by as many threads as share each element's parts.
template <typename Sum, typename Result>
__global__ void add_parts(Product product, const Sum *parts, int part_count, Result *result)
{
    __shared__ double shares[WARP][WARP];
    int size = product.left.rows * product.width, element = blockIdx.x * WARP + threadIdx.x;
    int row = element / product.width, column = element % product.width;
    bool wanted = element < size && (!product.symmetric || column >= row);
    double sum = 0;
#pragma unroll 8
    for (int part = threadIdx.y; wanted && part < part_count; part += blockDim.y)
        sum += parts[part * size + element];
    shares[threadIdx.y][threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.y > 0 || !wanted)
        return;
    for (unsigned share = 1; share < blockDim.y; share++)
        sum += shares[share][threadIdx.x];
    result[element] = static_cast<Result>(sum);
    if (product.symmetric)
        result[column * product.width + row] = static_cast<Result>(sum);
}

template <typename Sum, typename Result>
void launch_sum(const Product &product, const Sum *parts, unsigned part_count, Result *result)
{
    size_t size = static_cast<size_t>(product.left.rows) * product.width;
    dim3 threads(WARP, TM_MIN(blocks_for(part_count, 8), WARP));
    add_parts<<<blocks_for(size, WARP), threads, 0, stream()>>>(product, parts, part_count, result);
}

template <typename T, bool Transposed, typename Sum, typename Result>
void launch(const Array<char> &room, Product product, Result *result)
{
    size_t size = static_cast<size_t>(product.left.rows) * product.width;
    size_t depth = product.left.depth;
    unsigned tiles = blocks_for(product.left.rows, T::ROWS) * blocks_for(product.width, T::COLUMNS);
    size_t wanted = properties().multiProcessorCount * BLOCKS_PER_PROCESSOR /
                    (product.symmetric ? (tiles * 2 + 2) / 3 : tiles);
    wanted = TM_MIN(TM_MIN(wanted, depth / MIN_PART_DEPTH), room.size() / (size * sizeof(Sum)));
    product.part_depth = blocks_for(depth, TM_MAX(wanted, 1) * T::DEPTH) * T::DEPTH;
    unsigned part_count = blocks_for(depth, product.part_depth);

    bool direct = part_count == 1 && !product.symmetric;
    Sum *parts = direct ? reinterpret_cast<Sum *>(result) : reinterpret_cast<Sum *>(room.data());
    multiply_tiles<T, Transposed>
        <<<dim3(tiles, part_count), T::THREADS, 0, stream()>>>(product, parts);
    if (!direct)
        launch_sum(product, parts, part_count, result);
}

} // namespace

size_t DenseProducts::bytes_needed(size_t rows, size_t width)
{
    return TM_MAX(TM_MIN(8 * rows * width * sizeof(float), MAX_ROOM),
                  width * width * sizeof(double));
}

TmStatus DenseProducts::prepare(TmScope *scope, size_t rows, size_t width)
{
    return room_.allocate(scope, bytes_needed(rows, width));
}

void DenseProducts::multiply(DenseView left, const float *right, int32_t width,
                             float *product) const
{
    auto narrow = left.transposed ? launch<NarrowTiling, true, float, float>
                                  : launch<NarrowTiling, false, float, float>;
    auto wide = left.transposed ? launch<WideTiling, true, float, float>
                                : launch<WideTiling, false, float, float>;
    (width <= NARROW_WIDTH ? narrow : wide)(room_, {left, right, width, false, 0}, product);
}

template <typename Sum, typename Result>
void DenseProducts::gram(const TmPanel &panel, Result *gram) const
{
    if (sizeof(Sum) == sizeof(float) && panel.width > NARROW_WIDTH) {
        size_t most = room_.size() / sizeof(float) / panel.width / panel.width;
        return add_gram_parts(panel.width, write_gram_parts(panel, most, gram_parts()), gram);
    }
    DenseView columns = {panel.values, panel.width, panel.rows, true};
    launch<SmallTiling, true, Sum>(room_, {columns, panel.values, panel.width, true, 0}, gram);
}

template <typename Result>
void DenseProducts::add_gram_parts(int32_t width, unsigned count, Result *gram) const
{
    launch_sum({{nullptr, width, 0, true}, nullptr, width, true, 0}, gram_parts(), count, gram);
}

template void DenseProducts::add_gram_parts(int32_t, unsigned, float *) const;
template void DenseProducts::gram<float>(const TmPanel &, float *) const;
template void DenseProducts::gram<float>(const TmPanel &, double *) const;
template void DenseProducts::gram<double>(const TmPanel &, double *) const;

} // namespace gpu::topic
