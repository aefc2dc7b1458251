// Tokenizing on the GPU. Tokens are kept as two bitmaps, of their first and last bytes, with a
// 32-bit word for each tile of 32 bytes.
//
// 1. mark_edges finds the edges of plain words from neighboring bytes, and marks difficult bytes.
// 2. apply_patterns gathers the stretches between blanks that have a difficult byte, and gives each
//    to a thread, which redoes its edges with the scanner.
// 3. A prefix sum over the bitmap numbers the tokens, and write_tokens compacts them.
//
// A stretch too long for one thread is left to the host, so no kernel runs long on any text.
#include "tokenize.cuh"

#include <cub/device/device_scan.cuh>
#include <thrust/iterator/transform_iterator.h>

#include "core/text/scanner.h"
#include "core/text/windows.h"
#include "operations.h"

namespace
{

using gpu::thread_number;

constexpr uint32_t TILE = 32;
constexpr uint32_t THREADS = 128;
constexpr uint32_t LONGEST_STRETCH = 32 * 1024;
// Small enough that a large request has many, whose copies overlap.
constexpr size_t LARGEST_PIECE = 32 * 1024 * 1024;
constexpr size_t SMALLEST_PIECE = 256;
// A byte, its kind and bits, a text start, and in two pieces a token with its text start.
constexpr size_t MEMORY_PER_BYTE = 33;

struct Bitmaps {
    uint32_t tiles;        // one more than the bytes fill, so that the end has a bit
    uint32_t *text_starts; // has a word before the first tile and after the last
    uint32_t *breaks;      // where stretches start: at blanks and at texts
    uint32_t *difficult;
    uint32_t *firsts;
    uint32_t *lasts;
    uint8_t *kinds; // at each token's first byte
};

__device__ uint32_t bits_below(uint32_t position)
{
    return (1U << position % TILE) - 1;
}

__device__ void set_bit(uint32_t *bitmap, uint32_t position)
{
    atomicOr(&bitmap[position / TILE], 1U << position % TILE);
}

// The first set bit at or after `position`. There must be one.
__device__ uint32_t next_bit(const uint32_t *bitmap, uint32_t position)
{
    uint32_t tile = position / TILE;
    uint32_t bits = bitmap[tile] & ~bits_below(position);
    while (bits == 0)
        bits = bitmap[++tile];
    return tile * TILE + __ffs(bits) - 1;
}

// The last set bit at or before `position`. There must be one.
__device__ uint32_t previous_bit(const uint32_t *bitmap, uint32_t position)
{
    uint32_t tile = position / TILE;
    uint32_t bits = bitmap[tile] & (bits_below(position) << 1 | 1);
    while (bits == 0)
        bits = bitmap[--tile];
    return tile * TILE + TILE - 1 - __clz(bits);
}

__global__ void mark_text_starts(const uint32_t *starts, uint32_t text_count, Bitmaps bitmaps)
{
    if (thread_number() <= text_count)
        set_bit(bitmaps.text_starts, starts[thread_number()]);
}

// A tile's window has this many bytes of each neighbor: an edge depends on the three beside it.
constexpr int MARGIN = 4;

__device__ TmWindow classify(const char *tile_bytes, uint64_t *blanks)
{
    const uint4 *middle = reinterpret_cast<const uint4 *>(tile_bytes);
    const uint32_t *sides = reinterpret_cast<const uint32_t *>(tile_bytes);
    uint4 low = middle[0], high = middle[1];
    uint32_t words[] = {sides[-1], low.x,  low.y,  low.z,  low.w,
                        high.x,    high.y, high.z, high.w, sides[TILE / 4]};
    TmWindow window = {};
#pragma unroll
    for (uint32_t i = 0; i < sizeof words - 1; i++) {
        uint32_t byte = words[i / 4] >> i % 4 * 8 & 0xff;
        uint32_t next = words[(i + 1) / 4] >> (i + 1) % 4 * 8 & 0xff;
        window.letters |= uint64_t(TM_IS_LETTER(byte)) << i;
        window.digits |= uint64_t(TM_IS_DIGIT(byte)) << i;
        window.inners |= uint64_t(TM_IS_INNER(byte)) << i;
        window.links |= uint64_t(TM_IS_LINK(byte)) << i;
        window.letter_pairs |= uint64_t(TM_IS_LETTER_PAIR(byte, next)) << i;
        window.unusual |= uint64_t(TM_IS_UNUSUAL(byte, next)) << i;
        *blanks |= uint64_t(TM_IS_BLANK(byte)) << i;
    }
    return window;
}

__global__ void mark_edges(const char *bytes, bool with_punctuation, Bitmaps bitmaps)
{
    uint32_t tile = thread_number();
    if (tile >= bitmaps.tiles)
        return;
    uint64_t blanks = 0;
    TmWindow window = classify(bytes + tile * TILE, &blanks);
    const uint32_t *text_starts = bitmaps.text_starts + tile;
    window.text_starts = text_starts[-1] >> (TILE - MARGIN) | uint64_t(text_starts[0]) << MARGIN |
                         uint64_t(text_starts[1]) << (TILE + MARGIN);

    // The scanner also takes digits, so that all that is left here is of one kind.
    TmPlainWords words = tm_plain_words(&window);
    uint64_t punctuation = with_punctuation ? ~(words.bytes | blanks) : 0;
    bitmaps.difficult[tile] = (words.difficult | window.digits | punctuation) >> MARGIN;
    bitmaps.breaks[tile] = (blanks | window.text_starts) >> MARGIN;
    bitmaps.firsts[tile] = words.firsts >> MARGIN;
    bitmaps.lasts[tile] = words.lasts >> MARGIN;
}

// Whether the stretch that runs into `tile` has a difficult byte before it.
__device__ bool is_taken_earlier(const Bitmaps &bitmaps, uint32_t tile)
{
    uint32_t breaks = 0, difficult = 0;
    while ((breaks | difficult) == 0) {
        tile--;
        breaks = bitmaps.breaks[tile];
        difficult = bitmaps.difficult[tile];
    }
    return __clz(difficult) <= __clz(breaks);
}

// Lists the first difficult byte of each stretch, as an offset in the block.
__device__ void list_stretches(const Bitmaps &bitmaps, uint32_t tile, uint16_t *list,
                               uint32_t *count)
{
    uint32_t breaks = bitmaps.breaks[tile];
    for (uint32_t left = bitmaps.difficult[tile]; left != 0;) {
        uint32_t bit = __ffs(left) - 1;
        uint32_t later_breaks = breaks & ~(bits_below(bit) << 1 | 1);
        if (later_breaks != breaks || !is_taken_earlier(bitmaps, tile))
            list[atomicAdd(count, 1)] = threadIdx.x * TILE + bit;
        left &= later_breaks | -later_breaks;
    }
}

// Atomic, since neighboring stretches share words of the bitmaps.
__device__ void clear_edges(const Bitmaps &bitmaps, uint32_t start, uint32_t end)
{
    for (uint32_t tile = start / TILE; tile * TILE < end; tile++) {
        uint32_t kept = (tile == start / TILE ? bits_below(start) : 0) |
                        (tile == end / TILE ? ~bits_below(end) : 0);
        atomicAnd(&bitmaps.firsts[tile], kept);
        atomicAnd(&bitmaps.lasts[tile], kept);
    }
}

__global__ void apply_patterns(const char *bytes, bool with_punctuation, Bitmaps bitmaps)
{
    __shared__ uint16_t stretches[THREADS * TILE];
    __shared__ uint32_t count;
    if (threadIdx.x == 0)
        count = 0;
    __syncthreads();
    if (thread_number() < bitmaps.tiles)
        list_stretches(bitmaps, thread_number(), stretches, &count);
    __syncthreads();

    for (uint32_t i = threadIdx.x; i < count; i += THREADS) {
        uint32_t inside = blockIdx.x * THREADS * TILE + stretches[i];
        TmScanner scanner = tm_scanner(bytes, previous_bit(bitmaps.breaks, inside),
                                       next_bit(bitmaps.breaks, inside + 1), with_punctuation);
        clear_edges(bitmaps, scanner.position, scanner.end);
        while (scanner.position < scanner.end) {
            TmToken token;
            if (tm_scan(&scanner, &token)) {
                set_bit(bitmaps.firsts, token.start);
                set_bit(bitmaps.lasts, token.end - 1);
                bitmaps.kinds[token.start] = token.kind;
            }
        }
    }
}

struct CountBits {
    __device__ uint32_t operator()(uint32_t bits) const
    {
        return __popc(bits);
    }
};

// `tile_ends` has the number of tokens that start in or before each tile.
__device__ uint32_t tokens_before(const Bitmaps &bitmaps, const uint32_t *tile_ends,
                                  uint32_t position)
{
    uint32_t tile = position / TILE;
    return tile_ends[tile] - __popc(bitmaps.firsts[tile] & ~bits_below(position));
}

__global__ void write_text_starts(Bitmaps bitmaps, const uint32_t *tile_ends,
                                  const uint32_t *starts, uint32_t text_count,
                                  uint32_t *text_starts)
{
    uint32_t text = thread_number();
    if (text <= text_count)
        text_starts[text] = tokens_before(bitmaps, tile_ends, starts[text]);
}

// Lists the block's tokens first, so that neighboring threads write neighboring ones.
__global__ void write_tokens(Bitmaps bitmaps, const uint32_t *tile_ends, uint32_t first_byte,
                             uint32_t *starts, uint32_t *lengths, uint8_t *kinds)
{
    __shared__ uint16_t offsets[THREADS * TILE];
    uint32_t first_tile = blockIdx.x * THREADS, tile = thread_number();
    uint32_t first = tokens_before(bitmaps, tile_ends, first_tile * TILE);
    uint32_t end = tile_ends[min(first_tile + THREADS, bitmaps.tiles) - 1];
    if (tile < bitmaps.tiles) {
        uint32_t token = tokens_before(bitmaps, tile_ends, tile * TILE);
        for (uint32_t left = bitmaps.firsts[tile]; left != 0; left &= left - 1)
            offsets[token++ - first] = threadIdx.x * TILE + __ffs(left) - 1;
    }
    __syncthreads();

    for (uint32_t token = first + threadIdx.x; token < end; token += THREADS) {
        uint32_t start = first_tile * TILE + offsets[token - first];
        starts[token] = first_byte + start;
        lengths[token] = next_bit(bitmaps.lasts, start) + 1 - start;
        kinds[token] = bitmaps.kinds[start];
    }
}

TmStatus compact(TmScope *scope, const gpu::Texts &texts, const Bitmaps &bitmaps,
                 uint32_t first_byte, gpu::Tokens *tokens)
{
    gpu::Array<uint32_t> tile_ends;
    TM_TRY(tile_ends.allocate(scope, bitmaps.tiles));
    TM_TRY(gpu::run_cub(scope, [&](void *workspace, size_t &bytes) {
        return cub::DeviceScan::InclusiveSum(
            workspace, bytes, thrust::make_transform_iterator(bitmaps.firsts, CountBits()),
            tile_ends.data(), bitmaps.tiles, gpu::stream());
    }));
    TM_TRY(tile_ends.download(scope, &tokens->count, 1, bitmaps.tiles - 1));
    TM_TRY(gpu::finish(scope));

    TM_TRY(tokens->text_starts.allocate(scope, texts.count + 1));
    TM_TRY(tokens->starts.allocate(scope, tokens->count));
    TM_TRY(tokens->lengths.allocate(scope, tokens->count));
    TM_TRY(tokens->kinds.allocate(scope, tokens->count));
    write_text_starts<<<gpu::blocks_for(texts.count + 1, THREADS), THREADS, 0, gpu::stream()>>>(
        bitmaps, tile_ends.data(), texts.starts.data(), texts.count, tokens->text_starts.data());
    write_tokens<<<gpu::blocks_for(bitmaps.tiles, THREADS), THREADS, 0, gpu::stream()>>>(
        bitmaps, tile_ends.data(), first_byte, tokens->starts.data(), tokens->lengths.data(),
        tokens->kinds.data());
    return TM_OK;
}

// The tokens of a request so far, on the host. A piece's come back on a second stream, while the
// next piece goes to the GPU and is tokenized.
class Result
{
  public:
    Result(TmScope *scope, bool with_punctuation, TmTokens *tokens)
        : scope_(scope), with_punctuation_(with_punctuation), tokens_(tokens)
    {
    }

