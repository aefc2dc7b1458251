/* Reading rows of the source. */
#ifndef PG_MODEL_UPKEEP_ROWS_H
#define PG_MODEL_UPKEEP_ROWS_H

#include "pg/model/source/source.h"
#include "pg/model/store/documents.h"

/* SQL on the view _source. It is odd, so never NO_EMBEDDING. */
#define EMBEDDING_HASH "hash_array_extended(embedding, 0) | 1"

typedef struct SourceRow {
    TmString key;
    TmString text;
    Document document;
} SourceRow;

/* EMBEDDING_HASH, or NULL for a source without embeddings. */
const char *embedding_hash_sql(const Source *source);

/*
 * Those that have one of the keys, which are an array; all if that is NULL. `embedding_hash` is
 * SQL, and "NULL" for a caller that compares no embeddings.
 */
Rows *open_source_rows(const Model *model, Value keys, const char *embedding_hash);
Value all_keys(const Model *model);
/* Also adds the row to `seen`, and refuses it if its key is NULL or was seen before. */
bool next_source_row(const Model *model, Rows *rows, Documents *seen, SourceRow *row);

__attribute__((noreturn)) void refuse_null_id(const Model *model);

/* Distinct texts from all over the source, whatever the order of its rows. */
TmStrings sample_texts(const Model *model, TmScope *scope);

#endif
