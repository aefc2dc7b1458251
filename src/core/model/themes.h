/* Themes: a handful of groups of whole topics. */
#ifndef TM_MODEL_THEMES_H
#define TM_MODEL_THEMES_H

#include "core/model/training.h"

#define TM_MAX_THEMES 12

typedef struct TmThemes {
    int32_t *of_topic; /* the largest theme is 0 */
    TmTopics terms;    /* each theme as one topic; it borrows the topics' columns */
} TmThemes;

/* Merges topics by the edges between their documents in the set's graph. */
TmStatus tm_find_themes(TmScope *scope, const TmTopics *topics, const TmTrainingSet *set,
                        TmThemes *themes);

/* Topics and their themes, at one time. */
typedef struct TmThemedTopics {
    int32_t count;
    int32_t theme_count;
    const int32_t *themes; /* by topic; -1 for none */
    const float *gram;
} TmThemedTopics;

/*
 * For each theme, the earlier one that it continues, or -1. A theme stands for the sum of its
 * topics here, and `overlaps` holds the topics' cosines, now × earlier.
 */
void tm_match_themes(const TmThemedTopics *now, const TmThemedTopics *earlier,
                     const float *overlaps, int32_t *matches);

#endif
