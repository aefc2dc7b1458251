// The join on the GPU. The queries are indexed a tile at a time, and rows probe each tile, some
// thousands to a launch (see join_kernels.cuh). Rows that do not fit in memory all at once are sent
// again for each tile.
//
// - Where all queries' lists fit in memory, only earlier rows probe, and a pair goes to both its
//   lists. That halves the work.
// - Otherwise each tile gathers its own pairs. A launch that overflows their buffer is repeated
//   with fewer probes, and a tile whose result does not fit, with fewer queries.
#include <cub/device/device_scan.cuh>

#include "join_lists.cuh"
#include "join_pairs.cuh"
#include "operations.h"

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

// The end of the longest run of rows from `first` within both limits. It has at least one row.
int32_t end_of_run(const TmVectors &vectors, int32_t first, int64_t max_rows, int64_t max_cells)
{
    int32_t low = first + 1, high = static_cast<int32_t>(TM_MIN(first + max_rows, vectors.rows));
    while (low < high) {
        int32_t middle = high - (high - low) / 2;
        if (vectors.starts[middle] - vectors.starts[first] <= max_cells)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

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

// The current tile, and the rows that probe it.
class Prober
{
  public:
    Prober(TmScope *scope, const TmJoinRequest &request, bool earlier_only)
        : scope_(scope), vectors_(request.vectors),
          partners_(request.partners), rule_{tm_least_estimate(request.threshold),
                                             request.threshold, earlier_only}
    {
    }

    // Half of what is left then is for the probes and a sixth for the tile. A quarter is the
    // sink's.
    TmStatus start(size_t *bytes)
    {
        TM_TRY(term_starts_.allocate(scope_, size_t{1} + vectors_.columns));
        TM_TRY(head_.allocate(scope_, 1));
        *bytes = gpu::available_bytes();
        window_rows_ = *bytes / 32 / ROW_BYTES;
        window_cells_ = (*bytes / 2 - *bytes / 32) / CELL_BYTES;
        tile_cells_ = TM_MIN(*bytes / 6 / (CELL_BYTES + sizeof(uint32_t)), size_t{TILE_CELLS});
        return TM_OK;
    }

    // Of at most `queries` rows from `first`.
    TmStatus index_tile(int32_t first, int32_t queries)
    {
        int32_t end = end_of_run(vectors_, first, queries, tile_cells_);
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
        return find_head();
    }

    const Tile &tile() const
    {
        return tile_;
    }

    int32_t tile_end() const
    {
        return tile_.first_row + tile_.row_count;
    }

    int32_t probe_count() const
    {
        if (partners_ != 0)
            return partners_;
        return rule_.earlier_only ? tile_end() : vectors_.rows;
    }

    // Of at most `probes` rows from `first`. `end` gets their end.
    template <typename Sink> TmStatus launch(int32_t first, int32_t probes, Sink sink, int32_t *end)
    {
        TM_TRY(move_window(first));
        *end = end_of_run(vectors_, first, probes, LAUNCH_CELLS);
        *end = TM_MIN(*end, TM_MIN(probe_count(), probes_.end()));
        probe_tile<<<*end - first, PROBE_THREADS, 0, gpu::stream()>>>(tile_, probes_.rows(), first,
                                                                      rule_, sink);
        return TM_OK;
    }

  private:
    TmStatus move_window(int32_t first)
    {
        if (probes_.holds(first, first + 1))
            return TM_OK;
        return probes_.load(scope_, vectors_, first,
                            end_of_run(vectors_, first, window_rows_, window_cells_));
    }

    TmStatus find_head()
    {
        TM_CUDA(scope_, cudaMemsetAsync(tile_.head, 0, sizeof(Head), gpu::stream()));
        weigh_bands<<<tile_.row_count, 4 * WARP, 0, gpu::stream()>>>(tile_);
        choose_head<<<1, 1, 0, gpu::stream()>>>(tile_, rule_.least_estimate);
        measure_heads<<<gpu::blocks_for(tile_.row_count, THREADS / WARP), THREADS, 0,
                        gpu::stream()>>>(tile_);
        return TM_OK;
    }

    TmScope *scope_;
    const TmVectors &vectors_;
    int32_t partners_;
    Rule rule_;
    int64_t window_rows_ = 0, window_cells_ = 0, tile_cells_ = 0;
    Window probes_, queries_;
    gpu::Array<uint32_t> term_starts_, postings_;
    gpu::Array<Head> head_;
    Tile tile_ = {};
};

TmStatus fill_lists(TmScope *scope, const TmJoinRequest &request, BestLists &lists)
{
    Prober prober(scope, request, true);
    size_t bytes = 0;
    TM_TRY(prober.start(&bytes));
    for (int32_t first = request.first_query; first < request.vectors.rows;
         first = prober.tile_end()) {
        TM_TRY(prober.index_tile(first, TILE_ROWS));
        for (int32_t probe = 0; probe < prober.probe_count();) {
            TM_TRY(prober.launch(probe, LAUNCH_PROBES, lists.sink(), &probe));
            TM_TRY(gpu::finish(scope));
        }
    }
    return TM_OK;
}

TmStatus join_into_lists(TmScope *scope, const TmJoinRequest &request, TmNeighbors &neighbors)
{
    BestLists lists(scope, request);
    TM_TRY(lists.allocate());
    TM_TRY(fill_lists(scope, request, lists));
    return lists.download(neighbors);
}

class PairJoin
{
  public:
    PairJoin(TmScope *scope, const TmJoinRequest &request, TmNeighbors &neighbors)
        : scope_(scope), request_(request), neighbors_(neighbors),
          prober_(scope, request, request.earlier_only), pairs_(scope, request)
    {
    }

    TmStatus run()
    {
        TM_TRY(start());
        int32_t queries = max_queries_;
        for (int32_t first = request_.first_query; first < request_.vectors.rows;) {
            bool fitted = false;
            TM_TRY(prober_.index_tile(first, queries));
            TM_TRY(pairs_.clear());
            TM_TRY(probe_with_all_rows(&fitted));
            if (!fitted && prober_.tile().row_count == 1)
                return tm_fail(scope_, TM_NO_MEMORY,
                               "The neighbors of one document do not fit in the GPU's memory.");
            if (!fitted) {
                queries = prober_.tile().row_count / 2;
                continue;
            }
            TM_TRY(append_lists());
            if (pairs_.count() < pairs_.capacity() / 4)
                queries = TM_MIN(2 * queries, max_queries_);
            first = prober_.tile_end();
        }
        return TM_OK;
    }

  private:
    TmStatus start()
    {
        size_t bytes = 0, rows = request_.vectors.rows;
        TM_TRY(TM_NEW(scope_, neighbors_.rows, 0));
        TM_TRY(TM_NEW(scope_, neighbors_.similarities, 0));
        TM_TRY(prober_.start(&bytes));
        size_t queries = TM_MIN(rows - request_.first_query, size_t{TILE_ROWS});
        queries = TM_MAX(TM_MIN(queries, bytes / 64 / (3 * ROW_BYTES)), 1);
        max_queries_ = static_cast<int32_t>(queries);
        return pairs_.allocate(TM_MIN(TM_MIN(queries * rows, MAX_PAIRS), bytes / 4 / PAIR_BYTES),
                               queries);
    }

    // `fitted` is false if the tile has too many pairs for the buffer.
    TmStatus probe_with_all_rows(bool *fitted)
    {
        const Tile &tile = prober_.tile();
        int64_t full_lists = int64_t{request_.max_neighbors} * tile.row_count;
        int32_t probes = LAUNCH_PROBES;
        for (int32_t first = 0, end = 0; first < prober_.probe_count();) {
            uint32_t before = pairs_.count();
            TM_TRY(prober_.launch(first, probes, pairs_.sink(tile), &end));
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
            if (pairs_.count() + tile.row_count > pairs_.capacity() / 2)
                return TM_OK;
            probes = TM_MAX((end - first) / 4, 1);
        }
        return pairs_.settle();
    }

    TmStatus append_lists()
    {
        const Tile &tile = prober_.tile();
        int64_t *starts = neighbors_.starts + (tile.first_row - request_.first_query);
        size_t needed = *starts + pairs_.count();
        if (needed > host_capacity_) {
            TM_TRY(tm_grow(scope_, &neighbors_.rows, &host_capacity_, needed, sizeof(int32_t)));
            TM_TRY(TM_RESIZE(scope_, neighbors_.similarities, host_capacity_));
        }
        return pairs_.download(tile.row_count, starts, neighbors_);
    }

    TmScope *scope_;
    const TmJoinRequest &request_;
    TmNeighbors &neighbors_;
    size_t host_capacity_ = 0;
    int32_t max_queries_ = 0;
    Prober prober_;
    Pairs pairs_;
};

} // namespace
} // namespace join

TmStatus tm_cuda_join(TmScope *scope, const TmJoinRequest *request, TmNeighbors *neighbors)
{
    size_t queries = request->vectors.rows - request->first_query;
    TM_TRY(TM_NEW_ZEROED(scope, neighbors->starts, queries + 1));
    if (queries == 0) {
        TM_TRY(TM_NEW(scope, neighbors->rows, 0));
        return TM_NEW(scope, neighbors->similarities, 0);
    }
    if (join::BestLists::suit(*request)) {
        TmStatus status = join::join_into_lists(scope, *request, *neighbors);
        // The lists may have left too little for a large vocabulary or a long row.
        if (status != TM_NO_MEMORY)
            return status;
    }
    return join::PairJoin(scope, *request, *neighbors).run();
}
