/* Small collections, compared with the reference after every settle. */
#include <math.h>
#include <string.h>

#include "harness/check.h"
#include "unit/stored_copy.h"

static int joins;

static TmStatus counted_join(TmScope *scope, const TmJoinRequest *request, TmNeighbors *neighbors)
{
    joins++;
    return tm_join(scope, request, neighbors);
}

static bool from_three_queries(int64_t queries, int64_t rows, int64_t cells)
{
    CHECK(queries <= rows && rows <= cells);
    return queries >= 3;
}

static const TmJoiner joiner = {counted_join, from_three_queries};

static TmCollectionOptions options_of(double threshold, int32_t max_neighbors)
{
    return (TmCollectionOptions){true, tm_threshold_steps(threshold), max_neighbors, 1};
}

/* Few terms and small counts, so that ties are everywhere. */
static void invent_document(Corpus *corpus, int32_t key, uint64_t *seed)
{
    float *values = corpus->values[key], source[MAX_COLUMNS];
    int32_t kind = random_below(seed, 20), first = random_below(seed, MAX_COLUMNS);
    memcpy(source, corpus->values[random_below(seed, MAX_KEYS)], sizeof source);
    corpus->times[key] = random_below(seed, 4) == 0 ? TM_NO_TIME : random_below(seed, 50) - 25;
    if (kind == 0)
        return; /* only its time changes */
    memset(values, 0, sizeof source);
    if (kind == 1)
        return;     /* no terms */
    if (kind < 8) { /* a copy or a near-copy */
        memcpy(values, source, sizeof source);
        values[first] += kind < 6 ? 0 : 1;
    } else if (kind < 11) { /* one of a flood */
        values[0] = values[1] = 3;
        values[first] += 1;
    } else {
        for (int32_t terms = 1 + random_below(seed, 5); terms > 0; terms--)
            values[(first + random_below(seed, 9)) % MAX_COLUMNS] += 1;
    }
}

static void change_at_random(StoredCopy *copy, int32_t count, int32_t keys, uint64_t *seed)
{
    int32_t removals_in_ten = random_below(seed, 6);
    for (; count > 0; count--) {
        int32_t key = random_below(seed, keys), kind = random_below(seed, 10);
        if (kind <= removals_in_ten)
            copy_remove(copy, key);
        if (kind > removals_in_ten && kind != 9)
            invent_document(&copy->corpus, key, seed);
        if (kind >= removals_in_ten)
            copy_put(copy, key);
    }
}

static StoredCopy *random_copy(TmScope *scope, uint64_t *seed)
{
    StoredCopy *copy = copy_create(scope, options_of(0.4, 3), false);
    change_at_random(copy, MAX_KEYS, MAX_KEYS, seed);
    copy_settle(copy, NULL);
    return copy;
}

TEST(collection_first_settle_is_the_greedy_cover_from_one_join)
{
    const double thresholds[] = {1e-9, 0.3, 0.5, 0.8, 1};
    const int32_t limits[] = {0, 1, 2, 5, 64};
    for (uint64_t run = 0; run < 50; run++) {
        uint64_t seed = run;
        TmScope *child = tm_scope_child(scope);
        StoredCopy *copy =
            copy_create(child, options_of(thresholds[run % 5], limits[run / 5 % 5]), run % 2);
        change_at_random(copy, 2 * MAX_KEYS, MAX_KEYS, &seed);
        joins = 0;
        copy_settle(copy, &joiner);
        CHECK_EQUAL(joins, 1);
        tm_scope_destroy(child);
    }
}

