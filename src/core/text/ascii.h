/* Matching ASCII keywords in any case, whatever the locale. */
#ifndef TM_TEXT_ASCII_H
#define TM_TEXT_ASCII_H

#include "core/base/strings.h"

static inline char tm_ascii_lower(char byte)
{
    return (char)(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
}

static inline bool tm_is_ascii_letter(char byte)
{
    return tm_ascii_lower(byte) >= 'a' && tm_ascii_lower(byte) <= 'z';
}

static inline bool tm_is_ascii_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/* A space, a line break or another control character. */
static inline bool tm_is_blank_byte(char byte)
{
    return (unsigned char)byte <= ' ';
}

static inline TmString tm_after(TmString text, size_t skipped)
{
    return (TmString){text.bytes + skipped, text.length - skipped};
}

/* The keyword is in lower case. */
static inline bool tm_starts_with(TmString text, const char *keyword)
{
    for (size_t i = 0; keyword[i] != '\0'; i++)
        if (i == text.length || tm_ascii_lower(text.bytes[i]) != keyword[i])
            return false;
    return true;
}

/* Where the keyword first stands, or else the text's length. */
static inline size_t tm_find_keyword(TmString text, const char *keyword)
{
    size_t place = 0;
    while (place < text.length && !tm_starts_with(tm_after(text, place), keyword))
        place++;
    return place;
}

#endif
