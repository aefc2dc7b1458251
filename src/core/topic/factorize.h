/* The factorize operation: V ≈ W·H with no negative value, by the Frobenius norm. */
#ifndef TM_TOPIC_FACTORIZE_H
#define TM_TOPIC_FACTORIZE_H

#include "core/matrix/csr.h"

TM_BEGIN_C

#define TM_MAX_TOPICS 1000
#define TM_HOPS 2

typedef enum TmSolver {
    TM_SOLVER_HALS,
    TM_SOLVER_MU,
} TmSolver;

/* W is rows × topics. H is held transposed, columns × topics, so a term's weights are adjacent. */
typedef struct TmFactorizeRequest {
    TmCsr sparse; /* V; only its shape is set when `dense` is */
    float *dense; /* V row by row, or NULL */
    int32_t topics;
    TmSolver solver;
    int32_t max_iterations;
    double tolerance; /* 0 runs every iteration */
    float *start_w;   /* both, or neither for NNDSVD */
    float *start_h;
    /* Square, or all without rows. V is then hops[1]·hops[0]·sparse, and is never formed. */
    TmCsr hops[TM_HOPS];
} TmFactorizeRequest;

static inline bool tm_is_smoothed(const TmFactorizeRequest *request)
{
    return request->hops[0].rows != 0;
}

typedef struct TmFactors {
    float *w;
    float *h;
    int32_t iterations;
    double error; /* ‖V − WH‖; NaN with hops, since it would take V itself */
} TmFactors;

/* The result is the same bit for bit on one device, whatever the number of threads. */
TmStatus tm_factorize(TmScope *scope, const TmFactorizeRequest *request, TmFactors *factors);

TM_END_C

#endif
