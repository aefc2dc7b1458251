/*
 * Strips markup and decodes entities. Plain text has angle brackets too (a < b, <IBM>, <b>), so
 * tags go only from a text that shows itself to be markup, by a tag that prose would not have.
 */
#include <stdlib.h>
#include <string.h>
#include <unicode/utf8.h>

#include "core/text/ascii.h"
#include "core/text/entities.h"
#include "core/text/strip.h"

typedef enum Role {
    SPACED, /* parts the words on its two sides */
    INLINE, /* may stand within a word */
    BLOCK,
    QUOTE,
    HIDDEN, /* its contents are code */
} Role;

typedef struct Element {
    char name[12];
    Role role;
    bool often_bare; /* used without attributes or an end tag */
} Element;

/* By bytes. */
static const Element elements[] = {
    {"a", SPACED},         {"abbr", INLINE},      {"address", BLOCK},    {"area", SPACED},
    {"article", BLOCK},    {"aside", BLOCK},      {"b", INLINE},         {"base", SPACED},
    {"big", INLINE},       {"blockquote", QUOTE}, {"body", BLOCK, true}, {"br", BLOCK, true},
    {"button", SPACED},    {"caption", BLOCK},    {"center", BLOCK},     {"cite", INLINE},
    {"code", INLINE},      {"col", SPACED},       {"colgroup", SPACED},  {"dd", BLOCK},
    {"del", INLINE},       {"details", BLOCK},    {"div", BLOCK, true},  {"dl", BLOCK},
    {"dt", BLOCK},         {"em", INLINE},        {"embed", SPACED},     {"fieldset", BLOCK},
    {"figcaption", BLOCK}, {"figure", BLOCK},     {"font", INLINE},      {"footer", BLOCK},
    {"form", BLOCK},       {"h1", BLOCK, true},   {"h2", BLOCK, true},   {"h3", BLOCK, true},
    {"h4", BLOCK},         {"h5", BLOCK},         {"h6", BLOCK},         {"head", BLOCK},
    {"header", BLOCK},     {"hr", BLOCK, true},   {"html", BLOCK, true}, {"i", INLINE},
    {"iframe", SPACED},    {"img", SPACED},       {"input", SPACED},     {"ins", INLINE},
    {"label", SPACED},     {"li", BLOCK, true},   {"link", SPACED},      {"main", BLOCK},
    {"mark", INLINE},      {"meta", SPACED},      {"nav", BLOCK},        {"noscript", SPACED},
    {"object", SPACED},    {"ol", BLOCK},         {"option", BLOCK},     {"p", BLOCK, true},
    {"pre", BLOCK},        {"s", INLINE},         {"script", HIDDEN},    {"section", BLOCK},
    {"select", SPACED},    {"small", INLINE},     {"span", INLINE},      {"strike", INLINE},
    {"strong", INLINE},    {"style", HIDDEN},     {"sub", INLINE},       {"summary", BLOCK},
    {"sup", INLINE},       {"svg", SPACED},       {"table", BLOCK},      {"tbody", BLOCK},
    {"td", SPACED, true},  {"textarea", SPACED},  {"tfoot", BLOCK},      {"th", SPACED},
    {"thead", BLOCK},      {"title", BLOCK},      {"tr", BLOCK, true},   {"tt", INLINE},
    {"u", INLINE},         {"ul", BLOCK, true},   {"wbr", INLINE},
};

typedef struct Tag {
    size_t length;          /* 0 if there is no tag */
    const Element *element; /* NULL for one that is not listed */
    bool is_end;
    bool has_attributes; /* of a kind that prose would not have */
    bool has_quotes;
    bool is_empty; /* as <br/> */
} Tag;

static int compare_names(const void *name, const void *element)
{
    return strcmp(name, ((const Element *)element)->name);
}

static const Element *element_named(TmString name)
{
    char lower[sizeof elements->name] = {0};
    for (size_t i = 0; i < TM_MIN(name.length, sizeof lower - 1); i++)
        lower[i] = tm_ascii_lower(name.bytes[i]);
    return bsearch(lower, elements, TM_LENGTH(elements), sizeof *elements, compare_names);
}

static bool is_name_byte(char byte)
{
    return tm_is_ascii_letter(byte) || tm_is_ascii_digit(byte) || byte == ':' || byte == '-';
}

static size_t name_length(TmString text)
{
    size_t length = 0;
    while (length < text.length && is_name_byte(text.bytes[length]))
        length++;
    return length;
}

static bool is_quote(TmString text, size_t place)
{
    return place < text.length && (text.bytes[place] == '"' || text.bytes[place] == '\'');
}

static size_t after_blanks(TmString text, size_t place)
{
    while (place < text.length && tm_is_blank_byte(text.bytes[place]))
        place++;
    return place;
}

/* A quote that closes in mid-word belongs to a later tag, unless that word is an attribute. */
static bool may_follow_value(TmString rest)
{
    size_t length = name_length(rest);
    return length == 0 || tm_starts_with(tm_after(rest, length), "=");
}

