/* What the machine lets this process use, within the limits of its control groups (v1 or v2). */
#ifndef TM_BASE_MACHINE_H
#define TM_BASE_MACHINE_H

#include "core/base/portable.h"

typedef struct TmMachine {
    size_t memory;
    int cores;
} TmMachine;

/* Reads /proc and /sys under `root`, which is "" but in tests. */
TmMachine tm_machine(const char *root);

#endif
