#include "postgres.h"

#include "core/text/counts.h"
#include "core/text/phrases.h"
#include "core/text/words.h"
#include "pg/runtime/core.h"
#include "pg/text/cleaner.h"
#include "pg/text/sample.h"
#include "pg/text/tokenize.h"

/* Far more than a token takes on average, in any script and normal form. */
#define BYTES_PER_TOKEN 32
#define MIN_TEXT_TOKENS 50

typedef struct SampleReader {
    TmScope *scope;
    TmStringSet spellings;
    TM_LIST(int32) words;
    TmCutWords cut;
    size_t gaps;  /* those of `words` that stand for a break alone */
    size_t limit; /* of tokens, at the end of the present text */
} SampleReader;

static size_t tokens_read(const SampleReader *reader)
{
    return reader->words.count - reader->gaps;
}

static TmStatus add_spelling(SampleReader *reader, TmString spelling)
{
    int32 number;
    TM_TRY(tm_string_set_add(&reader->spellings, spelling, &number));
    return TM_APPEND(reader->scope, reader->words, number);
}

static TmStatus add_run(SampleReader *reader, TmString run)
{
    TM_TRY(tm_cut_words(reader->scope, run, &reader->cut));
    for (size_t i = 0; i < reader->cut.count && tokens_read(reader) < reader->limit; i++)
        TM_TRY(add_spelling(reader, reader->cut.items[i]));
    return TM_OK;
}

/* So little text is not worth a device, and only the runs within the budget are cut. */
static TmStatus add_text(SampleReader *reader, TmString text, uint32 budget)
{
    TM_SCRATCH(scratch, reader->scope);
    text.length = Min(text.length, (size_t)budget * BYTES_PER_TOKEN);
    TmTokenizeRequest request = {.texts = *ONE_TEXT(text)};
    TmTokens tokens;
    TM_TRY(tm_tokenize(scratch, &request, &tokens));
    reader->limit = tokens_read(reader) + budget;
    const char *last_end = text.bytes;
    for (uint32 i = 0; i < tokens.count && tokens_read(reader) < reader->limit; i++) {
        TmString token = token_in(text.bytes, &tokens, i);
        if (tm_is_phrase_break(last_end, token.bytes) || !tm_is_counted(tokens.kinds[i])) {
            TM_TRY(TM_APPEND(reader->scope, reader->words, NOT_A_WORD));
            reader->gaps += tm_is_counted(tokens.kinds[i]);
        }
        if ((tokens.kinds[i] & TM_TOKEN_UNSPACED) != 0)
            TM_TRY(add_run(reader, token));
        else if (tm_is_counted(tokens.kinds[i]))
            TM_TRY(add_spelling(reader, token));
        last_end = token.bytes + token.length;
    }
    return tm_check_stop(scratch);
}

SampleWords read_sample(TmScope *scope, const ReadingRules *rules, const TmStrings *sample,
                        uint32 budget)
{
    TmStrings texts = clean_sample(scope, rules, sample, sample->count);
    SampleReader reader = {.scope = scope};
    uint32 *text_starts;
    require_ok(scope, tm_string_set_init(scope, &reader.spellings));
    require_ok(scope, TM_NEW_ZEROED(scope, text_starts, sample->count + 1));
    int32 count = 0;
    for (; count < sample->count && tokens_read(&reader) < budget; count++) {
        require_ok(scope, add_text(&reader, tm_string_at(&texts, count),
                                   Max(budget / sample->count, MIN_TEXT_TOKENS)));
        text_starts[count + 1] = reader.words.count;
    }
    return (SampleWords){count, text_starts, reader.words.items,
                         *tm_string_set_strings(&reader.spellings)};
}