/* A value whose quote is not closed ends at a bracket. */
static size_t value_length(TmString text)
{
    bool is_quoted = is_quote(text, 0);
    const char *close = is_quoted ? memchr(text.bytes + 1, text.bytes[0], text.length - 1) : NULL;
    if (close != NULL && may_follow_value(tm_after(text, (size_t)(close + 1 - text.bytes))))
        return (size_t)(close + 1 - text.bytes);
    size_t length = 0;
    while (length < text.length && text.bytes[length] != '<' && text.bytes[length] != '>' &&
           (is_quoted || !tm_is_blank_byte(text.bytes[length])))
        length++;
    return length;
}

typedef struct Attribute {
    size_t end;
    bool is_quoted;
    bool is_plain; /* name=value, with an ordinary name and no blanks */
} Attribute;

/* As WHATWG's tokenizer reads it: any name, maybe no value, and blanks around the equals sign. */
static Attribute attribute_at(TmString text, size_t start)
{
    size_t end = start + 1;
    while (end < text.length && !tm_is_blank_byte(text.bytes[end]) &&
           strchr("/<=>", text.bytes[end]) == NULL)
        end++;
    size_t equals = after_blanks(text, end);
    if (!tm_starts_with(tm_after(text, equals), "="))
        return (Attribute){equals};
    size_t value = after_blanks(text, equals + 1);
    return (Attribute){value + value_length(tm_after(text, value)), is_quote(text, value),
                       value == start + name_length(tm_after(text, start)) + 1};
}

/* A tag that lacks its `>` ends with its first plain attributes, or its last quoted one. */
static Tag finish_tag(Tag tag, TmString text, size_t place)
{
    bool are_all_plain = true;
    while (place < text.length && text.bytes[place] != '<' && text.bytes[place] != '>') {
        if (tm_is_blank_byte(text.bytes[place]) || text.bytes[place] == '/') {
            place++;
            continue;
        }
        Attribute attribute = attribute_at(text, place);
        place = attribute.end;
        are_all_plain &= attribute.is_plain;
        tag.has_attributes |= are_all_plain;
        tag.has_quotes |= attribute.is_quoted;
        tag.length = are_all_plain || attribute.is_quoted ? place : tag.length;
    }
    if (tm_starts_with(tm_after(text, place), ">")) {
        tag.has_attributes |= tag.has_quotes;
        tag.is_empty = text.bytes[place - 1] == '/';
        tag.length = place + 1;
    }
    return tag;
}

/* The text starts with `<`. */
static Tag tag_at(TmString text)
{
    Tag tag = {.is_end = tm_starts_with(text, "</")};
    size_t start = tag.is_end ? 2 : 1, end = start + name_length(tm_after(text, start));
    TmString after = tm_after(text, end);
    if (after.length == 0 || !tm_is_ascii_letter(text.bytes[start]) ||
        !(tm_is_blank_byte(*after.bytes) || *after.bytes == '>' || tm_starts_with(after, "/>")))
        return tag;
    tag.element = element_named((TmString){text.bytes + start, end - start});
    tag = finish_tag(tag, text, end);
    bool is_capitalized = text.bytes[start] != tm_ascii_lower(text.bytes[start]);
    if (tag.element == NULL && is_capitalized && !tag.is_end && !tag.has_attributes &&
        !tag.has_quotes)
        tag.length = 0;
    return tag;
}

static size_t length_before(TmString text, char byte)
{
    const char *found = text.length > 0 ? memchr(text.bytes, byte, text.length) : NULL;
    return found != NULL ? (size_t)(found - text.bytes) : text.length;
}

/* Moves to the next `<`. False if there is none. */
static bool seek_bracket(TmString *text)
{
    *text = tm_after(*text, length_before(*text, '<'));
    return text->length > 0;
}

static TmStatus look_for_markup(TmScope *scope, TmString text, bool *is_markup)
{
    /* One <BR> or <P> may be a stock symbol. */
    int hints = 0;
    while (hints < 2 && seek_bracket(&text)) {
        TM_TRY(tm_check_stop(scope));
        Tag tag = tag_at(text);
        const Element *element = tag.length > 0 ? tag.element : NULL;
        if (tm_starts_with(text, "<!doctype") || tm_starts_with(text, "<!--") ||
            tm_starts_with(text, "<?xml") || (element != NULL && (tag.is_end || tag.is_empty)))
            hints += 2;
        else if (element != NULL && tag.has_attributes)
            hints += text.bytes[tag.length - 1] == '>' || element->role != INLINE ? 2 : 0;
        else if (element != NULL && element->often_bare && tag.length == strlen(element->name) + 2)
            hints += text.bytes[1] == element->name[0] ? 2 : 1;
        text = tm_after(text, TM_MAX(tag.length, 1));
    }
    *is_markup = hints >= 2;
    return TM_OK;
}

/* Writes no more than it has read, so it can work in place. */
typedef struct Stripper {
    TmString rest;
    char *buffer;
    size_t length;
    bool is_markup;
    bool marks_quotes;
    size_t quote_depth;
    bool lacks_comment_end; /* a search has failed, and is not to be repeated */
    bool lacks_code_end[2]; /* for scripts and for styles */
} Stripper;

