/*
 * Projection's rules, which CPU and GPU follow to the bit. A row is solved by greedy coordinate
 * descent in double precision: from zero weights, each step sets the topic that gains most (the
 * first of equals) to its best value. A topic's slope is its overlap with what is left unexplained.
 */
#ifndef TM_TOPIC_DESCENT_H
#define TM_TOPIC_DESCENT_H

#include <float.h>

#include "core/topic/factorize.h"
#include "core/topic/project.h"

TM_BEGIN_C

/* A row is solved once no step explains more than this share of its squared length. */
#define TM_NEGLIGIBLE_GAIN 1e-15

/* Checks the request, and allocates the result. */
TmStatus tm_begin_projection(TmScope *scope, const TmProjectRequest *request,
                             TmProjection *projection);

/* The descent on the CPU. A Gram matrix and slopes may have negative values here. */
typedef struct TmDescent {
    int32_t topics;
    const float *gram;
    double squared_lengths[TM_MAX_TOPICS];
    double inverses[TM_MAX_TOPICS];
} TmDescent;

void tm_descent_prepare(TmDescent *descent, const float *gram, int32_t topics);
/* Solves a row from its products with the topics, which it overwrites. Returns the gains' sum. */
double tm_descend(const TmDescent *descent, double *slopes, double negligible_gain, float *weights);

/* Only topics that are nearly the same can need so many. */
TM_SHARED int32_t tm_descent_max_steps(int32_t topics)
{
    return 20000 + 100 * topics;
}

/* A product that is never fused with an addition. */
TM_SHARED double tm_rounded_product(double a, double b)
{
#ifdef __CUDA_ARCH__
    return __dmul_rn(a, b);
#else
    return a * b;
#endif
}

/* Of a topic's squared length. An empty topic gets 0, and so never moves. */
TM_SHARED double tm_descent_inverse(float squared_length)
{
    return squared_length > 0 ? 1.0 / squared_length : 0;
}

TM_SHARED double tm_descent_step(double weight, double slope, double inverse)
{
    double step = tm_rounded_product(slope, inverse);
    return step > -weight ? step : -weight;
}

/* By how much the step lowers the squared error. */
TM_SHARED double tm_descent_gain(double step, double slope, double squared_length)
{
    return tm_rounded_product(step, slope + slope - tm_rounded_product(step, squared_length));
}

TM_SHARED float tm_descent_weight(double weight)
{
    return (float)TM_MIN(weight, FLT_MAX);
}

TM_SHARED float tm_descent_explained(double gains, double squared_length)
{
    return gains > 0 ? (float)TM_MIN(gains / squared_length, 1) : 0;
}

TM_END_C

#endif
