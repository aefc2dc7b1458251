/*
 * Changes a stored graph and its cover to what a computation from scratch would give. It reads only
 * what the changes reach, through a cache.
 *
 * Unlike other core code it calls back to its owner, whose functions may leave by longjmp, and it
 * fails through one of them. No thread runs meanwhile. The cache must then be thrown away.
 */
#ifndef TM_GRAPH_UPDATE_H
#define TM_GRAPH_UPDATE_H

#include "core/base/cache.h"
#include "core/graph/graph.h"
#include "core/index/candidates.h"
#include "core/join/join.h"

typedef struct TmGraphStore {
    void *owner;
    /* Does not return. TM_BAD_INPUT says that what is stored is damaged. */
    void (*fail)(void *owner, TmStatus status);
    /* Empty if the block is not stored. */
    TmString (*read_block)(void *owner, int32_t block);
    /* Both append with tm_unpack_edges. */
    void (*read_edges)(void *owner, int32_t vertex, TmScope *scope, TmNeighborList *edges);
    void (*read_adopted)(void *owner, int32_t center, TmScope *scope, TmNeighborList *adopted);
    /* As they are after the changes, or were last. They hold until the cache is trimmed. */
    TmString (*key)(void *owner, int32_t vertex);
    TmRow (*row)(void *owner, int32_t vertex);
    /* Among the vertices that were there before the changes. It may pass some over. */
    void (*search)(void *owner, const TmRow *queries, int32_t count, const TmNumberSet *passed_over,
                   TmTakeCandidates take, void *taker);
    TmJoin join;
} TmGraphStore;

typedef enum TmChangeKind {
    TM_NEW_VERTEX, /* with a number that has never been used */
    TM_ENDED_VERTEX,
    TM_REKEYED_VERTEX,  /* its smallest key is another */
    TM_REFILLED_VERTEX, /* its documents differ in any other way */
} TmChangeKind;

/* A vertex has at most one. */
typedef struct TmVertexChange {
    int32_t vertex;
    TmChangeKind kind;
    int32_t successor; /* of an ended one: where its first document is now, or TM_NO_VERTEX */
    TmZone zone;       /* of a new one */
    bool has_risen;    /* of a rekeyed one: its key is greater than before */
} TmVertexChange;

typedef TM_LIST(TmVertexChange) TmVertexChanges;

typedef struct TmMembership {
    int64_t cluster_id;
    TmNeighbor member;
} TmMembership;

/* A vertex that has joined a cluster, has left it, or is still there and has been changed. */
typedef struct TmMemberChange {
    int32_t vertex;
    bool was_member;
    bool is_member;
} TmMemberChange;

typedef TM_LIST(TmMemberChange) TmMemberChanges;

/* The least that a stored copy of the clusters must write. No list repeats an entry. */
typedef struct TmClusterChanges {
    TM_LIST(int64_t) ended;
    TmClusterList changed;                 /* new, or with other members or documents */
    TM_LIST(TmMemberChanges) differences;  /* of each of those */
    TM_LIST(TmMembership) ended_members;   /* those of ended clusters too */
    TM_LIST(TmMembership) changed_members; /* new, or with another similarity */
    int64_t next_id;
} TmClusterChanges;

typedef struct TmStoryPlace {
    int32_t vertex;
    int32_t root; /* the center of its story, or TM_NO_VERTEX if it has ended */
} TmStoryPlace;

/* A story goes by its center here. */
typedef struct TmStoryChanges {
    TM_LIST(TmStoryPlace) places; /* by rising vertex: all that have moved or changed, and more */
    TmNumbers new_roots;          /* by key */
    TmNumbers ended_roots;
} TmStoryChanges;

typedef struct TmGraphUpdate TmGraphUpdate;

/* Computes everything, and writes nothing. The results must be zeroed but for the next id. */
TmGraphUpdate *tm_update_graph(TmScope *scope, TmCache *cache, const TmGraphStore *store,
                               TmGraphOptions options, TmVertexChanges changes,
                               TmClusterChanges *clusters, TmStoryChanges *stories);

/* Empty bytes delete a row. */
typedef struct TmGraphWriter {
    void *owner;
    void (*write_block)(void *owner, int32_t block, TmString packed);
    void (*write_part)(void *owner, int32_t vertex, int32_t part, TmString packed);
} TmGraphWriter;

/* Writes what differs. The cache then agrees with the stored copy, and has nothing pinned. */
void tm_write_graph(TmGraphUpdate *update, const TmGraphWriter *writer);

#endif
