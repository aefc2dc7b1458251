/* The tables _topics and _h. */
#ifndef PG_MODEL_STORE_TOPICS_H
#define PG_MODEL_STORE_TOPICS_H

#include "pg/model/access/sql.h"
#include "pg/model/store/state.h"

/* Loads the topics' ids and their Gram matrix, and none of their terms. */
void load_topic_list(const Model *model, TmScope *scope, TmTopics *topics, int32 **ids);
/* Reads a term's row of H, which has a weight for each of `count` topics. */
const float *read_topic_weights(const Model *model, Rows *rows, int32 count);
/* Terms must come in rising order, and the topics' arrays have room. */
void add_topic_column(TmTopics *topics, int32 term, const float *weights);
void load_topics(const Model *model, State *state);

/* Stores the state's topics, and gives those that go on the ids of the stored ones. */
void replace_topics(Model *model, State *state, const TmCsr *fitted);

#endif
