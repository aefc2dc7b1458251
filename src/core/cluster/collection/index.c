#include "core/cluster/collection/index.h"

#include <string.h>

typedef struct Posting {
    int32_t vertex;
    uint32_t weight;
} Posting;

typedef struct Column {
    Posting *postings;
    uint32_t count;
    uint32_t capacity;
} Column;

struct TmIndex {
    TmScope *scope;
    TM_LIST(Column) columns;
    TM_LIST(uint32_t) weights;
};

/* Postings are half of a collection's memory, so they get little slack. */
static TmStatus fit_column(TmIndex *index, Column *column, uint32_t count)
{
    column->capacity = count + count / 8;
    if (count > 0)
        return TM_RESIZE(index->scope, column->postings, column->capacity);
    tm_free(column->postings);
    column->postings = NULL;
    return TM_OK;
}

static TmStatus widen(TmIndex *index, int32_t column_count)
{
    TM_TRY(TM_RESERVE(index->scope, index->columns, column_count));
    while (index->columns.count < (size_t)column_count)
        index->columns.items[index->columns.count++] = (Column){0};
    return TM_OK;
}

static TmStatus add_vertex(TmIndex *index, int32_t vertex, TmRow row)
{
    TM_TRY(TM_RESERVE(index->scope, index->weights, row.length));
    tm_fixed_weights(row.values, row.length, index->weights.items);
    for (int32_t i = 0; i < row.length; i++) {
        Column *column = &index->columns.items[row.indices[i]];
        if (column->count == column->capacity)
            TM_TRY(fit_column(index, column, column->count + 1));
        column->postings[column->count++] = (Posting){vertex, index->weights.items[i]};
    }
    return tm_check_stop(index->scope);
}

TmStatus tm_index_build(TmCollection *collection)
{
    if (collection->index != NULL)
        return TM_OK;
    TmScope *scope = tm_scope_child(collection->scope);
    if (scope == NULL)
        return TM_NO_MEMORY;
    TM_TRY(TM_NEW_ZEROED(scope, collection->index, 1));
    TmIndex *index = collection->index;
    index->scope = scope;
    TM_TRY(widen(index, collection->column_count));

    TM_FOR_EACH (vertex, collection->vertices) {
        TM_TRY(tm_check_stop(scope));
        for (int32_t i = 0; vertex->document_count > 0 && i < vertex->row.length; i++)
            index->columns.items[vertex->row.indices[i]].capacity++;
    }
    TM_FOR_EACH (column, index->columns) {
        TM_TRY(tm_check_stop(scope));
        TM_TRY(fit_column(index, column, column->capacity));
    }
    for (int32_t vertex = 0; vertex < tm_collection_vertex_limit(collection); vertex++)
        if (tm_vertex_lives(collection, vertex))
            TM_TRY(add_vertex(index, vertex, tm_vertex_at(collection, vertex)->row));
    return TM_OK;
}

static TmStatus sweep_column(TmIndex *index, Column *column, const bool *ended)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < column->count; i++) {
        Posting posting = column->postings[i];
        column->postings[kept] = posting;
        kept += !ended[posting.vertex];
    }
    column->count = kept;
    if (kept <= column->capacity / 2)
        TM_TRY(fit_column(index, column, kept));
    return tm_check_stop(index->scope);
}

/* Sweeps each column of an ended vertex once, which costs no more than a search for it. */
static TmStatus remove_vertices(TmCollection *collection, const TmChanges *changes)
{
    TmIndex *index = collection->index;
    TM_SCRATCH(scratch, index->scope);
    bool *ended, *swept;
    TM_TRY(TM_NEW_ZEROED(scratch, ended, collection->vertices.count));
    TM_TRY(TM_NEW_ZEROED(scratch, swept, index->columns.count));
    TM_FOR_EACH (vertex, changes->ended_vertices)
        ended[*vertex] = true;
    TM_FOR_EACH (vertex, changes->ended_vertices) {
        TmRow row = tm_vertex_at(collection, *vertex)->row;
        for (int32_t i = 0; i < row.length; i++) {
            if (!swept[row.indices[i]])
                TM_TRY(sweep_column(index, &index->columns.items[row.indices[i]], ended));
            swept[row.indices[i]] = true;
        }
    }
    return TM_OK;
}

TmStatus tm_index_follow(TmCollection *collection, const TmChanges *changes)
{
    if (collection->index == NULL)
        return TM_OK;
    if (changes->ended_vertices.count > 0)
        TM_TRY(remove_vertices(collection, changes));
    TM_TRY(widen(collection->index, collection->column_count));
    TM_FOR_EACH (vertex, changes->new_vertices)
        TM_TRY(add_vertex(collection->index, *vertex, tm_vertex_at(collection, *vertex)->row));
    return TM_OK;
}

void tm_index_drop(TmCollection *collection)
{
    if (collection->index != NULL)
        tm_scope_destroy(collection->index->scope);
    collection->index = NULL;
}

TmStatus tm_index_search(const TmCollection *collection, int32_t vertex, TmSearch *search)
{
    int32_t limit = tm_collection_vertex_limit(collection);
    TmRow row = tm_vertex_at(collection, vertex)->row;
    if (search->sums == NULL)
        TM_TRY(TM_NEW_ZEROED(search->scope, search->sums, limit));
    TM_TRY(TM_RESERVE(search->scope, search->weights, row.length));
    tm_fixed_weights(row.values, row.length, search->weights.items);

    uint64_t *sums = search->sums;
    for (int32_t i = 0; i < row.length; i++) {
        Column column = collection->index->columns.items[row.indices[i]];
        uint64_t weight = search->weights.items[i];
        for (uint32_t j = 0; j < column.count; j++)
            sums[column.postings[j].vertex] += weight * column.postings[j].weight;
    }
    sums[vertex] = 0;

    TmSimilarity threshold = collection->options.threshold;
    uint64_t too_low = (threshold - 1U) * ((UINT64_C(1) << 2 * TM_WEIGHT_BITS) / TM_SIMILARITY_ONE);
    search->found.count = 0;
    for (int32_t other = 0; other < limit; other++)
        if (sums[other] > too_low && tm_round_similarity(sums[other]) >= threshold)
            TM_TRY(TM_APPEND(search->scope, search->found,
                             (TmNeighbor){other, tm_round_similarity(sums[other])}));
    memset(sums, 0, (size_t)limit * sizeof *sums);
    return TM_OK;
}
