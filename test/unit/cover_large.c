/* Graphs large enough for threads and for hubs, and for an update to touch little of them. */
#include <string.h>

#include "harness/check.h"
#include "unit/stored_graph.h"

#define ROW_LENGTH 4

typedef void (*Inventor)(int32_t key, int32_t *terms);

/* Keys from `first` to before `end` have rows. */
static TmCsr rows_of(TmScope *scope, Inventor invent, int32_t keys, int32_t first, int32_t end)
{
    TmCsr rows;
    CHECK_OK(tm_csr_allocate(scope, keys, 1 << 16, (int64_t)keys * ROW_LENGTH, &rows));
    for (int32_t key = 0; key < keys; key++) {
        int64_t start = rows.starts[key];
        invent(key, rows.indices + start);
        for (int i = 0; i < ROW_LENGTH; i++)
            rows.values[start + i] = 1;
        rows.starts[key + 1] = start + (key >= first && key < end ? ROW_LENGTH : 0);
    }
    return rows;
}

/* Documents with near keys share terms. */
static void invent_stream(int32_t key, int32_t *terms)
{
    uint64_t seed = (uint64_t)key;
    terms[0] = key / 2 + random_below(&seed, 3);
    for (int i = 1; i < ROW_LENGTH; i++)
        terms[i] = terms[i - 1] + 1 + random_below(&seed, 4);
}

static void invent_flood(int32_t key, int32_t *terms)
{
    memcpy(terms, (int32_t[]){0, 1, 2 + key % 2, 4 + key}, ROW_LENGTH * sizeof *terms);
}

static void move_to(TmScope *scope, StoredGraph *graph, Inventor invent, int32_t keys,
                    int32_t first, int32_t end)
{
    TmCsr rows = rows_of(scope, invent, keys, first, end);
    graph->reads = graph->writes = 0;
    graph_update(graph, &rows);
    int64_t reads = graph->reads;
    graph_check(graph, &rows);
    graph->reads = reads;
}

TEST(update_reads_and_writes_what_a_change_touches)
{
    const int32_t keys = 9000;
    StoredGraph *graph = graph_create(scope, (TmGraphOptions){tm_threshold_steps(0.5), 6}, 1 << 16);
    move_to(scope, graph, invent_stream, keys, 0, keys - 5);
    for (int32_t step = 1; step <= 5; step++) {
        move_to(scope, graph, invent_stream, keys, step, keys - 5 + step);
        CHECK(graph->reads < 150 && graph->writes < 150 && graph->writes > 0);
    }
}

TEST(update_writes_one_part_of_a_hub_and_refills_the_lists_of_a_flood)
{
    const int32_t keys = 1500;
    StoredGraph *graph = graph_create(scope, (TmGraphOptions){tm_threshold_steps(0.3), 4}, 1 << 20);
    for (int32_t end = 700; end < keys; end += 35)
        move_to(scope, graph, invent_flood, keys, 0, end);
    move_to(scope, graph, invent_flood, keys, 0, keys - 1);
    CHECK(graph->vertices.items[0].parts.count > 3);
    move_to(scope, graph, invent_flood, keys, 0, keys);
    CHECK(graph->writes < 15);
    move_to(scope, graph, invent_flood, keys, 3, keys);
    move_to(scope, graph, invent_flood, keys, 3, 600);
}

#define FLOOD_KEYS 600
#define FLOOD_STEPS 6

/* Lines of a few closer kinds, some twice. From `late_start` on, most are of a second flood.
 */
static void invent_line(int32_t key, int32_t late_start, int32_t *terms)
{
    uint64_t seed = (uint64_t)key;
    int32_t line = key % 11 == 10 ? random_below(&seed, key) : key;
    int32_t base = line >= late_start && line % 5 != 1 ? 2 : 0;
    int32_t kind = line % 4 == 0 ? 4 + line % 200 : 600 + line;
    memcpy(terms, (int32_t[]){base, base + 1, kind, 4000 + line}, ROW_LENGTH * sizeof *terms);
}

/* Each step takes the oldest of both floods, and adds a few. The last brings the very oldest back.
 */
static TmCsr floods_after(TmScope *scope, int32_t late_start, int32_t step)
{
    TmCsr rows = rows_of(scope, invent_flood, FLOOD_KEYS, 0, FLOOD_KEYS);
    for (int32_t key = 0; key < FLOOD_KEYS; key++) {
        int32_t age = key < late_start ? key : key - late_start;
        bool is_there = (age >= 7 * step || (step == FLOOD_STEPS - 1 && age < 2)) &&
                        key < FLOOD_KEYS - 10 * (FLOOD_STEPS - step);
        invent_line(key, late_start, rows.indices + rows.starts[key]);
        rows.starts[key + 1] = rows.starts[key] + (is_there ? ROW_LENGTH : 0);
    }
    return rows;
}

