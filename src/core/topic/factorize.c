/*
 * The CPU's algebra. Threads take blocks of rows, whose edges follow from the matrix alone, and
 * partial sums are added in a fixed order, so the number of threads never shows in the result.
 */
#include "core/topic/factorize.h"

#include <string.h>

#include "core/base/team.h"
#include "core/topic/gram.h"
#include "core/topic/kernels.h"
#include "core/topic/multiply.h"

#define BLOCK_ROWS 256
#define MIN_DENSE_BLOCK_ROWS 64
/* Multiplications: a block takes about a millisecond at most, and less work needs no thread. */
#define BLOCK_WORK (1 << 22)
#define THREAD_WORK (1 << 19)
#define CACHE_LINE 64

/* V or its transpose. With hops that is a product of three, of which `sparse` is applied last. */
typedef struct Side {
    TmCsr earlier[TM_HOPS];
    TmCsr sparse;
    TmView dense;           /* in use if it has values */
    TM_LIST(int32_t) edges; /* of the blocks */
} Side;

typedef struct Cpu {
    TmAlgebra algebra;
    TmScope *scope;
    TmTeam *team;
    Side sides[2];
    float *hop_products[TM_HOPS]; /* NULL without hops */

    /* For updates and the error. */
    float *buffers; /* two blocks for each member */
    size_t buffer_size;
    double *precise_gram;
    float *gram;
    TmMovement *movements; /* for each block */
} Cpu;

typedef struct Step Step;

/* Work on all blocks of one side. */
struct Step {
    void (*run)(const Step *step, int64_t block, int member);
    Cpu *cpu;
    const TmPanel *from;
    const TmPanel *to;
    const float *right; /* what the side's last matrix multiplies */
    const float *matrix;
    const float *floors;
    TmRule rule;
    TmMovement *movements;
    double *sums;
};

static TmStatus new_aligned(TmScope *scope, size_t count, void **allocation, float **values)
{
    char *bytes;
    TM_TRY(TM_NEW(scope, bytes, count * sizeof(float) + CACHE_LINE));
    *allocation = bytes;
    *values = (float *)(bytes + -(uintptr_t)bytes % CACHE_LINE);
    return TM_OK;
}

static TmStatus scale_values(TmScope *scope, size_t count, double scale, float **values)
{
    if (scale == 1)
        return TM_OK;
    const float *original = *values;
    TM_TRY(TM_NEW(scope, *values, count));
    for (size_t i = 0; i < count; i++) {
        if (i % BLOCK_WORK == 0)
            TM_TRY(tm_check_stop(scope));
        (*values)[i] = (float)(original[i] * scale);
    }
    return TM_OK;
}

static TmStatus cut_blocks(TmScope *scope, int32_t width, Side *side)
{
    bool dense = side->dense.values != NULL;
    int32_t rows = dense ? side->dense.rows : side->sparse.rows, first = 0;
    int64_t cells = 0;
    TM_TRY(TM_APPEND(scope, side->edges, 0));
    for (int32_t row = 0; row < rows; row++) {
        cells += dense ? side->dense.columns : tm_csr_row(&side->sparse, row).length;
        int32_t taken = row + 1 - first;
        bool full = cells * width >= BLOCK_WORK && (!dense || taken == MIN_DENSE_BLOCK_ROWS);
        if (full || taken == BLOCK_ROWS || row + 1 == rows) {
            first = row + 1;
            cells = 0;
            TM_TRY(TM_APPEND(scope, side->edges, first));
        }
    }
    return TM_OK;
}

static int64_t block_count(const Cpu *cpu, TmSide side)
{
    return (int64_t)cpu->sides[side].edges.count - 1;
}

static TmStatus prepare_work(Cpu *cpu, size_t width, size_t work)
{
    TmScope *scope = cpu->scope;
    TM_TRY(cut_blocks(scope, (int32_t)width, &cpu->sides[TM_DOCUMENTS]));
    TM_TRY(cut_blocks(scope, (int32_t)width, &cpu->sides[TM_TERMS]));
    TM_TRY(tm_team_start(scope, (int64_t)(work / THREAD_WORK), &cpu->team));
    void *allocation;
    cpu->buffer_size = BLOCK_ROWS * width;
    TM_TRY(new_aligned(scope, 2 * cpu->buffer_size * tm_team_size(cpu->team), &allocation,
                       &cpu->buffers));
    TM_TRY(new_aligned(scope, width * width, &allocation, &cpu->gram));
    TM_TRY(TM_NEW(scope, cpu->precise_gram, width * width));
    return TM_NEW(scope, cpu->movements,
                  TM_MAX(block_count(cpu, TM_DOCUMENTS), block_count(cpu, TM_TERMS)));
}

