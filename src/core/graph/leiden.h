/* Communities of a weighted graph, by the Leiden algorithm (Traag, Waltman and van Eck, 2019). */
#ifndef TM_GRAPH_LEIDEN_H
#define TM_GRAPH_LEIDEN_H

#include "core/matrix/csr.h"

/*
 * Seeks the greatest modularity. `graph` is symmetric. Each vertex gets a community below `count`;
 * every community is connected. The same graph always gives the same result.
 */
TmStatus tm_leiden(TmScope *scope, const TmCsr *graph, int32_t **communities, int32_t *count);

#endif
