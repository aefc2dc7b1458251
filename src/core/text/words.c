#include "core/text/words.h"

#include <unicode/ubrk.h>
#include <unicode/unorm2.h>
#include <unicode/utf16.h>
#include <unicode/utf8.h>

/* ICU cannot be interrupted, so it sees a long run through a window of this many bytes. */
#define WINDOW_BYTES 4096
/* Of any character beyond ASCII, so a run has at most its length over this many words. */
#define MIN_CHARACTER_BYTES 2

/* Opening one loads ICU's rules, so a thread keeps its own for good. */
static UBreakIterator *word_breaker(UErrorCode *error)
{
    static _Thread_local UBreakIterator *breaker;
    if (breaker == NULL)
        breaker = ubrk_open(UBRK_WORD, "", NULL, 0, error);
    return breaker;
}

/* A part of a run as ICU reads it. */
typedef struct Window {
    int32_t length;
    UChar units[WINDOW_BYTES];
    int32_t places[WINDOW_BYTES + 1]; /* in the run: of each character's first unit, and the end */
} Window;

/* ICU's dictionaries do not know a kana whose voicing mark stands apart, so marks are composed. */
static void fill_window(TmString run, int32_t start, int32_t end, Window *window, UErrorCode *error)
{
    const UNormalizer2 *nfc = unorm2_getNFCInstance(error);
    int32_t length = 0;
    for (int32_t place = start; place < end && U_SUCCESS(*error);) {
        TmDecoded next = tm_decode(run.bytes + place, (size_t)(end - place));
        UChar32 composed =
            length > 0 && tm_class_of(next.code) == TM_CLASS_MARK
                ? unorm2_composePair(nfc, window->units[length - 1], (UChar32)next.code)
                : U_SENTINEL;
        window->places[length] = place;
        if (composed != U_SENTINEL)
            window->units[length - 1] = (UChar)composed;
        else
            U16_APPEND_UNSAFE(window->units, length, next.code);
        place += (int32_t)next.length;
    }
    window->places[length] = end;
    window->length = length;
}

static TmStatus cut_window(TmScope *scope, TmString run, int32_t start, int32_t end,
                           TmCutWords *words)
{
    UErrorCode error = U_ZERO_ERROR;
    UBreakIterator *breaker = word_breaker(&error);
    Window window;
    fill_window(run, start, end, &window, &error);
    if (U_SUCCESS(error))
        ubrk_setText(breaker, window.units, window.length, &error);
    if (U_FAILURE(error))
        return tm_fail(scope, TM_NO_MEMORY, "ICU could not cut words: %s.", u_errorName(error));

    for (int32_t from = start, unit; (unit = ubrk_next(breaker)) != UBRK_DONE;) {
        TmString word = {run.bytes + from, (size_t)(window.places[unit] - from)};
        TM_TRY(TM_APPEND(scope, *words, word));
        from = window.places[unit];
    }
    return TM_OK;
}

TmStatus tm_cut_words(TmScope *scope, TmString run, TmCutWords *words)
{
    words->count = 0;
    int32_t start = 0;
    while (run.length - (size_t)start > WINDOW_BYTES) {
        TM_TRY(tm_check_stop(scope));
        int32_t end = start + WINDOW_BYTES;
        U8_SET_CP_START((const uint8_t *)run.bytes, start, end);
        TM_TRY(cut_window(scope, run, start, end, words));

        /* The window's edge may have split a word, so those near it are cut again. */
        const char *trusted_end = run.bytes + start + WINDOW_BYTES * 15 / 16;
        while (words->count > 0 && words->items[words->count - 1].bytes > trusted_end)
            end = (int32_t)(words->items[--words->count].bytes - run.bytes);
        start = end;
    }
    return cut_window(scope, run, start, (int32_t)run.length, words);
}

/* Appends a token to `cut`, whose arrays have room for it. */
static void keep_token(TmTokens *cut, uint32_t start, uint32_t length, uint8_t kind)
{
    cut->starts[cut->count] = start;
    cut->lengths[cut->count] = length;
    cut->kinds[cut->count++] = kind;
}

static TmStatus keep_words(TmScope *scope, const char *bytes, TmString run, TmCutWords *words,
                           TmTokens *cut)
{
    TM_TRY(tm_cut_words(scope, run, words));
    for (const TmString *word = words->items; word < words->items + words->count; word++)
        keep_token(cut, (uint32_t)(word->bytes - bytes), (uint32_t)word->length, TM_TOKEN_WORD);
    return tm_check_stop(scope);
}

TmStatus tm_cut_tokens(TmScope *scope, const TmStrings *texts, TmTokens *tokens)
{
    uint8_t all_kinds = 0;
    for (uint32_t token = 0; token < tokens->count; token++)
        all_kinds |= tokens->kinds[token];
    if ((all_kinds & TM_TOKEN_UNSPACED) == 0)
        return TM_OK;

    size_t room = tokens->count;
    for (uint32_t token = 0; token < tokens->count; token++)
        if ((tokens->kinds[token] & TM_TOKEN_UNSPACED) != 0)
            room += tokens->lengths[token] / MIN_CHARACTER_BYTES;
    TmTokens cut = {.text_starts = tokens->text_starts};
    TM_TRY(TM_NEW(scope, cut.starts, room));
    TM_TRY(TM_NEW(scope, cut.lengths, room));
    TM_TRY(TM_NEW(scope, cut.kinds, room));

    TM_SCRATCH(scratch, scope);
    TmCutWords words = {0};
    uint32_t token = 0;
    for (int32_t text = 0; text < texts->count; text++) {
        for (; token < tokens->text_starts[text + 1]; token++) {
            TmString run = {texts->bytes + tokens->starts[token], tokens->lengths[token]};
            if ((tokens->kinds[token] & TM_TOKEN_UNSPACED) != 0)
                TM_TRY(keep_words(scratch, texts->bytes, run, &words, &cut));
            else
                keep_token(&cut, tokens->starts[token], tokens->lengths[token],
                           tokens->kinds[token]);
        }
        cut.text_starts[text + 1] = cut.count;
    }
    *tokens = cut;
    return TM_OK;
}
