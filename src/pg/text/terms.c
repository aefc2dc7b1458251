#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/text/identifiers.h"
#include "core/text/korean.h"
#include "core/text/mend.h"
#include "core/text/negations.h"
#include "core/text/phrases.h"
#include "core/text/term_kinds.h"
#include "core/text/variants.h"
#include "core/text/words.h"
#include "pg/runtime/core.h"
#include "pg/text/dictionaries.h"
#include "pg/text/encoding.h"
#include "pg/text/foreign_words.h"
#include "pg/text/terms.h"
#include "pg/text/tokenize.h"

/* A dictionary may answer with anything, and a term must fit a B-tree. */
#define MAX_TERM_BYTES 1000

struct TermMaker {
    TmScope *scope;
    const Language *language;
    ReadingRules rules;
    const TmVariantRules *variants; /* NULL as in format 1 */
    TmStringSet stop_keys;          /* of the language's stop words, if they have variants */
    MemoryContext call_context;     /* holds one call's strings */
    TmStringSet stop_terms;         /* of the user's */
    TmStringSet id_shapes;
    TmCutWords words;
    Terms terms;
};

/* A set that was never started is empty. */
static bool is_in(const TmStringSet *set, TmString string)
{
    return set->slots != NULL && tm_string_set_find(set, string) >= 0;
}

static void add_to(TmStringSet *set, TmString string)
{
    int32 number;
    require_ok(set->list.scope, tm_string_set_add(set, string, &number));
}

static void add_term(TermMaker *maker, TmString text, TmString word)
{
    if (text.length > 0 && text.length <= MAX_TERM_BYTES && !is_in(&maker->stop_terms, text))
        require_ok(maker->scope, TM_APPEND(maker->scope, maker->terms, (Term){text, word}));
}

/* Folding can lead out of the encoding, as from the micro sign of LATIN1 to a Greek mu. */
static TmString in_database_encoding(TmString word, TmString otherwise)
{
    TmString converted = from_utf8((TmString){pnstrdup(word.bytes, word.length), word.length});
    return converted.bytes != NULL ? converted : from_utf8(otherwise);
}

static TmString term_of_lexeme(const TermMaker *maker, TmString lexeme)
{
    TmFoldBuffer buffer;
    TmString stem = to_utf8(lexeme);
    if (maker->variants == NULL || stem.length > sizeof buffer.bytes)
        return lexeme;
    TmString plain = tm_plain_stem(maker->variants, stem, &buffer);
    return plain.bytes == stem.bytes ? lexeme : in_database_encoding(plain, stem);
}

static bool is_stop_word(const TermMaker *maker, TmString word)
{
    TmFoldBuffer buffer;
    return is_function_word(maker->language, word) ||
           (maker->stop_keys.slots != NULL &&
            is_in(&maker->stop_keys, tm_stop_key(maker->variants, word, &buffer)));
}

static TmString plain_word(const TermMaker *maker, TmString word, TmFoldBuffer *buffer)
{
    if (maker->variants == NULL)
        return word;
    /* A noun that ends like a particle then has one term, with and without a real one. */
    for (size_t before = 0; maker->language->is_korean && word.length != before;) {
        before = word.length;
        word = tm_without_particle(word);
    }
    TmString plain = tm_plain_word(maker->variants, word, buffer);
    /* The dictionary would take "maïs" for the stop word "mais". */
    return plain.bytes != word.bytes && is_stop_word(maker, plain) ? word : plain;
}

static void add_lexemes(TermMaker *maker, TmString word, TmString spelling)
{
    TmFoldBuffer buffer;
    TmString plain = plain_word(maker, word, &buffer), typed = in_database_encoding(word, spelling);
    bool is_typed_plainly = plain.bytes == word.bytes && plain.length == word.length;
    if (typed.bytes == NULL || (!is_typed_plainly && !tm_has_term_length(plain)))
        return;
    plain = is_typed_plainly ? typed : in_database_encoding(plain, spelling);
    List *lexemes = lexemes_of(maker->language, typed, plain.bytes != NULL ? plain : typed);
    ListCell *cell;
    foreach (cell, lexemes) {
        TmString lexeme = string_of(lfirst(cell));
        add_term(maker, term_of_lexeme(maker, lexeme), list_length(lexemes) == 1 ? typed : lexeme);
    }
}

static void add_acronym(TermMaker *maker, TmString capitals)
{
    char *term = pnstrdup(capitals.bytes, capitals.length);
    for (char *letter = term; *letter != '\0'; letter++)
        *letter = tm_ascii_lower(*letter);
    add_term(maker, string_of(term), capitals);
}

static bool is_id(const TermMaker *maker, TmString word, TmString spelling)
{
    TmFoldBuffer shape;
    return tm_is_identifier(word) || (maker->id_shapes.slots != NULL &&
                                      is_in(&maker->id_shapes, tm_shape_of(spelling, &shape)));
}

static void add_terms_of_word(TermMaker *maker, TmString spelling)
{
    const Language *language = maker->language;
    TmFoldBuffer buffer;
    TmString folded = tm_fold(spelling, language->is_turkish, &buffer);
    TmString word = tm_without_clitics(folded, language->is_turkish);
    if (language->is_korean && maker->variants != NULL)
        word = tm_without_particle(word);
    if (!tm_has_term_length(word) ||
        (maker->rules.strips[STRIP_IDS] && is_id(maker, word, spelling)))
        return;
    size_t before = maker->terms.count;
    if (!is_stop_word(maker, word) &&
        (word.length == folded.length || !is_stop_word(maker, folded)))
        add_lexemes(maker, word, spelling);
    TmString capitals = tm_first(spelling, word.length);
    if (maker->terms.count == before && maker->variants != NULL &&
        tm_is_acronym(capitals.bytes, capitals.length))
        add_acronym(maker, capitals);
}

