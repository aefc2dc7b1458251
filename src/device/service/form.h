/* The form of the device that the service serves, with what CUDA needs around each request. */
#ifndef TM_SERVICE_FORM_H
#define TM_SERVICE_FORM_H

#include "device/buffer.h"
#include "device/operation.h"

/* `gpu_id` may be TM_SERVE_CPU. */
TmStatus open_form(TmScope *scope, int gpu_id, const char **name);
/* When this returns, the device has finished with the call's memory. */
TmStatus run_on_form(TmScope *scope, TmBuffer *buffer, size_t gpu_memory_limit, TmCall *call);

#endif