TEST(collection_follows_random_changes_restores_and_rebuilds)
{
    const double thresholds[] = {0.3, 0.5, 0.7};
    const int32_t limits[] = {1, 2, 3, 8, 0}, batches[] = {1, 1, 2, 5, 20, 150};
    joins = 0;
    for (uint64_t run = 0; run < 16; run++) {
        uint64_t seed = run;
        TmScope *child = tm_scope_child(scope);
        TmCollectionOptions options = options_of(thresholds[run % 3], limits[run % 5]);
        options.clustered = run < 15;
        StoredCopy *copy = copy_create(child, options, run % 2);
        copy_settle(copy, &joiner);
        for (int step = 0; step < 100; step++) {
            change_at_random(copy, batches[random_below(&seed, TM_LENGTH(batches))],
                             run % 4 == 0 ? 30 : MAX_KEYS, &seed);
            if (random_below(&seed, 40) == 0)
                copy_rebuild(copy);
            else
                copy_settle(copy, random_below(&seed, 2) ? &joiner : NULL);
            if (random_below(&seed, 20) == 0)
                CHECK_OK(copy_restore(copy));
        }
        for (int32_t key = 0; key < MAX_KEYS; key++)
            copy_remove(copy, key);
        copy_settle(copy, &joiner);
        tm_scope_destroy(child);
    }
    CHECK(joins > 100);
}

TEST(collection_reports_nothing_when_documents_come_back_unchanged)
{
    uint64_t seed = 1;
    StoredCopy *copy = random_copy(scope, &seed);
    for (int32_t key = 0; key < MAX_KEYS; key++) {
        bool present = copy->corpus.present[key];
        copy_remove(copy, key);
        copy->corpus.values[key][7] += 1;
        copy_put(copy, key);
        copy->corpus.values[key][7] -= 1;
        (present ? copy_put : copy_remove)(copy, key);
    }
    TmChanges changes;
    joins = 0;
    CHECK_OK(tm_collection_settle(copy->collection, scope, &joiner, &changes));
    CHECK_EQUAL(changes.ended_vertices.count + changes.new_vertices.count +
                    changes.relinked_vertices.count + changes.ended_clusters.count +
                    changes.changed_clusters.count + changes.ended_members.count +
                    changes.changed_members.count,
                0);
    CHECK_EQUAL(joins, 0);
}

TEST(collection_ids_depend_on_neither_order_nor_columns_and_survive_a_rebuild)
{
    uint64_t seed = 2;
    StoredCopy *copy = random_copy(scope, &seed);
    StoredCopy *mirror = copy_create(scope, options_of(0.4, 3), true);
    for (int step = 0; step < 20; step++) {
        for (int32_t key = MAX_KEYS; key-- > 0;) {
            for (int32_t column = 0; column < MAX_COLUMNS; column++)
                mirror->corpus.values[key][MAX_COLUMNS - 1 - column] =
                    copy->corpus.values[key][column];
            (copy->corpus.present[key] ? copy_put : copy_remove)(mirror, key);
        }
        copy_settle(mirror, &joiner);
        if (step % 5 == 0)
            copy_rebuild(mirror);
        for (int32_t key = 0; key < MAX_KEYS; key++)
            CHECK_EQUAL(copy_id_at(mirror, key), copy_id_at(copy, key));
        change_at_random(copy, 30, MAX_KEYS, &seed);
        copy_settle(copy, NULL);
    }
}

/* Documents of one story are all equally alike, so the smallest key is the center. */
static void write_story(StoredCopy *copy, int32_t story, int32_t first_key, int32_t last_key)
{
    for (int32_t key = first_key; key <= last_key; key++) {
        memset(copy->corpus.values[key], 0, sizeof copy->corpus.values[key]);
        copy->corpus.values[key][story] = 3;
        copy->corpus.values[key][10 + key] = 1;
        copy_put(copy, key);
    }
}

