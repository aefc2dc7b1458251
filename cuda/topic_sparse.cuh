// A sparse matrix on the GPU, laid out for products with panels.
#ifndef TM_CUDA_TOPIC_SPARSE_CUH
#define TM_CUDA_TOPIC_SPARSE_CUH

#include "topic.cuh"

namespace gpu::topic
{

struct alignas(8) Cell {
    int32_t column;
    float value;
};

// A row's cells, or a stretch of them if the row is long.
struct alignas(16) Segment {
    int32_t start;
    int32_t length;
    int32_t row;
    int32_t spill; // where its sums go: a row of the spill area, or -1 for the product itself
};

class SparseMatrix
{
  public:
    // Bounds on the memory that a matrix and its transpose take, also while they are made.
    static constexpr size_t BYTES_PER_CELL = 42;
    static constexpr size_t BYTES_PER_ROW_OR_COLUMN = 80;
    static constexpr size_t MAX_CELLS = size_t{1} << 30;

    // `width` is about that of the panels that it will multiply.
    TmStatus load(TmScope *scope, const TmCsr &matrix, RowRange rows, double scale, int32_t width);
    TmStatus load_transpose(TmScope *scope, const SparseMatrix &matrix);
    TmStatus multiply(TmScope *scope, const float *right, int32_t width, float *product);

    const Array<Cell> &cells() const
    {
        return cells_;
    }

    const Array<Segment> &segments() const
    {
        return segments_;
    }

  private:
    TmStatus cut_segments(TmScope *scope, const Array<int32_t> &starts);

    int32_t rows_ = 0;
    int32_t columns_ = 0;
    int32_t segment_length_ = 0;
    Array<Cell> cells_;
    Array<Segment> segments_;     // longest first
    Array<int32_t> spill_starts_; // for each row
    Array<int32_t> long_rows_;
    int32_t long_row_count_ = 0;
    Array<float> spills_;
};

} // namespace gpu::topic

#endif
