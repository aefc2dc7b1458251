/* conformance cpu|cuda [FILTER] */
#include <stdio.h>
#include <string.h>

#include "conformance/conformance.h"

#ifdef TM_WITH_CUDA
#include "../../cuda/operations.h"
static const TmDevice cuda_device = TM_CUDA_OPERATIONS;
#endif

const TmDevice *device = &tm_cpu_device;

void limit_device_memory(size_t bytes)
{
#ifdef TM_WITH_CUDA
    tm_cuda_limit_memory(bytes);
#endif
}

int main(int argc, char **argv)
{
#ifdef TM_WITH_CUDA
    if (argc > 1 && strcmp(argv[1], "cuda") == 0) {
        TmScope *scope = tm_scope_create(&(TmScopeOptions){0});
        if (tm_cuda_open(scope, 0, 0) != TM_OK) {
            printf("%s\n", tm_failure(scope));
            return 1;
        }
        device = &cuda_device;
    }
#endif
    return run_tests(argc > 2 ? argv[2] : "");
}
