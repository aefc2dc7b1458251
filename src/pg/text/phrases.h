/* Finds pairs of adjacent words that go together, for labels. */
#ifndef PG_TEXT_PHRASES_H
#define PG_TEXT_PHRASES_H

#include "pg/text/reader.h"

/* As reader_find_phrases. Only those of `terms` make phrases. */
List *find_phrases(const ReadingRules *rules, const TmStringSet *terms, const TmStrings *sample);

#endif
