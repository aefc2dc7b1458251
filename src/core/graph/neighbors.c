#include "core/graph/neighbors.h"

#include <math.h>

#include "core/base/sort.h"
#include "core/matrix/shorten.h"

#define LEAST_COSINE 0.1
#define FEWEST_TERM_NEIGHBORS 10
#define MOST_TERM_NEIGHBORS 20
#define EMBEDDING_NEIGHBORS 15
/*
 * In a large sample, long texts are compared by their heaviest terms: so many cells in all, but at
 * least so many each. The light terms are most of the join's work, and change few neighbors.
 */
#define COMPARED_CELLS 750000
#define FEWEST_COMPARED_TERMS 40
#define WHOLE_WEIGHT (1 << 24)

/* Each edge stands in both directions, and may stand more than once. */
typedef struct Edges {
    TmScope *scope;
    int32_t vertices;
    TM_LIST(uint64_t) ends;   /* from × vertices + to */
    TM_LIST(int32_t) weights; /* in units of 1 / WHOLE_WEIGHT */
} Edges;

static TmStatus add_edge(Edges *edges, int32_t from, int32_t to, double share)
{
    int32_t weight = (int32_t)ceil(share * WHOLE_WEIGHT);
    TM_TRY(TM_APPEND(edges->scope, edges->ends, (uint64_t)from * edges->vertices + to));
    TM_TRY(TM_APPEND(edges->scope, edges->ends, (uint64_t)to * edges->vertices + from));
    TM_TRY(TM_APPEND(edges->scope, edges->weights, weight));
    return TM_APPEND(edges->scope, edges->weights, weight);
}

/* In a small corpus, many neighbors would reach beyond a document's own topic. */
static int32_t term_neighbor_count(int32_t documents)
{
    return (int32_t)fmin(fmax(sqrt(documents) / 2, FEWEST_TERM_NEIGHBORS), MOST_TERM_NEIGHBORS);
}

static TmStatus link_by_terms(TmJoin join, const TmCsr *terms, Edges *edges)
{
    TM_SCRATCH(scratch, edges->scope);
    TmJoinRequest request = {.max_neighbors = term_neighbor_count(terms->rows),
                             .threshold = tm_threshold_steps(LEAST_COSINE)};
    TmNeighbors neighbors;
    TmCsr shortened;
    TM_TRY(tm_csr_shorten(scratch, terms,
                          TM_MAX(COMPARED_CELLS / terms->rows, FEWEST_COMPARED_TERMS), &shortened));
    TM_TRY(tm_vectors_of(scratch, &shortened, &request.vectors));
    TM_TRY(join(scratch, &request, &neighbors));
    for (int32_t row = 0; row < terms->rows; row++) {
        double total = 0;
        for (int64_t i = neighbors.starts[row]; i < neighbors.starts[row + 1]; i++)
            total += neighbors.similarities[i];
        for (int64_t i = neighbors.starts[row]; i < neighbors.starts[row + 1]; i++)
            TM_TRY(add_edge(edges, row, neighbors.rows[i], neighbors.similarities[i] / total));
    }
    return TM_OK;
}

static TmStatus link_by_embeddings(TmFindNearest find, const TmEmbeddings *embeddings, Edges *edges)
{
    TM_SCRATCH(scratch, edges->scope);
    TmNearestRequest request = {embeddings->rows, embeddings->dimensions, EMBEDDING_NEIGHBORS};
    TmNearest nearest;
    TM_TRY(tm_quantize_embeddings(scratch, embeddings, &request.values));
    TM_TRY(find(scratch, &request, &nearest));
    for (int32_t row = 0; row < embeddings->rows; row++) {
        const int32_t *products = nearest.products + (size_t)row * EMBEDDING_NEIGHBORS;
        const int32_t *others = nearest.rows + (size_t)row * EMBEDDING_NEIGHBORS;
        double total = 0;
        int32_t count = 0;
        for (; count < EMBEDDING_NEIGHBORS && products[count] > 0 && others[count] >= 0; count++)
            total += products[count];
        for (int32_t i = 0; i < count; i++)
            TM_TRY(add_edge(edges, row, others[i], products[i] / total));
    }
    return TM_OK;
}

TmStatus tm_neighbor_graph(TmScope *scope, TmJoin join, TmFindNearest nearest, const TmCsr *terms,
                           const TmEmbeddings *embeddings, TmCsr *graph)
{
    TM_SCRATCH(scratch, scope);
    Edges edges = {scratch, terms->rows};
    if (tm_csr_cells(terms) > 0)
        TM_TRY(link_by_terms(join, terms, &edges));
    if (embeddings->known > 0)
        TM_TRY(link_by_embeddings(nearest, embeddings, &edges));
    TM_TRY(tm_sort(scratch, edges.ends.items, edges.weights.items, edges.ends.count));

    TM_TRY(tm_csr_allocate(scope, terms->rows, terms->rows, (int64_t)edges.ends.count, graph));
    int64_t cells = 0;
    size_t next = 0;
    for (int32_t row = 0; row < graph->rows; row++) {
        uint64_t row_start = (uint64_t)row * graph->rows;
        for (; next < edges.ends.count && edges.ends.items[next] < row_start + graph->rows;
             cells++) {
            uint64_t ends = edges.ends.items[next];
            int64_t weight = 0;
            for (; next < edges.ends.count && edges.ends.items[next] == ends; next++)
                weight += edges.weights.items[next];
            graph->indices[cells] = (int32_t)(ends - row_start);
            graph->values[cells] = (float)weight / WHOLE_WEIGHT;
        }
        graph->starts[row + 1] = cells;
    }
    return TM_OK;
}