static TmStatus load_hops(Cpu *cpu, const TmFactorizeRequest *request)
{
    Side *documents = &cpu->sides[TM_DOCUMENTS], *terms = &cpu->sides[TM_TERMS];
    size_t widest = (size_t)tm_panel_width(request->topics + TM_EXTRA_DIRECTIONS);
    for (int hop = 0; hop < TM_HOPS; hop++) {
        void *allocation;
        documents->earlier[hop] = documents->sparse;
        documents->sparse = request->hops[hop];
        TM_TRY(
            tm_csr_transpose(cpu->scope, &request->hops[hop], &terms->earlier[TM_HOPS - 1 - hop]));
        TM_TRY(new_aligned(cpu->scope, request->sparse.rows * widest, &allocation,
                           &cpu->hop_products[hop]));
    }
    return TM_OK;
}

static TmStatus load(TmAlgebra *algebra, const TmFactorizeRequest *request, double scale)
{
    Cpu *cpu = (Cpu *)algebra;
    Side *documents = &cpu->sides[TM_DOCUMENTS], *terms = &cpu->sides[TM_TERMS];
    int32_t rows = request->sparse.rows, columns = request->sparse.columns;
    float *dense = request->dense;
    size_t cells = dense != NULL ? (size_t)rows * columns : (size_t)tm_csr_cells(&request->sparse);
    if (dense != NULL) {
        TM_TRY(scale_values(cpu->scope, cells, scale, &dense));
        documents->dense = (TmView){dense, rows, columns, (size_t)columns, 1};
        terms->dense = (TmView){dense, columns, rows, 1, (size_t)columns};
    } else {
        documents->sparse = request->sparse;
        TM_TRY(scale_values(cpu->scope, cells, scale, &documents->sparse.values));
        TM_TRY(tm_csr_transpose(cpu->scope, &documents->sparse, &terms->sparse));
    }
    if (tm_is_smoothed(request)) {
        TM_TRY(load_hops(cpu, request));
        cells += TM_HOPS * (size_t)tm_csr_cells(&request->hops[0]);
    }
    size_t width = (size_t)tm_panel_width(request->topics);
    return prepare_work(cpu, width, (cells + ((size_t)rows + columns) * width) * width);
}

static TmStatus allocate(TmAlgebra *algebra, TmPanel *panel)
{
    return new_aligned(((Cpu *)algebra)->scope, tm_panel_size(panel), &panel->allocation,
                       &panel->values);
}

static void release(TmPanel *panel)
{
    tm_free(panel->allocation);
}

static TmStatus write_panel(TmAlgebra *algebra, const float *values, TmPanel *panel)
{
    memcpy(panel->values, values, tm_panel_size(panel) * sizeof(float));
    return tm_check_stop(((Cpu *)algebra)->scope);
}

static TmStatus read_panel(TmAlgebra *algebra, const TmPanel *panel, float *values)
{
    memcpy(values, panel->values, tm_panel_size(panel) * sizeof(float));
    return tm_check_stop(((Cpu *)algebra)->scope);
}

static TmBlock block_of(const TmPanel *panel, int64_t block)
{
    const int32_t *edges = ((Cpu *)panel->algebra)->sides[panel->side].edges.items + block;
    return (TmBlock){panel->values + (size_t)edges[0] * panel->width, edges[1] - edges[0],
                     panel->width};
}

static TmStatus run_block(void *work, int64_t block, int member)
{
    TM_WITHOUT_DENORMALS;
    const Step *step = work;
    step->run(step, block, member);
    return TM_OK;
}

static TmStatus run_step(Step step)
{
    step.cpu = (Cpu *)step.to->algebra;
    return tm_team_run(step.cpu->team, block_count(step.cpu, step.to->side), run_block, &step);
}

/* Applies all of the side's matrices but the last, and then runs the step. */
static TmStatus run_product_step(Step step)
{
    const Cpu *cpu = (Cpu *)step.to->algebra;
    step.right = step.from->values;
    for (int hop = 0; hop < TM_HOPS && cpu->hop_products[hop] != NULL; hop++) {
        TM_TRY(tm_multiply_sparse(cpu->team, &cpu->sides[step.to->side].earlier[hop], step.right,
                                  step.from->width, cpu->hop_products[hop]));
        step.right = cpu->hop_products[hop];
    }
    return run_step(step);
}

static void multiply_into(const Step *step, int64_t block, TmBlock product)
{
    const Side *side = &step->cpu->sides[step->to->side];
    int32_t first = side->edges.items[block];
    if (side->dense.values == NULL) {
        tm_sparse_product(&side->sparse, first, step->right, product);
        return;
    }
    TmView rows = side->dense;
    rows.values += first * rows.row_step;
    rows.rows = product.rows;
    tm_dense_product(rows, step->right, 0, product);
}

static void multiply_block(const Step *step, int64_t block, int member)
{
    multiply_into(step, block, block_of(step->to, block));
}

