/*
 * A probe goes through these stages:
 *
 * 1. Screen. It adds its products with the tile's rows into coarse sums, but leaves out its head:
 *    the frequent terms, which have most of the postings and little of the weight. Two heads add
 *    at most the product of their norms. A row is a candidate if it may then reach the threshold,
 *    and the worst neighbor in one of the two lists. While checking the candidates would cost more
 *    than the head's last band, that band is added too and the rows are screened again.
 * 2. Estimate. Where candidates remain many, as among near-copies or under a low threshold, all
 *    products are added once more, into 32-bit estimates. These mostly round to one similarity. A
 *    very long probe is not screened, and does with its estimates what others do in stage 1.
 * 3. Verify. The exact sums of the other candidates are taken from their cells.
 *
 * The choices between these ways change only the time, never the result.
 */
#include "core/join/join_probe.h"

#include <string.h>

#define PREFETCH_LINES 6
#define CELLS_PER_LINE (TM_LINE_BYTES / 4)
/* A longer probe's weights are so small that rounding them to bytes would let most rows pass. */
#define MOST_SCREENED_MATCHES 768

/* A head starts as deep as keeps its bound with a typical row within this much of the threshold. */
#define HEAD_SHARE 0.63
/* Costs are in the time that a posting is added or a cell verified. */
#define SCREEN_COST 6     /* of a block */
#define COLUMN_COST 2     /* of a block */
#define CANDIDATE_COST 20 /* besides its cells */

/* A cell of the probe whose term is in the tile. */
typedef struct Match {
    int32_t term;
    uint32_t weight;
    TmTileTerm entry; /* with only the rows after the probe */
    int32_t next;     /* in the same band; -1 after the last */
} Match;

typedef struct Band {
    int32_t first_match;
    int32_t count;
    uint64_t squares;
    int64_t postings;
} Band;

/* Between probes its weights and sums are all zero. */
struct TmProbe {
    int32_t row;
    int32_t list;         /* -1 if it has none */
    int32_t first_target; /* the first of the tile's rows that come after it */
    int depth;            /* of the head that is not in the sums */
    uint32_t excess;      /* by how much an estimate can be too high */
    Band bands[TM_BANDS];
    uint32_t head_norms[TM_BANDS];
    int32_t match_count;
    int32_t candidate_count;
    TmScreen screen;
    Match *matches;
    TmColumnPair *pairs;
    uint32_t *weights; /* by the tile's term */
    uint16_t *floors;  /* as this thread last saw them, so that it can read them in SIMD */
    uint32_t *estimates;
    int32_t *candidates;
};

TmStatus tm_probe_create(TmScope *scope, const TmJoinState *join, TmProbe **created)
{
    const TmTile *tile = &join->tile;
    int32_t rows = tm_tile_padded_rows(tile), terms = tile->vectors.columns;
    TM_TRY(TM_NEW_ZEROED(scope, *created, 1));
    TmProbe *probe = *created;
    TM_TRY(TM_NEW(scope, probe->matches, terms));
    TM_TRY(TM_NEW(scope, probe->pairs, TM_MIN(terms, MOST_SCREENED_MATCHES) / 2 + 1));
    TM_TRY(TM_NEW_ZEROED(scope, probe->weights, terms));
    TM_TRY(TM_NEW_LINES(scope, probe->floors, rows));
    TM_TRY(TM_NEW(scope, probe->estimates, rows));
    TM_TRY(TM_NEW(scope, probe->candidates, rows));
    for (int32_t row = 0; row < rows; row++)
        probe->floors[row] = tm_coarse_floor(join->request->threshold);
    probe->screen =
        (TmScreen){.end_block = tile->blocks, .pairs = probe->pairs, .floors = probe->floors};
    TM_TRY(TM_NEW_LINES(scope, probe->screen.sums, rows));
    return TM_NEW(scope, probe->screen.marks, tile->blocks);
}

