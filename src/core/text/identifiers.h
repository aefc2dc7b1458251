/* Words that name one thing and no theme: hashes, order numbers and the like, and redactions. */
#ifndef TM_TEXT_IDENTIFIERS_H
#define TM_TEXT_IDENTIFIERS_H

#include "core/text/fold.h"

/* No word has it. */
#define TM_ANY_DIGITS '*'

/* All take folded words. */
bool tm_is_identifier(TmString word);
/* Whether any number after this word is an identifier, as after "ticket". */
bool tm_introduces_identifier(TmString word);
/* Whether a short number after this word tells an outcome, as after "error". */
bool tm_introduces_status(TmString word);

/*
 * The folded spelling with TM_ANY_DIGITS for each run of digits, the same in every language.
 * Empty where a shape must not decide: for names as short as A4, public codes and plain ids.
 */
TmString tm_shape_of(TmString spelling, TmFoldBuffer *buffer);

#endif
