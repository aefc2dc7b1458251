/* Words that deny the word after them, for the languages in which that is the usual order. */
#ifndef TM_TEXT_NEGATIONS_H
#define TM_TEXT_NEGATIONS_H

#include "core/text/function_words.h"

/* No negation is spelled with more bytes, or with fewer than two. */
#define TM_MAX_NEGATION_BYTES 16

/* Folded UTF-8 words between spaces, the plainest first. Empty if there is no such list. */
const char *tm_negations_of(const TmFunctionWords *language);

#endif
