/* A row's cells as keys to sort: a column above the bits of a value. */
#ifndef TM_MATRIX_CELL_KEYS_H
#define TM_MATRIX_CELL_KEYS_H

#include "core/base/scope.h"

/* Positive floats are in the order of their bits. */
typedef union TmValueBits {
    float value;
    uint32_t bits;
} TmValueBits;

static inline uint64_t tm_cell_key(int32_t column, float value)
{
    return (uint64_t)column << 32 | (TmValueBits){value}.bits;
}

static inline int32_t tm_key_column(uint64_t key)
{
    return (int32_t)(key >> 32);
}

static inline float tm_key_value(uint64_t key)
{
    return (TmValueBits){.bits = (uint32_t)key}.value;
}

static inline void tm_unpack_keys(const uint64_t *keys, size_t count, int32_t *columns,
                                  float *values)
{
    for (size_t i = 0; i < count; i++) {
        columns[i] = tm_key_column(keys[i]);
        values[i] = tm_key_value(keys[i]);
    }
}

/* Keys of one column may end up in any order. */
TmStatus tm_sort_by_column(TmScope *scope, uint64_t *keys, size_t count, int32_t columns);

#endif
