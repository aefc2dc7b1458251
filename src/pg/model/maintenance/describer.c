#include "postgres.h"

#include "miscadmin.h"

#include "core/base/hash.h"
#include "core/base/sort.h"
#include "pg/model/cache/cluster_names.h"
#include "pg/model/maintenance/clusters.h"
#include "pg/model/maintenance/describer.h"
#include "pg/runtime/core.h"

/* A cluster of more vertices keeps its name until an eighth of them have changed. */
#define ALWAYS_NAMED_VERTICES 32
#define VERTICES_PER_UNNAMED_CHANGE 8
/* One of more is named after a sample of so many. */
#define NAMING_VERTICES 1000
#define MOST_READS_PER_ROUND 65536
#define CACHE_BYTES_PER_READ (16 << 10)

struct Describer {
    const Model *model;
    State *state;
    TmScope *scope;
    const VertexEdits *vertices;
    Seeker *stored;
    Clustering clustering;

    /* Of this round: */
    size_t reads; /* of vertices */
    TM_LIST(int64) starts;
    TM_LIST(TmLabelMember) members; /* whose rows are in the cache, which must not be trimmed */
};

Describer *open_describer(const Model *model, State *state, TmScope *scope,
                          const VertexEdits *vertices, ClusterKind kind)
{
    Describer *describer = palloc(sizeof *describer);
    *describer = (Describer){model, state, scope, vertices, open_cluster_summaries(model, kind)};
    require_ok(scope, tm_cluster_names_init(scope, &describer->clustering.names));
    require_ok(scope, TM_APPEND(scope, describer->starts, 0));
    return describer;
}

static void finish_round(Describer *describer)
{
    State *state = describer->state;
    if (describer->starts.count > 1)
        name_clusters(state->terms, &state->phrases,
                      &(TmLabelGroups){(int32)describer->starts.count - 1, describer->starts.items,
                                       describer->members.items},
                      &describer->clustering.names);
    describer->starts.count = 1;
    describer->members.count = describer->reads = 0;
    tm_cache_trim(&state->cache);
}

Clustering close_describer(Describer *describer)
{
    finish_round(describer);
    close_seeker(describer->stored);
    return describer->clustering;
}

static void add_summary(Describer *describer, ClusterSummary summary, int32 center, size_t reads)
{
    ClusterSummary stored;
    if (center != TM_NO_VERTEX)
        summary.center_key = edited_vertex(describer->vertices, center)->summary.key;
    else if (read_cluster_summary(describer->model, describer->stored, summary.id, &stored))
        summary.center_key = stored.center_key;
    else
        report_damage(describer->model, "A vertex is in a story that is not stored.");
    TmString key = summary.center_key;
    summary.center_key.bytes = memcpy(palloc(key.length), key.bytes, key.length);
    require_ok(describer->scope,
               TM_APPEND(describer->scope, describer->clustering.summaries, summary));
    describer->reads += reads;
    if (describer->reads >=
        Min(MOST_READS_PER_ROUND, describer->state->cache.budget / CACHE_BYTES_PER_READ))
        finish_round(describer);
    CHECK_FOR_INTERRUPTS();
}

/* Returns false if the first or the last time may have gone. */
static bool apply_difference(const VertexEdits *vertices, TmMemberChange change,
                             ClusterSummary *summary)
{
    VertexSummary before = EMPTY_SUMMARY, now = EMPTY_SUMMARY;
    if (change.was_member)
        before = *former_summary(vertices, change.vertex);
    if (change.is_member)
        now = edited_vertex(vertices, change.vertex)->summary;
    bool loses_first = before.first_time == summary->first_time &&
                       tm_earlier_time(now.first_time, before.first_time) != now.first_time;
    bool loses_last = before.last_time == summary->last_time && now.last_time < before.last_time;
    summary->documents -= before.copies;
    summary->vertices -= change.was_member;
    if (change.is_member)
        add_to_cluster(summary, &now);
    return !loses_first && !loses_last;
}

bool describe_by_differences(Describer *describer, const TmCluster *cluster,
                             TmMemberChanges differences)
{
    ClusterSummary summary;
    if (!read_cluster_summary(describer->model, describer->stored, cluster->id, &summary) ||
        summary.vertices <= ALWAYS_NAMED_VERTICES)
        return false;
    summary.unnamed_changes += (int32)Max(differences.count, 1);
    if (summary.unnamed_changes >= summary.vertices / VERTICES_PER_UNNAMED_CHANGE)
        return false;
    TM_FOR_EACH (change, differences)
        if (!apply_difference(describer->vertices, *change, &summary))
            return false;
    add_summary(describer, summary, cluster->center, differences.count);
    return true;
}

static const Vertex *take_member(Describer *describer, int32 number)
{
    const Vertex *vertex = edited_vertex(describer->vertices, number);
    require_ok(describer->scope, TM_APPEND(describer->scope, describer->members,
                                           (TmLabelMember){vertex->row, vertex->summary.marks,
                                                           vertex->summary.copies}));
    return vertex;
}

/* Those with the most copies, and of the others those with the lowest hashes of their keys. */
static void take_sample(Describer *describer, ClusterSummary *summary, TmEdges members)
{
    TmScope *scope = describer->scope;
    uint64 *ranks;
    int32 *numbers;
    finish_round(describer);
    require_ok(scope, TM_NEW(scope, ranks, members.count));
    require_ok(scope, TM_NEW(scope, numbers, members.count));
    for (size_t i = 0; i < members.count; i++) {
        numbers[i] = members.items[i].vertex;
        const VertexSummary *member = &edited_vertex(describer->vertices, numbers[i])->summary;
        add_to_cluster(summary, member);
        ranks[i] = (uint64)(PG_INT32_MAX - member->copies) << 32 |
                   (uint32)tm_hash_bytes(member->key.bytes, member->key.length);
        tm_cache_trim(&describer->state->cache);
    }
    require_ok(scope, tm_sort(scope, ranks, numbers, members.count));
    for (size_t i = 0; i < NAMING_VERTICES; i++)
        take_member(describer, numbers[i]);
    tm_free(ranks);
    tm_free(numbers);
}

void describe_by_members(Describer *describer, const TmCluster *cluster)
{
    ClusterSummary summary = empty_cluster(cluster->id);
    if (cluster->members.count > NAMING_VERTICES)
        take_sample(describer, &summary, cluster->members);
    else
        TM_FOR_EACH (member, cluster->members)
            add_to_cluster(&summary, &take_member(describer, member->vertex)->summary);
    require_ok(describer->scope,
               TM_APPEND(describer->scope, describer->starts, (int64)describer->members.count));
    add_summary(describer, summary, cluster->center, cluster->members.count);
}
