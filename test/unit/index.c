/* The inverted index, against a comparison of each query with every vertex. */
#include "core/index/invert.h"
#include "core/index/merge.h"
#include "core/index/nearest.h"
#include "core/index/screen.h"
#include "core/index/search.h"
#include "core/matrix/weights.h"
#include "harness/check.h"

#define TERMS 3000
#define LONGEST 40
#define MAX_RUNS 256
#define ALL_THE_ROOM ((size_t)1 << 28)

typedef struct Index {
    TmScope *scope;
    double idfs[TERMS];
    TmIndexWeighting weighting;
    TmCsr counts;
    TmCsr vectors; /* vertex 3 * i is row i */
    uint32_t *weights;
    bool *is_ended;
    TmCache *cache;
    TmRun runs[MAX_RUNS];
    TmRunRows rows[MAX_RUNS];
    int32_t run_count;
} Index;

static double idf_of(void *idfs, int32_t term)
{
    return ((const double *)idfs)[term];
}

static TmCsr random_counts(TmScope *scope, int32_t rows, uint64_t seed)
{
    TmCsr counts;
    CHECK_OK(tm_csr_allocate(scope, rows, TERMS, (int64_t)rows * LONGEST, &counts));
    for (int64_t row = 0, cell = 0; row < rows; counts.starts[++row] = cell) {
        int32_t length = 1 + random_below(&seed, LONGEST), term = random_below(&seed, 4);
        for (; length-- > 0 && term < TERMS; term += 1 + random_below(&seed, term + 2)) {
            static const float choices[] = {1, 1, 1, 1, 1, 2, 3, 9};
            bool is_large = term > 2 && random_below(&seed, 500) == 0;
            counts.indices[cell] = term;
            counts.values[cell++] = is_large ? (float)(1 + random_below(&seed, 2000))
                                             : choices[random_below(&seed, TM_LENGTH(choices))];
        }
        /* The most that a posting holds, and then one more. */
        if (row % 5000 == 7 || row % 5000 == 8)
            counts.values[cell - 1] = (float)(TM_MAX_POSTED_COUNT + (row % 5000 == 8));
    }
    return counts;
}

static Index *make_index(TmScope *scope, TmWeightingScheme scheme, int32_t size, size_t room)
{
    Index *index;
    CHECK_OK(TM_NEW_ZEROED(scope, index, 1));
    index->scope = scope;
    for (int32_t term = 0; term < TERMS; term++)
        index->idfs[term] = 1 + log(1 + term);
    tm_index_weighting_init(scheme, idf_of, index->idfs, &index->weighting);
    index->counts = random_counts(scope, size, 1);
    index->vectors = random_counts(scope, size, 1);
    TmWeighting weighting = {scheme == TM_TF ? NULL : index->idfs, scheme == TM_LOG_TFIDF, true};
    CHECK_OK(tm_csr_weigh(scope, &index->vectors, &weighting));
    TmVectors fixed;
    CHECK_OK(tm_vectors_of(scope, &index->vectors, &fixed));
    index->weights = fixed.weights;

    TmPackedRows packed = {0};
    TmString *counts;
    int32_t *vertices;
    CHECK_OK(tm_pack_rows(scope, &index->counts, &packed));
    CHECK_OK(TM_NEW(scope, counts, size));
    CHECK_OK(TM_NEW(scope, vertices, size));
    CHECK_OK(TM_NEW_ZEROED(scope, index->is_ended, size));
    for (int32_t i = 0; i < size; i++) {
        counts[i] = tm_packed_row(&packed, (size_t)i);
        vertices[i] = 3 * i;
    }
    TmInversion inversion = {&index->weighting, TERMS, size, vertices, counts};
    for (int32_t next = 0, count; next < size;) {
        TmNewRun made[TM_MAX_NEW_RUNS];
        CHECK_OK(tm_invert(scope, &inversion, room, TM_MAX_NEW_RUNS, &next, made, &count));
        CHECK(index->run_count + count <= MAX_RUNS);
        for (int32_t i = 0; i < count; i++) {
            index->runs[index->run_count] = made[i].run;
            index->rows[index->run_count++] = made[i].rows;
        }
    }
    return index;
}

static TmRunReader open_run(void *store, const TmRun *run)
{
    Index *index = store;
    return tm_run_rows_reader(&index->rows[run - index->runs]);
}

