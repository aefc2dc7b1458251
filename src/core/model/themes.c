#include "core/model/themes.h"

#include <math.h>

#include "core/base/sort.h"
#include "core/graph/merge.h"

static TmStatus number_by_size(TmScope *scope, int32_t topics, const int32_t *first_of,
                               const int32_t *sizes, TmThemes *themes)
{
    uint64_t smallness[TM_MAX_THEMES];
    int32_t firsts[TM_MAX_THEMES], count = 0;
    for (int32_t first = 0; first < topics; first++) {
        if (first_of[first] != first)
            continue;
        firsts[count] = first;
        smallness[count] = UINT64_MAX;
        for (int32_t topic = first; topic < topics; topic++)
            smallness[count] -= first_of[topic] == first ? sizes[topic] : 0;
        count++;
    }
    TM_TRY(tm_sort(scope, smallness, firsts, (size_t)count));
    for (int32_t topic = 0; topic < topics; topic++)
        for (int32_t theme = 0; theme < count; theme++)
            if (first_of[topic] == firsts[theme])
                themes->of_topic[topic] = theme;
    themes->terms.count = count;
    return TM_OK;
}

/* A topic counts by its documents. */
static TmStatus sum_topics(TmScope *scope, const TmTopics *topics, const int32_t *sizes,
                           TmThemes *themes)
{
    size_t count = (size_t)themes->terms.count, columns = (size_t)topics->column_count;
    double squares[TM_MAX_THEMES] = {0};
    TM_TRY(TM_NEW_ZEROED(scope, themes->terms.h, columns * count));
    for (size_t column = 0; column < columns; column++) {
        TM_TRY(tm_check_stop(scope));
        float *weights = themes->terms.h + column * count;
        for (int32_t topic = 0; topic < topics->count; topic++)
            weights[themes->of_topic[topic]] +=
                (float)TM_MAX(sizes[topic], 1) * topics->h[column * topics->count + topic];
        for (size_t theme = 0; theme < count; theme++)
            squares[theme] += (double)weights[theme] * weights[theme];
    }
    for (size_t i = 0; i < columns * count; i++)
        if (themes->terms.h[i] > 0)
            themes->terms.h[i] = (float)(themes->terms.h[i] / sqrt(squares[i % count]));
    return TM_OK;
}

TmStatus tm_find_themes(TmScope *scope, const TmTopics *topics, const TmTrainingSet *set,
                        TmThemes *themes)
{
    *themes = (TmThemes){.terms = {.column_count = topics->column_count,
                                   .terms = topics->terms,
                                   .term_limit = topics->term_limit,
                                   .columns = topics->columns}};
    if (topics->count == 0)
        return TM_OK;
    TM_SCRATCH(scratch, scope);
    int32_t *sizes, first_of[TM_MAX_TOPICS];
    TM_TRY(TM_NEW_ZEROED(scratch, sizes, topics->count));
    for (int32_t row = 0; row < set->sample_size; row++)
        if (set->main_topics[row] >= 0)
            sizes[set->main_topics[row]]++;
    TM_TRY(tm_merge_groups(scratch, &set->graph, set->main_topics, topics->count, TM_MAX_THEMES,
                           first_of));
    TM_TRY(TM_NEW_ZEROED(scope, themes->of_topic, topics->count));
    TM_TRY(number_by_size(scratch, topics->count, first_of, sizes, themes));
    return sum_topics(scope, topics, sizes, themes);
}

/* Sums the products of topics into those of their themes, a × b. */
static void sum_by_theme(const TmThemedTopics *a, const TmThemedTopics *b, const float *products,
                         double sums[TM_MAX_THEMES][TM_MAX_THEMES])
{
    for (size_t i = 0; i < (size_t)a->count; i++)
        for (int32_t j = 0; j < b->count; j++)
            if (a->themes[i] >= 0 && b->themes[j] >= 0)
                sums[a->themes[i]][b->themes[j]] += products[i * b->count + j];
}

void tm_match_themes(const TmThemedTopics *now, const TmThemedTopics *earlier,
                     const float *overlaps, int32_t *matches)
{
    double across[TM_MAX_THEMES][TM_MAX_THEMES] = {0}, own[TM_MAX_THEMES][TM_MAX_THEMES] = {0},
           theirs[TM_MAX_THEMES][TM_MAX_THEMES] = {0};
    float cosines[TM_MAX_THEMES * TM_MAX_THEMES] = {0};
    sum_by_theme(now, earlier, overlaps, across);
    sum_by_theme(now, now, now->gram, own);
    sum_by_theme(earlier, earlier, earlier->gram, theirs);
    for (int32_t i = 0; i < now->theme_count; i++)
        for (int32_t j = 0; j < earlier->theme_count; j++)
            if (own[i][i] * theirs[j][j] > 0)
                cosines[i * earlier->theme_count + j] =
                    (float)fmin(fmax(across[i][j] / sqrt(own[i][i] * theirs[j][j]), 0), 1);
    tm_match_topics(cosines, now->theme_count, earlier->theme_count, matches);
}
