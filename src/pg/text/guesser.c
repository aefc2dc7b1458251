#include "postgres.h"

#include "miscadmin.h"

#include "core/text/fold.h"
#include "core/text/words.h"
#include "pg/runtime/core.h"
#include "pg/text/encoding.h"
#include "pg/text/guesser.h"

struct Guesser {
    TmScope *scope;
    int language_count;
    TmStringSet common_words;
    TM_LIST(uint64) users; /* for each common word, a bit for each language that has it */
    TmCutWords words;
};

static void add_language(Guesser *guesser, const Language *language, uint64 bit)
{
    TmScope *scratch = child_scope(guesser->scope);
    TmStringSet own;
    require_ok(scratch, tm_string_set_init(scratch, &own));
    add_folded_words(&own, stop_words_of(language), false);
    if (language->function_words != NULL)
        add_folded_words(&own, string_of(language->function_words->words), false);
    for (int32 i = 0; i < tm_string_set_strings(&own)->count; i++) {
        TmString word = tm_string_at(tm_string_set_strings(&own), i);
        /* Single letters stand in text of any language, as initials and variables. */
        if (word.length == 1)
            continue;
        int32 number;
        require_ok(scratch, tm_string_set_add(&guesser->common_words, word, &number));
        if ((size_t)number == guesser->users.count)
            require_ok(scratch, TM_APPEND(guesser->scope, guesser->users, 0));
        guesser->users.items[number] |= bit;
    }
    tm_scope_destroy(scratch);
}

Guesser *guesser_create(TmScope *scope, List *languages)
{
    if (list_length(languages) > MAX_LANGUAGES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("texts can be read in at most %d languages", MAX_LANGUAGES));
    Guesser *guesser = palloc0(sizeof *guesser);
    guesser->scope = scope;
    guesser->language_count = list_length(languages);
    require_ok(scope, tm_string_set_init(scope, &guesser->common_words));
    for (int i = 0; i < guesser->language_count; i++)
        add_language(guesser, list_nth(languages, i), UINT64CONST(1) << i);
    return guesser;
}

uint64 languages_using(const Guesser *guesser, TmString word)
{
    TmFoldBuffer buffer;
    int32 number = tm_string_set_find(&guesser->common_words, tm_fold(word, false, &buffer));
    return number < 0 ? 0 : guesser->users.items[number];
}

static void weigh_word(const Guesser *guesser, TmString word, uint8 *evidence)
{
    for (uint64 users = languages_using(guesser, word); users != 0; users &= users - 1) {
        uint8 *count = &evidence[__builtin_ctzll(users)];
        *count += *count < PG_UINT8_MAX;
    }
}

void weigh_spelling(Guesser *guesser, TmString spelling, uint8 *evidence)
{
    CHECK_FOR_INTERRUPTS();
    memset(evidence, 0, guesser->language_count);
    if (!tm_is_unspaced(spelling)) {
        weigh_word(guesser, spelling, evidence);
        return;
    }
    require_ok(guesser->scope, tm_cut_words(guesser->scope, spelling, &guesser->words));
    for (size_t i = 0; i < guesser->words.count; i++)
        weigh_word(guesser, guesser->words.items[i], evidence);
}
