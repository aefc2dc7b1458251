#include <math.h>
#include <string.h>

#include "conformance/topic_matrices.h"
#include "core/base/clock.h"

typedef struct Options {
    int32_t topics;
    TmSolver solver;
    int32_t iterations;
    double tolerance;
    bool dense;
    Dense w; /* the start, if it has values */
    Dense h;
} Options;

typedef struct Result {
    Dense w;
    Dense h;
    int32_t iterations;
    double error;
} Result;

/* Both solvers, on sparse and on dense input. */
#define FORMS 4

static Options form(int number, int32_t topics, int32_t iterations)
{
    return (Options){topics, number % 2 ? TM_SOLVER_MU : TM_SOLVER_HALS, iterations,
                     .dense = number >= 2};
}

static Options with_start(TmScope *scope, Options options, Dense v)
{
    double scale = 1 / sqrt(options.topics);
    options.w = scaled_matrix(scope, random_matrix(scope, v.rows, options.topics, 0.9, 11), scale);
    options.h =
        scaled_matrix(scope, random_matrix(scope, v.columns, options.topics, 0.9, 12), scale);
    return options;
}

static TmFactorizeRequest request_for(TmScope *scope, Dense v, Options options)
{
    return (TmFactorizeRequest){
        options.dense ? (TmCsr){v.rows, v.columns} : sparse_form(scope, v),
        options.dense ? v.values : NULL,
        options.topics,
        options.solver,
        options.iterations,
        options.tolerance,
        options.w.values,
        options.h.values,
    };
}

static void check_weights(Dense factor)
{
    for (size_t i = 0; i < dense_size(factor); i++)
        CHECK_THAT(factor.values[i] >= 0 && isfinite(factor.values[i]), "a weight is %g",
                   factor.values[i]);
}

/* Also checks what holds for every result: its weights are valid, and its error is true. */
static Result factorize(TmScope *scope, Dense v, Options options)
{
    TmFactorizeRequest request = request_for(scope, v, options);
    TmFactors factors;
    CHECK_OK(device->factorize(scope, &request, &factors));
    Result result = {{v.rows, options.topics, factors.w},
                     {v.columns, options.topics, factors.h},
                     factors.iterations,
                     factors.error};
    check_weights(result.w);
    check_weights(result.h);
    double squares = 0;
    for (int32_t row = 0; row < v.rows; row++)
        squares += squared_row_error(v, result.w, result.h, row);
    CHECK_NEAR(result.error, sqrt(squares), 1e-7 * (frobenius_norm(v) + sqrt(squares)));
    return result;
}

static void check_close(Dense actual, Dense expected, double share)
{
    double squares = 0;
    for (size_t i = 0; i < dense_size(expected); i++)
        squares += pow((double)actual.values[i] - expected.values[i], 2);
    CHECK_NEAR(sqrt(squares), 0, share * frobenius_norm(expected));
}

/* One row's update, as the textbook has it. */
static void update_row(TmSolver solver, double relaxation, int32_t topics, const double *gram,
                       const double *products, float *weights)
{
    float old[TM_MAX_TOPICS];
    memcpy(old, weights, topics * sizeof *old);
    for (int32_t i = 0; i < topics; i++) {
        double fitted = 0, squared_length = gram[i * topics + i];
        for (int32_t j = 0; j < topics; j++)
            fitted += gram[i * topics + j] * (solver == TM_SOLVER_MU ? old[j] : weights[j]);
        if (solver == TM_SOLVER_MU)
            weights[i] = fitted > 0 ? (float)(old[i] * products[i] / fitted) : 0;
        else if (squared_length > 0)
            weights[i] =
                (float)fmax(0, old[i] + relaxation * (products[i] - fitted) / squared_length);
    }
}

static void update_factor(TmScope *scope, TmSolver solver, double relaxation, Dense v,
                          bool of_terms, Dense fixed, Dense factor)
{
    int32_t topics = factor.columns;
    double *gram;
    CHECK_OK(TM_NEW_ZEROED(scope, gram, topics * topics));
    for (int32_t row = 0; row < fixed.rows; row++)
        for (int32_t i = 0; i < topics; i++)
            for (int32_t j = 0; j < topics; j++)
                gram[i * topics + j] += (double)dense_row(fixed, row)[i] * dense_row(fixed, row)[j];
    for (int32_t row = 0; row < factor.rows; row++) {
        double products[TM_MAX_TOPICS] = {0};
        for (int32_t other = 0; other < fixed.rows; other++) {
            double value = of_terms ? dense_row(v, other)[row] : dense_row(v, row)[other];
            for (int32_t i = 0; value != 0 && i < topics; i++)
                products[i] += value * dense_row(fixed, other)[i];
        }
        update_row(solver, relaxation, topics, gram, products, dense_row(factor, row));
    }
}

