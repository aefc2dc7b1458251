/* The documents that topics are fitted to, and the terms that they are fitted with. */
#ifndef TM_MODEL_TRAINING_H
#define TM_MODEL_TRAINING_H

#include "core/model/topics.h"

#define TM_SAMPLE_SIZE 50000

/* Distinct documents, in the order of their keys. */
typedef struct TmCandidates {
    int32_t count;
    TmRow *rows;
    TmString *keys;
    int32_t *copies; /* how many documents have each row */
} TmCandidates;

/* A sample comes first. Only the plain NMF has further rows. */
typedef struct TmTrainingSet {
    bool is_smoothed; /* when topics are fitted to it */
    TmCandidates chosen;
    int32_t sample_size;
    TmCsr matrix; /* over the topics' columns */

    /* Of the sample: */
    TmEmbeddings embeddings;
    TmCsr graph;
    int32_t *main_topics; /* -1 for none */
} TmTrainingSet;

/* Thins floods, and draws the sample by a hash of the keys. */
TmStatus tm_draw_training_set(TmScope *scope, const TmCandidates *candidates, bool is_smoothed,
                              TmTrainingSet *set);

/* Gives topics their columns, leaving out terms that tell no theme. */
TmStatus tm_choose_columns(TmScope *scope, const TmVocabulary *vocabulary,
                           const TmCandidates *candidates, const TmTrainingSet *set,
                           TmTopics *topics);

/*
 * Gives less say in the fit to short documents, whose few words are weak evidence, and to those
 * that resemble very many others, which would have their one theme split into several topics.
 */
TmStatus tm_weigh_training_rows(TmScope *scope, TmCsr *matrix);

static inline TmCsr tm_sample_matrix(const TmTrainingSet *set)
{
    TmCsr sample = set->matrix;
    sample.rows = set->sample_size;
    return sample;
}

#endif
