/* Folding brings the many ways to type a word to one, which dictionaries and people read. */
#ifndef TM_TEXT_FOLD_H
#define TM_TEXT_FOLD_H

#include "core/base/strings.h"

#define TM_MAX_WORD_CHARACTERS 64

/* Leaves room for a word of the greatest length with its clitics. */
typedef struct TmFoldBuffer {
    char bytes[4 * (TM_MAX_WORD_CHARACTERS + 16)];
} TmFoldBuffer;

/*
 * A UTF-8 spelling in NFKC and lower case, without ignorable characters and with ' for every
 * apostrophe. The result lies in the buffer, and is empty if it would not fit there.
 */
TmString tm_fold(TmString spelling, bool turkish, TmFoldBuffer *buffer);

/* A folded word without l', 's and the like; in Turkish, without all that follows an apostrophe. */
TmString tm_without_clitics(TmString word, bool turkish);

/* From 2 to TM_MAX_WORD_CHARACTERS characters, or one of Han or Hangul. */
bool tm_has_term_length(TmString word);

#endif
