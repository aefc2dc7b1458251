#include "runtime.cuh"

#include <atomic>

#include "operations.h"

namespace
{

int opened_gpu;
cudaDeviceProp opened_properties;
cudaMemPool_t pool;
size_t default_limit;
std::atomic<size_t> limit_bytes;
std::atomic<size_t> held_bytes;

TmStatus open_gpu(TmScope *scope, int gpu_id)
{
    TM_CUDA(scope, cudaSetDevice(gpu_id));
    TM_CUDA(scope, cudaGetDeviceProperties(&opened_properties, gpu_id));
    size_t free_bytes = 0, total_bytes = 0;
    TM_CUDA(scope, cudaMemGetInfo(&free_bytes, &total_bytes));
    default_limit = free_bytes / 5 * 4;
    TM_CUDA(scope, cudaDeviceGetDefaultMemPool(&pool, gpu_id));
    return TM_OK;
}

__global__ void write_zero(int *place)
{
    *place = 0;
}

} // namespace

TmStatus gpu::check(TmScope *scope, cudaError_t error, const char *call)
{
    if (error == cudaSuccess)
        return TM_OK;
    cudaGetLastError(); // or the next request on this thread would see it
    if (error == cudaErrorMemoryAllocation)
        return tm_fail(scope, TM_NO_MEMORY, "The GPU is out of memory.");
    return tm_fail(scope, TM_DEVICE_FAULT, "CUDA error %d (%s) in %.60s.", error,
                   cudaGetErrorString(error), call);
}

TmStatus gpu::finish(TmScope *scope)
{
    TM_CUDA(scope, cudaGetLastError());
    TM_CUDA(scope, cudaStreamSynchronize(stream()));
    return tm_check_stop(scope);
}

const cudaDeviceProp &gpu::properties()
{
    return opened_properties;
}

size_t gpu::available_bytes()
{
    size_t held = held_bytes, limit = limit_bytes;
    return held < limit ? limit - held : 0;
}

TmStatus gpu::allocate(TmScope *scope, size_t bytes, void **memory)
{
    size_t held = held_bytes += bytes;
    TmStatus status =
        held > limit_bytes
            ? tm_fail(scope, TM_NO_MEMORY, "The GPU needs at least %zu kB of %zu kB allowed.",
                      held / 1024, limit_bytes / 1024)
            : check(scope, cudaMallocAsync(memory, TM_MAX(bytes, 1), stream()), "cudaMallocAsync");
    if (status != TM_OK)
        held_bytes -= bytes;
    return status;
}

void gpu::release(void *memory, size_t bytes)
{
    if (memory == nullptr)
        return;
    cudaFreeAsync(memory, stream());
    held_bytes -= bytes;
}

TmStatus tm_cuda_open(TmScope *scope, int gpu_id, size_t memory_limit)
{
    if (open_gpu(scope, gpu_id) != TM_OK)
        return tm_fail(scope, TM_NO_DEVICE, "GPU %d cannot be used: %s", gpu_id, tm_failure(scope));
    opened_gpu = gpu_id;
    tm_cuda_limit_memory(memory_limit);
    return TM_OK;
}

TmStatus tm_cuda_attach_thread(TmScope *scope)
{
    TM_CUDA(scope, cudaSetDevice(opened_gpu));
    return TM_OK;
}

const char *tm_cuda_name(void)
{
    return opened_properties.name;
}

void tm_cuda_limit_memory(size_t memory_limit)
{
    size_t limit = memory_limit != 0 ? memory_limit : default_limit;
    if (limit_bytes.exchange(limit) == limit || pool == nullptr)
        return;
    // Freed memory stays in the pool up to this much: taking it from the driver costs milliseconds.
    uint64_t kept_bytes = TM_MIN(limit, default_limit / 8);
    cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes);
}

size_t tm_cuda_available_bytes(void)
{
    return gpu::available_bytes();
}

TmStatus tm_cuda_drain(TmScope *scope)
{
    TM_CUDA(scope, cudaStreamSynchronize(gpu::stream()));
    return TM_OK;
}

TmStatus tm_cuda_fault(TmScope *scope)
{
    write_zero<<<1, 1, 0, gpu::stream()>>>(nullptr);
    return gpu::finish(scope);
}

TmStatus tm_cuda_pin(TmScope *scope, void *memory, size_t bytes)
{
    TM_CUDA(scope, cudaHostRegister(memory, bytes, cudaHostRegisterDefault));
    return TM_OK;
}

void tm_cuda_unpin(void *memory)
{
    cudaHostUnregister(memory);
}