static TmStatus multiply(TmAlgebra *algebra, const TmPanel *from, TmPanel *to)
{
    return run_product_step((Step){multiply_block, .from = from, .to = to});
}

static void transform_block(const Step *step, int64_t block, int member)
{
    TmBlock from = block_of(step->from, block), to = block_of(step->to, block);
    TmView rows = {from.values, from.rows, from.width, (size_t)from.width, 1};
    tm_dense_product(rows, step->matrix, 0, to);
    for (int32_t row = 0; step->floors != NULL && row < to.rows; row++) {
        float *values = to.values + (size_t)row * to.width;
        for (int32_t i = 0; i < to.width; i++)
            values[i] = TM_MAX(values[i], step->floors[i]);
    }
}

static TmStatus transform(TmAlgebra *algebra, const TmPanel *from, const float *matrix,
                          const float *floors, TmPanel *to)
{
    return run_step(
        (Step){transform_block, .from = from, .to = to, .matrix = matrix, .floors = floors});
}

static TmStatus gram(TmAlgebra *algebra, const TmPanel *panel, bool precise, double *result)
{
    Cpu *cpu = (Cpu *)algebra;
    return tm_gram(cpu->scope, cpu->team, (TmBlock){panel->values, panel->rows, panel->width},
                   precise, result);
}

static void update_block(const Step *step, int64_t block, int member)
{
    const Cpu *cpu = step->cpu;
    TmBlock factor = block_of(step->to, block);
    float *products = cpu->buffers + 2 * cpu->buffer_size * member;
    float *room = products + cpu->buffer_size;
    multiply_into(step, block, (TmBlock){products, factor.rows, factor.width});
    if (step->rule.solver == TM_SOLVER_MU)
        tm_multiplicative_step(factor, cpu->gram, products, room);
    else
        tm_hals_sweep(factor, cpu->gram, step->rule.relaxation, products, room);
    if (step->movements != NULL)
        step->movements[block] = tm_movement(factor, cpu->gram, products);
    memcpy(factor.values, products, (size_t)factor.rows * factor.width * sizeof(float));
}

static TmStatus update(TmAlgebra *algebra, TmRule rule, const TmPanel *fixed, TmPanel *factor,
                       TmMovement *movement)
{
    Cpu *cpu = (Cpu *)algebra;
    TM_TRY(gram(algebra, fixed, false, cpu->precise_gram));
    for (int32_t i = 0; i < fixed->width * fixed->width; i++)
        cpu->gram[i] = (float)cpu->precise_gram[i];
    TM_TRY(run_product_step((Step){update_block, .from = fixed, .to = factor, .rule = rule,
                                   .movements = movement != NULL ? cpu->movements : NULL}));
    if (movement != NULL)
        *movement = tm_total_movement(cpu->movements, (size_t)block_count(cpu, factor->side));
    return TM_OK;
}

static void overlap_block(const Step *step, int64_t block, int member)
{
    const Side *side = &step->cpu->sides[TM_DOCUMENTS];
    TmBlock w = block_of(step->to, block);
    double sum = 0;
    for (int32_t i = 0; i < w.rows; i++) {
        int32_t row = side->edges.items[block] + i;
        TmRow cells = side->dense.values == NULL
                          ? tm_csr_row(&side->sparse, row)
                          : (TmRow){side->dense.columns, NULL,
                                    side->dense.values + row * side->dense.row_step};
        double products[TM_MAX_TOPICS + TM_LANES];
        tm_precise_product(cells, step->from->values, w.width, products);
        for (int32_t topic = 0; topic < w.width; topic++)
            sum += products[topic] * w.values[(size_t)i * w.width + topic];
    }
    step->sums[block] = sum;
}

static TmStatus overlap(TmAlgebra *algebra, const TmPanel *w, const TmPanel *h, double *result)
{
    Cpu *cpu = (Cpu *)algebra;
    int64_t blocks = block_count(cpu, TM_DOCUMENTS);
    double *sums;
    TM_TRY(TM_NEW(cpu->scope, sums, blocks));
    TM_TRY(run_step((Step){overlap_block, .from = h, .to = w, .sums = sums}));
    *result = 0;
    for (int64_t block = 0; block < blocks; block++)
        *result += sums[block];
    return TM_OK;
}

TmStatus tm_factorize(TmScope *scope, const TmFactorizeRequest *request, TmFactors *factors)
{
    TM_SCRATCH(scratch, scope);
    Cpu cpu = {
        {load, allocate, release, write_panel, read_panel, multiply, transform, gram, update,
         overlap},
        .scope = scratch,
    };
    TmStatus status = tm_factorize_with(scope, &cpu.algebra, request, factors);
    tm_team_stop(&cpu.team);
    return status;
}
