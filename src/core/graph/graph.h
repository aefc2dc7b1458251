/*
 * The similarity graph and its cover by stars (DClustR). cover.h computes both from scratch, and
 * update.h changes a stored copy. This is what they share.
 */
#ifndef TM_GRAPH_GRAPH_H
#define TM_GRAPH_GRAPH_H

#include "core/base/number_set.h"
#include "core/base/strings.h"
#include "core/graph/zones.h"

#define TM_NO_VERTEX (-1)
#define TM_NO_CLUSTER 0
#define TM_DEFAULT_MAX_NEIGHBORS 64

typedef struct TmGraphOptions {
    TmSimilarity threshold;
    int32_t max_neighbors; /* 0 for the whole graph */
} TmGraphOptions;

typedef struct TmNeighbor {
    int32_t vertex;
    TmSimilarity similarity;
} TmNeighbor;

/* By rising vertex. */
typedef struct TmEdges {
    const TmNeighbor *items;
    size_t count;
} TmEdges;

typedef TM_LIST(TmNeighbor) TmNeighborList;

/* Relevance is `outdone` over twice the degree. */
typedef struct TmRank {
    uint64_t similarity_sum;
    uint32_t degree;
    uint32_t outdone; /* neighbors of no greater degree, plus those of no greater mean */
} TmRank;

/* All that the cover knows of a vertex but its edges. */
typedef struct TmRecord {
    TmRank rank;
    uint64_t key_prefix; /* decides most comparisons of keys */
    TmNeighbor floor;    /* the last of a full best list, which tells who is in it; else zeros */
    int32_t vote;        /* TM_NO_VERTEX for a number that is not in use */
    int32_t voters;
    int32_t stars;      /* the centers among itself and its neighbors */
    int32_t kept_stars; /* those that the filter keeps */
    int32_t kept_xor;   /* of their numbers, which names the one if there is only one */
    int32_t remover;    /* of a center: the judge that removed it, if one did */
    int32_t adopter;    /* the center that it joined when the filter removed its last star */
    int32_t head;       /* this and the next three are as stories.h says */
    int32_t parent;     /* of a head, if it has one */
    int32_t root;       /* of a head: the center of its story */
    TmSimilarity tie_floor;
    bool is_center : 1; /* by votes, before the filter */
    bool has_adopted : 1;
    /* Only within an update: */
    bool is_ended : 1;
    bool is_reshaped : 1;
    bool is_reranked : 1;
    bool is_query : 1;
    int64_t cluster_id;
    TmZone zone;
} TmRecord;

#define TM_UNUSED_RECORD                                                                           \
    ((TmRecord){.vote = TM_NO_VERTEX,                                                              \
                .remover = TM_NO_VERTEX,                                                           \
                .adopter = TM_NO_VERTEX,                                                           \
                .head = TM_NO_VERTEX,                                                              \
                .parent = TM_NO_VERTEX,                                                            \
                .root = TM_NO_VERTEX})

/* Or a story, whose members have no similarities. */
typedef struct TmCluster {
    int64_t id;
    int32_t center;
    TmEdges members; /* with the center; similarities are to the center */
} TmCluster;

typedef TM_LIST(TmCluster) TmClusterList;

static inline bool tm_is_kept(const TmRecord *record)
{
    return record->is_center && record->remover == TM_NO_VERTEX;
}

static inline bool tm_is_hub_degree(TmGraphOptions options, uint32_t degree)
{
    return degree >= 3 * (uint32_t)options.max_neighbors;
}

static inline bool tm_is_hub(TmGraphOptions options, const TmRecord *record)
{
    return tm_is_kept(record) && tm_is_hub_degree(options, record->rank.degree);
}

/* What a neighbor adds to `outdone`. Fractions are cross-multiplied, so ties are exact. */
static inline uint32_t tm_outdoes(TmRank own, TmRank other)
{
    return (uint32_t)(other.degree <= own.degree) +
           ((__uint128_t)other.similarity_sum * own.degree <=
            (__uint128_t)own.similarity_sum * other.degree);
}

/* By relevance and then degree: above 0 if `a` is better, and 0 if the keys must decide. */
static inline int tm_compare_ranks(TmRank a, TmRank b)
{
    uint64_t relevance_a = (uint64_t)a.outdone * b.degree;
    uint64_t relevance_b = (uint64_t)b.outdone * a.degree;
    if (relevance_a != relevance_b)
        return relevance_a > relevance_b ? 1 : -1;
    return (a.degree > b.degree) - (a.degree < b.degree);
}

/* Either may be TM_NO_TIME, which is below every time. */
static inline int64_t tm_earlier_time(int64_t a, int64_t b)
{
    return a == TM_NO_TIME || b == TM_NO_TIME ? TM_MAX(a, b) : TM_MIN(a, b);
}

uint64_t tm_key_prefix(TmString key);
TmStatus tm_sort_neighbors(TmScope *scope, TmNeighbor *neighbors, size_t count);
/* NULL if it is not there. */
const TmNeighbor *tm_find_neighbor(TmEdges edges, int32_t vertex);
/* Merges a center, its neighbors and those that it has adopted, into room for all of them. */
TmEdges tm_star_members(int32_t center, TmEdges neighbors, TmEdges adopted, TmNeighbor *room);

#endif
