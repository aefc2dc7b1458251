/*
 * The search compares all pairs of vectors, each pair once.
 *
 * 1. The vectors are packed into the panels of products.h, and cut into blocks that fit the cache.
 * 2. Every block meets itself, and then every other block. The meetings are held in rounds, and no
 *    block has two in a round, so threads need no locks on the lists.
 * 3. A meeting multiplies its blocks a tile at a time. Each vector has a floor, the least product
 *    that could still enter its list. The few products that reach a floor are offered to the lists
 *    of both their vectors.
 */
#include "core/embedding/nearest.h"

#include <endian.h>
#include <string.h>

#include "core/base/team.h"
#include "core/embedding/products.h"

#define MAX_BLOCK_VECTORS (8 * TM_STRIP_VECTORS)
/* A prepared block stays in the second-level cache. */
#define MAX_BLOCK_BYTES (600 << 10)
/* Gives each thread about two meetings in a round. */
#define MIN_BLOCKS_PER_THREAD 4
/* In multiplications: less is not worth starting a thread. */
#define MIN_THREAD_WORK 5e7

typedef struct Search {
    TmScope *scope;
    const TmNearestRequest *request;
    const TmProductKernel *kernel;
    int32_t lines;          /* of a panel */
    int32_t prepared_lines; /* of a prepared one */
    int32_t block_vectors;
    int64_t blocks;
    int64_t round;
    TmPanelLine *panels;
    TmPanelLine *rooms; /* for each member, a prepared block and a prepared strip */
    TmRank *lists;
    TmRank *last_ranks; /* of each list again, where they can be read in a run */
    TmNearest *nearest;
} Search;

/* One of the two blocks of a meeting. */
typedef struct Side {
    int32_t first;
    int32_t count;
    int32_t first_opposite;
    int32_t floors[MAX_BLOCK_VECTORS];
} Side;

TmStatus tm_begin_nearest(TmScope *scope, const TmNearestRequest *request, TmNearest *nearest)
{
    if (request->dimensions < 1 || request->dimensions > TM_MAX_DIMENSIONS)
        return tm_fail(scope, TM_BAD_INPUT, "Vectors must have 1 to %d dimensions, not %d.",
                       TM_MAX_DIMENSIONS, request->dimensions);
    if (request->neighbors < 1 || request->neighbors > TM_MAX_NEAREST)
        return tm_fail(scope, TM_BAD_INPUT, "A search finds 1 to %d neighbors, not %d.",
                       TM_MAX_NEAREST, request->neighbors);
    if (request->rows < 0)
        return tm_fail(scope, TM_BAD_INPUT, "The number of rows is negative.");
    if (request->rows > 0 && request->values == NULL)
        return tm_fail(scope, TM_BAD_INPUT, "The rows have no values.");
    size_t count = (size_t)request->rows * request->neighbors;
    TM_TRY(TM_NEW(scope, nearest->rows, count));
    return TM_NEW(scope, nearest->products, count);
}

static int64_t divide_up(int64_t count, int64_t divisor)
{
    return (count + divisor - 1) / divisor;
}

static Side side_of(const Search *search, int64_t block)
{
    int32_t first = (int32_t)(block * search->block_vectors);
    return (Side){first, TM_MIN(search->block_vectors, search->request->rows - first)};
}

static TmPanelLine *panel_of(const Search *search, int64_t vector)
{
    return search->panels + vector / TM_PANEL_VECTORS * search->lines;
}

static TmRank *list_of(const Search *search, int64_t vector)
{
    return search->lists + vector * TM_MAX_NEAREST;
}

static TmStatus start_block(void *work, int64_t block, int member)
{
    const Search *search = work;
    int32_t dimensions = search->request->dimensions, whole = dimensions / TM_LINE_DIMENSIONS;
    Side side = side_of(search, block);
    memset(panel_of(search, side.first), 0,
           (size_t)search->block_vectors * search->lines * TM_LINE_DIMENSIONS);
    for (int64_t vector = side.first; vector < side.first + side.count; vector++) {
        const int8_t *values = search->request->values + vector * dimensions;
        TmPanelLine *line = panel_of(search, vector);
        for (int32_t i = 0; i < whole; i++, line++, values += TM_LINE_DIMENSIONS)
            memcpy(line->values[vector % TM_PANEL_VECTORS], values, TM_LINE_DIMENSIONS);
        for (int32_t i = 0; i < dimensions % TM_LINE_DIMENSIONS; i++)
            line->values[vector % TM_PANEL_VECTORS][i] = values[i];

        TmRank *list = list_of(search, vector);
        for (int place = 0; place < TM_MAX_NEAREST; place++)
            list[place] = tm_starting_rank(place, search->request->neighbors);
        search->last_ranks[vector] = list[TM_MAX_NEAREST - 1];
    }
    return TM_OK;
}

