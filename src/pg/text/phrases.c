/*
 * A phrase is a pair of adjacent terms that several texts have, and whose normalized pointwise
 * mutual information is high.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "core/base/sort.h"
#include "core/text/words.h"
#include "pg/runtime/core.h"
#include "pg/text/guesser.h"
#include "pg/text/lexicon.h"
#include "pg/text/phrases.h"
#include "pg/text/sample.h"

#define TOKEN_BUDGET 400000
#define MIN_TEXTS 3
#define MIN_ASSOCIATION 0.4
#define MAX_PHRASES 5000

typedef struct Finder {
    TmScope *scope;
    SampleWords sample;
    int32 term_count;
    Lexicon *lexicon;
    Meaning *meanings; /* of each of the sample's words */
    int32 *term_uses;
    int64 total_uses;
    TM_LIST(uint64) pairs; /* of terms, sorted */
    TM_LIST(int32) places; /* of each pair's first word */
    int32 *texts;          /* of each word */
} Finder;

typedef struct RankedPhrase {
    Phrase phrase; /* first, so that this is one */
    double strength;
} RankedPhrase;

static size_t end_of_equal_keys(const uint64 *keys, size_t start, size_t count)
{
    size_t end = start + 1;
    while (end < count && keys[end] == keys[start])
        end++;
    return end;
}

static int language_of_words(const Finder *finder, const int32 *known_as, int32 text, int count)
{
    const SampleWords *sample = &finder->sample;
    int64 totals[MAX_LANGUAGES] = {0};
    for (uint32 i = sample->text_starts[text]; i < sample->text_starts[text + 1]; i++)
        if (sample->words[i] != NOT_A_WORD)
            lexicon_weigh(finder->lexicon, known_as[sample->words[i]], 1, totals);
    return likeliest_language(totals, count);
}

static void read_words(Finder *finder, int language_count)
{
    TmScope *scope = finder->scope;
    const SampleWords *sample = &finder->sample;
    const int32 *known_as = lexicon_spellings(finder->lexicon, scope, &sample->spellings);
    require_ok(scope, TM_NEW(scope, finder->meanings, sample->text_starts[sample->text_count]));
    require_ok(scope, TM_NEW(scope, finder->texts, sample->text_starts[sample->text_count]));

    for (int32 text = 0; text < sample->text_count; text++) {
        int language =
            language_count > 1 ? language_of_words(finder, known_as, text, language_count) : 0;
        for (uint32 i = sample->text_starts[text]; i < sample->text_starts[text + 1]; i++) {
            int32 word = sample->words[i];
            finder->texts[i] = text;
            finder->meanings[i] =
                word == NOT_A_WORD ? (Meaning){NO_TERM}
                                   : lexicon_known_term(finder->lexicon, known_as[word], language);
        }
    }
}

static TmStatus count_pairs(Finder *finder)
{
    TmScope *scope = finder->scope;
    TM_TRY(TM_NEW_ZEROED(scope, finder->term_uses, finder->term_count));
    for (uint32 i = 0; i < finder->sample.text_starts[finder->sample.text_count]; i++) {
        int32 term = finder->meanings[i].term;
        if (term < 0)
            continue;
        finder->term_uses[term]++;
        finder->total_uses++;
        int32 before = i > 0 && finder->texts[i - 1] == finder->texts[i]
                           ? finder->meanings[i - 1].term
                           : NO_TERM;
        if (before < 0 || before == term)
            continue;
        TM_TRY(TM_APPEND(scope, finder->pairs, (uint64)before << 32 | (uint64)term));
        TM_TRY(TM_APPEND(scope, finder->places, (int32)i - 1));
    }
    return tm_sort(scope, finder->pairs.items, finder->places.items, finder->pairs.count);
}

