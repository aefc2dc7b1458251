/* Where work has run, server-wide: the view textmine.devices. */
#ifndef PG_RUNTIME_DEVICES_H
#define PG_RUNTIME_DEVICES_H

#include "pg/runtime/settings.h"

/* Does beforehand whatever could raise an error, so that a routed operation never does. */
void attach_devices(void);

/* `device` is DEVICE_CPU or DEVICE_GPU. */
void count_request(DeviceChoice device, size_t bytes);

#endif
