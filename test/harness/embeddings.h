/* Requests for the nearest operation, and the check of its results against brute force. */
#ifndef TEST_HARNESS_EMBEDDINGS_H
#define TEST_HARNESS_EMBEDDINGS_H

#include "core/embedding/nearest.h"

/* Every value is drawn evenly from `least` to `most`. */
TmNearestRequest random_embeddings(TmScope *scope, int32_t rows, int32_t dimensions,
                                   int32_t neighbors, int least, int most);

/* Every value is -128 or 127, and some rows have only one of the two. */
TmNearestRequest extreme_embeddings(TmScope *scope, int32_t rows, int32_t dimensions,
                                    int32_t neighbors);

/* Checks the list of every `stride`th row, from the last. */
void check_nearest(TmScope *scope, const TmNearestRequest *request, TmNearest nearest,
                   int32_t stride);

#endif
