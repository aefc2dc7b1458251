/* Memory that a client and the service share: a memfd, sealed so that it cannot shrink. */
#ifndef TM_DEVICE_BUFFER_H
#define TM_DEVICE_BUFFER_H

#include "core/base/arena.h"

/* Both ends drop a larger buffer after one call. */
#define TM_MAX_KEPT_BUFFER ((size_t)256 << 20)

typedef struct TmBuffer {
    TmArena arena;
    int unsent_file;             /* the memfd until the other end has it, then -1 */
    void (*unpin)(void *memory); /* called before the memory goes, if set */
} TmBuffer;

/* Both give a buffer with one holder, which ends with tm_arena_release. */
TmStatus tm_buffer_create(TmScope *scope, size_t size, TmBuffer **buffer);
/* Leaves the file open. */
TmStatus tm_buffer_map(TmScope *scope, int file, TmBuffer **buffer);

/* A memcpy that can be stopped, on several threads if it is long. */
TmStatus tm_copy(TmScope *scope, void *to, const void *from, size_t bytes);

#endif
