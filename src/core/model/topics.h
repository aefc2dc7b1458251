/* A model's topics: fitting them to its documents, and placing documents among them. */
#ifndef TM_MODEL_TOPICS_H
#define TM_MODEL_TOPICS_H

#include "core/model/vocabulary.h"
#include "core/topic/factorize.h"
#include "core/topic/project.h"

/* Topics span only some of the model's terms. Those are the columns here, in the same order. */
typedef struct TmTopics {
    int32_t count;
    int32_t column_count;
    int32_t *terms; /* by column */
    float *h;       /* columns × topics; each topic has unit length */
    float *gram;
    int32_t term_limit;
    int32_t *columns; /* by term below term_limit; -1 for a term in no topic */
} TmTopics;

typedef TmStatus (*TmFactorize)(TmScope *, const TmFactorizeRequest *, TmFactors *);
typedef TmStatus (*TmProject)(TmScope *, const TmProjectRequest *, TmProjection *);

/* The cube root of the number of documents, within 2 to 50. */
int32_t tm_default_topic_count(int64_t documents);

/*
 * Chooses the columns, leaving out terms that tell no theme, and makes the matrix to factorize.
 * `copies` says how many documents have each row. `rows` is overwritten.
 */
TmStatus tm_topics_prepare(TmScope *scope, const TmVocabulary *vocabulary, TmRow *rows,
                           const int32_t *copies, int32_t count, TmTopics *topics, TmCsr *matrix);

/* Fits the largest topic first, and fewer than asked for if the matrix has no room for them. */
TmStatus tm_topics_fit(TmScope *scope, TmFactorize factorize, TmFactorizeRequest request,
                       TmTopics *topics);

/* Leaves no topics. */
void tm_topics_free(TmTopics *topics);

/* Fills in `columns` from `terms`. */
TmStatus tm_topics_index(TmScope *scope, TmTopics *topics);

/* Rows are unit vectors. `explained` is of the whole row, so unknown terms lower it. */
TmStatus tm_topics_place(TmScope *scope, TmProject project, const TmTopics *topics,
                         const TmRow *rows, int32_t count, TmProjection *projection);

/* The topic with the greatest weight, or -1 if none has any. */
int32_t tm_main_topic(const float *weights, int32_t count);

/*
 * For each topic, the earlier one that it continues, or -1. `overlaps` holds their cosines,
 * topics × earlier topics, and is overwritten.
 */
void tm_match_topics(float *overlaps, int32_t count, int32_t earlier_count, int32_t *matches);

#endif