static void check_updates(TmScope *scope, Dense v, Options options)
{
    Result result = factorize(scope, v, options);
    Dense w = scaled_matrix(scope, options.w, 1), h = scaled_matrix(scope, options.h, 1);
    for (int32_t i = 0; i < options.iterations; i++) {
        static const double relaxations[] = {1, 1, 1, 1 + 1 / 5.0, 1 + 2 / 6.0};
        update_factor(scope, options.solver, relaxations[i], v, false, h, w);
        update_factor(scope, options.solver, relaxations[i], v, true, w, h);
    }
    CHECK_EQUAL(result.iterations, options.iterations);
    if (options.solver == TM_SOLVER_MU) {
        check_close(result.w, w, 1e-5);
        check_close(result.h, h, 1e-5);
    }
    /* HALS may lose a topic on the way, whose remains in one factor mean nothing. */
    check_close(product_matrix(scope, result.w, result.h), product_matrix(scope, w, h), 2e-4);
}

TEST(factorize_follows_the_textbook_updates)
{
    static const int32_t topic_counts[] = {1, 3, 8, 9, 20, 32, 33, 41, 50, 64, 70, 137};
    Dense v = random_matrix(scope, 301, 263, 0.3, 1);
    for (size_t i = 0; i < TM_LENGTH(topic_counts); i++)
        for (int number = 0; number < FORMS; number++)
            check_updates(scope, v, with_start(scope, form(number, topic_counts[i], 5), v));
}

TEST(factorize_takes_long_and_short_rows)
{
    Dense v = zipfian_matrix(scope, 2500, 1300, 2);
    for (int number = 0; number < FORMS; number++)
        check_updates(scope, v, with_start(scope, form(number, 10, 2), v));
}

TEST(factorize_takes_the_most_topics)
{
    Dense v = random_matrix(scope, 45, 60, 0.5, 3);
    check_updates(scope, v, with_start(scope, form(1, TM_MAX_TOPICS, 2), v));
    for (int number = 0; number < FORMS; number++) {
        Result result = factorize(scope, v, form(number, TM_MAX_TOPICS, 5));
        CHECK(result.error < 0.6 * frobenius_norm(v));
    }
}

/* Each topic has its own documents and terms, and is weaker than the one before. */
static Dense separate_topics(TmScope *scope, int32_t rows, int32_t topics, uint64_t seed)
{
    Dense factor = zero_matrix(scope, rows, topics);
    for (int32_t row = 0; row < rows; row++)
        dense_row(factor, row)[row % topics] =
            (float)((1 + random_fraction(&seed) / 8) * pow(0.93, row % topics));
    return factor;
}

TEST(factorize_starts_from_the_singular_vectors)
{
    for (int tall = 0; tall < 2; tall++) {
        Dense w = separate_topics(scope, tall ? 400 : 200, 40, 4);
        Dense h = separate_topics(scope, tall ? 200 : 400, 40, 5);
        Dense v = product_matrix(scope, w, h);
        CHECK(factorize(scope, v, form(0, 40, 0)).error < 1e-3 * frobenius_norm(v));

        /* With fewer topics, the best that can be done is to leave out the weakest. */
        double left_out = 0;
        for (int32_t row = 0; row < v.rows; row++)
            if (row % 40 >= 6)
                left_out += pow(frobenius_norm((Dense){1, v.columns, dense_row(v, row)}), 2);
        CHECK_NEAR(factorize(scope, v, form(2, 6, 0)).error, sqrt(left_out), 1e-4 * sqrt(left_out));
    }
}

TEST(factorize_recovers_planted_topics)
{
    Dense h = random_matrix(scope, 200, 6, 0.3, 7);
    Dense v = product_matrix(scope, random_matrix(scope, 300, 6, 0.3, 6), h);
    for (int number = 0; number < FORMS; number++) {
        Options options = form(number, 6, 200);
        double share = options.solver == TM_SOLVER_MU ? 1e-2 : 1e-5;
        Result result = factorize(scope, v, options);
        CHECK_NEAR(result.error, 0, share * frobenius_norm(v));
    }
}

