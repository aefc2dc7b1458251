/* The kernel for AVX2. Its products of bytes saturate, so the values are widened to 16 bits. */
#include "core/embedding/products.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <string.h>

#define AVX2 __attribute__((target("avx2")))
#define WIDENING 2
/* A line fills two registers. */
#define HALVES 2
#define GROUP_ROWS 4

static bool is_supported(void)
{
    return __builtin_cpu_supports("avx2");
}

/* A line becomes one of its even dimensions and one of its odd ones. */
AVX2 static void widen(const TmPanelLine *panel, int32_t lines, TmPanelLine *prepared)
{
    for (int32_t line = 0; line < lines; line++, prepared += WIDENING)
        for (int half = 0; half < HALVES; half++) {
            __m256i values = ((const __m256i *)(panel + line))[half];
            ((__m256i *)prepared)[half] = _mm256_srai_epi16(_mm256_slli_epi16(values, 8), 8);
            ((__m256i *)(prepared + 1))[half] = _mm256_srai_epi16(values, 8);
        }
}

AVX2 static void multiply_group(const TmPanelLine *rows, const TmPanelLine *panel, size_t lines,
                                int first, int column, TmProductTile *tile)
{
    __v8si sums[GROUP_ROWS][HALVES] = {0};
#pragma GCC unroll 2
    for (size_t line = 0; line < lines; line++)
#pragma GCC unroll 4
        for (int row = 0; row < GROUP_ROWS; row++) {
            int32_t values;
            memcpy(&values, (const int32_t *)(rows + line) + first + row, sizeof values);
#pragma GCC unroll 2
            for (int half = 0; half < HALVES; half++)
                sums[row][half] += (__v8si)_mm256_madd_epi16(
                    _mm256_set1_epi32(values), ((const __m256i *)(panel + line))[half]);
        }
#pragma GCC unroll 4
    for (int row = 0; row < GROUP_ROWS; row++)
#pragma GCC unroll 2
        for (int half = 0; half < HALVES; half++)
            ((__m256i *)&tile->products[first + row][column])[half] = (__m256i)sums[row][half];
}

AVX2 static void multiply(const TmPanelLine *rows, const TmPanelLine *columns, int32_t lines,
                          TmProductTile *tile)
{
    size_t wide_lines = (size_t)lines * WIDENING;
    for (int panel = 0; panel < TM_STRIP_PANELS; panel++)
        for (int first = 0; first < TM_PANEL_VECTORS; first += GROUP_ROWS)
            multiply_group(rows, columns + panel * (wide_lines + 1), wide_lines, first,
                           panel * TM_PANEL_VECTORS, tile);
}

AVX2 static void mark(const int32_t *row_floors, const int32_t *column_floors, TmProductTile *tile)
{
    uint8_t *next = tile->marks;
    for (int row = 0; row < TM_PANEL_VECTORS; row++)
        for (int column = 0; column < TM_STRIP_VECTORS; column += 8) {
            __m256i floors =
                _mm256_min_epi32(_mm256_set1_epi32(row_floors[row]),
                                 _mm256_loadu_si256((const __m256i *)(column_floors + column)));
            __m256i below = _mm256_cmpgt_epi32(floors, *(__m256i *)&tile->products[row][column]);
            *next++ = (uint8_t)~_mm256_movemask_ps(_mm256_castsi256_ps(below));
        }
}

const TmProductKernel tm_avx2_kernel = {"AVX2", is_supported, WIDENING, widen,
                                        widen,  multiply,     mark,     tm_insert_rank};
#endif
