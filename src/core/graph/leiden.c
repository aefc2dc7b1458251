/*
 * A pass repeats three phases, until a level has nothing left to merge:
 *
 * 1. Move. Each vertex goes to the neighboring community that raises modularity most. Its
 *    neighbors are then looked at again.
 * 2. Refine. Within each community, vertices that are still alone join the well-connected part
 *    that gains most. The paper draws that part at random; the best one keeps results repeatable.
 * 3. Aggregate. The parts become the vertices of the next level, and start in their communities.
 *
 * A second pass starts from the result of the first.
 */
#include "core/graph/leiden.h"

#include <string.h>

#include "core/base/hash.h"

#define PASSES 2
/* A move must gain more than rounding could, as a share of the vertex's degree. */
#define LEAST_GAIN 1e-9

/* Sums a vertex's edges by the group at their other end. */
typedef struct Links {
    double *weights; /* by group; all zero between uses */
    int32_t *groups;
    int32_t count;
} Links;

typedef struct Level {
    TmScope *scope;
    TmCsr graph;     /* without order within rows; loops count for nothing */
    double *degrees; /* which include the edges inside a vertex */
    double total;    /* of the degrees */
    int32_t *communities;
    int32_t *order; /* in which vertices are visited */
    Links links;
} Level;

static void add_link(Links *links, int32_t group, double weight)
{
    if (links->weights[group] == 0)
        links->groups[links->count++] = group;
    links->weights[group] += weight;
}

static void clear_links(Links *links)
{
    while (links->count > 0)
        links->weights[links->groups[--links->count]] = 0;
}

/* Only edges within the vertex's community count if `is_confined`. */
static void gather_links(Level *level, int32_t vertex, const int32_t *groups, bool is_confined)
{
    TmRow row = tm_csr_row(&level->graph, vertex);
    clear_links(&level->links);
    for (int32_t i = 0; i < row.length; i++) {
        int32_t other = row.indices[i];
        if (other != vertex &&
            (!is_confined || level->communities[other] == level->communities[vertex]))
            add_link(&level->links, groups[other], row.values[i]);
    }
}

/* Of joining a group that has this sum of degrees. */
static double gain_of(const Level *level, int32_t vertex, int32_t group, double volume)
{
    return level->links.weights[group] - level->degrees[vertex] * volume / level->total;
}

static TmStatus community_volumes(const Level *level, double **volumes)
{
    TM_TRY(TM_NEW_ZEROED(level->scope, *volumes, level->graph.rows));
    for (int32_t vertex = 0; vertex < level->graph.rows; vertex++)
        (*volumes)[level->communities[vertex]] += level->degrees[vertex];
    return TM_OK;
}

static int32_t best_community(Level *level, int32_t vertex, const double *volumes)
{
    int32_t best = level->communities[vertex];
    gather_links(level, vertex, level->communities, false);
    double most = gain_of(level, vertex, best, volumes[best]) + LEAST_GAIN * level->degrees[vertex];
    for (int32_t i = 0; i < level->links.count; i++) {
        int32_t community = level->links.groups[i];
        double gain = gain_of(level, vertex, community, volumes[community]);
        if (gain > most) {
            best = community;
            most = gain;
        }
    }
    return best;
}

static TmStatus move_vertices(Level *level)
{
    int32_t count = level->graph.rows, *queue;
    bool *is_settled;
    double *volumes;
    TM_TRY(community_volumes(level, &volumes));
    TM_TRY(TM_NEW(level->scope, queue, count));
    TM_TRY(TM_NEW_ZEROED(level->scope, is_settled, count));
    memcpy(queue, level->order, (size_t)count * sizeof *queue);
    for (int64_t head = 0, tail = count; head < tail; head++) {
        TM_TRY(tm_check_stop(level->scope));
        int32_t vertex = queue[head % count], before = level->communities[vertex];
        is_settled[vertex] = true;
        volumes[before] -= level->degrees[vertex];
        int32_t after = level->communities[vertex] = best_community(level, vertex, volumes);
        volumes[after] += level->degrees[vertex];
        TmRow row = tm_csr_row(&level->graph, vertex);
        for (int32_t i = 0; after != before && i < row.length; i++) {
            int32_t other = row.indices[i];
            if (is_settled[other] && level->communities[other] != after) {
                is_settled[other] = false;
                queue[tail++ % count] = other;
            }
        }
    }
    return TM_OK;
}

