/* Labels that people read, such as "crude oil, barrels, opec". */
#ifndef TM_MODEL_LABELS_H
#define TM_MODEL_LABELS_H

#include "core/model/ranking.h"

/* Appends a label for each ranking. */
TmStatus tm_label_clusters(const TmVocabulary *vocabulary, const TmRanking *rankings, size_t count,
                           TmStringList *labels);

/* Adds a label for each ranking to an empty set, so no two are the same. */
TmStatus tm_label_topics(const TmVocabulary *vocabulary, const TmRanking *rankings, int32_t count,
                         TmStringSet *labels);

#endif
