/* Short sorted lists of integers. */
#ifndef TM_BASE_SEARCH_H
#define TM_BASE_SEARCH_H

#include "core/base/portable.h"

/* For qsort. */
static inline int tm_compare_int32(const void *a, const void *b)
{
    int32_t first = *(const int32_t *)a, second = *(const int32_t *)b;
    return (first > second) - (first < second);
}

/* How many of the rising values are below the wanted one. */
static inline int32_t tm_lower_bound(const int32_t *values, int32_t count, int32_t wanted)
{
    if (count == 0)
        return 0;
    int32_t first = 0;
    for (; count > 1; count -= count / 2)
        first += values[first + count / 2] < wanted ? count / 2 : 0;
    return first + (values[first] < wanted);
}

/* Its first place among the rising values, or -1. */
static inline int32_t tm_find_sorted(const int32_t *values, int32_t count, int32_t wanted)
{
    int32_t place = tm_lower_bound(values, count, wanted);
    return place < count && values[place] == wanted ? place : -1;
}

#endif
