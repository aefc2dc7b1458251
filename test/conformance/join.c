/* The join against brute force, which multiplies every query with every row. */
#include <math.h>
#include <stdlib.h>

#include "conformance/conformance.h"

#define MEGABYTE ((size_t)1 << 20)

typedef struct Corpus {
    int32_t rows;
    int32_t columns;
    int32_t length;  /* of a row, at most; some are empty */
    int32_t themes;  /* rows of one theme share about half their terms */
    bool raw_counts; /* frequent terms weigh as much as rare ones, as stop words do in plain tf */
} Corpus;

typedef struct Builder {
    TmScope *scope;
    TM_LIST(int64_t) starts;
    TM_LIST(int32_t) indices;
    TM_LIST(float) values;
} Builder;

static void end_row(Builder *builder)
{
    TmScope *scope = builder->scope;
    CHECK_OK(TM_APPEND(scope, builder->starts, (int64_t)builder->indices.count));
}

static Builder new_builder(TmScope *scope)
{
    Builder builder = {.scope = scope};
    end_row(&builder);
    return builder;
}

static void add_cell(Builder *builder, int32_t column, float value)
{
    TmScope *scope = builder->scope;
    CHECK_OK(TM_APPEND(scope, builder->indices, column));
    CHECK_OK(TM_APPEND(scope, builder->values, value));
}

static TmVectors built_vectors(const Builder *builder, int32_t columns)
{
    TmScope *scope = builder->scope;
    TmCsr matrix = {(int32_t)builder->starts.count - 1, columns, builder->starts.items,
                    builder->indices.items, builder->values.items};
    TmVectors vectors;
    CHECK_OK(tm_vectors_of(scope, &matrix, &vectors));
    return vectors;
}

static int by_column(const void *one, const void *other)
{
    return *(const int32_t *)one - *(const int32_t *)other;
}

/* Terms are drawn by Zipf's law. */
static void add_corpus(Builder *builder, Corpus corpus)
{
    TmScope *scope = builder->scope;
    uint64_t seed = (uint64_t)corpus.rows;
    int32_t *terms;
    CHECK_OK(TM_NEW(scope, terms, corpus.length));
    for (int32_t row = 0; row < corpus.rows; row++) {
        uint64_t theme = (uint64_t)random_below(&seed, corpus.themes);
        int32_t length = random_below(&seed, corpus.length + 1);
        for (int32_t i = 0; i < length; i++)
            terms[i] = (int32_t)pow(corpus.columns, random_fraction(i % 2 ? &seed : &theme)) - 1;
        qsort(terms, (size_t)length, sizeof *terms, by_column);
        for (int32_t i = 0, count = 1; i < length; i++, count++) {
            if (i + 1 < length && terms[i + 1] == terms[i])
                continue;
            add_cell(builder, terms[i],
                     (float)count * (corpus.raw_counts ? 1 : logf((float)terms[i] + 1.5F)));
            count = 0;
        }
        end_row(builder);
    }
}

static TmVectors vectors_of(TmScope *scope, Corpus corpus)
{
    Builder builder = new_builder(scope);
    add_corpus(&builder, corpus);
    return built_vectors(&builder, corpus.columns);
}

/* Rows that share 12 terms and have one of their own, so that most similarities tie. */
static TmVectors flood_of(TmScope *scope, int32_t rows)
{
    Builder builder = new_builder(scope);
    for (int32_t row = 0; row < rows; row++) {
        for (int32_t column = 0; column < 12; column++)
            add_cell(&builder, column, (float)(1 + column % 3));
        int32_t own_count = 3 - 3 * row / rows;
        add_cell(&builder, 12 + row, (float)own_count);
        end_row(&builder);
    }
    return built_vectors(&builder, 12 + rows);
}

typedef struct Neighbor {
    int32_t row;
    int32_t similarity;
} Neighbor;

static int by_rank(const void *one, const void *other)
{
    const Neighbor *a = one, *b = other;
    return a->similarity != b->similarity ? b->similarity - a->similarity : a->row - b->row;
}

