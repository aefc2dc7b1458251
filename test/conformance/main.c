/* conformance cpu|service-cpu|cuda|service-cuda [FILTER] */
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "conformance/conformance.h"
#include "device/launch.h"
#include "device/remote.h"

#ifdef TM_WITH_CUDA
#include "../../cuda/operations.h"
#endif

#define IDLE_SECONDS 3600

const TmDevice *device;

static size_t device_memory_limit;
static TmService service;
static TmChannel channel = {.socket = -1};
static char socket_folder[] = "/tmp/pg_textmine.XXXXXX";
static char socket_path[sizeof socket_folder + 16];

void limit_device_memory(size_t bytes)
{
    device_memory_limit = bytes;
#ifdef TM_WITH_CUDA
    tm_cuda_limit_memory(bytes);
#endif
}

static void lift_memory_limit(void)
{
    limit_device_memory(0);
}

static TmStatus run_remotely(TmScope *scope, TmCall *call)
{
    if (channel.socket < 0)
        TM_TRY(tm_remote_connect(scope, socket_path, &channel));
    return tm_remote_run(&channel, scope, device_memory_limit, call);
}

TM_DEFINE_DEVICE(remote_device, run_remotely);

static void stop_service(void)
{
    tm_channel_close(&channel);
    tm_service_stop(&service);
    rmdir(socket_folder);
}

static TmStatus open_service(TmScope *scope, int gpu_id)
{
    char program[PATH_MAX];
    if (realpath("/proc/self/exe", program) == NULL || mkdtemp(socket_folder) == NULL)
        return tm_fail(scope, TM_BAD_INPUT, "No folder can be made for the socket.");
    snprintf(socket_path, sizeof socket_path, "%s/socket", socket_folder);
    atexit(stop_service);
    device = &remote_device;
    TmServiceOptions options = {dirname(program), socket_path, gpu_id, IDLE_SECONDS};
    TmStatus status = tm_service_start(scope, &options, &service);
    bool lacks_gpu = gpu_id != TM_SERVE_CPU && service.greeting.text[0] != '\0';
    return status == TM_OK || lacks_gpu ? status : TM_DEVICE_FAULT;
}

static TmStatus open_cuda(TmScope *scope)
{
#ifdef TM_WITH_CUDA
    static const TmDevice cuda_device = TM_CUDA_OPERATIONS;
    device = &cuda_device;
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
