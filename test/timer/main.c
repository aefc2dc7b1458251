/*
 * Times device operations for bench/timer.py, which describes the fields. It reads one order from
 * each line, and answers with the seconds, the result's figure and the iterations, or with "!" and
 * the failure.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/base/clock.h"
#include "core/text/pieces.h"
#include "harness/check.h"
#include "harness/service.h"
#include "timer/inputs.h"

#ifdef TM_WITH_CUDA
#include "../../cuda/operations.h"
#include "timer/resident.h"
#endif

#define IDLE_SECONDS 3600
#define STRETCH_BYTES (64 << 10)

typedef struct Order {
    char operation[16];
    char form[16];
    int threads;
    size_t gpu_memory_limit;
    uint32_t batch_bytes;
    int topics;
    char solver[16];
    int iterations;
    double tolerance;
    char folder[256];
} Order;

typedef struct Answer {
    double seconds;
    double figure;
    int iterations;
} Answer;

/* Holds the input and large results. The GPU pins it, as the service does a connection's buffer. */
static TmArena arena = {.holders = 1};
static TmScope *input_scope;
static Input input;
static char input_folder[sizeof((Order *)NULL)->folder];

static bool is(const char *field, const char *value)
{
    return strcmp(field, value) == 0;
}

static TmStatus open_cuda(TmScope *scope, const TmDevice **device)
{
#ifdef TM_WITH_CUDA
    static const TmDevice cuda_device = TM_CUDA_OPERATIONS;
    static bool opened;
    if (!opened) {
        TM_TRY(tm_cuda_open(scope, 0, 0));
        TM_TRY(tm_cuda_pin(scope, arena.base, arena.size));
        opened = true;
    }
    tm_cuda_limit_memory(test_gpu_memory_limit);
    *device = &cuda_device;
    return TM_OK;
#else
    return tm_fail(scope, TM_NO_DEVICE, "This program was built without CUDA.");
#endif
}

static TmStatus open_form(TmScope *scope, const Order *order, const TmDevice **device)
{
    test_gpu_memory_limit = order->gpu_memory_limit;
    *device = is(order->form, "cpu") ? &tm_cpu_device : &remote_device;
    if (is(order->form, "service"))
        return test_service.pid != 0 ? TM_OK : start_test_service(scope, 0, IDLE_SECONDS);
    if (is(order->form, "cpu"))
        return TM_OK;
    return open_cuda(scope, device);
}

static TmStatus load_input(TmScope *scope, const Order *order)
{
    if (is(order->folder, input_folder))
        return TM_OK;
    input_folder[0] = '\0';
    tm_scope_destroy(input_scope);
    input_scope = tm_scope_create(&(TmScopeOptions){0});
    arena.used = 0;
    tm_scope_prefer_arena(input_scope, &arena);
    TmStatus status = read_input(input_scope, order->folder, &input);
    if (status != TM_OK)
        return tm_fail(scope, status, "%s", tm_failure(input_scope));
    memcpy(input_folder, order->folder, sizeof input_folder);
    return TM_OK;
}

static double sum_of_products(const TmCall *call)
{
    int64_t sum = 0, count = (int64_t)call->request.nearest.rows * call->request.nearest.neighbors;
    for (int64_t i = 0; i < count; i++)
        sum += call->result.nearest.products[i];
    return (double)sum;
}

static TmStatus time_call(TmScope *parent, const Order *order, const TmDevice *device, TmCall call,
                          Answer *answer)
{
    TM_SCRATCH(scope, parent);
    size_t input_end = arena.used;
    if (is(order->form, "pinned") || (is(order->form, "cpu") && call.operation == TM_TOKENIZE))
        tm_scope_prefer_arena(scope, &arena);
    double start = tm_seconds();
    TmStatus status = tm_device_run(device, scope, &call);
    answer->seconds += tm_seconds() - start;
    arena.used = input_end;
    TM_TRY(status);
    if (call.operation == TM_TOKENIZE)
        answer->figure += call.result.tokenize.count;
    if (call.operation == TM_COUNT)
        answer->figure += call.result.count.text_starts[call.request.count.texts.count];
    if (call.operation == TM_JOIN)
        answer->figure = (double)call.result.join.starts[call.request.join.vectors.rows];
    if (call.operation == TM_NEAREST)
        answer->figure = sum_of_products(&call);
    if (call.operation == TM_FACTORIZE) {
        answer->figure = call.result.factorize.error;
        answer->iterations = call.result.factorize.iterations;
    }
    return TM_OK;
}

static TmStatus time_copy(TmScope *scope, const TmStrings *texts, Answer *answer)
{
    size_t size = texts->starts[texts->count];
    char *copy;
    TM_TRY(TM_NEW(scope, copy, size));
    double start = tm_seconds();
    memcpy(copy, texts->bytes, size);
    answer->seconds += tm_seconds() - start;
    return TM_OK;
}

static TmStatus time_batch(TmScope *scope, const Order *order, const TmDevice *device,
                           const TmStrings *texts, Answer *answer)
{
    bool copies = is(order->operation, "copy");
#ifdef TM_WITH_CUDA
    if (copies && !is(order->form, "cpu"))
        return copy_texts_on_gpu(scope, texts, is(order->form, "pinned"), &answer->seconds);
    if (is(order->form, "resident"))
        return tokenize_in_gpu_memory(scope, texts, &answer->seconds, &answer->figure);
#endif
    if (copies)
        return time_copy(scope, texts, answer);
    TmCall call = is(order->operation, "count")
                      ? (TmCall){TM_COUNT, .request.count = {*texts}}
                      : (TmCall){TM_TOKENIZE, .request.tokenize = {*texts, false}};
    return time_call(scope, order, device, call, answer);
}

