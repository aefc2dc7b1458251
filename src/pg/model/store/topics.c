#include "postgres.h"

#include <math.h>

#include "core/model/coherence.h"
#include "core/model/labels.h"
#include "pg/model/access/batch.h"
#include "pg/model/store/terms.h"
#include "pg/model/store/topics.h"
#include "pg/runtime/core.h"

const float *read_topic_weights(const Model *model, Rows *rows, int32 count)
{
    int32 length;
    const float *weights = read_float4s(rows, &length);
    bool is_valid = length == count;
    for (int32 i = 0; i < length; i++)
        is_valid &= weights[i] >= 0 && isfinite(weights[i]);
    if (!is_valid)
        report_damage(model, "The weights of its topics are not valid.");
    return weights;
}

static int32 stored_topic_count(const Model *model)
{
    int64 count = query_int64(model, "SELECT count(*) FROM model._topics", NO_VALUES);
    return (int32)Min(count, TM_MAX_TOPICS);
}

void load_topic_list(const Model *model, TmScope *scope, TmTopics *topics, int32 **ids)
{
    int32 count = stored_topic_count(model);
    *topics = (TmTopics){.count = count};
    require_ok(scope, TM_NEW_ZEROED(scope, *ids, count));
    require_ok(scope, TM_NEW_ZEROED(scope, topics->gram, (size_t)count * count));
    Rows *rows =
        open_rows(model, "SELECT topic_id, gram FROM model._topics ORDER BY weight_index LIMIT $1",
                  VALUES(int64_value(count)));
    for (size_t topic = 0; next_row(rows); topic++) {
        (*ids)[topic] = read_int32(rows);
        memcpy(topics->gram + topic * count, read_topic_weights(model, rows, count),
               sizeof(float) * count);
    }
}

void add_topic_column(TmTopics *topics, int32 term, const float *weights)
{
    memcpy(topics->h + (size_t)topics->column_count * topics->count, weights,
           sizeof *weights * topics->count);
    topics->terms[topics->column_count++] = term;
}

void load_topics(const Model *model, State *state)
{
    TmScope *scope = state->scope;
    TmTopics *topics = &state->topics;
    load_topic_list(model, scope, topics, &state->topic_ids);
    int64 columns = query_int64(model, "SELECT count(*) FROM model._h", NO_VALUES);
    require_ok(scope, TM_NEW(scope, topics->terms, columns));
    require_ok(scope, TM_NEW(scope, topics->h, columns * topics->count));

    Rows *rows = open_rows(model, "SELECT term_id, weights FROM model._h ORDER BY term_id LIMIT $1",
                           VALUES(int64_value(columns)));
    for (int32 previous = -1, term; next_row(rows); previous = term) {
        term = read_int32(rows);
        if (term <= previous || term >= tm_described_terms(&state->vocabulary))
            report_damage(model, "Its topics have terms that it lacks.");
        add_topic_column(topics, term, read_topic_weights(model, rows, topics->count));
    }
    require_ok(scope, tm_topics_index(scope, topics));
}

/* Finds the new column of a stored term. After a change of language only spellings agree. */
typedef struct ColumnFinder {
    const State *state;
    TmStringSet spellings;
    int32 *columns; /* by spelling */
} ColumnFinder;

static TmStatus start_finder(TmScope *scope, const State *state, ColumnFinder *finder)
{
    const TmTopics *topics = &state->topics;
    finder->state = state;
    TM_TRY(tm_string_set_init(scope, &finder->spellings));
    TM_TRY(TM_NEW(scope, finder->columns, topics->column_count));
    for (int32 column = 0, number; column < topics->column_count; column++) {
        TM_TRY(tm_string_set_add(&finder->spellings,
                                 tm_term_spelling(&state->vocabulary, topics->terms[column]),
                                 &number));
        finder->columns[number] = column;
    }
    return TM_OK;
}

static int32 find_column(const ColumnFinder *finder, TmString stored_term, TmString spelling)
{
    const TmTopics *topics = &finder->state->topics;
    int32 term = tm_string_set_find(&finder->state->vocabulary.terms, stored_term);
    if (term >= 0 && term < topics->term_limit && topics->columns[term] >= 0)
        return topics->columns[term];
    int32 number = tm_string_set_find(&finder->spellings, spelling);
    return number >= 0 ? finder->columns[number] : -1;
}

/* The cosines of the state's topics with the stored ones. Damaged rows count for nothing. */
static float *overlaps_with_stored(const Model *model, TmScope *scope, const State *state,
                                   int32 stored_count)
{
    const TmTopics *topics = &state->topics;
    float *overlaps;
    ColumnFinder finder;
    require_ok(scope, TM_NEW_ZEROED(scope, overlaps, (size_t)topics->count * stored_count));
    if (topics->count == 0 || stored_count == 0)
        return overlaps;
    require_ok(scope, start_finder(scope, state, &finder));

    Rows *rows = open_rows(model, "SELECT term, spelling, weights FROM model._h", NO_VALUES);
    while (next_row(rows)) {
        TmString term = read_text(rows);
        int32 column = find_column(&finder, term, read_text(rows)), length;
        const float *stored = read_float4s(rows, &length);
        if (column < 0 || length != stored_count)
            continue;
        for (size_t topic = 0; topic < (size_t)topics->count; topic++) {
            float weight = topics->h[(size_t)column * topics->count + topic];
            for (int32 other = 0; weight > 0 && other < stored_count; other++)
                overlaps[topic * stored_count + other] += weight * stored[other];
        }
    }
    return overlaps;
}

