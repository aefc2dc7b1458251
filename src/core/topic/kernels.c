#include "core/topic/kernels.h"

#include <string.h>
#ifdef __x86_64__
#include <pmmintrin.h>
#endif

typedef float Lanes __attribute__((vector_size(TM_LANES * sizeof(float)), aligned(4), may_alias));
typedef int32_t Mask __attribute__((vector_size(sizeof(Lanes))));

/* Inlined with constant sizes, so that their arrays of sums live in registers. */
#define INLINED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (Mask){__VA_ARGS__})
#endif

#define GATHER_VECTORS 8
#define CELLS_AHEAD 24
#define TILE_ROWS 4
#define TILE_VECTORS 3
#define TILE_DEPTH 256
#define SWEEP_VECTORS (TM_SWEEP_ROWS / TM_LANES)

unsigned tm_flush_denormals(void)
{
#ifdef __x86_64__
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    return mode;
#else
    return 0;
#endif
}

void tm_restore_denormals(const unsigned *mode)
{
#ifdef __x86_64__
    _mm_setcsr(*mode);
#endif
}

TM_VECTORIZED void tm_precise_product(TmRow row, const float *right, int32_t width, double *product)
{
    memset(product, 0, (size_t)width * sizeof *product);
    for (int32_t cell = 0; cell < row.length; cell++) {
        const float *weights =
            right + (size_t)(row.indices != NULL ? row.indices[cell] : cell) * width;
        for (int32_t i = 0; i < width; i++)
            product[i] += (double)row.values[cell] * weights[i];
    }
}

TM_VECTORIZED double tm_precise_dot(const float *a, const float *b, size_t count)
{
    double sums[TM_LANES] = {0}, sum = 0;
    size_t i = 0;
    for (; i + TM_LANES <= count; i += TM_LANES)
        for (int lane = 0; lane < TM_LANES; lane++)
            sums[lane] += (double)a[i + lane] * b[i + lane];
    for (; i < count; i++)
        sum += (double)a[i] * b[i];
    for (int lane = 0; lane < TM_LANES / 2; lane++)
        sum += sums[lane] + sums[lane + TM_LANES / 2];
    return sum;
}

/* A cache line is two vectors, and a row may start in the middle of one. */
INLINED void prefetch(const float *row, int vectors)
{
    UNROLLED
    for (int i = 0; i < vectors - 1; i += 2)
        __builtin_prefetch((const Lanes *)row + i);
    __builtin_prefetch((const Lanes *)row + vectors - 1);
}

/*
 * Cells go in pairs, which halves the chain of dependent additions. What is `ahead` may be in later
 * rows, so the memory stays busy while a row's end is mispredicted.
 */
INLINED void gather(TmRow row, const int32_t *ahead, const float *right, size_t width, int vectors,
                    float *product)
{
    Lanes sums[GATHER_VECTORS] = {0};
    int32_t cell = 0;
    for (; cell + 1 < row.length; cell += 2) {
        const Lanes *one = (const Lanes *)(right + row.indices[cell] * width);
        const Lanes *two = (const Lanes *)(right + row.indices[cell + 1] * width);
        prefetch(right + ahead[cell] * width, vectors);
        prefetch(right + ahead[cell + 1] * width, vectors);
        UNROLLED
        for (int i = 0; i < vectors; i++)
            sums[i] += row.values[cell] * one[i] + row.values[cell + 1] * two[i];
    }
    if (cell < row.length) {
        const Lanes *last = (const Lanes *)(right + row.indices[cell] * width);
        prefetch(right + ahead[cell] * width, vectors);
        UNROLLED
        for (int i = 0; i < vectors; i++)
            sums[i] += row.values[cell] * last[i];
    }
    UNROLLED
    for (int i = 0; i < vectors; i++)
        ((Lanes *)product)[i] = sums[i];
}

INLINED void gather_rows(const TmCsr *left, int32_t first, const float *right, int vectors,
                         TmBlock product)
{
    size_t width = (size_t)product.width;
    for (int32_t row = 0; row < product.rows; row++) {
        TmRow cells = tm_csr_row(left, first + row);
        bool near_end = left->starts[first + row + 1] + CELLS_AHEAD > tm_csr_cells(left);
        gather(cells, cells.indices + (near_end ? 0 : CELLS_AHEAD), right, width, vectors,
               product.values + row * width);
    }
}

