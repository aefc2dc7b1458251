/* Cuts runs in scripts written without spaces into words, with ICU's dictionaries. */
#ifndef TM_TEXT_WORDS_H
#define TM_TEXT_WORDS_H

#include "core/text/tokens.h"
#include "core/text/unicode.h"

/* A token is unspaced throughout or not at all. */
static inline bool tm_is_unspaced(TmString token)
{
    return token.length > 0 &&
           tm_class_of(tm_decode(token.bytes, token.length).code) == TM_CLASS_UNSPACED;
}

typedef TM_LIST(TmString) TmCutWords;

/* Replaces the list's contents by words that lie in the run and cover it. */
TmStatus tm_cut_words(TmScope *scope, TmString run, TmCutWords *words);

/* Replaces each unspaced token of the texts by its words. */
TmStatus tm_cut_tokens(TmScope *scope, const TmStrings *texts, TmTokens *tokens);

#endif
