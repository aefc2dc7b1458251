/* One row's search of a tile for its neighbors. */
#ifndef TM_JOIN_JOIN_PROBE_H
#define TM_JOIN_JOIN_PROBE_H

#include "core/join/join_lists.h"
#include "core/join/join_tile.h"

/* What all threads share. */
typedef struct TmJoinState {
    const TmJoinRequest *request;
    int32_t *rows; /* by turn; tiles and lists go by turns */
    uint32_t least_estimate;
    int32_t *term_numbers;
    TmJoinLists lists;
    TmTile tile;
} TmJoinState;

/* One thread's room for probing the tile. */
typedef struct TmProbe TmProbe;

TmStatus tm_probe_create(TmScope *scope, const TmJoinState *join, TmProbe **created);

/* Offers to the lists every pair of these rows with a later row of the tile. */
TmStatus tm_probe_rows(TmJoinState *join, const TmProbe *room, int32_t first, int32_t end);

#endif
