/* What lets one header serve C11 on the host and CUDA C++ on the device. */
#ifndef TM_BASE_PORTABLE_H
#define TM_BASE_PORTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define TM_BEGIN_C extern "C" {
#define TM_END_C }
#else
#define TM_BEGIN_C
#define TM_END_C
#endif

/* A rule that CPU and GPU must apply alike is written once, as such a function. */
#ifdef __CUDACC__
#define TM_SHARED static inline __host__ __device__
#else
#define TM_SHARED static inline
#endif

/*
 * The loader picks a clone, at a time when ThreadSanitizer cannot run yet. Clang 14's clones
 * cannot be called from another file. TM_FUSING is for loops whose rounding may vary by processor.
 */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__) &&                  \
    !defined(__clang__)
#define TM_VECTORIZED __attribute__((target_clones("avx2", "default")))
#define TM_FUSING __attribute__((target_clones("fma", "default")))
#else
#define TM_FUSING
#define TM_VECTORIZED
#endif

#define TM_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TM_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TM_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#endif