/* `dense` has a zero for each column. Returns the number of neighbors. */
static int32_t brute_force(const TmJoinRequest *request, int32_t query, uint32_t *dense,
                           Neighbor *found)
{
    const TmVectors *vectors = &request->vectors;
    for (int64_t cell = vectors->starts[query]; cell < vectors->starts[query + 1]; cell++)
        dense[vectors->indices[cell]] = vectors->weights[cell];
    int32_t count = 0;
    int32_t end = request->earlier_only ? query : vectors->rows;
    for (int32_t row = 0; row < (request->partners != 0 ? request->partners : end); row++) {
        uint64_t sum = 0;
        for (int64_t cell = vectors->starts[row]; cell < vectors->starts[row + 1]; cell++)
            sum += (uint64_t)dense[vectors->indices[cell]] * vectors->weights[cell];
        if (row != query && tm_round_similarity(sum) >= request->threshold)
            found[count++] = (Neighbor){row, tm_round_similarity(sum)};
    }
    for (int64_t cell = vectors->starts[query]; cell < vectors->starts[query + 1]; cell++)
        dense[vectors->indices[cell]] = 0;
    qsort(found, (size_t)count, sizeof *found, by_rank);
    return request->max_neighbors != 0 ? TM_MIN(count, request->max_neighbors) : count;
}

/* Checks the list of every `stride`th query, from the last. Returns the number of pairs. */
static int64_t check_sample(TmScope *scope, TmJoinRequest request, int32_t stride)
{
    TmNeighbors neighbors;
    uint32_t *dense;
    Neighbor *found;
    CHECK_OK(device->join(scope, &request, &neighbors));
    CHECK_OK(TM_NEW_ZEROED(scope, dense, request.vectors.columns));
    CHECK_OK(TM_NEW(scope, found, request.vectors.rows));
    CHECK_EQUAL(neighbors.starts[0], 0);
    for (int32_t query = request.vectors.rows - 1; query >= request.first_query; query -= stride) {
        const int64_t *start = &neighbors.starts[query - request.first_query];
        int32_t count = brute_force(&request, query, dense, found);
        CHECK_EQUAL(start[1] - start[0], count);
        for (int32_t i = 0; i < count; i++) {
            CHECK_EQUAL(neighbors.rows[*start + i], found[i].row);
            CHECK_EQUAL(neighbors.similarities[*start + i], found[i].similarity);
        }
    }
    return neighbors.starts[request.vectors.rows - request.first_query];
}

static int64_t check_join(TmScope *scope, TmJoinRequest request)
{
    return check_sample(scope, request, 1);
}

TEST(join_with_every_option)
{
    static const TmSimilarity thresholds[] = {1, 6000, 19661, 50000, TM_SIMILARITY_ONE};
    static const int32_t caps[] = {0, 1, 7, INT32_MAX};
    for (int raw = 0; raw < 2; raw++) {
        TmVectors vectors = vectors_of(scope, (Corpus){260, 3000, 50, 20, raw});
        for (size_t t = 0; t < TM_LENGTH(thresholds); t++)
            for (size_t c = 0; c < TM_LENGTH(caps); c++)
                for (int option = 0; option < 6; option++)
                    check_join(scope, (TmJoinRequest){vectors, option < 2 ? 0 : 201, caps[c],
                                                      thresholds[t], option % 2, option / 4 * 150});
    }
}

TEST(join_of_documents_with_frequent_terms)
{
    for (int raw = 0; raw < 2; raw++) {
        TmVectors vectors = vectors_of(scope, (Corpus){1500, 50000, 200, 100, raw});
        CHECK(check_join(scope, (TmJoinRequest){vectors, 0, 0, 19661, true}) > 1000);
        CHECK(check_join(scope, (TmJoinRequest){vectors, 0, 5, 32768, false}) > 1000);
    }
}

