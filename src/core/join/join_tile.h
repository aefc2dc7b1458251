/*
 * The inverted index of a tile, a run of rows that is small enough for the processor's caches.
 *
 * Its terms fall into bands by how many of its rows have them: band 0 is in more than half, band 1
 * in more than a quarter, and so on; the last band has all the rare ones. A row's head of depth d
 * is its cells in the first d bands.
 */
#ifndef TM_JOIN_JOIN_TILE_H
#define TM_JOIN_JOIN_TILE_H

#include "core/join/join_screen.h"

#define TM_BANDS 9
/* In these first bands a weight for every row, added in SIMD, is faster than postings. */
#define TM_DENSE_BANDS 2
/* The same holds for more bands where that weight is one byte. */
#define TM_COLUMN_BANDS 4

typedef struct TmTileTerm {
    uint32_t start; /* in postings; in a dense band, the number of its column in dense_weights */
    uint32_t rows : 24;
    uint32_t band : 8;
} TmTileTerm;

typedef struct TmTile {
    TmVectors vectors; /* its rows, with its own numbers for their terms, which start at 1 */
    int32_t first_turn;
    int32_t blocks; /* of TM_BLOCK_ROWS, the last of which is filled up with empty rows */
    TmTileTerm *terms;
    uint32_t *postings; /* each term's by falling row */
    uint32_t *dense_weights;
    uint8_t *columns;                 /* the coarse weights of the terms in TM_COLUMN_BANDS */
    uint32_t *column_starts;          /* by term */
    uint32_t *later_rows;             /* for each cell, how many later rows have its term */
    uint16_t *head_norms[TM_BANDS];   /* by depth and row */
    uint32_t typical_norms[TM_BANDS]; /* by depth */
} TmTile;

static inline int32_t tm_tile_padded_rows(const TmTile *tile)
{
    return tile->blocks * TM_BLOCK_ROWS;
}

/*
 * Indexes `rows` from `first` up to `end`. `term_numbers` has a zero for each column, and is given
 * the tile's numbers for them until tm_tile_forget.
 */
TmStatus tm_tile_build(TmScope *scope, const TmVectors *vectors, const int32_t *rows, int32_t first,
                       int32_t end, int32_t *term_numbers, TmTile *tile);
void tm_tile_forget(const TmTile *tile, const TmVectors *vectors, const int32_t *rows,
                    int32_t *term_numbers);

#endif
