/* The stages of a cover from scratch, in their order. */
#ifndef TM_GRAPH_COVER_STAGES_H
#define TM_GRAPH_COVER_STAGES_H

#include "core/graph/cover.h"

/* Runs a task, which gets `work`, over ranges of all vertices. */
TmStatus tm_run_on_vertices(TmScope *scope, const TmCover *cover, TmRangeTask task, void *work);
/* The same over so many pairs of vertices whose rows are to be compared. */
TmStatus tm_run_on_comparisons(TmScope *scope, size_t count, TmRangeTask task, void *work);

/* Makes edges and records from the best lists. */
TmStatus tm_link_vertices(TmScope *scope, const TmNeighbors *best, int32_t max_neighbors,
                          TmCover *cover);
TmStatus tm_elect_centers(TmScope *scope, TmCover *cover);
TmStatus tm_filter_centers(TmScope *scope, TmCover *cover);
/* Sets each record's kept_xor. Doing it again undoes it. `numbers` may be NULL. */
void tm_toggle_kept_stars(const TmCover *cover, const int32_t *numbers);

#endif
