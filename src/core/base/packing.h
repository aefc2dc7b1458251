/* Numbers and strings in few bytes, the same on every machine. */
#ifndef TM_BASE_PACKING_H
#define TM_BASE_PACKING_H

#include <endian.h>
#include <stddef.h>
#include <string.h>

#include "core/base/strings.h"

#define TM_MAX_VARINT_BYTES 10

/* These return the end of what they wrote, for which there must be room. */
static inline char *tm_pack_number(char *next, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *next++ = (char)(number | 0x80);
    *next = (char)number;
    return next + 1;
}

/* The same bytes, with room for at least four. A branch on a gap's length would often be wrong. */
static inline char *tm_pack_gap(char *next, uint32_t gap)
{
    if (gap >= 1 << 21)
        return tm_pack_number(next, gap);
    uint32_t has_second = gap >= 1 << 7, has_third = gap >= 1 << 14;
    uint32_t word = htole32((gap & 0x7f) | has_second << 7 | (gap << 1 & 0x7f00) | has_third << 15 |
                            (gap << 2 & 0x7f0000));
    return (char *)memcpy(next, &word, sizeof word) + 1 + has_second + has_third;
}

static inline char *tm_pack_string(char *next, TmString string)
{
    next = tm_pack_number(next, string.length);
    return string.length > 0 ? (char *)memcpy(next, string.bytes, string.length) + string.length
                             : next;
}

/* The bytes may be anyone's. Once they have proved wrong, all that is read is 0 or empty. */
typedef struct TmUnpacker {
    const char *next;
    const char *end;
    bool has_failed;
} TmUnpacker;

static inline TmUnpacker tm_unpacker(TmString bytes)
{
    return (TmUnpacker){bytes.bytes, bytes.bytes + bytes.length};
}

static inline uint64_t tm_fail_unpacking(TmUnpacker *unpacker)
{
    unpacker->has_failed = true;
    unpacker->next = unpacker->end;
    return 0;
}

static inline uint64_t tm_unpack_number(TmUnpacker *unpacker)
{
    /* Most have up to three bytes, and a branch on how many would often be wrong. */
    uint32_t word = UINT32_MAX;
    if (unpacker->end - unpacker->next >= (ptrdiff_t)sizeof word)
        memcpy(&word, unpacker->next, sizeof word);
    word = le32toh(word);
    uint32_t lasts = ~word & 0x808080;
    if (lasts != 0) {
        word &= lasts ^ (lasts - 1);
        unpacker->next += __builtin_ctz(lasts) / 8 + 1;
        return (word & 0x7f) | (word >> 1 & 0x3f80) | (word >> 2 & 0x1fc000);
    }
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && unpacker->next < unpacker->end; shift += 7) {
        uint8_t byte = (uint8_t)*unpacker->next++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    return tm_fail_unpacking(unpacker);
}

/* A number of things that take at least a byte each of what is left. */
static inline size_t tm_unpack_count(TmUnpacker *unpacker)
{
    uint64_t count = tm_unpack_number(unpacker);
    return count <= (uint64_t)(unpacker->end - unpacker->next) ? count
                                                               : tm_fail_unpacking(unpacker);
}

static inline TmString tm_unpack_string(TmUnpacker *unpacker)
{
    size_t length = tm_unpack_count(unpacker);
    unpacker->next += length;
    return (TmString){unpacker->next - length, length};
}

#endif
