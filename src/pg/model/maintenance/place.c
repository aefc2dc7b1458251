/* Documents are projected a round at a time: those with an embedding, and then the others. */
#include "postgres.h"

#include "miscadmin.h"

#include "pg/model/cache/topic_weights.h"
#include "pg/model/maintenance/place.h"
#include "pg/runtime/core.h"
#include "pg/runtime/routing.h"

/* Bounds the memory of one projection. */
#define VALUES_PER_ROUND (1 << 21)
#define DOCUMENTS_PER_ROUND (1 << 16)
#define ROUNDS_IN_LIMIT 16
#define VALUES_PER_EXCERPTED_CELL 16
#define DOCUMENTS_PER_THREAD 4096

typedef struct Placing {
    State *state;
    Documents *documents;
    TmScope *scope;
    bool *is_taken; /* by document */

    int32 capacity; /* of a round */
    size_t cell_capacity;
    int32 count;
    size_t cells;
    int32 *numbers;
    TmRow *rows;
    TmEmbeddings embeddings; /* without values unless the round has them */
} Placing;

static void keep_placements(const Placing *placing, const TmProjection *projection)
{
    Documents *documents = placing->documents;
    int32 topics = placing->state->topics.count;
    size_t count = 0;
    for (size_t i = 0; i < (size_t)placing->count * topics; i++)
        count += projection->w[i] > 0;
    TopicWeight *kept;
    require_ok(documents->scope, TM_NEW(documents->scope, kept, count + 1));
    for (int32 i = 0; i < placing->count; i++) {
        const float *weights = projection->w + (size_t)i * topics;
        Placement placement = {kept, .fit = topics > 0 ? projection->explained[i] : 0};
        for (int32 topic = 0; topic < topics; topic++) {
            kept[placement.count] = (TopicWeight){topic, weights[topic]};
            placement.count += weights[topic] > 0;
        }
        kept += placement.count;
        int32 number = placing->numbers[i], topic = tm_main_topic(weights, topics);
        documents->placements[number] = placement;
        documents->list.items[number].topic_id =
            topic >= 0 ? placing->state->topic_ids[topic] : NO_TOPIC;
    }
}

static void finish_round(Placing *placing)
{
    if (placing->count == 0)
        return;
    State *state = placing->state;
    TmTopics topics = state->topics;
    TmScope *scratch = child_scope(placing->scope);
    if (topics.count > 0 && whole_vocabulary(state->terms) == NULL)
        excerpt_topics(scratch, state->terms, &state->cache, &topics, placing->rows,
                       placing->count);
    TmEmbeddings embeddings = placing->embeddings;
    TmProjection projection;
    embeddings.rows = placing->count;
    if (embeddings.values != NULL)
        require_ok(scratch, tm_center_embeddings(scratch, &embeddings, topics.mean));
    require_ok(scratch, tm_topics_place(scratch, routed_device.project, &topics, placing->rows,
                                        placing->count, &embeddings, &projection));
    keep_placements(placing, &projection);
    tm_scope_destroy(scratch);
    placing->count = 0;
    placing->cells = 0;
}

static void take_document(Placing *placing, int32 number)
{
    placing->is_taken[number] = true;
    placing->numbers[placing->count] = number;
    placing->rows[placing->count++] = placing->documents->rows[number];
    placing->cells += placing->documents->rows[number].length;
    if (placing->count == placing->capacity || placing->cells >= placing->cell_capacity)
        finish_round(placing);
}

static void place_embedded(Placing *placing, EmbeddingCopy *copy)
{
    TmEmbeddings *embeddings = &placing->embeddings;
    embeddings->dimensions = placing->state->topics.dimensions;
    require_ok(placing->scope, TM_NEW(placing->scope, embeddings->values,
                                      (size_t)placing->capacity * embeddings->dimensions));
    for (int32 number; next_embedding(copy, &number);) {
        put_embedding(copy, embeddings, placing->count);
        take_document(placing, number);
    }
    finish_round(placing);
    *embeddings = (TmEmbeddings){0};
}

static void size_rounds(Placing *placing)
{
    const State *state = placing->state;
    size_t values = VALUES_PER_ROUND;
    placing->cell_capacity = SIZE_MAX;
    /* An update must fit a small limit, and each of its cells may bring a column of H. */
    if (whole_vocabulary(state->terms) == NULL) {
        values = Min(values, tm_scope_memory_limit(state->scope) / ROUNDS_IN_LIMIT / sizeof(float));
        placing->cell_capacity = values / (state->topics.count + VALUES_PER_EXCERPTED_CELL);
    }
    int32 round = (int32)values / Max(state->topics.count + state->topics.dimensions, 1);
    placing->capacity =
        Min(Min(Max(round, 1), DOCUMENTS_PER_ROUND), document_count(placing->documents));
}

void place_documents(State *state, Documents *documents, EmbeddingCopy *embeddings)
{
    TmScope *scope = child_scope(state->scope);
    int32 count = document_count(documents);
    Placing placing = {state, documents, scope};
    size_rounds(&placing);
    require_ok(documents->scope, TM_NEW(documents->scope, documents->placements, count));
    require_ok(scope, TM_NEW_ZEROED(scope, placing.is_taken, count));
    require_ok(scope, TM_NEW(scope, placing.numbers, placing.capacity));
    require_ok(scope, TM_NEW(scope, placing.rows, placing.capacity));
    if (state->topics.dimensions > 0)
        place_embedded(&placing, embeddings);
    for (int32 i = 0; i < count; i++)
        if (!placing.is_taken[i])
            take_document(&placing, i);
    finish_round(&placing);
    tm_scope_destroy(scope);
}

int32 document_topic(const State *state, const Document *document)
{
    for (int32 topic = 0; topic < state->topics.count; topic++)
        if (state->topic_ids[topic] == document->topic_id)
            return topic;
    return -1;
}

typedef struct Coverage {
    const State *state;
    Document *documents;
    const TmRow *rows;
} Coverage;

static TmStatus check_some(void *work, int64_t first, int64_t end)
{
    const Coverage *coverage = work;
    const State *state = coverage->state;
    for (int64 i = first; i < end; i++) {
        Document *document = &coverage->documents[i];
        int32 topic = document_topic(state, document);
        document->is_covered = topic >= 0 && tm_has_label_part(&state->label_parts[topic],
                                                               coverage->rows[i], document->marks);
    }
    return TM_OK;
}

void check_coverage(const State *state, Documents *documents)
{
    int32 count = document_count(documents);
    require_ok(state->scope,
               tm_run_in_ranges(state->scope, count / DOCUMENTS_PER_THREAD, count,
                                DOCUMENTS_PER_THREAD, check_some,
                                &(Coverage){state, documents->list.items, documents->rows}));
}
