#include "core/corpus/term_runs.h"

#include <string.h>

#include "core/text/ascii.h"

#define SPELLING_SIGN '\t'
#define ESCAPE '\\'

static inline bool is_ascii(char byte)
{
    return (uint8_t)byte < 0x80;
}

static char *pack_word(char *next, TmString model, TmString word)
{
    size_t shared = 0, most = TM_MIN(TM_MIN(model.length, word.length), TM_MOST_SHARED_BYTES);
    while (shared < most && model.bytes[shared] == word.bytes[shared] &&
           is_ascii(word.bytes[shared]))
        shared++;
    *next++ = (char)('A' + shared);
    for (size_t i = shared; i < word.length; i++) {
        char byte = word.bytes[i];
        if (tm_is_ascii_upper(byte) || byte == SPELLING_SIGN || byte == ESCAPE)
            *next++ = ESCAPE;
        *next++ = byte;
    }
    return next;
}

char *tm_pack_term(char *next, TmString previous, TmString term, TmString spelling)
{
    next = pack_word(next, previous, term);
    if (tm_string_compare(spelling, term) == 0)
        return next;
    *next++ = SPELLING_SIGN;
    return pack_word(next, term, spelling);
}

/* `room` may be where the model is. */
static TmString unpack_word(TmTermCursor *cursor, TmString model, char *room)
{
    const char *next = cursor->next, *end = cursor->end;
    size_t length = next < end && tm_is_ascii_upper(*next) ? (size_t)(*next++ - 'A') : SIZE_MAX;
    if (length > model.length || (length > 0 && !is_ascii(model.bytes[length - 1]))) {
        cursor->has_failed = true;
        return model;
    }
    if (room != model.bytes)
        memcpy(room, model.bytes, length);
    while (next < end && !tm_is_ascii_upper(*next) && *next != SPELLING_SIGN) {
        next += *next == ESCAPE && next + 1 < end;
        room[length++] = *next++;
    }
    cursor->next = next;
    return (TmString){room, length};
}

bool tm_next_term(TmTermCursor *cursor)
{
    if (cursor->next == cursor->end || cursor->has_failed)
        return false;
    cursor->spelling = cursor->term = unpack_word(cursor, cursor->term, cursor->room);
    if (!cursor->has_failed && cursor->next < cursor->end && *cursor->next == SPELLING_SIGN) {
        cursor->next++;
        cursor->spelling = unpack_word(cursor, cursor->term, cursor->room + cursor->term.length);
    }
    return !cursor->has_failed;
}
