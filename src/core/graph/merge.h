/* Merging groups of a graph's vertices by the edges between them. */
#ifndef TM_GRAPH_MERGE_H
#define TM_GRAPH_MERGE_H

#include "core/matrix/csr.h"

/*
 * Merges the two groups whose merging is best for modularity, until `most` are left, and then for
 * as long as that raises it. Modularity prefers to merge small groups, so the result is more even
 * than by the density of edges alone.
 *
 * `groups` has each vertex's, below `count`, or -1. Each group gets the first of those merged with
 * it in `firsts`.
 */
TmStatus tm_merge_groups(TmScope *scope, const TmCsr *graph, const int32_t *groups, int32_t count,
                         int32_t most, int32_t *firsts);

#endif
