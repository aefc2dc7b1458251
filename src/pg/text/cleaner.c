#include "postgres.h"

#include "utils/memutils.h"

#include "core/text/ascii.h"
#include "core/text/strip.h"
#include "pg/runtime/core.h"
#include "pg/text/cleaner.h"
#include "pg/text/encoding.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct Cleaner {
    TmScope *scope;
    MemoryContext text_context; /* holds one converted text; NULL if none is needed */
    bool strips_html;
    bool strips_quotes;
    bool strips_boilerplate;
    TmBoilerplate boilerplate;
    TM_LIST(char) buffers[2];
};

Cleaner *cleaner_create(TmScope *scope, const ReadingRules *rules)
{
    Cleaner *cleaner = palloc(sizeof *cleaner);
    *cleaner = (Cleaner){.scope = scope,
                         .strips_html = rules->strip_html,
                         .strips_quotes = rules->strip_quotes,
                         .strips_boilerplate = rules->boilerplate != NIL};
    if (database_needs_conversion())
        cleaner->text_context =
            AllocSetContextCreate(CurrentMemoryContext, "textmine text", ALLOCSET_DEFAULT_SIZES);
    if (cleaner->strips_boilerplate)
        require_ok(scope, tm_boilerplate_init(scope, &cleaner->boilerplate));
    ListCell *cell;
    foreach (cell, rules->boilerplate)
        require_ok(scope,
                   tm_boilerplate_add(&cleaner->boilerplate, to_utf8(string_of(lfirst(cell)))));
    return cleaner;
}

static TmString converted(Cleaner *cleaner, TmString text)
{
    MemoryContextReset(cleaner->text_context);
    MemoryContext caller = MemoryContextSwitchTo(cleaner->text_context);
    text = to_utf8(text);
    MemoryContextSwitchTo(caller);
    return text;
}

/* The buffer that the text is not in, with room for it. */
static char *spare_buffer(Cleaner *cleaner, TmString text)
{
    int spare = text.bytes == cleaner->buffers[0].items;
    require_ok(cleaner->scope,
               TM_RESERVE(cleaner->scope, cleaner->buffers[spare], text.length + 1));
    return cleaner->buffers[spare].items;
}

TmString clean_text(Cleaner *cleaner, TmString text)
{
    TmScope *scope = cleaner->scope;
    if (cleaner->text_context != NULL)
        text = converted(cleaner, text);
    if (tm_starts_with(text, BYTE_ORDER_MARK))
        text = tm_after(text, strlen(BYTE_ORDER_MARK));
    if (cleaner->strips_html)
        require_ok(scope, tm_strip_html(scope, &text, cleaner->strips_quotes,
                                        spare_buffer(cleaner, text)));
    if (cleaner->strips_quotes)
        require_ok(scope, tm_strip_quotes(scope, &text, spare_buffer(cleaner, text)));
    if (cleaner->strips_boilerplate)
        require_ok(scope, tm_strip_boilerplate(scope, &text, &cleaner->boilerplate,
                                               spare_buffer(cleaner, text)));
    return text;
}

TmStrings clean_texts(TmScope *scope, const ReadingRules *rules, const TmStrings *texts)
{
    Cleaner *cleaner = cleaner_create(scope, rules);
    TmStringList clean;
    require_ok(scope, tm_string_list_init(scope, &clean));
    for (int32 text = 0; text < texts->count; text++)
        require_ok(scope,
                   tm_string_list_append(&clean, clean_text(cleaner, tm_string_at(texts, text))));
    return clean.strings;
}

List *find_boilerplate(const ReadingRules *rules, const TmStrings *sample)
{
    TmScope *scope = child_scope(scope_in(CurrentMemoryContext));
    ReadingRules keeping_all_lines = *rules;
    keeping_all_lines.boilerplate = NIL;
    TmStrings texts = clean_texts(scope, &keeping_all_lines, sample), keys;
    require_ok(scope, tm_find_boilerplate(scope, &texts, &keys));

    List *lines = NIL;
    for (int32 i = 0; i < keys.count; i++) {
        TmString line = from_utf8(tm_string_at(&keys, i));
        if (line.bytes != NULL)
            lines = lappend(lines, pnstrdup(line.bytes, line.length - strlen(" ")));
    }
    tm_scope_destroy(scope);
    return lines;
}
