// A warp solves a row by the rules in descent.h. Each lane owns every WARP-th topic.
#include "core/topic/descent.h"
#include "operations.h"
#include "topic.cuh"

namespace gpu::topic
{
namespace
{

// Two warps' weights and slopes fit shared memory for any number of topics.
constexpr int WARPS = 2;
constexpr size_t MAX_PIECE_BYTES = size_t{64} << 20;
// Rows × topics² between stop checks.
constexpr size_t MAX_PIECE_WORK = size_t{1} << 31;

struct Diagonal {
    double squared_length;
    double inverse;
};

struct Topics {
    int32_t count;
    const float *h;
    const float *gram;
    const Diagonal *diagonal;
};

struct Choice {
    double gain;
    int32_t topic; // -1 for none
};

__global__ void read_diagonal(const float *gram, int32_t topics, Diagonal *diagonal)
{
    if (size_t topic = thread_number(); topic < topics) {
        float squared_length = gram[topic * (topics + 1)];
        diagonal[topic] = {squared_length, tm_descent_inverse(squared_length)};
    }
}

// The product of two floats is exact in double precision, so fusing it changes nothing.
__device__ double start_row(TmRow cells, const Topics &topics, double *weights, double *slopes)
{
    for (int32_t topic = threadIdx.x; topic < topics.count; topic += WARP) {
        double slope = 0;
#pragma unroll 8
        for (int32_t i = 0; i < cells.length; i++)
            slope += double{cells.values[i]} *
                     topics.h[static_cast<size_t>(cells.indices[i]) * topics.count + topic];
        slopes[topic] = slope;
        weights[topic] = 0;
    }
    double squared_length = 0;
    for (int32_t i = 0; i < cells.length; i++)
        squared_length += double{cells.values[i]} * cells.values[i];
    return squared_length;
}

__device__ Choice choose(const Topics &topics, const double *weights, const double *slopes,
                         double least_gain)
{
    Choice best = {least_gain, -1};
    for (int32_t topic = threadIdx.x; topic < topics.count; topic += WARP) {
        Diagonal diagonal = topics.diagonal[topic];
        double step = tm_descent_step(weights[topic], slopes[topic], diagonal.inverse);
        double gain = tm_descent_gain(step, slopes[topic], diagonal.squared_length);
        if (gain > best.gain)
            best = {gain, topic};
    }
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        Choice other = {__shfl_xor_sync(ALL_LANES, best.gain, distance),
                        __shfl_xor_sync(ALL_LANES, best.topic, distance)};
        if (other.gain > best.gain || (other.gain == best.gain && other.topic < best.topic))
            best = other;
    }
    return best;
}

__device__ void take_step(const Topics &topics, int32_t chosen, double *weights, double *slopes)
{
    double step = 0;
    if (threadIdx.x == chosen % WARP) {
        step = tm_descent_step(weights[chosen], slopes[chosen], topics.diagonal[chosen].inverse);
        weights[chosen] += step;
    }
    step = __shfl_sync(ALL_LANES, step, chosen % WARP);
    for (int32_t topic = threadIdx.x; topic < topics.count; topic += WARP)
        slopes[topic] -= tm_rounded_product(step, topics.gram[chosen * topics.count + topic]);
}

__global__ void project_rows(TmCsr documents, Topics topics, TmProjection projection)
{
    extern __shared__ double room[];
    size_t row = size_t{blockIdx.x} * WARPS + threadIdx.y;
    if (row >= documents.rows)
        return;
    double *weights = room + threadIdx.y * 2 * topics.count, *slopes = weights + topics.count;
    int64_t start = documents.starts[row] - documents.starts[0];
    TmRow cells = {static_cast<int32_t>(documents.starts[row + 1] - documents.starts[row]),
                   documents.indices + start, documents.values + start};
    double squared_length = start_row(cells, topics, weights, slopes), gains = 0;

    for (int32_t steps = tm_descent_max_steps(topics.count); steps > 0; steps--) {
        Choice best = choose(topics, weights, slopes, TM_NEGLIGIBLE_GAIN * squared_length);
        if (best.topic < 0)
            break;
        take_step(topics, best.topic, weights, slopes);
        gains += best.gain;
    }
    for (int32_t topic = threadIdx.x; topic < topics.count; topic += WARP)
        projection.w[row * topics.count + topic] = tm_descent_weight(weights[topic]);
    if (threadIdx.x == 0)
        projection.explained[row] = tm_descent_explained(gains, squared_length);
}

TmStatus project_piece(TmScope *scope, const TmCsr &documents, RowRange rows, const Topics &topics,
                       const TmProjection &projection)
{
    UploadedRows piece;
    Array<float> w, explained;
    size_t count = topics.count;
    TM_TRY(piece.upload(scope, documents, rows));
    TM_TRY(w.allocate(scope, rows.count * count));
    TM_TRY(explained.allocate(scope, rows.count));
    project_rows<<<blocks_for(rows.count, WARPS), dim3(WARP, WARPS),
                   WARPS * count * 2 * sizeof(double), stream()>>>(
        {rows.count, documents.columns, piece.starts.data(), piece.indices.data(),
         piece.values.data()},
        topics, {w.data(), explained.data()});
    TM_TRY(w.download(scope, projection.w + rows.first * count, w.size()));
    TM_TRY(explained.download(scope, projection.explained + rows.first, explained.size()));
    return finish(scope);
}

TmStatus project(TmScope *scope, const TmProjectRequest &request, const TmProjection &projection)
{
    const TmCsr &documents = request.documents;
    size_t count = request.topics;
    Array<float> h, gram;
    Array<Diagonal> diagonal;
    TM_TRY(h.upload(scope, request.h, documents.columns * count));
    TM_TRY(gram.upload(scope, request.gram, count * count));
    TM_TRY(diagonal.allocate(scope, count));
    read_diagonal<<<blocks_for(count, BLOCK), BLOCK, 0, stream()>>>(gram.data(), request.topics,
                                                                    diagonal.data());
    Topics topics{request.topics, h.data(), gram.data(), diagonal.data()};

    size_t row_bytes = sizeof(int64_t) + (count + 1) * sizeof(float);
    for (int32_t first = 0; first < documents.rows;) {
        RowRange rows = rows_within(documents, first, row_bytes, sizeof(int32_t) + sizeof(float),
                                    TM_MIN(available_bytes() / 2, MAX_PIECE_BYTES));
        rows.count =
            static_cast<int32_t>(TM_MIN(size_t(rows.count), MAX_PIECE_WORK / count / count));
        TM_TRY(project_piece(scope, documents, rows, topics, projection));
        first += rows.count;
    }
    return TM_OK;
}

} // namespace
} // namespace gpu::topic

TmStatus tm_cuda_project(TmScope *scope, const TmProjectRequest *request, TmProjection *projection)
{
    TM_TRY(tm_begin_projection(scope, request, projection));
    return request->documents.rows > 0 ? gpu::topic::project(scope, *request, *projection) : TM_OK;
}
