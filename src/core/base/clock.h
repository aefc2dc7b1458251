#ifndef TM_BASE_CLOCK_H
#define TM_BASE_CLOCK_H

#include <time.h>

/* A clock that never jumps, and is the same in every process. */
static inline double tm_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
