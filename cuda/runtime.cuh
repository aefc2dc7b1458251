// What all operations share: error checks, the thread's stream, and GPU memory under the limit.
#ifndef TM_CUDA_RUNTIME_CUH
#define TM_CUDA_RUNTIME_CUH

#include <cuda_runtime.h>

#include "core/base/scope.h"

namespace gpu
{

// One stream for each thread, so that a short request does not queue behind a long one.
inline cudaStream_t stream()
{
    return cudaStreamPerThread;
}

TmStatus check(TmScope *scope, cudaError_t error, const char *call);

#define TM_CUDA(scope, call) TM_TRY(gpu::check(scope, call, #call))

// Waits for the stream, reports a failed launch or kernel, and makes the stop check.
TmStatus finish(TmScope *scope);

const cudaDeviceProp &properties();

// What is left under the memory limit now. Operations size their pieces by it.
size_t available_bytes();

// TM_NO_MEMORY past the limit.
TmStatus allocate(TmScope *scope, size_t bytes, void **memory);
void release(void *memory, size_t bytes);

// An array in GPU memory. Allocation, copies and release are all ordered on the stream.
template <typename T> class Array
{
  public:
    Array() = default;
    Array(const Array &) = delete;
    Array &operator=(const Array &) = delete;
    ~Array()
    {
        reset();
    }

    void reset()
    {
        release(items_, count_ * sizeof(T));
        items_ = nullptr;
        count_ = 0;
    }

    TmStatus allocate(TmScope *scope, size_t count)
    {
        reset();
        void *memory = nullptr;
        TM_TRY(gpu::allocate(scope, count * sizeof(T), &memory));
        items_ = static_cast<T *>(memory);
        count_ = count;
        return TM_OK;
    }

    TmStatus allocate_zeroed(TmScope *scope, size_t count)
    {
        TM_TRY(allocate(scope, count));
        TM_CUDA(scope, cudaMemsetAsync(items_, 0, count * sizeof(T), stream()));
        return TM_OK;
    }

    // Allocates, and copies from the host.
    TmStatus upload(TmScope *scope, const T *host, size_t count)
    {
        TM_TRY(allocate(scope, count));
        TM_CUDA(scope,
                cudaMemcpyAsync(items_, host, count * sizeof(T), cudaMemcpyHostToDevice, stream()));
        return TM_OK;
    }

    // The host may read the copy after finish().
    TmStatus download(TmScope *scope, T *host, size_t count, size_t first = 0,
                      cudaStream_t carrier = stream()) const
    {
        TM_CUDA(scope, cudaMemcpyAsync(host, items_ + first, count * sizeof(T),
                                       cudaMemcpyDeviceToHost, carrier));
        return TM_OK;
    }

    T *data() const
    {
        return items_;
    }

    size_t size() const
    {
        return count_;
    }

  private:
    T *items_ = nullptr;
    size_t count_ = 0;
};

// Runs a CUB algorithm, given as a function of (void *workspace, size_t &bytes).
template <typename Algorithm> TmStatus run_cub(TmScope *scope, Algorithm algorithm)
{
    size_t bytes = 0;
    TM_CUDA(scope, algorithm(nullptr, bytes));
    Array<char> workspace;
    TM_TRY(workspace.allocate(scope, bytes));
    TM_CUDA(scope, algorithm(workspace.data(), bytes));
    return TM_OK;
}

// Never 0, since a launch of no blocks is an error.
inline unsigned blocks_for(size_t items, size_t items_per_block)
{
    return static_cast<unsigned>(TM_MAX((items + items_per_block - 1) / items_per_block, 1));
}

} // namespace gpu

#endif
