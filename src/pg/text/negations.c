#include "postgres.h"

#include "miscadmin.h"

#include "core/text/fold.h"
#include "core/text/negations.h"
#include "pg/runtime/core.h"
#include "pg/text/encoding.h"
#include "pg/text/language.h"
#include "pg/text/negations.h"

static TmString negations_of(const char *language)
{
    return string_of(tm_negations_of(language_named(language)->function_words));
}

/* Of a word's first two ASCII letters, in either case. */
static unsigned lead_of(TmString word)
{
    return (word.bytes[0] & 31) << 5 | (word.bytes[1] & 31);
}

static void flag_negations(const TmStringSet *words, const TmStrings *spellings, bool *negates)
{
    /* Rules out nearly all spellings without folding them. */
    bool leads[1 << 10] = {0};
    for (int32 i = 0; i < tm_string_set_strings(words)->count; i++)
        leads[lead_of(tm_string_at(tm_string_set_strings(words), i))] = true;
    for (int32 i = 0; i < spellings->count; i++) {
        CHECK_FOR_INTERRUPTS();
        TmString spelling = tm_string_at(spellings, i);
        if (spelling.length < 2 || spelling.length > TM_MAX_NEGATION_BYTES ||
            (!leads[lead_of(spelling)] && is_ascii(spelling)))
            continue;
        TmFoldBuffer buffer;
        negates[i] = tm_string_set_find(words, tm_fold(spelling, false, &buffer)) >= 0;
    }
}

bool *find_negations(TmScope *scope, List *languages, const TmStrings *spellings)
{
    bool *negates;
    size_t count = spellings->count;
    require_ok(scope, TM_NEW_ZEROED(scope, negates, list_length(languages) * count));
    for (int language = 0; language < list_length(languages); language++) {
        TmStringSet words;
        require_ok(scope, tm_string_set_init(scope, &words));
        add_folded_words(&words, negations_of(list_nth(languages, language)), false);
        flag_negations(&words, spellings, negates + language * count);
    }
    return negates;
}

TmString plainest_negation(List *languages)
{
    ListCell *language;
    foreach (language, languages) {
        TmString words = negations_of(lfirst(language));
        if (words.length > 0)
            return from_utf8((TmString){words.bytes, strcspn(words.bytes, " ")});
    }
    return (TmString){0};
}

char *folded_word(TmString spelling)
{
    TmFoldBuffer buffer;
    TmString folded = tm_fold(spelling, false, &buffer);
    TmString word = from_utf8((TmString){pnstrdup(folded.bytes, folded.length), folded.length});
    if (word.bytes == NULL)
        word = from_utf8(spelling);
    return word.bytes != NULL ? pnstrdup(word.bytes, word.length) : pstrdup("");
}
