/*
 * In "reset for request 4711" the number is an id, and in "error 404" it is not. Templated lines
 * that kept such ids would be near-copies, which cost far more to cluster than copies do.
 *
 * A word such as "host4711" is more often a name that matters. So its shape is learned only from
 * texts that are the same but for their digits.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"

#include "core/text/ascii.h"
#include "core/text/fold.h"
#include "core/text/identifiers.h"
#include "core/text/term_kinds.h"
#include "pg/runtime/core.h"
#include "pg/text/cleaner.h"
#include "pg/text/encoding.h"
#include "pg/text/tokenize.h"

#define SAMPLED_TEXTS 1000
#define LEAST_NUMBERS 100
#define MOST_USES_PER_NUMBER 2
/* One number that recurs this often is a code, however many rare ones there are. */
#define USES_OF_A_CODE 10
/* Later tokens are passed over, so that one table of figures cannot decide. */
#define FIRST_TOKENS 64
#define LONGEST_NUMBER 5
#define LEAST_TEXTS_OF_TEMPLATE 10
#define LEAST_WORDS_OF_TEMPLATE 3

typedef struct Numbering {
    int32 uses;
    int32 distinct;
    bool has_code;
} Numbering;

typedef struct Tally {
    int32 uses;
    bool may_be_id;
} Tally;

typedef struct Census {
    TmScope *scope;
    TmStringSet words;
    TmStringSet pairs;
    TM_LIST(Numbering) numberings; /* by word */
    TM_LIST(Tally) tallies;        /* by pair */
    TmStringSet templates;
    TM_LIST(int32) template_texts;
} Census;

/* A use where no id is expected can only speak against learning the word. */
static void count_pair(Census *census, TmString folded, TmString number, bool may_be_id)
{
    TmScope *scope = census->scope;
    int32 place, pair;
    require_ok(scope, tm_string_set_add(&census->words, folded, &place));
    if ((size_t)place == census->numberings.count)
        require_ok(scope, TM_APPEND(scope, census->numberings, (Numbering){0}));
    char *name = psprintf("%d %.*s", place, (int)number.length, number.bytes);
    require_ok(scope, tm_string_set_add(&census->pairs, string_of(name), &pair));
    pfree(name);
    if ((size_t)pair == census->tallies.count)
        require_ok(scope, TM_APPEND(scope, census->tallies, (Tally){0}));
    Numbering *numbering = &census->numberings.items[place];
    Tally *tally = &census->tallies.items[pair];
    numbering->uses++;
    numbering->distinct += may_be_id && !tally->may_be_id;
    tally->may_be_id |= may_be_id;
    numbering->has_code |= ++tally->uses >= USES_OF_A_CODE;
}

typedef struct Opening {
    const char *bytes;
    TmTokens tokens;
    int32 template_number; /* -1 unless most of it is words */
} Opening;

/* Folded, and empty before the first token. */
static TmString word_before(const Opening *opening, uint32 token, TmFoldBuffer *buffer)
{
    if (token == 0)
        return string_of("");
    return tm_fold(token_in(opening->bytes, &opening->tokens, token - 1), false, buffer);
}

static void count_numbers(Census *census, const Opening *opening)
{
    const TmTokens *tokens = &opening->tokens;
    TmFoldBuffer buffer;
    for (uint32 i = 1; i < tokens->count; i++) {
        TmString number = token_in(opening->bytes, tokens, i);
        if (tokens->kinds[i - 1] == TM_TOKEN_WORD && number.length <= LONGEST_NUMBER &&
            tm_span(number, tm_is_ascii_digit) == number.length)
            count_pair(census, word_before(opening, i, &buffer), number, true);
    }
}

static void count_shapes(Census *census, const Opening *opening)
{
    bool is_templated =
        opening->template_number >= 0 &&
        census->template_texts.items[opening->template_number] >= LEAST_TEXTS_OF_TEMPLATE;
    for (uint32 i = 0; i < opening->tokens.count; i++) {
        if (opening->tokens.kinds[i] != TM_TOKEN_ALPHANUMERIC)
            continue;
        TmString name = token_in(opening->bytes, &opening->tokens, i);
        if (tm_starts_with(name, TM_CODE_MARK))
            name = tm_after(name, strlen(TM_CODE_MARK));
        TmFoldBuffer folded, buffer, before;
        TmString shape = tm_shape_of(name, &buffer);
        if (shape.length > 0)
            count_pair(census, shape, tm_fold(name, false, &folded),
                       is_templated && !tm_introduces_status(word_before(opening, i, &before)));
    }
}

static int32 count_template(Census *census, const Opening *opening)
{
    StringInfoData words;
    int32 word_count = 0, mixed_count = 0, number = -1;
    initStringInfo(&words);
    for (uint32 i = 0; i < opening->tokens.count; i++) {
        TmString token = token_in(opening->bytes, &opening->tokens, i);
        mixed_count += opening->tokens.kinds[i] == TM_TOKEN_ALPHANUMERIC &&
                       !tm_starts_with(token, TM_CODE_MARK);
        if (opening->tokens.kinds[i] != TM_TOKEN_WORD)
            continue;
        appendStringInfo(&words, "%.*s ", (int)token.length, token.bytes);
        word_count++;
    }
    if (word_count >= LEAST_WORDS_OF_TEMPLATE && word_count > mixed_count) {
        require_ok(census->scope,
                   tm_string_set_add(&census->templates, string_of(words.data), &number));
        if ((size_t)number == census->template_texts.count)
            require_ok(census->scope, TM_APPEND(census->scope, census->template_texts, 0));
        census->template_texts.items[number]++;
    }
    pfree(words.data);
    return number;
}

static void take_census(Census *census, const TmStrings *texts)
{
    Opening *openings;
    require_ok(census->scope, TM_NEW(census->scope, openings, texts->count));
    for (int32 i = 0; i < texts->count; i++) {
        CHECK_FOR_INTERRUPTS();
        TmString text = tm_string_at(texts, i);
        text = tm_first(text, Min(text.length, (size_t)16 * FIRST_TOKENS));
        Opening *opening = &openings[i];
        *opening = (Opening){text.bytes, words_on_cpu(census->scope, text)};
        opening->tokens.count = Min(opening->tokens.count, FIRST_TOKENS);
        opening->template_number = count_template(census, opening);
        count_numbers(census, opening);
    }
    for (const Opening *opening = openings; opening < openings + texts->count; opening++)
        count_shapes(census, opening);
}

List *find_id_words(const ReadingRules *rules, const TmStrings *sample)
{
    TmScope *scope = child_scope(scope_in(CurrentMemoryContext));
    Census census = {scope};
    require_ok(scope, tm_string_set_init(scope, &census.words));
    require_ok(scope, tm_string_set_init(scope, &census.pairs));
    require_ok(scope, tm_string_set_init(scope, &census.templates));
    TmStrings texts = clean_sample(scope, rules, sample, SAMPLED_TEXTS);
    take_census(&census, &texts);
    List *words = NIL;
    for (int32 i = 0; (size_t)i < census.numberings.count; i++) {
        Numbering numbering = census.numberings.items[i];
        TmString word = tm_string_at(tm_string_set_strings(&census.words), i);
        if (numbering.distinct < LEAST_NUMBERS || numbering.has_code ||
            tm_introduces_status(word) ||
            numbering.uses > MOST_USES_PER_NUMBER * numbering.distinct)
            continue;
        word = from_utf8(word);
        if (word.length > 0)
            words = lappend(words, pnstrdup(word.bytes, word.length));
    }
    tm_scope_destroy(scope);
    return words;
}
