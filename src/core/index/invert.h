/* Making runs from vertices' counts. */
#ifndef TM_INDEX_INVERT_H
#define TM_INDEX_INVERT_H

#include "core/index/run.h"
#include "core/index/weighting.h"

typedef struct TmInversion {
    const TmIndexWeighting *weighting;
    int32_t term_count;
    int32_t count;
    const int32_t *vertices; /* rising */
    const TmString *counts;  /* packed rows; an empty one leaves its vertex unindexed */
} TmInversion;

typedef struct TmNewRun {
    TmRun run;
    TmRunRows rows;
} TmNewRun;

#define TM_MAX_NEW_RUNS 16

/*
 * Makes the next runs, from the vertex at `*next` on, and moves that past them. It takes about
 * `room` bytes, and a thread for each of at most `most` runs. With 1, only the caller's thread asks
 * for terms' weights.
 */
TmStatus tm_invert(TmScope *scope, const TmInversion *inversion, size_t room, int32_t most,
                   int32_t *next, TmNewRun *runs, int32_t *run_count);

#endif
