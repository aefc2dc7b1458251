/* A fast 64-bit hash for tables in memory. It is never stored. */
#ifndef TM_BASE_HASH_H
#define TM_BASE_HASH_H

#include <string.h>

#include "core/base/portable.h"

static inline uint64_t tm_hash_word(uint64_t hash, uint64_t word)
{
    __uint128_t product = (__uint128_t)(hash ^ word ^ 0x2d358dccaa6c78a5U) * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* The last reads overlap, since a loop over the last bytes would be mispredicted. */
static inline uint64_t tm_hash_bytes(const void *bytes, size_t length)
{
    const unsigned char *next = (const unsigned char *)bytes;
    uint64_t hash = tm_hash_word(0, length);
    uint32_t halves[2];
    if (length < sizeof *halves)
        return length == 0
                   ? hash
                   : tm_hash_word(hash, next[0] | next[length / 2] << 8 | next[length - 1] << 16);
    const unsigned char *last = next + length - sizeof *halves;
    for (uint64_t word; length > sizeof word; next += sizeof word, length -= sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = tm_hash_word(hash, word);
    }
    memcpy(&halves[0], TM_MIN(next, last), sizeof *halves);
    memcpy(&halves[1], last, sizeof *halves);
    return tm_hash_word(hash, (uint64_t)halves[0] << 32 | halves[1]);
}

#endif
