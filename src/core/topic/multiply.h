/* Whole products on a team of CPU threads. `width` is a multiple of TM_LANES. */
#ifndef TM_TOPIC_MULTIPLY_H
#define TM_TOPIC_MULTIPLY_H

#include "core/topic/kernels.h"

/* product = left·right */
TmStatus tm_multiply_sparse(TmTeam *team, const TmCsr *left, const float *right, int32_t width,
                            float *product);
TmStatus tm_multiply_dense(TmTeam *team, TmView left, const float *right, int32_t width,
                           float *product);

#endif
