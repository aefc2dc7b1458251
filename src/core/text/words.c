#include "core/text/words.h"

#include <unicode/ubrk.h>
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

static TmStatus cut_window(TmScope *scope, TmString run, int32_t start, int32_t end,
                           TmCutWords *words)
{
    UErrorCode error = U_ZERO_ERROR;
    UText window = UTEXT_INITIALIZER;
    UBreakIterator *breaker = word_breaker(&error);
    utext_openUTF8(&window, run.bytes + start, end - start, &error);
    if (U_SUCCESS(error))
        ubrk_setUText(breaker, &window, &error);
    utext_close(&window);
    if (U_FAILURE(error))
        return tm_fail(scope, TM_NO_MEMORY, "ICU could not cut words: %s.", u_errorName(error));

    for (int32_t from = 0, to; (to = ubrk_next(breaker)) != UBRK_DONE; from = to) {
        TmString word = {run.bytes + start + from, (size_t)(to - from)};
        TM_TRY(TM_APPEND(scope, *words, word));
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
        while (words->items[words->count - 1].bytes > trusted_end)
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
