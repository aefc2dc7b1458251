#include "core/embedding/embeddings.h"

#include <math.h>
#include <string.h>

#include "core/topic/kernels.h"

/* A row that is this close to the mean, as a squared distance, differs only by rounding. */
#define ROUNDING_NOISE 1e-12

bool tm_is_zero_vector(const float *vector, int32_t length)
{
    for (int32_t i = 0; i < length; i++)
        if (vector[i] != 0)
            return false;
    return true;
}

void tm_normalize_vector(float *vector, int32_t length)
{
    double squares = tm_precise_dot(vector, vector, (size_t)length);
    double scale = squares > 0 ? 1 / sqrt(squares) : 0;
    for (int32_t i = 0; i < length; i++)
        vector[i] = (float)(vector[i] * scale);
}

TmStatus tm_mean_embedding(TmScope *scope, const TmEmbeddings *embeddings, float **mean)
{
    TM_SCRATCH(scratch, scope);
    int32_t dimensions = embeddings->dimensions, count = 0;
    double *sums;
    TM_TRY(TM_NEW_ZEROED(scratch, sums, dimensions));
    for (int32_t row = 0; row < embeddings->rows; row++) {
        TM_TRY(tm_check_stop(scope));
        const float *vector = tm_embedding_row(embeddings, row);
        count += !tm_is_zero_vector(vector, dimensions);
        for (int32_t i = 0; i < dimensions; i++)
            sums[i] += vector[i];
    }
    TM_TRY(TM_NEW(scope, *mean, dimensions));
    for (int32_t i = 0; i < dimensions; i++)
        (*mean)[i] = (float)(sums[i] / TM_MAX(count, 1));
    return TM_OK;
}

TmStatus tm_center_embeddings(TmScope *scope, TmEmbeddings *embeddings, const float *mean)
{
    int32_t dimensions = embeddings->dimensions;
    embeddings->known = 0;
    for (int32_t row = 0; row < embeddings->rows; row++) {
        TM_TRY(tm_check_stop(scope));
        float *vector = tm_embedding_row(embeddings, row);
        if (tm_is_zero_vector(vector, dimensions))
            continue;
        for (int32_t i = 0; i < dimensions; i++)
            vector[i] -= mean[i];
        if (tm_precise_dot(vector, vector, (size_t)dimensions) < ROUNDING_NOISE) {
            memset(vector, 0, (size_t)dimensions * sizeof *vector);
            continue;
        }
        tm_normalize_vector(vector, dimensions);
        embeddings->known++;
    }
    return TM_OK;
}

TmStatus tm_quantize_embeddings(TmScope *scope, const TmEmbeddings *embeddings, int8_t **values)
{
    int32_t dimensions = embeddings->dimensions;
    float largest = 0;
    for (int32_t row = 0; row < embeddings->rows; row++) {
        TM_TRY(tm_check_stop(scope));
        const float *vector = tm_embedding_row(embeddings, row);
        for (int32_t i = 0; i < dimensions; i++)
            largest = TM_MAX(largest, fabsf(vector[i]));
    }
    float scale = largest > 0 ? INT8_MAX / largest : 0;
    TM_TRY(TM_NEW(scope, *values, (size_t)embeddings->rows * dimensions));
    for (int32_t row = 0; row < embeddings->rows; row++) {
        TM_TRY(tm_check_stop(scope));
        const float *vector = tm_embedding_row(embeddings, row);
        int8_t *steps = *values + (size_t)row * dimensions;
        for (int32_t i = 0; i < dimensions; i++)
            steps[i] = (int8_t)(vector[i] * scale + copysignf(0.5F, vector[i]));
    }
    return TM_OK;
}
