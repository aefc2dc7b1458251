/* Reads one text's tokens on the CPU, many at a time. */
#ifndef TM_TEXT_TOKEN_STREAM_H
#define TM_TEXT_TOKEN_STREAM_H

#include "core/text/scanner.h"

/* The most tokens that one read gives. */
#define TM_TOKENS_PER_READ 256

/*
 * Appends to the starts, lengths and kinds of `tokens`, which need room for TM_TOKENS_PER_READ
 * more. A read is brief, so it may give no token before the scanner has reached its end.
 */
void tm_read_tokens(TmScanner *scanner, TmTokens *tokens);
/* The same without SIMD, which tm_read_tokens uses where the processor has none. */
void tm_read_tokens_scalar(TmScanner *scanner, TmTokens *tokens);

#endif
