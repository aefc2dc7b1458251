/* The portable kernel: plain dot products of 16-bit vectors, which compilers vectorize. */
#include "core/embedding/products.h"

#include <string.h>

#define WIDENING 2
/* So many rows are multiplied with so many columns at once, to share their loads. */
#define GROUP_ROWS 4
#define GROUP_COLUMNS 2

static bool is_supported(void)
{
    return true;
}

static void unpack(const TmPanelLine *panel, int32_t lines, TmPanelLine *prepared)
{
    int16_t *next = (int16_t *)prepared;
    for (int vector = 0; vector < TM_PANEL_VECTORS; vector++)
        for (int32_t line = 0; line < lines; line++)
            for (int i = 0; i < TM_LINE_DIMENSIONS; i++)
                *next++ = (int16_t)panel[line].values[vector][i];
}

static void multiply_group(const int16_t *rows, const int16_t *columns, size_t dimensions, int row,
                           int column, TmProductTile *tile)
{
    int32_t sums[GROUP_ROWS][GROUP_COLUMNS] = {0};
    for (size_t i = 0; i < dimensions; i++)
        for (int r = 0; r < GROUP_ROWS; r++)
            for (int c = 0; c < GROUP_COLUMNS; c++)
                sums[r][c] += rows[r * dimensions + i] * columns[c * dimensions + i];
    for (int r = 0; r < GROUP_ROWS; r++)
        for (int c = 0; c < GROUP_COLUMNS; c++)
            tile->products[row + r][column + c] = sums[r][c];
}

static void multiply(const TmPanelLine *rows, const TmPanelLine *columns, int32_t lines,
                     TmProductTile *tile)
{
    size_t dimensions = (size_t)lines * TM_LINE_DIMENSIONS;
    for (int column = 0; column < TM_STRIP_VECTORS; column += GROUP_COLUMNS) {
        const TmPanelLine *panel = columns + column / TM_PANEL_VECTORS * (WIDENING * lines + 1);
        for (int row = 0; row < TM_PANEL_VECTORS; row += GROUP_ROWS)
            multiply_group((const int16_t *)rows + row * dimensions,
                           (const int16_t *)panel + column % TM_PANEL_VECTORS * dimensions,
                           dimensions, row, column, tile);
    }
}

static void mark(const int32_t *row_floors, const int32_t *column_floors, TmProductTile *tile)
{
    memset(tile->marks, 0, sizeof tile->marks);
    for (int row = 0, bit = 0; row < TM_PANEL_VECTORS; row++)
        for (int column = 0; column < TM_STRIP_VECTORS; column++, bit++)
            if (tile->products[row][column] >= TM_MIN(row_floors[row], column_floors[column]))
                tile->marks[bit / 8] |= 1U << bit % 8;
}

void tm_insert_rank(TmRank *list, TmRank rank)
{
    int place = TM_MAX_NEAREST - 1;
    for (; place > 0 && list[place - 1] < rank; place--)
        list[place] = list[place - 1];
    list[place] = rank;
}

static const TmProductKernel portable_kernel = {"portable", is_supported, WIDENING, unpack,
                                                unpack,     multiply,     mark,     tm_insert_rank};

const TmProductKernel *const tm_product_kernels[] = {
#ifdef __x86_64__
    &tm_vnni_kernel, &tm_avx2_kernel,
#endif
    &portable_kernel, NULL};