/* Rows do not follow each other in memory. Each step needs what the one before it has fetched. */
static void prefetch_probes(const TmJoinState *join, int32_t turn)
{
    const TmVectors *vectors = &join->request->vectors;
    const int64_t *starts = vectors->starts;
    int32_t last = vectors->rows - 1;
    __builtin_prefetch(&starts[join->rows[TM_MIN(turn + 3, last)]]);
    int32_t row = join->rows[TM_MIN(turn + 2, last)];
    for (int64_t cell = starts[row]; cell < starts[row + 1] + CELLS_PER_LINE;
         cell += CELLS_PER_LINE) {
        __builtin_prefetch(&vectors->indices[TM_MIN(cell, starts[row + 1])]);
        __builtin_prefetch(&vectors->weights[TM_MIN(cell, starts[row + 1])]);
    }
    row = join->rows[TM_MIN(turn + 1, last)];
    for (int64_t cell = starts[row]; cell < starts[row + 1]; cell++)
        __builtin_prefetch(&join->term_numbers[vectors->indices[cell]]);
}

/* In passes without branches, so that the cache misses of a row's cells overlap. */
static int32_t match_cells(const TmJoinState *join, int32_t turn, Match *restrict matches)
{
    const TmVectors *vectors = &join->request->vectors;
    const TmTile *tile = &join->tile;
    int64_t start = vectors->starts[join->rows[turn]], end = vectors->starts[join->rows[turn] + 1];
    const int32_t *columns = vectors->indices, *numbers = join->term_numbers;
    int32_t known = 0;
    for (int64_t cell = start; cell < end; cell++) {
        int32_t number = numbers[columns[cell]];
        __builtin_prefetch(&tile->terms[number]);
        matches[known].term = number;
        matches[known].weight = vectors->weights[cell];
        known += number != 0;
    }
    prefetch_probes(join, turn);
    for (int32_t i = 0; i < known; i++) {
        matches[i].entry = tile->terms[matches[i].term];
        if (turn >= tile->first_turn)
            matches[i].entry.rows =
                tile->later_rows[tile->vectors.starts[turn - tile->first_turn] + i];
    }
    return known;
}

static void sort_into_bands(const TmTile *tile, TmProbe *probe)
{
    for (int band = 0; band < TM_BANDS; band++)
        probe->bands[band] = (Band){.first_match = -1};
    for (int32_t i = 0; i < probe->match_count; i++) {
        Match *match = &probe->matches[i];
        Band *band = &probe->bands[match->entry.band];
        __builtin_prefetch(
            &tile->postings[match->entry.band < TM_COLUMN_BANDS ? 0 : match->entry.start]);
        match->next = band->first_match;
        band->first_match = i;
        band->count++;
        band->squares += (uint64_t)match->weight * match->weight;
        band->postings += match->entry.rows;
    }
}

static void spread_weights(TmProbe *probe, bool on)
{
    for (int32_t i = 0; i < probe->match_count; i++)
        probe->weights[probe->matches[i].term] = on ? probe->matches[i].weight : 0;
}

static int starting_depth(const TmJoinState *join, TmProbe *probe)
{
    int chosen = 0;
    uint64_t head = 0;
    for (int depth = 0; depth < TM_BANDS; depth++) {
        probe->head_norms[depth] = tm_head_norm(head);
        head += probe->bands[depth].squares;
        if (probe->head_norms[depth] * join->tile.typical_norms[depth] <=
            HEAD_SHARE * join->least_estimate)
            chosen = depth;
    }
    return chosen;
}

static void add_coarse_postings(uint16_t *restrict sums, const uint32_t *restrict postings,
                                uint32_t count, uint32_t weight)
{
    /*
     * A posting is twice a weight. Shifting the negated product rounds it up. With a plain minus,
     * the compiler would negate each product.
     */
    const int extra_bits = 8, shift = TM_WEIGHT_BITS + 1 + extra_bits;
    int64_t negated = ~(int64_t)tm_scale_weight(weight, TM_COARSE_ONE << extra_bits);
#pragma GCC unroll 4
    for (uint32_t i = 0; i < count; i++)
        sums[tm_posting_row(postings[i])] -= (uint16_t)(postings[i] * negated >> shift);
}

