/*
 * One update, in stages. Each redoes only what the one before it has changed.
 *
 *   best.c      best lists, by searching for new vertices and for those whose list lost an entry
 *   meeting.c   the part of that among the searching vertices themselves
 *   edges.c     neighbors, from the best lists
 *   votes.c     relevance and votes
 *   filter.c    centers, which of them stay, and whom they adopt
 *   hubs.c      a list that spares the filter much of that
 *   stories.c   heads, and the stories that they are in
 *   clusters.c  members, and what changed in them
 *
 * Records and edges that have not been changed are valid only until the next tm_pause.
 */
#ifndef TM_GRAPH_UPDATE_STAGES_H
#define TM_GRAPH_UPDATE_STAGES_H

#include "core/graph/packed_graph.h"
#include "core/graph/update.h"

/* Far beyond the longest chain of trials or of parents, which only damage could make endless. */
#define TM_MAX_ROUNDS (1 << 20)

typedef struct TmLink {
    int32_t owner;
    TmNeighbor neighbor; /* a similarity of 0 takes the edge away */
} TmLink;

typedef TM_LIST(TmLink) TmLinks;

/* A list that has been replaced. The old items are kept only where they will be wanted. */
typedef struct TmRewrite {
    int32_t vertex;
    TmEdges before;
    TmEdges now;
} TmRewrite;

typedef TM_LIST(TmRewrite) TmRewrites;

/* A vertex's degrees before and after the update. */
typedef struct TmDegrees {
    uint32_t low;
    uint32_t high;
} TmDegrees;

struct TmGraphUpdate {
    TmScope *scope;
    TmCache *cache;
    TmGraphStore store;
    TmGraphOptions options;
    TmVertexChanges changes;
    TmNeighborList unpacked;

    bool has_ended;                   /* vertices */
    TmNumbers blocks;                 /* that have been edited */
    TmRewrites edges;                 /* by rising vertex */
    TmRewrites adoptions;             /* of centers */
    TmNumbers owners;                 /* of the best lists that may have lost an entry */
    TmLinks links;                    /* entries of best lists that may be new */
    TmNumberSet reshaped;             /* new, ended, rekeyed, or with other neighbors */
    TM_LIST(uint32_t) former_degrees; /* of those */
    TmNumberSet unsettled;            /* those of them that are next to other centers than before */
    TmNumberSet retied;               /* those of them whose closest edges are others */
    TmNumberSet elected;              /* whose number of voters has changed */
    TmLinks adopted;                  /* by a center that is not the one of before */
    TmNumberSet stars;                /* centers, now or before, whose cluster may differ */
};

/* access.c */

_Noreturn void tm_give_up(const TmGraphUpdate *update, TmStatus status);
_Noreturn void tm_refuse_vertex(const TmGraphUpdate *update, int32_t vertex, const char *fault);

static inline void tm_need(const TmGraphUpdate *update, TmStatus status)
{
    if (__builtin_expect(status != TM_OK, 0))
        tm_give_up(update, status);
}

#define TM_PUSH(update, list, ...) tm_need(update, TM_APPEND((update)->scope, list, __VA_ARGS__))

static inline void tm_note(const TmGraphUpdate *update, TmNumberSet *set, int32_t vertex)
{
    tm_need(update, tm_add_number(update->scope, set, vertex));
}

TmScope *tm_scratch(const TmGraphUpdate *update);
/* Heeds the stop check, and brings the cache back within its budget. */
void tm_pause(TmGraphUpdate *update);
TmRecord *tm_load_block(TmGraphUpdate *update, int32_t block);

static inline const TmRecord *tm_record(TmGraphUpdate *update, int32_t vertex)
{
    TmRecord *block = tm_cache_find(update->cache, TM_CACHED_RECORDS, vertex >> TM_BLOCK_BITS);
    if (__builtin_expect(block == NULL, 0))
        block = tm_load_block(update, vertex >> TM_BLOCK_BITS);
    return &block[vertex & (TM_BLOCK_VERTICES - 1)];
}

/* The record stays in its place to the end of the update. */
TmRecord *tm_edit(TmGraphUpdate *update, int32_t vertex);
TmEdges tm_edges(TmGraphUpdate *update, int32_t vertex);
/* The same, for a loop over their records, which are fetched from memory all at once. */
TmEdges tm_neighborhood(TmGraphUpdate *update, int32_t vertex);
/* At most once for a vertex, and by rising vertex. */
void tm_replace_edges(TmGraphUpdate *update, int32_t vertex, TmEdges edges);
/* Of a center that had a cluster before the update. */
TmEdges tm_edges_before(TmGraphUpdate *update, int32_t center);
TmEdges tm_copy_edges(const TmGraphUpdate *update, TmEdges edges);
/* By key. */
bool tm_precedes(TmGraphUpdate *update, int32_t a, int32_t b);
void tm_sort_by_key(TmGraphUpdate *update, int32_t *vertices, size_t count);
/* By owner and then by neighbor. */
void tm_sort_links(const TmGraphUpdate *update, TmLinks links);
void tm_reshape(TmGraphUpdate *update, int32_t vertex);
TmDegrees tm_degrees(TmGraphUpdate *update, int32_t vertex);

/* Whether two centers may take their turns in another order than before. */
static inline bool tm_may_have_swapped(TmDegrees a, TmDegrees b)
{
    return a.low <= b.high && b.low <= a.high;
}

/* hubs.c */

typedef struct TmHubs {
    TmNeighborList stored;
    TM_LIST(TmDegrees) degrees; /* of those, once they are wanted */
} TmHubs;

void tm_load_hubs(TmGraphUpdate *update, TmHubs *hubs);
/* True only if the center is a hub, and has swapped with none. */
bool tm_has_kept_its_turn(TmGraphUpdate *update, TmHubs *hubs, int32_t center);
void tm_update_hubs(TmGraphUpdate *update, const TmHubs *hubs);

/* The order of a best list: by similarity, then key. */
static inline bool tm_is_closer(TmGraphUpdate *update, TmNeighbor a, TmNeighbor b)
{
    return a.similarity != b.similarity ? a.similarity > b.similarity
                                        : tm_precedes(update, a.vertex, b.vertex);
}

/* Whether a similar vertex belongs in the best list that has this floor. */
static inline bool tm_is_within(TmGraphUpdate *update, TmNeighbor floor, TmNeighbor other)
{
    return floor.similarity == 0 || !tm_is_closer(update, floor, other);
}

void tm_update_best_lists(TmGraphUpdate *update);
void tm_update_edges(TmGraphUpdate *update);
void tm_update_votes(TmGraphUpdate *update);
void tm_update_filter(TmGraphUpdate *update);
void tm_update_stories(TmGraphUpdate *update, TmStoryChanges *changes);
void tm_update_clusters(TmGraphUpdate *update, TmClusterChanges *changes);

#endif
