#include "core/join/subset.h"

#include "core/base/sort.h"

TmStatus tm_subset_joiner_init(TmScope *scope, const TmJoinRequest *request, TmJoin join,
                               TmSubsetJoiner *joiner)
{
    *joiner = (TmSubsetJoiner){request, join};
    return TM_NEW_ZEROED(scope, joiner->columns, request->vectors.columns);
}

/* A join's memory grows with its columns, so it gets only those that its queries have. */
static TmStatus choose_columns(TmScope *scope, const TmSubsetJoiner *joiner, TmNumbers rows,
                               int32_t partners, TmNumbers *terms)
{
    const TmVectors *all = &joiner->request->vectors;
    for (size_t i = (size_t)partners; i < rows.count; i++) {
        int32_t row = rows.items[i];
        for (int64_t cell = all->starts[row]; cell < all->starts[row + 1]; cell++)
            if (joiner->columns[all->indices[cell]]++ == 0)
                TM_TRY(TM_APPEND(scope, *terms, all->indices[cell]));
        TM_TRY(tm_check_stop(scope));
    }
    TM_TRY(tm_sort_int32s(scope, terms->items, terms->count));
    for (size_t i = 0; i < terms->count; i++)
        joiner->columns[terms->items[i]] = (int32_t)i + 1;
    return TM_OK;
}

static TmStatus copy_vectors(TmScope *scope, const TmSubsetJoiner *joiner, TmNumbers rows,
                             TmVectors *copy)
{
    const TmVectors *all = &joiner->request->vectors;
    int64_t cells = 0;
    TM_FOR_EACH (row, rows)
        cells += all->starts[*row + 1] - all->starts[*row];
    TM_TRY(tm_vectors_allocate(scope, cells + 1, copy));
    TM_TRY(TM_NEW_ZEROED(scope, copy->starts, rows.count + 1));
    cells = 0;
    TM_FOR_EACH (row, rows) {
        for (int64_t cell = all->starts[*row]; cell < all->starts[*row + 1]; cell++) {
            copy->indices[cells] = joiner->columns[all->indices[cell]] - 1;
            copy->weights[cells] = all->weights[cell];
            cells += copy->indices[cells] >= 0;
        }
        copy->starts[++copy->rows] = cells;
        TM_TRY(tm_check_stop(scope));
    }
    return TM_OK;
}

TmStatus tm_join_subset(TmScope *scope, const TmSubsetJoiner *joiner, TmNumbers rows,
                        int32_t partners, int32_t max_neighbors, TmNeighbors *found)
{
    TM_SCRATCH(scratch, scope);
    TmNumbers terms = {0};
    TM_TRY(choose_columns(scratch, joiner, rows, partners, &terms));
    TmJoinRequest request = {.vectors.columns = (int32_t)terms.count,
                             .first_query = partners,
                             .partners = partners,
                             .max_neighbors = max_neighbors,
                             .threshold = joiner->request->threshold};
    TM_TRY(copy_vectors(scratch, joiner, rows, &request.vectors));
    TM_FOR_EACH (term, terms)
        joiner->columns[*term] = 0;
    return joiner->join(scope, &request, found);
}
