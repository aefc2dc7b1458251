#include "postgres.h"

#include <math.h>

#include "core/embedding/nearest.h"
#include "pg/model/access/keys.h"
#include "pg/model/upkeep/embeddings.h"

/* OFFSET keeps a costly expression from being worked out for each of its uses. */
#define EMBEDDINGS                                                                                 \
    "(SELECT doc_id, embedding FROM model._source WHERE $1 IS NULL OR doc_id = ANY ($1) OFFSET 0)" \
    " s WHERE embedding IS NOT NULL"

/* The commonest, so that an error names the odd row out even if that comes first. */
static int32 usual_dimensions(const Model *model, Value keys)
{
    return (int32)query_int64(model,
                              "SELECT coalesce(mode() WITHIN GROUP (ORDER BY length), 0)::bigint "
                              "FROM (SELECT cardinality(embedding) AS length FROM " EMBEDDINGS
                              " LIMIT 1000) lengths "
                              "WHERE length BETWEEN 1 AND $2",
                              VALUES(keys, int32_value(TM_MAX_DIMENSIONS)));
}

Rows *open_embeddings(Model *model, Value keys, const TmTopics *topics)
{
    Source source;
    if (!find_source(model, &source) || source.embedding == NULL)
        return NULL;
    if (topics->dimensions == 0) {
        int32 of_these = usual_dimensions(model, keys);
        if (of_these != 0 && of_these != model->manifest.dimensions)
            model->manifest.dimensions = usual_dimensions(model, all_keys(model));
    }
    return open_rows(model, "SELECT doc_id, " EMBEDDING_HASH ", embedding FROM " EMBEDDINGS,
                     VALUES(keys));
}

static __attribute__((noreturn)) void refuse_embedding(const Model *model, TmString key, int code,
                                                       const char *fault, const char *hint)
{
    ereport(ERROR, errcode(code),
            errmsg("the embedding of row %s in the source of model \"%s\" %s",
                   key_as_text(model->key_type, key), model->name, fault),
            errhint("Correct that embedding, or set it to NULL.%s", hint));
}

static const float *checked_values(const Model *model, TmString key, ArrayType *array)
{
    int32 length = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
    int32 expected = model->manifest.dimensions;
    if (expected == 0)
        refuse_embedding(model, key, ERRCODE_DATA_EXCEPTION,
                         psprintf("has %d dimensions, not 1 to %d", length, TM_MAX_DIMENSIONS), "");
    if (length != expected)
        refuse_embedding(model, key, ERRCODE_DATA_EXCEPTION,
                         psprintf("has %d dimensions, not %d", length, expected),
                         " If all have a new length, call textmine.rebuild_model.");
    if (array_contains_nulls(array))
        refuse_embedding(model, key, ERRCODE_NULL_VALUE_NOT_ALLOWED, "holds a NULL", "");
    const float *values = (const float *)ARR_DATA_PTR(array);
    for (int32 i = 0; i < length; i++)
        if (!isfinite(values[i]))
            refuse_embedding(model, key, ERRCODE_DATA_EXCEPTION,
                             isnan(values[i]) ? "holds NaN" : "holds an infinite value", "");
    return values;
}

bool next_embedding(const Model *model, Rows *rows, EmbeddingRow *row)
{
    if (rows == NULL || !next_row(rows))
        return false;
    if (skip_null(rows))
        refuse_null_id(model);
    row->key = read_key(rows);
    row->hash = read_int64(rows);
    row->values = checked_values(model, row->key, read_users_array(rows, FLOAT4ARRAYOID));
    return true;
}

void put_embedding(const EmbeddingRow *row, TmEmbeddings *embeddings, int32 number)
{
    float *vector = tm_embedding_row(embeddings, number);
    memcpy(vector, row->values, sizeof *vector * embeddings->dimensions);
    tm_normalize_vector(vector, embeddings->dimensions);
}
