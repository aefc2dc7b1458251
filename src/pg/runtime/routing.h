/* The device that SQL functions use: it sends each request where textmine.device says. */
#ifndef PG_RUNTIME_ROUTING_H
#define PG_RUNTIME_ROUTING_H

#include "core/graph/cover.h"
#include "device/device.h"

extern const TmDevice routed_device;
extern const TmJoiner routed_joiner;

/* How much text to gather for one tokenize or count request. */
size_t text_batch_bytes(void);
/* Lets the GPU service start meanwhile, if it is sure to be needed. */
void expect_heavy_work(void);

#endif
