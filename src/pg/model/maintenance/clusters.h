/* Finding and describing the clusters and stories of all of a model's documents. */
#ifndef PG_MODEL_MAINTENANCE_CLUSTERS_H
#define PG_MODEL_MAINTENANCE_CLUSTERS_H

#include "core/graph/cover.h"
#include "pg/model/store/clusters.h"
#include "pg/model/store/vertices.h"

static inline ClusterSummary empty_cluster(int64 id)
{
    return (ClusterSummary){id, .first_time = TM_NO_TIME, .last_time = TM_NO_TIME};
}

static inline void add_to_cluster(ClusterSummary *summary, const VertexSummary *member)
{
    summary->vertices++;
    summary->documents += member->copies;
    summary->first_time = tm_earlier_time(summary->first_time, member->first_time);
    summary->last_time = Max(summary->last_time, member->last_time);
}

/* All of it is in the documents' scope. Until it is finished, vertices go by their places. */
typedef struct FoundClusters {
    TmCover cover;
    FormerClusters former_clusters;
    FormerClusters former_stories;
    Clustering clusters;
    Clustering stories;
} FoundClusters;

/* They continue the stored clusters where they can. It needs no rows. */
FoundClusters find_clusters(Model *model, Documents *documents);
/* Once: counts and names them, and gives the cover the numbers under which vertices are stored. */
void finish_clusters(const State *state, const Documents *documents, FoundClusters *found);
/* Both take finished ones. */
void store_clusters(Model *model, const FoundClusters *found);
void store_stories(Model *model, const FoundClusters *found);

#endif
