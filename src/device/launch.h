/*
 * Starting and stopping the service program. Its standard input is a socket to its parent, on
 * which it sends one TmGreeting. It leaves, between requests, once that socket is shut down.
 */
#ifndef TM_DEVICE_LAUNCH_H
#define TM_DEVICE_LAUNCH_H

#include <sys/types.h>

#include "core/base/scope.h"

#define TM_SERVICE_PROGRAM "pg_textmine_service"
/* In place of a GPU's number: serve the CPU form. */
#define TM_SERVE_CPU (-1)

typedef struct TmGreeting {
    bool ready;
    char text[256]; /* the device's name, or why there is none */
} TmGreeting;

typedef struct TmServiceOptions {
    const char *folder; /* of the program */
    const char *socket_path;
    int gpu_id;
    int idle_seconds; /* it leaves after this long without a request */
} TmServiceOptions;

typedef struct TmService {
    pid_t pid;   /* 0 when it is not running */
    int control; /* becomes readable when the service ends */
    const char *socket_path;
    TmGreeting greeting;
} TmService;

/* Waits until it listens. It dies with the calling thread. Call tm_service_stop even on failure. */
TmStatus tm_service_start(TmScope *scope, const TmServiceOptions *options, TmService *service);
void tm_service_ask_to_leave(const TmService *service);
/* Kills it if need be, and removes its socket. Returns its status from waitpid. */
int tm_service_stop(TmService *service);

#endif
