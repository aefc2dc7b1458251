/*
 * Words that carry grammar and no theme, for each language known by name. They add to
 * PostgreSQL's stop lists where it has any, and are kept moderate: long lists harm topics.
 */
#ifndef TM_TEXT_FUNCTION_WORDS_H
#define TM_TEXT_FUNCTION_WORDS_H

#include "core/base/strings.h"

typedef struct TmFunctionWords {
    const char *language; /* as PostgreSQL would name its configuration */
    const char *code;     /* ISO 639-1, with which Hunspell's file names start */
    bool in_latin_script;
    const char *words; /* UTF-8, between spaces */
} TmFunctionWords;

/* English comes first. */
extern const TmFunctionWords tm_function_words[];
extern const int tm_function_word_lists;

#endif
