/* Stories from scratch: each vertex's head, each head's parent, and then roots from the top down.
 */
#include "core/graph/stories.h"

#include "core/base/sort.h"
#include "core/graph/cover/stages.h"

static const TmRecord *record_of(void *cover, int32_t vertex)
{
    return &((const TmCover *)cover)->records[vertex];
}

static TmEdges edges_of(void *cover, int32_t vertex)
{
    return tm_cover_edges(cover, vertex);
}

static bool precedes(void *cover, int32_t a, int32_t b)
{
    return a < b;
}

static TmStatus find_some_heads(void *cover, int64_t first, int64_t end)
{
    TmGraphView view = {cover, record_of, edges_of, precedes};
    TmRecord *records = ((const TmCover *)cover)->records;
    for (int32_t vertex = (int32_t)first; vertex < end; vertex++) {
        records[vertex].head = tm_find_head(&view, vertex);
        records[vertex].tie_floor = tm_tie_floor(edges_of(cover, vertex));
    }
    return TM_OK;
}

static TmStatus find_some_parents(void *cover, int64_t first, int64_t end)
{
    TmGraphView view = {cover, record_of, edges_of, precedes};
    TmRecord *records = ((const TmCover *)cover)->records;
    for (int32_t vertex = (int32_t)first; vertex < end; vertex++) {
        if (records[vertex].head != vertex)
            continue;
        TmDelegates delegates;
        tm_find_delegates(&view, vertex, &delegates);
        records[vertex].parent = tm_find_parent(&view, &delegates);
    }
    return TM_OK;
}

typedef struct Rooting {
    TmScope *scope;
    const TmRowSource *source;
    const TmVertices *vertices;
    TmSimilarity least;
    TmRecord *records;
    TmNumbers heads;        /* those with a parent, by their first ancestors and then by rank */
    TM_LIST(uint64_t) keys; /* of those, in the end their first ancestors */
} Rooting;

/* Gives each head its first ancestor as its root, for now. */
static TmStatus list_descendants(Rooting *rooting, int32_t count)
{
    TmRecord *records = rooting->records;
    for (int32_t vertex = 0; vertex < count; vertex++) {
        if (records[vertex].head == vertex)
            records[vertex].root = vertex;
        if (records[vertex].parent == TM_NO_VERTEX)
            continue;
        TM_TRY(TM_APPEND(rooting->scope, rooting->heads, vertex));
        TM_TRY(TM_APPEND(rooting->scope, rooting->keys,
                         (uint64_t)(32 - tm_head_level(records[vertex].rank.degree))));
    }
    TM_TRY(
        tm_sort(rooting->scope, rooting->keys.items, rooting->heads.items, rooting->heads.count));
    for (size_t i = 0; i < rooting->heads.count; i++) {
        TmRecord *head = &records[rooting->heads.items[i]];
        head->root = records[head->parent].root;
        rooting->keys.items[i] = (uint64_t)head->root;
    }
    return tm_sort(rooting->scope, rooting->keys.items, rooting->heads.items, rooting->heads.count);
}

/* The first place from this one on where another ancestor's descendants begin. */
static size_t next_family(const Rooting *rooting, int64_t place)
{
    const uint64_t *ancestors = rooting->keys.items;
    while (place > 0 && (size_t)place < rooting->keys.count &&
           ancestors[place] == ancestors[place - 1])
        place++;
    return (size_t)place;
}

static TmStatus find_some_roots(void *work, int64_t first, int64_t end)
{
    const Rooting *rooting = work;
    TM_SCRATCH(scratch, rooting->scope);
    TmVertexComparer comparer;
    TM_TRY(tm_open_comparer(scratch, rooting->source, rooting->vertices, &comparer));
    for (size_t i = next_family(rooting, first), last = next_family(rooting, end); i < last; i++) {
        int32_t head = rooting->heads.items[i];
        TmRecord *record = &rooting->records[head];
        int32_t root = rooting->records[record->parent].root;
        record->root = tm_compare_vertices(&comparer, root, head) >= rooting->least ? root : head;
        TM_TRY(tm_check_stop(scratch));
    }
    return TM_OK;
}

static TmStatus find_roots(TmScope *scope, const TmRowSource *source, const TmVertices *vertices,
                           TmSimilarity least, const TmCover *cover)
{
    TM_SCRATCH(scratch, scope);
    Rooting rooting = {scratch, source, vertices, least, cover->records};
    TM_TRY(list_descendants(&rooting, cover->count));
    return tm_run_on_comparisons(scratch, rooting.heads.count, find_some_roots, &rooting);
}

static TmStatus list_stories(TmScope *scope, TmCover *cover)
{
    TM_SCRATCH(scratch, scope);
    int32_t *next;
    TmNeighbor *members;
    TM_TRY(TM_NEW_ZEROED(scratch, next, cover->count));
    TM_TRY(TM_NEW(scope, members, cover->count));
    for (int32_t vertex = 0; vertex < cover->count; vertex++)
        next[cover->records[cover->records[vertex].head].root]++;
    for (int32_t root = 0, used = 0; root < cover->count; root++) {
        TmEdges own = {members + used, (size_t)next[root]};
        if (own.count > 0)
            TM_TRY(TM_APPEND(scope, cover->stories, (TmCluster){TM_NO_CLUSTER, root, own}));
        next[root] = used;
        used += (int32_t)own.count;
    }
    for (int32_t vertex = 0; vertex < cover->count; vertex++)
        members[next[cover->records[cover->records[vertex].head].root]++] = (TmNeighbor){vertex};
    return tm_check_stop(scope);
}

TmStatus tm_find_stories(TmScope *scope, const TmRowSource *source, const TmVertices *vertices,
                         TmGraphOptions options, TmCover *cover)
{
    if (cover->count == 0)
        return TM_OK;
    TM_TRY(tm_run_on_vertices(scope, cover, find_some_heads, cover));
    TM_TRY(tm_run_on_vertices(scope, cover, find_some_parents, cover));
    TM_TRY(
        find_roots(scope, source, vertices, tm_least_similarity_to_root(options.threshold), cover));
    return list_stories(scope, cover);
}
