#include "device/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/team.h"

#define RESERVE_STEP ((size_t)16 << 20)
#define COPY_STEP ((size_t)512 << 10)
#define COPY_STEPS_FOR_A_THREAD 4

static void destroy_buffer(TmArena *arena)
{
    TmBuffer *buffer = (TmBuffer *)arena;
    if (buffer->unpin != NULL)
        buffer->unpin(arena->base);
    if (buffer->unsent_file >= 0)
        close(buffer->unsent_file);
    munmap(arena->base, arena->size);
    free(buffer);
}

static TmStatus no_shared_memory(TmScope *scope, size_t size)
{
    return tm_fail(scope, TM_NO_MEMORY, "%zu kB cannot be shared with the GPU service: %s.",
                   size / 1024, strerror(errno));
}

TmStatus tm_buffer_map(TmScope *scope, int file, TmBuffer **buffer)
{
    struct stat facts;
    int seals = fcntl(file, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(file, &facts) != 0)
        return tm_fail(scope, TM_BAD_INPUT, "The shared buffer is not a sealed memory file.");

    size_t size = (size_t)facts.st_size;
    int flags = MAP_SHARED | (size <= TM_MAX_KEPT_BUFFER ? MAP_POPULATE : 0);
    char *base = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, file, 0);
    if (base == MAP_FAILED)
        return no_shared_memory(scope, size);
    *buffer = malloc(sizeof **buffer);
    if (*buffer == NULL) {
        munmap(base, size);
        return no_shared_memory(scope, size);
    }
    **buffer =
        (TmBuffer){.arena = {.base = base, .size = size, .holders = 1, .destroy = destroy_buffer},
                   .unsent_file = -1};
    return TM_OK;
}

/* A page that the kernel cannot supply when it is first touched would raise SIGBUS. */
static TmStatus reserve_and_seal(TmScope *scope, int file, size_t size)
{
    for (size_t done = 0; done < size;) {
        TM_TRY(tm_check_stop(scope));
        size_t step = TM_MIN(size - done, RESERVE_STEP);
        if (fallocate(file, 0, (off_t)done, (off_t)step) == 0)
            done += step;
        else if (errno != EINTR)
            return no_shared_memory(scope, size);
    }
    if (fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return no_shared_memory(scope, size);
    return TM_OK;
}

TmStatus tm_buffer_create(TmScope *scope, size_t size, TmBuffer **buffer)
{
    int file = memfd_create("pg_textmine", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0)
        return no_shared_memory(scope, size);
    TmStatus status = reserve_and_seal(scope, file, size);
    *buffer = NULL;
    if (status == TM_OK)
        status = tm_buffer_map(scope, file, buffer);
    if (*buffer != NULL)
        (*buffer)->unsent_file = file;
    else
        close(file);
    return status;
}

typedef struct Copy {
    char *to;
    const char *from;
} Copy;

static TmStatus copy_range(void *work, int64_t first, int64_t end)
{
    const Copy *copy = work;
    memcpy(copy->to + first, copy->from + first, (size_t)(end - first));
    return TM_OK;
}

TmStatus tm_copy(TmScope *scope, void *to, const void *from, size_t bytes)
{
    Copy copy = {to, from};
    if (bytes <= COPY_STEP)
        return bytes == 0 ? TM_OK : copy_range(&copy, 0, (int64_t)bytes);
    TM_SCRATCH(scratch, scope);
    return tm_run_in_ranges(scratch, (int64_t)(bytes / COPY_STEP / COPY_STEPS_FOR_A_THREAD),
                            (int64_t)bytes, COPY_STEP, copy_range, &copy);
}
