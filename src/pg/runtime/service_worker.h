/* The background worker that starts the GPU service and watches it, and what it tells backends. */
#ifndef PG_RUNTIME_SERVICE_WORKER_H
#define PG_RUNTIME_SERVICE_WORKER_H

/* In the data directory, where backups skip names that start like this. */
#define SERVICE_SOCKET "pgsql_tmp.textmine.socket"
#define SERVICE_START_SECONDS 60

typedef enum ServicePhase {
    SERVICE_STOPPED,
    SERVICE_REQUESTED, /* a worker is registered */
    SERVICE_STARTING,
    SERVICE_RUNNING,
} ServicePhase;

/* Times are from tm_seconds. */
typedef struct ServiceStatus {
    ServicePhase phase;
    double phase_began;
    char name[256]; /* of the device */

    uint64 failed_starts;
    char failure[256]; /* the last, of a start or of a running service */
    int failed_gpu;
    double failure_expires;
} ServiceStatus;

void attach_service_status(void);
ServiceStatus service_status(void);

/* Has the service started, unless that is under way or done. Neither waits nor raises an error. */
void request_service(void);

#endif
