#include "unit/stored_graph.h"

#include <stdio.h>

#include "core/graph/packed_graph.h"
#include "harness/check.h"

const TmJoiner cpu_joiner = {tm_join, tm_vectors_allocate};

StoredGraph *graph_create(TmScope *scope, TmGraphOptions options, size_t cache_bytes)
{
    StoredGraph *graph;
    CHECK_OK(TM_NEW(scope, graph, 1));
    *graph = (StoredGraph){scope, options, .cache = {scope, cache_bytes}};
    CHECK_OK(TM_APPEND(scope, graph->clusters, (StoredCluster){0}));
    return graph;
}

static void fail(void *owner, TmStatus status)
{
    const StoredGraph *graph = owner;
    CHECK_THAT(graph->on_failure != NULL, "status %d: %s", status, tm_failure(graph->scope));
    longjmp(*graph->on_failure, status);
}

static StoredVertex *vertex_at(const StoredGraph *graph, int32_t vertex)
{
    if (vertex == TM_HUBS_VERTEX)
        return (StoredVertex *)&graph->hubs;
    if ((size_t)vertex >= graph->vertices.count)
        fail((void *)graph, TM_BAD_INPUT);
    return &graph->vertices.items[vertex];
}

static TmString read_block(void *owner, int32_t block)
{
    StoredGraph *graph = owner;
    graph->reads++;
    return (size_t)block < graph->blocks.count ? graph->blocks.items[block] : (TmString){"", 0};
}

static void read_parts(StoredGraph *graph, int32_t vertex, bool adopted, TmScope *scope,
                       TmNeighborList *edges)
{
    graph->reads++;
    TM_FOR_EACH (part, vertex_at(graph, vertex)->parts)
        if ((part->number == TM_ADOPTED_PART) == adopted &&
            tm_unpack_edges(scope, part->packed, edges) != TM_OK)
            fail(graph, TM_BAD_INPUT);
}

static void read_edges(void *owner, int32_t vertex, TmScope *scope, TmNeighborList *edges)
{
    read_parts(owner, vertex, false, scope, edges);
}

static void read_adopted(void *owner, int32_t vertex, TmScope *scope, TmNeighborList *edges)
{
    read_parts(owner, vertex, true, scope, edges);
}

static TmString key_of(void *owner, int32_t vertex)
{
    const char *key = vertex_at(owner, vertex)->key_bytes;
    return (TmString){key, strlen(key)};
}

static TmRow row_of(void *owner, int32_t vertex)
{
    return vertex_at(owner, vertex)->row;
}

/* Some bounds are loose, as an index's are. */
static void search(void *owner, const TmRow *queries, int32_t count, const TmNumberSet *passed_over,
                   TmTakeCandidates take, void *taker)
{
    StoredGraph *graph = owner;
    TmScope *scope = graph->scope;
    for (int32_t vertex = 0; vertex < graph->first_new; vertex++)
        for (int32_t query = 0; graph->vertices.items[vertex].lives && query < count; query++) {
            TmSimilarity exact;
            CHECK_OK(tm_similarity_of_rows(scope, queries[query], row_of(graph, vertex), &exact));
            int32_t slack = random_below(&graph->seed, 4) == 0 ? 3000 : 0;
            TmCandidate candidate = {vertex, (TmSimilarity)TM_MAX(exact - slack, 0),
                                     (TmSimilarity)TM_MIN(exact + slack, TM_SIMILARITY_ONE)};
            if (candidate.high >= graph->options.threshold &&
                (vertex % 2 == 0 || !tm_has_number(passed_over, vertex)))
                CHECK_OK(take(taker, query, &candidate, 1));
        }
}

static void *copy_of(TmScope *scope, const void *bytes, size_t length)
{
    char *copy;
    CHECK_OK(TM_NEW(scope, copy, length + 1));
    return memcpy(copy, bytes, length);
}

static TmString keep(StoredGraph *graph, TmString bytes)
{
    graph->writes++;
    return (TmString){copy_of(graph->scope, bytes.bytes, bytes.length), bytes.length};
}

static void write_block(void *owner, int32_t block, TmString packed)
{
    StoredGraph *graph = owner;
    TmScope *scope = graph->scope;
    while (graph->blocks.count <= (size_t)block)
        CHECK_OK(TM_APPEND(scope, graph->blocks, (TmString){"", 0}));
    graph->blocks.items[block] = keep(graph, packed);
}

