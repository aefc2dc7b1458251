#include "device/service/form.h"

#include <signal.h>

#include "device/launch.h"

#ifdef TM_WITH_CUDA
#include "../cuda/operations.h"

/* A sparse matrix takes up to about this multiple of its size on the GPU. */
#define MATRIX_GROWTH 6

static const TmDevice cuda_device = TM_CUDA_OPERATIONS;
static bool on_gpu;
static atomic_bool fault_is_ordered;

/* How tests get a real kernel fault. Whoever may send the signal could also kill the service. */
static void order_fault(int signal_number)
{
    fault_is_ordered = true;
}
#endif

TmStatus open_form(TmScope *scope, int gpu_id, const char **name)
{
    if (gpu_id == TM_SERVE_CPU) {
        *name = "CPU in the GPU service";
        return TM_OK;
    }
#ifdef TM_WITH_CUDA
    on_gpu = true;
    signal(SIGUSR2, order_fault);
    *name = tm_cuda_name();
    return tm_cuda_open(scope, gpu_id, 0);
#else
    return tm_fail(scope, TM_NO_DEVICE, "pg_textmine was built without CUDA.");
#endif
}

#ifdef TM_WITH_CUDA
/* Pinning costs more than one slow copy. So it pays if the buffer is kept, or is read many times.
 */
static void pin_if_it_pays(TmScope *scope, TmBuffer *buffer, TmOperation operation)
{
    size_t size = buffer->arena.size;
    bool in_pieces = operation == TM_FACTORIZE && size * MATRIX_GROWTH > tm_cuda_available_bytes();
    /* Memory that cannot be pinned is only slower. */
    if (buffer->unpin == NULL && (size <= TM_MAX_KEPT_BUFFER || in_pieces) &&
        tm_cuda_pin(scope, buffer->arena.base, size) == TM_OK)
        buffer->unpin = tm_cuda_unpin;
}
#endif

TmStatus run_on_form(TmScope *scope, TmBuffer *buffer, size_t gpu_memory_limit, TmCall *call)
{
#ifdef TM_WITH_CUDA
    if (on_gpu) {
        TM_TRY(tm_cuda_attach_thread(scope));
        if (atomic_exchange(&fault_is_ordered, false))
            return tm_cuda_fault(scope);
        tm_cuda_limit_memory(gpu_memory_limit);
        pin_if_it_pays(scope, buffer, call->operation);
        TmStatus status = tm_device_run(&cuda_device, scope, call);
        if (status != TM_OK && status != TM_DEVICE_FAULT)
            TM_TRY(tm_cuda_drain(scope));
        return status;
    }
#endif
    return tm_device_run(&tm_cpu_device, scope, call);
}
