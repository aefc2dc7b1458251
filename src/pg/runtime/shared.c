#include "postgres.h"

#include "storage/lwlock.h"
#include "storage/shmem.h"

#include "pg/runtime/shared.h"

void *shared_state(const char *name, size_t size, void (*initialize)(void *))
{
    bool found;
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    void *state = ShmemInitStruct(name, size, &found);
    if (!found) {
        memset(state, 0, size);
        if (initialize != NULL)
            initialize(state);
    }
    LWLockRelease(AddinShmemInitLock);
    return state;
}
