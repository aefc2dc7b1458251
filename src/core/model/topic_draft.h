/* Topics while they are being fitted: padded for fast products, and in no order. */
#ifndef TM_MODEL_TOPIC_DRAFT_H
#define TM_MODEL_TOPIC_DRAFT_H

#include "core/model/topic_fit.h"

typedef struct TmTopicDraft {
    int32_t count;
    int32_t width;    /* of the two panels */
    float *h;         /* columns × width; each topic has unit length, or is zeros */
    float *centroids; /* dimensions × width, likewise; NULL without embeddings */
    uint64_t *sizes;  /* by which topics are ordered; 0 for one that is to go */
} TmTopicDraft;

/* The NMF of a request's matrix. A topic's size is that of its part of W·H. */
TmStatus tm_draft_by_nmf(TmScope *scope, const TmFitOptions *options, TmFactorizeRequest request,
                         TmTopicDraft *draft);

/*
 * Topics of the smoothed sample. A topic's size is its number of documents, and the set's
 * `main_topics` gets which those are.
 */
TmStatus tm_draft_smoothed(TmScope *scope, const TmFitOptions *options, const TmTrainingSet *set,
                           TmTopicDraft *draft);

#endif
