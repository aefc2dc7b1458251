#include "postgres.h"

#include "miscadmin.h"

#include "pg/model/cache/cluster_names.h"
#include "pg/model/maintenance/clusters.h"
#include "pg/model/store/graph.h"
#include "pg/runtime/core.h"
#include "pg/runtime/routing.h"

#define CLUSTERS_PER_ROUND 65536
#define CLUSTERS_PER_TASK 1024

static TmString key_at(const Documents *documents, int32 place)
{
    return document_key(documents, tm_first_document(&documents->vertices, place));
}

static void assign_ids(const Model *model, const Documents *documents, ClusterKind kind,
                       TmClusterList clusters, int64 *next_id, FormerClusters *former)
{
    /* None has been stored, and a model of format 1 has no table of stories. */
    if (*next_id > 1)
        *former = load_former_clusters(model, kind, *next_id, documents);
    require_ok(documents->scope,
               tm_assign_ids(documents->scope, clusters, former->members, next_id));
    tm_free(former->members.items);
    former->members = (TmFormerMembers){0};
}

FoundClusters find_clusters(Model *model, Documents *documents)
{
    TmScope *scope = documents->scope;
    Manifest *manifest = &model->manifest;
    FoundClusters found = {0};
    TmCover *cover = &found.cover;
    if (!manifest->clusters)
        return found;
    require_ok(scope, tm_cover(scope, &documents->source, &documents->vertices,
                               graph_options(model), &routed_joiner, cover));
    require_ok(scope, tm_find_stories(scope, &documents->source, &documents->vertices,
                                      graph_options(model), cover));
    assign_ids(model, documents, CLUSTERS, cover->clusters, &manifest->next_cluster_id,
               &found.former_clusters);
    assign_ids(model, documents, STORIES, cover->stories, &manifest->next_story_id,
               &found.former_stories);
    for (int32 place = 0; place < cover->count; place++)
        cover->records[place].key_prefix = tm_key_prefix(key_at(documents, place));
    TM_FOR_EACH (cluster, cover->clusters)
        cover->records[cluster->center].cluster_id = cluster->id;
    require_ok(scope, TM_NEW(scope, documents->story_ids, cover->count));
    TM_FOR_EACH (story, cover->stories)
        TM_FOR_EACH (member, story->members)
            documents->story_ids[member->vertex] = story->id;
    return found;
}

typedef struct Listing {
    const Documents *documents;
    VertexSummary *vertices;
    const TmCluster *clusters;
    ClusterSummary *summaries;
    int64 *starts;
    TmLabelMember *members;
} Listing;

static TmStatus list_members(void *work, int64_t first, int64_t end)
{
    const Listing *listing = work;
    const Documents *documents = listing->documents;
    for (int64 i = first; i < end; i++) {
        TmLabelMember *next = listing->members + listing->starts[i];
        listing->summaries[i] = empty_cluster(listing->clusters[i].id);
        listing->summaries[i].center_key = key_at(documents, listing->clusters[i].center);
        TM_FOR_EACH (member, listing->clusters[i].members) {
            const VertexSummary *vertex = &listing->vertices[member->vertex];
            TmRow row = documents->rows[tm_first_document(&documents->vertices, member->vertex)];
            add_to_cluster(&listing->summaries[i], vertex);
            *next++ = (TmLabelMember){row, vertex->marks, vertex->copies};
        }
    }
    return TM_OK;
}

static void name_some(TmScope *scope, const State *state, Listing listing, int32 count,
                      TmClusterNames *names)
{
    TmScope *scratch = child_scope(scope);
    require_ok(scratch, TM_NEW_ZEROED(scratch, listing.starts, count + 1));
    for (int32 i = 0; i < count; i++)
        listing.starts[i + 1] = listing.starts[i] + (int64)listing.clusters[i].members.count;
    require_ok(scratch, TM_NEW(scratch, listing.members, listing.starts[count]));
    require_ok(scratch, tm_run_in_ranges(scratch, count / CLUSTERS_PER_TASK, count,
                                         CLUSTERS_PER_TASK, list_members, &listing));
    name_clusters(state->terms, &state->phrases,
                  &(TmLabelGroups){count, listing.starts, listing.members}, names);
    tm_scope_destroy(scratch);
}

