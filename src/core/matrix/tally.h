/* Adds up one row's counts by column and gives them back in order, from bitmaps and unsorted. */
#ifndef TM_MATRIX_TALLY_H
#define TM_MATRIX_TALLY_H

#include "core/base/scope.h"

/* Empty when zeroed. Column c is kept at place c + 1, so that column -1 can be a waste bin. */
typedef struct TmTally {
    size_t groups;        /* of 64 * 64 places */
    uint64_t *used_words; /* a bit for each word of used_places */
    uint64_t *used_places;
    uint32_t *counts;
} TmTally;

/* Only between rows. */
static inline TmStatus tm_tally_reserve(TmScope *scope, TmTally *tally, int32_t columns)
{
    size_t groups = (size_t)columns / 4096 + 1;
    if (groups <= tally->groups)
        return TM_OK;
    tm_free(tally->used_words);
    tm_free(tally->used_places);
    tm_free(tally->counts);
    *tally = (TmTally){0};
    TM_TRY(TM_NEW_ZEROED(scope, tally->used_words, groups));
    TM_TRY(TM_NEW_ZEROED(scope, tally->used_places, groups * 64));
    TM_TRY(TM_NEW_ZEROED(scope, tally->counts, groups * 4096));
    tally->groups = groups;
    return TM_OK;
}

static inline void tm_tally_add(const TmTally *tally, int32_t column, uint32_t count)
{
    uint32_t place = (uint32_t)(column + 1);
    tally->counts[place] += count;
    tally->used_places[place / 64] |= (uint64_t)1 << place % 64;
    tally->used_words[place / 4096] |= (uint64_t)1 << place / 64 % 64;
}

/* Writes the row's cells, returns how many they are, and starts the next row. */
static inline size_t tm_tally_take(const TmTally *tally, int32_t *columns, float *values)
{
    size_t cells = 0;
    tally->used_places[0] &= ~(uint64_t)1;
    for (size_t group = 0; group < tally->groups; group++) {
        for (uint64_t words = tally->used_words[group]; words != 0; words &= words - 1) {
            size_t word = group * 64 + (size_t)__builtin_ctzll(words);
            for (uint64_t places = tally->used_places[word]; places != 0; places &= places - 1) {
                size_t place = word * 64 + (size_t)__builtin_ctzll(places);
                columns[cells] = (int32_t)place - 1;
                values[cells++] = (float)tally->counts[place];
                tally->counts[place] = 0;
            }
            tally->used_places[word] = 0;
        }
        tally->used_words[group] = 0;
    }
    return cells;
}

#endif