static void write_part(void *owner, int32_t vertex, int32_t number, TmString packed)
{
    StoredGraph *graph = owner;
    TmScope *scope = graph->scope;
    StoredVertex *stored = vertex_at(graph, vertex);
    size_t place = 0;
    while (place < stored->parts.count && stored->parts.items[place].number < number)
        place++;
    if (place == stored->parts.count || stored->parts.items[place].number != number) {
        CHECK_OK(TM_APPEND(scope, stored->parts, (StoredPart){0}));
        memmove(stored->parts.items + place + 1, stored->parts.items + place,
                (stored->parts.count - place - 1) * sizeof(StoredPart));
    }
    stored->parts.items[place] = (StoredPart){number, keep(graph, packed)};
}

static void set_key(const StoredGraph *graph, StoredVertex *vertex, int32_t key)
{
    vertex->key = key;
    snprintf(vertex->key_bytes, sizeof vertex->key_bytes, "%s%06d",
             graph->has_long_keys ? "document" : "", key % 1000000);
}

static int32_t find_or_add(StoredGraph *graph, TmRow row, int32_t hash, TmZone zone)
{
    TmScope *scope = graph->scope;
    TM_FOR_EACH (vertex, graph->vertices) {
        bool is_same = false;
        if (vertex->lives && vertex->hash == hash && vertex->zone == zone)
            CHECK_OK(tm_have_one_vector(scope, vertex->row, row, &is_same));
        if (is_same)
            return (int32_t)(vertex - graph->vertices.items);
    }
    row.indices = copy_of(scope, row.indices, row.length * sizeof *row.indices);
    row.values = copy_of(scope, row.values, row.length * sizeof *row.values);
    CHECK_OK(
        TM_APPEND(scope, graph->vertices, (StoredVertex){row, hash, .lives = true, .zone = zone}));
    return (int32_t)graph->vertices.count - 1;
}

static TmVertexChanges find_changes(TmScope *scope, StoredGraph *graph, const TmCsr *rows)
{
    TmRowSource source = tm_rows_of_matrix(rows);
    source.zones = graph->zones;
    TmVertices found;
    TmVertexChanges changes = {0};
    TmNumberSet present = {0};
    int32_t *numbers;
    CHECK_OK(tm_find_vertices(scope, &source, &found));
    CHECK_OK(TM_NEW(scope, numbers, found.count));
    graph->first_new = (int32_t)graph->vertices.count;
    for (int32_t i = 0; i < found.count; i++) {
        int32_t key = tm_first_document(&found, i);
        TmZone zone = tm_zone_of_row(&source, key);
        int32_t vertex = find_or_add(graph, tm_csr_row(rows, key), found.hashes[i], zone);
        CHECK_OK(tm_add_number(scope, &present, numbers[i] = vertex));
        if (vertex >= graph->first_new || vertex_at(graph, vertex)->key != key)
            CHECK_OK(TM_APPEND(
                scope, changes,
                (TmVertexChange){vertex,
                                 vertex >= graph->first_new ? TM_NEW_VERTEX : TM_REKEYED_VERTEX,
                                 .zone = zone, .has_risen = key > vertex_at(graph, vertex)->key}));
        set_key(graph, vertex_at(graph, vertex), key);
    }
    graph->vertex_of.count = 0;
    for (int32_t key = 0; key < rows->rows; key++) {
        int32_t place = found.of_document[key];
        CHECK_OK(
            TM_APPEND(graph->scope, graph->vertex_of, place >= 0 ? numbers[place] : TM_NO_VERTEX));
    }
    for (int32_t vertex = 0; vertex < graph->first_new; vertex++)
        if (vertex_at(graph, vertex)->lives && !tm_has_number(&present, vertex))
            CHECK_OK(
                TM_APPEND(scope, changes,
                          (TmVertexChange){vertex, TM_ENDED_VERTEX,
                                           graph->vertex_of.items[vertex_at(graph, vertex)->key]}));
    return changes;
}

