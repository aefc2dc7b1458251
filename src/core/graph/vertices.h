/* Documents of one zone with identical unit vectors share a vertex. */
#ifndef TM_GRAPH_VERTICES_H
#define TM_GRAPH_VERTICES_H

#include "core/graph/graph.h"
#include "core/join/join.h"

typedef struct TmRowRoom {
    int32_t *indices;
    float *values;
    double *factors;
} TmRowRoom;

/* Documents' rows, made when they are wanted, so that only one form of all of them is in memory. */
typedef struct TmRowSource {
    const void *owner;
    int32_t rows;
    int32_t columns;
    int32_t longest; /* no row needs more room */
    /* May use the room or not, on any thread. Gives a negative length for a row that is not valid.
     */
    TmRow (*read)(const void *owner, int32_t row, TmRowRoom room);
    const TmZone *zones; /* by row, or NULL if all are 0 */
} TmRowSource;

static inline TmZone tm_zone_of_row(const TmRowSource *source, int32_t row)
{
    return source->zones != NULL ? source->zones[row] : 0;
}

TmRowSource tm_rows_of_matrix(const TmCsr *matrix);

/* One thread's room for a row. */
typedef struct TmRowReader {
    const TmRowSource *source;
    TmRowRoom room;
    uint32_t *weights;
} TmRowReader;

/* Vertices are numbered in the order of their first documents, whose rows they have. */
typedef struct TmVertices {
    int32_t count;
    int32_t *of_document; /* TM_NO_VERTEX without terms */
    int32_t *starts;      /* count + 1, into `documents` */
    int32_t *documents;   /* rising within a vertex */
    int32_t *hashes;
    int64_t *cell_starts; /* count + 1 */
} TmVertices;

static inline int32_t tm_first_document(const TmVertices *vertices, int32_t vertex)
{
    return vertices->documents[vertices->starts[vertex]];
}

static inline int32_t tm_copies(const TmVertices *vertices, int32_t vertex)
{
    return vertices->starts[vertex + 1] - vertices->starts[vertex];
}

TmStatus tm_find_vertices(TmScope *scope, const TmRowSource *source, TmVertices *vertices);
/* A row for each vertex. The matrix shares `cell_starts`. */
TmStatus tm_vertex_rows(TmScope *scope, const TmRowSource *source, const TmVertices *vertices,
                        TmCsr *rows);
/* The same in fixed point, into indices and weights that the caller has made room for. */
TmStatus tm_fill_vertex_vectors(TmScope *scope, const TmRowSource *source,
                                const TmVertices *vertices, TmVectors *vectors);

/* For one thread. It reads the first of two vertices again only if that is another. */
typedef struct TmVertexComparer {
    const TmVertices *vertices;
    TmRowReader readers[2];
    int32_t first;
    TmRow first_row;
} TmVertexComparer;

TmStatus tm_open_comparer(TmScope *scope, const TmRowSource *source, const TmVertices *vertices,
                          TmVertexComparer *comparer);
TmSimilarity tm_compare_vertices(TmVertexComparer *comparer, int32_t first, int32_t second);

TmStatus tm_have_one_vector(TmScope *scope, TmRow a, TmRow b, bool *are_identical);
TmStatus tm_similarity_of_rows(TmScope *scope, TmRow a, TmRow b, TmSimilarity *similarity);

#endif
