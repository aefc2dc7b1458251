/* The graph and its clusters from scratch. Ties go to the smaller vertex, so number them by key. */
#ifndef TM_GRAPH_COVER_H
#define TM_GRAPH_COVER_H

#include "core/graph/vertices.h"

typedef struct TmJoiner {
    TmJoin join;
    /* In place of tm_vectors_allocate, for the join that comes next. */
    TmStatus (*allocate)(TmScope *scope, int64_t cells, TmVectors *vectors);
} TmJoiner;

typedef struct TmCover {
    int32_t count;
    int64_t *starts; /* count + 1, into `edges` */
    TmNeighbor *edges;
    TmRecord *records;      /* without key prefixes and ids */
    TmClusterList clusters; /* by rising center, and without ids */
    TmClusterList stories;  /* likewise, once they have been found */
} TmCover;

static inline TmEdges tm_cover_edges(const TmCover *cover, int32_t vertex)
{
    return (TmEdges){cover->edges + cover->starts[vertex],
                     (size_t)(cover->starts[vertex + 1] - cover->starts[vertex])};
}

TmStatus tm_cover(TmScope *scope, const TmRowSource *source, const TmVertices *vertices,
                  TmGraphOptions options, const TmJoiner *joiner, TmCover *cover);

TmStatus tm_find_stories(TmScope *scope, const TmRowSource *source, const TmVertices *vertices,
                         TmGraphOptions options, TmCover *cover);

/* Sorts a list of all vertices so that neighbors tend to stand together. It needs the stories. */
TmStatus tm_order_by_stories(TmScope *scope, const TmCover *cover, int32_t *order);
/* Gives vertices other numbers, except in the stories. Edges and records keep their places. */
TmStatus tm_renumber_cover(TmScope *scope, const int32_t *numbers, TmCover *cover);

#endif