static void prefetch_postings(const TmTile *tile, const Match *match)
{
    for (size_t line = 1; line <= PREFETCH_LINES; line++)
        __builtin_prefetch((const char *)(tile->postings + match->entry.start) +
                           line * TM_LINE_BYTES);
}

/* Takes the head's bands from `depth` on into the sums, and marks the candidates. */
static void screen_rows(const TmTile *tile, TmProbe *probe, int depth)
{
    int32_t columns = 0;
    for (int band = probe->depth - 1; band >= depth; band--)
        for (int32_t i = probe->bands[band].first_match; i >= 0; i = probe->matches[i].next) {
            const Match *match = &probe->matches[i];
            if (band >= TM_COLUMN_BANDS) {
                if (match->next >= 0)
                    prefetch_postings(tile, &probe->matches[match->next]);
                add_coarse_postings(probe->screen.sums, tile->postings + match->entry.start,
                                    match->entry.rows, match->weight);
                continue;
            }
            TmColumnPair *pair = &probe->pairs[columns / 2];
            const uint8_t *column = tile->columns + tile->column_starts[match->term];
            pair->columns[1] = column;
            pair->weights[1] = 0;
            pair->columns[columns % 2] = column;
            pair->weights[columns++ % 2] = (uint8_t)tm_scale_weight(match->weight, INT8_MAX);
        }
    probe->depth = depth;
    probe->screen.pair_count = (columns + 1) / 2;
    probe->screen.probe_norm = tm_coarse_norm(probe->head_norms[depth]);
    probe->screen.norms = tile->head_norms[depth];
    probe->candidate_count = tm_screen(&probe->screen);
}

static int64_t verifying_cost(const TmTile *tile, const TmProbe *probe)
{
    int32_t rows = tile->vectors.rows;
    return probe->candidate_count * (tile->vectors.starts[rows] / rows + CANDIDATE_COST);
}

/* The depth to screen at next, which is the present one if no other pays. */
static int next_depth(const TmTile *tile, const TmProbe *probe)
{
    if (probe->candidate_count == 0 || probe->head_norms[probe->depth] == 0)
        return probe->depth;
    int band = probe->depth - 1;
    while (band > 0 && probe->bands[band].count == 0)
        band--;
    int64_t blocks = tile->blocks - probe->first_target / TM_BLOCK_ROWS;
    int64_t adding = band < TM_COLUMN_BANDS ? blocks * COLUMN_COST * probe->bands[band].count
                                            : probe->bands[band].postings;
    return verifying_cost(tile, probe) > adding + blocks * SCREEN_COST ? band : probe->depth;
}

/* Marks before the first target, or after the last row, mean nothing. */
static void list_candidates(const TmTile *tile, TmProbe *probe)
{
    int32_t count = 0, left = probe->candidate_count;
    for (int32_t block = probe->screen.first_block; left > 0; block++)
        for (uint64_t marks = probe->screen.marks[block]; marks != 0; marks &= marks - 1, left--) {
            int32_t target = block * TM_BLOCK_ROWS + __builtin_ctzll(marks);
            probe->candidates[count] = target;
            count += target >= probe->first_target && target < tile->vectors.rows;
        }
    probe->candidate_count = count;
}

static uint16_t floor_of(const TmJoinState *join, int32_t list)
{
    TmSimilarity worst = tm_lists_floor(&join->lists, list);
    return tm_coarse_floor(TM_MAX(worst, join->request->threshold));
}