typedef struct Part {
    double volume;
    double outward; /* the weight of its edges to the rest of its community */
    bool has_grown;
} Part;

static bool is_well_connected(const Level *level, Part part, double community_volume)
{
    return part.outward >= part.volume * (community_volume - part.volume) / level->total;
}

static void join_best_part(Level *level, int32_t vertex, double community_volume, Part *parts,
                           int32_t *part_of)
{
    int32_t best = vertex;
    double most = 0;
    gather_links(level, vertex, part_of, true);
    for (int32_t i = 0; i < level->links.count; i++) {
        int32_t part = level->links.groups[i];
        double gain = gain_of(level, vertex, part, parts[part].volume);
        if (gain > most && is_well_connected(level, parts[part], community_volume)) {
            best = part;
            most = gain;
        }
    }
    if (best == vertex)
        return;
    part_of[vertex] = best;
    parts[best].volume += parts[vertex].volume;
    parts[best].outward += parts[vertex].outward - 2 * level->links.weights[best];
    parts[best].has_grown = true;
}

static TmStatus refine(Level *level, int32_t *part_of)
{
    int32_t count = level->graph.rows;
    Part *parts;
    double *volumes;
    TM_TRY(community_volumes(level, &volumes));
    TM_TRY(TM_NEW(level->scope, parts, count));
    for (int32_t vertex = 0; vertex < count; vertex++) {
        gather_links(level, vertex, level->communities, true);
        parts[vertex] =
            (Part){level->degrees[vertex], level->links.weights[level->communities[vertex]], false};
        part_of[vertex] = vertex;
    }
    for (int32_t i = 0; i < count; i++) {
        TM_TRY(tm_check_stop(level->scope));
        int32_t vertex = level->order[i];
        double volume = volumes[level->communities[vertex]];
        if (!parts[vertex].has_grown && is_well_connected(level, parts[vertex], volume))
            join_best_part(level, vertex, volume, parts, part_of);
    }
    return TM_OK;
}

/* Numbers groups from 0, as they first come. They are below `count`. */
static TmStatus renumber(TmScope *scope, int32_t *groups, int32_t count, int32_t *group_count)
{
    int32_t *numbers; /* each plus one */
    TM_TRY(TM_NEW_ZEROED(scope, numbers, count));
    *group_count = 0;
    for (int32_t i = 0; i < count; i++) {
        if (numbers[groups[i]] == 0)
            numbers[groups[i]] = ++*group_count;
        groups[i] = numbers[groups[i]] - 1;
    }
    return TM_OK;
}

