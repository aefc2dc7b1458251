/* The numbers under which a cover's vertices are stored. */
#include "core/base/sort.h"
#include "core/graph/cover/stages.h"

#define CLUSTERS_PER_TASK 512
#define CLUSTERS_PER_THREAD 4096

TmStatus tm_order_by_stories(TmScope *scope, const TmCover *cover, int32_t *order)
{
    TM_SCRATCH(scratch, scope);
    uint64_t *keys;
    TM_TRY(TM_NEW(scratch, keys, cover->count));
    for (int32_t i = 0; i < cover->count; i++) {
        int32_t head = cover->records[order[i]].head;
        keys[i] = (uint64_t)cover->records[head].root << 32 | (uint32_t)head;
    }
    return tm_sort(scratch, keys, order, (size_t)cover->count);
}

typedef struct Renumbering {
    TmScope *scope;
    TmCover *cover;
    const int32_t *numbers;
} Renumbering;

static void renumber(const int32_t *numbers, int32_t *vertex)
{
    if (*vertex != TM_NO_VERTEX)
        *vertex = numbers[*vertex];
}

static TmStatus renumber_edges(const Renumbering *renumbering, TmEdges edges)
{
    TmNeighbor *own = (TmNeighbor *)edges.items;
    for (size_t i = 0; i < edges.count; i++)
        renumber(renumbering->numbers, &own[i].vertex);
    return tm_sort_neighbors(renumbering->scope, own, edges.count);
}

static TmStatus renumber_some_vertices(void *work, int64_t first, int64_t end)
{
    const Renumbering *renumbering = work;
    const int32_t *numbers = renumbering->numbers;
    for (int32_t vertex = (int32_t)first; vertex < end; vertex++) {
        TmRecord *record = &renumbering->cover->records[vertex];
        if (record->floor.similarity != 0)
            renumber(numbers, &record->floor.vertex);
        renumber(numbers, &record->vote);
        renumber(numbers, &record->remover);
        renumber(numbers, &record->adopter);
        renumber(numbers, &record->head);
        renumber(numbers, &record->parent);
        renumber(numbers, &record->root);
        TM_TRY(renumber_edges(renumbering, tm_cover_edges(renumbering->cover, vertex)));
    }
    return TM_OK;
}

static TmStatus renumber_some_clusters(void *work, int64_t first, int64_t end)
{
    const Renumbering *renumbering = work;
    TmCluster *clusters = renumbering->cover->clusters.items;
    for (TmCluster *cluster = clusters + first; cluster < clusters + end; cluster++) {
        renumber(renumbering->numbers, &cluster->center);
        TM_TRY(renumber_edges(renumbering, cluster->members));
    }
    return TM_OK;
}

TmStatus tm_renumber_cover(TmScope *scope, const int32_t *numbers, TmCover *cover)
{
    Renumbering renumbering = {scope, cover, numbers};
    int64_t clusters = (int64_t)cover->clusters.count;
    tm_toggle_kept_stars(cover, NULL);
    tm_toggle_kept_stars(cover, numbers);
    TM_TRY(tm_run_on_vertices(scope, cover, renumber_some_vertices, &renumbering));
    return tm_run_in_ranges(scope, clusters / CLUSTERS_PER_THREAD, clusters, CLUSTERS_PER_TASK,
                            renumber_some_clusters, &renumbering);
}
