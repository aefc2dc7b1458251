#include "core/base/machine.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first or second number in a file, or 0 for "max", -1 and a file that is not there. */
static double number_in(const char *folder, const char *name, bool second)
{
    char path[PATH_MAX], line[64] = "";
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return 0;
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return 0;
    char *word = fgets(line, sizeof line, file);
    fclose(file);
    if (word != NULL && second)
        word = strchr(word, ' ');
    return word != NULL ? fmax(strtod(word, NULL), 0) : 0;
}

static void limit_memory(TmMachine *machine, double bytes)
{
    if (bytes > 0 && bytes < (double)machine->memory)
        machine->memory = (size_t)bytes;
}

static void limit_cores(TmMachine *machine, double quota, double period)
{
    if (quota > 0 && quota < machine->cores * period)
        machine->cores = (int)ceil(quota / period);
}

static void apply_group(TmMachine *machine, const char *folder)
{
    limit_memory(machine, number_in(folder, "memory.max", false));
    limit_memory(machine, number_in(folder, "memory.limit_in_bytes", false));
    limit_cores(machine, number_in(folder, "cpu.max", false), number_in(folder, "cpu.max", true));
    limit_cores(machine, number_in(folder, "cpu.cfs_quota_us", false),
                number_in(folder, "cpu.cfs_period_us", false));
}

/* The line is "NUMBER:CONTROLLERS:/PATH". Every group above the process's own limits it too. */
static void apply_hierarchy(TmMachine *machine, const char *root, char *line)
{
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    char *group = strsep(&line, "\n");
    if (group == NULL || !(*controllers == '\0' || strstr(controllers, "memory") != NULL ||
                           strstr(controllers, "cpu") != NULL))
        return;
    for (;;) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controllers, group);
        apply_group(machine, folder);
        char *slash = strrchr(group, '/');
        if (slash == NULL)
            return;
        *slash = '\0';
    }
}

TmMachine tm_machine(const char *root)
{
    cpu_set_t cores;
    TmMachine machine = {.memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE),
                         .cores = (int)TM_MAX(sysconf(_SC_NPROCESSORS_ONLN), 1)};
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        machine.cores = CPU_COUNT(&cores);

    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    if (groups == NULL)
        return machine;
    while (fgets(line, sizeof line, groups) != NULL)
        apply_hierarchy(&machine, root, line);
    fclose(groups);
    return machine;
}
