/* The tokenize operation: texts in, the places of their tokens out. */
#ifndef TM_TEXT_TOKENS_H
#define TM_TEXT_TOKENS_H

#include "core/base/strings.h"

TM_BEGIN_C

/* One request holds at most this much text. */
#define TM_MAX_TEXT_BYTES ((uint32_t)INT32_MAX)
/* Prose has fewer tokens, so arrays of that size seldom have to grow. */
#define TM_BYTES_PER_EXPECTED_TOKEN 5

typedef enum TmTokenKind {
    TM_TOKEN_WORD,
    TM_TOKEN_NUMBER,
    TM_TOKEN_ALPHANUMERIC,
    TM_TOKEN_URL,
    TM_TOKEN_EMAIL,
    TM_TOKEN_EMOJI,
    TM_TOKEN_PUNCTUATION,
    TM_TOKEN_SYMBOL,
} TmTokenKind;

/* Added to a kind: the token is in a script written without spaces, and tm_cut_words cuts it. */
#define TM_TOKEN_UNSPACED 0x80

typedef struct TmTokenizeRequest {
    TmStrings texts;       /* UTF-8; bytes that are not valid separate tokens */
    bool with_punctuation; /* and symbols */
} TmTokenizeRequest;

typedef struct TmTokens {
    uint32_t count;
    uint32_t *text_starts; /* the first token of each text, and then count */
    uint32_t *starts;      /* offsets into the request's bytes */
    uint32_t *lengths;
    uint8_t *kinds;
} TmTokens;

TmStatus tm_tokenize(TmScope *scope, const TmTokenizeRequest *request, TmTokens *tokens);

/* TM_TOO_LARGE past TM_MAX_TEXT_BYTES. */
TmStatus tm_check_text_size(TmScope *scope, const TmStrings *texts);
/* Gives starts, lengths and kinds room for `more` tokens. `capacity` is 0 at first. */
TmStatus tm_tokens_reserve(TmScope *scope, TmTokens *tokens, size_t *capacity, size_t more);

const char *tm_token_kind_name(TmTokenKind kind);
/* "latin", "han", ..., "mixed", or NULL for a token without letters. */
const char *tm_token_script(TmString token);

TM_END_C

#endif
