/* The rules of docs/text.md, applied one character at a time and with no care for speed. */
#ifndef TEST_HARNESS_REFERENCE_TOKENIZER_H
#define TEST_HARNESS_REFERENCE_TOKENIZER_H

#include "core/text/tokens.h"

TmTokens reference_tokens(TmScope *scope, const TmTokenizeRequest *request);
void check_same_tokens(const TmStrings *texts, const TmTokens *actual, const TmTokens *expected);

#endif
