/* A text's lines, and the keys by which they are compared. */
#ifndef TM_TEXT_LINES_H
#define TM_TEXT_LINES_H

#include <string.h>

#include "core/text/ascii.h"

/* How many words of a key are its opening. */
#define TM_OPENING_WORDS 2
#define TM_ALL_WORDS INT32_MAX

typedef struct TmKeyBuffer {
    char bytes[8192];
} TmKeyBuffer;

/* Takes the first line off `rest`, with its line feed. False if there is none. */
static inline bool tm_take_line(TmString *rest, TmString *line)
{
    if (rest->length == 0)
        return false;
    const char *feed = memchr(rest->bytes, '\n', rest->length);
    *line = (TmString){rest->bytes, feed != NULL ? (size_t)(feed + 1 - rest->bytes) : rest->length};
    *rest = (TmString){rest->bytes + line->length, rest->length - line->length};
    return true;
}

/* Trimmed, and empty if there is none. */
TmString tm_next_filled_line(TmString rest);

/*
 * The line's first words, as many as are wanted and fit, folded and each followed by a space.
 * Addresses and long numbers are left out, since a footer has others for each reader.
 */
TmString tm_line_key(TmString line, int32_t wanted_words, TmKeyBuffer *buffer);

/* Lines by their keys. */
typedef struct TmLineSet {
    TmStringSet keys;
    TmStringSet openings; /* the keys' first words, which rule out most lines cheaply */
    uint64_t leads[(UINT16_MAX + 1) / 64]; /* a bit for their very first word, cheaper still */
} TmLineSet;

typedef enum TmLineMatch {
    TM_WITHOUT_WORDS,
    TM_OTHER_LINE,
    TM_LISTED_LINE,
} TmLineMatch;

TmStatus tm_line_set_init(TmScope *scope, TmLineSet *set);
TmStatus tm_line_set_add(TmLineSet *set, TmString line);
TmLineMatch tm_match_line(const TmLineSet *set, TmString line);
/* A quick test. If it holds, no first words of the line are in either set. */
bool tm_begins_none_of(const TmLineSet *first, const TmLineSet *second, TmString line);

#endif