/* Leaves out ties that are sure to lose, or equal vectors would have every product offered. */
static int32_t floor_of(TmRank last, const Side *side)
{
    return tm_rank_product(last) + (tm_rank_row(last) <= side->first_opposite);
}

static void set_floors(const Search *search, Side *side, const Side *opposite)
{
    side->first_opposite = opposite->first;
    for (int32_t i = 0; i < side->count; i++)
        side->floors[i] = floor_of(search->last_ranks[side->first + i], side);
    for (int32_t i = side->count; i < search->block_vectors; i++)
        side->floors[i] = INT32_MAX;
}

static inline void offer(const Search *search, Side *side, int32_t i, TmRank rank)
{
    int32_t vector = side->first + i;
    if (rank < search->last_ranks[vector])
        return;
    TmRank *list = list_of(search, vector);
    search->kernel->insert(list, rank);
    search->last_ranks[vector] = list[TM_MAX_NEAREST - 1];
    side->floors[i] = floor_of(list[TM_MAX_NEAREST - 1], side);
}

static void offer_marked(const Search *search, const TmProductTile *tile, Side *rows,
                         int32_t first_row, Side *columns, int32_t first_column)
{
    for (int first_bit = 0; first_bit < TM_TILE_PRODUCTS; first_bit += 64) {
        uint64_t marks;
        memcpy(&marks, tile->marks + first_bit / 8, sizeof marks);
        for (marks = le64toh(marks); marks != 0; marks &= marks - 1) {
            int bit = first_bit + __builtin_ctzll(marks);
            int32_t product = tile->products[bit / TM_STRIP_VECTORS][bit % TM_STRIP_VECTORS];
            int32_t row = first_row + bit / TM_STRIP_VECTORS;
            int32_t column = first_column + bit % TM_STRIP_VECTORS;
            if (column >= columns->count || (rows == columns && row >= column))
                continue;
            offer(search, rows, row, tm_rank(product, columns->first + column));
            offer(search, columns, column, tm_rank(product, rows->first + row));
        }
    }
}

static size_t room_lines(const Search *search)
{
    return (size_t)(search->block_vectors / TM_PANEL_VECTORS + TM_STRIP_PANELS) *
           search->prepared_lines;
}

/* The block of the rows is that of the columns, or an earlier one and so a full one. */
static TmStatus meet(const Search *search, Side *rows, Side *columns, int member)
{
    const TmProductKernel *kernel = search->kernel;
    size_t stride = (size_t)search->prepared_lines;
    TmPanelLine *strip = search->rooms + member * room_lines(search);
    TmPanelLine *block = strip + TM_STRIP_PANELS * stride;
    set_floors(search, rows, columns);
    set_floors(search, columns, rows);
    for (int32_t row = 0; row < rows->count; row += TM_PANEL_VECTORS)
        kernel->prepare_rows(panel_of(search, rows->first + row), search->lines,
                             block + row / TM_PANEL_VECTORS * stride);

    for (int32_t column = 0; column < columns->count; column += TM_STRIP_VECTORS) {
        TM_TRY(tm_check_stop(search->scope));
        const TmPanelLine *panels = panel_of(search, columns->first + column);
        for (int i = 0; i < TM_STRIP_PANELS; i++)
            kernel->prepare_columns(panels + i * search->lines, search->lines, strip + i * stride);
        int32_t end =
            rows == columns ? TM_MIN(column + TM_STRIP_VECTORS, rows->count) : rows->count;
        for (int32_t row = 0; row < end; row += TM_PANEL_VECTORS) {
            TmProductTile tile;
            kernel->multiply(block + row / TM_PANEL_VECTORS * stride, strip, search->lines, &tile);
            kernel->mark(rows->floors + row, columns->floors + column, &tile);
            offer_marked(search, &tile, rows, row, columns, column);
        }
    }
    return TM_OK;
}