static void assign_ids(Model *model, TmScope *scope, State *state)
{
    int32 count = state->topics.count, stored_count, *matches;
    Rows *row = query_row(
        model, "SELECT ARRAY(SELECT topic_id FROM model._topics ORDER BY weight_index LIMIT $1)",
        VALUES(int64_value(TM_MAX_TOPICS)));
    const int32 *stored_ids = read_int32s(row, &stored_count);
    require_ok(scope, TM_NEW(scope, matches, count));
    require_ok(scope, TM_NEW(state->scope, state->topic_ids, count));
    tm_match_topics(overlaps_with_stored(model, scope, state, stored_count), count, stored_count,
                    matches);
    for (int32 topic = 0; topic < count; topic++)
        state->topic_ids[topic] =
            matches[topic] >= 0 ? stored_ids[matches[topic]] : model->manifest.next_topic_id++;
    close_rows(row);
}

typedef struct Descriptions {
    TmRanking *rankings;
    TmRanking *top_terms;
    double *coherences;
    TmStringSet labels;
} Descriptions;

static TmStatus describe_topics(TmScope *scope, const State *state, const TmCsr *fitted,
                                Descriptions *descriptions)
{
    const TmTopics *topics = &state->topics;
    TM_TRY(TM_NEW(scope, descriptions->rankings, topics->count));
    TM_TRY(TM_NEW(scope, descriptions->coherences, topics->count));
    TM_TRY(TM_NEW(scope, descriptions->top_terms, topics->count));
    for (int32 topic = 0; topic < topics->count; topic++) {
        TM_TRY(tm_check_stop(scope));
        tm_rank_topic_terms(&state->vocabulary, topics, topic, &descriptions->rankings[topic]);
        descriptions->top_terms[topic] = descriptions->rankings[topic];
        tm_rank_by_lift(&state->vocabulary, topics, &descriptions->top_terms[topic]);
    }
    TM_TRY(tm_choose_top_terms(scope, topics, fitted, descriptions->top_terms,
                               descriptions->coherences));
    TM_TRY(tm_string_set_init(scope, &descriptions->labels));
    return tm_label_topics(&state->vocabulary, descriptions->top_terms, topics->count,
                           &descriptions->labels);
}

static void store_topics(const Model *model, TmScope *scope, const State *state,
                         const TmCsr *fitted)
{
    const TmTopics *topics = &state->topics;
    const TmVocabulary *vocabulary = &state->vocabulary;
    Descriptions descriptions;
    require_ok(scope, describe_topics(scope, state, fitted, &descriptions));

    Batch *batch = open_batch(model, "INSERT INTO model._topics TABLE batch");
    for (int32 topic = 0; topic < topics->count; topic++) {
        const TmRanking *ranking = &descriptions.rankings[topic];
        ADD_ROW(batch, int32_value(state->topic_ids[topic]), int32_value(topic + 1),
                text_value(tm_string_at(tm_string_set_strings(&descriptions.labels), topic)),
                float8_value(descriptions.coherences[topic]),
                spellings_value(vocabulary, &descriptions.top_terms[topic]),
                spellings_value(vocabulary, ranking),
                float4s_value(ranking->scores, ranking->count),
                float4s_value(topics->gram + (size_t)topic * topics->count, topics->count));
    }
    close_batch(batch);

    batch = open_batch(model, "INSERT INTO model._h TABLE batch");
    for (int32 column = 0; column < topics->column_count; column++) {
        int32 term = topics->terms[column];
        ADD_ROW(batch, int32_value(term), int32_value(vocabulary->doc_counts.items[term]),
                text_value(tm_string_at(tm_string_set_strings(&vocabulary->terms), term)),
                text_value(tm_term_spelling(vocabulary, term)),
                float4s_value(topics->h + (size_t)column * topics->count, topics->count));
    }
    close_batch(batch);
}

void replace_topics(Model *model, State *state, const TmCsr *fitted)
{
    TmScope *scratch = child_scope(state->scope);
    assign_ids(model, scratch, state);
    run_sql(model, "DELETE FROM model._topics; DELETE FROM model._h", NO_VALUES);
    if (state->topics.count > 0)
        store_topics(model, scratch, state, fitted);
    /* A label that someone is setting just now is left for the next time. */
    run_sql(
        model,
        "DELETE FROM model._topic_labels WHERE topic_id IN ("
        "    SELECT topic_id FROM model._topic_labels"
        "    WHERE topic_id NOT IN (SELECT topic_id FROM model._topics) FOR UPDATE SKIP LOCKED)",
        NO_VALUES);
    tm_scope_destroy(scratch);
}
