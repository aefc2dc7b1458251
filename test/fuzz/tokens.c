/* The tokenizer against the reference, and what then reads its tokens: counting, cutting, folding.
 */
#include "core/text/counts.h"
#include "core/text/fold.h"
#include "core/text/words.h"
#include "fuzz/fuzz.h"
#include "harness/reference_tokenizer.h"

static TmTokens checked_tokens(TmScope *scope, TmStrings texts, bool with_punctuation)
{
    TmTokenizeRequest request = {texts, with_punctuation};
    TmTokens actual, expected = reference_tokens(scope, &request);
    CHECK_OK(tm_tokenize(scope, &request, &actual));
    check_same_tokens(&texts, &actual, &expected);
    return actual;
}

static TmString token_at(TmStrings texts, const TmTokens *tokens, uint32_t number)
{
    return (TmString){texts.bytes + tokens->starts[number], tokens->lengths[number]};
}

static void check_counts(TmScope *scope, TmStrings texts, const TmTokens *tokens)
{
    TmCounts counts;
    CHECK_OK(tm_count(scope, &(TmCountRequest){texts}, &counts));
    for (int32_t text = 0; text < texts.count; text++) {
        uint32_t first = counts.text_starts[text], end = counts.text_starts[text + 1];
        for (uint32_t i = tokens->text_starts[text]; i < tokens->text_starts[text + 1]; i++) {
            if (!tm_is_counted(tokens->kinds[i]))
                continue;
            uint32_t cell = first;
            while (cell < end &&
                   tm_string_compare(tm_string_at(&counts.spellings, counts.cell_spellings[cell]),
                                     token_at(texts, tokens, i)) != 0)
                cell++;
            CHECK(cell < end);
            counts.cell_counts[cell]--;
        }
        for (uint32_t cell = first; cell < end; cell++)
            CHECK_EQUAL(counts.cell_counts[cell], 0);
    }
}

static size_t bytes_in(const TmTokens *tokens)
{
    size_t bytes = 0;
    for (uint32_t i = 0; i < tokens->count; i++)
        bytes += tokens->lengths[i];
    return bytes;
}

static void check_words(TmScope *scope, TmStrings texts, TmTokens *tokens)
{
    size_t bytes = bytes_in(tokens);
    CHECK_OK(tm_cut_tokens(scope, &texts, tokens));
    CHECK_EQUAL(bytes_in(tokens), bytes);
    for (uint32_t i = 0; i < tokens->count; i++) {
        TmString token = token_at(texts, tokens, i);
        CHECK(token.length > 0 && is_utf8(token));
        tm_token_script(token);
        for (int turkish = 0; turkish <= 1; turkish++) {
            TmFoldBuffer buffer;
            TmString word = tm_without_clitics(tm_fold(token, turkish, &buffer), turkish);
            CHECK(is_utf8(word));
            CHECK(word.length > 0 || !tm_has_term_length(word));
        }
    }
}

void fuzz(TmScope *scope, TmString input)
{
    TmStrings texts = split_into_texts(scope, input);
    checked_tokens(scope, texts, true);
    TmTokens tokens = checked_tokens(scope, texts, false);
    check_counts(scope, texts, &tokens);
    check_words(scope, texts, &tokens);
}
