/* Builds a TmCounts from pieces of texts, or from their counts, in the order of the texts. */
#ifndef TM_TEXT_TALLY_H
#define TM_TEXT_TALLY_H

#include "core/text/counts.h"
#include "core/text/pieces.h"

TM_BEGIN_C

typedef struct TmTally TmTally;

TmStatus tm_tally_create(TmScope *scope, int32_t text_count, TmTally **created);
/* The first of `texts` is text number `first_text`, or the rest of it. */
TmStatus tm_tally_texts(TmTally *tally, int32_t first_text, const TmStrings *texts);
TmStatus tm_tally_counts(TmTally *tally, const TmPiece *piece, const TmCounts *counts);
/* Frees the tally. The counts stay in its scope. */
TmCounts tm_tally_finish(TmTally *tally);

TM_END_C

#endif
