#include "postgres.h"

#include "access/xact.h"

#include "pg/model/spi/batch.h"
#include "pg/model/spi/keys.h"
#include "pg/model/spi/upsert.h"
#include "pg/model/store/clusters.h"
#include "pg/model/store/topics.h"

#define MEMBER_COLUMNS(model, id, member)                                                          \
    int64_value(id),                                                                               \
        float8_value(tm_similarity_value((member).similarity, (model)->manifest.threshold)),       \
        int32_value((member).vertex)

static int compare_ids(const void *id, const void *created)
{
    int64 a = *(const int64 *)id, b = ((const CreationTime *)created)->cluster_id;
    return (a > b) - (a < b);
}

static int64 creation_time(const FormerClusters *former, int64 id)
{
    const CreationTime *found =
        former != NULL && former->times.count > 0
            ? bsearch(&id, former->times.items, former->times.count, sizeof *found, compare_ids)
            : NULL;
    return found != NULL ? found->time : GetCurrentStatementStartTimestamp();
}

Seeker *open_cluster_summaries(const Model *model, ClusterKind kind)
{
    return open_seeker(model, kind.table, psprintf("%s_id", kind.noun),
                       "center_id, doc_count, first_seen, last_seen, vertices, unnamed_changes");
}

static bool is_count(int64 count)
{
    return count >= 0 && count <= MOST_DOCUMENTS;
}

bool read_cluster_summary(const Model *model, Seeker *summaries, int64 id, ClusterSummary *summary)
{
    seek_equal(summaries, VALUES(int64_value(id)));
    Rows *row = next_sought(summaries);
    if (row == NULL)
        return false;
    *summary = (ClusterSummary){id, read_key(row)};
    summary->documents = read_int64(row);
    summary->first_time = read_time(row);
    summary->last_time = read_time(row);
    summary->vertices = read_int32(row);
    summary->unnamed_changes = read_int32(row);
    if (!is_count(summary->documents) || !is_count(summary->vertices) ||
        !is_count(summary->unnamed_changes))
        report_damage(model, "A cluster's counts are not valid.");
    return true;
}

/* Those that keep their names get empty ones. */
static void add_clusters(const Model *model, Batch *batch, const Clustering *clustering,
                         const FormerClusters *former)
{
    const TmClusterNames *names = &clustering->names;
    int32 name = 0;
    TM_FOR_EACH (summary, clustering->summaries) {
        bool is_named = summary->unnamed_changes == 0;
        TmString label = is_named ? tm_string_at(&names->labels.strings, name) : string_of("");
        TmString lines = is_named ? tm_string_at(&names->top_terms.strings, name) : label;
        ADD_ROW(batch, int64_value(summary->id), key_value(model->key_type, summary->center_key),
                text_value(label), null_value(TEXTARRAYOID), int64_value(summary->documents),
                time_value(summary->first_time), time_value(summary->last_time),
                time_value(creation_time(former, summary->id)), int32_value(summary->vertices),
                int32_value(summary->unnamed_changes), text_value(lines));
        name += is_named;
    }
    close_batch(batch);
}

void replace_clusters(const Model *model, ClusterKind kind, const Clustering *clustering,
                      const FormerClusters *former)
{
    run_sql(model, psprintf("DELETE FROM model.%s", kind.table), NO_VALUES);
    add_clusters(model, open_refill(model, kind.table, clustering->summaries.count), clustering,
                 former);
    drop_ended_labels(model, kind.noun, kind.table);
}

void replace_members(const Model *model, TmClusterList clusters)
{
    size_t memberships = 0;
    TM_FOR_EACH (cluster, clusters)
        memberships += cluster->members.count;
    run_sql(model, "DELETE FROM model._members", NO_VALUES);
    Batch *batch = open_refill(model, "_members", memberships);
    TM_FOR_EACH (cluster, clusters)
        TM_FOR_EACH (member, cluster->members)
            ADD_ROW(batch, MEMBER_COLUMNS(model, cluster->id, *member));
    close_batch(batch);
}

/* A label that someone is setting just now is left for the next rebuild. */
static int64 drop_clusters(const Model *model, ClusterKind kind, Value ids)
{
    run_sql(model,
            psprintf("DELETE FROM model._%1$s_labels WHERE %1$s_id IN ("
                     "    SELECT %1$s_id FROM model._%1$s_labels WHERE %1$s_id = ANY ($1)"
                     "    FOR UPDATE SKIP LOCKED)",
                     kind.noun),
            VALUES(ids));
    return (int64)run_sql(
        model, psprintf("DELETE FROM model.%s WHERE %s_id = ANY ($1)", kind.table, kind.noun),
        VALUES(ids));
}

int64 update_clusters(const Model *model, ClusterKind kind, const Clustering *changed,
                      const int64 *ended, size_t ended_count)
{
    const char *upsert = psprintf(
        "INSERT INTO model.%s AS c TABLE batch ON CONFLICT (%s_id) DO UPDATE "
        "SET (center_id, doc_count, first_seen, last_seen, vertices, unnamed_changes) ="
        "    (excluded.center_id, excluded.doc_count, excluded.first_seen, excluded.last_seen,"
        "     excluded.vertices, excluded.unnamed_changes),"
        "    label = CASE excluded.unnamed_changes WHEN 0 THEN excluded.label ELSE c.label END,"
        "    top_terms = CASE WHEN excluded.unnamed_changes > 0 THEN c.top_terms END,"
        "    top_lines = CASE excluded.unnamed_changes WHEN 0 THEN excluded.top_lines"
        "                                              ELSE c.top_lines END",
        kind.table, kind.noun);
    add_clusters(model, open_batch(model, upsert), changed, NULL);
    return ended_count > 0 ? drop_clusters(model, kind, int64s_value(ended, (int64)ended_count))
                           : 0;
}

void update_members(const Model *model, const TmClusterChanges *changes)
{
    Upserter *members =
        open_upserter(model, "_members", "cluster_id, vertex", "cluster_id, similarity, vertex");
    TM_FOR_EACH (ended, changes->ended_members)
        UPSERT_OR_DELETE(members, false, MEMBER_COLUMNS(model, ended->cluster_id, ended->member));
    TM_FOR_EACH (changed, changes->changed_members)
        UPSERT_OR_DELETE(members, true,
                         MEMBER_COLUMNS(model, changed->cluster_id, changed->member));
    close_upserter(members);
}