/* Makes the level whose vertices are the parts. */
static TmStatus aggregate(Level *level, const int32_t *part_of, int32_t part_count)
{
    TmScope *scope = level->scope;
    Level next = *level;
    int32_t *firsts, *followers; /* lists of each part's vertices, plus one */
    TM_TRY(TM_NEW_ZEROED(scope, firsts, part_count));
    TM_TRY(TM_NEW(scope, followers, level->graph.rows));
    TM_TRY(TM_NEW_ZEROED(scope, next.degrees, part_count));
    TM_TRY(TM_NEW(scope, next.communities, part_count));
    TM_TRY(
        tm_csr_allocate(scope, part_count, part_count, tm_csr_cells(&level->graph), &next.graph));
    for (int32_t vertex = 0; vertex < level->graph.rows; vertex++) {
        followers[vertex] = firsts[part_of[vertex]];
        firsts[part_of[vertex]] = vertex + 1;
        next.degrees[part_of[vertex]] += level->degrees[vertex];
        next.communities[part_of[vertex]] = level->communities[vertex];
    }
    Links *links = &next.links;
    for (int32_t part = 0; part < part_count; part++) {
        TM_TRY(tm_check_stop(scope));
        clear_links(links);
        for (int32_t member = firsts[part]; member != 0; member = followers[member - 1]) {
            TmRow row = tm_csr_row(&level->graph, member - 1);
            for (int32_t i = 0; i < row.length; i++)
                add_link(links, part_of[row.indices[i]], row.values[i]);
        }
        int64_t start = next.graph.starts[part];
        for (int32_t i = 0; i < links->count; i++) {
            next.graph.indices[start + i] = links->groups[i];
            next.graph.values[start + i] = (float)links->weights[links->groups[i]];
        }
        next.graph.starts[part + 1] = start + links->count;
    }
    *level = next;
    return TM_OK;
}

static void shuffle(int32_t *order, int32_t count, uint64_t seed)
{
    for (int32_t i = 0; i < count; i++) {
        int32_t other = (int32_t)(tm_hash_word(tm_hash_word(seed, i), 0) % (uint64_t)(i + 1));
        order[i] = other < i ? order[other] : i;
        order[other] = i;
    }
}

static TmStatus first_level(const TmCsr *graph, Level *level)
{
    TM_TRY(TM_NEW_ZEROED(level->scope, level->degrees, graph->rows));
    TM_TRY(TM_NEW(level->scope, level->communities, graph->rows));
    TM_TRY(TM_NEW(level->scope, level->order, graph->rows));
    TM_TRY(TM_NEW_ZEROED(level->scope, level->links.weights, graph->rows));
    TM_TRY(TM_NEW(level->scope, level->links.groups, graph->rows));
    for (int32_t vertex = 0; vertex < graph->rows; vertex++) {
        TmRow row = tm_csr_row(graph, vertex);
        for (int32_t i = 0; i < row.length; i++)
            level->degrees[vertex] += row.values[i];
        level->total += level->degrees[vertex];
    }
    return TM_OK;
}

/* Leaves the last level's vertices as the communities, since refining makes those connected. */
static TmStatus improve(TmScope *scope, const TmCsr *graph, int pass, int32_t *communities,
                        int32_t *count)
{
    TM_SCRATCH(scratch, scope);
    Level level = {scratch, *graph};
    int32_t *part_of;
    TM_TRY(TM_NEW(scratch, part_of, graph->rows));
    TM_TRY(first_level(graph, &level));
    for (int32_t vertex = 0; vertex < graph->rows; vertex++) {
        level.communities[vertex] = communities[vertex];
        communities[vertex] = vertex;
    }
    for (;;) {
        int32_t community_count;
        shuffle(level.order, level.graph.rows, (uint64_t)pass);
        TM_TRY(move_vertices(&level));
        TM_TRY(renumber(scratch, level.communities, level.graph.rows, &community_count));
        TM_TRY(refine(&level, part_of));
        TM_TRY(renumber(scratch, part_of, level.graph.rows, count));
        if (*count == level.graph.rows)
            return TM_OK;
        for (int32_t vertex = 0; vertex < graph->rows; vertex++)
            communities[vertex] = part_of[communities[vertex]];
        TM_TRY(aggregate(&level, part_of, *count));
    }
}

TmStatus tm_leiden(TmScope *scope, const TmCsr *graph, int32_t **communities, int32_t *count)
{
    TM_TRY(TM_NEW(scope, *communities, graph->rows));
    for (int32_t vertex = 0; vertex < graph->rows; vertex++)
        (*communities)[vertex] = vertex;
    *count = graph->rows;
    for (int pass = 0; pass < PASSES && tm_csr_cells(graph) > 0; pass++)
        TM_TRY(improve(scope, graph, pass, *communities, count));
    return TM_OK;
}