TEST(join_of_short_rows_among_long_ones)
{
    Builder builder = new_builder(scope);
    add_corpus(&builder, (Corpus){150, 50000, 5000, 10, false});
    add_corpus(&builder, (Corpus){300, 50000, 10, 10, false});
    add_corpus(&builder, (Corpus){151, 50000, 5000, 10, false});
    TmVectors vectors = built_vectors(&builder, 50000);
    for (int32_t threshold = 6000; threshold < TM_SIMILARITY_ONE; threshold += 14000) {
        CHECK(check_join(scope, (TmJoinRequest){vectors, 0, 0, threshold, true}) > 0);
        CHECK(check_join(scope, (TmJoinRequest){vectors, 0, 3, threshold, false}) > 0);
    }
}

TEST(join_of_nothing)
{
    Builder builder = new_builder(scope);
    for (int rows = 0; rows < 3; rows++, end_row(&builder))
        CHECK_EQUAL(check_join(scope, (TmJoinRequest){built_vectors(&builder, 0), .threshold = 1}),
                    0);
    TmVectors vectors = flood_of(scope, 10);
    CHECK_EQUAL(check_join(scope, (TmJoinRequest){vectors, 10, .threshold = 1}), 0);
    CHECK_EQUAL(check_join(scope, (TmJoinRequest){flood_of(scope, 1), .threshold = 1}), 0);
}

TEST(join_keeps_a_cosine_equal_to_the_threshold)
{
    /* Each row has half of its terms in common with the next. */
    for (int32_t half = 1; half < 700; half = half * 3 + 1) {
        Builder builder = new_builder(scope);
        for (int32_t row = 0; row < 10; row++, end_row(&builder))
            for (int32_t i = 0; i < 2 * half; i++)
                add_cell(&builder, row * half + i, 1);
        TmJoinRequest request = {built_vectors(&builder, 11 * half), 0, 0, tm_threshold_steps(0.5),
                                 true};
        CHECK_EQUAL(check_join(scope, request), 9);
        request.threshold++;
        CHECK_EQUAL(check_join(scope, request), 0);
    }
}

TEST(join_at_thresholds_that_pairs_just_reach)
{
    TmVectors vectors = vectors_of(scope, (Corpus){200, 2000, 300, 5, false});
    TmNeighbors all;
    CHECK_OK(device->join(scope, &(TmJoinRequest){vectors, 0, 0, 1, true}, &all));
    int64_t pairs = all.starts[vectors.rows];
    for (int64_t pair = 0; pair < pairs; pair += pairs / 30)
        CHECK(check_join(scope, (TmJoinRequest){vectors, 0, 0, all.similarities[pair], true}) > 0);
}

TEST(join_breaks_ties_at_the_cap_by_row)
{
    TmVectors vectors = flood_of(scope, 300);
    CHECK_EQUAL(check_join(scope, (TmJoinRequest){vectors, 0, 64, 19661, false}), 300 * 64);
    CHECK_EQUAL(check_join(scope, (TmJoinRequest){vectors, 0, 298, 19661, false}), 300 * 298);
    CHECK_EQUAL(check_join(scope, (TmJoinRequest){vectors, 0, 299, 19661, false}), 300 * 299);
    CHECK_EQUAL(check_join(scope, (TmJoinRequest){vectors, 100, 2, 19661, true}), 200 * 2);
}

TEST(join_of_long_rows)
{
    enum {
        LONG = 200000
    };
    Builder builder = new_builder(scope);
    add_corpus(&builder, (Corpus){30, LONG, 100, 3, false});
    /* Two equal rows, and enough others to pass the cells of a tile. */
    for (int32_t row = 0; row < 24; row++, end_row(&builder))
        for (int32_t column = row / 2 * 100; column < LONG; column++)
            add_cell(&builder, column, row < 2 ? 1 : (float)(1 + column % row));
    add_corpus(&builder, (Corpus){31, LONG, 100, 3, false});
    TmVectors vectors = built_vectors(&builder, LONG);
    CHECK(check_join(scope, (TmJoinRequest){vectors, 0, 0, 1, false}) > 2000);
    TmNeighbors equal;
    CHECK_OK(device->join(scope, &(TmJoinRequest){vectors, 0, 0, TM_SIMILARITY_ONE, true}, &equal));
    CHECK_EQUAL(equal.starts[32] - equal.starts[31], 1);
    CHECK_EQUAL(equal.rows[equal.starts[31]], 30);
}

