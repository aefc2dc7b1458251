#include "unit/stored_copy.h"

#include <stdio.h>
#include <string.h>

#include "harness/check.h"

TmString copy_key(const StoredCopy *copy, int32_t key)
{
    static TmIntegerKey integer;
    static char text[32];
    if (!copy->long_keys)
        return tm_integer_key(key - MAX_KEYS / 2, &integer);
    return (TmString){text, (size_t)sprintf(text, "document %03d%.*s", key, key % 9, "........")};
}

static void start_collection(StoredCopy *copy)
{
    TmScope *scope = copy->scope;
    tm_scope_destroy(copy->collection_scope);
    copy->collection_scope = tm_scope_child(scope);
    CHECK_OK(tm_collection_create(copy->collection_scope, &copy->options, &copy->collection));
}

StoredCopy *copy_create(TmScope *scope, TmCollectionOptions options, bool long_keys)
{
    StoredCopy *copy;
    CHECK_OK(TM_NEW_ZEROED(scope, copy, 1));
    copy->scope = scope;
    copy->options = options;
    copy->long_keys = long_keys;
    for (int32_t key = 0; key < MAX_KEYS; key++)
        copy->tables.vertex_of[key] = copy->settled_vertex_of[key] = TM_NO_VERTEX;
    start_collection(copy);
    return copy;
}

void copy_put(StoredCopy *copy, int32_t key)
{
    TmScope *scope = copy->scope;
    RowStorage storage;
    copy->corpus.present[key] = true;
    CHECK_OK(tm_collection_put(copy->collection, copy_key(copy, key), copy->corpus.times[key],
                               corpus_row(&copy->corpus, key, &storage),
                               &copy->tables.vertex_of[key]));
    CHECK(copy->tables.vertex_of[key] < MAX_NUMBERS);
}

void copy_remove(StoredCopy *copy, int32_t key)
{
    TmScope *scope = copy->scope;
    copy->corpus.present[key] = false;
    copy->tables.vertex_of[key] = TM_NO_VERTEX;
    CHECK_OK(tm_collection_remove(copy->collection, copy_key(copy, key)));
}

static void write_vertices(StoredCopy *copy, const TmChanges *changes)
{
    StoredVertex *vertices = copy->tables.vertices;
    TmVertex vertex;
    for (size_t i = 0; i < changes->new_vertices.count; i++) {
        StoredVertex *stored = &vertices[changes->new_vertices.items[i]];
        CHECK_EQUAL(stored->length, 0);
        CHECK(tm_collection_vertex(copy->collection, changes->new_vertices.items[i], &vertex));
        stored->length = vertex.row.length;
        memcpy(stored->cells.indices, vertex.row.indices, vertex.row.length * sizeof(int32_t));
        memcpy(stored->cells.values, vertex.row.values, vertex.row.length * sizeof(float));
    }
    for (size_t i = 0; i < changes->ended_vertices.count; i++) {
        StoredVertex *stored = &vertices[changes->ended_vertices.items[i]];
        CHECK(stored->length > 0);
        stored->length = stored->best_count = 0;
    }
    for (size_t i = 0; i < changes->relinked_vertices.count; i++) {
        StoredVertex *stored = &vertices[changes->relinked_vertices.items[i]];
        CHECK(tm_collection_vertex(copy->collection, changes->relinked_vertices.items[i], &vertex));
        bool differs = stored->best_count != vertex.best_count;
        for (int32_t j = 0; j < vertex.best_count; j++) {
            differs = differs || stored->best[j].vertex != vertex.best[j].vertex;
            stored->best[j] = vertex.best[j];
        }
        stored->best_count = vertex.best_count;
        CHECK(differs);
    }
}

/* The row with this id, or else an unused one. */
static StoredCluster *find_cluster(Tables *tables, int64_t id)
{
    StoredCluster *unused = NULL;
    for (size_t i = TM_LENGTH(tables->clusters); i-- > 0;) {
        if (!tables->clusters[i].used)
            unused = &tables->clusters[i];
        else if (tables->clusters[i].summary.id == id)
            return &tables->clusters[i];
    }
    return unused;
}

static int32_t smallest_key(const Tables *tables, int32_t vertex)
{
    int32_t key = 0;
    while (key < MAX_KEYS && tables->vertex_of[key] != vertex)
        key++;
    CHECK(key < MAX_KEYS);
    return key;
}

static bool has_moved_document(const StoredCopy *copy, const StoredCluster *stored)
{
    for (int32_t key = 0; key < MAX_KEYS; key++) {
        int32_t before = copy->settled_vertex_of[key], now = copy->tables.vertex_of[key];
        if (before != now &&
            ((before >= 0 && stored->members[before]) || (now >= 0 && stored->members[now])))
            return true;
    }
    return false;
}

