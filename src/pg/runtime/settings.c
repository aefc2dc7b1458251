#include "postgres.h"

#include <sched.h>
#include <unistd.h>

#include "access/parallel.h"
#include "utils/guc.h"

#include "pg/runtime/settings.h"

#define MAX_AUTOMATIC_THREADS 8

Settings textmine_settings;

static const struct config_enum_entry device_choices[] = {
    {"auto", DEVICE_AUTO, false},
    {"cpu", DEVICE_CPU, false},
    {"gpu", DEVICE_GPU, false},
    {NULL, 0, false},
};

void define_settings(void)
{
    Settings *settings = &textmine_settings;
    DefineCustomEnumVariable("textmine.device", "Sets where heavy operations run.",
                             "auto uses the GPU where it is faster; gpu fails if it cannot.",
                             &settings->device, DEVICE_AUTO, device_choices, PGC_USERSET, 0, NULL,
                             NULL, NULL);
    DefineCustomIntVariable("textmine.threads", "Sets the CPU threads of one operation.",
                            "0 is one for each core, and at most 8.", &settings->threads, 0, 0, 256,
                            PGC_SUSET, 0, NULL, NULL, NULL);
    DefineCustomIntVariable("textmine.memory_limit", "Sets the host memory of one operation.",
                            "0 is half of the machine's memory.", &settings->memory_limit_kb, 0, 0,
                            INT_MAX, PGC_SUSET, GUC_UNIT_KB, NULL, NULL, NULL);
    DefineCustomIntVariable("textmine.gpu_id", "Sets the CUDA device that the server uses.", NULL,
                            &settings->gpu_id, 0, 0, 255, PGC_SIGHUP, 0, NULL, NULL, NULL);
    DefineCustomIntVariable("textmine.gpu_memory_limit", "Sets the GPU memory of the whole server.",
                            "0 is four fifths of what the GPU has free.",
                            &settings->gpu_memory_limit_kb, 0, 0, INT_MAX, PGC_SIGHUP, GUC_UNIT_KB,
                            NULL, NULL, NULL);
    MarkGUCPrefixReserved("textmine");
}

int allowed_threads(void)
{
    /* A parallel plan has already spread the work over the cores. */
    if (IsParallelWorker())
        return 1;
    if (textmine_settings.threads > 0)
        return textmine_settings.threads;
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return 1;
    return Min(CPU_COUNT(&cores), MAX_AUTOMATIC_THREADS);
}

size_t allowed_memory(void)
{
    static size_t machine_memory;
    if (textmine_settings.memory_limit_kb > 0)
        return (size_t)textmine_settings.memory_limit_kb * 1024;
    if (machine_memory == 0)
        machine_memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    return machine_memory / 2;
}
