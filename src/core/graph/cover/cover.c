/* The course of a cover from scratch, and the clusters that its stars give. */
#include "core/base/sort.h"
#include "core/graph/cover/stages.h"

#define VERTICES_PER_TASK 512
#define VERTICES_PER_THREAD 4096
#define COMPARISONS_PER_TASK 1024

TmStatus tm_run_on_vertices(TmScope *scope, const TmCover *cover, TmRangeTask task, void *work)
{
    return tm_run_in_ranges(scope, cover->count / VERTICES_PER_THREAD, cover->count,
                            VERTICES_PER_TASK, task, work);
}

TmStatus tm_run_on_comparisons(TmScope *scope, size_t count, TmRangeTask task, void *work)
{
    return tm_run_in_ranges(scope, (int64_t)count / COMPARISONS_PER_TASK, (int64_t)count,
                            COMPARISONS_PER_TASK, task, work);
}

static TmStatus make_graph(TmScope *scope, const TmRowSource *source, const TmVertices *vertices,
                           TmGraphOptions options, const TmJoiner *joiner, TmCover *cover)
{
    TM_SCRATCH(scratch, scope);
    TmJoinRequest request = {.vectors = {vertices->count, source->columns, vertices->cell_starts},
                             .max_neighbors = options.max_neighbors,
                             .threshold = options.threshold};
    TmNeighbors best;
    TmZone *zones = NULL;
    if (source->zones != NULL)
        TM_TRY(TM_NEW(scratch, zones, vertices->count));
    for (int32_t vertex = 0; zones != NULL && vertex < vertices->count; vertex++)
        zones[vertex] = source->zones[tm_first_document(vertices, vertex)];
    TM_TRY((zones != NULL ? tm_vectors_allocate : joiner->allocate)(
        scratch, vertices->cell_starts[vertices->count], &request.vectors));
    TM_TRY(tm_fill_vertex_vectors(scratch, source, vertices, &request.vectors));
    TM_TRY(zones != NULL ? tm_join_in_zones(scratch, &request, zones, joiner->join, &best)
                         : joiner->join(scratch, &request, &best));
    tm_free(request.vectors.indices);
    tm_free(request.vectors.weights);
    TM_TRY(tm_link_vertices(scope, &best, options.max_neighbors, cover));
    for (int32_t vertex = 0; zones != NULL && vertex < vertices->count; vertex++)
        cover->records[vertex].zone = zones[vertex];
    return TM_OK;
}

/* By adopter, and then by vertex. */
typedef struct Adoptions {
    TmScope *scope;
    const TmRowSource *source;
    const TmVertices *vertices;
    TM_LIST(uint64_t) adopters;
    TmNumbers members;
    TmNeighbor *adopted; /* those, with their similarities */
} Adoptions;

static TmStatus compare_some_adopted(void *work, int64_t first, int64_t end)
{
    const Adoptions *adoptions = work;
    TM_SCRATCH(scratch, adoptions->scope);
    TmVertexComparer comparer;
    TM_TRY(tm_open_comparer(scratch, adoptions->source, adoptions->vertices, &comparer));
    for (int64_t i = first; i < end; i++) {
        int32_t center = (int32_t)adoptions->adopters.items[i],
                member = adoptions->members.items[i];
        adoptions->adopted[i] =
            (TmNeighbor){member, tm_compare_vertices(&comparer, center, member)};
        TM_TRY(tm_check_stop(scratch));
    }
    return TM_OK;
}

static TmStatus list_adoptions(const TmCover *cover, Adoptions *adoptions)
{
    TmScope *scope = adoptions->scope;
    for (int32_t vertex = 0; vertex < cover->count; vertex++)
        if (cover->records[vertex].adopter != TM_NO_VERTEX) {
            TM_TRY(TM_APPEND(scope, adoptions->adopters, (uint64_t)cover->records[vertex].adopter));
            TM_TRY(TM_APPEND(scope, adoptions->members, vertex));
        }
    size_t count = adoptions->members.count;
    TM_TRY(tm_sort(scope, adoptions->adopters.items, adoptions->members.items, count));
    TM_TRY(TM_NEW(scope, adoptions->adopted, count));
    return tm_run_on_comparisons(scope, count, compare_some_adopted, adoptions);
}

static TmStatus make_clusters(TmScope *scope, const Adoptions *adoptions, TmCover *cover)
{
    size_t memberships = adoptions->adopters.count, next = 0;
    for (int32_t vertex = 0; vertex < cover->count; vertex++)
        memberships += (size_t)cover->records[vertex].kept_stars;
    TmNeighbor *room;
    TM_TRY(TM_NEW(scope, room, memberships));
    for (int32_t center = 0; center < cover->count; center++) {
        if (!tm_is_kept(&cover->records[center]))
            continue;
        TmEdges adopted = {adoptions->adopted + next};
        for (; next < adoptions->adopters.count &&
               adoptions->adopters.items[next] == (uint64_t)center;
             next++)
            adopted.count++;
        TmEdges members = tm_star_members(center, tm_cover_edges(cover, center), adopted, room);
        room += members.count;
        TM_TRY(tm_check_stop(scope));
        TM_TRY(TM_APPEND(scope, cover->clusters, (TmCluster){TM_NO_CLUSTER, center, members}));
    }
    return TM_OK;
}

void tm_toggle_kept_stars(const TmCover *cover, const int32_t *numbers)
{
    TM_FOR_EACH (cluster, cover->clusters) {
        TmEdges satellites = tm_cover_edges(cover, cluster->center);
        int32_t number = numbers != NULL ? numbers[cluster->center] : cluster->center;
        cover->records[cluster->center].kept_xor ^= number;
        TM_FOR_EACH (satellite, satellites)
            cover->records[satellite->vertex].kept_xor ^= number;
    }
}

TmStatus tm_cover(TmScope *scope, const TmRowSource *source, const TmVertices *vertices,
                  TmGraphOptions options, const TmJoiner *joiner, TmCover *cover)
{
    *cover = (TmCover){vertices->count};
    if (vertices->count == 0)
        return TM_OK;
    TM_SCRATCH(scratch, scope);
    Adoptions adoptions = {scratch, source, vertices};
    TM_TRY(make_graph(scope, source, vertices, options, joiner, cover));
    TM_TRY(tm_elect_centers(scope, cover));
    TM_TRY(tm_filter_centers(scope, cover));
    TM_TRY(list_adoptions(cover, &adoptions));
    TM_TRY(make_clusters(scope, &adoptions, cover));
    tm_toggle_kept_stars(cover, NULL);
    return TM_OK;
}
