/* The count operation: tokenizing fused with counting each text's spellings. */
#ifndef TM_TEXT_COUNTS_H
#define TM_TEXT_COUNTS_H

#include "core/base/strings.h"

TM_BEGIN_C

typedef struct TmCountRequest {
    TmStrings texts; /* as for tm_tokenize */
} TmCountRequest;

/*
 * A spelling is a word or alphanumeric token, byte for byte; unspaced ones are not cut yet. Each
 * stands once in `spellings` and at most once in a text's cells. Devices differ in the order of
 * both, and in nothing else.
 */
typedef struct TmCounts {
    TmStrings spellings;
    uint32_t *text_starts; /* the first cell of each text, and then the number of cells */
    int32_t *cell_spellings;
    uint32_t *cell_counts;
} TmCounts;

TmStatus tm_count(TmScope *scope, const TmCountRequest *request, TmCounts *counts);

TM_END_C

#endif