static TmStatus meet_itself(void *work, int64_t block, int member)
{
    Side side = side_of(work, block);
    return meet(work, &side, &side, member);
}

/* Two blocks meet in the round that is their sum, modulo the number of blocks. */
static TmStatus meet_partner(void *work, int64_t block, int member)
{
    const Search *search = work;
    int64_t partner = (search->round + search->blocks - block) % search->blocks;
    if (partner <= block)
        return TM_OK;
    Side rows = side_of(search, block), columns = side_of(search, partner);
    return meet(search, &rows, &columns, member);
}

static TmStatus report_block(void *work, int64_t block, int member)
{
    const Search *search = work;
    int32_t neighbors = search->request->neighbors;
    Side side = side_of(search, block);
    for (int32_t vector = side.first; vector < side.first + side.count; vector++)
        for (int32_t i = 0; i < neighbors; i++)
            tm_report_neighbor(search->lists, (size_t)vector, i, neighbors, *search->nearest);
    return TM_OK;
}

/* A scope's blocks do not start on a cache line. */
static TmStatus allocate_aligned(TmScope *scope, size_t bytes, void *pointer)
{
    char *memory;
    TM_TRY(TM_NEW(scope, memory, bytes + sizeof(TmPanelLine)));
    memory += -(uintptr_t)memory % sizeof(TmPanelLine);
    memcpy(pointer, (void *)&memory, sizeof memory);
    return TM_OK;
}

static TmStatus lay_out(Search *search, int members)
{
    int32_t rows = search->request->rows;
    search->lines = (int32_t)divide_up(search->request->dimensions, TM_LINE_DIMENSIONS);
    search->prepared_lines = search->lines * search->kernel->widening + 1;
    int64_t cached = MAX_BLOCK_BYTES / (search->prepared_lines * TM_LINE_DIMENSIONS);
    int64_t shared = rows / (members * MIN_BLOCKS_PER_THREAD);
    int64_t strips = TM_MIN(TM_MIN(cached, shared), MAX_BLOCK_VECTORS) / TM_STRIP_VECTORS;
    search->block_vectors = (int32_t)TM_MAX(strips, 1) * TM_STRIP_VECTORS;
    search->blocks = divide_up(rows, search->block_vectors);

    TmScope *scope = search->scope;
    size_t panels = (size_t)search->blocks * search->block_vectors / TM_PANEL_VECTORS;
    TM_TRY(allocate_aligned(scope, panels * search->lines * sizeof(TmPanelLine),
                            (void *)&search->panels));
    TM_TRY(allocate_aligned(scope, members * room_lines(search) * sizeof(TmPanelLine),
                            (void *)&search->rooms));
    TM_TRY(allocate_aligned(scope, (size_t)rows * TM_MAX_NEAREST * sizeof(TmRank),
                            (void *)&search->lists));
    return TM_NEW(scope, search->last_ranks, rows);
}

TmStatus tm_nearest_with(const TmProductKernel *kernel, TmScope *scope,
                         const TmNearestRequest *request, TmNearest *nearest)
{
    TM_TRY(tm_begin_nearest(scope, request, nearest));
    if (request->rows == 0)
        return TM_OK;
    double work = (double)request->rows * request->rows / 2 * request->dimensions;
    TM_SCRATCH(scratch, scope);
    TM_TEAM(team, scratch, (int64_t)(work / MIN_THREAD_WORK));
    Search search = {scratch, request, kernel, .nearest = nearest};
    TM_TRY(lay_out(&search, tm_team_size(team)));

    TM_TRY(tm_team_run(team, search.blocks, start_block, &search));
    TM_TRY(tm_team_run(team, search.blocks, meet_itself, &search));
    for (search.round = 0; search.round < search.blocks; search.round++)
        TM_TRY(tm_team_run(team, search.blocks, meet_partner, &search));
    return tm_team_run(team, search.blocks, report_block, &search);
}

TmStatus tm_nearest(TmScope *scope, const TmNearestRequest *request, TmNearest *nearest)
{
    const TmProductKernel *const *kernel = tm_product_kernels;
    while (!(*kernel)->is_supported())
        kernel++;
    return tm_nearest_with(*kernel, scope, request, nearest);
}
