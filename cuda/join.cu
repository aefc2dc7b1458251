// The join on the GPU. The queries are indexed a tile at a time, and all rows probe each tile, some
// thousands to a launch (see join_kernels.cuh). The pairs that they find gather in one buffer, and
// a radix sort puts them in the order of the result.
//
// Under a cap, the buffer is sorted and trimmed from time to time, and each full list bars worse
// pairs from then on. A launch that overflows the buffer is repeated with fewer probes, and a tile
// whose result does not fit, with fewer queries. Rows that do not fit in memory all at once are
// sent again for each tile.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "join_kernels.cuh"
#include "operations.h"
#include "runtime.cuh"

namespace join
{
namespace
{

constexpr int32_t LAUNCH_PROBES = 1 << 16;
constexpr int64_t LAUNCH_CELLS = 1 << 23;
constexpr int64_t TILE_CELLS = 1 << 22;
constexpr size_t MAX_PAIRS = 1 << 23;

constexpr size_t ROW_BYTES = sizeof(int64_t);
constexpr size_t CELL_BYTES = sizeof(int32_t) + sizeof(uint32_t);
constexpr size_t PAIR_BYTES = 2 * sizeof(uint64_t) + 2; // twice for sorting, a flag, CUB's share

// The run of rows that is in GPU memory.
class Window
{
  public:
    bool holds(int32_t first, int32_t end) const
    {
        return first >= first_ && end <= end_;
    }

    TmStatus load(TmScope *scope, const TmVectors &vectors, int32_t first, int32_t end)
    {
        clear();
        first_cell_ = vectors.starts[first];
        size_t cells = vectors.starts[end] - first_cell_;
        TM_TRY(starts_.upload(scope, vectors.starts + first, size_t{1} + (end - first)));
        TM_TRY(indices_.upload(scope, vectors.indices + first_cell_, cells));
        TM_TRY(weights_.upload(scope, vectors.weights + first_cell_, cells));
        first_ = first;
        end_ = end;
        return TM_OK;
    }

    void clear()
    {
        first_ = end_ = 0;
        starts_.reset();
        indices_.reset();
        weights_.reset();
    }

    int32_t end() const
    {
        return end_;
    }

    Rows rows() const
    {
        return {first_, first_cell_, starts_.data(), indices_.data(), weights_.data()};
    }

  private:
    int32_t first_ = 0, end_ = 0;
    int64_t first_cell_ = 0;
    gpu::Array<int64_t> starts_;
    gpu::Array<int32_t> indices_;
    gpu::Array<uint32_t> weights_;
};

// The pairs of one tile.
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

