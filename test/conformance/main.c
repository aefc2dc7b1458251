/* conformance cpu|service-cpu|cuda|service-cuda [FILTER] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "conformance/conformance.h"
#include "harness/service.h"

#ifdef TM_WITH_CUDA
#include "../../cuda/operations.h"
#endif

#define IDLE_SECONDS 3600

const TmDevice *device;
bool device_is_gpu;

void limit_device_memory(size_t bytes)
{
    test_gpu_memory_limit = bytes;
#ifdef TM_WITH_CUDA
    tm_cuda_limit_memory(bytes);
#endif
}

static void lift_memory_limit(void)
{
    limit_device_memory(0);
}

static TmStatus open_service(TmScope *scope, int gpu_id)
{
    device = &remote_device;
    device_is_gpu = gpu_id != TM_SERVE_CPU;
    return start_test_service(scope, gpu_id, IDLE_SECONDS);
}

static TmStatus open_cuda(TmScope *scope)
{
#ifdef TM_WITH_CUDA
    static const TmDevice cuda_device = TM_CUDA_OPERATIONS;
    device = &cuda_device;
    device_is_gpu = true;
    return tm_cuda_open(scope, 0, 0);
#else
    return tm_fail(scope, TM_NO_DEVICE, "This program was built without CUDA.");
#endif
}

/* TM_NO_DEVICE means that there is no GPU, and nothing else. */
static TmStatus open_device(TmScope *scope, const char *form)
{
    if (strcmp(form, "cuda") == 0)
        return open_cuda(scope);
    if (strcmp(form, "service-cuda") == 0)
        return open_service(scope, 0);
    if (strcmp(form, "service-cpu") == 0)
        return open_service(scope, TM_SERVE_CPU);
    if (strcmp(form, "cpu") != 0)
        return tm_fail(scope, TM_BAD_INPUT,
                       "Usage: conformance cpu|service-cpu|cuda|service-cuda [FILTER]");
    device = &tm_cpu_device;
    return TM_OK;
}

int main(int argc, char **argv)
{
    TmScope *scope = tm_scope_create(&(TmScopeOptions){0});
    TmStatus status = open_device(scope, argc > 1 ? argv[1] : "");
    if (status != TM_OK)
        printf("%s%s\n", status == TM_NO_DEVICE ? "skipped: " : "", tm_failure(scope));
    tm_scope_destroy(scope);
    if (status != TM_OK)
        return status == TM_NO_DEVICE ? EXIT_SUCCESS : EXIT_FAILURE;
    after_each_test(lift_memory_limit);
    return run_tests(argc > 2 ? argv[2] : "");
}
