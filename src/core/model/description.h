/* All that is shown of topics or themes: their terms, coherence and labels. */
#ifndef TM_MODEL_DESCRIPTION_H
#define TM_MODEL_DESCRIPTION_H

#include "core/model/labels.h"

/* Each array is by topic. */
typedef struct TmDescriptions {
    TmRanking *by_weight;
    TmRanking *top_terms;
    double *coherences;
    TmLabelParts *parts;
    TmStringSet labels;
} TmDescriptions;

/* All of a model's documents, which labels must be true of. */
typedef struct TmPlacedDocuments {
    int32_t count;
    const TmLabelMember *members;
    const int32_t *main_topics; /* -1 for none */
} TmPlacedDocuments;

/*
 * `fitted` is the matrix that the topics were fitted to. For themes, `topics` holds those, and
 * `groups` gives each main topic's theme; else that is NULL.
 */
TmStatus tm_describe_topics(TmScope *scope, const TmVocabulary *vocabulary, const TmTopics *topics,
                            const TmCsr *fitted, const TmPlacedDocuments *documents,
                            const int32_t *groups, TmDescriptions *descriptions);

#endif