TEST(factorize_stops_once_it_has_settled)
{
    Dense v = zipfian_matrix(scope, 300, 400, 8);
    for (int number = 0; number < 2; number++) {
        Options options = form(number, 4, 1500);
        Result full = factorize(scope, v, options);
        options.tolerance = 1e-4;
        Result settled = factorize(scope, v, options);
        options.tolerance = 1e-2;
        Result rough = factorize(scope, v, options);
        CHECK_EQUAL(full.iterations, 1500);
        CHECK(rough.iterations < settled.iterations && settled.iterations < full.iterations);
        CHECK(settled.error < rough.error);
        CHECK_NEAR(settled.error, full.error, 1e-4 * full.error);
    }
}

TEST(factorize_never_raises_the_error)
{
    Dense v = zipfian_matrix(scope, 120, 150, 21);
    for (int number = 0; number < 2; number++) {
        double error = INFINITY;
        for (int32_t iterations = 0; iterations < 30; iterations++) {
            double next = factorize(scope, v, form(number, 7, iterations)).error;
            CHECK_THAT(next <= error * (1 + 1e-7), "iteration %d raises it", iterations);
            error = next;
        }
    }
}

TEST(factorize_repeats_itself_with_any_number_of_threads)
{
    Dense v = zipfian_matrix(scope, 2100, 700, 9);
    for (int number = 0; number < FORMS; number++) {
        Options options = form(number, 12, 4);
        options.tolerance = 1e-4;
        tm_scope_configure(scope, &(TmScopeOptions){.threads = 1});
        Result one = factorize(scope, v, options);
        tm_scope_configure(scope, &(TmScopeOptions){.threads = 4});
        Result four = factorize(scope, v, options);
        CHECK(same_bits(one.w, four.w) && same_bits(one.h, four.h) && one.error == four.error);
    }
}

TEST(factorize_agrees_with_the_cpu_from_its_own_start)
{
    Dense v = zipfian_matrix(scope, 500, 700, 10);
    for (int number = 0; number < FORMS; number++) {
        Result result = factorize(scope, v, form(number, 5, 10));
        TmFactorizeRequest request = request_for(scope, v, form(number % 2, 5, 10));
        TmFactors expected;
        CHECK_OK(tm_factorize(scope, &request, &expected));
        check_close(result.w, (Dense){v.rows, 5, expected.w}, 1e-3);
        check_close(result.h, (Dense){v.columns, 5, expected.h}, 1e-3);
    }
}

TEST(factorize_works_in_pieces)
{
    Dense v = random_matrix(scope, 1500, 800, 0.15, 13);
    for (int number = 0; number < FORMS; number++) {
        Result whole = factorize(scope, v, form(number, 3, 3));
        limit_device_memory((size_t)5 << 20);
        Result pieces = factorize(scope, v, form(number, 3, 3));
        limit_device_memory(0);
        check_close(pieces.w, whole.w, 1e-3);
        check_close(pieces.h, whole.h, 1e-3);
    }
}

TEST(factorize_returns_a_given_start_unchanged)
{
    Dense v = random_matrix(scope, 30, 40, 0.5, 14);
    Options options = with_start(scope, form(0, 5, 0), v);
    options.w = scaled_matrix(scope, options.w, 1e30);
    for (int scale = 0; scale < 2; scale++) {
        Result result = factorize(scope, scaled_matrix(scope, v, scale), options);
        CHECK(same_bits(result.w, options.w) && same_bits(result.h, options.h));
        CHECK_EQUAL(result.iterations, 0);
    }
}

TEST(factorize_takes_empty_and_tiny_matrices)
{
    static const int32_t sizes[] = {0, 1, 2, 9};
    for (int number = 0; number < FORMS; number++)
        for (size_t i = 0; i < 16; i++) {
            Dense zeros = zero_matrix(scope, sizes[i / 4], sizes[i % 4]);
            Result nothing = factorize(scope, zeros, form(number, 3, 5));
            CHECK(frobenius_norm(nothing.w) == 0 && frobenius_norm(nothing.h) == 0);
            Dense v = random_matrix(scope, zeros.rows, zeros.columns, 1, i);
            CHECK(factorize(scope, v, form(number, 12, 20)).error <= 0.3 * frobenius_norm(v));
        }
}

TEST(factorize_leaves_topics_beyond_the_rank_empty)
{
    Dense w = zero_matrix(scope, 70, 1), h = random_matrix(scope, 50, 1, 0.7, 15);
    for (int32_t row = 1; row < w.rows; row++)
        w.values[row] = 1; /* identical rows, after an empty one */
    Dense v = product_matrix(scope, w, h);
    for (int number = 0; number < FORMS; number++) {
        Result result = factorize(scope, v, form(number, 5, 20));
        CHECK_NEAR(result.error, 0, 1e-5 * frobenius_norm(v));
        for (int32_t i = 0; i < w.rows * 5; i++)
            CHECK((result.w.values[i] > 1e-6) == (i >= 5 && i % 5 == 0));
    }
}

