/*
 * Finds a sample's languages greedily. Relatives share many common words, so a language counts
 * only for what it explains beyond those already chosen, and only in texts where that is clear.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "pg/runtime/core.h"
#include "pg/text/encoding.h"
#include "pg/text/guesser.h"
#include "pg/text/sample.h"

#define TOKEN_BUDGET 150000
#define MAX_FOUND 16
/* A text is clearly in a language whose common words are this much more of its words. */
#define CLEAR_SHARE 0.1
#define CLEAR_WORDS 2
/* A language needs this share of the texts, and more words in them than chance would give. */
#define MIN_SHARE 0.01
#define MIN_WORDS 6
/* Even a rare language would make a topic of its filler words, so this many will do alone. */
#define CERTAIN_WORDS 60
/* In a tiny sample this share of the texts will do alone. */
#define TELLING_SHARE 0.25
/* A sample is of titles or keywords if fewer of its texts have common words. */
#define PROSE_SHARE 0.2

typedef struct TextEvidence {
    int64 uses[MAX_LANGUAGES]; /* of each candidate's common words */
    int64 distinct[MAX_LANGUAGES];
    int64 words;
    int language; /* the best of those chosen, or -1 */
} TextEvidence;

typedef struct Survey {
    List *candidates;
    int32 text_count;
    TextEvidence *texts;
} Survey;

static void weigh_texts(TmScope *scope, Survey *survey, const SampleWords *sample)
{
    Guesser *guesser = guesser_create(scope, survey->candidates);
    uint64 *users;
    int32 *last_texts;
    require_ok(scope, TM_NEW(scope, users, sample->spellings.count));
    require_ok(scope, TM_NEW_ZEROED(scope, last_texts, sample->spellings.count));
    require_ok(scope, TM_NEW_ZEROED(scope, survey->texts, sample->text_count));
    for (int32 i = 0; i < sample->spellings.count; i++)
        users[i] = languages_using(guesser, tm_string_at(&sample->spellings, i));

    for (int32 text = 0; text < sample->text_count; text++) {
        TextEvidence *evidence = &survey->texts[text];
        evidence->language = -1;
        for (uint32 i = sample->text_starts[text]; i < sample->text_starts[text + 1]; i++) {
            int32 word = sample->words[i];
            if (word == NOT_A_WORD)
                continue;
            for (uint64 left = users[word]; left != 0; left &= left - 1) {
                evidence->uses[__builtin_ctzll(left)]++;
                evidence->distinct[__builtin_ctzll(left)] += last_texts[word] != text + 1;
            }
            last_texts[word] = text + 1;
            evidence->words++;
        }
    }
}

static int64 lead_in(const int64 *counts, int candidate, int chosen)
{
    return counts[candidate] - (chosen >= 0 ? counts[chosen] : 0);
}

/* The common words that a candidate would add, or 0 if too few texts are clearly in it. */
static int64 gain_of(const Survey *survey, int candidate)
{
    int64 gain = 0, words = 0;
    int32 clear_texts = 0;
    for (const TextEvidence *text = survey->texts; text < survey->texts + survey->text_count;
         text++) {
        int64 lead = lead_in(text->uses, candidate, text->language);
        int64 distinct_lead = lead_in(text->distinct, candidate, text->language);
        if ((double)lead >= CLEAR_SHARE * (double)text->words && distinct_lead >= CLEAR_WORDS) {
            gain += lead;
            words += distinct_lead;
            clear_texts++;
        }
    }
    double share = words >= MIN_WORDS ? MIN_SHARE : TELLING_SHARE;
    return words >= CERTAIN_WORDS || clear_texts >= share * survey->text_count ? gain : 0;
}

/* -1 if no candidate is worth adding. */
static int choose_next(Survey *survey)
{
    int64 gains[MAX_LANGUAGES] = {0};
    for (int candidate = 0; candidate < list_length(survey->candidates); candidate++)
        gains[candidate] = gain_of(survey, candidate);
    int best = likeliest_language(gains, list_length(survey->candidates));
    if (gains[best] == 0)
        return -1;
    for (TextEvidence *text = survey->texts; text < survey->texts + survey->text_count; text++)
        if (lead_in(text->uses, best, text->language) > 0)
            text->language = best;
    return best;
}

static List *commonest_first(const Survey *survey)
{
    int64 text_counts[MAX_LANGUAGES] = {0};
    for (int32 text = 0; text < survey->text_count; text++)
        if (survey->texts[text].language >= 0)
            text_counts[survey->texts[text].language]++;
    List *names = NIL;
    for (int next; text_counts[next = likeliest_language(text_counts, MAX_LANGUAGES)] > 0;) {
        names = lappend(names, ((Language *)list_nth(survey->candidates, next))->name);
        text_counts[next] = 0;
    }
    return names;
}

static bool is_prose(const Survey *survey)
{
    int32 with_words = 0, explained = 0;
    for (int32 text = 0; text < survey->text_count; text++) {
        with_words += survey->texts[text].words > 0;
        explained += survey->texts[text].language >= 0;
    }
    return explained > PROSE_SHARE * with_words;
}

/* Of the texts without common words. */
static bool is_nearly_ascii(const Survey *survey, const SampleWords *sample)
{
    int64 words = 0, foreign = 0;
    for (int32 text = 0; text < survey->text_count; text++) {
        if (survey->texts[text].language >= 0)
            continue;
        words += survey->texts[text].words;
        for (uint32 i = sample->text_starts[text]; i < sample->text_starts[text + 1]; i++)
            foreign += sample->words[i] != NOT_A_WORD &&
                       !is_ascii(tm_string_at(&sample->spellings, sample->words[i]));
    }
    return foreign * 50 <= words;
}

/* Titles and keywords in plain ASCII are most often English. */
static List *with_english_first(List *names)
{
    ListCell *cell;
    foreach (cell, names)
        if (strcmp(lfirst(cell), "english") == 0)
            names = foreach_delete_current(names, cell);
    return lcons(pstrdup("english"), names);
}

/* A dictionary cannot be loaded if its stop words do not fit the database's encoding. */
static List *loadable_languages(void)
{
    List *languages = NIL;
    ListCell *cell;
    List *available = available_languages();
    foreach (cell, available)
        if (!database_needs_conversion() || from_utf8(stop_words_of(lfirst(cell))).bytes != NULL)
            languages = lappend(languages, lfirst(cell));
    return list_truncate(languages, MAX_LANGUAGES);
}

List *find_languages(const ReadingRules *rules, const TmStrings *sample)
{
    TmScope *scope = child_scope(scope_in(CurrentMemoryContext));
    SampleWords words = read_sample(scope, rules, sample, TOKEN_BUDGET);
    Survey survey = {.candidates = loadable_languages(), .text_count = words.text_count};
    weigh_texts(scope, &survey, &words);
    for (int found = 0; found < MAX_FOUND && choose_next(&survey) >= 0; found++)
        CHECK_FOR_INTERRUPTS();
    List *names = commonest_first(&survey);
    if (!is_prose(&survey) && is_nearly_ascii(&survey, &words))
        names = with_english_first(names);
    else if (names == NIL)
        names = list_make1(pstrdup("simple"));
    tm_scope_destroy(scope);
    return names;
}
