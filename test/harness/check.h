/* The C tests' harness. A test registers itself, and ends at its first failed check. */
#ifndef TEST_HARNESS_CHECK_H
#define TEST_HARNESS_CHECK_H

#include <string.h>

#include "core/base/strings.h"

typedef void (*TestBody)(TmScope *scope);

void register_test(const char *name, TestBody body);
_Noreturn void fail_test(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
_Noreturn void skip_test(const char *reason);

/* Runs however the test has ended. */
void after_each_test(void (*clean_up)(void));

/* Runs the tests whose names hold `filter`, and prints the totals. Returns the exit status. */
int run_tests(const char *filter);

/* A seeded generator (splitmix64), so that a failure can be repeated. */
uint64_t random_bits(uint64_t *seed);
int32_t random_below(uint64_t *seed, int32_t limit);
double random_fraction(uint64_t *seed);

/* The body gets `scope`, which has three threads and is destroyed after it. */
#define TEST(name)                                                                                 \
    static void name(TmScope *scope);                                                              \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        register_test(#name, name);                                                                \
    }                                                                                              \
    static void name(__attribute__((unused)) TmScope *scope)

#define CHECK_THAT(condition, ...)                                                                 \
    ((condition) ? (void)0 : fail_test(__FILE__, __LINE__, __VA_ARGS__))
#define CHECK(condition) CHECK_THAT(condition, "%s", #condition)

#define CHECK_EQUAL(actual, expected)                                                              \
    do {                                                                                           \
        long long got = (long long)(actual), wanted = (long long)(expected);                       \
        CHECK_THAT(got == wanted, "%s is %lld, not %lld", #actual, got, wanted);                   \
    } while (0)

/* NaN fails. */
#define CHECK_NEAR(actual, expected, tolerance)                                                    \
    do {                                                                                           \
        double got = (actual), wanted = (expected);                                                \
        CHECK_THAT(__builtin_fabs(got - wanted) <= (tolerance), "%s is %.9g, not %.9g", #actual,   \
                   got, wanted);                                                                   \
    } while (0)

#define CHECK_OK(call)                                                                             \
    do {                                                                                           \
        TmStatus checked = (call);                                                                 \
        CHECK_THAT(checked == TM_OK, "%s gave status %d: %s", #call, checked, tm_failure(scope));  \
    } while (0)

static inline TmString string_of(const char *text)
{
    return (TmString){text, strlen(text)};
}

#endif
