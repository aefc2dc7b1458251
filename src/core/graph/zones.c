/*
 * Rows are put in the order of their zones, so those that a zone meets are one stretch.
 *
 * - A zone that meets many is joined with itself, and then with the others. Each join has its rows
 *   in their own order, so it breaks ties as a join of all would.
 * - Zones that meet few are joined several at once, without a cap, and the pairs are then sifted.
 */
#include "core/graph/zones.h"

#include "core/base/sort.h"
#include "core/join/join_rules.h"
#include "core/join/subset.h"

#define MOST_UNCAPPED_ROWS 768

typedef struct Stretch {
    int32_t first;
    int32_t end;
} Stretch;

typedef struct Joining {
    TmScope *scope;
    const TmJoinRequest *request;
    const TmZone *zones;
    TmSubsetJoiner subsets;
    int32_t *order;

    TM_LIST(uint64_t) draft; /* of tm_neighbor_key */
    TM_LIST(int32_t) found_rows;
    TM_LIST(TmSimilarity) found_similarities;
    int64_t *found_starts; /* by row, as the next */
    int32_t *found_counts;
} Joining;

/* Some of the rows, and what a join of them has found. */
typedef struct Piece {
    TmNumbers rows;
    int32_t first_query;
    TmNeighbors found;
} Piece;

static TmZone zone_at(const Joining *joining, int32_t place)
{
    return joining->zones[joining->order[place]];
}

static TmStatus add_rows(TmScope *scope, const Joining *joining, Stretch stretch, Piece *piece)
{
    for (int32_t place = stretch.first; place < stretch.end; place++)
        TM_TRY(TM_APPEND(scope, piece->rows, joining->order[place]));
    return TM_OK;
}

static TmStatus join_piece(TmScope *scope, const Joining *joining, int32_t max_neighbors,
                           Piece *piece)
{
    return tm_join_subset(scope, &joining->subsets, piece->rows, piece->first_query, max_neighbors,
                          &piece->found);
}

static TmStatus add_to_draft(Joining *joining, const Piece *piece, int32_t query)
{
    const TmNeighbors *found = &piece->found;
    TmZone zone = joining->zones[piece->rows.items[piece->first_query + query]];
    for (int64_t i = found->starts[query]; i < found->starts[query + 1]; i++) {
        int32_t row = piece->rows.items[found->rows[i]];
        if (tm_zones_meet(zone, joining->zones[row]))
            TM_TRY(TM_APPEND(joining->scope, joining->draft,
                             tm_neighbor_key(found->similarities[i], row)));
    }
    return TM_OK;
}

static TmStatus finish_draft(Joining *joining, int32_t row)
{
    TmScope *scope = joining->scope;
    size_t count = joining->draft.count, most = (size_t)joining->request->max_neighbors;
    TM_TRY(tm_sort(scope, joining->draft.items, NULL, count));
    count = most != 0 ? TM_MIN(count, most) : count;
    joining->found_starts[row] = (int64_t)joining->found_rows.count;
    joining->found_counts[row] = (int32_t)count;
    for (size_t i = 0; i < count; i++) {
        uint64_t key = joining->draft.items[i];
        TM_TRY(TM_APPEND(scope, joining->found_rows, tm_neighbor_row(key)));
        TM_TRY(TM_APPEND(scope, joining->found_similarities, tm_neighbor_similarity(key)));
    }
    joining->draft.count = 0;
    return tm_check_stop(scope);
}

static TmStatus join_small_zones(Joining *joining, Stretch zones, Stretch met)
{
    TM_SCRATCH(scratch, joining->scope);
    Piece piece = {0};
    TM_TRY(add_rows(scratch, joining, met, &piece));
    TM_TRY(join_piece(scratch, joining, 0, &piece));
    for (int32_t place = zones.first; place < zones.end; place++) {
        TM_TRY(add_to_draft(joining, &piece, place - met.first));
        TM_TRY(finish_draft(joining, joining->order[place]));
    }
    return TM_OK;
}

