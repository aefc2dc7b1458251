#include "topic_hops.cuh"

namespace gpu::topic
{

static_assert(TM_HOPS == 2, "multiply spells the hops out");

TmStatus Hops::load(TmScope *scope, const TmFactorizeRequest *request, int32_t widest)
{
    scope_ = scope;
    int32_t rows = request->sparse.rows;
    for (int hop = 0; hop < TM_HOPS; hop++) {
        size_t cells = tm_csr_cells(&request->hops[hop]);
        if (cells > SparseMatrix::MAX_CELLS)
            return tm_fail(scope, TM_TOO_LARGE, "A hop has %zu cells.", cells);
        cells_ += cells;
        TM_TRY(hops_[hop].load(scope, request->hops[hop], {0, rows}, 1, widest));
        TM_TRY(transposed_[hop].load_transpose(scope, hops_[hop]));
        TM_TRY(between_[hop].allocate(scope, static_cast<size_t>(rows) * widest));
        size_t spills =
            hops_[hop].segments().size() + transposed_[hop].segments().size() - size_t{2} * rows;
        spill_bytes_ += spills * widest * sizeof(float);
    }
    return TM_OK;
}

TmStatus Hops::multiply(Matrix &matrix, const DenseProducts &dense, const TmPanel &from,
                        float *product)
{
    float *first = between_[0].data(), *second = between_[1].data();
    if (from.side == TM_TERMS) {
        TM_TRY(matrix.multiply(dense, from, first));
        TM_TRY(hops_[0].multiply(scope_, first, from.width, second));
        return hops_[1].multiply(scope_, second, from.width, product);
    }
    TM_TRY(transposed_[1].multiply(scope_, from.values, from.width, first));
    TM_TRY(transposed_[0].multiply(scope_, first, from.width, second));
    TmPanel hopped = from;
    hopped.values = second;
    return matrix.multiply(dense, hopped, product);
}

} // namespace gpu::topic
