/* The service program that lies beside the test program. One runs at a time. */
#ifndef TEST_HARNESS_SERVICE_H
#define TEST_HARNESS_SERVICE_H

#include "device/launch.h"
#include "device/remote.h"

extern TmService test_service;
extern TmChannel test_channel;
extern size_t test_gpu_memory_limit;

/* Sends each operation through test_channel. */
extern const TmDevice remote_device;

/* Replaces the one that runs. TM_NO_DEVICE means that it found no GPU, and nothing else. */
TmStatus start_test_service(TmScope *scope, int gpu_id, int idle_seconds);
/* Opens test_channel if it is closed. */
TmStatus connect_to_test_service(TmScope *scope);

#endif
