#include "core/model/labels.h"

#include <stdio.h>

#include "core/base/team.h"

#define LABEL_PARTS 3
#define CLUSTERS_PER_TASK 1024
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

/* Fills at most `wanted` parts, and leaves the others as they are. */
static void choose_parts(const TmVocabulary *vocabulary, const TmRanking *ranking, int32_t wanted,
                         TmString *parts)
{
    bool said[TM_MAX_RANKED_TERMS] = {0};
    for (int32_t place = 0, count = 0; place < ranking->count && count < wanted; place++)
        if (!said[place])
            parts[count++] = say(vocabulary, ranking, place, said);
}

static TmStatus compose(const TmString *parts, int32_t count, Label *label)
{
    label->text.count = 0;
    for (int32_t i = 0; i < count && parts[i].bytes != NULL; i++)
        TM_TRY(add_part(label, parts[i]));
    return TM_OK;
}

typedef struct ClusterLabeler {
    const TmVocabulary *vocabulary;
    const TmRanking *rankings;
    TmString *parts; /* LABEL_PARTS for each cluster */
} ClusterLabeler;

static TmStatus choose_some_parts(void *work, int64_t first, int64_t end)
{
    const ClusterLabeler *labeler = work;
    for (int64_t i = first; i < end; i++)
        choose_parts(labeler->vocabulary, &labeler->rankings[i], LABEL_PARTS,
                     labeler->parts + i * LABEL_PARTS);
    return TM_OK;
}

TmStatus tm_label_clusters(const TmVocabulary *vocabulary, const TmRanking *rankings, size_t count,
                           TmStringList *labels)
{
    TM_SCRATCH(scratch, labels->scope);
    Label label = {.scope = scratch};
    ClusterLabeler labeler = {vocabulary, rankings, NULL};
    TM_TRY(TM_NEW_ZEROED(scratch, labeler.parts, count * LABEL_PARTS));
    TM_TRY(tm_run_in_ranges(scratch, (int64_t)count, (int64_t)count, CLUSTERS_PER_TASK,
                            choose_some_parts, &labeler));
    for (size_t i = 0; i < count; i++) {
        TM_TRY(compose(labeler.parts + i * LABEL_PARTS, LABEL_PARTS, &label));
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
        TmString parts[TM_TOP_TERMS] = {0};
        int32_t used = LABEL_PARTS, number;
        choose_parts(vocabulary, &rankings[topic], TM_TOP_TERMS, parts);
        do {
            TM_TRY(compose(parts, used++, &label));
        } while (tm_string_set_find(labels, label_text(&label)) >= 0 && used <= TM_TOP_TERMS);

        if (tm_string_set_find(labels, label_text(&label)) >= 0) {
            char ordinal[16];
            int length = snprintf(ordinal, sizeof ordinal, "#%d", topic + 1);
            TM_TRY(add_part(&label, (TmString){ordinal, (size_t)length}));
        }
        TM_TRY(tm_string_set_add(labels, label_text(&label), &number));
    }
    return TM_OK;
}
