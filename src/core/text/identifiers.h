/* Words that name one thing and no theme: hashes, order numbers and the like, and redactions. */
#ifndef TM_TEXT_IDENTIFIERS_H
#define TM_TEXT_IDENTIFIERS_H

#include "core/base/strings.h"

/* No word has it. */
#define TM_ANY_DIGITS '*'

/* All take folded words. */
bool tm_is_identifier(TmString word);
/* The word with TM_ANY_DIGITS for each run of digits, in room for its length. */
TmString tm_shape_of(TmString word, char *room);
/* Whether any number after this word is an identifier, as after "ticket". */
bool tm_introduces_identifier(TmString word);
/* Whether a short number after this word tells an outcome, as after "error". */
bool tm_introduces_status(TmString word);

#endif
