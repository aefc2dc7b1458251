#include <string.h>

#include "core/model/floods.h"
#include "core/model/labels.h"
#include "harness/check.h"

enum {
    ROWS = 3000,
    LENGTH = 10
};

/* Every third row is a copy of one message with two terms of its own. The rest share one term. */
TEST(thinning_keeps_a_few_of_a_flood_and_all_other_rows)
{
    static int32_t terms[ROWS][LENGTH];
    static TmRow rows[ROWS];
    for (int32_t row = 0; row < ROWS; row++) {
        for (int32_t i = 0; i < LENGTH; i++)
            terms[row][i] = i < (row % 3 == 0 ? LENGTH - 2 : 1) ? i : (row + 1) * LENGTH + i;
        rows[row] = (TmRow){row == 1 ? 0 : LENGTH, terms[row], NULL};
    }
    int32_t count = ROWS, copies = 0;
    CHECK_OK(tm_thin_floods(scope, rows, &count));
    for (int32_t i = 0; i < count; i++)
        copies += rows[i].indices[1] == 1;
    CHECK_EQUAL(count - copies, ROWS * 2 / 3 - 1);
    CHECK_THAT(copies >= TM_FLOOD_SIZE && copies <= 3 * TM_FLOOD_SIZE, "%d copies", copies);
}

TEST(topics_are_matched_one_to_one_by_falling_cosine)
{
    float overlaps[] = {0.8F, 0.6F, 0.9F, 0.1F, 0.3F, 0.4F};
    int32_t matches[3];
    tm_match_topics(overlaps, 3, 2, matches);
    CHECK_EQUAL(matches[0], 1);
    CHECK_EQUAL(matches[1], 0);
    CHECK_EQUAL(matches[2], -1);
}

static TmString string(const char *text)
{
    return (TmString){text, strlen(text)};
}

TEST(labels_use_phrases_say_a_root_once_and_differ)
{
    static const char *const words[] = {"oil", "israel", "israeli", "crude", "мир", "мира", "gas"};
    static const char *const expected[] = {"crude oil, israel, мир", "crude oil, israel, мир, мира",
                                           "crude oil, israel, мир, мира, gas",
                                           "crude oil, israel, мир, мира, gas, #4"};
    TmVocabulary vocabulary;
    TmRanking rankings[TM_LENGTH(expected)] = {0};
    CHECK_OK(tm_vocabulary_init(scope, TM_TF, 1, true, &vocabulary));
    for (int32_t term = 0; term < (int32_t)TM_LENGTH(words); term++) {
        TmString word = string(words[term]);
        CHECK_OK(tm_vocabulary_add(&vocabulary, &word, &word, &(int32_t){1}, 1));
        for (size_t topic = 0; topic < TM_LENGTH(rankings); topic++)
            rankings[topic].terms[rankings[topic].count++] = term;
    }
    CHECK_OK(tm_vocabulary_add_phrase(&vocabulary, 3, 0, string("crude oil")));

    TmStringSet labels;
    CHECK_OK(tm_string_set_init(scope, &labels));
    CHECK_OK(tm_label_topics(&vocabulary, rankings, TM_LENGTH(rankings), &labels));
    for (int32_t topic = 0; topic < (int32_t)TM_LENGTH(expected); topic++)
        CHECK_EQUAL(tm_string_set_find(&labels, string(expected[topic])), topic);
}
