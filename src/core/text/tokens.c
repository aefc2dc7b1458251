#include "core/text/tokens.h"

#include "core/text/scanner.h"

TmStatus tm_tokenize(TmScope *scope, const TmTokenizeRequest *request, TmTokens *tokens)
{
    const TmStrings *texts = &request->texts;
    size_t capacity = 0;
    *tokens = (TmTokens){0};
    TM_TRY(TM_NEW(scope, tokens->text_starts, texts->count + 1));
    for (int32_t text = 0; text < texts->count; text++) {
        TmScanner scanner = {texts->bytes, texts->starts[text], texts->starts[text + 1],
                             request->with_punctuation, 0};
        tokens->text_starts[text] = tokens->count;
        while (scanner.position < scanner.end) {
            TmToken token;
            if (!tm_scan(&scanner, &token))
                continue;
            if (tokens->count == capacity) {
                capacity = capacity * 2 + 64;
                TM_TRY(tm_check_stop(scope));
                TM_TRY(TM_RESIZE(scope, tokens->starts, capacity));
                TM_TRY(TM_RESIZE(scope, tokens->lengths, capacity));
                TM_TRY(TM_RESIZE(scope, tokens->kinds, capacity));
            }
            tokens->starts[tokens->count] = token.start;
            tokens->lengths[tokens->count] = token.end - token.start;
            tokens->kinds[tokens->count++] = token.kind;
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
