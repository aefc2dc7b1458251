/* Spherical k-means from a greedy k-means++ start. */
#ifndef TM_EMBEDDING_KMEANS_H
#define TM_EMBEDDING_KMEANS_H

#include "core/embedding/embeddings.h"

/*
 * Gives each unit row a group below `count`, and a row of zeros -1. A group may stay empty. The
 * seed is fixed, so the same rows give the same groups.
 */
TmStatus tm_kmeans(TmScope *scope, const TmEmbeddings *points, int32_t count, int32_t *groups);

/* Each group's sum at unit length, as dimensions × `width`. A group of -1 is none. */
TmStatus tm_group_centroids(TmScope *scope, const TmEmbeddings *points, const int32_t *groups,
                            int32_t width, float *centroids);

#endif
