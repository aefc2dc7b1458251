#include "core/graph/vertices.h"

#include <string.h>

#define PREFETCHED_DOCUMENTS 8
/* For choosing the number of threads, where the rows' lengths are not known yet. */
#define TYPICAL_ROW_LENGTH 50

static TmRow read_matrix_row(const void *matrix, int32_t row, TmRowRoom room)
{
    return tm_csr_row(matrix, row);
}

TmRowSource tm_rows_of_matrix(const TmCsr *matrix)
{
    TmRowSource source = {matrix, matrix->rows, matrix->columns, 0, read_matrix_row};
    for (int32_t row = 0; row < matrix->rows; row++)
        source.longest = TM_MAX(source.longest, tm_csr_row(matrix, row).length);
    return source;
}

static TmStatus open_reader(TmScope *scope, const TmRowSource *source, TmRowReader *reader)
{
    reader->source = source;
    TM_TRY(TM_NEW(scope, reader->room.indices, source->longest));
    TM_TRY(TM_NEW(scope, reader->room.values, source->longest));
    TM_TRY(TM_NEW(scope, reader->room.factors, source->longest));
    return TM_NEW(scope, reader->weights, source->longest);
}

static TmRow read_row(const TmRowReader *reader, int32_t row)
{
    return reader->source->read(reader->source->owner, row, reader->room);
}

/* Models store it. A weight may be too small for fixed point, and then counts for nothing. */
static int32_t hash_vector(TmRow row, const uint32_t *weights, TmZone zone)
{
    uint64_t hash = (uint64_t)zone * UINT64_C(0x9e3779b97f4a7c15);
    for (int32_t i = 0; i < row.length; i++) {
        __uint128_t product = (__uint128_t)((uint64_t)row.indices[i] << 32 | weights[i]) *
                              UINT64_C(0x9e3779b97f4a7c15);
        hash += weights[i] != 0 ? (uint64_t)product ^ (uint64_t)(product >> 64) : 0;
    }
    return (int32_t)((hash ^ hash >> 29) * UINT64_C(0xbf58476d1ce4e5b9) >> 33);
}

static bool are_equal(TmRow a, TmRow b)
{
    return a.length == b.length &&
           memcmp(a.indices, b.indices, a.length * sizeof *a.indices) == 0 &&
           memcmp(a.values, b.values, a.length * sizeof *a.values) == 0;
}

static bool have_same_weights(TmRow a, const uint32_t *weights_a, TmRow b,
                              const uint32_t *weights_b)
{
    for (int32_t i = 0, j = 0;; i++, j++) {
        while (i < a.length && weights_a[i] == 0)
            i++;
        while (j < b.length && weights_b[j] == 0)
            j++;
        if (i == a.length || j == b.length)
            return i == a.length && j == b.length;
        if (a.indices[i] != b.indices[j] || weights_a[i] != weights_b[j])
            return false;
    }
}

/* In one block, the first row's first. */
static TmStatus weigh_both(TmScope *scope, TmRow a, TmRow b, uint32_t **weights)
{
    TM_TRY(TM_NEW(scope, *weights, (size_t)a.length + b.length));
    tm_fixed_weights(a.values, a.length, *weights);
    tm_fixed_weights(b.values, b.length, *weights + a.length);
    return TM_OK;
}

TmStatus tm_have_one_vector(TmScope *scope, TmRow a, TmRow b, bool *are_identical)
{
    *are_identical = are_equal(a, b);
    if (*are_identical)
        return TM_OK;
    uint32_t *weights;
    TM_TRY(weigh_both(scope, a, b, &weights));
    *are_identical = have_same_weights(a, weights, b, weights + a.length);
    tm_free(weights);
    return TM_OK;
}

TmStatus tm_similarity_of_rows(TmScope *scope, TmRow a, TmRow b, TmSimilarity *similarity)
{
    uint32_t *weights;
    TM_TRY(weigh_both(scope, a, b, &weights));
    *similarity = tm_row_similarity(a, weights, b, weights + a.length);
    tm_free(weights);
    return TM_OK;
}

