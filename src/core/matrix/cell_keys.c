#include "core/matrix/cell_keys.h"

#include <string.h>

#include "core/base/sort.h"

#define MAX_RANKED_KEYS 384
#define RANKED_AT_ONCE 32
#define MAX_RADIX_KEYS 4096
#define PASSES 3
#define MAX_DIGIT_BITS 11

static bool are_rising(const uint64_t *keys, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (tm_key_column(keys[i - 1]) > tm_key_column(keys[i]))
            return false;
    return true;
}

/*
 * A key's place is the number of smaller columns. That takes quadratic time, but in vectors and
 * without a branch. Returns false, and leaves the keys as they are, if two have one column.
 */
TM_VECTORIZED static bool rank_sort(uint64_t *keys, size_t count)
{
    uint64_t unsorted[MAX_RANKED_KEYS];
    int32_t columns[MAX_RANKED_KEYS + RANKED_AT_ONCE], ranks[MAX_RANKED_KEYS];
    for (size_t i = 0; i < count; i++)
        columns[i] = tm_key_column(unsorted[i] = keys[i]);
    memset(columns + count, 0, RANKED_AT_ONCE * sizeof *columns);
    size_t total = 0;
    for (size_t first = 0; first < count; first += RANKED_AT_ONCE) {
        int32_t smaller[RANKED_AT_ONCE] = {0};
        for (size_t other = 0; other < count; other++)
#pragma GCC unroll 4
            for (size_t i = 0; i < RANKED_AT_ONCE; i++)
                smaller[i] += columns[other] < columns[first + i];
        for (size_t i = 0; i < RANKED_AT_ONCE; i++)
            total += (size_t)(ranks[first + i] = smaller[i]);
    }
    if (total != count * (count - 1) / 2)
        return false;
    for (size_t i = 0; i < count; i++)
        keys[ranks[i]] = unsorted[i];
    return true;
}

/* Rows are short, so the digits are as narrow as they can be, and all are counted at once. */
static void radix_sort(uint64_t *keys, size_t count, int digit_bits)
{
    uint32_t places[1 << MAX_DIGIT_BITS][PASSES], totals[PASSES] = {0};
    size_t digits = (size_t)1 << digit_bits;
    memset(places, 0, digits * sizeof *places);
    for (size_t i = 0; i < count; i++) {
        uint64_t rest = keys[i] >> 32;
        for (int pass = 0; pass < PASSES; pass++, rest >>= digit_bits)
            places[rest & (digits - 1)][pass]++;
    }
    for (size_t digit = 0; digit < digits; digit++) {
        for (int pass = 0; pass < PASSES; pass++) {
            uint32_t with_digit = places[digit][pass];
            places[digit][pass] = totals[pass];
            totals[pass] += with_digit;
        }
    }
    uint64_t spare[PASSES - 1][MAX_RADIX_KEYS];
    for (int pass = 0; pass < PASSES; pass++) {
        const uint64_t *from = pass == 0 ? keys : spare[pass - 1];
        uint64_t *to = pass == PASSES - 1 ? keys : spare[pass];
        /* In one loop, each load would wait to learn where the key before it is stored. */
        uint32_t targets[MAX_RADIX_KEYS];
        for (size_t i = 0; i < count; i++)
            targets[i] = places[from[i] >> (32 + pass * digit_bits) & (digits - 1)][pass]++;
        for (size_t i = 0; i < count; i++)
            to[targets[i]] = from[i];
    }
}

TmStatus tm_sort_by_column(TmScope *scope, uint64_t *keys, size_t count, int32_t columns)
{
    if (are_rising(keys, count) || (count <= MAX_RANKED_KEYS && rank_sort(keys, count)))
        return TM_OK;
    if (count > MAX_RADIX_KEYS)
        return tm_sort(scope, keys, NULL, count);
    int column_bits = 32 - __builtin_clz((unsigned)columns);
    radix_sort(keys, count, (column_bits + PASSES - 1) / PASSES);
    return TM_OK;
}
