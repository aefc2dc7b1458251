/* The nearest operation against brute force, which sorts all the other rows for each row. */
#include <stdatomic.h>
#include <string.h>

#include "conformance/conformance.h"
#include "harness/embeddings.h"

#define KILOBYTE ((size_t)1 << 10)

static TmNearest check_sample(TmScope *scope, TmNearestRequest request, int32_t stride)
{
    TmNearest nearest;
    CHECK_OK(device->nearest(scope, &request, &nearest));
    check_nearest(scope, &request, nearest, stride);
    return nearest;
}

static void check_search(TmScope *scope, TmNearestRequest request)
{
    check_sample(scope, request, 1);
}

static void check_same(const TmNearestRequest *request, TmNearest one, TmNearest other)
{
    size_t bytes = (size_t)request->rows * request->neighbors * sizeof(int32_t);
    CHECK(memcmp(one.rows, other.rows, bytes) == 0);
    CHECK(memcmp(one.products, other.products, bytes) == 0);
}

TEST(nearest_finds_any_number_of_neighbors)
{
    for (int32_t neighbors = 1; neighbors <= TM_MAX_NEAREST; neighbors++)
        check_search(scope, random_embeddings(scope, 140 + neighbors, 24, neighbors, -128, 127));
}

TEST(nearest_takes_any_dimensions)
{
    static const int32_t dimensions[] = {1, 2, 3, 5, 31, 32, 33, 127, 128, 129, 384, 385, 1001};
    for (size_t i = 0; i < TM_LENGTH(dimensions); i++)
        check_search(scope, random_embeddings(scope, 150, dimensions[i], 15, -128, 127));
}

TEST(nearest_takes_any_number_of_rows)
{
    /* Around the panels, strips and blocks of the CPU, and the tiles of the GPU. */
    static const int32_t sizes[] = {47, 48, 49, 127, 128, 129, 255, 256, 257, 385, 1536, 1537};
    for (size_t i = 0; i < TM_LENGTH(sizes); i++)
        check_sample(scope, random_embeddings(scope, sizes[i], 20, 15, -128, 127),
                     1 + sizes[i] / 500);
}

TEST(nearest_ends_the_lists_of_few_rows)
{
    for (int32_t rows = 0; rows <= TM_MAX_NEAREST + 2; rows++) {
        check_search(scope, random_embeddings(scope, rows, 7, 1, -128, 127));
        check_search(scope, random_embeddings(scope, rows, 7, TM_MAX_NEAREST, -128, 127));
    }
}

TEST(nearest_breaks_ties_by_row)
{
    check_search(scope, random_embeddings(scope, 700, 3, 15, -1, 1));
    check_search(scope, random_embeddings(scope, 700, 40, 16, 0, 1));
}

TEST(nearest_of_equal_rows_are_the_first)
{
    static const int values[] = {0, 5, -128};
    for (size_t i = 0; i < TM_LENGTH(values); i++)
        check_search(scope, random_embeddings(scope, 300, 33, 15, values[i], values[i]));
}

TEST(nearest_is_exact_at_the_extremes)
{
    check_search(scope, extreme_embeddings(scope, 17, TM_MAX_DIMENSIONS, 16));
    check_sample(scope, extreme_embeddings(scope, 140, TM_MAX_DIMENSIONS - 1, 16), 23);
    check_search(scope, extreme_embeddings(scope, 200, 6, 16));
}

/* The zeros that fill up a device's last tile would beat them. */
TEST(nearest_keeps_negative_products)
{
    TmNearestRequest request = random_embeddings(scope, 131, 9, 15, 1, 127);
    memset(request.values + 70 * 9, -100, 9);
    CHECK(check_sample(scope, request, 1).products[70 * 15] < 0);
}

TEST(nearest_when_each_row_beats_those_before)
{
    TmNearestRequest request = random_embeddings(scope, 500, 4, 16, 0, 0);
    for (int32_t i = 0; i < 500 * 4; i++)
        request.values[i] = (int8_t)((i / 4 + i % 4) / 4);
    check_search(scope, request);
}