TmStatus tm_open_comparer(TmScope *scope, const TmRowSource *source, const TmVertices *vertices,
                          TmVertexComparer *comparer)
{
    *comparer = (TmVertexComparer){vertices, .first = TM_NO_VERTEX};
    TM_TRY(open_reader(scope, source, &comparer->readers[0]));
    return open_reader(scope, source, &comparer->readers[1]);
}

static TmRow weigh_vertex(const TmRowReader *reader, const TmVertices *vertices, int32_t vertex)
{
    TmRow row = read_row(reader, tm_first_document(vertices, vertex));
    tm_fixed_weights(row.values, row.length, reader->weights);
    return row;
}

TmSimilarity tm_compare_vertices(TmVertexComparer *comparer, int32_t first, int32_t second)
{
    const TmRowReader *readers = comparer->readers;
    if (first != comparer->first)
        comparer->first_row = weigh_vertex(&readers[0], comparer->vertices, first);
    comparer->first = first;
    TmRow second_row = weigh_vertex(&readers[1], comparer->vertices, second);
    return tm_row_similarity(comparer->first_row, readers[0].weights, second_row,
                             readers[1].weights);
}

typedef struct Finding {
    TmScope *scope;
    const TmRowSource *source;
    TmVertices *vertices;
    int32_t *hashes; /* by document, as are the lengths */
    int32_t *lengths;
    int32_t *slots; /* a first document plus one, or 0 */
    size_t mask;
    TmRowReader readers[2];
} Finding;

static TmStatus hash_some_rows(void *work, int64_t first, int64_t end)
{
    const Finding *finding = work;
    TM_SCRATCH(scratch, finding->scope);
    TmRowReader reader;
    TM_TRY(open_reader(scratch, finding->source, &reader));
    for (int64_t document = first; document < end; document++) {
        TmRow row = read_row(&reader, (int32_t)document);
        if (row.length < 0)
            return tm_fail(scratch, TM_BAD_INPUT, "A document's counts are not valid.");
        if (row.length > 0)
            tm_fixed_weights(row.values, row.length, reader.weights);
        finding->lengths[document] = row.length;
        finding->hashes[document] =
            hash_vector(row, reader.weights, tm_zone_of_row(finding->source, (int32_t)document));
    }
    return TM_OK;
}

static TmStatus place_document(Finding *finding, int32_t document)
{
    TmVertices *vertices = finding->vertices;
    int32_t hash = finding->hashes[document];
    size_t slot = (size_t)hash & finding->mask;
    for (; finding->slots[slot] != 0; slot = (slot + 1) & finding->mask) {
        int32_t earlier = finding->slots[slot] - 1;
        bool is_copy = false;
        if (finding->hashes[earlier] == hash &&
            tm_zone_of_row(finding->source, earlier) == tm_zone_of_row(finding->source, document))
            TM_TRY(tm_have_one_vector(finding->scope, read_row(&finding->readers[0], earlier),
                                      read_row(&finding->readers[1], document), &is_copy));
        if (is_copy) {
            vertices->of_document[document] = vertices->of_document[earlier];
            return TM_OK;
        }
    }
    finding->slots[slot] = document + 1;
    vertices->of_document[document] = vertices->count++;
    return TM_OK;
}

static TmStatus list_documents(TmScope *scope, const Finding *finding)
{
    TmVertices *vertices = finding->vertices;
    int32_t count = vertices->count, documents = finding->source->rows;
    TM_TRY(TM_NEW_ZEROED(scope, vertices->starts, (size_t)count + 1));
    TM_TRY(TM_NEW(scope, vertices->documents, documents));
    TM_TRY(TM_NEW(scope, vertices->hashes, count));
    TM_TRY(TM_NEW_ZEROED(scope, vertices->cell_starts, (size_t)count + 1));
    for (int32_t document = 0; document < documents; document++)
        if (vertices->of_document[document] != TM_NO_VERTEX)
            vertices->starts[vertices->of_document[document]]++;
    for (int32_t vertex = 0; vertex < count; vertex++)
        vertices->starts[vertex + 1] += vertices->starts[vertex];
    for (int32_t document = documents; document-- > 0;)
        if (vertices->of_document[document] != TM_NO_VERTEX)
            vertices->documents[--vertices->starts[vertices->of_document[document]]] = document;
    for (int32_t vertex = 0; vertex < count; vertex++) {
        int32_t first = tm_first_document(vertices, vertex);
        vertices->hashes[vertex] = finding->hashes[first];
        vertices->cell_starts[vertex + 1] = vertices->cell_starts[vertex] + finding->lengths[first];
    }
    return TM_OK;
}

