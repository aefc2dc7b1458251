/* Each query adds up its products with all rows, through an inverted index. */
#include "core/cluster/join.h"

#include <string.h>

#include "core/base/sort.h"

TmStatus tm_vectors_of(TmScope *scope, const TmCsr *matrix, TmVectors *vectors)
{
    *vectors = (TmVectors){matrix->rows, matrix->columns, matrix->starts, matrix->indices, NULL};
    TM_TRY(TM_NEW(scope, vectors->weights, tm_csr_cells(matrix)));
    for (int32_t row = 0; row < matrix->rows; row++) {
        TM_TRY(tm_check_stop(scope));
        TmRow cells = tm_csr_row(matrix, row);
        tm_fixed_weights(cells.values, cells.length, vectors->weights + matrix->starts[row]);
    }
    return TM_OK;
}

TmStatus tm_join(TmScope *scope, const TmJoinRequest *request, TmNeighbors *neighbors)
{
    TM_SCRATCH(scratch, scope);
    const TmVectors *vectors = &request->vectors;
    TmCsr index, matrix = {vectors->rows, vectors->columns, vectors->starts, vectors->indices,
                           (float *)vectors->weights};
    TM_TRY(tm_csr_transpose(scratch, &matrix, &index));
    const uint32_t *index_weights = (const uint32_t *)index.values;
    uint64_t *sums, *keys;
    TM_LIST(uint64_t) found = {0};
    TM_TRY(TM_NEW_ZEROED(scratch, sums, vectors->rows));
    TM_TRY(TM_NEW(scratch, keys, vectors->rows));
    TM_TRY(TM_NEW_ZEROED(scope, neighbors->starts, vectors->rows - request->first_query + 1));
    for (int32_t query = request->first_query; query < vectors->rows; query++) {
        TM_TRY(tm_check_stop(scope));
        int32_t end = request->earlier_only ? query : vectors->rows;
        for (int64_t cell = vectors->starts[query]; cell < vectors->starts[query + 1]; cell++) {
            int32_t term = vectors->indices[cell];
            for (int64_t i = index.starts[term];
                 i < index.starts[term + 1] && index.indices[i] < end; i++)
                sums[index.indices[i]] += (uint64_t)vectors->weights[cell] * index_weights[i];
        }
        size_t count = 0;
        for (int32_t row = 0; row < end; row++) {
            TmSimilarity similarity = tm_round_similarity(sums[row]);
            sums[row] = 0;
            if (similarity >= request->threshold && row != query)
                keys[count++] = (uint64_t)(TM_SIMILARITY_ONE - similarity) << 32 | (uint32_t)row;
        }
        TM_TRY(tm_sort(scratch, keys, NULL, count));
        if (request->max_neighbors > 0)
            count = TM_MIN(count, (size_t)request->max_neighbors);
        for (size_t i = 0; i < count; i++)
            TM_TRY(TM_APPEND(scratch, found, keys[i]));
        neighbors->starts[query - request->first_query + 1] = (int64_t)found.count;
    }
    TM_TRY(TM_NEW(scope, neighbors->rows, found.count));
    TM_TRY(TM_NEW(scope, neighbors->similarities, found.count));
    for (size_t i = 0; i < found.count; i++) {
        neighbors->rows[i] = (int32_t)(uint32_t)found.items[i];
        neighbors->similarities[i] = (TmSimilarity)(TM_SIMILARITY_ONE - (found.items[i] >> 32));
    }
    return TM_OK;
}
