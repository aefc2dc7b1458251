/* Fitting a model's topics to its training set. */
#ifndef TM_MODEL_TOPIC_FIT_H
#define TM_MODEL_TOPIC_FIT_H

#include "core/model/training.h"

#define TM_MOST_FOUND_TOPICS 200

typedef TmStatus (*TmFactorize)(TmScope *, const TmFactorizeRequest *, TmFactors *);

typedef struct TmFitOptions {
    int32_t topics;
    TmSolver solver;
    int32_t max_iterations; /* 0 for what suits the solver and the matrix */
    double tolerance;
    TmFactorize factorize;
    TmProject project;
} TmFitOptions;

/* The cube root of the number of documents, within 2 to 50. */
int32_t tm_cube_root_topic_count(int64_t documents);
/* The number of sizeable communities in the set's graph, from 1 to TM_MOST_FOUND_TOPICS. */
TmStatus tm_count_communities(TmScope *scope, const TmTrainingSet *set, int32_t *count);

/*
 * Fits topics that have their columns, and their mean if the set has embeddings. The largest comes
 * first. Each is the main topic of a document, so there may be fewer than were asked for. Sets the
 * set's `main_topics`, and may scale the rows of its matrix.
 */
TmStatus tm_topics_fit(TmScope *scope, const TmFitOptions *options, TmTrainingSet *set,
                       TmTopics *topics);

/* Sets `main_topics` alone, for topics that are there. `explained` may be NULL. */
TmStatus tm_place_sample(TmScope *scope, TmProject project, const TmTopics *topics,
                         TmTrainingSet *set, float *explained);

#endif