static void find_by_screening(const TmJoinState *join, TmProbe *probe)
{
    const TmTile *tile = &join->tile;
    TmScreen *screen = &probe->screen;
    screen->first_block = probe->first_target / TM_BLOCK_ROWS;
    screen->probe_floor = probe->list < 0 ? UINT16_MAX : floor_of(join, probe->list);
    probe->depth = TM_BANDS;
    for (int depth = starting_depth(join, probe); depth < probe->depth;
         depth = next_depth(tile, probe))
        screen_rows(tile, probe, depth);
    list_candidates(tile, probe);

    int32_t first = screen->first_block * TM_BLOCK_ROWS;
    memset(screen->sums + first, 0,
           (size_t)(tm_tile_padded_rows(tile) - first) * sizeof *screen->sums);
}

TM_VECTORIZED static void add_dense(uint32_t *restrict estimates, const uint32_t *restrict weights,
                                    int32_t count, uint32_t weight)
{
    for (int32_t i = 0; i < count; i++)
        estimates[i] += (uint32_t)((uint64_t)weight * weights[i] >> TM_WEIGHT_BITS);
}

static void add_postings(uint32_t *restrict estimates, const uint32_t *restrict postings,
                         uint32_t count, uint32_t weight)
{
#pragma GCC unroll 4
    for (uint32_t i = 0; i < count; i++)
        estimates[tm_posting_row(postings[i])] += tm_posting_product(postings[i], weight);
}

static bool estimating_pays(const TmTile *tile, const TmProbe *probe)
{
    int64_t targets = tile->vectors.rows - probe->first_target;
    int64_t adding = targets / 8 + probe->candidate_count * (int64_t)(CANDIDATE_COST / 2);
    for (int band = 0; band < TM_BANDS; band++)
        adding += band < TM_DENSE_BANDS ? probe->bands[band].count * targets / 4
                                        : probe->bands[band].postings;
    return verifying_cost(tile, probe) > adding;
}

static void clear_estimates(const TmTile *tile, TmProbe *probe)
{
    memset(probe->estimates + probe->first_target, 0,
           (size_t)(tile->vectors.rows - probe->first_target) * sizeof *probe->estimates);
    probe->excess = 0;
    probe->depth = TM_BANDS;
}

/* Takes the head's bands from `depth` on into the estimates. */
static void estimate_rows(const TmTile *tile, TmProbe *probe, int depth)
{
    int32_t first = probe->first_target, rows = tile->vectors.rows;
    for (int band = probe->depth - 1; band >= depth; band--)
        for (int32_t i = probe->bands[band].first_match; i >= 0; i = probe->matches[i].next) {
            const Match *match = &probe->matches[i];
            uint32_t weight = match->weight;
            if (band < TM_DENSE_BANDS)
                add_dense(probe->estimates + first,
                          tile->dense_weights + (size_t)match->entry.start * (size_t)rows + first,
                          rows - first, weight);
            else {
                add_postings(probe->estimates, tile->postings + match->entry.start,
                             match->entry.rows, weight);
                probe->excess += tm_posting_product(TM_POSTING_EXCESS, weight) + 1;
            }
        }
    probe->depth = depth;
}

static uint64_t upper_bound(const TmTile *tile, const TmProbe *probe, int32_t target)
{
    uint64_t heads =
        (uint64_t)probe->head_norms[probe->depth] * tile->head_norms[probe->depth][target];
    /* Each product has lost less than 1 to rounding. */
    return probe->estimates[target] + heads + (uint64_t)probe->match_count;
}

static void find_by_estimating(const TmJoinState *join, TmProbe *probe)
{
    const TmTile *tile = &join->tile;
    clear_estimates(tile, probe);
    for (int depth = starting_depth(join, probe); depth < probe->depth;
         depth = next_depth(tile, probe)) {
        estimate_rows(tile, probe, depth);
        int32_t count = 0, *restrict candidates = probe->candidates;
        for (int32_t target = probe->first_target; target < tile->vectors.rows; target++) {
            candidates[count] = target;
            count += upper_bound(tile, probe, target) >= join->least_estimate;
        }
        probe->candidate_count = count;
    }
}

