/*
 * The forms in which a model stores its graph: records in blocks of vertices, and each vertex's
 * edges in parts. Stored bytes are not trusted.
 */
#ifndef TM_GRAPH_PACKED_GRAPH_H
#define TM_GRAPH_PACKED_GRAPH_H

#include "core/base/packing.h"
#include "core/graph/graph.h"

#define TM_BLOCK_BITS 4
#define TM_BLOCK_VERTICES (1 << TM_BLOCK_BITS)
#define TM_MAX_BLOCK_BYTES (TM_BLOCK_VERTICES * 20 * TM_MAX_VARINT_BYTES)
#define TM_MAX_EDGE_BYTES 7

/* The part that lists whom a center has adopted. Those of its edges are numbered from 0. */
#define TM_ADOPTED_PART (-1)
/* That part of this number lists the hubs. */
#define TM_HUBS_VERTEX (-1)
/* Fewer edges than this are one part. */
#define TM_EDGES_IN_ONE_PART 384

/* Gives 0 bytes if none of the block's numbers is in use. */
size_t tm_pack_records(int32_t block, const TmRecord *records, char *bytes);
bool tm_unpack_records(int32_t block, TmString packed, TmRecord *records);

/*
 * Takes the next part off a vertex's edges, and gives its number. Parts end at certain neighbors,
 * wherever those stand, so one more edge of a hub changes one part. `*rest` starts as `edges`.
 */
TmEdges tm_take_part(TmEdges edges, TmEdges *rest, int32_t *number);
size_t tm_pack_edges(TmEdges edges, char *bytes);
/* Appends them. TM_BAD_INPUT unless the vertices go on rising. */
TmStatus tm_unpack_edges(TmScope *scope, TmString packed, TmNeighborList *edges);

#endif
