// Every query's best neighbors so far, in no order, in a row of slots of its own. Warps fill them
// without locks: a slot only ever gets a better key, so a key that was its list's worst when it was
// read still is if it is still there.
#ifndef TM_CUDA_JOIN_LISTS_CUH
#define TM_CUDA_JOIN_LISTS_CUH

#include <cub/device/device_scan.cuh>

#include "join_kernels.cuh"
#include "runtime.cuh"

namespace join
{

using Key = unsigned long long; // a tm_neighbor_key, in the type of CUDA's atomics
constexpr Key FREE_SLOT = ~Key{0};
// Replacing a key reads its whole list.
constexpr int32_t MAX_LIST_SLOTS = 256;

__device__ inline Key warp_max(Key key)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        key = max(key, __shfl_xor_sync(ALL_LANES, key, distance));
    return key;
}

struct ListSink {
    int32_t first_query;
    int32_t first_listed_probe;
    uint32_t width;
    Key *slots;
    uint32_t *claims; // on each list's slots; may pass the width
    Key *bars;        // no key of the list is worse

    __device__ static bool has_overflowed()
    {
        return false;
    }

    __device__ bool wants(int32_t query, int32_t row, TmSimilarity similarity) const
    {
        return has_room(query, tm_neighbor_key(similarity, row)) ||
               (row >= first_listed_probe && has_room(row, tm_neighbor_key(similarity, query)));
    }

    // By a whole warp, with one row.
    __device__ void take(bool is_pair, int32_t query, int32_t row, TmSimilarity similarity) const
    {
        offer(is_pair, query, tm_neighbor_key(similarity, row));
        if (row >= first_listed_probe)
            offer(is_pair, row, tm_neighbor_key(similarity, query));
    }

    __device__ Key *slots_of(uint32_t list) const
    {
        return slots + size_t{list} * width;
    }

  private:
    __device__ bool has_room(int32_t owner, Key key) const
    {
        return key < __ldcg(&bars[owner - first_query]);
    }

    // A claimed slot may be taken first by a key that found no more to claim.
    __device__ bool append(uint32_t list, Key key) const
    {
        if (__ldcg(&claims[list]) >= width)
            return false;
        uint32_t slot = atomicAdd(&claims[list], 1);
        return slot < width && atomicCAS(&slots_of(list)[slot], FREE_SLOT, key) == FREE_SLOT;
    }

    // By a whole warp, with one key.
    __device__ void replace_worst(uint32_t list, Key key) const
    {
        uint32_t lane = threadIdx.x % WARP;
        for (bool is_placed = false; !is_placed;) {
            Key own = 0, *place = nullptr;
            for (uint32_t slot = lane; slot < width; slot += WARP) {
                Key held = __ldcv(&slots_of(list)[slot]);
                place = held >= own ? &slots_of(list)[slot] : place;
                own = max(own, held);
            }
            Key worst = warp_max(own);
            if (lane == 0)
                atomicMin(&bars[list], worst);
            if (key > worst)
                return;
            bool is_holder = lane + 1 == __ffs(__ballot_sync(ALL_LANES, own == worst));
            is_placed = __any_sync(ALL_LANES, is_holder && atomicCAS(place, worst, key) == worst);
        }
    }

    __device__ void offer(bool is_pair, int32_t owner, Key key) const
    {
        uint32_t list = owner - first_query;
        bool displaces = is_pair && has_room(owner, key) && !append(list, key);
        for (unsigned left = __ballot_sync(ALL_LANES, displaces); left != 0; left &= left - 1)
            replace_worst(__shfl_sync(ALL_LANES, list, __ffs(left) - 1),
                          __shfl_sync(ALL_LANES, key, __ffs(left) - 1));
    }
};

__global__ void measure_lists(ListSink lists, uint32_t count, int64_t *lengths)
{
    if (thread_number() < count)
        lengths[thread_number()] = min(lists.claims[thread_number()], lists.width);
}