TEST(factorize_separates_equal_singular_values)
{
    Dense v = zero_matrix(scope, 6, 6);
    for (int32_t i = 0; i < 6; i++)
        dense_row(v, i)[i] = 1;
    for (int number = 0; number < FORMS; number++)
        CHECK_NEAR(factorize(scope, v, form(number, 6, 100)).error, 0, 1e-3);
}

TEST(factorize_takes_any_scale)
{
    static const double scales[] = {1e-40, 1e-30, 1e-3, 500, 1e20, 3e38};
    Dense v = random_matrix(scope, 40, 50, 0.4, 16);
    for (int number = 0; number < FORMS; number++) {
        double error = factorize(scope, v, form(number, 4, 8)).error;
        for (size_t i = 0; i < TM_LENGTH(scales); i++) {
            Result result =
                factorize(scope, scaled_matrix(scope, v, scales[i]), form(number, 4, 8));
            CHECK_NEAR(result.error / scales[i], error, 1e-4 * error);
        }
        Dense mixed = scaled_matrix(scope, v, 1e-30);
        mixed.values[7] = 1e38F;
        CHECK(factorize(scope, mixed, form(number, 4, 8)).error < 1e33);
    }
}

TEST(factorize_takes_zero_and_lopsided_starts)
{
    static const double scales[] = {0, 1e-30, 1, 1e38};
    Dense plain = random_matrix(scope, 20, 25, 0.6, 17);
    for (int number = 0; number < 2; number++)
        for (size_t i = 0; i < 48; i++) {
            double w_scale = scales[i % 4], h_scale = scales[i / 4 % 4];
            Dense v = scaled_matrix(scope, plain, scales[1 + i / 16]);
            Options options = with_start(scope, form(number, 3, 10), v);
            options.w = scaled_matrix(scope, options.w, w_scale);
            options.h = scaled_matrix(scope, options.h, h_scale);
            bool stuck = number == 1 ? w_scale * h_scale == 0 : w_scale + h_scale == 0;
            double share = factorize(scope, v, options).error / frobenius_norm(v);
            CHECK_THAT(stuck ? fabs(share - 1) < 1e-9 : share < 0.8, "case %zu leaves %g", i,
                       share);
        }
}

/* Rows that sum to about 1, with one hub that every row reaches. */
static Dense random_hop(TmScope *scope, int32_t rows, uint64_t seed)
{
    Dense hop = scaled_matrix(scope, random_matrix(scope, rows, rows, 8.0 / rows, seed), 0.25);
    for (int32_t row = 0; row < rows; row++)
        dense_row(hop, row)[3] = 0.05F;
    return hop;
}

static Dense hopped_matrix(TmScope *scope, Dense hop, Dense v)
{
    Dense product = zero_matrix(scope, v.rows, v.columns);
    for (int32_t row = 0; row < v.rows; row++)
        for (int32_t other = 0; other < v.rows; other++)
            for (int32_t i = 0; dense_row(hop, row)[other] != 0 && i < v.columns; i++)
                dense_row(product, row)[i] += dense_row(hop, row)[other] * dense_row(v, other)[i];
    return product;
}

static Result factorize_with_hops(TmScope *scope, Dense x, const Dense *hops, Options options)
{
    TmFactorizeRequest request = request_for(scope, x, options);
    TmFactors factors;
    for (int hop = 0; hop < TM_HOPS; hop++)
        request.hops[hop] = sparse_form(scope, hops[hop]);
    CHECK_OK(device->factorize(scope, &request, &factors));
    CHECK(isnan(factors.error));
    return (Result){{x.rows, options.topics, factors.w}, {x.columns, options.topics, factors.h}};
}