static TmNeighbor *find_member(StoredGraph *graph, const TmMembership *membership)
{
    graph->writes++;
    TM_FOR_EACH (member, graph->clusters.items[membership->cluster_id].members)
        if (member->vertex == membership->member.vertex)
            return member;
    return NULL;
}

static void store_clusters(StoredGraph *graph, const TmClusterChanges *changes)
{
    TmScope *scope = graph->scope;
    while (graph->clusters.count < (size_t)changes->next_id)
        CHECK_OK(TM_APPEND(scope, graph->clusters, (StoredCluster){0}));
    TM_FOR_EACH (ended, changes->ended_members) {
        TmNeighborList *members = &graph->clusters.items[ended->cluster_id].members;
        TmNeighbor *member = find_member(graph, ended);
        CHECK(member != NULL);
        *member = members->items[--members->count];
    }
    TM_FOR_EACH (changed, changes->changed_members) {
        TmNeighbor *member = find_member(graph, changed);
        CHECK(member == NULL || member->similarity != changed->member.similarity);
        if (member != NULL)
            *member = changed->member;
        else
            CHECK_OK(TM_APPEND(scope, graph->clusters.items[changed->cluster_id].members,
                               changed->member));
    }
    TM_FOR_EACH (id, changes->ended)
        CHECK_EQUAL(graph->clusters.items[*id].members.count, 0);
    TM_FOR_EACH (cluster, changes->changed) {
        CHECK_EQUAL(graph->clusters.items[cluster->id].members.count, cluster->members.count);
        graph->clusters.items[cluster->id].center = cluster->center;
        graph->writes++;
    }
}

static void store_stories(StoredGraph *graph, const TmStoryChanges *changes)
{
    TM_FOR_EACH (place, changes->places)
        vertex_at(graph, place->vertex)->root = place->root;
    TM_FOR_EACH (root, changes->ended_roots) {
        CHECK(vertex_at(graph, *root)->is_root);
        vertex_at(graph, *root)->is_root = false;
    }
    TM_FOR_EACH (root, changes->new_roots) {
        CHECK(!vertex_at(graph, *root)->is_root);
        vertex_at(graph, *root)->is_root = true;
    }
}

void graph_update(StoredGraph *graph, const TmCsr *rows)
{
    TmScope *scope = tm_scope_child(graph->scope);
    TmVertexChanges changes = find_changes(scope, graph, rows);
    TmGraphStore store = {graph,  fail,   read_block, read_edges, read_adopted,
                          key_of, row_of, search,     tm_join};
    TmClusterChanges clusters = {.next_id = (int64_t)graph->clusters.count};
    TmStoryChanges stories = {0};
    TmGraphUpdate *update =
        tm_update_graph(scope, &graph->cache, &store, graph->options, changes, &clusters, &stories);
    tm_write_graph(update, &(TmGraphWriter){graph, write_block, write_part});
    TM_FOR_EACH (change, changes)
        vertex_at(graph, change->vertex)->lives = change->kind != TM_ENDED_VERTEX;
    if (graph->on_failure == NULL) {
        store_clusters(graph, &clusters);
        store_stories(graph, &stories);
    }
    CHECK_EQUAL(graph->cache.pinned_bytes, 0);
    tm_cache_trim(&graph->cache);
    CHECK(graph->cache.bytes <= graph->cache.budget);
    tm_scope_destroy(scope);
}

static void check_edges(TmNeighborList stored, TmEdges expected)
{
    CHECK_EQUAL(stored.count, expected.count);
    TM_FOR_EACH (edge, stored) {
        const TmNeighbor *found = tm_find_neighbor(expected, edge->vertex);
        CHECK(found != NULL && found->similarity == edge->similarity);
    }
}

static TmRecord stored_record(const StoredGraph *graph, int32_t vertex)
{
    TmRecord records[TM_BLOCK_VERTICES];
    int32_t block = vertex >> TM_BLOCK_BITS;
    CHECK(tm_unpack_records(block, graph->blocks.items[block], records));
    return records[vertex % TM_BLOCK_VERTICES];
}