static TmString joined(TmString first, TmString second)
{
    return string_of(
        psprintf("%.*s%.*s", (int)first.length, first.bytes, (int)second.length, second.bytes));
}

/* Its term is the same as in prose, and its word tells where it stood. */
static void add_terms_of_code(TermMaker *maker, TmString spelling)
{
    add_terms_of_word(maker, tm_after(spelling, strlen(TM_CODE_MARK)));
    for (size_t i = 0; i < maker->terms.count; i++)
        maker->terms.items[i].word = joined(string_of(TM_CODE_SIGN), maker->terms.items[i].word);
}

static void add_negated(TermMaker *maker, Term term, TmString negation, bool follows)
{
    negation = from_utf8(negation);
    add_term(maker, joined(string_of(TM_NEGATED_PREFIX), term.text),
             follows ? joined(term.word, negation) : joined(negation, term.word));
}

/* A run is a whole clause, so this is where its words are seen in their order. */
static void add_terms_of_run(TermMaker *maker, TmString run)
{
    const TmFunctionWords *language = maker->language->function_words;
    bool in_context = maker->rules.analysis == IN_CONTEXT && language != NULL;
    const TmNegations *negations = tm_unspaced_negations_of(in_context ? language : NULL);
    bool is_foreign = in_context && negations->words[0] == '\0';
    TmString negation = {0};
    Term last = {0};
    require_ok(maker->scope, tm_cut_words(maker->scope, run, &maker->words));
    for (size_t i = 0, negated_until = 0; i < maker->words.count; i++) {
        CHECK_FOR_INTERRUPTS();
        TmString word = maker->words.items[i];
        size_t before = maker->terms.count;
        if (!is_foreign || !is_common_anywhere(word))
            add_terms_of_word(maker, word);
        if (tm_is_listed(word, negations->words)) {
            negation = word;
            negated_until = negations->may_follow ? 0 : i + 2 + TM_NEGATION_REACH;
            if (negations->may_follow && last.text.length > 0)
                add_negated(maker, last, negation, true);
        } else if (maker->terms.count > before) {
            last = maker->terms.items[before];
            if (i < negated_until)
                add_negated(maker, last, negation, false);
            negated_until = 0;
        }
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
    else if (maker->rules.strips[STRIP_CODE] && tm_starts_with(spelling, TM_CODE_MARK))
        add_terms_of_code(maker, spelling);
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
    TmTokens tokens = words_on_cpu(scratch, text);
    bool is_phrase = tokens.count > 1 && maker->rules.analysis != AS_IN_FORMAT_1;
    for (uint32 token = 0; !is_phrase && token < tokens.count; token++) {
        TmString word = token_in(text.bytes, &tokens, token);
        const Terms *terms = make_terms(maker, word);
        for (size_t i = 0; i < terms->count; i++)
            add_to(&maker->stop_terms, terms->items[i].text);
        /* So that "us" stops "US". */
        TmFoldBuffer buffer;
        if (terms->count == 0 && maker->variants != NULL)
            add_to(&maker->stop_terms, tm_fold(word, false, &buffer));
    }
    tm_scope_destroy(scratch);
}

static void make_stop_keys(TermMaker *maker)
{
    const Language *language = maker->language;
    TmStringSet *keys = &maker->stop_keys;
    require_ok(maker->scope, tm_string_set_init(maker->scope, keys));
    add_folded_words(keys, stop_words_of(language), language->is_turkish);
    add_folded_words(keys, string_of(language->function_words->words), language->is_turkish);
    for (int32 i = 0, count = tm_string_set_strings(keys)->count; i < count; i++) {
        TmFoldBuffer buffer;
        TmString word = tm_string_at(tm_string_set_strings(keys), i);
        TmString key = tm_unaccented_stop_key(maker->variants, word, &buffer);
        if (key.bytes != word.bytes)
            add_to(keys, key);
    }
}

static void list_id_shapes(TermMaker *maker)
{
    ListCell *cell;
    foreach (cell, maker->rules.id_words) {
        TmString word = to_utf8(string_of(lfirst(cell)));
        if (memchr(word.bytes, TM_ANY_DIGITS, word.length) == NULL)
            continue;
        if (maker->id_shapes.slots == NULL)
            require_ok(maker->scope, tm_string_set_init(maker->scope, &maker->id_shapes));
        add_to(&maker->id_shapes, word);
    }
}

TermMaker *term_maker_create(TmScope *scope, const Language *language, const ReadingRules *rules)
{
    TermMaker *maker = palloc(sizeof *maker);
    *maker = (TermMaker){scope, language, *rules};
    maker->call_context =
        AllocSetContextCreate(CurrentMemoryContext, "textmine terms", ALLOCSET_DEFAULT_SIZES);
    if (rules->analysis != AS_IN_FORMAT_1)
        maker->variants = tm_variant_rules(language->function_words);
    if (maker->variants != NULL && maker->variants != tm_variant_rules(NULL))
        make_stop_keys(maker);
    list_id_shapes(maker);
    if (rules->stop_words != NIL)
        require_ok(scope, tm_string_set_init(scope, &maker->stop_terms));
    ListCell *cell;
    foreach (cell, rules->stop_words)
        stop_terms_of(maker, lfirst(cell));
    return maker;
}
