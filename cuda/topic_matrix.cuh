// V, sparse or dense. It stays on the GPU if it fits, and else passes through in pieces of rows
// for every product.
#ifndef TM_CUDA_TOPIC_MATRIX_CUH
#define TM_CUDA_TOPIC_MATRIX_CUH

#include <optional>

#include "topic_dense.cuh"
#include "topic_sparse.cuh"

namespace gpu::topic
{

class Matrix
{
  public:
    // Leaves `panel_bytes` of the available memory to the caller. No panel is wider than `widest`.
    TmStatus load(TmScope *scope, const TmFactorizeRequest *request, double scale,
                  size_t panel_bytes, int32_t widest);
    // product = V·from or Vᵀ·from.
    TmStatus multiply(const DenseProducts &dense, const TmPanel &from, float *product);
    TmStatus overlap(const TmPanel &w, const TmPanel &h, double *overlap);

    size_t cells() const
    {
        const TmCsr &shape = request_->sparse;
        return is_dense() ? static_cast<size_t>(shape.rows) * shape.columns : tm_csr_cells(&shape);
    }

  private:
    struct Piece {
        RowRange rows;
        Array<float> dense;
        SparseMatrix sparse;
        SparseMatrix transposed;
    };

    bool is_dense() const
    {
        return request_->dense != nullptr;
    }

    TmStatus load_piece(RowRange rows, bool with_transpose, Piece &piece) const;
    template <typename Visit> TmStatus for_each_piece(bool with_transpose, Visit visit);

    TmScope *scope_ = nullptr;
    const TmFactorizeRequest *request_ = nullptr;
    double scale_ = 1;
    size_t row_bytes_ = 0;
    size_t cell_bytes_ = 0;
    size_t piece_bytes_ = 0;
    std::optional<Piece> whole_;
    Array<float> share_; // one piece's share of Vᵀ·from
};

} // namespace gpu::topic

#endif