    Result(const Result &) = delete;
    Result &operator=(const Result &) = delete;

    ~Result()
    {
        if (returning_ == gpu::stream())
            return;
        cudaStreamSynchronize(returning_);
        cudaStreamDestroy(returning_);
    }

    TmStatus prepare_for_pieces(uint32_t bytes)
    {
        cudaStream_t second = nullptr;
        TM_CUDA(scope_, cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
        returning_ = second;
        return reserve(bytes / TM_BYTES_PER_EXPECTED_TOKEN);
    }

    TmStatus await_tokens()
    {
        TM_CUDA(scope_, cudaStreamSynchronize(returning_));
        return TM_OK;
    }

    TmStatus add_on_gpu(TmScope *scratch, const TmPiece &piece)
    {
        gpu::Texts texts;
        gpu::Tokens &found = found_[pieces_++ % 2];
        uint32_t *text_starts = nullptr, first = tokens_->count;
        TM_TRY(texts.upload(scratch, piece.texts));
        TM_TRY(gpu::find_tokens(scratch, texts, with_punctuation_, piece.first_byte, &found));
        TM_TRY(TM_NEW(scratch, text_starts, texts.count + 1));
        TM_TRY(found.text_starts.download(scratch, text_starts, texts.count + 1));
        TM_TRY(gpu::finish(scratch));

        TM_TRY(reserve(found.count));
        TM_TRY(found.starts.download(scratch, tokens_->starts + first, found.count, 0, returning_));
        TM_TRY(
            found.lengths.download(scratch, tokens_->lengths + first, found.count, 0, returning_));
        TM_TRY(found.kinds.download(scratch, tokens_->kinds + first, found.count, 0, returning_));
        end_texts(piece, text_starts);
        return TM_OK;
    }

    TmStatus add_on_host(TmScope *scratch, const TmPiece &piece)
    {
        TmTokenizeRequest request = {piece.texts, with_punctuation_};
        TmTokens found;
        TM_TRY(tm_tokenize(scratch, &request, &found));
        TM_TRY(reserve(found.count));
        for (uint32_t i = 0, token = tokens_->count; i < found.count; i++, token++) {
            tokens_->starts[token] = piece.first_byte + found.starts[i];
            tokens_->lengths[token] = found.lengths[i];
            tokens_->kinds[token] = found.kinds[i];
        }
        end_texts(piece, found.text_starts);
        return TM_OK;
    }

  private:
    // The arrays may move, so no copy to them may be under way.
    TmStatus reserve(size_t more)
    {
        TM_TRY(await_tokens());
        return tm_tokens_reserve(scope_, tokens_, &capacity_, more);
    }

    // If the last text goes on in the next piece, that one sets its end again.
    void end_texts(const TmPiece &piece, const uint32_t *text_starts)
    {
        for (int32_t text = 1; text <= piece.texts.count; text++)
            tokens_->text_starts[piece.first_text + text] = tokens_->count + text_starts[text];
        tokens_->count += text_starts[piece.texts.count];
    }

    TmScope *scope_;
    bool with_punctuation_;
    TmTokens *tokens_;
    size_t capacity_ = 0;
    size_t pieces_ = 0;
    gpu::Tokens found_[2];
    cudaStream_t returning_ = gpu::stream();
};

} // namespace

TmCutter gpu::cutter_for(const TmStrings &texts, size_t memory_per_byte, size_t largest)
{
    // Half is left for a piece's last stretch and for other requests.
    size_t fitting = available_bytes() / 2 / memory_per_byte;
    uint32_t size = TM_MAX(TM_MIN(fitting, largest), SMALLEST_PIECE);
    return {texts, size, TM_MIN(size / 2, LONGEST_STRETCH), 0, 0};
}

TmStatus gpu::Texts::upload(TmScope *scope, const TmStrings &texts)
{
    count = texts.count;
    size = texts.starts[count];
    TM_TRY(starts.upload(scope, texts.starts, count + 1));
    TM_TRY(padded_.allocate(scope, size + 2 * PADDING));
    char *first = padded_.data() + PADDING;
    TM_CUDA(scope, cudaMemsetAsync(padded_.data(), 0, PADDING, stream()));
    TM_CUDA(scope, cudaMemsetAsync(first + size, 0, PADDING, stream()));
    TM_CUDA(scope, cudaMemcpyAsync(first, texts.bytes, size, cudaMemcpyHostToDevice, stream()));
    return TM_OK;
}

TmStatus gpu::find_tokens(TmScope *scope, const Texts &texts, bool with_punctuation,
                          uint32_t first_byte, Tokens *tokens)
{
    static_assert(TM_TOKEN_WORD == 0, "the first pass leaves its tokens' kinds zeroed");
    uint32_t tiles = texts.size / TILE + 1;
    Array<uint32_t> text_starts, breaks, difficult, firsts, lasts;
    Array<uint8_t> kinds;
    TM_TRY(text_starts.allocate_zeroed(scope, tiles + 2));
    TM_TRY(kinds.allocate_zeroed(scope, texts.size));
    for (Array<uint32_t> *bitmap : {&breaks, &difficult, &firsts, &lasts})
        TM_TRY(bitmap->allocate(scope, tiles));
    Bitmaps bitmaps = {tiles,         text_starts.data() + 1, breaks.data(), difficult.data(),
                       firsts.data(), lasts.data(),           kinds.data()};

    unsigned blocks = blocks_for(tiles, THREADS);
    mark_text_starts<<<blocks_for(texts.count + 1, THREADS), THREADS, 0, stream()>>>(
        texts.starts.data(), texts.count, bitmaps);
    mark_edges<<<blocks, THREADS, 0, stream()>>>(texts.bytes(), with_punctuation, bitmaps);
    apply_patterns<<<blocks, THREADS, 0, stream()>>>(texts.bytes(), with_punctuation, bitmaps);
    return compact(scope, texts, bitmaps, first_byte, tokens);
}

TmStatus tm_cuda_tokenize(TmScope *scope, const TmTokenizeRequest *request, TmTokens *tokens)
{
    *tokens = {};
    TM_TRY(tm_check_text_size(scope, &request->texts));
    TM_TRY(TM_NEW_ZEROED(scope, tokens->text_starts, size_t(request->texts.count) + 1));
    Result result(scope, request->with_punctuation, tokens);
    TmCutter cutter = gpu::cutter_for(request->texts, MEMORY_PER_BYTE, LARGEST_PIECE);
    if (uint32_t bytes = request->texts.starts[request->texts.count]; bytes > cutter.piece_size)
        TM_TRY(result.prepare_for_pieces(bytes));
    while (!tm_cutter_is_done(&cutter)) {
        TM_SCRATCH(scratch, scope);
        TmPiece piece;
        TM_TRY(tm_cut_piece(scratch, &cutter, &piece));
        TM_TRY(piece.has_long_stretch ? result.add_on_host(scratch, piece)
                                      : result.add_on_gpu(scratch, piece));
    }
    return result.await_tokens();
}