TEST(factorize_with_hops_follows_the_textbook_on_their_product)
{
    static const int32_t topic_counts[] = {1, 9, 33, 70};
    Dense x = zipfian_matrix(scope, 1100, 300, 21);
    Dense hops[] = {random_hop(scope, x.rows, 22), random_hop(scope, x.rows, 23)};
    Dense v = hopped_matrix(scope, hops[1], hopped_matrix(scope, hops[0], x));
    for (size_t i = 0; i < 2 * TM_LENGTH(topic_counts); i++) {
        Options options = with_start(scope, form((int)i % 2, topic_counts[i / 2], 3), v);
        Result result = factorize_with_hops(scope, x, hops, options);
        Dense w = scaled_matrix(scope, options.w, 1), h = scaled_matrix(scope, options.h, 1);
        for (int32_t iteration = 0; iteration < options.iterations; iteration++) {
            update_factor(scope, options.solver, 1, v, false, h, w);
            update_factor(scope, options.solver, 1, v, true, w, h);
        }
        check_close(product_matrix(scope, result.w, result.h), product_matrix(scope, w, h), 1e-3);
    }
}

TEST(factorize_with_hops_finds_planted_topics_also_in_pieces)
{
    Dense x = product_matrix(scope, random_matrix(scope, 1500, 6, 0.3, 24),
                             random_matrix(scope, 400, 6, 0.3, 25));
    Dense hops[] = {random_hop(scope, x.rows, 26), random_hop(scope, x.rows, 27)};
    Dense v = hopped_matrix(scope, hops[1], hopped_matrix(scope, hops[0], x));
    for (int is_limited = 0; is_limited < 2; is_limited++) {
        limit_device_memory(is_limited ? (size_t)5 << 20 : 0);
        Result result = factorize_with_hops(scope, x, hops, form(0, 6, 300));
        limit_device_memory(0);
        check_close(product_matrix(scope, result.w, result.h), v, 1e-2);
    }
}

TEST(factorize_refuses_hops_that_do_not_fit)
{
    Dense x = random_matrix(scope, 10, 6, 1, 28), hop = random_hop(scope, 10, 29);
    TmFactorizeRequest request = request_for(scope, x, form(0, 2, 3));
    TmFactors factors;
    request.hops[0] = sparse_form(scope, hop);
    request.hops[1] = sparse_form(scope, random_hop(scope, 11, 30));
    CHECK_EQUAL(device->factorize(scope, &request, &factors), TM_BAD_INPUT);
    request.hops[1] = sparse_form(scope, hop);
    request.hops[1].values[0] = NAN;
    CHECK_EQUAL(device->factorize(scope, &request, &factors), TM_BAD_INPUT);
}

static void check_refused(TmScope *scope, Dense v, Options options, const char *cause)
{
    TmFactorizeRequest request = request_for(scope, v, options);
    TmFactors factors;
    CHECK_EQUAL(device->factorize(scope, &request, &factors), TM_BAD_INPUT);
    CHECK_THAT(strstr(tm_failure(scope), cause) != NULL, "the cause is: %s", tm_failure(scope));
}

TEST(factorize_refuses_bad_requests)
{
    Dense v = random_matrix(scope, 5, 6, 1, 18);
    check_refused(scope, v, form(0, 0, 5), "topics");
    check_refused(scope, v, form(0, TM_MAX_TOPICS + 1, 5), "topics");
    check_refused(scope, v, form(0, 2, -1), "iterations");
    check_refused(scope, v, (Options){2, (TmSolver)7}, "solver");
    check_refused(scope, v, (Options){2, .w = random_matrix(scope, 5, 2, 1, 19)}, "both");
    static const float bad_values[] = {-1, NAN, INFINITY};
    for (size_t i = 0; i < TM_LENGTH(bad_values); i++) {
        check_refused(scope, v, (Options){2, .tolerance = bad_values[i]}, "tolerance");
        Dense w = random_matrix(scope, 5, 2, 1, 19), h = random_matrix(scope, 6, 2, 1, 20);
        h.values[3] = bad_values[i];
        check_refused(scope, v, (Options){2, .w = w, .h = h}, "start's H");
        Dense bad = scaled_matrix(scope, v, 1);
        bad.values[29] = bad_values[i];
        check_refused(scope, bad, form(0, 2, 5), "matrix");
        check_refused(scope, bad, form(2, 2, 5), "matrix");
    }
}

static bool is_past(void *deadline)
{
    return tm_seconds() > *(double *)deadline;
}

TEST(factorize_can_be_stopped)
{
    Dense v = random_matrix(scope, 20, 30, 0.5, 20);
    TmFactorizeRequest request = request_for(scope, v, form(1, 3, INT32_MAX));
    double deadline = tm_seconds() + 0.1;
    TmFactors factors;
    tm_scope_configure(scope, &(TmScopeOptions){.should_stop = is_past, .owner = &deadline});
    TmStatus status = device->factorize(scope, &request, &factors);
    tm_scope_configure(scope, &(TmScopeOptions){0});
    CHECK_EQUAL(status, TM_STOPPED);
}