static void check_record(TmRecord stored, TmRecord expected)
{
    CHECK_EQUAL(stored.floor.similarity, expected.floor.similarity);
    CHECK_EQUAL(stored.floor.vertex, expected.floor.vertex);
    CHECK(memcmp(&stored.rank, &expected.rank, sizeof stored.rank) == 0);
    CHECK_EQUAL(stored.vote, expected.vote);
    CHECK_EQUAL(stored.voters, expected.voters);
    CHECK_EQUAL(stored.is_center, expected.is_center);
    CHECK_EQUAL(stored.stars, expected.stars);
    CHECK_EQUAL(stored.remover, expected.remover);
    CHECK_EQUAL(stored.kept_stars, expected.kept_stars);
    CHECK_EQUAL(stored.kept_xor, expected.kept_xor);
    CHECK_EQUAL(stored.adopter, expected.adopter);
    CHECK_EQUAL(stored.has_adopted, expected.has_adopted);
    CHECK_EQUAL(stored.zone, expected.zone);
    CHECK_EQUAL(stored.tie_floor, expected.tie_floor);
    CHECK_EQUAL(stored.head, expected.head);
    CHECK_EQUAL(stored.parent, expected.parent);
    CHECK_EQUAL(stored.root, expected.root);
}

/* Nothing may be left of what has ended. */
static void check_leftovers(const StoredGraph *graph, size_t cluster_count)
{
    TM_FOR_EACH (cluster, graph->clusters)
        cluster_count -= cluster->members.count > 0;
    CHECK_EQUAL(cluster_count, 0);
    TM_FOR_EACH (vertex, graph->vertices) {
        int32_t number = (int32_t)(vertex - graph->vertices.items);
        CHECK_EQUAL(stored_record(graph, number).vote != TM_NO_VERTEX, vertex->lives);
        TM_FOR_EACH (part, vertex->parts)
            CHECK(vertex->lives || part->packed.length == 0);
    }
}

void graph_check(StoredGraph *graph, const TmCsr *rows)
{
    TmScope *scope = tm_scope_child(graph->scope);
    TmRowSource source = tm_rows_of_matrix(rows);
    source.zones = graph->zones;
    TmVertices vertices;
    TmCover cover;
    TmNumbers numbers = {0};
    CHECK_OK(tm_find_vertices(scope, &source, &vertices));
    CHECK_OK(tm_cover(scope, &source, &vertices, graph->options, &cpu_joiner, &cover));
    CHECK_OK(tm_find_stories(scope, &source, &vertices, graph->options, &cover));
    CHECK_OK(TM_RESERVE(scope, numbers, cover.count));
    for (int32_t i = 0; i < cover.count; i++)
        CHECK_OK(
            TM_APPEND(scope, numbers, graph->vertex_of.items[tm_first_document(&vertices, i)]));
    CHECK_OK(tm_renumber_cover(scope, numbers.items, &cover));
    TmNeighborList hubs = {0};
    read_adopted(graph, TM_HUBS_VERTEX, scope, &hubs);
    for (size_t i = 0; i < numbers.count; i++) {
        TmNeighborList edges = {0};
        CHECK_EQUAL(tm_find_neighbor((TmEdges){hubs.items, hubs.count}, numbers.items[i]) != NULL,
                    tm_is_hub(graph->options, &cover.records[i]));
        read_edges(graph, numbers.items[i], scope, &edges);
        check_edges(edges, tm_cover_edges(&cover, (int32_t)i));
        check_record(stored_record(graph, numbers.items[i]), cover.records[i]);
    }
    TM_FOR_EACH (cluster, cover.clusters) {
        StoredCluster stored =
            graph->clusters.items[stored_record(graph, cluster->center).cluster_id];
        CHECK_EQUAL(stored.center, cluster->center);
        check_edges(stored.members, cluster->members);
    }
    TM_FOR_EACH (story, cover.stories)
        TM_FOR_EACH (member, story->members) {
            const StoredVertex *stored = vertex_at(graph, numbers.items[member->vertex]);
            CHECK_EQUAL(stored->root, numbers.items[story->center]);
            CHECK_EQUAL(stored->is_root, member->vertex == story->center);
        }
    check_leftovers(graph, cover.clusters.count);
    tm_scope_destroy(scope);
}

int64_t graph_id_at(const StoredGraph *graph, int32_t key)
{
    int32_t vertex = graph->vertex_of.items[key];
    return vertex != TM_NO_VERTEX ? stored_record(graph, vertex).cluster_id : TM_NO_CLUSTER;
}
