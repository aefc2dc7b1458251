#include "core/text/token_stream.h"

#include <string.h>

#include "core/text/windows.h"

#define BYTES_PER_READ 4096

static inline void scan_one(TmScanner *scanner, TmTokens *tokens)
{
    TmToken token;
    if (tm_scan(scanner, &token)) {
        tokens->starts[tokens->count] = token.start;
        tokens->lengths[tokens->count] = token.end - token.start;
        tokens->kinds[tokens->count++] = token.kind;
    }
}

/* Scans what starts before `stop`, while there are fewer than `most` tokens. */
static void scan_until(TmScanner *scanner, uint32_t stop, TmTokens *tokens, uint32_t most)
{
    while (scanner->position < stop && tokens->count < most)
        scan_one(scanner, tokens);
}

static uint32_t end_of_read(const TmScanner *scanner)
{
    return TM_MIN(scanner->position + BYTES_PER_READ, scanner->end);
}

void tm_read_tokens_scalar(TmScanner *scanner, TmTokens *tokens)
{
    scan_until(scanner, end_of_read(scanner), tokens, tokens->count + TM_TOKENS_PER_READ);
}

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define WINDOW_BYTES 64
#define WORDS_PER_WINDOW (WINDOW_BYTES / 2)
/* Words are written this many at a time, needed or not, which makes the loop predictable. */
#define WORDS_PER_STEP 4

typedef uint8_t Bytes __attribute__((vector_size(32)));

#define BITS(test) ((uint64_t)(uint32_t)_mm256_movemask_epi8((__m256i)(test)))

/* A test for a few signs, as one shuffle. They lie in 0x20 to 0x5f, with different low halves. */
#define SIGN(is, byte, otherwise) (is(byte) ? (byte) : (otherwise))
#define ENTRY(is, low)                                                                             \
    SIGN(is, 0x20 + (low),                                                                         \
         SIGN(is, 0x30 + (low), SIGN(is, 0x40 + (low), SIGN(is, 0x50 + (low), -1))))
#define ENTRIES(is, low)                                                                           \
    ENTRY(is, low), ENTRY(is, (low) + 1), ENTRY(is, (low) + 2), ENTRY(is, (low) + 3)
#define TABLE(is) ENTRIES(is, 0), ENTRIES(is, 4), ENTRIES(is, 8), ENTRIES(is, 12)
#define IS_IN(is, byte)                                                                            \
    ((Bytes)_mm256_shuffle_epi8(_mm256_setr_epi8(TABLE(is), TABLE(is)), (__m256i)(byte)) == (byte))

/* Reads one byte past the window. */
AVX2 static inline TmWindow classify(const char *bytes)
{
    TmWindow window = {0};
    for (size_t half = 0; half < WINDOW_BYTES; half += sizeof(Bytes)) {
        Bytes byte, next;
        memcpy(&byte, bytes + half, sizeof byte);
        memcpy(&next, bytes + half + 1, sizeof next);
        window.letters |= BITS(TM_IS_LETTER(byte)) << half;
        window.digits |= BITS(TM_IS_DIGIT(byte)) << half;
        window.inners |= BITS(IS_IN(TM_IS_INNER, byte)) << half;
        window.links |= BITS(IS_IN(TM_IS_LINK, byte)) << half;
        window.unusual |= BITS(TM_IS_UNUSUAL(byte, next)) << half;
    }
    for (size_t half = 0; window.unusual != 0 && half < WINDOW_BYTES; half += sizeof(Bytes)) {
        Bytes byte, next;
        memcpy(&byte, bytes + half, sizeof byte);
        memcpy(&next, bytes + half + 1, sizeof next);
        window.letter_pairs |= BITS(TM_IS_LETTER_PAIR(byte, next)) << half;
    }
    return window;
}

AVX2 static inline TmWindow window_at(const TmScanner *scanner)
{
    const char *bytes = scanner->bytes + scanner->position;
    uint32_t left = scanner->end - scanner->position;
    char padded[WINDOW_BYTES + 1];
    if (left < sizeof padded) {
        memset(padded, 0, sizeof padded);
        bytes = memcpy(padded, bytes, left);
    }
    return classify(bytes);
}

/* A carry from a word's first byte gets past its last only if the word has none of `bytes`. */
static inline uint64_t ends_of_words_with(TmPlainWords words, uint64_t bytes)
{
    return words.lasts << 1 & ~((words.bytes & ~bytes) + words.firsts);
}

/* Appends the words that end at `ends`, which are the window's first ones. */
AVX2 static inline void append_words(TmTokens *tokens, uint32_t origin, TmPlainWords words,
                                     uint64_t ends, uint64_t digits)
{
    uint32_t *starts = tokens->starts + tokens->count, *lengths = tokens->lengths + tokens->count;
    uint8_t *kinds = tokens->kinds + tokens->count;
    tokens->count += (uint32_t)_mm_popcnt_u64(ends);
    for (uint64_t firsts = words.firsts, left = ends; left != 0;) {
        for (int i = 0; i < WORDS_PER_STEP; i++) {
            uint32_t first = (uint32_t)_tzcnt_u64(firsts);
            *starts++ = origin + first;
            *lengths++ = (uint32_t)_tzcnt_u64(left) - first;
            firsts = _blsr_u64(firsts);
            left = _blsr_u64(left);
        }
    }
    memset(kinds, TM_TOKEN_WORD, WORDS_PER_WINDOW);
    uint64_t with_letters = ends_of_words_with(words, words.letters);
    for (uint64_t left = ends & ends_of_words_with(words, digits); left; left = _blsr_u64(left)) {
        uint64_t end = _blsi_u64(left);
        kinds[_mm_popcnt_u64(ends & (end - 1))] = tm_word_kind(with_letters & end, true);
    }
}

/* Takes the plain words up to the first difficult byte, and has the scanner go past that one. */
AVX2 static inline void read_window(TmScanner *scanner, TmTokens *tokens, uint32_t most)
{
    const uint32_t origin = scanner->position, last_byte = WINDOW_BYTES - 1;
    TmWindow window = window_at(scanner);
    TmPlainWords words = tm_plain_words(&window);
    uint32_t stop = (uint32_t)_tzcnt_u64(words.difficult | 1ULL << last_byte);
    append_words(tokens, origin, words, _bzhi_u64(words.lasts << 1, stop), window.digits);

    /* Go on from the last byte that is outside words: it may be the base of a mark. */
    uint64_t gaps = _bzhi_u64(~words.bytes, stop);
    uint32_t taken = last_byte - (uint32_t)__builtin_clzll(gaps | 1);
    scanner->position = TM_MIN(origin + taken, scanner->end);
    if (stop < last_byte || taken == 0)
        scan_until(scanner, TM_MIN(origin + stop + 1, scanner->end), tokens, most);
}

AVX2 static void read_tokens_avx2(TmScanner *scanner, TmTokens *tokens)
{
    uint32_t stop = end_of_read(scanner), most = tokens->count + TM_TOKENS_PER_READ;
    while (scanner->position < stop && tokens->count + WORDS_PER_WINDOW <= most)
        read_window(scanner, tokens, most);
}
#endif

void tm_read_tokens(TmScanner *scanner, TmTokens *tokens)
{
#ifdef __x86_64__
    if (!scanner->with_punctuation && __builtin_cpu_supports("avx2") &&
        __builtin_cpu_supports("bmi2")) {
        read_tokens_avx2(scanner, tokens);
        return;
    }
#endif
    tm_read_tokens_scalar(scanner, tokens);
}
