/*
 * Each next seed is the best of a few points, drawn by their distance from the seeds so far.
 * Lloyd's iterations then move every point to its nearest centroid, until none moves.
 */
#include "core/embedding/kmeans.h"

#include <string.h>

#include "core/base/hash.h"
#include "core/topic/multiply.h"

#define TRIALS TM_LANES
#define SEEDING_POINTS 8192
#define MAX_ITERATIONS 25
#define VALUES_PER_THREAD (1 << 16)

typedef struct Means {
    TmScope *scope;
    TmTeam *team;
    const TmEmbeddings *points;
    int32_t count;
    int32_t width;
    float *centroids; /* dimensions × width */
    float *products;  /* points × width */
} Means;

static void copy_to_column(const float *vector, int32_t length, float *column, int32_t width)
{
    for (int32_t i = 0; i < length; i++)
        column[(size_t)i * width] = vector[i];
}

static int32_t draw_by_distance(const float *distances, int32_t count, double total, uint64_t lot)
{
    double left = total * (double)(tm_hash_word(tm_hash_word(0, lot), 0) >> 11) * 0x1p-53;
    int32_t point = 0;
    for (; point < count - 1 && left >= distances[point]; point++)
        left -= distances[point];
    return point;
}

static float nearer(float distance, float cosine)
{
    return TM_MIN(distance, TM_MAX(1 - cosine, 0));
}

/* Returns the trial that leaves the least sum of distances, which it puts in `total`. */
static int best_trial(const float *products, const float *distances, int32_t count, double *total)
{
    double totals[TRIALS] = {0};
    for (int32_t point = 0; point < count; point++)
        for (int trial = 0; trial < TRIALS; trial++)
            totals[trial] += nearer(distances[point], products[(size_t)point * TRIALS + trial]);
    int best = 0;
    for (int trial = 1; trial < TRIALS; trial++)
        best = totals[trial] < totals[best] ? trial : best;
    *total = totals[best];
    return best;
}

static TmStatus choose_seeds(Means *means)
{
    const TmEmbeddings *points = means->points;
    int32_t dimensions = points->dimensions, step = (points->rows - 1) / SEEDING_POINTS + 1;
    TmView some = {points->values, (points->rows - 1) / step + 1, dimensions,
                   (size_t)step * dimensions, 1};
    float *distances, *trials;
    double total = 0;
    TM_TRY(TM_NEW(means->scope, distances, some.rows));
    TM_TRY(TM_NEW(means->scope, trials, (size_t)dimensions * TRIALS));
    for (int32_t point = 0; point < some.rows; point++) {
        bool is_known = !tm_is_zero_vector(tm_embedding_row(points, point * step), dimensions);
        total += distances[point] = is_known ? 2 : 0;
    }
    for (int32_t seed = 0; seed < means->count && total > 0; seed++) {
        const float *drawn[TRIALS];
        for (int trial = 0; trial < TRIALS; trial++) {
            int32_t point = draw_by_distance(distances, some.rows, total, seed * TRIALS + trial);
            drawn[trial] = tm_embedding_row(points, point * step);
            copy_to_column(drawn[trial], dimensions, trials + trial, TRIALS);
        }
        TM_TRY(tm_multiply_dense(means->team, some, trials, TRIALS, means->products));
        int best = best_trial(means->products, distances, some.rows, &total);
        copy_to_column(drawn[best], dimensions, means->centroids + seed, means->width);
        for (int32_t point = 0; point < some.rows; point++)
            distances[point] =
                nearer(distances[point], means->products[(size_t)point * TRIALS + best]);
    }
    return TM_OK;
}

static TmStatus assign(const Means *means, int32_t *groups, bool *has_moved)
{
    const TmEmbeddings *points = means->points;
    TmView all = {points->values, points->rows, points->dimensions, (size_t)points->dimensions, 1};
    TM_TRY(tm_multiply_dense(means->team, all, means->centroids, means->width, means->products));
    *has_moved = false;
    for (int32_t point = 0; point < points->rows; point++) {
        const float *cosines = means->products + (size_t)point * means->width;
        int32_t best = 0;
        for (int32_t group = 1; group < means->count; group++)
            best = cosines[group] > cosines[best] ? group : best;
        best = cosines[best] != 0 ? best : -1;
        *has_moved |= best != groups[point];
        groups[point] = best;
    }
    return TM_OK;
}

TmStatus tm_group_centroids(TmScope *scope, const TmEmbeddings *points, const int32_t *groups,
                            int32_t width, float *centroids)
{
    TM_SCRATCH(scratch, scope);
    TmEmbeddings sums = {width, points->dimensions};
    TM_TRY(TM_NEW_ZEROED(scratch, sums.values, (size_t)width * sums.dimensions));
    for (int32_t point = 0; point < points->rows; point++) {
        TM_TRY(tm_check_stop(scope));
        if (groups[point] < 0)
            continue;
        const float *restrict vector = tm_embedding_row(points, point);
        float *restrict sum = tm_embedding_row(&sums, groups[point]);
        for (int32_t i = 0; i < sums.dimensions; i++)
            sum[i] += vector[i];
    }
    for (int32_t group = 0; group < width; group++) {
        tm_normalize_vector(tm_embedding_row(&sums, group), sums.dimensions);
        copy_to_column(tm_embedding_row(&sums, group), sums.dimensions, centroids + group, width);
    }
    return TM_OK;
}

TmStatus tm_kmeans(TmScope *scope, const TmEmbeddings *points, int32_t count, int32_t *groups)
{
    memset(groups, -1, (size_t)points->rows * sizeof *groups);
    if (points->rows == 0 || count == 0)
        return TM_OK;
    TM_SCRATCH(scratch, scope);
    TM_TEAM(team, scratch, (int64_t)points->rows * points->dimensions / VALUES_PER_THREAD);
    Means means = {scratch, team, points, count, tm_panel_width(count)};
    TM_TRY(TM_NEW_ZEROED(scratch, means.centroids, (size_t)points->dimensions * means.width));
    TM_TRY(TM_NEW(scratch, means.products, (size_t)points->rows * means.width));
    TM_TRY(choose_seeds(&means));
    bool has_moved;
    TM_TRY(assign(&means, groups, &has_moved));
    for (int iteration = 1; has_moved && iteration < MAX_ITERATIONS; iteration++) {
        TM_TRY(tm_group_centroids(scratch, points, groups, means.width, means.centroids));
        TM_TRY(assign(&means, groups, &has_moved));
    }
    return TM_OK;
}