TEST(nearest_is_the_same_on_any_number_of_threads)
{
    TmNearestRequest request = random_embeddings(scope, 3001, 60, 15, -2, 2);
    TmNearest alone;
    tm_scope_configure(scope, &(TmScopeOptions){.threads = 1});
    CHECK_OK(tm_nearest(scope, &request, &alone));
    for (int threads = 2; threads <= 5; threads += 3) {
        tm_scope_configure(scope, &(TmScopeOptions){.threads = threads});
        check_same(&request, check_sample(scope, request, 97), alone);
    }
}

TEST(nearest_across_launches)
{
    /* A GPU's launch is so much work that the CPU would take minutes under a sanitizer. */
    int32_t rows = device_is_gpu ? 70001 : 2001;
    TmNearestRequest request = random_embeddings(scope, rows, 260, 15, -9, 9);
    TmNearest expected;
    tm_scope_configure(scope, &(TmScopeOptions){.threads = 8});
    CHECK_OK(tm_nearest(scope, &request, &expected));
    check_same(&request, check_sample(scope, request, rows / 10), expected);
}

TEST(nearest_in_little_device_memory)
{
    TmNearestRequest request = random_embeddings(scope, 1700, 50, 15, -2, 2);
    TmNearest whole = check_sample(scope, request, 13);
    for (size_t bytes = 256 * KILOBYTE; bytes <= 1024 * KILOBYTE; bytes *= 2) {
        limit_device_memory(bytes);
        check_same(&request, check_sample(scope, request, 401), whole);
    }
    limit_device_memory(KILOBYTE);
    CHECK_EQUAL(device->nearest(scope, &request, &whole), device_is_gpu ? TM_NO_MEMORY : TM_OK);
    CHECK(!device_is_gpu || strstr(tm_failure(scope), "kB allowed") != NULL);
}

TEST(nearest_needs_no_memory_for_all_pairs)
{
    /* They would take 64 MB. */
    TmNearestRequest request = random_embeddings(scope, 4000, 8, 15, -128, 127);
    tm_scope_configure(scope, &(TmScopeOptions){.memory_limit = 2048 * KILOBYTE, .threads = 3});
    TmNearest nearest = check_sample(scope, request, 101);

    size_t too_little = tm_scope_bytes(scope) + 100 * KILOBYTE;
    tm_scope_configure(scope, &(TmScopeOptions){.memory_limit = too_little});
    CHECK_EQUAL(device->nearest(scope, &request, &nearest), TM_MEMORY_LIMIT);
}

TEST(nearest_refuses_bad_requests)
{
    int8_t *values = random_embeddings(scope, 2, TM_MAX_DIMENSIONS + 1, 1, 0, 1).values;
    const struct {
        TmNearestRequest request;
        const char *cause;
    } cases[] = {{{-1, 4, 1, values}, "rows"},
                 {{2, 0, 1, values}, "dimensions"},
                 {{2, TM_MAX_DIMENSIONS + 1, 1, values}, "dimensions"},
                 {{2, 4, 0, values}, "neighbors"},
                 {{2, 4, TM_MAX_NEAREST + 1, values}, "neighbors"}};
    for (size_t i = 0; i < TM_LENGTH(cases); i++) {
        TmNearest nearest;
        CHECK_EQUAL(device->nearest(scope, &cases[i].request, &nearest), TM_BAD_INPUT);
        CHECK(strstr(tm_failure(scope), cases[i].cause) != NULL);
    }
}

static bool after_the_first_check(void *checks)
{
    return atomic_fetch_add((atomic_int *)checks, 1) > 0;
}

TEST(nearest_stops_when_asked)
{
    TmNearestRequest request = random_embeddings(scope, 20000, 64, 15, -128, 127);
    TmNearest nearest;
    atomic_int checks = 0;
    tm_scope_configure(
        scope, &(TmScopeOptions){.threads = 3, .should_stop = after_the_first_check, &checks});
    CHECK_EQUAL(device->nearest(scope, &request, &nearest), TM_STOPPED);
}
