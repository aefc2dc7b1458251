/* Each fuzzer is one file that defines `fuzz`, with the checks of the C tests. */
#ifndef TEST_FUZZ_FUZZ_H
#define TEST_FUZZ_FUZZ_H

#include "core/base/strings.h"
#include "harness/check.h"

void fuzz(TmScope *scope, TmString input);

/* With nothing to spare, so that the sanitizer sees any read past the end. */
char *exact_copy(TmScope *scope, TmString bytes);
/* The input's parts between the bytes 0x1e. */
TmStrings split_into_texts(TmScope *scope, TmString input);
bool is_utf8(TmString text);

#endif
