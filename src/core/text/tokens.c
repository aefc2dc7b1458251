#include "core/text/tokens.h"

#include "core/text/token_stream.h"

TmStatus tm_check_text_size(TmScope *scope, const TmStrings *texts)
{
    if (texts->starts[texts->count] > TM_MAX_TEXT_BYTES)
        return tm_fail(scope, TM_TOO_LARGE, "At most 2 GB of text can be tokenized at once.");
    return TM_OK;
}

TmStatus tm_tokens_reserve(TmScope *scope, TmTokens *tokens, size_t *capacity, size_t more)
{
    if (tokens->count + more < *capacity)
        return TM_OK;
    TM_TRY(tm_grow(scope, (void *)&tokens->kinds, capacity, tokens->count + more + 1,
                   sizeof *tokens->kinds));
    TM_TRY(TM_RESIZE(scope, tokens->starts, *capacity));
    return TM_RESIZE(scope, tokens->lengths, *capacity);
}

TmStatus tm_tokenize(TmScope *scope, const TmTokenizeRequest *request, TmTokens *tokens)
{
    const TmStrings *texts = &request->texts;
    size_t capacity = 0, expected = texts->starts[texts->count] / TM_BYTES_PER_EXPECTED_TOKEN;
    *tokens = (TmTokens){0};
    TM_TRY(tm_check_text_size(scope, texts));
    TM_TRY(TM_NEW(scope, tokens->text_starts, (size_t)texts->count + 1));
    TM_TRY(tm_tokens_reserve(scope, tokens, &capacity, expected + TM_TOKENS_PER_READ));
    for (int32_t text = 0; text < texts->count; text++) {
        TmScanner scanner = tm_scanner(texts->bytes, texts->starts[text], texts->starts[text + 1],
                                       request->with_punctuation);
        tokens->text_starts[text] = tokens->count;
        while (scanner.position < scanner.end) {
            TM_TRY(tm_check_stop(scope));
            TM_TRY(tm_tokens_reserve(scope, tokens, &capacity, TM_TOKENS_PER_READ));
            tm_read_tokens(&scanner, tokens);
        }
    }
    tokens->text_starts[texts->count] = tokens->count;
    return TM_OK;
}

const char *tm_token_kind_name(TmTokenKind kind)
{
    static const char *const names[] = {"word",  "number", "alphanumeric", "url",
                                        "email", "emoji",  "punctuation",  "symbol"};
    return names[kind & ~TM_TOKEN_UNSPACED];
}

const char *tm_token_script(TmString token)
{
    int found = -1;
    bool has_common = false;
    for (size_t at = 0; at < token.length;) {
        TmDecoded character = tm_decode(token.bytes + at, token.length - at);
        int script = tm_script_of(character.code);
        at += character.length;
        if (script == TM_SCRIPT_COMMON || script == TM_SCRIPT_COMMON_UNSPACED)
            has_common = true;
        else if (found < 0)
            found = script;
        else if (script >= 0 && script != found)
            return "mixed";
    }
    if (found >= 0)
        return tm_script_name(found);
    return has_common ? tm_script_name(TM_SCRIPT_COMMON) : NULL;
}