TmStatus tm_find_vertices(TmScope *scope, const TmRowSource *source, TmVertices *vertices)
{
    TM_SCRATCH(scratch, scope);
    Finding finding = {scratch, source, vertices, .mask = 1};
    *vertices = (TmVertices){0};
    while (finding.mask < 2 * (size_t)source->rows)
        finding.mask = 2 * finding.mask + 1;
    TM_TRY(TM_NEW(scope, vertices->of_document, source->rows));
    TM_TRY(TM_NEW(scratch, finding.hashes, source->rows));
    TM_TRY(TM_NEW(scratch, finding.lengths, source->rows));
    TM_TRY(TM_NEW_ZEROED(scratch, finding.slots, finding.mask + 1));
    TM_TRY(open_reader(scratch, source, &finding.readers[0]));
    TM_TRY(open_reader(scratch, source, &finding.readers[1]));
    TM_TRY(tm_run_on_rows(scratch, source->rows, (int64_t)source->rows * TYPICAL_ROW_LENGTH,
                          hash_some_rows, &finding));
    for (int32_t document = 0; document < source->rows; document++) {
        TM_TRY(tm_check_stop(scratch));
        int32_t ahead = TM_MIN(document, source->rows - 1 - PREFETCHED_DOCUMENTS);
        __builtin_prefetch(
            &finding.slots[(size_t)finding.hashes[ahead + PREFETCHED_DOCUMENTS] & finding.mask]);
        vertices->of_document[document] = TM_NO_VERTEX;
        if (finding.lengths[document] > 0)
            TM_TRY(place_document(&finding, document));
    }
    return list_documents(scope, &finding);
}

typedef struct Copying {
    TmScope *scope;
    const TmRowSource *source;
    const TmVertices *vertices;
    int32_t *indices;
    float *values; /* or else: */
    uint32_t *weights;
} Copying;

static TmStatus copy_some_rows(void *work, int64_t first, int64_t end)
{
    const Copying *copying = work;
    TM_SCRATCH(scratch, copying->scope);
    TmRowReader reader;
    TM_TRY(open_reader(scratch, copying->source, &reader));
    for (int64_t vertex = first; vertex < end; vertex++) {
        TmRow row = read_row(&reader, tm_first_document(copying->vertices, (int32_t)vertex));
        int64_t start = copying->vertices->cell_starts[vertex];
        memcpy(copying->indices + start, row.indices, row.length * sizeof *row.indices);
        if (copying->values != NULL)
            memcpy(copying->values + start, row.values, row.length * sizeof *row.values);
        else
            tm_fixed_weights(row.values, row.length, copying->weights + start);
    }
    return TM_OK;
}

static TmStatus copy_rows(Copying copying)
{
    int32_t count = copying.vertices->count;
    return tm_run_on_rows(copying.scope, count, copying.vertices->cell_starts[count],
                          copy_some_rows, &copying);
}

TmStatus tm_vertex_rows(TmScope *scope, const TmRowSource *source, const TmVertices *vertices,
                        TmCsr *rows)
{
    *rows = (TmCsr){vertices->count, source->columns, vertices->cell_starts};
    TM_TRY(tm_csr_allocate_cells(scope, rows));
    return copy_rows((Copying){scope, source, vertices, rows->indices, rows->values});
}

TmStatus tm_fill_vertex_vectors(TmScope *scope, const TmRowSource *source,
                                const TmVertices *vertices, TmVectors *vectors)
{
    return copy_rows((Copying){scope, source, vertices, vectors->indices, NULL, vectors->weights});
}
