/* Prepares a text for the device: in UTF-8, and without what the rules strip. */
#ifndef PG_TEXT_CLEANER_H
#define PG_TEXT_CLEANER_H

#include "pg/text/reader.h"

typedef struct Cleaner Cleaner;

/* Lives in the current memory context and in `scope`. */
Cleaner *cleaner_create(TmScope *scope, const ReadingRules *rules);
/* The result holds until the next call, and may be `text` itself. */
TmString clean_text(Cleaner *cleaner, TmString text);

TmStrings clean_texts(TmScope *scope, const ReadingRules *rules, const TmStrings *texts);

#endif