static void check_ids_follow_stories(TmScope *scope, bool by_rebuilding)
{
    StoredCopy *copy = copy_create(scope, options_of(0.5, 64), false);
    write_story(copy, 0, 1, 9);
    write_story(copy, 1, 10, 19);
    write_story(copy, 2, 20, 22);
    write_story(copy, 3, 30, 30);
    copy_settle(copy, NULL);
    CHECK_EQUAL(copy_id_at(copy, 1), 1);
    CHECK_EQUAL(copy_id_at(copy, 10), 2);

    write_story(copy, 0, 0, 0); /* another center */
    copy_remove(copy, 10);      /* a split, whose larger part is the heir */
    write_story(copy, 4, 11, 13);
    for (int32_t key = 20; key <= 22; key++)
        copy_remove(copy, key);
    write_story(copy, 5, 30, 30); /* an edit */
    if (by_rebuilding)
        copy_rebuild(copy);
    else
        copy_settle(copy, NULL);
    CHECK_EQUAL(copy_id_at(copy, 0), 1);
    CHECK_EQUAL(copy_id_at(copy, 14), 2);
    CHECK_EQUAL(copy_id_at(copy, 30), 4);
    CHECK_EQUAL(copy_id_at(copy, 11), 5);

    CHECK_OK(copy_restore(copy));
    write_story(copy, 2, 20, 22); /* its old id is not used again */
    copy_settle(copy, NULL);
    CHECK_EQUAL(copy_id_at(copy, 20), 6);

    for (int32_t key = 14; key <= 17; key++) /* 2 of 6 are too few */
        copy_remove(copy, key);
    write_story(copy, 1, 31, 34);
    copy_settle(copy, NULL);
    CHECK_EQUAL(copy_id_at(copy, 18), 7);
}

TEST(collection_ids_follow_stories_through_updates)
{
    check_ids_follow_stories(scope, false);
}

TEST(collection_ids_follow_stories_through_a_rebuild)
{
    check_ids_follow_stories(scope, true);
}

/* Of two stories, with keys 0 to 4 and 5 to 6. False once the kinds of damage have run out. */
static bool damage(Tables *tables, int kind)
{
    StoredVertex *vertex = &tables->vertices[0];
    StoredCluster *cluster = &tables->clusters[0];
    switch (kind) {
    case 0:
        vertex->length = 0;
        break;
    case 1:
        vertex->cells.values[0] = NAN;
        break;
    case 2:
        vertex->cells.indices[0] = -1;
        break;
    case 3:
        vertex->cells.indices[1] = vertex->cells.indices[0];
        break;
    case 4:
        vertex->cells = tables->vertices[1].cells;
        break;
    case 5:
        vertex->best_count--;
        break;
    case 6:
        vertex->best[vertex->best_count++] = (TmNeighbor){4, 50000};
        break;
    case 7:
        vertex->best[0].vertex = 0;
        break;
    case 8:
        vertex->best[0].vertex = INT32_MAX;
        break;
    case 9:
        vertex->best[0].vertex = -1;
        break;
    case 10:
        vertex->best[0] = vertex->best[1];
        break;
    case 11:
        vertex->best[0].similarity++;
        break;
    case 12:
        tables->vertices[5].best[0].similarity = tables->vertices[6].best[0].similarity = 1;
        break;
    case 13:
        tables->vertex_of[0] = 100;
        break;
    case 14:
        tables->vertex_of[0] = -2;
        break;
    case 15:
        tables->vertex_of[0] = 1;
        break;
    case 16:
        cluster->used = false;
        break;
    case 17:
        cluster->center_key = 4;
        break;
    case 18:
        cluster->center_key = 5;
        break;
    case 19:
        cluster->center_key = 100;
        break;
    case 20:
        cluster->summary.id = 2;
        break;
    case 21:
        cluster->summary.id = 3;
        break;
    default:
        return false;
    }
    return true;
}

TEST(collection_refuses_a_damaged_copy)
{
    StoredCopy *copy = copy_create(scope, options_of(0.5, 3), false);
    write_story(copy, 0, 0, 4);
    write_story(copy, 1, 5, 6);
    copy_settle(copy, NULL);
    Tables *sound;
    CHECK_OK(TM_NEW(scope, sound, 1));
    *sound = copy->tables;
    for (int kind = 0; damage(&copy->tables, kind); kind++) {
        CHECK_THAT(copy_restore(copy) == TM_BAD_INPUT, "damage %d was not refused", kind);
        copy->tables = *sound;
    }
    CHECK_OK(copy_restore(copy));
}
