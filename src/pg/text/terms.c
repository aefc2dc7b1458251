#include "postgres.h"

#include "miscadmin.h"
#include "tsearch/ts_cache.h"
#include "tsearch/ts_public.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"

#include "core/text/ascii.h"
#include "core/text/fold.h"
#include "core/text/words.h"
#include "pg/runtime/core.h"
#include "pg/text/encoding.h"
#include "pg/text/terms.h"
#include "pg/text/tokenize.h"

/* A dictionary may answer with anything, and a term must fit a B-tree. */
#define MAX_TERM_BYTES 1000

struct TermMaker {
    TmScope *scope;
    const Language *language;
    MemoryContext call_context; /* holds one call's strings */
    bool has_stop_terms;
    TmStringSet stop_terms;
    TmCutWords words;
    Terms terms;
};

static WordType type_of(TmString word)
{
    WordType type = ASCII_WORD;
    for (size_t i = 0; i < word.length; i++) {
        if (tm_is_ascii_digit(word.bytes[i]))
            return WORD_WITH_DIGITS;
        if (IS_HIGHBIT_SET(word.bytes[i]))
            type = OTHER_WORD;
    }
    return type;
}

static void add_term(TermMaker *maker, TmString text, TmString word)
{
    if (text.length == 0 || text.length > MAX_TERM_BYTES ||
        (maker->has_stop_terms && tm_string_set_find(&maker->stop_terms, text) >= 0))
        return;
    require_ok(maker->scope, TM_APPEND(maker->scope, maker->terms, (Term){text, word}));
}

/* Ispell knows the lemma of every form of a pronoun, where a list cannot have them all. */
static bool has_function_lemma(const TermMaker *maker, const TSLexeme *lexemes)
{
    return is_function_word(maker->language, to_utf8(string_of(lexemes->lexeme)));
}

/* Of several readings only the first counts, or an ambiguous word would weigh double. */
static void add_first_reading(TermMaker *maker, const TSLexeme *lexemes, TmString word)
{
    int count = 1;
    while (lexemes[count].lexeme != NULL && lexemes[count].nvariant == lexemes->nvariant)
        count++;
    for (int i = 0; i < count; i++) {
        TmString text = string_of(lexemes[i].lexeme);
        add_term(maker, text, count == 1 ? word : text);
    }
}

/* As in to_tsvector, the first dictionary that knows the word decides, unless it is a filter. */
static void add_lexemes(TermMaker *maker, TmString word)
{
    TmString input = word;
    WordType type = type_of(word);
    if (maker->language->only_lowers_case[type] && (type == ASCII_WORD || is_ascii(word))) {
        add_term(maker, word, word);
        return;
    }
    ListCell *cell;
    foreach (cell, maker->language->dictionaries[type]) {
        TSDictionaryCacheEntry *dictionary = lookup_ts_dictionary_cache(lfirst_oid(cell));
        DictSubState state = {0};
        const TSLexeme *lexemes = (TSLexeme *)DatumGetPointer(FunctionCall4(
            &dictionary->lexize, PointerGetDatum(dictionary->dictData),
            PointerGetDatum(input.bytes), Int32GetDatum(input.length), PointerGetDatum(&state)));
        if (lexemes == NULL)
            continue;
        if (lexemes->lexeme == NULL ||
            (dictionary->lexizeOid == F_DISPELL_LEXIZE && has_function_lemma(maker, lexemes)))
            return;
        if ((lexemes->flags & TSL_FILTER) == 0) {
            add_first_reading(maker, lexemes, word);
            return;
        }
        input = string_of(lexemes->lexeme);
    }
}

static TmString in_database_encoding(TmString word, TmString spelling)
{
    TmString converted = from_utf8((TmString){pnstrdup(word.bytes, word.length), word.length});
    /* Folding can lead out of the encoding, as from the micro sign of LATIN1 to a Greek mu. */
    return converted.bytes != NULL ? converted : from_utf8(spelling);
}

static void add_terms_of_word(TermMaker *maker, TmString spelling)
{
    const Language *language = maker->language;
    TmFoldBuffer buffer;
    TmString folded = tm_fold(spelling, language->is_turkish, &buffer);
    TmString word = tm_without_clitics(folded, language->is_turkish);
    if (!tm_has_term_length(word) || is_function_word(language, word) ||
        (word.length < folded.length && is_function_word(language, folded)))
        return;

    word = in_database_encoding(word, spelling);
    if (word.bytes == NULL)
        return;
    if (OidIsValid(language->configuration))
        add_lexemes(maker, word);
    else
        add_term(maker, word, word);
}

static void add_terms_of_run(TermMaker *maker, TmString run)
{
    require_ok(maker->scope, tm_cut_words(maker->scope, run, &maker->words));
    for (size_t i = 0; i < maker->words.count; i++) {
        CHECK_FOR_INTERRUPTS();
        add_terms_of_word(maker, maker->words.items[i]);
    }
}

const Terms *make_terms(TermMaker *maker, TmString spelling)
{
    CHECK_FOR_INTERRUPTS();
    MemoryContextReset(maker->call_context);
    MemoryContext caller = MemoryContextSwitchTo(maker->call_context);
    maker->terms.count = 0;
    if (tm_is_unspaced(spelling))
        add_terms_of_run(maker, spelling);
    else
        add_terms_of_word(maker, spelling);
    MemoryContextSwitchTo(caller);
    return &maker->terms;
}

/* Stopping a word's terms stops all its forms. */
static void stop_terms_of(TermMaker *maker, const char *stop_word)
{
    TmScope *scratch = child_scope(maker->scope);
    TmString text = to_utf8(string_of(stop_word));
    TmTokenizeRequest request = {.texts = *ONE_TEXT(text)};
    TmTokens tokens;
    require_ok(scratch, tm_tokenize(scratch, &request, &tokens));
    for (uint32 token = 0; token < tokens.count; token++) {
        const Terms *terms = make_terms(maker, token_in(text.bytes, &tokens, token));
        int32 number;
        for (size_t i = 0; i < terms->count; i++)
            require_ok(scratch,
                       tm_string_set_add(&maker->stop_terms, terms->items[i].text, &number));
    }
    tm_scope_destroy(scratch);
}

TermMaker *term_maker_create(TmScope *scope, const Language *language, List *stop_words)
{
    TermMaker *maker = palloc0(sizeof *maker);
    maker->scope = scope;
    maker->language = language;
    maker->call_context =
        AllocSetContextCreate(CurrentMemoryContext, "textmine terms", ALLOCSET_DEFAULT_SIZES);
    maker->has_stop_terms = stop_words != NIL;
    if (maker->has_stop_terms)
        require_ok(scope, tm_string_set_init(scope, &maker->stop_terms));
    ListCell *cell;
    foreach (cell, stop_words)
        stop_terms_of(maker, lfirst(cell));
    return maker;
}