    Sink sink()
    {
        return {pairs_.Current(),
                counter_.data(),
                capacity(),
                bars_.data(),
                tm_least_estimate(request_.threshold),
                request_.threshold,
                request_.earlier_only};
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

class Join
{
  public:
    Join(TmScope *scope, const TmJoinRequest &request, TmNeighbors &neighbors)
        : scope_(scope), request_(request), vectors_(request.vectors), neighbors_(neighbors),
          pairs_(scope, request)
    {
    }

    TmStatus run()
    {
        TM_TRY(divide_memory());
        int32_t queries = max_queries_;
        for (int32_t first = request_.first_query; first < vectors_.rows;) {
            int32_t end = tm_run_end(&vectors_, first, queries, tile_cells_);
            bool fitted = false;
            TM_TRY(index_tile(first, end));
            TM_TRY(probe_with_all_rows(&fitted));
            if (!fitted && end - first == 1)
                return tm_fail(scope_, TM_NO_MEMORY,
                               "The neighbors of one document do not fit in the GPU's memory.");
            if (!fitted) {
                queries = (end - first) / 2;
                continue;
            }
            TM_TRY(append_lists());
            if (pairs_.count() < pairs_.capacity() / 4)
                queries = TM_MIN(2 * queries, max_queries_);
            first = end;
        }
        return TM_OK;
    }

  private:
    // Half is for the probes, a quarter for the pairs and a sixth for the tile.
    TmStatus divide_memory()
    {
        TM_TRY(term_starts_.allocate(scope_, size_t{1} + vectors_.columns));
        TM_TRY(head_.allocate(scope_, 1));
        size_t bytes = gpu::available_bytes();
        window_rows_ = bytes / 32 / ROW_BYTES;
        window_cells_ = (bytes / 2 - bytes / 32) / CELL_BYTES;
        tile_cells_ = TM_MIN(bytes / 6 / (CELL_BYTES + sizeof(uint32_t)), size_t{TILE_CELLS});

        size_t queries = TM_MIN(vectors_.rows - request_.first_query, TILE_ROWS);
        queries = TM_MAX(TM_MIN(queries, bytes / 64 / (3 * ROW_BYTES)), 1);
        max_queries_ = static_cast<int32_t>(queries);
        size_t capacity =
            TM_MIN(TM_MIN(queries * vectors_.rows, MAX_PAIRS), bytes / 4 / PAIR_BYTES);
        return pairs_.allocate(capacity, queries);
    }

    TmStatus move_window(int32_t first)
    {
        if (probes_.holds(first, first + 1))
            return TM_OK;
        return probes_.load(scope_, vectors_, first,
                            tm_run_end(&vectors_, first, window_rows_, window_cells_));
    }

    TmStatus index_tile(int32_t first, int32_t end)
    {
        postings_.reset();
        queries_.clear();
        TM_TRY(move_window(0));
        bool resident = probes_.holds(0, vectors_.rows);
        if (!resident)
            TM_TRY(queries_.load(scope_, vectors_, first, end));
        TM_TRY(postings_.allocate(scope_, vectors_.starts[end] - vectors_.starts[first]));
        tile_ = {(resident ? probes_ : queries_).rows(),
                 first,
                 end - first,
                 term_starts_.data(),
                 postings_.data(),
                 head_.data()};

        TM_CUDA(scope_, cudaMemsetAsync(tile_.term_starts, 0,
                                        term_starts_.size() * sizeof(uint32_t), gpu::stream()));
        count_postings<<<tile_.row_count, THREADS, 0, gpu::stream()>>>(tile_);
        TM_TRY(gpu::run_cub(scope_, [&](void *workspace, size_t &bytes) {
            return cub::DeviceScan::InclusiveSum(workspace, bytes, tile_.term_starts,
                                                 tile_.term_starts, term_starts_.size(),
                                                 gpu::stream());
        }));
        fill_postings<<<tile_.row_count, THREADS, 0, gpu::stream()>>>(tile_);
        TM_TRY(find_head());
        return pairs_.clear();
    }

    TmStatus find_head()
    {
        TM_CUDA(scope_, cudaMemsetAsync(tile_.head, 0, sizeof(Head), gpu::stream()));
        weigh_bands<<<tile_.row_count, 4 * WARP, 0, gpu::stream()>>>(tile_);
        choose_head<<<1, 1, 0, gpu::stream()>>>(tile_, tm_least_estimate(request_.threshold));
        measure_heads<<<gpu::blocks_for(tile_.row_count, THREADS / WARP), THREADS, 0,
                        gpu::stream()>>>(tile_);
        return TM_OK;
    }

    int32_t probe_count() const
    {
        if (request_.partners != 0)
            return request_.partners;
        return request_.earlier_only ? tile_.first_row + tile_.row_count : vectors_.rows;
    }

    // `fitted` is false if the tile has too many pairs for the buffer.
    TmStatus probe_with_all_rows(bool *fitted)
    {
        int32_t last = probe_count();
        int64_t full_lists = int64_t{request_.max_neighbors} * tile_.row_count;
        int32_t probes = LAUNCH_PROBES;
        for (int32_t first = 0; first < last;) {
            TM_TRY(move_window(first));
            int32_t end = tm_run_end(&vectors_, first, probes, LAUNCH_CELLS);
            end = TM_MIN(end, TM_MIN(last, probes_.end()));
            uint32_t before = pairs_.count();
            probe_tile<<<end - first, PROBE_THREADS, 0, gpu::stream()>>>(tile_, probes_.rows(),
                                                                         first, pairs_.sink());
            TM_TRY(pairs_.collect(fitted));
            if (*fitted) {
                if (pairs_.count() - before < pairs_.capacity() / 8)
                    probes = TM_MIN(2 * probes, LAUNCH_PROBES);
                if (full_lists != 0 && pairs_.unsettled() > full_lists)
                    TM_TRY(pairs_.settle());
                first = end;
                continue;
            }
            if (full_lists == 0)
                return TM_OK;
            TM_TRY(pairs_.settle());
            // Otherwise even one probe might not fit, or trimming would gain too little.
            if (pairs_.count() + tile_.row_count > pairs_.capacity() / 2)
                return TM_OK;
            probes = TM_MAX((end - first) / 4, 1);
        }
        return pairs_.settle();
    }

    TmStatus append_lists()
    {
        int64_t *starts = neighbors_.starts + (tile_.first_row - request_.first_query);
        size_t needed = *starts + pairs_.count();
        if (needed > host_capacity_) {
            TM_TRY(tm_grow(scope_, &neighbors_.rows, &host_capacity_, needed, sizeof(int32_t)));
            TM_TRY(TM_RESIZE(scope_, neighbors_.similarities, host_capacity_));
        }
        return pairs_.download(tile_.row_count, starts, neighbors_);
    }

    TmScope *scope_;
    const TmJoinRequest &request_;
    const TmVectors &vectors_;
    TmNeighbors &neighbors_;
    size_t host_capacity_ = 0;

    int64_t window_rows_ = 0, window_cells_ = 0, tile_cells_ = 0;
    int32_t max_queries_ = 0;
    Window probes_, queries_;
    gpu::Array<uint32_t> term_starts_, postings_;
    gpu::Array<Head> head_;
    Tile tile_ = {};
    Pairs pairs_;
};

} // namespace
} // namespace join

TmStatus tm_cuda_join(TmScope *scope, const TmJoinRequest *request, TmNeighbors *neighbors)
{
    size_t queries = request->vectors.rows - request->first_query;
    TM_TRY(TM_NEW_ZEROED(scope, neighbors->starts, queries + 1));
    TM_TRY(TM_NEW(scope, neighbors->rows, 0));
    TM_TRY(TM_NEW(scope, neighbors->similarities, 0));
    return queries == 0 ? TM_OK : join::Join(scope, *request, *neighbors).run();
}
