/* Joins among some of a request's rows, one after another. */
#ifndef TM_JOIN_SUBSET_H
#define TM_JOIN_SUBSET_H

#include "core/base/number_set.h"
#include "core/join/join.h"

typedef struct TmSubsetJoiner {
    const TmJoinRequest *request; /* for its vectors and its threshold */
    TmJoin join;
    int32_t *columns; /* a term's column in the subset, plus one, or 0 */
} TmSubsetJoiner;

TmStatus tm_subset_joiner_init(TmScope *scope, const TmJoinRequest *request, TmJoin join,
                               TmSubsetJoiner *joiner);
/*
 * The rows after the first `partners` are the queries. They are compared with those, or with each
 * other if there are none. The result has places in `rows`, which also break ties.
 */
TmStatus tm_join_subset(TmScope *scope, const TmSubsetJoiner *joiner, TmNumbers rows,
                        int32_t partners, int32_t max_neighbors, TmNeighbors *found);

#endif
