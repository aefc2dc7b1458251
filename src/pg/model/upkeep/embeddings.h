/* Reading the source's embeddings. They are too large to keep, so each use reads them again. */
#ifndef PG_MODEL_UPKEEP_EMBEDDINGS_H
#define PG_MODEL_UPKEEP_EMBEDDINGS_H

#include "pg/model/upkeep/rows.h"

typedef struct EmbeddingRow {
    TmString key;
    int64 hash;
    const float *values; /* finite, and as many as the manifest's dimensions */
} EmbeddingRow;

/*
 * The rows that have an embedding and one of the keys, as for open_source_rows; NULL if the source
 * has none. Until topics have been fitted with some, the manifest's dimensions follow most rows.
 */
Rows *open_embeddings(Model *model, Value keys, const TmTopics *topics);
/* Refuses an embedding that is not valid, and names its row. */
bool next_embedding(const Model *model, Rows *rows, EmbeddingRow *row);

/* Copies it to a row of `embeddings`, at unit length. */
void put_embedding(const EmbeddingRow *row, TmEmbeddings *embeddings, int32 number);

#endif
