/*
 * Consecutive terms with their spellings, as one text. Each term is a capital, which says how many
 * first bytes it shares with the term before it (A for none), and then its other bytes. If it is
 * spelled otherwise, a tab follows, and the spelling in the same way against the term. A backslash
 * stands before each capital, tab and backslash of their own.
 *
 * Only ASCII is shared, so the text may be converted to another encoding. It is not trusted.
 */
#ifndef TM_CORPUS_TERM_RUNS_H
#define TM_CORPUS_TERM_RUNS_H

#include "core/base/strings.h"

#define TM_MOST_SHARED_BYTES ('Z' - 'A')

static inline size_t tm_most_packed_term_bytes(TmString term, TmString spelling)
{
    return 2 * (term.length + spelling.length) + 3;
}

/* Returns the end of what it wrote. `previous` is empty for a run's first term. */
char *tm_pack_term(char *next, TmString previous, TmString term, TmString spelling);

typedef struct TmTermCursor {
    const char *next;
    const char *end;
    char *room;
    bool has_failed;
    TmString term; /* both hold until the next is read */
    TmString spelling;
} TmTermCursor;

static inline size_t tm_term_cursor_room(TmString run)
{
    return run.length + (size_t)2 * TM_MOST_SHARED_BYTES;
}

static inline TmTermCursor tm_open_term_run(TmString run, char *room)
{
    return (TmTermCursor){run.bytes, run.bytes + run.length, room, .term = {room, 0}};
}

/* False after the last term, and once the run has proved wrong. */
bool tm_next_term(TmTermCursor *cursor);

#endif
