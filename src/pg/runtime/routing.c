/*
 * `auto` estimates how long a call would take on the CPU. With the service warm, the GPU gets
 * whatever outweighs the trip there. With it cold, only a call that outweighs the start waits for
 * that; a smaller one has the service started for those after it, and runs on the CPU.
 */
#include "postgres.h"

#include "core/topic/algebra.h"
#include "device/arrays.h"
#include "device/buffer.h"
#include "pg/runtime/devices.h"
#include "pg/runtime/routing.h"
#include "pg/runtime/service_client.h"
#include "pg/runtime/service_worker.h"
#include "pg/runtime/settings.h"

/*
 * The crossovers, from `make bench-kernels`. All times are in seconds. A factorization has many
 * rounds, and another call has one.
 */
static const struct {
    double cpu_time;    /* for a unit of work_of, on one thread */
    bool threaded;      /* on the CPU */
    double trip_time;   /* the least that a round takes on the GPU */
    double byte_time;   /* and what each byte of the request adds to the call */
    double thread_time; /* a round is not cut into shorter shares for threads */
} costs[TM_OPERATION_COUNT] = {
    /* clang-format off */
    [TM_TOKENIZE] = {0.8e-9, false, 150e-6, 0.3e-9},
    [TM_COUNT] = {4e-9, false, 200e-6, 0.3e-9},
    [TM_JOIN] = {0.013e-9, true, 300e-6},
    [TM_FACTORIZE] = {0.085e-9, true, 40e-6, 0.4e-9, 100e-6},
    [TM_PROJECT] = {0.3e-9, true, 300e-6, 0.4e-9, 500e-6},
    [TM_NEAREST] = {0.002e-9, true, 150e-6, 0.3e-9, 2e-3},
    /* clang-format on */
};
#define WORTH_STARTING_TIME 5e-3
#define COLD_START_TIME 1.0
/* An update's join on the GPU sends and indexes every cell, where the CPU has its index ready. */
#define CELL_UPLOAD_TIME 3e-9
/* On the CPU a join spends as long on each cell as so many more queries would take. */
#define JOIN_OVERHEAD_QUERIES 3000
#define USUAL_ITERATIONS 50
/* What a factorization does before and after it iterates, in iterations. */
#define START_ROUNDS 20
#define USUAL_PROJECTION_SWEEPS 30
/* Keeping a row's nearest neighbors takes the CPU as long as so many multiplications. */
#define NEAREST_ROW_WORK 1e6

#define CPU_BATCH_BYTES ((size_t)16 << 20)
#define GPU_BATCH_BYTES ((size_t)8 << 20)
#define MIN_BATCH_BYTES ((size_t)16 << 10)
/* A batch, its copy and its results must fit well within the memory limit. */
#define BATCHES_IN_MEMORY_LIMIT 32

static double bytes_in(const TmStrings *texts)
{
    return texts->starts[texts->count];
}

static double join_work(const TmJoinRequest *request)
{
    const TmVectors *vectors = &request->vectors;
    double queries = vectors->rows - request->first_query;
    /* Among themselves, queries meet half of the rows on average. */
    if (request->partners != 0)
        queries *= 2.0 * request->partners / vectors->rows;
    return (queries + JOIN_OVERHEAD_QUERIES) * (double)vectors->starts[vectors->rows];
}

static double factorize_work(const TmFactorizeRequest *request)
{
    const TmCsr *v = &request->sparse;
    double cells = request->dense != NULL ? (double)v->rows * v->columns : (double)tm_csr_cells(v);
    if (tm_is_smoothed(request))
        cells += TM_HOPS * (double)tm_csr_cells(&request->hops[0]);
    double width = tm_panel_width(request->topics);
    return (2 * cells + ((double)v->rows + v->columns) * width) * width;
}

static double rounds_of(const TmCall *call)
{
    const TmFactorizeRequest *request = &call->request.factorize;
    if (call->operation != TM_FACTORIZE)
        return 1;
    double most = request->max_iterations;
    return START_ROUNDS + (request->tolerance > 0 ? Min(most, USUAL_ITERATIONS) : most);
}

static double project_work(const TmProjectRequest *request)
{
    double weights = (double)request->documents.rows * request->topics;
    return ((double)tm_csr_cells(&request->documents) + weights * USUAL_PROJECTION_SWEEPS) *
           request->topics;
}

