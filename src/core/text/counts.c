#include "core/text/counts.h"

#include "core/base/team.h"
#include "core/text/tally.h"

/* Less than this is counted sooner than a thread starts and its counts are merged. */
#define BYTES_PER_THREAD (512 * 1024)

/* The first piece is counted straight into the whole, and the others are added to it after. */
typedef struct Counting {
    TmScope *scratch;
    TmTally *whole;
    TM_LIST(TmPiece) pieces;
    TmCounts *piece_counts;
} Counting;

static TmStatus count_piece(void *work, int64_t number, int member)
{
    Counting *counting = work;
    const TmStrings *texts = &counting->pieces.items[number].texts;
    if (number == 0)
        return tm_tally_texts(counting->whole, 0, texts);

    TmTally *tally;
    TM_TRY(tm_tally_create(counting->scratch, texts->count, &tally));
    TM_TRY(tm_tally_texts(tally, 0, texts));
    counting->piece_counts[number] = tm_tally_finish(tally);
    return TM_OK;
}

static TmStatus count_in_threads(TmScope *scope, const TmStrings *texts, uint32_t threads,
                                 TmTally *whole)
{
    TM_SCRATCH(scratch, scope);
    Counting counting = {.scratch = scratch, .whole = whole};
    TmCutter cutter = {.texts = *texts,
                       .piece_size = texts->starts[texts->count] / threads + 1,
                       .stretch_bytes = BYTES_PER_THREAD / 8};
    while (!tm_cutter_is_done(&cutter)) {
        TmPiece piece;
        TM_TRY(tm_cut_piece(scratch, &cutter, &piece));
        TM_TRY(TM_APPEND(scratch, counting.pieces, piece));
    }
    TM_TRY(TM_NEW(scratch, counting.piece_counts, counting.pieces.count));
    {
        TM_TEAM(team, scratch, threads);
        TM_TRY(tm_team_run(team, (int64_t)counting.pieces.count, count_piece, &counting));
    }
    for (size_t i = 1; i < counting.pieces.count; i++)
        TM_TRY(tm_tally_counts(whole, &counting.pieces.items[i], &counting.piece_counts[i]));
    return TM_OK;
}

TmStatus tm_count(TmScope *scope, const TmCountRequest *request, TmCounts *counts)
{
    const TmStrings *texts = &request->texts;
    uint32_t threads =
        TM_MIN(texts->starts[texts->count] / BYTES_PER_THREAD, (uint32_t)tm_scope_threads(scope));
    TmTally *tally;
    TM_TRY(tm_check_text_size(scope, texts));
    TM_TRY(tm_tally_create(scope, texts->count, &tally));
    TM_TRY(threads > 1 ? count_in_threads(scope, texts, threads, tally)
                       : tm_tally_texts(tally, 0, texts));
    *counts = tm_tally_finish(tally);
    return TM_OK;
}