static void write_cluster(StoredCopy *copy, const TmCluster *cluster, int64_t first_free_id)
{
    StoredCluster *stored = find_cluster(&copy->tables, cluster->id);
    const TmCluster *old = &stored->summary;
    CHECK(stored->used || cluster->id >= first_free_id);
    bool differs = !stored->used || old->center != cluster->center ||
                   old->member_count != cluster->member_count ||
                   old->first_time != cluster->first_time || old->last_time != cluster->last_time;
    for (int32_t i = 0; i < cluster->member_count; i++)
        differs = differs || !stored->members[cluster->members[i].vertex];
    CHECK(differs || has_moved_document(copy, stored));
    for (size_t i = 0; i < TM_LENGTH(copy->tables.clusters); i++) {
        const StoredCluster *other = &copy->tables.clusters[i];
        CHECK(!other->used || other->summary.center != cluster->center || other == stored);
    }
    stored->used = true;
    stored->summary = *cluster;
    stored->center_key = smallest_key(&copy->tables, cluster->center);
}

static void write_clusters(StoredCopy *copy, const TmChanges *changes, int64_t first_free_id)
{
    for (size_t i = 0; i < changes->changed_clusters.count; i++) {
        CHECK(changes->changed_clusters.items[i].id < changes->next_cluster_id);
        write_cluster(copy, &changes->changed_clusters.items[i], first_free_id);
    }
    for (size_t i = 0; i < changes->changed_members.count; i++) {
        TmMembership member = changes->changed_members.items[i];
        StoredCluster *stored = find_cluster(&copy->tables, member.cluster_id);
        CHECK(stored->used && stored->members[member.vertex] != member.similarity + 1);
        stored->members[member.vertex] = member.similarity + 1;
    }
    for (size_t i = 0; i < changes->ended_members.count; i++) {
        TmMembership member = changes->ended_members.items[i];
        StoredCluster *stored = find_cluster(&copy->tables, member.cluster_id);
        CHECK_EQUAL(stored->members[member.vertex], member.similarity + 1);
        stored->members[member.vertex] = 0;
    }
    for (size_t i = 0; i < changes->ended_clusters.count; i++) {
        StoredCluster *stored = find_cluster(&copy->tables, changes->ended_clusters.items[i]);
        CHECK(stored->used);
        stored->used = false;
        for (int32_t vertex = 0; vertex < MAX_NUMBERS; vertex++)
            CHECK_EQUAL(stored->members[vertex], 0);
    }
}

static void check_vertex(const StoredCopy *copy, const Cover *cover, int32_t key)
{
    int32_t number = copy->tables.vertex_of[key], documents = 0, best = 0, listed = 0;
    for (int32_t other = 0; other < MAX_KEYS; other++) {
        CHECK_EQUAL(copy->tables.vertex_of[other] == number, cover->vertex_of[other] == key);
        documents += cover->vertex_of[other] == key;
        best += cover->best[key][other];
    }
    TmVertex vertex;
    TmDocument document;
    CHECK(tm_collection_vertex(copy->collection, number, &vertex));
    CHECK_EQUAL(tm_string_compare(vertex.key, copy_key(copy, key)), 0);
    CHECK_EQUAL(vertex.document_count, documents);
    for (int64_t cursor = 0;
         tm_collection_next_document(copy->collection, number, &cursor, &document); listed++)
        CHECK_EQUAL(document.vertex, number);
    CHECK_EQUAL(listed, documents);

    const StoredVertex *stored = &copy->tables.vertices[number];
    CHECK_EQUAL(stored->best_count, best);
    for (int32_t i = 0; i < best; i++) {
        int32_t other = smallest_key(&copy->tables, stored->best[i].vertex);
        CHECK(cover->best[key][other]);
        CHECK_EQUAL(stored->best[i].similarity, cover->similarity[key][other]);
    }
}

static void check_cluster(const StoredCopy *copy, const Cover *cover, const StoredCluster *stored)
{
    int32_t center = stored->center_key, members = 0, stored_members = 0, documents = 0;
    int64_t first = INT64_MAX, last = TM_NO_TIME;
    for (int32_t key = 0; key < MAX_KEYS; key++) {
        int32_t vertex = cover->vertex_of[key];
        if (vertex == TM_NO_VERTEX || !cover->star[center][vertex])
            continue;
        CHECK_EQUAL(stored->members[copy->tables.vertex_of[key]] - 1,
                    cover->similarity[center][vertex]);
        members += vertex == key;
        documents++;
        last = TM_MAX(last, copy->corpus.times[key]);
        if (copy->corpus.times[key] != TM_NO_TIME)
            first = TM_MIN(first, copy->corpus.times[key]);
    }
    for (int32_t vertex = 0; vertex < MAX_NUMBERS; vertex++)
        stored_members += stored->members[vertex] != 0;
    CHECK_EQUAL(stored_members, members);
    CHECK_EQUAL(stored->summary.center, copy->tables.vertex_of[center]);
    CHECK_EQUAL(stored->summary.member_count, members);
    CHECK_EQUAL(stored->summary.document_count, documents);
    CHECK_EQUAL(stored->summary.first_time, TM_MIN(first, last));
    CHECK_EQUAL(stored->summary.last_time, last);
}

