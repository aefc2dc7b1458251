#include "core/model/description.h"

#include "core/model/coherence.h"

/* Top terms may be a little lighter than the heaviest, where they set the topic well apart. */
#define LIGHTEST_TOP_TERM 0.7F
#define WEIGHTS_PER_THREAD 50000

typedef struct Ranker {
    const TmVocabulary *vocabulary;
    const TmTopics *topics;
    const TmDescriptions *descriptions;
} Ranker;

static TmStatus rank_terms(void *work, int64_t topic, int64_t end)
{
    const Ranker *ranker = work;
    TmRanking *heaviest = &ranker->descriptions->by_weight[topic];
    tm_rank_topic_terms(ranker->vocabulary, ranker->topics, (int32_t)topic, heaviest);
    float least = heaviest->count > 0 ? heaviest->scores[heaviest->count - 1] : 1;
    tm_rank_by_lift(ranker->vocabulary, ranker->topics, (int32_t)topic, least * LIGHTEST_TOP_TERM,
                    &ranker->descriptions->top_terms[topic]);
    return TM_OK;
}

static int32_t group_of(const TmPlacedDocuments *documents, const int32_t *groups, int32_t number)
{
    int32_t topic = documents->main_topics[number];
    return topic >= 0 && groups != NULL ? groups[topic] : topic;
}

static TmStatus sort_by_group(TmScope *scope, const TmPlacedDocuments *documents,
                              const int32_t *groups, TmLabelGroups *sorted)
{
    int64_t *starts; /* one place late until the members are in */
    TmLabelMember *members;
    TM_TRY(TM_NEW_ZEROED(scope, starts, sorted->count + 2));
    TM_TRY(TM_NEW(scope, members, documents->count));
    for (int32_t i = 0; i < documents->count; i++)
        if (documents->main_topics[i] >= 0)
            starts[group_of(documents, groups, i) + 2]++;
    for (int32_t group = 0; group < sorted->count; group++)
        starts[group + 2] += starts[group + 1];
    for (int32_t i = 0; i < documents->count; i++)
        if (documents->main_topics[i] >= 0)
            members[starts[group_of(documents, groups, i) + 1]++] = documents->members[i];
    sorted->starts = starts;
    sorted->members = members;
    return tm_check_stop(scope);
}

TmStatus tm_describe_topics(TmScope *scope, const TmVocabulary *vocabulary, const TmTopics *topics,
                            const TmCsr *fitted, const TmPlacedDocuments *documents,
                            const int32_t *groups, TmDescriptions *descriptions)
{
    TM_SCRATCH(scratch, scope);
    TM_TRY(TM_NEW(scope, descriptions->by_weight, topics->count));
    TM_TRY(TM_NEW(scope, descriptions->top_terms, topics->count));
    TM_TRY(TM_NEW(scope, descriptions->coherences, topics->count));
    TM_TRY(TM_NEW(scope, descriptions->parts, topics->count));
    TM_TRY(tm_string_set_init(scope, &descriptions->labels));
    TM_TRY(tm_run_in_ranges(
        scratch, (int64_t)topics->count * topics->column_count / WEIGHTS_PER_THREAD, topics->count,
        1, rank_terms, &(Ranker){vocabulary, topics, descriptions}));
    TmLabelGroups sorted = {topics->count};
    TM_TRY(sort_by_group(scratch, documents, groups, &sorted));
    /* Before the top terms are chosen for occurring together, which is the opposite of covering. */
    TM_TRY(tm_label_groups(vocabulary, descriptions->top_terms, &sorted, descriptions->parts,
                           &descriptions->labels));
    return tm_choose_top_terms(scratch, topics, fitted, descriptions->top_terms,
                               descriptions->coherences);
}
