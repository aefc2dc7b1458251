#include "core/model/labels.h"

#include <stdio.h>

#define LABEL_PARTS 3
#define SHORTEST_ROOT 4
#define SHORTEST_INFLECTED_ROOT 5
#define LONGEST_ENDING 3

typedef struct Label {
    TmScope *scope;
    TM_LIST(char) text;
} Label;

static TmStatus add_part(Label *label, TmString part)
{
    if (label->text.count > 0) {
        TM_TRY(TM_APPEND(label->scope, label->text, ','));
        TM_TRY(TM_APPEND(label->scope, label->text, ' '));
    }
    for (size_t i = 0; i < part.length; i++)
        TM_TRY(TM_APPEND(label->scope, label->text, part.bytes[i]));
    return TM_OK;
}

static TmString label_text(const Label *label)
{
    return (TmString){label->text.items, label->text.count};
}

static size_t characters_in(const TmVocabulary *vocabulary, const char *bytes, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += !vocabulary->is_utf8 || (bytes[i] & 0xC0) != 0x80;
    return count;
}

/* As "israel" and "israeli", which a stemmer keeps apart and a label needs only once. */
static bool share_a_root(const TmVocabulary *vocabulary, TmString a, TmString b)
{
    size_t shorter = TM_MIN(a.length, b.length), common = 0;
    while (common < shorter && a.bytes[common] == b.bytes[common])
        common++;
    if (common == shorter)
        return characters_in(vocabulary, a.bytes, common) >= SHORTEST_ROOT;
    while (common > 0 && characters_in(vocabulary, a.bytes + common, 1) == 0)
        common--;
    return characters_in(vocabulary, a.bytes, common) >= SHORTEST_INFLECTED_ROOT &&
           characters_in(vocabulary, a.bytes + common, a.length - common) <= LONGEST_ENDING &&
           characters_in(vocabulary, b.bytes + common, b.length - common) <= LONGEST_ENDING;
}

static void mark_said(const TmVocabulary *vocabulary, const TmRanking *ranking, int32_t place,
                      bool *said)
{
    TmString spelling = tm_term_spelling(vocabulary, ranking->terms[place]);
    said[place] = true;
    for (int32_t i = 0; i < ranking->count; i++)
        said[i] |=
            share_a_root(vocabulary, spelling, tm_term_spelling(vocabulary, ranking->terms[i]));
}

/* The term, in a phrase if it forms one with another of the top terms. */
static TmString say(const TmVocabulary *vocabulary, const TmRanking *ranking, int32_t place,
                    bool *said)
{
    int32_t term = ranking->terms[place];
    mark_said(vocabulary, ranking, place, said);
    for (int32_t other = place + 1; other < ranking->count; other++) {
        if (said[other])
            continue;
        /* Stronger phrases have lower numbers, and -1 is the highest when unsigned. */
        uint32_t after = tm_vocabulary_find_phrase(vocabulary, term, ranking->terms[other]);
        uint32_t before = tm_vocabulary_find_phrase(vocabulary, ranking->terms[other], term);
        int32_t phrase = (int32_t)TM_MIN(after, before);
        if (phrase >= 0) {
            mark_said(vocabulary, ranking, other, said);
            return tm_string_at(&vocabulary->phrase_spellings.strings, phrase);
        }
    }
    return tm_term_spelling(vocabulary, term);
}

static TmStatus compose(const TmVocabulary *vocabulary, const TmRanking *ranking, int32_t parts,
                        Label *label)
{
    bool said[TM_MAX_RANKED_TERMS] = {0};
    label->text.count = 0;
    for (int32_t place = 0; place < ranking->count && parts > 0; place++) {
        if (!said[place]) {
            TM_TRY(add_part(label, say(vocabulary, ranking, place, said)));
            parts--;
        }
    }
    return TM_OK;
}

TmStatus tm_label_clusters(const TmVocabulary *vocabulary, const TmRanking *rankings, size_t count,
                           TmStringList *labels)
{
    TM_SCRATCH(scratch, labels->scope);
    Label label = {.scope = scratch};
    for (size_t i = 0; i < count; i++) {
        TM_TRY(tm_check_stop(scratch));
        TM_TRY(compose(vocabulary, &rankings[i], LABEL_PARTS, &label));
        TM_TRY(tm_string_list_append(labels, label_text(&label)));
    }
    return TM_OK;
}

TmStatus tm_label_topics(const TmVocabulary *vocabulary, const TmRanking *rankings, int32_t count,
                         TmStringSet *labels)
{
    TM_SCRATCH(scratch, labels->list.scope);
    Label label = {.scope = scratch};
    for (int32_t topic = 0; topic < count; topic++) {
        int32_t parts = LABEL_PARTS, number;
        do {
            TM_TRY(compose(vocabulary, &rankings[topic], parts++, &label));
        } while (tm_string_set_find(labels, label_text(&label)) >= 0 && parts <= TM_TOP_TERMS);

        if (tm_string_set_find(labels, label_text(&label)) >= 0) {
            char ordinal[16];
            int length = snprintf(ordinal, sizeof ordinal, "#%d", topic + 1);
            TM_TRY(add_part(&label, (TmString){ordinal, (size_t)length}));
        }
        TM_TRY(tm_string_set_add(labels, label_text(&label), &number));
    }
    return TM_OK;
}
