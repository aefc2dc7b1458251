#include "core/graph/merge.h"

#include <math.h>

typedef struct Merging {
    int32_t count;   /* of groups */
    double *links;   /* between merged groups, each under the number of its first */
    double *volumes; /* the sums of their links */
    double total;
    int32_t *firsts; /* as tm_merge_groups gives them */
} Merging;

static TmStatus link_groups(TmScope *scope, const TmCsr *graph, const int32_t *groups,
                            Merging *merging)
{
    size_t count = (size_t)merging->count;
    TM_TRY(TM_NEW_ZEROED(scope, merging->links, count * count));
    TM_TRY(TM_NEW_ZEROED(scope, merging->volumes, count));
    for (int32_t row = 0; row < graph->rows; row++) {
        TM_TRY(tm_check_stop(scope));
        TmRow edges = tm_csr_row(graph, row);
        int32_t group = groups[row];
        if (group < 0)
            continue;
        /* So that vertices without neighbors have a size too. */
        double volume = edges.length == 0;
        for (int32_t i = 0; i < edges.length; i++) {
            int32_t other = groups[edges.indices[i]];
            volume += edges.values[i];
            if (other >= 0)
                merging->links[group * count + other] += edges.values[i];
        }
        merging->volumes[group] += volume;
        merging->total += volume;
    }
    return TM_OK;
}

static double best_pair(const Merging *merging, int32_t *first, int32_t *second)
{
    double most = -INFINITY;
    for (int32_t a = 0; a < merging->count; a++) {
        for (int32_t b = a + 1; merging->firsts[a] == a && b < merging->count; b++) {
            double gain = merging->links[(size_t)a * merging->count + b] -
                          merging->volumes[a] * merging->volumes[b] / fmax(merging->total, 1);
            if (merging->firsts[b] == b && gain > most) {
                most = gain;
                *first = a;
                *second = b;
            }
        }
    }
    return most;
}

static void merge(Merging *merging, size_t first, size_t second)
{
    size_t count = (size_t)merging->count;
    merging->volumes[first] += merging->volumes[second];
    for (size_t other = 0; other < count; other++) {
        merging->links[other * count + first] = merging->links[first * count + other] +=
            merging->links[second * count + other];
        if ((size_t)merging->firsts[other] == second)
            merging->firsts[other] = (int32_t)first;
    }
}

TmStatus tm_merge_groups(TmScope *scope, const TmCsr *graph, const int32_t *groups, int32_t count,
                         int32_t most, int32_t *firsts)
{
    TM_SCRATCH(scratch, scope);
    Merging merging = {count, .firsts = firsts};
    TM_TRY(link_groups(scratch, graph, groups, &merging));
    for (int32_t group = 0; group < count; group++)
        firsts[group] = group;
    for (int32_t left = count; left > 1; left--) {
        TM_TRY(tm_check_stop(scope));
        int32_t first = 0, second = 1;
        if (best_pair(&merging, &first, &second) <= 0 && left <= most)
            break;
        merge(&merging, first, second);
    }
    return TM_OK;
}
