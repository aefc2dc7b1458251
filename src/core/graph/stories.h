/*
 * The rules that gather stars into stories, which docs/stories.md explains. A cover from scratch
 * and an update both follow them, each through its own view of the graph.
 */
#ifndef TM_GRAPH_STORIES_H
#define TM_GRAPH_STORIES_H

#include <math.h>

#include "core/graph/graph.h"

#define TM_MOST_DELEGATES 32

/* What a view returns must hold until the rule that asked has returned. */
typedef struct TmGraphView {
    void *owner;
    const TmRecord *(*record)(void *owner, int32_t vertex);
    TmEdges (*edges)(void *owner, int32_t vertex);
    bool (*precedes)(void *owner, int32_t a, int32_t b); /* by key */
} TmGraphView;

/* Heads rank by this, and then by key. It is coarse, so that arrivals seldom change it. */
static inline int tm_head_level(uint32_t degree)
{
    return 31 - __builtin_clz(degree | 1);
}

/* The least similarity of a head to its story's center: 0.05 at a threshold of 0.3, 0.57 at 0.8. */
static inline TmSimilarity tm_least_similarity_to_root(TmSimilarity threshold)
{
    double cosine = (double)threshold / TM_SIMILARITY_ONE;
    return tm_threshold_steps(cosine * cosine * sqrt(cosine));
}

/* The closest kept center among a vertex and its neighbors, or else the vertex itself. */
int32_t tm_find_head(const TmGraphView *view, int32_t vertex);
/* No edge below this similarity is one of the vertex's ties. */
TmSimilarity tm_tie_floor(TmEdges edges);

/* A head, and then the closest of the vertices that it heads. */
typedef struct TmDelegates {
    size_t count;
    int32_t items[TM_MOST_DELEGATES];
} TmDelegates;

void tm_find_delegates(const TmGraphView *view, int32_t head, TmDelegates *delegates);
/* The higher head that their ties lead to, or TM_NO_VERTEX. */
int32_t tm_find_parent(const TmGraphView *view, const TmDelegates *delegates);

#endif
