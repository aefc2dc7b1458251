#include "core/join/join_tile.h"

static int64_t cells_of(const TmTile *tile)
{
    return tile->vectors.starts[tile->vectors.rows];
}

static TmStatus copy_rows(TmScope *scope, const TmVectors *vectors, const int32_t *rows,
                          TmVectors *own)
{
    TM_TRY(TM_NEW_ZEROED(scope, own->starts, own->rows + 1));
    for (int32_t i = 0; i < own->rows; i++)
        own->starts[i + 1] =
            own->starts[i] + vectors->starts[rows[i] + 1] - vectors->starts[rows[i]];
    TM_TRY(tm_vectors_allocate(scope, own->starts[own->rows], own));
    for (int32_t i = 0; i < own->rows; i++)
        for (int64_t to = own->starts[i], from = vectors->starts[rows[i]]; to < own->starts[i + 1];
             to++) {
            own->indices[to] = vectors->indices[from];
            own->weights[to] = vectors->weights[from++];
        }
    return TM_OK;
}

static TmStatus number_terms(TmScope *scope, int32_t *term_numbers, TmTile *tile)
{
    TmVectors *own = &tile->vectors;
    int32_t terms = 1;
    for (int64_t cell = 0, cells = cells_of(tile); cell < cells; cell++) {
        int32_t *number = &term_numbers[own->indices[cell]];
        if (*number == 0)
            *number = terms++;
        own->indices[cell] = *number;
    }
    own->columns = terms;
    return tm_check_stop(scope);
}

/* Gives each term its band and its room, with no rows in it yet. */
static TmStatus place_terms(TmScope *scope, TmTile *tile)
{
    const TmVectors *own = &tile->vectors;
    TM_TRY(TM_NEW_ZEROED(scope, tile->terms, own->columns));
    for (int64_t cell = 0, cells = cells_of(tile); cell < cells; cell++)
        tile->terms[own->indices[cell]].start++;

    TM_TRY(TM_NEW(scope, tile->column_starts, own->columns));
    uint32_t postings = 0, dense_terms = 0, column_bytes = 0;
    uint32_t padded_rows = (uint32_t)tm_tile_padded_rows(tile);
    /* An odd number of lines, or the columns would compete for the same sets of the cache. */
    uint32_t column_size = padded_rows | TM_LINE_BYTES;
    for (int32_t number = 1; number < own->columns; number++) {
        uint32_t rows = tile->terms[number].start;
        uint32_t band = TM_MIN(31 - __builtin_clz(padded_rows / rows), TM_BANDS - 1);
        bool dense = band < TM_DENSE_BANDS;
        tile->terms[number] = (TmTileTerm){.start = dense ? dense_terms : postings, .band = band};
        dense_terms += dense;
        postings += dense ? 0 : rows;
        tile->column_starts[number] = column_bytes;
        column_bytes += band < TM_COLUMN_BANDS ? column_size : 0;
    }
    TM_TRY(TM_NEW_LINES(scope, tile->columns, column_bytes));
    TM_TRY(TM_NEW(scope, tile->postings, postings));
    TM_TRY(TM_NEW_ZEROED(scope, tile->dense_weights, (size_t)dense_terms * (size_t)own->rows));
    return tm_check_stop(scope);
}

static void index_row(TmTile *tile, int32_t row)
{
    const TmVectors *own = &tile->vectors;
    uint64_t squares[TM_BANDS] = {0};
    for (int64_t cell = own->starts[row]; cell < own->starts[row + 1]; cell++) {
        TmTileTerm *term = &tile->terms[own->indices[cell]];
        uint32_t weight = own->weights[cell];
        if (term->band < TM_DENSE_BANDS)
            tile->dense_weights[(size_t)term->start * (size_t)own->rows + (size_t)row] = weight;
        else
            tile->postings[term->start + term->rows] = tm_posting((uint32_t)row, weight);
        if (term->band < TM_COLUMN_BANDS)
            tile->columns[tile->column_starts[own->indices[cell]] + (uint32_t)row] =
                (uint8_t)tm_scale_weight(weight, UINT8_MAX);
        tile->later_rows[cell] = term->rows++;
        squares[term->band] += (uint64_t)weight * weight;
    }
    uint64_t head = 0;
    for (int depth = 0; depth < TM_BANDS; depth++) {
        tile->head_norms[depth][row] = tm_head_norm(head);
        head += squares[depth];
    }
}

static uint32_t root_mean_square(const uint16_t *norms, int32_t count)
{
    uint64_t squares = 0;
    for (int32_t i = 0; i < count; i++)
        squares += (uint64_t)norms[i] * norms[i];
    return (uint32_t)sqrt((double)squares / count);
}

TmStatus tm_tile_build(TmScope *scope, const TmVectors *vectors, const int32_t *rows, int32_t first,
                       int32_t end, int32_t *term_numbers, TmTile *tile)
{
    int32_t count = end - first;
    *tile = (TmTile){.vectors.rows = count, .first_turn = first};
    tile->blocks = (count + TM_BLOCK_ROWS - 1) / TM_BLOCK_ROWS;
    TM_TRY(copy_rows(scope, vectors, rows + first, &tile->vectors));
    TM_TRY(number_terms(scope, term_numbers, tile));
    TM_TRY(place_terms(scope, tile));
    TM_TRY(TM_NEW(scope, tile->later_rows, cells_of(tile)));
    for (int depth = 0; depth < TM_BANDS; depth++)
        TM_TRY(TM_NEW_LINES(scope, tile->head_norms[depth], tm_tile_padded_rows(tile)));
    for (int32_t row = count - 1; row >= 0; row--)
        index_row(tile, row);
    for (int depth = 0; depth < TM_BANDS; depth++)
        tile->typical_norms[depth] = root_mean_square(tile->head_norms[depth], count);
    return TM_OK;
}

void tm_tile_forget(const TmTile *tile, const TmVectors *vectors, const int32_t *rows,
                    int32_t *term_numbers)
{
    for (int32_t i = 0; i < tile->vectors.rows; i++) {
        int32_t row = rows[tile->first_turn + i];
        for (int64_t cell = vectors->starts[row]; cell < vectors->starts[row + 1]; cell++)
            term_numbers[vectors->indices[cell]] = 0;
    }
}
