// The GPU's algebra for the factorization in core. V and the factors stay on the GPU, and until
// the end only small square matrices and sums go to the host.
#include "operations.h"
#include "topic_hops.cuh"
#include "topic_matrix.cuh"
#include "topic_solvers.cuh"

namespace gpu::topic
{
namespace
{

// Multiplications that may be queued before a stop check: a few milliseconds' worth.
constexpr size_t WORK_PER_STOP_CHECK = size_t{1} << 31;
constexpr size_t WORK_PER_LAUNCH = WORK_PER_STOP_CHECK / 64;

__global__ void raise_to_floors(TmPanel panel, const float *floors)
{
    if (size_t i = thread_number(); i < static_cast<size_t>(panel.rows) * panel.width)
        panel.values[i] = fmaxf(panel.values[i], floors[i % panel.width]);
}

struct Algebra : TmAlgebra {
    TmScope *scope = nullptr;
    Matrix matrix;
    Hops hops;
    DenseProducts dense;
    size_t queued_work = 0;

    Array<float> fixed_gram; // each update leaves it ready for the next
    Array<float> products;
    Array<float> fitted;
    Array<TmMovement> movements;
    TmMovement *host_movements = nullptr;
};

Algebra &self(TmAlgebra *algebra)
{
    return *static_cast<Algebra *>(algebra);
}

TmStatus pace(Algebra &gpu, size_t work)
{
    gpu.queued_work += work + WORK_PER_LAUNCH;
    if (gpu.queued_work < WORK_PER_STOP_CHECK)
        return TM_OK;
    gpu.queued_work = 0;
    return finish(gpu.scope);
}

TmStatus load(TmAlgebra *algebra, const TmFactorizeRequest *request, double scale)
{
    Algebra &gpu = self(algebra);
    size_t shorter = TM_MIN(gpu.rows[0], gpu.rows[1]), longer = TM_MAX(gpu.rows[0], gpu.rows[1]);
    size_t width = tm_panel_width(request->topics);
    int32_t widest = tm_panel_width(request->topics + TM_EXTRA_DIRECTIONS);
    // Besides the factors there are three panels while they start, and two while they are updated.
    size_t values = (shorter + longer) * width + size_t{2} * widest * widest +
                    TM_MAX((2 * shorter + longer) * widest, 2 * longer * width);
    size_t bytes = values * sizeof(float) + DenseProducts::bytes_needed(longer, widest);
    if (tm_is_smoothed(request))
        TM_TRY(gpu.hops.load(gpu.scope, request, widest));
    bytes += gpu.hops.spill_bytes();
    TM_TRY(gpu.matrix.load(gpu.scope, request, scale, bytes, widest));
    return gpu.dense.prepare(gpu.scope, longer, widest);
}

size_t bytes_of(const TmPanel *panel)
{
    return tm_panel_size(panel) * sizeof(float);
}

TmStatus allocate_panel(TmAlgebra *algebra, TmPanel *panel)
{
    TM_TRY(allocate(self(algebra).scope, bytes_of(panel), &panel->allocation));
    panel->values = static_cast<float *>(panel->allocation);
    return TM_OK;
}

void release_panel(TmPanel *panel)
{
    release(panel->allocation, bytes_of(panel));
}

TmStatus copy(TmScope *scope, float *to, const float *from, size_t bytes, cudaMemcpyKind kind)
{
    TM_CUDA(scope, cudaMemcpyAsync(to, from, bytes, kind, stream()));
    return finish(scope);
}

TmStatus write_panel(TmAlgebra *algebra, const float *values, TmPanel *panel)
{
    return copy(self(algebra).scope, panel->values, values, bytes_of(panel),
                cudaMemcpyHostToDevice);
}

TmStatus read_panel(TmAlgebra *algebra, const TmPanel *panel, float *values)
{
    return copy(self(algebra).scope, values, panel->values, bytes_of(panel),
                cudaMemcpyDeviceToHost);
}

TmStatus multiply_by_v(Algebra &gpu, const TmPanel &from, float *product)
{
    return gpu.hops.is_loaded() ? gpu.hops.multiply(gpu.matrix, gpu.dense, from, product)
                                : gpu.matrix.multiply(gpu.dense, from, product);
}

size_t cells_of_v(const Algebra &gpu)
{
    return gpu.matrix.cells() + gpu.hops.cells();
}

TmStatus multiply(TmAlgebra *algebra, const TmPanel *from, TmPanel *to)
{
    Algebra &gpu = self(algebra);
    TM_TRY(multiply_by_v(gpu, *from, to->values));
    return pace(gpu, cells_of_v(gpu) * from->width);
}

TmStatus transform(TmAlgebra *algebra, const TmPanel *from, const float *matrix,
                   const float *floors, TmPanel *to)
{
    Algebra &gpu = self(algebra);
    Array<float> right, column_floors;
    TM_TRY(right.upload(gpu.scope, matrix, static_cast<size_t>(from->width) * to->width));
    gpu.dense.multiply(view_of(*from), right.data(), to->width, to->values);
    if (floors != nullptr) {
        TM_TRY(column_floors.upload(gpu.scope, floors, to->width));
        raise_to_floors<<<blocks_for(tm_panel_size(to), BLOCK), BLOCK, 0, stream()>>>(
            *to, column_floors.data());
    }
    return finish(gpu.scope);
}

TmStatus gram(TmAlgebra *algebra, const TmPanel *panel, bool precise, double *host_gram)
{
    Algebra &gpu = self(algebra);
    Array<double> result;
    TM_TRY(result.allocate(gpu.scope, static_cast<size_t>(panel->width) * panel->width));
    if (precise)
        gpu.dense.gram<double>(*panel, result.data());
    else
        gpu.dense.gram<float>(*panel, result.data());
    TM_TRY(result.download(gpu.scope, host_gram, result.size()));
    return finish(gpu.scope);
}

TmStatus prepare_updates(Algebra &gpu, TmSolver solver, const TmPanel &fixed, const TmPanel &factor)
{
    size_t width = factor.width, size = TM_MAX(fixed.rows, factor.rows) * width;
    TM_TRY(gpu.fixed_gram.allocate(gpu.scope, width * width));
    TM_TRY(gpu.products.allocate(gpu.scope, size));
    if (width > NARROW_WIDTH && solver == TM_SOLVER_HALS)
        TM_TRY(gpu.fitted.allocate(gpu.scope, size));
    gpu.dense.gram<float>(fixed, gpu.fixed_gram.data());
    return TM_OK;
}

TmStatus update(TmAlgebra *algebra, TmRule rule, const TmPanel *fixed, TmPanel *factor,
                TmMovement *movement)
{
    Algebra &gpu = self(algebra);
    bool is_narrow = factor->width <= NARROW_WIDTH;
    unsigned blocks = is_narrow ? narrow_blocks(*factor) : wide_blocks(rule.solver, *factor);
    TM_TRY(reserve(gpu.scope, gpu.movements, blocks));
    if (gpu.fixed_gram.size() == 0)
        TM_TRY(prepare_updates(gpu, rule.solver, *fixed, *factor));
    TM_TRY(multiply_by_v(gpu, *fixed, gpu.products.data()));
    Update step = {rule, *factor, gpu.fixed_gram.data(), gpu.products.data(),
                   movement != nullptr ? gpu.movements.data() : nullptr};
    if (is_narrow) {
        update_narrow(step, gpu.dense.gram_parts());
        gpu.dense.add_gram_parts(factor->width, blocks, gpu.fixed_gram.data());
    } else {
        update_wide(step, gpu.fitted.data());
        gpu.dense.gram<float>(*factor, gpu.fixed_gram.data());
    }
    if (movement == nullptr)
        return pace(gpu, (cells_of_v(gpu) + tm_panel_size(factor) / 4) * factor->width);

    gpu.queued_work = 0;
    TM_TRY(TM_RESIZE(gpu.scope, gpu.host_movements, blocks));
    TM_TRY(gpu.movements.download(gpu.scope, gpu.host_movements, blocks));
    TM_TRY(finish(gpu.scope));
    *movement = tm_total_movement(gpu.host_movements, blocks);
    return TM_OK;
}

TmStatus overlap(TmAlgebra *algebra, const TmPanel *w, const TmPanel *h, double *result)
{
    return self(algebra).matrix.overlap(*w, *h, result);
}

} // namespace
} // namespace gpu::topic

TmStatus tm_cuda_factorize(TmScope *scope, const TmFactorizeRequest *request, TmFactors *factors)
{
    using namespace gpu::topic;
    TM_SCRATCH(scratch, scope);
    Algebra algebra{{load, allocate_panel, release_panel, write_panel, read_panel, multiply,
                     transform, gram, update, overlap},
                    scratch};
    return tm_factorize_with(scope, &algebra, request, factors);
}