static double nearest_work(const TmNearestRequest *request)
{
    return ((double)request->rows * request->dimensions + NEAREST_ROW_WORK) * request->rows;
}

static double work_of(const TmCall *call)
{
    switch (call->operation) {
    case TM_TOKENIZE:
        return bytes_in(&call->request.tokenize.texts);
    case TM_COUNT:
        return bytes_in(&call->request.count.texts);
    case TM_JOIN:
        return join_work(&call->request.join);
    case TM_FACTORIZE:
        return factorize_work(&call->request.factorize);
    case TM_PROJECT:
        return project_work(&call->request.project);
    default:
        return nearest_work(&call->request.nearest);
    }
}

static double cpu_time(TmOperation operation, double work)
{
    double alone = work * costs[operation].cpu_time;
    double shared = costs[operation].threaded ? alone / allowed_threads() : alone;
    return Max(shared, Min(alone, costs[operation].thread_time));
}

static bool gpu_is_chosen(double on_cpu, double on_gpu)
{
    if (textmine_settings.device != DEVICE_AUTO)
        return textmine_settings.device == DEVICE_GPU;
    if (on_cpu < on_gpu)
        return false;
    Readiness readiness = gpu_readiness();
    if (readiness != GPU_COLD)
        return readiness == GPU_WARM;
    if (on_cpu >= WORTH_STARTING_TIME)
        request_service();
    return on_cpu >= on_gpu + COLD_START_TIME;
}

static TmStatus run_on(DeviceChoice device, TmScope *scope, TmCall *call, size_t bytes)
{
    TM_TRY(device == DEVICE_GPU ? run_on_service(scope, call)
                                : tm_device_run(&tm_cpu_device, scope, call));
    count_request(device, bytes);
    return TM_OK;
}

static TmStatus route(TmScope *scope, TmCall *call)
{
    TmOperation operation = call->operation;
    TmArrays arrays;
    tm_list_arrays(scope, call, TM_REQUEST, &arrays);
    double rounds = rounds_of(call), sending = (double)arrays.bytes * costs[operation].byte_time;
    if (gpu_is_chosen(rounds * cpu_time(operation, work_of(call)),
                      rounds * costs[operation].trip_time + sending)) {
        TmStatus status = run_on(DEVICE_GPU, scope, call, arrays.bytes);
        if (status == TM_OK || status == TM_STOPPED || textmine_settings.device == DEVICE_GPU)
            return status;
    }
    return run_on(DEVICE_CPU, scope, call, arrays.bytes);
}

TM_DEFINE_DEVICE(routed_device, route);

static bool join_pays_off(int64_t queries, int64_t rows, int64_t cells)
{
    return gpu_is_chosen(cpu_time(TM_JOIN, (double)queries * (double)cells),
                         costs[TM_JOIN].trip_time + (double)cells * CELL_UPLOAD_TIME);
}

/* Vectors too large for a buffer that is kept are made in the buffer that takes them to the GPU. */
static TmStatus allocate_vectors(TmScope *scope, int64_t cells, TmVectors *vectors)
{
    size_t bytes = (size_t)cells * (sizeof *vectors->indices + sizeof *vectors->weights);
    if (bytes > TM_MAX_KEPT_BUFFER && join_pays_off(vectors->rows, vectors->rows, cells)) {
        TmStatus status = allocate_vectors_for_service(scope, cells, vectors);
        if (status == TM_OK || status == TM_STOPPED || status == TM_MEMORY_LIMIT ||
            textmine_settings.device == DEVICE_GPU)
            return status;
    }
    return tm_vectors_allocate(scope, cells, vectors);
}

const TmJoiner routed_joiner = {route_join, allocate_vectors};

void expect_heavy_work(void)
{
    attach_devices();
    if (textmine_settings.device == DEVICE_GPU && gpu_readiness() == GPU_COLD)
        request_service();
}

size_t text_batch_bytes(void)
{
    attach_devices();
    bool for_gpu = textmine_settings.device == DEVICE_GPU ||
                   (textmine_settings.device == DEVICE_AUTO && gpu_readiness() == GPU_WARM);
    size_t affordable = Max(allowed_memory() / BATCHES_IN_MEMORY_LIMIT, MIN_BATCH_BYTES);
    return Min(for_gpu ? GPU_BATCH_BYTES : CPU_BATCH_BYTES, affordable);
}
