// Products of dense matrices. Every sum has a fixed order, so results repeat bit for bit.
#ifndef TM_CUDA_TOPIC_DENSE_CUH
#define TM_CUDA_TOPIC_DENSE_CUH

#include "topic.cuh"

namespace gpu::topic
{

// The left side of a product: rows × depth, or the transpose of what is stored.
struct DenseView {
    const float *values;
    int32_t rows;
    int32_t depth;
    bool transposed;
};

inline DenseView view_of(const TmPanel &panel)
{
    return {panel.values, panel.rows, panel.width, false};
}

// A deep product is cut into parts, as many as there is room for.
class DenseProducts
{
  public:
    // `rows` and `width` are the most that any panel will have.
    static size_t bytes_needed(size_t rows, size_t width);
    TmStatus prepare(TmScope *scope, size_t rows, size_t width);

    // `right` is depth × width, and the width is a multiple of TM_LANES.
    void multiply(DenseView left, const float *right, int32_t width, float *product) const;
    // Sum is the precision of the arithmetic.
    template <typename Sum, typename Result> void gram(const TmPanel &panel, Result *gram) const;

    // Room for the parts of a Gram matrix, and their sum once a kernel has written them.
    float *gram_parts() const
    {
        return reinterpret_cast<float *>(room_.data());
    }
    template <typename Result>
    void add_gram_parts(int32_t width, unsigned count, Result *gram) const;

  private:
    Array<char> room_;
};

} // namespace gpu::topic

#endif
