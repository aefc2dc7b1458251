/* Labels that people read, such as "crude oil, barrels, opec". */
#ifndef TM_MODEL_LABELS_H
#define TM_MODEL_LABELS_H

#include "core/model/label_parts.h"
#include "core/model/mark_tallies.h"

/* Appends a label for each cluster, given its ranking. */
TmStatus tm_label_clusters(const TmVocabulary *vocabulary, const TmCollection *collection,
                           const TmMarkTallies *tallies, const TmCluster *clusters,
                           const TmRanking *rankings, size_t count, TmStringList *labels);

/* Documents by topic or theme: those of group g are from starts[g] to starts[g + 1]. */
typedef struct TmLabelGroups {
    int32_t count;
    const int64_t *starts;
    const TmLabelMember *members;
} TmLabelGroups;

/* Adds a label for each group to an empty set, so no two are the same, and gives its parts. */
TmStatus tm_label_groups(const TmVocabulary *vocabulary, const TmRanking *rankings,
                         const TmLabelGroups *groups, TmLabelParts *parts, TmStringSet *labels);

/* The parts of a label that is made of the ranking's terms and their phrases, without negations. */
void tm_parse_label(const TmVocabulary *vocabulary, const TmRanking *ranking, TmString label,
                    TmLabelParts *parts);

#endif
