/*
 * The nearest operation's dot products on the CPU, in one form for each instruction set.
 *
 * Vectors are packed in panels of 16. A panel is a run of lines, and a line holds the same four
 * dimensions of each of its vectors. A tile is the products of one panel, its rows, with a strip of
 * three panels, its columns.
 */
#ifndef TM_EMBEDDING_PRODUCTS_H
#define TM_EMBEDDING_PRODUCTS_H

#include "core/embedding/nearest_rules.h"

#define TM_PANEL_VECTORS 16
#define TM_LINE_DIMENSIONS 4
#define TM_STRIP_PANELS 3
#define TM_STRIP_VECTORS (TM_STRIP_PANELS * TM_PANEL_VECTORS)
#define TM_TILE_PRODUCTS (TM_PANEL_VECTORS * TM_STRIP_VECTORS)

typedef struct TmPanelLine {
    _Alignas(64) int8_t values[TM_PANEL_VECTORS][TM_LINE_DIMENSIONS];
} TmPanelLine;

typedef struct TmProductTile {
    _Alignas(64) int32_t products[TM_PANEL_VECTORS][TM_STRIP_VECTORS];
    /* A bit for each product, in their order: whether it reaches its row's or column's floor. */
    uint8_t marks[TM_TILE_PRODUCTS / 8];
} TmProductTile;

typedef struct TmProductKernel {
    const char *name;
    bool (*is_supported)(void);
    /* A panel of n lines is multiplied in a prepared form, of n × widening + 1 lines. */
    int widening;
    void (*prepare_rows)(const TmPanelLine *panel, int32_t lines, TmPanelLine *prepared);
    void (*prepare_columns)(const TmPanelLine *panel, int32_t lines, TmPanelLine *prepared);
    void (*multiply)(const TmPanelLine *rows, const TmPanelLine *columns, int32_t lines,
                     TmProductTile *tile);
    void (*mark)(const int32_t *row_floors, const int32_t *column_floors, TmProductTile *tile);
    /* Puts a rank that beats the last of a list in its place there. */
    void (*insert)(TmRank *list, TmRank rank);
} TmProductKernel;

/* The plain form of `insert`. */
void tm_insert_rank(TmRank *list, TmRank rank);

/* The fastest first. The last before the NULL runs anywhere. */
extern const TmProductKernel *const tm_product_kernels[];

#ifdef __x86_64__
extern const TmProductKernel tm_vnni_kernel;
extern const TmProductKernel tm_avx2_kernel;
#endif

/* tm_nearest with a kernel of the caller's choice, which the processor must support. */
TmStatus tm_nearest_with(const TmProductKernel *kernel, TmScope *scope,
                         const TmNearestRequest *request, TmNearest *nearest);

#endif