/* The pair's count times its mutual information, or 0 if it is no phrase. */
static double strength_of(const Finder *finder, const int32 *places, size_t count)
{
    int texts = 1;
    for (size_t i = 1; i < count; i++)
        texts += finder->texts[places[i]] != finder->texts[places[i - 1]];
    if (texts < MIN_TEXTS)
        return 0;
    const Meaning *pair = &finder->meanings[places[0]];
    double total = (double)finder->total_uses;
    double information = log((double)count * total / finder->term_uses[pair[0].term] /
                             finder->term_uses[pair[1].term]);
    return information >= MIN_ASSOCIATION * log(total / (double)count) ? information * (double)count
                                                                       : 0;
}

static bool is_unspaced_at(const Finder *finder, int32 place)
{
    return tm_is_unspaced(tm_string_at(&finder->sample.spellings, finder->sample.words[place]));
}

static char *spelling_at(const Finder *finder, int32 place)
{
    TmString first = lexicon_word(finder->lexicon, finder->meanings[place].form);
    TmString second = lexicon_word(finder->lexicon, finder->meanings[place + 1].form);
    bool is_joined = is_unspaced_at(finder, place) && is_unspaced_at(finder, place + 1);
    return psprintf("%.*s%s%.*s", (int)first.length, first.bytes, is_joined ? "" : " ",
                    (int)second.length, second.bytes);
}

/* Of those that tie, the first by bytes. It reorders the places. */
static char *commonest_spelling(const Finder *finder, int32 *places, size_t count)
{
    uint64 *forms = palloc(count * sizeof *forms);
    for (size_t i = 0; i < count; i++)
        forms[i] = (uint64)finder->meanings[places[i]].form << 32 |
                   (uint64)finder->meanings[places[i] + 1].form;
    require_ok(finder->scope, tm_sort(finder->scope, forms, places, count));

    char *best = NULL;
    for (size_t start = 0, end, best_count = 0; start < count; start = end) {
        end = end_of_equal_keys(forms, start, count);
        if (end - start < best_count)
            continue;
        char *spelling = spelling_at(finder, places[start]);
        if (best == NULL || end - start > best_count || strcmp(spelling, best) < 0)
            best = spelling;
        best_count = end - start;
    }
    pfree(forms);
    return best;
}

static int strongest_first(const ListCell *a, const ListCell *b)
{
    const RankedPhrase *first = lfirst(a), *second = lfirst(b);
    if (first->strength != second->strength)
        return first->strength > second->strength ? -1 : 1;
    return strcmp(first->phrase.spelling, second->phrase.spelling);
}

static List *rank_phrases(const Finder *finder)
{
    List *phrases = NIL;
    for (size_t start = 0, end; start < finder->pairs.count; start = end) {
        CHECK_FOR_INTERRUPTS();
        end = end_of_equal_keys(finder->pairs.items, start, finder->pairs.count);
        int32 *places = finder->places.items + start;
        double strength = strength_of(finder, places, end - start);
        if (strength == 0)
            continue;
        const Meaning *pair = &finder->meanings[*places];
        Phrase phrase = {pair[0].term, pair[1].term,
                         commonest_spelling(finder, places, end - start)};
        RankedPhrase *ranked = palloc(sizeof *ranked);
        *ranked = (RankedPhrase){phrase, strength};
        phrases = lappend(phrases, ranked);
    }
    list_sort(phrases, strongest_first);
    return list_truncate(phrases, MAX_PHRASES);
}

List *find_phrases(const ReadingRules *rules, Lexicon *lexicon, const TmStringSet *terms,
                   const TmStrings *sample)
{
    TmScope *scope = child_scope(scope_in(CurrentMemoryContext));
    Finder finder = {.scope = scope,
                     .sample = read_sample(scope, rules, sample, TOKEN_BUDGET),
                     .term_count = tm_string_set_strings(terms)->count,
                     .lexicon = lexicon};
    read_words(&finder, list_length(rules->languages));
    require_ok(scope, count_pairs(&finder));
    List *phrases = rank_phrases(&finder);
    tm_scope_destroy(scope);
    return phrases;
}