static TmStatus search(Index *index, const TmIndexSearch *request)
{
    TmIndexReader reader = {index->runs, index->run_count,  open_run,
                            index,       &index->weighting, index->cache};
    return tm_search_index(index->scope, &reader, request);
}

static TmSimilarity similarity_of(const Index *index, int32_t a, int32_t b)
{
    const TmCsr *vectors = &index->vectors;
    return tm_row_similarity(tm_csr_row(vectors, a), index->weights + vectors->starts[a],
                             tm_csr_row(vectors, b), index->weights + vectors->starts[b]);
}

#define MAX_QUERIES 200

typedef struct Audit {
    const Index *index;
    TmSimilarity threshold;
    int32_t last_vertices[MAX_QUERIES];
    int64_t reaching;
    int64_t unsure;
} Audit;

static TmStatus audit_candidates(void *taker, int32_t query, const TmCandidate *candidates,
                                 int32_t count)
{
    Audit *audit = taker;
    for (int32_t i = 0; i < count; i++) {
        TmCandidate found = candidates[i];
        TmSimilarity exact = similarity_of(audit->index, query, found.vertex / 3);
        CHECK(found.vertex % 3 == 0 && !audit->index->is_ended[found.vertex / 3]);
        CHECK(found.vertex > audit->last_vertices[query]);
        CHECK(found.low <= exact && exact <= found.high && found.high >= audit->threshold);
        audit->last_vertices[query] = found.vertex;
        audit->reaching += exact >= audit->threshold;
        audit->unsure += found.high - found.low == 1;
    }
    return TM_OK;
}

/* The queries are the first vectors. */
static void check_search(Index *index, int32_t count, double threshold, size_t room)
{
    TmScope *scope = index->scope;
    Audit audit = {index, tm_threshold_steps(threshold)};
    TmRow queries[MAX_QUERIES];
    int64_t reaching = 0;
    for (int32_t query = 0; query < count; query++) {
        queries[query] = query == 1 ? (TmRow){0} : tm_csr_row(&index->vectors, query);
        audit.last_vertices[query] = -1;
        for (int32_t row = 0; query != 1 && row < index->vectors.rows; row++)
            reaching +=
                !index->is_ended[row] && similarity_of(index, query, row) >= audit.threshold;
    }
    CHECK_OK(search(
        index, &(TmIndexSearch){queries, count, audit.threshold, room, audit_candidates, &audit}));
    CHECK_EQUAL(audit.reaching, reaching);
    CHECK(audit.unsure <= 5 + reaching / 25);
}

TEST(index_finds_all_that_reach_a_threshold_in_any_room)
{
    for (TmWeightingScheme scheme = TM_LOG_TFIDF; scheme <= TM_TF; scheme++) {
        Index *index = make_index(scope, scheme, 3000, 100000);
        CHECK(index->run_count > 2);
        for (int i = 0; i < 3; i++) {
            double threshold = (double[]){1e-9, 0.3, 1}[i];
            check_search(index, 3, threshold, 0);
            check_search(index, 30, threshold, 20000);
            check_search(index, 30, threshold, ALL_THE_ROOM);
        }
    }
}

TEST(index_searches_full_runs_on_threads)
{
    Index *index = make_index(scope, TM_LOG_TFIDF, TM_MAX_RUN_SIZE + 100, ALL_THE_ROOM);
    CHECK(index->run_count == 2 && index->runs[0].size == TM_MAX_RUN_SIZE);
    check_search(index, 2, 0.2, ALL_THE_ROOM);
    check_search(index, 130, 0.2, 16 << 20);
}

static void end_vertex(Index *index, int32_t vertex)
{
    TmScope *scope = index->scope;
    int32_t run = 0, marked;
    while (index->runs[run].end_vertex <= vertex)
        run++;
    TmRunReader reader = tm_run_rows_reader(&index->rows[run]);
    char changed[TM_RUN_ROW_BYTES];
    int64_t key;
    TmString row;
    CHECK_OK(reader.read(reader.source, tm_vertex_key(vertex), &key, &row));
    CHECK_OK(tm_run_end_vertices(scope, row, &vertex, 1, changed, &marked));
    memcpy((char *)row.bytes, changed, row.length);
    CHECK_EQUAL(tm_run_end_vertices(scope, row, &vertex, 1, changed, &marked), TM_BAD_INPUT);
    index->runs[run].live_count--;
    index->is_ended[vertex / 3] = true;
}

