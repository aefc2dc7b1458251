// A tile's pairs gather in one buffer, and a radix sort puts them in the order of the result. Under
// a cap, the buffer is sorted and trimmed from time to time, and each full list bars worse pairs
// from then on.
#ifndef TM_CUDA_JOIN_PAIRS_CUH
#define TM_CUDA_JOIN_PAIRS_CUH

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_select.cuh>

#include "join_kernels.cuh"
#include "runtime.cuh"

namespace join
{

// A pair is a query's place in its tile, above a neighbor's key.
constexpr int PAIR_BITS = TM_POSTING_ROW_BITS + TM_NEIGHBOR_BITS;
constexpr size_t PAIR_BYTES = 2 * sizeof(uint64_t) + 2; // twice for sorting, a flag, CUB's share

__device__ inline uint64_t make_pair(uint32_t query, TmSimilarity similarity, int32_t row)
{
    return uint64_t{query} << TM_NEIGHBOR_BITS | tm_neighbor_key(similarity, row);
}

__device__ inline uint32_t query_of(uint64_t pair)
{
    return static_cast<uint32_t>(pair >> TM_NEIGHBOR_BITS);
}

struct PairSink {
    int32_t first_query; // of the tile
    uint64_t *pairs;
    uint32_t *count; // passes the capacity when pairs were lost
    uint32_t capacity;
    const uint64_t *bars; // for each query with a full list, its worst pair

    // The launch will be repeated then, so the rest of it is of no use.
    __device__ bool has_overflowed() const
    {
        return __ldcv(count) > capacity;
    }

    __device__ bool wants(int32_t query, int32_t row, TmSimilarity similarity) const
    {
        return make_pair(query - first_query, similarity, row) < bars[query - first_query];
    }

    __device__ void take(bool is_pair, int32_t query, int32_t row, TmSimilarity similarity) const
    {
        if (!is_pair || !wants(query, row, similarity))
            return;
        uint32_t place = atomicAdd(count, 1);
        if (place < capacity)
            pairs[place] = make_pair(query - first_query, similarity, row);
    }
};

// Flags the first `cap` of each query's sorted pairs, and makes the last of those its bar.
__global__ void flag_best(const uint64_t *pairs, uint32_t count, uint32_t cap, bool *kept,
                          uint64_t *bars)
{
    uint32_t i = thread_number();
    if (i >= count)
        return;
    uint32_t query = query_of(pairs[i]);
    kept[i] = i < cap || query_of(pairs[i - cap]) != query;
    if (kept[i] && i + 1 >= cap && query_of(pairs[i + 1 - cap]) == query)
        bars[query] = pairs[i];
}

__global__ void unpack_pairs(const uint64_t *pairs, uint32_t count, uint32_t queries,
                             int64_t earlier_pairs, int64_t *ends, int32_t *rows,
                             TmSimilarity *similarities)
{
    uint32_t i = thread_number();
    if (i < queries)
        ends[i] = earlier_pairs + count_below(pairs, count, uint64_t{i + 1} << TM_NEIGHBOR_BITS);
    if (i < count) {
        rows[i] = tm_neighbor_row(pairs[i]);
        similarities[i] = tm_neighbor_similarity(pairs[i]);
    }
}

class Pairs
{
  public:
    Pairs(TmScope *scope, const TmJoinRequest &request) : scope_(scope), request_(request)
    {
    }

    TmStatus allocate(size_t capacity, size_t max_queries)
    {
        TM_TRY(buffers_[0].allocate(scope_, capacity));
        TM_TRY(buffers_[1].allocate(scope_, capacity));
        TM_TRY(kept_.allocate(scope_, capacity));
        TM_TRY(bars_.allocate(scope_, max_queries));
        TM_TRY(ends_.allocate(scope_, max_queries));
        pairs_ = {buffers_[0].data(), buffers_[1].data()};
        return counter_.allocate(scope_, 1);
    }