/* Those of a late flood are not among the first by key, and may be few or most of the lists. */
TEST(update_refills_lists_from_the_next_oldest)
{
    static const int32_t starts[] = {FLOOD_KEYS, 400, 60};
    for (size_t i = 0; i < 2 * TM_LENGTH(starts); i++) {
        TmScope *child = tm_scope_child(scope);
        TmGraphOptions options = {tm_threshold_steps(0.4), i % 2 == 0 ? 4 : 9};
        StoredGraph *graph = graph_create(child, options, i % 2 == 0 ? 1 << 20 : 0);
        for (int32_t step = 0; step < FLOOD_STEPS; step++) {
            TmCsr rows = floods_after(child, starts[i / 2], step);
            graph_update(graph, &rows);
            graph_check(graph, &rows);
        }
        tm_scope_destroy(child);
    }
}

#define BARE_LINES 10

/* The first lines are the bare template, which the others resemble more than each other. */
static void invent_template(int32_t key, int32_t *terms)
{
    int32_t own = key < BARE_LINES ? 2 : 2 * key;
    memcpy(terms, (int32_t[]){0, 1, own, own + 1}, ROW_LENGTH * sizeof *terms);
}

TEST(update_reads_no_satellite_of_a_hub_that_loses_its_first_copy)
{
    const int32_t keys = 1500;
    StoredGraph *graph = graph_create(scope, (TmGraphOptions){tm_threshold_steps(0.6), 4}, 0);
    for (int32_t first = 0; first < 2; first++) {
        TmCsr rows = rows_of(scope, invent_template, keys, first, keys);
        for (int32_t key = first; key < BARE_LINES; key++)
            rows.values[rows.starts[key] + 2] = rows.values[rows.starts[key] + 3] = 0.01F;
        /* So the second update begins with an empty cache, and keeps what it reads. */
        graph->cache.budget = first == 0 ? 0 : 1 << 20;
        graph->reads = 0;
        graph_update(graph, &rows);
        CHECK(first == 0 || graph->reads < keys / 10);
        graph_check(graph, &rows);
    }
    CHECK(graph->vertices.items[0].parts.count > 3);
}

/* Some terms are common, so there are hubs whose stars overlap, and many trials. */
static void invent_tangle(int32_t key, int32_t *terms)
{
    uint64_t seed = (uint64_t)key;
    for (int i = 0; i < ROW_LENGTH; i++)
        terms[i] = 16 * i + random_below(&seed, 1 + random_below(&seed, 16));
}

TEST(update_keeps_the_order_of_trials_in_a_tangle)
{
    for (int32_t limit = 2; limit <= 6; limit += 2) {
        TmScope *child = tm_scope_child(scope);
        TmGraphOptions options = {tm_threshold_steps(0.5), limit};
        StoredGraph *graph = graph_create(child, options, 1 << 20);
        for (int32_t first = 0; first < 300; first++)
            move_to(child, graph, invent_tangle, 700, first, first + 250 + first % 5);
        tm_scope_destroy(child);
    }
}

/* Two stars. One member of the second has a copy, and is tied to four members of the first. */
enum {
    FIRST_HEAD,
    LAST_TIED = 4,
    SECOND_HEAD = 40,
    ENVOY,
    LAST_CLOSE = ENVOY + 5,
    ENVOY_COPY = 76
};

static void move_envoy(TmScope *scope, StoredGraph *graph, bool has_envoy, bool has_copy)
{
    TmCsr rows;
    CHECK_OK(tm_csr_allocate(scope, ENVOY_COPY + 1, ENVOY_COPY, 2 * (ENVOY_COPY + 1), &rows));
    for (int32_t key = 0, cell = 0; key <= ENVOY_COPY; rows.starts[++key] = cell) {
        if ((key == ENVOY && !has_envoy) || (key == ENVOY_COPY && !has_copy))
            continue;
        int32_t head = key < SECOND_HEAD ? FIRST_HEAD : SECOND_HEAD;
        bool is_tied = key <= LAST_TIED, is_close = key > ENVOY && key <= LAST_CLOSE;
        rows.indices[cell] = head;
        rows.values[cell++] = is_close ? 3.9F : is_tied ? 3 + 0.1F * (float)key : 3;
        if (key == head)
            continue;
        rows.indices[cell] = is_tied || key == ENVOY_COPY ? ENVOY : key;
        rows.values[cell++] = 4;
    }
    graph_update(graph, &rows);
    graph_check(graph, &rows);
}

TEST(update_finds_the_parent_again_when_a_member_stops_being_a_delegate)
{
    StoredGraph *graph = graph_create(scope, (TmGraphOptions){tm_threshold_steps(0.5), 0}, 0);
    move_envoy(scope, graph, true, true);
    move_envoy(scope, graph, false, true); /* its key rises past those of the other members */
    move_envoy(scope, graph, true, false);
    move_envoy(scope, graph, false, false);
}
