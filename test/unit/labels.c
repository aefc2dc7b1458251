#include <string.h>

#include "core/model/labels.h"
#include "core/model/mark_tallies.h"
#include "harness/check.h"

enum {
    OIL,
    ISRAEL,
    ISRAELI,
    CRUDE,
    PEACE,
    OF_PEACE,
    GAS,
    TERMS,
    CRUDE_OIL = 0,
    NO_GAS
};

static const int32_t all_terms[TERMS] = {0, 1, 2, 3, 4, 5, 6};

static TmVocabulary *vocabulary_of(TmScope *scope)
{
    static const char *const words[] = {"oil", "israel", "israeli", "crude", "мир", "мира", "gas"};
    TmVocabulary *vocabulary;
    CHECK_OK(TM_NEW(scope, vocabulary, 1));
    CHECK_OK(tm_vocabulary_init(scope, TM_TF, 1, true, vocabulary));
    for (int32_t term = 0; term < TERMS; term++) {
        TmString word = string_of(words[term]);
        CHECK_OK(tm_vocabulary_add(vocabulary, word, word, 1));
    }
    TmPhrases *phrases = &vocabulary->phrases;
    CHECK_OK(tm_phrases_add(phrases, (TmTermPair){CRUDE, OIL}, string_of("crude oil")));
    CHECK_OK(tm_phrases_add(phrases, (TmTermPair){TM_NEGATION, GAS}, string_of("no gas")));
    CHECK_OK(tm_phrases_add(phrases, (TmTermPair){TM_NEGATION, TM_NEGATION}, string_of("not")));
    return vocabulary;
}

static TmRanking ranking_of(const int32_t *terms, int32_t count)
{
    TmRanking ranking = {count};
    for (int32_t i = 0; i < count; i++) {
        ranking.terms[i] = terms[i];
        ranking.scores[i] = 1 - 0.01F * (float)i;
    }
    return ranking;
}

static void check_label(TmScope *scope, TmRanking ranking, const TmLabelMember *members,
                        int64_t count, const char *expected)
{
    TmLabelParts parts;
    TmStringSet labels;
    CHECK_OK(tm_string_set_init(scope, &labels));
    CHECK_OK(tm_label_groups(vocabulary_of(scope), &ranking,
                             &(TmLabelGroups){1, (int64_t[]){0, count}, members}, &parts, &labels));
    TmString label = tm_string_at(tm_string_set_strings(&labels), 0);
    CHECK_THAT(tm_string_compare(label, string_of(expected)) == 0, "\"%.*s\" is not \"%s\"",
               (int)label.length, label.bytes, expected);
}

TEST(labels_use_phrases_say_a_root_once_and_differ)
{
    static const char *const expected[] = {"crude oil, israel, мир", "crude oil, israel, мир, мира",
                                           "crude oil, israel, мир, мира, gas",
                                           "crude oil, israel, мир, мира, gas, #4"};
    TmRanking rankings[TM_LENGTH(expected)];
    TmLabelMember members[TM_LENGTH(expected)];
    TmLabelParts parts[TM_LENGTH(expected)];
    static const int32_t mark = CRUDE_OIL;
    for (size_t topic = 0; topic < TM_LENGTH(expected); topic++) {
        rankings[topic] = ranking_of(all_terms, TERMS);
        members[topic] = (TmLabelMember){{TERMS, all_terms}, {1, &mark}, 1};
    }
    TmLabelGroups groups = {TM_LENGTH(expected), (int64_t[]){0, 1, 2, 3, 4}, members};
    TmStringSet labels;
    CHECK_OK(tm_string_set_init(scope, &labels));
    CHECK_OK(tm_label_groups(vocabulary_of(scope), rankings, &groups, parts, &labels));
    for (int32_t topic = 0; topic < groups.count; topic++)
        CHECK_EQUAL(tm_string_set_find(&labels, string_of(expected[topic])), topic);
}

TEST(a_phrase_needs_half_of_the_documents_with_each_of_its_words)
{
    static const int32_t both[] = {OIL, CRUDE}, mark = CRUDE_OIL, five = 5, four = 4;
    TmRanking ranking = ranking_of(both, 2);
    TmLabelMember members[] = {{{2, both}, {1, &mark, &five}, 10}, {{1, both}, {0}, 1}};
    check_label(scope, ranking, members, 1, "crude oil");
    check_label(scope, ranking, members, 2, "oil, crude");
    members[0].marks.documents = &four;
    check_label(scope, ranking, members, 1, "oil, crude");
}

TEST(a_usual_negation_stays_with_its_word)
{
    static const int32_t terms[] = {OIL, GAS}, mostly[] = {6, 5, 2}, rarely[] = {4, 5, 2},
                         in_other_words[] = {6, 5, 1};
    int32_t marks[] = {tm_negation_mark(GAS), tm_negation_mark(OIL), NO_GAS};
    TmLabelMember member = {{2, terms}, {3, marks, mostly}, 10};
    check_label(scope, ranking_of(terms, 2), &member, 1, "not oil, no gas");
    member.marks.documents = in_other_words;
    check_label(scope, ranking_of(terms, 2), &member, 1, "not oil, not gas");
    member.marks.documents = rarely;
    check_label(scope, ranking_of(terms, 2), &member, 1, "not oil, gas");
}

TEST(a_part_that_names_other_documents_comes_before_one_that_repeats)
{
    static const int32_t ranked[] = {OIL, ISRAEL, PEACE, GAS};
    TmLabelMember members[] = {{{3, ranked}, {0}, 10}, {{1, ranked + 3}, {0}, 6}};
    check_label(scope, ranking_of(ranked, 4), members, 2, "oil, gas, israel");
}

TEST(a_label_is_parsed_into_its_parts)
{
    TmRanking ranking = ranking_of(all_terms, TERMS);
    TmLabelParts parts;
    tm_parse_label(vocabulary_of(scope), &ranking, string_of("crude oil, мира, #4"), &parts);
    CHECK_EQUAL(parts.count, 2);
    CHECK_EQUAL(parts.items[0].mark, CRUDE_OIL);
    CHECK_EQUAL(parts.items[1].term, OF_PEACE);
    CHECK_EQUAL(parts.items[1].mark, TM_NO_MARK);
}

TEST(tallies_count_the_marks_of_the_documents_that_are_there)
{
    enum {
        DOCUMENTS = 40,
        MARKS = 12
    };
    TmMarks tally = {0};
    TmMarkRows rows = {0};
    bool is_there[DOCUMENTS] = {0};
    uint64_t seed = 1;
    for (int i = 0; i < DOCUMENTS; i++) {
        int32_t marks[5];
        for (size_t j = 0; j < TM_LENGTH(marks); j++)
            marks[j] = random_below(&seed, MARKS) - MARKS / 2;
        CHECK_OK(tm_mark_rows_add(scope, &rows, marks, (size_t)i % 6));
    }
    for (int step = 0; step < 500; step++) {
        int32_t changed = random_below(&seed, DOCUMENTS);
        is_there[changed] = !is_there[changed];
        CHECK_OK(
            tm_tally_marks(scope, &tally, tm_mark_row(&rows, changed), is_there[changed] ? 1 : -1));
        for (int32_t mark = -MARKS / 2; mark < MARKS / 2; mark++) {
            int expected = 0;
            for (int i = 0; i < DOCUMENTS; i++)
                for (int32_t j = 0; is_there[i] && j < tm_mark_row(&rows, i).count; j++)
                    expected += tm_mark_row(&rows, i).marks[j] == mark;
            CHECK_EQUAL(tm_documents_with_mark(tally, mark), expected);
        }
    }
}