TM_FUSING void tm_sparse_product(const TmCsr *left, int32_t first, const float *right,
                                 TmBlock product)
{
    /* So little is done for each cell that multiplying by a variable width shows. */
    if (product.width == TM_LANES) {
        gather_rows(left, first, right, 1, (TmBlock){product.values, product.rows, TM_LANES});
        return;
    }
    for (int32_t column = 0; column < product.width; column += GATHER_VECTORS * TM_LANES) {
        TmBlock strip = {product.values + column, product.rows, product.width};
        int32_t remaining = (product.width - column) / TM_LANES;
        UNROLLED
        for (int vectors = 1; vectors <= GATHER_VECTORS; vectors++)
            if (TM_MIN(remaining, GATHER_VECTORS) == vectors)
                gather_rows(left, first, right + column, vectors, strip);
    }
}

/* One tile of a dense product, from up to TILE_ROWS rows of `left`. */
INLINED void multiply_tile(TmView left, const float *right, size_t width, int vectors, bool adds,
                           float *product)
{
    const float *rows[TILE_ROWS];
    Lanes sums[TILE_ROWS][TILE_VECTORS] = {0};
    UNROLLED
    for (int row = 0; row < TILE_ROWS; row++)
        rows[row] = left.values + TM_MIN(row, left.rows - 1) * left.row_step;
    for (int32_t depth = 0; depth < left.columns; depth++) {
        const Lanes *from = (const Lanes *)(right + depth * width);
        UNROLLED
        for (int row = 0; row < TILE_ROWS; row++) {
            UNROLLED
            for (int i = 0; i < vectors; i++)
                sums[row][i] += rows[row][depth * left.column_step] * from[i];
        }
    }
    UNROLLED
    for (int row = 0; row < TILE_ROWS; row++) {
        if (row >= left.rows)
            break;
        Lanes *to = (Lanes *)(product + row * width);
        UNROLLED
        for (int i = 0; i < vectors; i++)
            if (adds)
                to[i] += sums[row][i];
            else
                to[i] = sums[row][i];
    }
}

INLINED void multiply_strip(TmView left, const float *right, size_t width, int vectors, bool adds,
                            float *product)
{
    for (; left.rows > 0; left.rows -= TILE_ROWS) {
        multiply_tile(left, right, width, vectors, adds, product);
        left.values += TILE_ROWS * left.row_step;
        product += TILE_ROWS * width;
    }
}

TM_FUSING void tm_dense_product(TmView left, const float *right, int32_t first_column,
                                TmBlock product)
{
    size_t width = (size_t)product.width;
    for (int32_t depth = 0; depth < left.columns; depth += TILE_DEPTH) {
        TmView slice = left;
        slice.values += depth * left.column_step;
        slice.columns = TM_MIN(left.columns - depth, TILE_DEPTH);
        for (size_t column = first_column; column < width;
             column += (size_t)TILE_VECTORS * TM_LANES) {
            size_t remaining = (width - column) / TM_LANES;
            UNROLLED
            for (int vectors = 1; vectors <= TILE_VECTORS; vectors++)
                if (TM_MIN(remaining, TILE_VECTORS) == (size_t)vectors)
                    multiply_strip(slice, right + depth * width + column, width, vectors, depth > 0,
                                   product.values + column);
        }
    }
}

TM_VECTORIZED void tm_add_gram(TmBlock block, float *room, double *gram)
{
    size_t width = (size_t)block.width;
    for (int32_t first = 0; first < block.width; first += TM_LANES) {
        TmView columns = {block.values + first, TM_LANES, block.rows, 1, width};
        tm_dense_product(columns, block.values, first, (TmBlock){room, TM_LANES, block.width});
        for (size_t i = 0; i < TM_LANES; i++)
            for (size_t j = first; j < width; j++)
                gram[(first + i) * width + j] += room[i * width + j];
    }
}

TM_VECTORIZED void tm_add_precise_gram(TmBlock block, double *gram)
{
    size_t width = (size_t)block.width;
    for (size_t i = 0; i < width; i++) {
        double *sums = gram + i * width;
        for (int32_t row = 0; row < block.rows; row++) {
            const float *weights = block.values + row * width;
            double weight = weights[i];
            for (size_t j = i / TM_LANES * TM_LANES; j < width; j++)
                sums[j] += weight * weights[j];
        }
    }
}

TM_VECTORIZED void tm_multiplicative_step(TmBlock factor, const float *gram, float *products,
                                          float *room)
{
    size_t width = (size_t)factor.width, vectors = width / TM_LANES;
    TmView rows = {factor.values, factor.rows, factor.width, width, 1};
    tm_dense_product(rows, gram, 0, (TmBlock){room, factor.rows, factor.width});

    Mask alive[TM_MAX_TOPICS / TM_LANES + 1];
    for (size_t topic = 0; topic < width; topic++)
        alive[topic / TM_LANES][topic % TM_LANES] = -(gram[topic * (width + 1)] > TM_DEAD_TOPIC);
    const Lanes *weights = (const Lanes *)factor.values, *fitted = (const Lanes *)room;
    Lanes *results = (Lanes *)products;
    for (size_t at = 0; at < factor.rows * vectors; at += vectors)
        for (size_t i = 0; i < vectors; i++) {
            Lanes updated = weights[at + i] * results[at + i] / fitted[at + i];
            results[at + i] = (Lanes)((Mask)updated & alive[i] & (fitted[at + i] > 0));
        }
}

