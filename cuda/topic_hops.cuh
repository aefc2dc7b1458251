// The hops of a smoothed matrix. They are those of a bounded sample, and stay on the GPU whole.
#ifndef TM_CUDA_TOPIC_HOPS_CUH
#define TM_CUDA_TOPIC_HOPS_CUH

#include "topic_matrix.cuh"

namespace gpu::topic
{

class Hops
{
  public:
    // No panel is wider than `widest`.
    TmStatus load(TmScope *scope, const TmFactorizeRequest *request, int32_t widest);
    // product = V·from or Vᵀ·from, where V is the hops times `matrix`.
    TmStatus multiply(Matrix &matrix, const DenseProducts &dense, const TmPanel &from,
                      float *product);

    bool is_loaded() const
    {
        return scope_ != nullptr;
    }

    size_t cells() const
    {
        return cells_;
    }

    // What products will allocate besides.
    size_t spill_bytes() const
    {
        return spill_bytes_;
    }

  private:
    TmScope *scope_ = nullptr;
    size_t cells_ = 0;
    size_t spill_bytes_ = 0;
    SparseMatrix hops_[TM_HOPS];
    SparseMatrix transposed_[TM_HOPS];
    Array<float> between_[TM_HOPS];
};

} // namespace gpu::topic

#endif