static void check_against_reference(const StoredCopy *copy)
{
    static Cover cover;
    reference_cover(&copy->corpus, &copy->options, &cover);
    int32_t documents = 0, missing_vertices = 0, missing_clusters = 0;
    for (int32_t key = 0; key < MAX_KEYS; key++) {
        TmDocument document;
        CHECK_EQUAL(tm_collection_find(copy->collection, copy_key(copy, key), &document),
                    copy->corpus.present[key]);
        documents += copy->corpus.present[key];
        missing_vertices += cover.vertex_of[key] == key;
        missing_clusters += cover.star[key][key];
        if (cover.vertex_of[key] == key)
            check_vertex(copy, &cover, key);
    }
    for (int32_t vertex = 0; vertex < MAX_NUMBERS; vertex++)
        missing_vertices -= copy->tables.vertices[vertex].length > 0;
    for (size_t i = 0; i < TM_LENGTH(copy->tables.clusters); i++) {
        missing_clusters -= copy->tables.clusters[i].used;
        if (copy->tables.clusters[i].used)
            check_cluster(copy, &cover, &copy->tables.clusters[i]);
    }
    CHECK_EQUAL(tm_collection_document_count(copy->collection), documents);
    CHECK_EQUAL(missing_vertices, 0);
    CHECK_EQUAL(missing_clusters, 0);
}

static void settle(StoredCopy *copy, const TmJoiner *joiner, int64_t first_free_id)
{
    TmScope *scope = tm_scope_child(copy->scope);
    TmChanges changes;
    CHECK_OK(tm_collection_settle(copy->collection, scope, joiner, &changes));
    write_vertices(copy, &changes);
    write_clusters(copy, &changes, first_free_id);
    CHECK(changes.next_cluster_id >= copy->options.next_cluster_id);
    copy->options.next_cluster_id = changes.next_cluster_id;
    memcpy(copy->settled_vertex_of, copy->tables.vertex_of, sizeof copy->settled_vertex_of);
    tm_scope_destroy(scope);
    check_against_reference(copy);
}

void copy_settle(StoredCopy *copy, const TmJoiner *joiner)
{
    settle(copy, joiner, copy->options.next_cluster_id);
}

TmStatus copy_restore(StoredCopy *copy)
{
    const Tables *tables = &copy->tables;
    start_collection(copy);
    TmCollection *collection = copy->collection;
    for (int32_t number = MAX_NUMBERS; number-- > 0;) {
        const StoredVertex *vertex = &tables->vertices[number];
        TmRow row = {vertex->length, vertex->cells.indices, vertex->cells.values};
        if (row.length > 0)
            TM_TRY(tm_collection_restore_vertex(collection, number, row));
    }
    for (size_t i = 0; i < TM_LENGTH(tables->clusters); i++)
        if (tables->clusters[i].used)
            TM_TRY(tm_collection_restore_cluster(collection, tables->clusters[i].summary.id,
                                                 copy_key(copy, tables->clusters[i].center_key)));
    for (int32_t number = 0; number < MAX_NUMBERS; number++)
        if (tables->vertices[number].best_count > 0)
            TM_TRY(tm_collection_restore_best(collection, number, tables->vertices[number].best,
                                              tables->vertices[number].best_count));
    for (int32_t key = MAX_KEYS; key-- > 0;) {
        TmDocument document = {copy_key(copy, key), copy->corpus.times[key],
                               tables->vertex_of[key]};
        if (copy->corpus.present[key])
            TM_TRY(tm_collection_restore_document(collection, &document));
    }
    return tm_collection_finish_restoring(collection);
}

void copy_rebuild(StoredCopy *copy)
{
    TmScope *scope = copy->scope;
    start_collection(copy);
    for (int32_t key = 0; key < MAX_KEYS; key++)
        if (copy->corpus.present[key])
            copy_put(copy, key);
    for (size_t i = 0; i < TM_LENGTH(copy->tables.clusters); i++) {
        const StoredCluster *cluster = &copy->tables.clusters[i];
        for (int32_t key = 0; cluster->used && key < MAX_KEYS; key++)
            if (copy->settled_vertex_of[key] >= 0 && cluster->members[copy->settled_vertex_of[key]])
                CHECK_OK(tm_collection_inherit(copy->collection, cluster->summary.id,
                                               copy_key(copy, key), key == cluster->center_key));
    }
    memset(copy->tables.vertices, 0, sizeof copy->tables.vertices);
    memset(copy->tables.clusters, 0, sizeof copy->tables.clusters);
    settle(copy, NULL, 0);
}

int64_t copy_id_at(const StoredCopy *copy, int32_t key)
{
    for (size_t i = 0; i < TM_LENGTH(copy->tables.clusters); i++) {
        const StoredCluster *cluster = &copy->tables.clusters[i];
        if (cluster->used && cluster->summary.center == copy->tables.vertex_of[key])
            return cluster->summary.id;
    }
    return -1;
}
