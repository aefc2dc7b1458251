/* The count operation: tokenizing fused with counting each text's spellings. */
#ifndef TM_TEXT_COUNTS_H
#define TM_TEXT_COUNTS_H

#include "core/text/tokens.h"

TM_BEGIN_C

typedef struct TmCountRequest {
    TmStrings texts; /* as for tm_tokenize */
} TmCountRequest;

/*
 * A spelling is a word or alphanumeric token, byte for byte; unspaced ones are not cut yet. Each
 * stands once in `spellings` and at most once in a text's cells, both in the order in which they
 * first come.
 */
typedef struct TmCounts {
    TmStrings spellings;
    uint32_t *text_starts; /* the first cell of each text, and then the number of cells */
    int32_t *cell_spellings;
    uint32_t *cell_counts;
} TmCounts;

TM_SHARED bool tm_is_counted(uint8_t kind)
{
    int plain_kind = kind & ~TM_TOKEN_UNSPACED;
    return plain_kind == TM_TOKEN_WORD || plain_kind == TM_TOKEN_ALPHANUMERIC;
}

TmStatus tm_count(TmScope *scope, const TmCountRequest *request, TmCounts *counts);

TM_END_C

#endif
