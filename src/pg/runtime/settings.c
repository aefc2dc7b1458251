#include "postgres.h"

#include "access/parallel.h"
#include "utils/guc.h"

#include "core/base/machine.h"
#include "device/launch.h"
#include "pg/runtime/settings.h"

/* A larger machine keeps a quarter of its cores for other work. */
#define THREADS_ON_ALL_CORES 8
#define MAX_AUTOMATIC_THREADS 16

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
                            "0 goes by the number of cores, and is at most 16.", &settings->threads,
                            0, 0, 256, PGC_SUSET, 0, NULL, NULL, NULL);
    DefineCustomIntVariable("textmine.memory_limit", "Sets the host memory of one operation.",
                            "0 is half of the machine's or the container's memory.",
                            &settings->memory_limit_kb, 0, 0, INT_MAX, PGC_SUSET, GUC_UNIT_KB, NULL,
                            NULL, NULL);
    DefineCustomIntVariable("textmine.maintenance_timeout",
                            "Sets how long the worker may work on one model at a time.",
                            "0 sets no limit.", &settings->maintenance_timeout_ms, 0, 0, INT_MAX,
                            PGC_SUSET, GUC_UNIT_MS, NULL, NULL, NULL);
    DefineCustomIntVariable("textmine.gpu_id", "Sets the CUDA device that the server uses.", NULL,
                            &settings->gpu_id, 0, 0, 255, PGC_SIGHUP, 0, NULL, NULL, NULL);
    DefineCustomIntVariable("textmine.gpu_memory_limit", "Sets the GPU memory of the whole server.",
                            "0 is four fifths of what the GPU has free.",
                            &settings->gpu_memory_limit_kb, 0, 0, INT_MAX, PGC_SIGHUP, GUC_UNIT_KB,
                            NULL, NULL, NULL);
    DefineCustomBoolVariable(
        "textmine.debug_service_on_cpu", "Makes the GPU service compute on the CPU.",
        "For testing the service on a machine without a GPU.", &settings->debug_service_on_cpu,
        false, PGC_SIGHUP, GUC_NOT_IN_SAMPLE, NULL, NULL, NULL);
    MarkGUCPrefixReserved("textmine");
}

static const TmMachine *machine(void)
{
    static TmMachine known;
    if (known.cores == 0)
        known = tm_machine("");
    return &known;
}

int machine_cores(void)
{
    return machine()->cores;
}

int allowed_threads(void)
{
    /* A parallel plan has already spread the work over the cores. */
    if (IsParallelWorker())
        return 1;
    if (textmine_settings.threads > 0)
        return textmine_settings.threads;
    int cores = machine()->cores;
    return Max(Min(cores, THREADS_ON_ALL_CORES), Min(cores * 3 / 4, MAX_AUTOMATIC_THREADS));
}

size_t allowed_memory(void)
{
    if (textmine_settings.memory_limit_kb > 0)
        return (size_t)textmine_settings.memory_limit_kb * 1024;
    return machine()->memory / 2;
}

int chosen_gpu(void)
{
    return textmine_settings.debug_service_on_cpu ? TM_SERVE_CPU : textmine_settings.gpu_id;
}
