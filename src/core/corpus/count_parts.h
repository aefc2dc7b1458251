/* A matrix of counts as a part, which is a third of its size and merges without sorting. */
#ifndef TM_CORPUS_COUNT_PARTS_H
#define TM_CORPUS_COUNT_PARTS_H

#include "core/corpus/merge.h"
#include "core/matrix/builder.h"

/* Its values must be whole, each of its terms must have one, and no run may repeat a term. */
TmStatus tm_pack_counts(TmScope *scope, const TmBuilder *builder, TmString *part);

/* The matrix is canonical unless it `repeats_ids`, whose rows then stand side by side. */
typedef struct TmMergedCounts {
    TmMatrix matrix; /* without indices and values, which are still in `cells` */
    TmPackedDocuments *cells;
    bool repeats_ids;
} TmMergedCounts;

TmStatus tm_merge_counts(TmScope *scope, const TmString *parts, size_t count,
                         TmMergedCounts *merged);

#endif
