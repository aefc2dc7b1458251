#include "fuzz/fuzz.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unicode/utf8.h>

#define TEXT_SEPARATOR '\x1e'

/* Aborts, so that libFuzzer keeps the input. */
void fail_test(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: ", file, line);
    vfprintf(stderr, format, arguments);
    fprintf(stderr, "\n");
    va_end(arguments);
    abort();
}

char *exact_copy(TmScope *scope, TmString bytes)
{
    char *copy;
    CHECK_OK(TM_NEW(scope, copy, bytes.length));
    if (bytes.length > 0)
        memcpy(copy, bytes.bytes, bytes.length);
    return copy;
}

TmStrings split_into_texts(TmScope *scope, TmString input)
{
    TmStringList list;
    CHECK_OK(tm_string_list_init(scope, &list));
    for (size_t start = 0, end = 0; end <= input.length; end++) {
        if (end < input.length && input.bytes[end] != TEXT_SEPARATOR)
            continue;
        CHECK_OK(tm_string_list_append(&list, (TmString){input.bytes + start, end - start}));
        start = end + 1;
    }
    TmStrings texts = list.strings;
    texts.bytes = exact_copy(scope, (TmString){texts.bytes, texts.starts[texts.count]});
    return texts;
}

bool is_utf8(TmString text)
{
    UChar32 code = 0;
    for (int32_t at = 0; at < (int32_t)text.length && code >= 0;)
        U8_NEXT(text.bytes, at, (int32_t)text.length, code);
    return code >= 0;
}

/* NOLINTNEXTLINE(readability-identifier-naming) */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    TmScope *scope = tm_scope_create(&(TmScopeOptions){0});
    fuzz(scope, (TmString){(const char *)bytes, length});
    tm_scope_destroy(scope);
    return 0;
}