static TmStatus merge(Index *index, int32_t first, int32_t count)
{
    TmRunReader readers[TM_MAX_MERGED_RUNS];
    TmRunRows rows = {index->scope};
    TmRun merged;
    for (int32_t i = 0; i < count; i++)
        readers[i] = tm_run_rows_reader(&index->rows[first + i]);
    TM_TRY(tm_merge_runs(index->scope, index->runs + first, readers, count,
                         tm_run_rows_writer(&rows), &merged));
    index->runs[first] = merged;
    index->rows[first] = rows;
    index->run_count -= count - 1;
    for (int32_t i = first + 1; i < index->run_count; i++) {
        index->runs[i] = index->runs[i + count - 1];
        index->rows[i] = index->rows[i + count - 1];
    }
    return TM_OK;
}

TEST(index_reads_a_cached_run_again_once_it_has_changed)
{
    Index *index = make_index(scope, TM_LOG_TFIDF, 3000, ALL_THE_ROOM);
    index->cache = &(TmCache){scope, ALL_THE_ROOM};
    check_search(index, 3, 0.1, 0);
    CHECK(index->cache->bytes > 3000 * sizeof(float) && index->cache->pinned_bytes == 0);
    check_search(index, 3, 0.1, 0);
    end_vertex(index, 0);
    check_search(index, 3, 0.1, 0);
    CHECK_OK(merge(index, 0, 1));
    check_search(index, 3, 0.1, 0);

    index->cache = &(TmCache){scope, 20000};
    check_search(index, 3, 0.1, 0);
    CHECK_EQUAL(index->cache->bytes, 0);
}

TEST(index_leaves_out_ended_vertices_before_and_after_merges)
{
    Index *index = make_index(scope, TM_LOG_TFIDF, 4000, 7000);
    CHECK(index->run_count > TM_MAX_MERGED_RUNS);
    uint64_t seed = 2;
    for (int round = 0; round < 3; round++) {
        for (int32_t row = 0; row < 4000; row++)
            if (!index->is_ended[row] && random_below(&seed, 3) == 0)
                end_vertex(index, 3 * row);
        check_search(index, 3, 0.1, 0);
        check_search(index, 20, 0.1, ALL_THE_ROOM);
        for (int32_t first, count;
             (count = tm_plan_merge(index->runs, index->run_count, &first)) > 0;)
            CHECK_OK(merge(index, first, count));
        CHECK(index->run_count < 6);
        for (int32_t i = 0; i < index->run_count; i++)
            CHECK(index->runs[i].size < 2 * index->runs[i].live_count);
        check_search(index, 20, 0.1, ALL_THE_ROOM);
    }
}

TEST(index_has_few_runs_and_copies_little_whatever_the_batches)
{
    for (uint64_t seed = 0, most = 1; most < 100000; most *= 10) {
        TmRun runs[MAX_RUNS];
        int64_t added = 0, copied = 0;
        for (int32_t count = 0, batches = 0; added < 1000000 && batches < 20000; batches++) {
            int32_t size = 1 + random_below(&seed, (int32_t)most), first, length;
            runs[count++] = (TmRun){0, 0, size, size};
            added += size;
            while ((length = tm_plan_merge(runs, count, &first)) > 0) {
                for (int32_t i = 1; i < length; i++)
                    runs[first].live_count = runs[first].size += runs[first + i].size;
                CHECK(runs[first].size <= TM_MAX_RUN_SIZE);
                copied += runs[first].size;
                count -= length - 1;
                memmove(runs + first + 1, runs + first + length,
                        (size_t)(count - first - 1) * sizeof *runs);
            }
            CHECK(count < 50);
        }
        CHECK(copied <= 8 * added);
    }
}

TEST(index_merges_no_more_bytes_than_an_update_can_wait_for)
{
    TmRun runs[8];
    for (int i = 0; i < 8; i++)
        runs[i] = (TmRun){0, 0, 100, 100, 5 << 20};
    int32_t first;
    CHECK_EQUAL(tm_plan_merge(runs, 8, &first), 0);
}

