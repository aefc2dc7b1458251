/* Finds the phrases that each text has. Counting forgets the order of words, so this reads again.
 */
#ifndef TM_TEXT_PHRASE_MATCHER_H
#define TM_TEXT_PHRASE_MATCHER_H

#include "core/text/phrases.h"
#include "core/text/term_rows.h"

typedef struct TmPhraseSearch {
    const TmPhrases *phrases;
    const TmStrings *spellings; /* of the phrases, in UTF-8 as the texts are */
    const TmStrings *texts;
    const TmReading *reading; /* of those texts */
    const bool *negates;      /* laid out as the reading's terms */
} TmPhraseSearch;

/* Adds a row of marks for each text. */
TmStatus tm_match_phrases(TmScope *scope, const TmPhraseSearch *search, TmMarkRows *rows);

#endif
