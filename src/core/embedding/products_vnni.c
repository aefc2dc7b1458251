/*
 * The kernel for AVX-512 VNNI, which multiplies unsigned bytes with signed ones. So 128 is added to
 * each row's values, and each product starts from what takes that out again: -128 times the sum of
 * its column's values.
 */
#include "core/embedding/products.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <string.h>

#define VNNI __attribute__((target("avx512f,avx512bw,avx512vnni")))
/* Their 24 sums, a line of each column panel and a row's values fit the 32 registers. */
#define GROUP_ROWS 8

static bool is_supported(void)
{
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vnni");
}

VNNI static void prepare_rows(const TmPanelLine *panel, int32_t lines, TmPanelLine *prepared)
{
    for (int32_t line = 0; line < lines; line++)
        _mm512_store_si512(prepared + line, _mm512_xor_si512(_mm512_load_si512(panel + line),
                                                             _mm512_set1_epi8(INT8_MIN)));
}

/* The products' starts follow the values. */
VNNI static void prepare_columns(const TmPanelLine *panel, int32_t lines, TmPanelLine *prepared)
{
    __m512i excess = _mm512_setzero_si512();
    for (int32_t line = 0; line < lines; line++) {
        __m512i values = _mm512_load_si512(panel + line);
        excess = _mm512_dpbusd_epi32(excess, _mm512_set1_epi8(INT8_MIN), values);
        _mm512_store_si512(prepared + line, values);
    }
    _mm512_store_si512(prepared + lines, _mm512_sub_epi32(_mm512_setzero_si512(), excess));
}

/* With the intrinsic, GCC 12 copies every sum to another register and back. */
VNNI static inline __m512i add_products(__m512i sums, __m512i row, __m512i columns)
{
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(row), "v"(columns));
    return sums;
}

VNNI static void multiply_group(const TmPanelLine *rows, const TmPanelLine *columns, size_t lines,
                                int first, TmProductTile *tile)
{
    __m512i sums[GROUP_ROWS][TM_STRIP_PANELS];
#pragma GCC unroll 8
    for (int row = 0; row < GROUP_ROWS; row++)
#pragma GCC unroll 3
        for (int panel = 0; panel < TM_STRIP_PANELS; panel++)
            sums[row][panel] = _mm512_load_si512(columns + panel * (lines + 1) + lines);

    size_t line = 0;
    do {
        __m512i strip[TM_STRIP_PANELS];
#pragma GCC unroll 3
        for (int panel = 0; panel < TM_STRIP_PANELS; panel++)
            strip[panel] = _mm512_load_si512(columns + panel * (lines + 1) + line);
#pragma GCC unroll 8
        for (int row = 0; row < GROUP_ROWS; row++) {
            int32_t values;
            memcpy(&values, (const int32_t *)(rows + line) + first + row, sizeof values);
#pragma GCC unroll 3
            for (int panel = 0; panel < TM_STRIP_PANELS; panel++)
                sums[row][panel] =
                    add_products(sums[row][panel], _mm512_set1_epi32(values), strip[panel]);
        }
    } while (++line < lines);

#pragma GCC unroll 8
    for (int row = 0; row < GROUP_ROWS; row++)
#pragma GCC unroll 3
        for (int panel = 0; panel < TM_STRIP_PANELS; panel++)
            _mm512_store_si512(&tile->products[first + row][panel * TM_PANEL_VECTORS],
                               sums[row][panel]);
}

VNNI static void multiply(const TmPanelLine *rows, const TmPanelLine *columns, int32_t lines,
                          TmProductTile *tile)
{
    for (int first = 0; first < TM_PANEL_VECTORS; first += GROUP_ROWS)
        multiply_group(rows, columns, (size_t)lines, first, tile);
}

VNNI static void mark(const int32_t *row_floors, const int32_t *column_floors, TmProductTile *tile)
{
    uint8_t *next = tile->marks;
    for (int row = 0; row < TM_PANEL_VECTORS; row++)
        for (int column = 0; column < TM_STRIP_VECTORS; column += 16, next += 2) {
            __m512i floors = _mm512_min_epi32(_mm512_set1_epi32(row_floors[row]),
                                              _mm512_loadu_si512(column_floors + column));
            __mmask16 reached =
                _mm512_cmpge_epi32_mask(_mm512_load_si512(&tile->products[row][column]), floors);
            memcpy(next, &reached, sizeof reached);
        }
}

/* Each place takes the middle one of its own rank, the one before it, and the new one. */
VNNI static void insert(TmRank *list, TmRank rank)
{
    __m512i ranks = _mm512_set1_epi64(rank), earlier = _mm512_set1_epi64(INT64_MAX);
    for (int place = 0; place < TM_MAX_NEAREST; place += 8) {
        __m512i own = _mm512_loadu_si512(list + place);
        __m512i before = _mm512_alignr_epi64(own, earlier, 7);
        _mm512_storeu_si512(list + place, _mm512_max_epi64(own, _mm512_min_epi64(before, ranks)));
        earlier = own;
    }
}

const TmProductKernel tm_vnni_kernel = {"AVX-512 VNNI",  is_supported, 1,    prepare_rows,
                                        prepare_columns, multiply,     mark, insert};
#endif