    TmStatus clear()
    {
        count_ = settled_ = 0;
        TM_CUDA(scope_, cudaMemsetAsync(bars_.data(), 0xff, bars_.size() * sizeof(uint64_t),
                                        gpu::stream()));
        return write_counter();
    }

    PairSink sink(const Tile &tile)
    {
        return {tile.first_row, pairs_.Current(), counter_.data(), capacity(), bars_.data()};
    }

    // Takes the pairs of the last launch: all of them, or none if they did not fit.
    TmStatus collect(bool *fitted)
    {
        uint32_t count = 0;
        TM_TRY(counter_.download(scope_, &count, 1));
        TM_TRY(gpu::finish(scope_));
        *fitted = count <= capacity();
        if (!*fitted)
            return write_counter();
        count_ = count;
        return TM_OK;
    }

    // Sorts the pairs, and drops those past the cap.
    TmStatus settle()
    {
        if (count_ == settled_)
            return TM_OK;
        TM_TRY(gpu::run_cub(scope_, [&](void *workspace, size_t &bytes) {
            return cub::DeviceRadixSort::SortKeys(workspace, bytes, pairs_, count_, 0, PAIR_BITS,
                                                  gpu::stream());
        }));
        if (request_.max_neighbors != 0)
            TM_TRY(trim());
        settled_ = count_;
        return TM_OK;
    }

    // Copies the settled lists to where earlier tiles' end: `starts` points at the last of those.
    TmStatus download(uint32_t queries, int64_t *starts, const TmNeighbors &neighbors)
    {
        auto *rows = reinterpret_cast<int32_t *>(pairs_.Alternate());
        auto *similarities = reinterpret_cast<TmSimilarity *>(rows + count_);
        unpack_pairs<<<gpu::blocks_for(TM_MAX(count_, queries), THREADS), THREADS, 0,
                       gpu::stream()>>>(pairs_.Current(), count_, queries, *starts, ends_.data(),
                                        rows, similarities);
        TM_TRY(copy_to_host(neighbors.rows + *starts, rows));
        TM_TRY(copy_to_host(neighbors.similarities + *starts, similarities));
        TM_TRY(ends_.download(scope_, starts + 1, queries));
        return gpu::finish(scope_);
    }

    uint32_t count() const
    {
        return count_;
    }

    uint32_t unsettled() const
    {
        return count_ - settled_;
    }

    uint32_t capacity() const
    {
        return static_cast<uint32_t>(kept_.size());
    }

  private:
    TmStatus write_counter()
    {
        TM_CUDA(scope_, cudaMemcpyAsync(counter_.data(), &count_, sizeof count_,
                                        cudaMemcpyHostToDevice, gpu::stream()));
        return TM_OK;
    }

    template <typename T> TmStatus copy_to_host(T *host, const T *items)
    {
        TM_CUDA(scope_, cudaMemcpyAsync(host, items, count_ * sizeof(T), cudaMemcpyDeviceToHost,
                                        gpu::stream()));
        return TM_OK;
    }

    TmStatus trim()
    {
        flag_best<<<gpu::blocks_for(count_, THREADS), THREADS, 0, gpu::stream()>>>(
            pairs_.Current(), count_, request_.max_neighbors, kept_.data(), bars_.data());
        TM_TRY(gpu::run_cub(scope_, [&](void *workspace, size_t &bytes) {
            return cub::DeviceSelect::Flagged(workspace, bytes, pairs_.Current(), kept_.data(),
                                              pairs_.Alternate(), counter_.data(), count_,
                                              gpu::stream());
        }));
        pairs_.selector ^= 1;
        TM_TRY(counter_.download(scope_, &count_, 1));
        return gpu::finish(scope_);
    }

    TmScope *scope_;
    const TmJoinRequest &request_;
    gpu::Array<uint64_t> buffers_[2], bars_;
    gpu::Array<bool> kept_;
    gpu::Array<int64_t> ends_;
    gpu::Array<uint32_t> counter_;
    cub::DoubleBuffer<uint64_t> pairs_;
    uint32_t count_ = 0, settled_ = 0;
};

} // namespace join

#endif