// A block to a list. A key's place is the number of better ones.
__global__ void unpack_lists(ListSink lists, const int64_t *ends, int32_t *rows,
                             TmSimilarity *similarities)
{
    const Key *keys = lists.slots_of(blockIdx.x);
    uint32_t length = min(lists.claims[blockIdx.x], lists.width);
    for (uint32_t slot = threadIdx.x; slot < length; slot += blockDim.x) {
        int64_t place = ends[blockIdx.x] - length;
        for (uint32_t other = 0; other < length; other++)
            place += keys[other] < keys[slot];
        rows[place] = tm_neighbor_row(keys[slot]);
        similarities[place] = tm_neighbor_similarity(keys[slot]);
    }
}

class BestLists
{
  public:
    BestLists(TmScope *scope, const TmJoinRequest &request)
        : scope_(scope), request_(request), count_(request.vectors.rows - request.first_query)
    {
    }

    // They may take a third of the memory. Unpacking needs about as much again.
    static bool suit(const TmJoinRequest &request)
    {
        size_t queries = request.vectors.rows - request.first_query;
        return request.max_neighbors != 0 && request.max_neighbors <= MAX_LIST_SLOTS &&
               queries * (request.max_neighbors + 2) * sizeof(Key) <= gpu::available_bytes() / 3;
    }

    TmStatus allocate()
    {
        TM_TRY(allocate_free(slots_, size_t{count_} * request_.max_neighbors));
        TM_TRY(allocate_free(bars_, count_));
        return claims_.allocate_zeroed(scope_, count_);
    }

    ListSink sink() const
    {
        return {request_.first_query,
                request_.earlier_only ? request_.vectors.rows : request_.first_query,
                static_cast<uint32_t>(request_.max_neighbors),
                slots_.data(),
                claims_.data(),
                bars_.data()};
    }

    // The neighbors come with their starts, which are zero.
    TmStatus download(TmNeighbors &neighbors) const
    {
        gpu::Array<int64_t> ends;
        TM_TRY(find_ends(ends));
        TM_TRY(ends.download(scope_, neighbors.starts + 1, count_));
        TM_TRY(gpu::finish(scope_));

        size_t total = neighbors.starts[count_];
        gpu::Array<int32_t> rows;
        gpu::Array<TmSimilarity> similarities;
        TM_TRY(TM_NEW(scope_, neighbors.rows, total));
        TM_TRY(TM_NEW(scope_, neighbors.similarities, total));
        TM_TRY(rows.allocate(scope_, total));
        TM_TRY(similarities.allocate(scope_, total));
        unpack_lists<<<count_, WARP, 0, gpu::stream()>>>(sink(), ends.data(), rows.data(),
                                                         similarities.data());
        TM_TRY(rows.download(scope_, neighbors.rows, total));
        TM_TRY(similarities.download(scope_, neighbors.similarities, total));
        return gpu::finish(scope_);
    }

  private:
    TmStatus allocate_free(gpu::Array<Key> &keys, size_t count)
    {
        TM_TRY(keys.allocate(scope_, count));
        TM_CUDA(scope_, cudaMemsetAsync(keys.data(), 0xff, count * sizeof(Key), gpu::stream()));
        return TM_OK;
    }

    TmStatus find_ends(gpu::Array<int64_t> &ends) const
    {
        TM_TRY(ends.allocate(scope_, count_));
        measure_lists<<<gpu::blocks_for(count_, THREADS), THREADS, 0, gpu::stream()>>>(
            sink(), count_, ends.data());
        return gpu::run_cub(scope_, [&](void *workspace, size_t &bytes) {
            return cub::DeviceScan::InclusiveSum(workspace, bytes, ends.data(), ends.data(), count_,
                                                 gpu::stream());
        });
    }

    TmScope *scope_;
    const TmJoinRequest &request_;
    uint32_t count_;
    gpu::Array<Key> slots_, bars_;
    gpu::Array<uint32_t> claims_;
};

} // namespace join

#endif
