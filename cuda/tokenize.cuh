// What counting shares with tokenizing: pieces of texts, and their tokens in GPU memory.
#ifndef TM_CUDA_TOKENIZE_CUH
#define TM_CUDA_TOKENIZE_CUH

#include "core/text/pieces.h"
#include "core/text/tokens.h"
#include "runtime.cuh"

namespace gpu
{

inline __device__ uint32_t thread_number()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

// Cuts pieces that fit, given the most GPU memory that one byte of text, or one text, can need.
TmCutter cutter_for(const TmStrings &texts, size_t memory_per_byte, size_t largest);

class Texts
{
  public:
    TmStatus upload(TmScope *scope, const TmStrings &texts);

    const char *bytes() const
    {
        return padded_.data() + PADDING;
    }

    Array<uint32_t> starts;
    uint32_t count = 0;
    uint32_t size = 0; // in bytes

  private:
    // Zeros on both sides let the first pass read whole windows.
    static constexpr size_t PADDING = 64;
    Array<char> padded_;
};

struct Tokens {
    uint32_t count = 0;
    Array<uint32_t> text_starts;
    Array<uint32_t> starts;
    Array<uint32_t> lengths;
    Array<uint8_t> kinds;
};

// Each of the tokens' starts has `first_byte` added.
TmStatus find_tokens(TmScope *scope, const Texts &texts, bool with_punctuation, uint32_t first_byte,
                     Tokens *tokens);

} // namespace gpu

#endif
