/*
 * Moves factors between the caller and the device. Single precision cannot hold the squares of
 * very large or small values, so the device works on V, W and H scaled by powers of two. Both
 * solvers commute with that, and it rounds nothing.
 */
#ifndef TM_TOPIC_SCALING_H
#define TM_TOPIC_SCALING_H

#include "core/topic/algebra.h"

/* Each is the exponent that turns the device's values into the caller's. */
typedef struct TmScaling {
    int v;
    int h[TM_MAX_TOPICS];
    /* W's is v − h, plus this for a start far off V's scale, which the first update forgets. */
    int start_excess;
} TmScaling;

void tm_scaling_init(TmScaling *scaling, float largest_value);
TmStatus tm_scaling_write_start(TmScope *scope, const TmFactorizeRequest *request,
                                TmScaling *scaling, TmPanel *w, TmPanel *h);
/* A topic that is zero in one factor is made zero in both. */
TmStatus tm_scaling_read_factors(TmScope *scope, const TmScaling *scaling, int32_t topics,
                                 const TmPanel *w, const TmPanel *h, TmFactors *factors);

#endif
