/* Stripping markup, quotes and boilerplate: no text grows, and none stops being UTF-8. */
#include <string.h>

#include "core/text/lines.h"
#include "core/text/strip.h"
#include "fuzz/fuzz.h"

/* The result, in a block of its own for the next step. */
static TmString checked(TmScope *scope, TmString before, TmString after)
{
    CHECK(after.length <= before.length);
    CHECK(is_utf8(after) || !is_utf8(before));
    return (TmString){exact_copy(scope, after), after.length};
}

static TmString without_html(TmScope *scope, TmString text, bool marks_quotes)
{
    TmString stripped = text;
    CHECK_OK(tm_strip_html(scope, &stripped, marks_quotes, exact_copy(scope, text)));
    if (memchr(text.bytes, '<', text.length) == NULL &&
        memchr(text.bytes, '&', text.length) == NULL)
        CHECK(tm_string_compare(stripped, text) == 0);
    return checked(scope, text, stripped);
}

static TmString without_quotes(TmScope *scope, TmString text)
{
    TmString stripped = text;
    CHECK_OK(tm_strip_quotes(scope, &stripped, exact_copy(scope, text)));
    return checked(scope, text, stripped);
}

static void strip_first_line_as_boilerplate(TmScope *scope, TmString text)
{
    TmBoilerplate boilerplate;
    TmString stripped = text, rest = text, line;
    CHECK_OK(tm_boilerplate_init(scope, &boilerplate));
    if (tm_take_line(&rest, &line))
        CHECK_OK(tm_boilerplate_add(&boilerplate, line));
    CHECK_OK(tm_strip_boilerplate(scope, &stripped, &boilerplate, exact_copy(scope, text)));
    CHECK(checked(scope, text, stripped).length > 0 || text.length == 0);
}

void fuzz(TmScope *scope, TmString input)
{
    without_html(scope, input, false);
    strip_first_line_as_boilerplate(scope, without_quotes(scope, without_html(scope, input, true)));

    TmStrings texts = split_into_texts(scope, input), keys;
    CHECK_OK(tm_find_boilerplate(scope, &texts, &keys));
}
