/* Texts that try a tokenizer. */
#ifndef TEST_HARNESS_RANDOM_TEXTS_H
#define TEST_HARNESS_RANDOM_TEXTS_H

#include "core/base/strings.h"

typedef enum TextStyle {
    TEXT_PROSE,    /* Latin and Cyrillic words, and now and then a part of a pattern */
    TEXT_PATTERNS, /* parts of patterns, and invalid bytes */
    TEXT_UNICODE,  /* code points from all planes */
    TEXT_STYLES,
} TextStyle;

/* `size` bytes, cut anywhere, even inside characters, into texts of 0 to `longest` bytes. */
TmStrings random_texts(TmScope *scope, uint64_t seed, TextStyle style, size_t size,
                       int32_t longest);
/* Appends one text: `head`, then `unit` so many times, then `tail`. */
void append_repeated(TmStringList *texts, const char *head, const char *unit, size_t times,
                     const char *tail);

#endif
