#include "harness/service.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

TmService test_service;
TmChannel test_channel = {.socket = -1};
size_t test_gpu_memory_limit;

static char socket_folder[] = "/tmp/pg_textmine.XXXXXX";
static char socket_path[sizeof socket_folder + sizeof "/socket"];

static void stop_test_service(void)
{
    tm_channel_close(&test_channel);
    tm_service_stop(&test_service);
}

static void clean_up(void)
{
    stop_test_service();
    rmdir(socket_folder);
}

TmStatus start_test_service(TmScope *scope, int gpu_id, int idle_seconds)
{
    char program[PATH_MAX];
    if (realpath("/proc/self/exe", program) == NULL)
        return tm_fail(scope, TM_DEVICE_FAULT, "The test program's folder is not known.");
    if (socket_path[0] == '\0') {
        if (mkdtemp(socket_folder) == NULL)
            return tm_fail(scope, TM_DEVICE_FAULT, "No folder can be made for the socket.");
        snprintf(socket_path, sizeof socket_path, "%s/socket", socket_folder);
        atexit(clean_up);
    }
    stop_test_service();
    TmServiceOptions options = {dirname(program), socket_path, gpu_id, idle_seconds};
    TmStatus status = tm_service_start(scope, &options, &test_service);
    bool lacks_gpu = gpu_id != TM_SERVE_CPU && test_service.greeting.text[0] != '\0';
    return status == TM_OK || lacks_gpu ? status : TM_DEVICE_FAULT;
}

TmStatus connect_to_test_service(TmScope *scope)
{
    return test_channel.socket >= 0 ? TM_OK : tm_remote_connect(scope, socket_path, &test_channel);
}

static TmStatus run_remotely(TmScope *scope, TmCall *call)
{
    TM_TRY(connect_to_test_service(scope));
    return tm_remote_run(&test_channel, scope, test_gpu_memory_limit, call);
}

TM_DEFINE_DEVICE(remote_device, run_remotely);
