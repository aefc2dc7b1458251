// The update of a factor with few topics, in one pass. A thread solves a row in its registers, and
// the block adds its rows to the Gram matrix that the next update needs.
#include "topic_solvers.cuh"

namespace gpu::topic
{
namespace
{

constexpr int BLOCKS_PER_PROCESSOR = 4;

template <int Quads> struct Row {
    static constexpr int WIDTH = Quads * QUAD;
    Quad weights[Quads] = {};
    Quad products[Quads] = {};

    __device__ void multiply(const Quad *gram, Moved &moved)
    {
        Quad fitted[Quads] = {};
#pragma unroll
        for (int topic = 0; topic < WIDTH; topic++)
#pragma unroll
            for (int quad = 0; quad < Quads; quad++)
                fitted[quad].add(weights[topic / QUAD][topic % QUAD], gram[topic * Quads + quad]);
#pragma unroll
        for (int quad = 0; quad < Quads; quad++)
            weights[quad] = multiplied(weights[quad], products[quad], fitted[quad],
                                       diagonal_quad(gram->values, WIDTH, quad), moved);
    }

    __device__ void sweep(const Quad *gram, const float *inverses, Moved &moved)
    {
#pragma unroll
        for (int topic = 0; topic < WIDTH; topic++) {
            Quad fitted = {};
#pragma unroll
            for (int quad = 0; quad < Quads; quad++) {
                Quad overlaps = gram[topic * Quads + quad];
#pragma unroll
                for (int i = 0; i < QUAD; i++)
                    fitted[i] += overlaps[i] * weights[quad][i];
            }
            float slope = products[topic / QUAD][topic % QUAD] -
                          ((fitted[0] + fitted[1]) + (fitted[2] + fitted[3]));
            float &weight = weights[topic / QUAD][topic % QUAD];
            float updated = fmaxf(weight + slope * inverses[topic], 0);
            moved.add(gram[topic * Quads + topic / QUAD][topic % QUAD], weight, updated);
            weight = updated;
        }
    }
};

// Each square of the triangle has several threads, which take turns at the block's rows.
template <int Quads> class GramShare
{
  public:
    static constexpr int SQUARES = triangle_size(Quads), TURNS = BLOCK / SQUARES;
    static constexpr int ROW_STEP = Quads + 1; // odd, so that rows lie in different banks
    static constexpr int ROOM = BLOCK * TM_MAX(ROW_STEP, QUAD);

    __device__ void add(const Quad *rows)
    {
        for (int row = turn_; turn_ < TURNS && row < BLOCK; row += TURNS)
            sum_.add(rows[row * ROW_STEP + place_.y], rows[row * ROW_STEP + place_.x]);
    }

    __device__ void write(Quad *room, Quad *part) const
    {
#pragma unroll
        for (int i = 0; i < QUAD; i++)
            room[i * BLOCK + threadIdx.x] = sum_.rows[i];
        __syncthreads();
        if (turn_ >= QUAD)
            return;
        Quad total = {};
        for (int turn = 0; turn < TURNS; turn++)
            total.add(1, room[turn_ * BLOCK + turn * SQUARES + threadIdx.x % SQUARES]);
        part[(place_.y * QUAD + turn_) * Quads + place_.x] = total;
    }

  private:
    int turn_ = threadIdx.x / SQUARES;
    int2 place_ = triangle_place(threadIdx.x % SQUARES, Quads);
    Square sum_;
};

template <int Quads, TmSolver Solver>
__global__ void __launch_bounds__(BLOCK, 2) update_rows(Update update, Quad *gram_parts)
{
    constexpr int WIDTH = Row<Quads>::WIDTH;
    __shared__ Quad gram[WIDTH * Quads], room[GramShare<Quads>::ROOM];
    __shared__ float inverses[WIDTH];
    if (threadIdx.x < WIDTH * Quads)
        gram[threadIdx.x] = quads_of(update.gram)[threadIdx.x];
    if (threadIdx.x < WIDTH)
        inverses[threadIdx.x] = step_inverse(update.rule, update.gram[threadIdx.x * (WIDTH + 1)]);

    GramShare<Quads> share;
    Moved moved;
    Quad *weights = quads_of(update.factor.values);
    for (size_t number = thread_number(); number - threadIdx.x < update.factor.rows;
         number += size_t{gridDim.x} * BLOCK) {
        Row<Quads> row;
        bool present = number < update.factor.rows;
#pragma unroll
        for (int quad = 0; present && quad < Quads; quad++) {
            row.weights[quad] = weights[number * Quads + quad];
            row.products[quad] = quads_of(update.products)[number * Quads + quad];
        }
        __syncthreads();
        if constexpr (Solver == TM_SOLVER_MU)
            row.multiply(gram, moved);
        else
            row.sweep(gram, inverses, moved);
#pragma unroll
        for (int quad = 0; quad < Quads; quad++) {
            room[threadIdx.x * GramShare<Quads>::ROW_STEP + quad] = row.weights[quad];
            if (present)
                weights[number * Quads + quad] = row.weights[quad];
        }
        __syncthreads();
        share.add(room);
    }
    __syncthreads();
    share.write(room, gram_parts + size_t{blockIdx.x} * WIDTH * Quads);
    report<BLOCK>(moved, update.movements);
}

template <int Quads> void launch(const Update &update, float *gram_parts)
{
    if constexpr (Quads * QUAD < NARROW_WIDTH) {
        if (update.factor.width > Quads * QUAD)
            return launch<Quads + TM_LANES / QUAD>(update, gram_parts);
    }
    auto kernel = update.rule.solver == TM_SOLVER_MU ? update_rows<Quads, TM_SOLVER_MU>
                                                     : update_rows<Quads, TM_SOLVER_HALS>;
    kernel<<<narrow_blocks(update.factor), BLOCK, 0, stream()>>>(update, quads_of(gram_parts));
}

} // namespace

unsigned narrow_blocks(const TmPanel &factor)
{
    unsigned most = properties().multiProcessorCount * BLOCKS_PER_PROCESSOR;
    return TM_MIN(blocks_for(factor.rows, BLOCK), most);
}

void update_narrow(const Update &update, float *gram_parts)
{
    launch<TM_LANES / QUAD>(update, gram_parts);
}

} // namespace gpu::topic