static Clustering new_clustering(TmScope *scope, size_t count)
{
    Clustering clustering = {0};
    require_ok(scope, TM_RESERVE(scope, clustering.summaries, count));
    require_ok(scope, tm_cluster_names_init(scope, &clustering.names));
    clustering.summaries.count = count;
    return clustering;
}

static Clustering describe(TmScope *scope, const State *state, const Documents *documents,
                           VertexSummary *vertices, TmClusterList clusters)
{
    Clustering clustering = new_clustering(scope, clusters.count);
    for (size_t first = 0; first < clusters.count; first += CLUSTERS_PER_ROUND)
        name_some(scope, state,
                  (Listing){documents, vertices, clusters.items + first,
                            clustering.summaries.items + first},
                  (int32)Min(clusters.count - first, CLUSTERS_PER_ROUND), &clustering.names);
    return clustering;
}

static bool are_twins(const TmCluster *cluster, const TmCluster *story)
{
    if (cluster->center != story->center || cluster->members.count != story->members.count)
        return false;
    for (size_t i = 0; i < story->members.count; i++)
        if (cluster->members.items[i].vertex != story->members.items[i].vertex)
            return false;
    return true;
}

/* For each story, the place of the cluster with its center and members, or -1. */
static int32 *find_twins(TmScope *scope, const TmCover *cover, TmClusterList *without_twin)
{
    const TmClusterList *clusters = &cover->clusters;
    int32 *twins;
    require_ok(scope, TM_NEW(scope, twins, cover->stories.count));
    for (size_t i = 0, next = 0; i < cover->stories.count; i++) {
        const TmCluster *story = &cover->stories.items[i];
        while (next + 1 < clusters->count && clusters->items[next].center < story->center)
            next++;
        twins[i] = are_twins(&clusters->items[next], story) ? (int32)next : -1;
        if (twins[i] < 0)
            require_ok(scope, TM_APPEND(scope, *without_twin, *story));
    }
    return twins;
}

/* Most stories are one cluster, which has been named already. */
static Clustering describe_stories(TmScope *scratch, const State *state, const Documents *documents,
                                   VertexSummary *vertices, const FoundClusters *found)
{
    TmClusterList others = {0}, all = found->cover.stories;
    const int32 *twins = find_twins(scratch, &found->cover, &others);
    Clustering of_others = describe(scratch, state, documents, vertices, others);
    Clustering stories = new_clustering(documents->scope, all.count);
    for (size_t i = 0, next_other = 0; i < all.count; i++) {
        const Clustering *from = twins[i] >= 0 ? &found->clusters : &of_others;
        int32 place = twins[i] >= 0 ? twins[i] : (int32)next_other++;
        stories.summaries.items[i] = from->summaries.items[place];
        stories.summaries.items[i].id = all.items[i].id;
        require_ok(scratch, tm_copy_cluster_name(&from->names, place, &stories.names));
    }
    return stories;
}

void finish_clusters(const State *state, const Documents *documents, FoundClusters *found)
{
    TmScope *scratch = child_scope(documents->scope);
    VertexSummary *vertices;
    require_ok(scratch, TM_NEW(scratch, vertices, found->cover.count));
    for (int32 place = 0; place < found->cover.count; place++) {
        CHECK_FOR_INTERRUPTS();
        vertices[place] = summarize_vertex(scratch, documents, place);
    }
    found->clusters = describe(documents->scope, state, documents, vertices, found->cover.clusters);
    found->stories = describe_stories(scratch, state, documents, vertices, found);
    require_ok(scratch, tm_renumber_cover(scratch, documents->numbering.numbers, &found->cover));
    tm_scope_destroy(scratch);
}

void store_stories(Model *model, const FoundClusters *found)
{
    replace_clusters(model, STORIES, &found->stories, &found->former_stories);
    model->manifest.story_count = (int64)found->cover.stories.count;
}

void store_clusters(Model *model, const FoundClusters *found)
{
    replace_members(model, found->cover.clusters);
    replace_clusters(model, CLUSTERS, &found->clusters, &found->former_clusters);
    model->manifest.cluster_count = (int64)found->cover.clusters.count;
}
