/* Labels that people read, such as "crude oil, barrels, opec". */
#ifndef TM_MODEL_LABELS_H
#define TM_MODEL_LABELS_H

#include "core/model/label_parts.h"

/* What is shown of some clusters. */
typedef struct TmClusterNames {
    TmStringList labels;
    TmStringList top_terms; /* of each cluster, as lines */
} TmClusterNames;

TmStatus tm_cluster_names_init(TmScope *scope, TmClusterNames *names);
/* Appends it. */
TmStatus tm_copy_cluster_name(const TmClusterNames *from, int32_t place, TmClusterNames *to);
/* Appends each cluster's label and top terms. Its members are its vertices. */
TmStatus tm_name_clusters(const TmVocabulary *vocabulary, const TmLabelGroups *clusters,
                          TmClusterNames *names);

/* Adds a label for each group to an empty set, so no two are the same, and gives its parts. */
TmStatus tm_label_groups(const TmVocabulary *vocabulary, const TmRanking *rankings,
                         const TmLabelGroups *groups, TmLabelParts *parts, TmStringSet *labels);

/* The parts of a label that is made of the ranking's terms and their phrases, without negations. */
void tm_parse_label(const TmVocabulary *vocabulary, const TmRanking *ranking, TmString label,
                    TmLabelParts *parts);

#endif
