/* Serving the requests of one client, on a thread of its own. */
#ifndef TM_SERVICE_CONNECTION_H
#define TM_SERVICE_CONNECTION_H

#include <stdbool.h>

/* Takes the socket over. The process exits after a device fault, since CUDA never recovers. */
void start_connection(int socket);

/* Succeeds if no request has run for that long, and then none is read any more. */
bool close_if_idle_for(double seconds);

#endif
