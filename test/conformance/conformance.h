/* One suite for every form of the device: each test compares `device` with a reference. */
#ifndef TEST_CONFORMANCE_H
#define TEST_CONFORMANCE_H

#include "device/device.h"
#include "harness/check.h"

extern const TmDevice *device;
extern bool device_is_gpu;

/* Makes a GPU work in pieces, until it is called with 0. Other devices ignore it. */
void limit_device_memory(size_t bytes);

#endif