static TmSimilarity exact_similarity(const TmVectors *targets, const TmProbe *probe, int32_t target)
{
    uint64_t sum = 0;
    for (int64_t cell = targets->starts[target]; cell < targets->starts[target + 1]; cell++)
        sum += (uint64_t)probe->weights[targets->indices[cell]] * targets->weights[cell];
    return tm_round_similarity(sum);
}

static int32_t list_of(const TmJoinState *join, int32_t target)
{
    return join->tile.first_turn + target - join->request->first_query;
}

/* 0 if neither list has room for the pair. */
static TmSimilarity similarity_by_estimate(const TmJoinState *join, const TmProbe *probe,
                                           int32_t target)
{
    const TmJoinLists *lists = &join->lists;
    int32_t row = join->rows[join->tile.first_turn + target];
    uint64_t estimate = probe->estimates[target];
    TmSimilarity most = tm_estimated_similarity(upper_bound(&join->tile, probe, target));
    if (most < join->request->threshold ||
        (!tm_lists_want(lists, list_of(join, target), tm_neighbor_key(most, probe->row)) &&
         (probe->list < 0 || !tm_lists_want(lists, probe->list, tm_neighbor_key(most, row)))))
        return 0;
    if (most == tm_estimated_similarity(estimate - TM_MIN(estimate, probe->excess)))
        return most;
    return exact_similarity(&join->tile.vectors, probe, target);
}

static TmStatus verify_candidates(TmJoinState *join, TmProbe *probe, bool estimated)
{
    const TmTile *tile = &join->tile;
    for (int32_t i = 0; !estimated && i < probe->candidate_count; i++) {
        int64_t start = tile->vectors.starts[probe->candidates[i]];
        __builtin_prefetch(&tile->vectors.indices[start]);
        __builtin_prefetch(&tile->vectors.weights[start]);
    }
    for (int32_t i = 0; i < probe->candidate_count; i++) {
        int32_t target = probe->candidates[i], list = list_of(join, target);
        TmSimilarity similarity = estimated ? similarity_by_estimate(join, probe, target)
                                            : exact_similarity(&tile->vectors, probe, target);
        if (similarity < join->request->threshold)
            continue;
        TM_TRY(tm_lists_offer(&join->lists, list, tm_neighbor_key(similarity, probe->row)));
        probe->floors[target] = floor_of(join, list);
        if (probe->list >= 0)
            TM_TRY(
                tm_lists_offer(&join->lists, probe->list,
                               tm_neighbor_key(similarity, join->rows[tile->first_turn + target])));
    }
    return TM_OK;
}

static TmStatus probe_tile(TmJoinState *join, TmProbe *probe, int32_t turn)
{
    const TmTile *tile = &join->tile;
    probe->row = join->rows[turn];
    probe->list = join->request->earlier_only ? -1 : TM_MAX(turn - join->request->first_query, -1);
    probe->first_target = TM_MAX(turn + 1 - tile->first_turn, 0);
    probe->match_count = match_cells(join, turn, probe->matches);
    if (probe->match_count == 0)
        return TM_OK;

    sort_into_bands(tile, probe);
    bool estimated = probe->match_count > MOST_SCREENED_MATCHES;
    if (estimated)
        find_by_estimating(join, probe);
    else
        find_by_screening(join, probe);
    if (probe->candidate_count > 0) {
        if (!estimated && estimating_pays(tile, probe)) {
            clear_estimates(tile, probe);
            estimate_rows(tile, probe, 0);
            estimated = true;
        }
        spread_weights(probe, true);
        TM_TRY(verify_candidates(join, probe, estimated));
        spread_weights(probe, false);
    }
    return TM_OK;
}

TmStatus tm_probe_rows(TmJoinState *join, const TmProbe *room, int32_t first, int32_t end)
{
    TmProbe probe = *room; /* on the stack, so that threads share no cache line */
    for (int32_t turn = first; turn < end; turn++)
        TM_TRY(probe_tile(join, &probe, turn));
    return TM_OK;
}
