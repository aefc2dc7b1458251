/* The project operation: documents' rows of W, solved against a fixed H. */
#ifndef TM_TOPIC_PROJECT_H
#define TM_TOPIC_PROJECT_H

#include "core/matrix/csr.h"

TM_BEGIN_C

typedef struct TmProjectRequest {
    TmCsr documents;
    int32_t topics;
    float *h;    /* columns × topics; it may hold only the terms that the documents have */
    float *gram; /* topics × topics: tm_topic_gram of the whole H */
} TmProjectRequest;

typedef struct TmProjection {
    float *w;         /* rows × topics */
    float *explained; /* for each row, 1 − ‖v − wH‖² / ‖v‖², in [0, 1]; 0 for an empty one */
} TmProjection;

/* H·Hᵀ, computed once for all the projections against one H. It must fit single precision. */
TmStatus tm_topic_gram(TmScope *scope, const float *h, int32_t columns, int32_t topics,
                       float **gram);

/* A row's result depends on that row alone, bit for bit, on every device. */
TmStatus tm_project(TmScope *scope, const TmProjectRequest *request, TmProjection *projection);

TM_END_C

#endif
