// The search multiplies every vector, as a query, with every vector, as a candidate.
//
// 1. The vectors are cut into pieces that fit the memory limit: usually one. A piece is uploaded
//    and packed for the tensor cores (nearest_tiles.cuh).
// 2. A piece of queries meets each piece of candidates in turn, by rising row, in launches of
//    bounded work. Products never leave the registers: after each tile the best of them go to the
//    queries' lists (nearest_lists.cuh), which wait in GPU memory between launches.
// 3. The piece's lists are turned into its part of the result.
#include "nearest_lists.cuh"
#include "operations.h"

namespace gpu::nearest
{
namespace
{

constexpr int BLOCK = 256;
constexpr size_t MAX_PIECE_BYTES = size_t{1} << 30;
// Multiplications between stop checks.
constexpr size_t MAX_LAUNCH_WORK = size_t{1} << 40;
// Keeping the best of a pair's product takes about as long as so many more dimensions.
constexpr size_t SELECTION_DIMENSIONS = 128;
// Other blocks multiply while one keeps its best. Before sm_80 a third has no shared memory left.
#if __CUDA_ARCH__ >= 800
constexpr int RESIDENT_BLOCKS = 3;
#else
constexpr int RESIDENT_BLOCKS = 2;
#endif

// Whole tiles of packed vectors, of which those past `count` are zeros.
struct Tiles {
    const Share *shares;
    int32_t first_row;
    int32_t count;
};

// A block packs one slice, and a thread one share.
__global__ void pack(const int8_t *values, int32_t rows, int32_t dimensions, int slices,
                     bool as_queries, Share *shares)
{
    constexpr int RUN = SLICE_DIMENSIONS / QUAD;
    int lane = threadIdx.x % WARP, tile = blockIdx.x / slices, slice = blockIdx.x % slices;
    int32_t first_row = tile * TILE + threadIdx.x / WARP * FRAGMENT_VECTORS + lane / QUAD;
    int32_t first_dimension = slice * SLICE_DIMENSIONS + lane % QUAD * RUN;
    uint32_t words[4] = {};
#pragma unroll
    for (int i = 0; i < 2 * RUN; i++) {
        int32_t row = first_row + i / RUN * QUADS, dimension = first_dimension + i % RUN;
        if (row < rows && dimension < dimensions) {
            uint32_t byte = static_cast<uint8_t>(values[size_t(row) * dimensions + dimension]);
            words[i / 4] |= byte << i % 4 * 8;
        }
    }
    shares[size_t{blockIdx.x} * SLICE_SHARES + threadIdx.x] =
        as_queries ? Share{words[0], words[2], words[1], words[3]}
                   : Share{words[0], words[1], words[2], words[3]};
}

__global__ void start_lists(TmRank *lists, size_t ranks, int32_t neighbors)
{
    if (size_t i = size_t{blockIdx.x} * BLOCK + threadIdx.x; i < ranks)
        lists[i] = tm_starting_rank(static_cast<int>(i % TM_MAX_NEAREST), neighbors);
}

// Strikes the products with the zeros after `count` candidates and, if the tile is that of the
// queries, each one's product with itself.
__device__ void strike_non_neighbors(Products &products, bool is_own_tile, int32_t count)
{
    // Counted from this lane's first candidate, so that the loops compare with constants.
    int32_t own = is_own_tile ? query_of(0) - lane_candidate() : TILE;
    int32_t end = count - lane_candidate();
#pragma unroll
    for (int query = 0; query < LANE_QUERIES; query++)
#pragma unroll
        for (int i = 0; i < LANE_CANDIDATES; i++)
            if (own == candidate_offset(i) - query * QUADS || end <= candidate_offset(i))
                products[query][i] = STRUCK;
}

__global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    search(Tiles queries, Tiles candidates, int slices, TmRank *lists)
{
    __shared__ Share stages[STAGES * SLICE_SHARES];
    __shared__ TmRank ranks[LANE_QUERIES][LANE_RANKS][THREADS];
    int32_t first_query = static_cast<int32_t>(blockIdx.x) * TILE;
    int tiles = (candidates.count + TILE - 1) / TILE;
    SliceQueue queue(stages, candidates.shares, tiles * slices);

    lists += size_t(first_query) * TM_MAX_NEAREST;
    int first_place = threadIdx.x % QUAD * LANE_RANKS;
    int32_t floors[LANE_QUERIES];
#pragma unroll
    for (int query = 0; query < LANE_QUERIES; query++) {
        const TmRank *list = lists + query_of(query) * TM_MAX_NEAREST;
        floors[query] = tm_rank_product(list[TM_MAX_NEAREST - 1]);
        for (int i = 0; i < LANE_RANKS; i++)
            ranks[query][i][threadIdx.x] = list[first_place + i];
    }

    const Share *own = queries.shares + size_t{blockIdx.x} * slices * SLICE_SHARES +
                       threadIdx.x / WARP * WARP_FRAGMENTS * WARP + threadIdx.x % WARP;
    for (int32_t first = 0; first < candidates.count; first += TILE) {
        Products products;
        multiply_tile(own, queue, slices, products);
        int32_t first_row = candidates.first_row + first;
        bool is_own_tile = first_row == queries.first_row + first_query;
        if (is_own_tile || candidates.count - first < TILE)
            strike_non_neighbors(products, is_own_tile, candidates.count - first);
#pragma unroll
        for (int query = 0; query < LANE_QUERIES; query++)
            keep_best(products[query], first_row, &ranks[query][0][threadIdx.x], floors[query]);
    }

    for (int query = 0; query < LANE_QUERIES; query++)
        for (int i = 0; i < LANE_RANKS; i++)
            lists[query_of(query) * TM_MAX_NEAREST + first_place + i] =
                ranks[query][i][threadIdx.x];
}

__global__ void report(const TmRank *lists, int32_t rows, int32_t neighbors, TmNearest nearest)
{
    if (size_t i = size_t{blockIdx.x} * BLOCK + threadIdx.x; i < size_t(rows) * neighbors)
        tm_report_neighbor(lists, i / neighbors, static_cast<int32_t>(i % neighbors), neighbors,
                           nearest);
}

class Search
{
  public:
    Search(TmScope *scope, const TmNearestRequest &request)
        : scope_(scope), request_(request),
          slices_(static_cast<int>(blocks_for(request.dimensions, SLICE_DIMENSIONS))),
          vector_bytes_(size_t(slices_) * SLICE_DIMENSIONS)
    {
        // A vector as it came, as a query and as a candidate; its list, and its result.
        size_t row_bytes = 3 * vector_bytes_ + 2 * TM_MAX_NEAREST * sizeof(TmRank);
        size_t rows = TM_MIN(available_bytes(), MAX_PIECE_BYTES) / row_bytes;
        piece_rows_ = TM_MAX(rows / TILE, 1) * TILE;
    }

