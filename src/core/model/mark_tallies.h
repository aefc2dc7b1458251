/* For each vertex, how many of its documents have each mark. Copies may differ in their phrases. */
#ifndef TM_MODEL_MARK_TALLIES_H
#define TM_MODEL_MARK_TALLIES_H

#include "core/text/phrases.h"

/* Empty when zeroed but for its scope. */
typedef struct TmMarkTallies {
    TmScope *scope;
    TM_LIST(TmMarks) by_vertex;
} TmMarkTallies;

/* Adds one document's marks, or takes them away again if `sign` is -1. */
TmStatus tm_tally_marks(TmMarkTallies *tallies, int32_t vertex, TmMarks marks, int32_t sign);

static inline TmMarks tm_marks_of_vertex(const TmMarkTallies *tallies, int32_t vertex)
{
    return (size_t)vertex < tallies->by_vertex.count ? tallies->by_vertex.items[vertex]
                                                     : (TmMarks){0};
}

#endif
