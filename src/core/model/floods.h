/* Keeps a flood of one message, with or without small variations, from outweighing a corpus. */
#ifndef TM_MODEL_FLOODS_H
#define TM_MODEL_FLOODS_H

#include "core/matrix/csr.h"

#define TM_FLOOD_SIZE 20

/* Removes, in place, the empty rows and all but the first TM_FLOOD_SIZE near-copies of a row. */
TmStatus tm_thin_floods(TmScope *scope, TmRow *rows, int32_t *count);

/* Which rows that would leave. */
TmStatus tm_find_flood_survivors(TmScope *scope, const TmRow *rows, int32_t count, bool **stays);

/* How many of the rows have each column. */
TmStatus tm_count_rows_by_column(TmScope *scope, const TmRow *rows, int32_t count, int32_t columns,
                                 int32_t **result);

#endif