static void replace(Stripper *stripper, size_t length, const char *bytes, size_t new_length)
{
    if (stripper->quote_depth == 0) {
        memmove(stripper->buffer + stripper->length, bytes, new_length);
        stripper->length += new_length;
    }
    stripper->rest = tm_after(stripper->rest, length);
}

static void skip(Stripper *stripper, size_t length)
{
    stripper->rest = tm_after(stripper->rest, length);
}

/* Skips a script or a style. One that is never closed ends at an end tag, a block or more code. */
static void skip_code(Stripper *stripper, const Element *element)
{
    bool is_style = strcmp(element->name, "style") == 0;
    if (!stripper->lacks_code_end[is_style]) {
        size_t length = tm_find_keyword(stripper->rest, is_style ? "</style" : "</script");
        if (length < stripper->rest.length) {
            skip(stripper, length);
            return;
        }
        stripper->lacks_code_end[is_style] = true;
    }
    while (seek_bracket(&stripper->rest)) {
        Tag tag = tag_at(stripper->rest);
        if (tag.length > 0 && tag.element != NULL && (tag.is_end || tag.element->role >= BLOCK))
            return;
        skip(stripper, TM_MAX(tag.length, 1));
    }
}

static void strip_tag(Stripper *stripper, Tag tag)
{
    Role role = tag.element != NULL ? tag.element->role : SPACED;
    if (role == QUOTE && stripper->marks_quotes && !tag.is_end) {
        replace(stripper, tag.length, "\n>\n", 3);
        stripper->quote_depth++;
        return;
    }
    if (role == QUOTE && stripper->quote_depth > 0)
        stripper->quote_depth--;
    replace(stripper, tag.length, role == BLOCK || role == QUOTE ? "\n" : " ", role != INLINE);
    if (role == HIDDEN && !tag.is_end && !tag.is_empty)
        skip_code(stripper, tag.element);
}

/* The length of a comment, a declaration or a processing instruction, or 0. */
static size_t declaration_length(Stripper *stripper)
{
    TmString rest = stripper->rest;
    if (tm_starts_with(rest, "<![cdata["))
        return strlen("<![cdata[");
    if (tm_starts_with(rest, "<!--") && !stripper->lacks_comment_end) {
        size_t length = tm_find_keyword(rest, "-->");
        if (length < rest.length)
            return length + strlen("-->");
        stripper->lacks_comment_end = true;
    }
    if (!tm_starts_with(rest, "<!") && !tm_starts_with(rest, "<?"))
        return 0;
    return finish_tag((Tag){0}, rest, 2).length;
}

static void strip_bracket(Stripper *stripper)
{
    Tag tag = tag_at(stripper->rest);
    if (tag.length > 0) {
        strip_tag(stripper, tag);
        return;
    }
    size_t length = declaration_length(stripper);
    replace(stripper, TM_MAX(length, 1), "<", length == 0);
}

static void decode_entity(Stripper *stripper)
{
    /* Text that has passed through two programs is often escaped twice. */
    TmEntity entity = {'&', 0};
    size_t length = 1;
    for (int round = 0; round < 2 && entity.code == '&'; round++) {
        TmEntity next =
            tm_entity_after_ampersand(tm_after(stripper->rest, length), stripper->is_markup);
        entity = next.length > 0 ? next : entity;
        length += next.length;
    }
    char bytes[2 * U8_MAX_LENGTH];
    size_t new_length = 0;
    U8_APPEND_UNSAFE(bytes, new_length, entity.code);
    if (entity.second_code != 0)
        U8_APPEND_UNSAFE(bytes, new_length, entity.second_code);
    replace(stripper, length, bytes, new_length);
}

static TmStatus strip(TmScope *scope, Stripper stripper, TmString *text)
{
    stripper.rest = *text;
    const char *bracket = text->bytes + (stripper.is_markup ? 0 : text->length);
    while (stripper.rest.length > 0) {
        TM_TRY(tm_check_stop(scope));
        const char *bytes = stripper.rest.bytes;
        if (bracket <= bytes)
            bracket = bytes + length_before(stripper.rest, '<');
        size_t plain = length_before((TmString){bytes, (size_t)(bracket - bytes)}, '&');
        if (plain > 0)
            replace(&stripper, plain, bytes, plain);
        else if (*bytes == '&')
            decode_entity(&stripper);
        else
            strip_bracket(&stripper);
    }
    *text = (TmString){stripper.buffer, stripper.length};
    return TM_OK;
}

TmStatus tm_strip_html(TmScope *scope, TmString *text, bool marks_quotes, char *buffer)
{
    Stripper stripper = {.buffer = buffer, .marks_quotes = marks_quotes};
    TM_TRY(look_for_markup(scope, *text, &stripper.is_markup));
    if (!stripper.is_markup && length_before(*text, '&') < text->length) {
        /* Feeds carry their markup escaped, so it shows only once the entities are decoded. */
        TM_TRY(strip(scope, stripper, text));
        TM_TRY(look_for_markup(scope, *text, &stripper.is_markup));
    }
    return stripper.is_markup ? strip(scope, stripper, text) : TM_OK;
}
