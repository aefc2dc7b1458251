/* Tells which of some languages a text is in, by the function words and stop words it uses. */
#ifndef PG_TEXT_GUESSER_H
#define PG_TEXT_GUESSER_H

#include "pg/text/language.h"

#define MAX_LANGUAGES 64

typedef struct Guesser Guesser;

/* Lives in the current memory context and in `scope`. */
Guesser *guesser_create(TmScope *scope, List *languages);
/* A bit for each language in which this is a common word. It is in UTF-8, and cut. */
uint64 languages_using(const Guesser *guesser, TmString word);
/* Sets, for each language, how many of its common words the UTF-8 spelling has. */
void weigh_spelling(Guesser *guesser, TmString spelling, uint8 *evidence);

/* The language with most evidence, or the first of those that tie. */
static inline int likeliest_language(const int64 *evidence, int language_count)
{
    int best = 0;
    for (int language = 1; language < language_count; language++)
        if (evidence[language] > evidence[best])
            best = language;
    return best;
}

#endif
