/* Documents' embeddings as topics use them: less their mean, and at unit length. */
#ifndef TM_EMBEDDING_EMBEDDINGS_H
#define TM_EMBEDDING_EMBEDDINGS_H

#include "core/base/scope.h"

TM_BEGIN_C

/* A row of zeros stands for a document without one. */
typedef struct TmEmbeddings {
    int32_t rows;
    int32_t dimensions;
    int32_t known; /* the rows that are not zeros */
    float *values;
} TmEmbeddings;

static inline float *tm_embedding_row(const TmEmbeddings *embeddings, int32_t row)
{
    return embeddings->values + (size_t)row * embeddings->dimensions;
}

bool tm_is_zero_vector(const float *vector, int32_t length);
/* Scales finite values to unit length. Zeros stay. */
void tm_normalize_vector(float *vector, int32_t length);

/* Both take unit rows, and pass over those of zeros. */
TmStatus tm_mean_embedding(TmScope *scope, const TmEmbeddings *embeddings, float **mean);
/* Takes the mean from the rows, scales them to unit length again, and counts the known. */
TmStatus tm_center_embeddings(TmScope *scope, TmEmbeddings *embeddings, const float *mean);

/* With one scale for all rows, so that products order as the cosines do. */
TmStatus tm_quantize_embeddings(TmScope *scope, const TmEmbeddings *embeddings, int8_t **values);

TM_END_C

#endif
