/* The nearest operation: the exact search for each dense vector's nearest neighbors. */
#ifndef TM_EMBEDDING_NEAREST_H
#define TM_EMBEDDING_NEAREST_H

#include "core/base/scope.h"

TM_BEGIN_C

#define TM_MAX_DIMENSIONS 16000
#define TM_MAX_NEAREST 16

typedef struct TmNearestRequest {
    int32_t rows;
    int32_t dimensions; /* 1 to TM_MAX_DIMENSIONS */
    int32_t neighbors;  /* 1 to TM_MAX_NEAREST */
    int8_t *values;     /* rows × dimensions, without padding */
} TmNearestRequest;

/*
 * For each row, the other rows with the greatest dot product, by falling product and then rising
 * row. Where there are too few others, the list ends with row -1 and product 0.
 */
typedef struct TmNearest {
    int32_t *rows;     /* rows × neighbors */
    int32_t *products; /* rows × neighbors */
} TmNearest;

/* The result is the same, bit for bit, on every device and with any number of threads. */
TmStatus tm_nearest(TmScope *scope, const TmNearestRequest *request, TmNearest *nearest);

TM_END_C

#endif