    TmStatus run(const TmNearest &nearest)
    {
        for (int64_t first = 0; first < request_.rows; first += piece_rows_)
            TM_TRY(search_piece(first, nearest));
        return TM_OK;
    }

  private:
    TmStatus pack_piece(int64_t first, bool as_queries, Array<Share> &shares, Tiles &piece)
    {
        auto count = static_cast<int32_t>(TM_MIN(piece_rows_, request_.rows - first));
        size_t dimensions = request_.dimensions;
        unsigned all_slices = blocks_for(count, TILE) * slices_;
        TM_TRY(shares.allocate(scope_, size_t{all_slices} * SLICE_SHARES));
        if (uploaded_ != first)
            TM_TRY(
                values_.upload(scope_, request_.values + first * dimensions, count * dimensions));
        uploaded_ = first;
        pack<<<all_slices, SLICE_SHARES, 0, stream()>>>(values_.data(), count, request_.dimensions,
                                                        slices_, as_queries, shares.data());
        piece = {shares.data(), static_cast<int32_t>(first), count};
        return TM_OK;
    }

    TmStatus meet(const Tiles &queries, const Tiles &candidates, TmRank *lists) const
    {
        size_t tile_work = size_t(queries.count) * TILE * (vector_bytes_ + SELECTION_DIMENSIONS);
        int64_t launch_rows = TM_MAX(MAX_LAUNCH_WORK / tile_work, 1) * TILE;
        for (int64_t first = 0; first < candidates.count; first += launch_rows) {
            Tiles run = {candidates.shares + first * vector_bytes_ / sizeof(Share),
                         static_cast<int32_t>(candidates.first_row + first),
                         static_cast<int32_t>(TM_MIN(launch_rows, candidates.count - first))};
            search<<<blocks_for(queries.count, TILE), THREADS, 0, stream()>>>(queries, run, slices_,
                                                                              lists);
            TM_TRY(finish(scope_));
        }
        return TM_OK;
    }

    TmStatus download(const Tiles &queries, const TmRank *lists, const TmNearest &nearest) const
    {
        size_t neighbors = request_.neighbors, count = queries.count * neighbors;
        Array<int32_t> rows, products;
        TM_TRY(rows.allocate(scope_, count));
        TM_TRY(products.allocate(scope_, count));
        report<<<blocks_for(count, BLOCK), BLOCK, 0, stream()>>>(
            lists, queries.count, request_.neighbors, {rows.data(), products.data()});
        TM_TRY(rows.download(scope_, nearest.rows + queries.first_row * neighbors, count));
        TM_TRY(products.download(scope_, nearest.products + queries.first_row * neighbors, count));
        return finish(scope_);
    }

    TmStatus search_piece(int64_t first_query, const TmNearest &nearest)
    {
        Array<Share> query_shares;
        Array<TmRank> lists;
        Tiles queries{};
        TM_TRY(pack_piece(first_query, true, query_shares, queries));
        size_t tiles = blocks_for(queries.count, TILE);
        TM_TRY(lists.allocate(scope_, tiles * TILE * TM_MAX_NEAREST));
        start_lists<<<blocks_for(lists.size(), BLOCK), BLOCK, 0, stream()>>>(
            lists.data(), lists.size(), request_.neighbors);
        for (int64_t first = 0; first < request_.rows; first += piece_rows_) {
            Array<Share> candidate_shares;
            Tiles candidates{};
            TM_TRY(pack_piece(first, false, candidate_shares, candidates));
            TM_TRY(meet(queries, candidates, lists.data()));
        }
        return download(queries, lists.data(), nearest);
    }

    TmScope *scope_;
    const TmNearestRequest &request_;
    int slices_;          // of a tile
    size_t vector_bytes_; // when packed
    int64_t piece_rows_;
    Array<int8_t> values_;
    int64_t uploaded_ = -1; // the first row in values_
};

} // namespace
} // namespace gpu::nearest

TmStatus tm_cuda_nearest(TmScope *scope, const TmNearestRequest *request, TmNearest *nearest)
{
    TM_TRY(tm_begin_nearest(scope, request, nearest));
    return gpu::nearest::Search(scope, *request).run(*nearest);
}