TEST(join_across_tiles)
{
#ifdef __SANITIZE_THREAD__
    /* Larger ones would take minutes, and their threads do the same. */
    static const int32_t sizes[] = {8193};
#else
    /* Around a tile on the GPU, a tile on the CPU, and a launch. */
    static const int32_t sizes[] = {10240, 10241, 16383, 16384, 16385, 21000};
#endif
    for (size_t i = 0; i < TM_LENGTH(sizes); i++) {
        TmVectors vectors = vectors_of(scope, (Corpus){sizes[i], 30000, 16, 2000, false});
        CHECK(check_sample(scope, (TmJoinRequest){vectors, 0, 0, 26000, true}, 97) > 1000);
        CHECK(check_sample(scope, (TmJoinRequest){vectors, 0, 3, 19661, false}, 97) > 1000);
        CHECK(check_sample(scope, (TmJoinRequest){vectors, 500, 3, 19661, false}, 97) > 1000);
        CHECK(check_sample(scope, (TmJoinRequest){vectors, 500, 2, 19661, false, 400}, 97) > 100);
        CHECK(check_join(scope, (TmJoinRequest){vectors, sizes[i] - 33, 0, 19661, false}) > 0);
    }
}

/* Many threads then replace entries of one list at once. The GPU keeps lists of up to 256 apart. */
TEST(join_of_a_flood_with_caps_of_any_width)
{
    static const int32_t caps[] = {1, 33, 256, 257};
    TmVectors flood = flood_of(scope, 1200);
    for (size_t i = 0; i < TM_LENGTH(caps); i++) {
        CHECK_EQUAL(check_join(scope, (TmJoinRequest){flood, 0, caps[i], 19661, false}),
                    1200 * caps[i]);
        CHECK_EQUAL(check_join(scope, (TmJoinRequest){flood, 500, caps[i], 19661, false}),
                    700 * caps[i]);
    }
}

TEST(join_in_little_device_memory)
{
    TmVectors documents = vectors_of(scope, (Corpus){6000, 20000, 100, 300, false});
    TmVectors flood = flood_of(scope, 1500);
    for (size_t bytes = MEGABYTE; bytes <= 8 * MEGABYTE; bytes *= 8) {
        limit_device_memory(bytes);
        check_sample(scope, (TmJoinRequest){documents, 0, 0, 19661, true}, 61);
        check_sample(scope, (TmJoinRequest){documents, 1000, 10, 10000, false}, 61);
        CHECK_EQUAL(check_sample(scope, (TmJoinRequest){flood, 0, 20, 19661, false}, 7), 1500 * 20);
        CHECK_EQUAL(check_sample(scope, (TmJoinRequest){flood, 0, 0, 19661, true}, 7),
                    1500 * 1499 / 2);
    }
    /* The columns take most of it, and leave no room for all the lists. */
    limit_device_memory(MEGABYTE);
    TmVectors wide = vectors_of(scope, (Corpus){600, 200000, 20, 30, false});
    CHECK(check_join(scope, (TmJoinRequest){wide, 0, 64, 19661, false}) > 600);
    limit_device_memory(0);
}

TEST(join_of_a_flood_needs_memory_only_for_the_cap)
{
    /* All its pairs would take 150 MB. */
    TmJoinRequest request = {flood_of(scope, 5000), 0, 64, 19661, false};
    tm_scope_configure(scope, &(TmScopeOptions){.memory_limit = 12 * MEGABYTE, .threads = 3});
    CHECK_EQUAL(check_sample(scope, request, 101), 5000 * 64);

    TmNeighbors neighbors;
    request.max_neighbors = 0;
    CHECK_EQUAL(device->join(scope, &request, &neighbors), TM_MEMORY_LIMIT);
}

static bool always(void *owner)
{
    return true;
}

TEST(join_stops_when_asked)
{
    TmJoinRequest request = {flood_of(scope, 3000), 0, 64, 19661, false};
    TmNeighbors neighbors;
    tm_scope_configure(scope, &(TmScopeOptions){.threads = 3, .should_stop = always});
    CHECK_EQUAL(device->join(scope, &request, &neighbors), TM_STOPPED);
}
