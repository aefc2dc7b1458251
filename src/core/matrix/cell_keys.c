#include "core/matrix/cell_keys.h"

#include <string.h>

#include "core/base/sort.h"

#define MIN_RADIX_KEYS 16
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
    if (are_rising(keys, count))
        return TM_OK;
    if (count < MIN_RADIX_KEYS || count > MAX_RADIX_KEYS)
        return tm_sort(scope, keys, NULL, count);
    int column_bits = 32 - __builtin_clz((unsigned)columns);
    radix_sort(keys, count, (column_bits + PASSES - 1) / PASSES);
    return TM_OK;
}
