#include "resident.h"

#include "../../cuda/tokenize.cuh"
#include "core/base/clock.h"

namespace
{

template <typename Work> TmStatus add_time(TmScope *scope, double *seconds, Work work)
{
    TM_TRY(gpu::finish(scope));
    double start = tm_seconds();
    TM_TRY(work());
    TM_TRY(gpu::finish(scope));
    *seconds += tm_seconds() - start;
    return TM_OK;
}

} // namespace

TmStatus tokenize_in_gpu_memory(TmScope *scope, const TmStrings *texts, double *seconds,
                                double *tokens)
{
    gpu::Texts resident;
    gpu::Tokens found;
    TM_TRY(resident.upload(scope, *texts));
    TM_TRY(add_time(scope, seconds,
                    [&] { return gpu::find_tokens(scope, resident, false, 0, &found); }));
    *tokens += found.count;
    return TM_OK;
}

TmStatus copy_texts_on_gpu(TmScope *scope, const TmStrings *texts, bool from_host, double *seconds)
{
    size_t size = texts->starts[texts->count];
    gpu::Array<char> original, copy;
    TM_TRY(original.upload(scope, texts->bytes, size));
    TM_TRY(copy.allocate(scope, size));
    const char *from = from_host ? texts->bytes : original.data();
    return add_time(scope, seconds, [&] {
        return gpu::check(
            scope, cudaMemcpyAsync(copy.data(), from, size, cudaMemcpyDefault, gpu::stream()),
            "cudaMemcpyAsync");
    });
}
