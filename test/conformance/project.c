#include <math.h>
#include <string.h>

#include "conformance/topic_matrices.h"

static TmProjectRequest request_for(TmScope *scope, Dense v, Dense h)
{
    TmProjectRequest request = {sparse_form(scope, v), h.columns, h.values, NULL};
    CHECK_OK(tm_topic_gram(scope, h.values, h.rows, h.columns, &request.gram));
    return request;
}

/* Also checks that the device gives the CPU's bits. */
static TmProjection project(TmScope *scope, Dense v, Dense h)
{
    TmProjectRequest request = request_for(scope, v, h);
    TmProjection actual, expected;
    CHECK_OK(device->project(scope, &request, &actual));
    CHECK_OK(tm_project(scope, &request, &expected));
    CHECK(same_bits((Dense){v.rows, h.columns, actual.w}, (Dense){v.rows, h.columns, expected.w}));
    CHECK(same_bits((Dense){v.rows, 1, actual.explained}, (Dense){v.rows, 1, expected.explained}));
    return actual;
}

/* At the optimum, what is left of a row overlaps no topic in use, and no other one positively. */
static void check_optimal(TmScope *scope, Dense v, Dense h)
{
    TmProjection projection = project(scope, v, h);
    Dense w = {v.rows, h.columns, projection.w}, fitted = product_matrix(scope, w, h);
    for (int32_t row = 0; row < v.rows; row++) {
        double length = frobenius_norm((Dense){1, v.columns, dense_row(v, row)});
        for (int32_t topic = 0; topic < h.columns; topic++) {
            double slope = 0, squares = 0, weight = dense_row(w, row)[topic];
            for (int32_t term = 0; term < v.columns; term++) {
                double share = dense_row(h, term)[topic];
                slope += share * ((double)dense_row(v, row)[term] - dense_row(fitted, row)[term]);
                squares += share * share;
            }
            CHECK(weight >= 0 && (weight == 0 || (squares > 0 && length > 0)));
            CHECK_NEAR(weight > 0 ? slope : fmax(slope, 0), 0, 1e-6 * length * sqrt(squares));
        }
        double explained = length > 0 ? 1 - squared_row_error(v, w, h, row) / length / length : 0;
        CHECK_NEAR(projection.explained[row], explained, 1e-6);
    }
}

TEST(project_finds_the_optimum)
{
    static const int32_t topic_counts[] = {1, 2, 7, 20, 32, 33, 100};
    Dense v = zipfian_matrix(scope, 150, 300, 1);
    for (size_t i = 0; i < TM_LENGTH(topic_counts); i++) {
        check_optimal(scope, v, random_matrix(scope, 300, topic_counts[i], 0.1, i));
        check_optimal(scope, v, random_matrix(scope, 300, topic_counts[i], 1, i));
    }
}

TEST(project_takes_the_most_topics)
{
    check_optimal(scope, random_matrix(scope, 5, 400, 0.2, 2),
                  random_matrix(scope, 400, TM_MAX_TOPICS, 0.05, 3));
}

TEST(project_recovers_planted_weights)
{
    Dense w = random_matrix(scope, 60, 25, 0.5, 4), h = random_matrix(scope, 200, 25, 1, 5);
    TmProjection projection = project(scope, product_matrix(scope, w, h), h);
    for (size_t i = 0; i < dense_size(w); i++)
        CHECK_NEAR(projection.w[i], w.values[i], 2e-5);
    for (int32_t row = 0; row < w.rows; row++)
        CHECK(projection.explained[row] > 0.999999 && projection.explained[row] <= 1);
}

TEST(project_takes_empty_and_repeated_topics_and_empty_rows)
{
    Dense v = random_matrix(scope, 40, 30, 0.05, 6), h = random_matrix(scope, 30, 40, 0.4, 7);
    for (int32_t term = 0; term < h.rows; term++) {
        float *weights = dense_row(h, term);
        weights[0] = 0;
        weights[35] = weights[3] = weights[2] = weights[1];
    }
    check_optimal(scope, v, h);
    check_optimal(scope, v, zero_matrix(scope, 30, 3));
    check_optimal(scope, zero_matrix(scope, 0, 30), h);
    check_optimal(scope, zero_matrix(scope, 4, 0), zero_matrix(scope, 0, 3));
}

TEST(project_takes_any_scale)
{
    Dense v = random_matrix(scope, 10, 50, 0.3, 8), h = random_matrix(scope, 50, 6, 0.5, 9);
    check_optimal(scope, scaled_matrix(scope, v, 1e38), scaled_matrix(scope, h, 1e15));
    check_optimal(scope, scaled_matrix(scope, v, 1e-30), scaled_matrix(scope, h, 1e-15));
    TmProjection beyond =
        project(scope, scaled_matrix(scope, v, 1e38), scaled_matrix(scope, h, 1e-9));
    for (int32_t i = 0; i < 10 * 6; i++)
        CHECK(isfinite(beyond.w[i]));
}

TEST(project_gives_a_row_the_same_bits_in_any_batch)
{
    Dense v = zipfian_matrix(scope, 1500, 200, 10), h = random_matrix(scope, 200, 12, 0.3, 11);
    limit_device_memory(64 << 10);
    TmProjection all = project(scope, v, h);
    limit_device_memory(0);
    for (int32_t row = 0; row < v.rows; row += 107) {
        TmProjection alone = project(scope, (Dense){1, v.columns, dense_row(v, row)}, h);
        CHECK(same_bits((Dense){1, 12, alone.w}, (Dense){1, 12, all.w + (size_t)row * 12}));
        CHECK(alone.explained[0] == all.explained[row]);
    }
}

TEST(project_refuses_bad_requests)
{
    Dense h = random_matrix(scope, 5, 3, 1, 12);
    TmProjectRequest request = request_for(scope, random_matrix(scope, 4, 5, 1, 13), h);
    TmProjection projection;
    float *gram;
    CHECK_EQUAL(tm_topic_gram(scope, scaled_matrix(scope, h, 1e30).values, 5, 3, &gram),
                TM_BAD_INPUT);
    h.values[2] = NAN;
    CHECK_EQUAL(device->project(scope, &request, &projection), TM_BAD_INPUT);
    CHECK(strstr(tm_failure(scope), "H holds") != NULL);
    request.topics = 0;
    CHECK_EQUAL(device->project(scope, &request, &projection), TM_BAD_INPUT);
    CHECK(strstr(tm_failure(scope), "topics") != NULL);
}