static TmStatus join_large_zone(Joining *joining, Stretch zone, Stretch met)
{
    TM_SCRATCH(scratch, joining->scope);
    Piece within = {0}, across = {0};
    TM_TRY(add_rows(scratch, joining, zone, &within));
    TM_TRY(join_piece(scratch, joining, joining->request->max_neighbors, &within));
    TM_TRY(add_rows(scratch, joining, (Stretch){met.first, zone.first}, &across));
    TM_TRY(add_rows(scratch, joining, (Stretch){zone.end, met.end}, &across));
    across.first_query = (int32_t)across.rows.count;
    if (across.first_query > 0) {
        TM_TRY(tm_sort_int32s(scratch, across.rows.items, across.rows.count));
        TM_TRY(add_rows(scratch, joining, zone, &across));
        TM_TRY(join_piece(scratch, joining, joining->request->max_neighbors, &across));
    }
    for (int32_t place = zone.first; place < zone.end; place++) {
        TM_TRY(add_to_draft(joining, &within, place - zone.first));
        if (across.first_query > 0)
            TM_TRY(add_to_draft(joining, &across, place - zone.first));
        TM_TRY(finish_draft(joining, joining->order[place]));
    }
    return TM_OK;
}

/* The first place, from `place` on, that is at least so many slots after the zone. */
static int32_t skip_to(const Joining *joining, int32_t place, TmZone zone, int slots)
{
    for (int32_t end = joining->request->vectors.rows; place < end;) {
        int32_t middle = place + (end - place) / 2;
        if (zone_at(joining, middle) - zone < slots)
            place = middle + 1;
        else
            end = middle;
    }
    return place;
}

static Stretch met_by(const Joining *joining, int32_t place)
{
    TmZone zone = zone_at(joining, place);
    return (Stretch){skip_to(joining, 0, zone, 1 - TM_SLOTS_PER_WINDOW),
                     skip_to(joining, place, zone, TM_SLOTS_PER_WINDOW)};
}

static TmStatus join_all_zones(Joining *joining)
{
    int32_t rows = joining->request->vectors.rows;
    for (Stretch zones = {0}; zones.first < rows; zones.first = zones.end) {
        Stretch met = met_by(joining, zones.first);
        zones.end = skip_to(joining, zones.first, zone_at(joining, zones.first), 1);
        if (met.end - met.first > MOST_UNCAPPED_ROWS) {
            TM_TRY(join_large_zone(joining, zones, met));
            continue;
        }
        while (zones.end < rows &&
               met_by(joining, zones.end).end - met.first <= MOST_UNCAPPED_ROWS) {
            met.end = met_by(joining, zones.end).end;
            zones.end = skip_to(joining, zones.end, zone_at(joining, zones.end), 1);
        }
        TM_TRY(join_small_zones(joining, zones, met));
    }
    return TM_OK;
}

static TmStatus gather_lists(TmScope *scope, const Joining *joining, TmNeighbors *neighbors)
{
    int32_t rows = joining->request->vectors.rows;
    TM_TRY(TM_NEW_ZEROED(scope, neighbors->starts, (size_t)rows + 1));
    TM_TRY(TM_NEW(scope, neighbors->rows, joining->found_rows.count));
    TM_TRY(TM_NEW(scope, neighbors->similarities, joining->found_rows.count));
    for (int64_t row = 0, next = 0; row < rows; neighbors->starts[++row] = next)
        for (int64_t i = 0, from = joining->found_starts[row]; i < joining->found_counts[row];
             i++) {
            neighbors->rows[next] = joining->found_rows.items[from + i];
            neighbors->similarities[next++] = joining->found_similarities.items[from + i];
        }
    return tm_check_stop(scope);
}

TmStatus tm_join_in_zones(TmScope *scope, const TmJoinRequest *request, const TmZone *zones,
                          TmJoin join, TmNeighbors *neighbors)
{
    TM_SCRATCH(scratch, scope);
    int32_t rows = request->vectors.rows;
    Joining joining = {scratch, request, zones};
    uint64_t *keys;
    TM_TRY(TM_NEW(scratch, keys, rows));
    TM_TRY(TM_NEW(scratch, joining.order, rows));
    TM_TRY(TM_NEW_ZEROED(scratch, joining.found_starts, rows));
    TM_TRY(TM_NEW_ZEROED(scratch, joining.found_counts, rows));
    TM_TRY(tm_subset_joiner_init(scratch, request, join, &joining.subsets));
    for (int32_t row = 0; row < rows; row++) {
        keys[row] = (uint64_t)zones[row];
        joining.order[row] = row;
    }
    TM_TRY(tm_sort(scratch, keys, joining.order, (size_t)rows));
    tm_free(keys);
    TM_TRY(join_all_zones(&joining));
    return gather_lists(scope, &joining, neighbors);
}
