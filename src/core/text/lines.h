/* A text's lines, and the keys by which they are compared. */
#ifndef TM_TEXT_LINES_H
#define TM_TEXT_LINES_H

#include <string.h>

#include "core/base/strings.h"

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

/*
 * The line's first words, as many as are wanted and fit, folded and each followed by a space.
 * Addresses and long numbers are left out, since a footer has others for each reader.
 */
TmString tm_line_key(TmString line, int32_t wanted_words, TmKeyBuffer *buffer);

/* The first two bytes of a key, as a number. */
static inline int32_t tm_key_lead(const char *key)
{
    return (uint8_t)key[0] << 8 | (uint8_t)key[1];
}

/* That of the line's key, or -1 unless plain ASCII tells it. */
int32_t tm_line_lead(TmString line);

#endif