TEST(index_screens_alike_on_every_processor)
{
    uint8_t needs[TM_SCREENED_ROWS], sums[2][TM_SCREENED_ROWS];
    uint64_t seed = 4, marks[2][TM_SCREENED_ROWS / TM_GROUP_ROWS];
    for (int row = 0; row < TM_SCREENED_ROWS; row++) {
        needs[row] = (uint8_t)(random_below(&seed, 4) * 85);
        sums[0][row] = sums[1][row] = (uint8_t)(random_below(&seed, 4) * 85);
    }
    tm_screen_rows(NULL, 0, needs, TM_SCREENED_ROWS, sums[0], marks[0]);
    tm_screen_rows_portable(needs, TM_SCREENED_ROWS, sums[1], marks[1]);
    CHECK(memcmp(marks[0], marks[1], sizeof marks[0]) == 0);
    CHECK(memcmp(sums[0], sums[1], sizeof sums[0]) == 0);
}

TEST(index_keeps_the_nearest_vertices)
{
    Index *index = make_index(scope, TM_TFIDF, 5000, 100000);
    TmRow query = tm_csr_row(&index->vectors, 7);
    TmIndexSearch request = {&query, 1, 1, 0, tm_nearest_take};
    TmNearestVertices nearest = {scope, 10, &request.threshold};
    request.taker = &nearest;
    CHECK_OK(search(index, &request));
    CHECK_OK(tm_nearest_prune(&nearest));
    CHECK(nearest.kept.count >= 10 && nearest.kept.count < 40);
    int32_t reaching = 0, kept = 0;
    for (int32_t row = 0; row < 5000; row++)
        reaching += similarity_of(index, 7, row) >= request.threshold;
    for (size_t i = 0; i < nearest.kept.count; i++)
        kept += similarity_of(index, 7, nearest.kept.items[i].vertex / 3) >= request.threshold;
    CHECK(kept == reaching && kept >= 10);
}

TEST(index_recovers_counts_from_weights)
{
    for (TmWeightingScheme scheme = TM_LOG_TFIDF; scheme <= TM_TF; scheme++) {
        Index *index = make_index(scope, scheme, 500, ALL_THE_ROOM);
        int32_t same = 0;
        float counts[LONGEST];
        for (int32_t row = 0; row < 500; row++) {
            TmRow wanted = tm_csr_row(&index->counts, row);
            same +=
                tm_recover_counts(&index->weighting, tm_csr_row(&index->vectors, row), counts) &&
                memcmp(counts, wanted.values, wanted.length * sizeof *counts) == 0;
        }
        /* Others have counts in the same proportion. */
        CHECK(same > 450);
        TmRow odd = {2, (int32_t[]){3, 4}, (float[]){0.5F, 0.5F}};
        CHECK(!tm_recover_counts(&index->weighting, odd, counts));
    }
}

static TmStatus ignore_candidates(void *taker, int32_t query, const TmCandidate *candidates,
                                  int32_t count)
{
    return TM_OK;
}

TEST(index_survives_damaged_bytes)
{
    uint64_t seed = 3;
    int refusals = 0;
    for (int round = 0; round < 300; round++) {
        TmScope *scratch = tm_scope_child(scope);
        Index *index = make_index(scratch, TM_LOG_TFIDF, 200, 10000);
        TmRunRows *rows = &index->rows[random_below(&seed, index->run_count)];
        for (int i = 0; i < 3; i++)
            rows->rows.bytes.items[random_below(&seed, (int32_t)rows->rows.bytes.count)] =
                (char)random_bits(&seed);
        TmRow queries[8];
        for (int32_t i = 0; i < 8; i++)
            queries[i] = tm_csr_row(&index->vectors, i);
        TmStatus statuses[] = {search(index, &(TmIndexSearch){queries, round % 2 ? 8 : 2, 1,
                                                              ALL_THE_ROOM, ignore_candidates}),
                               TM_OK};
        statuses[1] = merge(index, 0, index->run_count);
        for (int i = 0; i < 2; i++) {
            CHECK(statuses[i] == TM_OK || statuses[i] == TM_BAD_INPUT);
            refusals += statuses[i] == TM_BAD_INPUT;
        }
        tm_scope_destroy(scratch);
    }
    CHECK(refusals > 50);
}
