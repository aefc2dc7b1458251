/*
 * The packed forms in which a model stores counts and marks. Equal rows give equal bytes, on every
 * machine.
 *
 * Stored bytes are not trusted: the functions that unpack return -1 unless they are a valid row.
 */
#ifndef TM_MODEL_PACKED_ROWS_H
#define TM_MODEL_PACKED_ROWS_H

#include "core/base/packing.h"
#include "core/corpus/vocabulary.h"
#include "core/graph/vertices.h"

/* Rows of term counts. Empty when zeroed. */
typedef struct TmPackedRows {
    TM_LIST(int64_t) ends;
    TM_LIST(char) bytes;
} TmPackedRows;

TmString tm_packed_row(const TmPackedRows *rows, size_t row);
/* `row` must not lie in `rows`. */
TmStatus tm_packed_rows_add(TmScope *scope, TmPackedRows *rows, TmString row);

/* The values must be whole numbers from 1 to below 2³². `packed` must be empty. */
TmStatus tm_pack_rows(TmScope *scope, const TmCsr *counts, TmPackedRows *packed);
/* Returns the number of cells. The arrays need room for one for each byte. */
int32_t tm_unpack_row(TmString packed, int32_t columns, int32_t *indices, float *values);
/* The rows from `first` to before `end`. TM_BAD_INPUT if one is not valid. */
TmStatus tm_unpack_rows(TmScope *scope, const TmPackedRows *packed, size_t first, size_t end,
                        int32_t columns, TmCsr *counts);

typedef struct TmCountedRows {
    const TmPackedRows *packed;
    const TmVocabulary *vocabulary;
} TmCountedRows;

/* Their unit vectors. The source needs `rows` for as long as it is used. */
TmRowSource tm_rows_of_counts(const TmCountedRows *rows);

size_t tm_pack_marks(TmMarks marks, char *bytes);
/* `marks` needs room for one for each byte. */
int32_t tm_unpack_marks(TmString packed, int32_t *marks);
/* The marks of a vertex, each with the number of its copies that have it. */
size_t tm_pack_tally(TmMarks tally, int32_t copies, char *bytes);
/* `room` has two numbers for each byte. */
bool tm_unpack_tally(TmString packed, int32_t copies, int32_t *room, TmMarks *tally);

#endif
