/* Topic coherence: do a topic's top terms turn up in the same documents? */
#ifndef TM_MODEL_COHERENCE_H
#define TM_MODEL_COHERENCE_H

#include "core/model/ranking.h"

/*
 * For each topic, the mean normalized pointwise mutual information of the pairs of its first
 * TM_TOP_TERMS: from -1 (never together) to 1 (only together), and 0 if there is no pair.
 * `matrix` has the topics' columns.
 */
TmStatus tm_coherence(TmScope *scope, const TmTopics *topics, const TmRanking *rankings,
                      const TmCsr *matrix, double *coherences);

#endif
