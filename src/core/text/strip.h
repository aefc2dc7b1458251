/*
 * Takes out of a UTF-8 text what its author did not write, in time linear in its length. Each
 * step writes to `buffer`, which has room for the text and lies apart from it, and then points
 * `text` there unless it has nothing to change.
 */
#ifndef TM_TEXT_STRIP_H
#define TM_TEXT_STRIP_H

#include "core/base/strings.h"

/* With `marks_quotes`, a blockquote becomes an empty quoted line, for tm_strip_quotes. */
TmStatus tm_strip_html(TmScope *scope, TmString *text, bool marks_quotes, char *buffer);

TmStatus tm_strip_quotes(TmScope *scope, TmString *text, char *buffer);

/* Lines are compared by their keys: their folded words, without addresses and long numbers. */
typedef struct TmBoilerplate {
    TmStringSet keys;
    TmStringSet openings; /* the keys' first words, which rule out most lines cheaply */
    uint64_t leads[(UINT16_MAX + 1) / 64]; /* a bit for their first two bytes, cheaper still */
} TmBoilerplate;

TmStatus tm_boilerplate_init(TmScope *scope, TmBoilerplate *boilerplate);
TmStatus tm_boilerplate_add(TmBoilerplate *boilerplate, TmString line);
/* A text that would be left without words stays whole. */
TmStatus tm_strip_boilerplate(TmScope *scope, TmString *text, const TmBoilerplate *boilerplate,
                              char *buffer);

/* The keys of the lines that a sizeable share of otherwise different texts repeat, by bytes. */
TmStatus tm_find_boilerplate(TmScope *scope, const TmStrings *texts, TmStrings *keys);

typedef struct TmStripRules {
    bool html;
    bool quotes;
    const TmBoilerplate *boilerplate; /* may be NULL */
} TmStripRules;

/* All the steps that the rules ask for. Each text keeps its place, and is filled up with spaces. */
TmStatus tm_strip_texts(TmScope *scope, const TmStripRules *rules, TmStrings *texts);

#endif