static TmStatus time_texts(TmScope *scope, const Order *order, const TmDevice *device,
                           Answer *answer)
{
    if (order->batch_bytes == 0)
        return time_batch(scope, order, device, &input.texts, answer);
    TmCutter cutter = {input.texts, order->batch_bytes, STRETCH_BYTES};
    while (!tm_cutter_is_done(&cutter)) {
        TM_SCRATCH(scratch, scope);
        TmPiece batch;
        TM_TRY(tm_cut_piece(scratch, &cutter, &batch));
        TM_TRY(time_batch(scratch, order, device, &batch.texts, answer));
    }
    return TM_OK;
}

static TmStatus random_factor(TmScope *scope, int32_t rows, int32_t topics, float **factor)
{
    uint64_t seed = (uint64_t)rows;
    TM_TRY(TM_NEW(scope, *factor, (size_t)rows * topics));
    for (size_t i = 0; i < (size_t)rows * topics; i++)
        (*factor)[i] = (float)random_fraction(&seed);
    return TM_OK;
}

static TmStatus time_factorize(TmScope *scope, const Order *order, const TmDevice *device,
                               Answer *answer)
{
    TmFactorizeRequest request = {input.sparse,   input.dense,       order->topics,
                                  TM_SOLVER_HALS, order->iterations, order->tolerance};
    if (is(order->solver, "mu")) {
        request.solver = TM_SOLVER_MU;
        TM_TRY(random_factor(scope, input.sparse.rows, order->topics, &request.start_w));
        TM_TRY(random_factor(scope, input.sparse.columns, order->topics, &request.start_h));
    }
    return time_call(scope, order, device, (TmCall){TM_FACTORIZE, .request.factorize = request},
                     answer);
}

/* Onto the input's own topics, since the time depends on how they overlap. */
static TmStatus time_project(TmScope *scope, const Order *order, const TmDevice *device,
                             Answer *answer)
{
    TmFactorizeRequest fit = {input.sparse, NULL, order->topics, TM_SOLVER_HALS, order->iterations};
    TmFactors factors;
    TM_TRY(device->factorize(scope, &fit, &factors));
    TmProjectRequest request = {input.sparse, order->topics, factors.h};
    TM_TRY(tm_topic_gram(scope, request.h, input.sparse.columns, order->topics, &request.gram));
    return time_call(scope, order, device, (TmCall){TM_PROJECT, .request.project = request},
                     answer);
}

static TmStatus time_nearest(TmScope *scope, const Order *order, const TmDevice *device,
                             Answer *answer)
{
    TmNearestRequest request = {input.sparse.rows, input.sparse.columns, order->topics,
                                input.embeddings};
    return time_call(scope, order, device, (TmCall){TM_NEAREST, .request.nearest = request},
                     answer);
}

static TmStatus time_join(TmScope *scope, const Order *order, const TmDevice *device,
                          Answer *answer)
{
    TmJoinRequest request = {.max_neighbors = order->topics,
                             .threshold = tm_threshold_steps(order->tolerance)};
    TM_TRY(tm_vectors_of(scope, &input.sparse, &request.vectors));
    return time_call(scope, order, device, (TmCall){TM_JOIN, .request.join = request}, answer);
}

static TmStatus carry_out(TmScope *scope, const char *line, Answer *answer)
{
    Order order;
    const TmDevice *device;
    /* NOLINTNEXTLINE(cert-err34-c) */
    if (sscanf(line, "%15s %15s %d %zu %u %d %15s %d %lf %255[^\n]", order.operation, order.form,
               &order.threads, &order.gpu_memory_limit, &order.batch_bytes, &order.topics,
               order.solver, &order.iterations, &order.tolerance, order.folder) != 10)
        return tm_fail(scope, TM_BAD_INPUT, "The order is malformed.");
    tm_scope_configure(scope, &(TmScopeOptions){.threads = order.threads});
    TM_TRY(open_form(scope, &order, &device));
    TM_TRY(load_input(scope, &order));
    if (is(order.operation, "factorize"))
        return time_factorize(scope, &order, device, answer);
    if (is(order.operation, "project"))
        return time_project(scope, &order, device, answer);
    if (is(order.operation, "join"))
        return time_join(scope, &order, device, answer);
    if (is(order.operation, "nearest"))
        return time_nearest(scope, &order, device, answer);
    return time_texts(scope, &order, device, answer);
}

int main(int argc, char **argv)
{
    arena.size = argc == 2 ? strtoull(argv[1], NULL, 10) : 0;
    arena.base = mmap(NULL, arena.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (arena.base == MAP_FAILED) {
        fputs("Usage: timer BUFFER_BYTES < ORDERS\n", stderr);
        return EXIT_FAILURE;
    }
    for (char line[512]; fgets(line, sizeof line, stdin) != NULL; fflush(stdout)) {
        TmScope *scope = tm_scope_create(&(TmScopeOptions){0});
        Answer answer = {0};
        if (carry_out(scope, line, &answer) == TM_OK)
            printf("%.9f %.17g %d\n", answer.seconds, answer.figure, answer.iterations);
        else
            printf("! %s\n", tm_failure(scope));
        tm_scope_destroy(scope);
    }
    return EXIT_SUCCESS;
}
