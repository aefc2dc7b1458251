/* Topic coherence: do a topic's top terms turn up in the same documents? */
#ifndef TM_MODEL_COHERENCE_H
#define TM_MODEL_COHERENCE_H

#include "core/model/ranking.h"

/*
 * Cuts each topic's ranking to TM_TOP_TERMS: its first few, and then those that rank high and
 * also turn up beside the ones chosen. The order stays. `matrix` has the topics' columns.
 *
 * A coherence is the mean normalized pointwise mutual information of the pairs of those terms:
 * from -1 (never together) to 1 (only together), and 0 if there is no pair.
 */
TmStatus tm_choose_top_terms(TmScope *scope, const TmTopics *topics, const TmCsr *matrix,
                             TmRanking *rankings, double *coherences);

#endif
