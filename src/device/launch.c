#include "device/launch.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device/channel.h"

/* Returns an errno. The parent's ignored and blocked signals are not handed down. */
static int spawn(char *const *arguments, int input, pid_t *pid)
{
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (error == 0)
        error = posix_spawn(pid, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static TmStatus run_program(TmScope *scope, const TmServiceOptions *options, TmService *service)
{
    char program[PATH_MAX], gpu_id[16], idle_seconds[16];
    snprintf(program, sizeof program, "%s/%s", options->folder, TM_SERVICE_PROGRAM);
    snprintf(gpu_id, sizeof gpu_id, "%d", options->gpu_id);
    snprintf(idle_seconds, sizeof idle_seconds, "%d", options->idle_seconds);
    char *arguments[] = {program, (char *)options->socket_path, gpu_id, idle_seconds, NULL};

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return tm_fail(scope, TM_NO_DEVICE, "No socket can be made: %s.", strerror(errno));
    int error = spawn(arguments, ends[1], &service->pid);
    close(ends[1]);
    service->control = ends[0];
    if (error == 0)
        return TM_OK;
    close(ends[0]);
    service->pid = 0;
    return tm_fail(scope, TM_NO_DEVICE, "%s cannot be run: %s.", program, strerror(error));
}

TmStatus tm_service_start(TmScope *scope, const TmServiceOptions *options, TmService *service)
{
    *service = (TmService){.socket_path = options->socket_path};
    TM_TRY(run_program(scope, options, service));
    TM_TRY(tm_await_socket(scope, service->control));
    TmGreeting *greeting = &service->greeting;
    if (recv(service->control, greeting, sizeof *greeting, 0) != sizeof *greeting)
        return tm_fail(scope, TM_NO_DEVICE, "The GPU service ended while it was starting.");
    greeting->text[sizeof greeting->text - 1] = '\0';
    return greeting->ready ? TM_OK : tm_fail(scope, TM_NO_DEVICE, "%s", greeting->text);
}

void tm_service_ask_to_leave(const TmService *service)
{
    shutdown(service->control, SHUT_WR);
}

int tm_service_stop(TmService *service)
{
    int status = 0;
    if (service->pid == 0)
        return status;
    kill(service->pid, SIGKILL);
    while (waitpid(service->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    close(service->control);
    unlink(service->socket_path);
    service->pid = 0;
    return status;
}