/* Turns TM_LANES vectors over: three rounds of interleaving the first half with the second. */
INLINED void transpose_square(const float *from, size_t from_step, float *to, size_t to_step)
{
    Lanes rows[TM_LANES], mixed[TM_LANES];
    UNROLLED
    for (int i = 0; i < TM_LANES; i++)
        rows[i] = *(const Lanes *)(from + i * from_step);
    UNROLLED
    for (int round = 0; round < 3; round++) {
        UNROLLED
        for (size_t i = 0; i < TM_LANES / 2; i++) {
            Lanes a = rows[i], b = rows[i + TM_LANES / 2];
            mixed[2 * i] = SHUFFLE(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
            mixed[2 * i + 1] = SHUFFLE(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
        }
        UNROLLED
        for (int i = 0; i < TM_LANES; i++)
            rows[i] = mixed[i];
    }
    UNROLLED
    for (int i = 0; i < TM_LANES; i++)
        *(Lanes *)(to + i * to_step) = rows[i];
}

INLINED void transpose(const float *from, size_t rows, size_t columns, float *to)
{
    for (size_t row = 0; row < rows; row += TM_LANES)
        for (size_t column = 0; column < columns; column += TM_LANES)
            transpose_square(from + row * columns + column, columns, to + column * rows + row,
                             rows);
}

/* Moves each topic in turn toward its best value. A lane is a row, so the rows advance together. */
INLINED void sweep_tile(Lanes *weights, const Lanes *products, const float *gram, size_t width,
                        float relaxation)
{
    for (size_t topic = 0; topic < width; topic++) {
        const float *overlaps = gram + topic * width;
        if (overlaps[topic] <= TM_DEAD_TOPIC)
            continue;
        Lanes fitted[SWEEP_VECTORS] = {0};
        for (size_t other = 0; other < width; other += 2) {
            const Lanes *one = weights + other * SWEEP_VECTORS, *two = one + SWEEP_VECTORS;
            UNROLLED
            for (int i = 0; i < SWEEP_VECTORS; i++)
                fitted[i] += overlaps[other] * one[i] + overlaps[other + 1] * two[i];
        }
        float inverse = relaxation / overlaps[topic];
        UNROLLED
        for (int i = 0; i < SWEEP_VECTORS; i++) {
            size_t at = topic * SWEEP_VECTORS + i;
            Lanes best = weights[at] + (products[at] - fitted[i]) * inverse;
            weights[at] = (Lanes)((Mask)best & (best > 0));
        }
    }
}

TM_FUSING void tm_hals_sweep(TmBlock factor, const float *gram, float relaxation, float *products,
                             float *room)
{
    size_t width = (size_t)factor.width, tile = TM_SWEEP_ROWS * width;
    size_t count = factor.rows * width;
    float *turned_weights = room, *turned_products = room + tile;
    for (size_t at = 0; at < count; at += tile) {
        const float *weights = factor.values + at;
        if (count - at < tile) {
            memset(products + count, 0, (at + tile - count) * sizeof(float));
            memset(turned_products, 0, tile * sizeof(float));
            weights = memcpy(turned_products, weights, (count - at) * sizeof(float));
        }
        transpose(weights, TM_SWEEP_ROWS, width, turned_weights);
        transpose(products + at, TM_SWEEP_ROWS, width, turned_products);
        sweep_tile((Lanes *)turned_weights, (const Lanes *)turned_products, gram, width,
                   relaxation);
        transpose(turned_weights, width, TM_SWEEP_ROWS, products + at);
    }
}

TM_VECTORIZED TmMovement tm_movement(TmBlock factor, const float *gram, const float *updated)
{
    TmMovement movement = {0};
    size_t width = (size_t)factor.width;
    for (size_t first = 0; first < width; first += TM_LANES) {
        Lanes changes = {0}, sizes = {0};
        for (size_t at = first; at < factor.rows * width; at += width) {
            Lanes after = *(const Lanes *)(updated + at);
            Lanes step = after - *(const Lanes *)(factor.values + at);
            changes += step * step;
            sizes += after * after;
        }
        for (int lane = 0; lane < TM_LANES; lane++) {
            double squared_length = gram[(first + lane) * (width + 1)];
            movement.change += squared_length * changes[lane];
            movement.size += squared_length * sizes[lane];
        }
    }
    return movement;
}
