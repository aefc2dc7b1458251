/*
 * The join on the CPU. The queries are indexed a tile at a time, and every row before the tile's
 * end probes it for later rows. So each pair is looked at once and goes to both its lists, and an
 * update indexes only its few queries. "Before" and "later" are by the rows' turns.
 */
#include "core/join/join.h"

#include "core/base/sort.h"
#include "core/join/join_probe.h"

#define TILE_ROWS (1 << TM_POSTING_ROW_BITS)
#define TILE_CELLS (1 << 21)
#define PROBES_PER_TASK 32
#define TASKS_PER_THREAD 8

typedef struct Probing {
    TmJoinState *join;
    int32_t count;
    TmProbe **probes; /* one for each member of the team */
} Probing;

TmStatus tm_vectors_allocate(TmScope *scope, int64_t cells, TmVectors *vectors)
{
    TM_TRY(TM_NEW(scope, vectors->indices, cells));
    return TM_NEW(scope, vectors->weights, cells);
}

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

static TmStatus run_probes(void *work, int64_t task, int member)
{
    const Probing *probing = work;
    int64_t end = TM_MIN((task + 1) * PROBES_PER_TASK, probing->count);
    return tm_probe_rows(probing->join, probing->probes[member], (int32_t)(task * PROBES_PER_TASK),
                         (int32_t)end);
}

static TmStatus join_tile(TmScope *scope, TmTeam *team, TmJoinState *join, int32_t first,
                          int32_t end)
{
    TM_SCRATCH(scratch, scope);
    const TmJoinRequest *request = join->request;
    TM_TRY(tm_tile_build(scratch, &request->vectors, join->rows, first, end, join->term_numbers,
                         &join->tile));
    Probing probing = {.join = join, .count = request->partners != 0 ? request->partners : end};
    TM_TRY(TM_NEW(scratch, probing.probes, tm_team_size(team)));
    for (int member = 0; member < tm_team_size(team); member++)
        TM_TRY(tm_probe_create(scratch, join, &probing.probes[member]));
    TM_TRY(tm_team_run(team, (probing.count - 1) / PROBES_PER_TASK + 1, run_probes, &probing));
    tm_tile_forget(&join->tile, &request->vectors, join->rows, join->term_numbers);
    return TM_OK;
}

static int64_t length_of(const TmVectors *vectors, int32_t row)
{
    return vectors->starts[row + 1] - vectors->starts[row];
}

/* Where their order is free, queries go by rising length: of a pair, the shorter then probes. */
static TmStatus give_turns(TmScope *scope, TmJoinState *join)
{
    const TmJoinRequest *request = join->request;
    int32_t first = request->first_query, queries = request->vectors.rows - first;
    TM_TRY(TM_NEW(scope, join->rows, request->vectors.rows));
    for (int32_t row = 0; row < request->vectors.rows; row++)
        join->rows[row] = row;
    if (request->earlier_only)
        return TM_OK;
    TM_SCRATCH(scratch, scope);
    uint64_t *lengths;
    TM_TRY(TM_NEW(scratch, lengths, queries));
    for (int32_t i = 0; i < queries; i++)
        lengths[i] = (uint64_t)length_of(&request->vectors, first + i);
    return tm_sort(scratch, lengths, join->rows + first, (size_t)queries);
}

/* A tile has at least one row. */
static int32_t end_of_tile(const TmJoinState *join, int32_t first)
{
    const TmVectors *vectors = &join->request->vectors;
    int32_t end = first + 1, limit = first + TM_MIN(vectors->rows - first, TILE_ROWS);
    for (int64_t cells = length_of(vectors, join->rows[first]);
         end < limit && (cells += length_of(vectors, join->rows[end])) <= TILE_CELLS;)
        end++;
    return end;
}

TmStatus tm_join(TmScope *scope, const TmJoinRequest *request, TmNeighbors *neighbors)
{
    TM_SCRATCH(scratch, scope);
    const TmVectors *vectors = &request->vectors;
    TM_TEAM(team, scratch, vectors->rows / (PROBES_PER_TASK * TASKS_PER_THREAD));
    TmJoinState join = {.request = request,
                        .least_estimate = tm_least_estimate(request->threshold)};
    TM_TRY(give_turns(scratch, &join));
    TM_TRY(TM_NEW_ZEROED(scratch, join.term_numbers, vectors->columns));
    TM_TRY(tm_lists_create(scratch, vectors->rows - request->first_query, request->max_neighbors,
                           &join.lists));
    for (int32_t first = request->first_query, end; first < vectors->rows; first = end) {
        end = end_of_tile(&join, first);
        TM_TRY(join_tile(scratch, team, &join, first, end));
    }
    return tm_lists_finish(scope, team, &join.lists, join.rows + request->first_query,
                           request->first_query, neighbors);
}
