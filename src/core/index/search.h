/* Finding the vertices of a run that are similar to queries. */
#ifndef TM_INDEX_SEARCH_H
#define TM_INDEX_SEARCH_H

#include "core/base/cache.h"
#include "core/base/number_set.h"
#include "core/index/candidates.h"
#include "core/index/run.h"
#include "core/index/weighting.h"

/* The runs are by rising vertex. Only one reader is used at a time. */
typedef struct TmIndexReader {
    const TmRun *runs;
    int32_t run_count;
    TmRunReader (*open_run)(void *store, const TmRun *run);
    void *store;
    const TmIndexWeighting *weighting;
    TmCache *cache; /* for the runs' vertices; may be NULL */
} TmIndexReader;

typedef struct TmIndexSearch {
    const TmRow *queries;
    int32_t query_count;
    TmSimilarity threshold; /* above 0; `take` may raise it for what is still to come */
    size_t room;            /* for what is only held to save time */
    TmTakeCandidates take;
    void *taker;
    const TmNumberSet *passed_over; /* vertices that need not be given; may be NULL */
} TmIndexSearch;

/* Rows and weights are asked for, and candidates are given, only while no other thread runs. */
TmStatus tm_search_index(TmScope *scope, const TmIndexReader *index, const TmIndexSearch *search);

#endif
