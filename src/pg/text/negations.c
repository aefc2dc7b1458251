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

bool *find_negations(TmScope *scope, List *languages, const TmStrings *spellings)
{
    bool *negates;
    require_ok(scope,
               TM_NEW_ZEROED(scope, negates, (size_t)list_length(languages) * spellings->count));
    for (int language = 0; language < list_length(languages); language++) {
        TmStringSet words;
        require_ok(scope, tm_string_set_init(scope, &words));
        add_folded_words(&words, negations_of(list_nth(languages, language)), false);
        for (int32 i = 0; i < spellings->count && tm_string_set_strings(&words)->count > 0; i++) {
            CHECK_FOR_INTERRUPTS();
            TmString spelling = tm_string_at(spellings, i);
            TmFoldBuffer buffer;
            negates[(size_t)language * spellings->count + i] =
                spelling.length <= TM_MAX_NEGATION_BYTES &&
                tm_string_set_find(&words, tm_fold(spelling, false, &buffer)) >= 0;
        }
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
