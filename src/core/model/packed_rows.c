/*
 * A row of counts is in Elias and Fano's code. It has its length, a width, and so many low bits of
 * each column. From the next byte on come runs of zeros, each ended by a one: for each column, by
 * how much its other bits have risen, and then for each count, what it has beyond 1.
 *
 * Marks are their gaps. They may be negative, so the first has its sign in its lowest bit. The
 * tally of several copies begins with how many marks it has and the count of each.
 */
#include "core/model/packed_rows.h"

#include "core/matrix/weights.h"

/* With its two ones, a cell then takes at least a byte. */
#define LEAST_WIDTH 6
#define MOST_WIDTH 30
#define WORD_BITS 64

/* -1 if it is cut off or too large. */
static inline int64_t take_number(TmUnpacker *input)
{
    uint64_t number = tm_unpack_number(input);
    return !input->has_failed && number <= UINT32_MAX ? (int64_t)number : -1;
}

static int64_t start_of(const TmPackedRows *rows, size_t row)
{
    return row > 0 ? rows->ends.items[row - 1] : 0;
}

TmString tm_packed_row(const TmPackedRows *rows, size_t row)
{
    size_t length = (size_t)(rows->ends.items[row] - start_of(rows, row));
    return (TmString){length > 0 ? rows->bytes.items + start_of(rows, row) : "", length};
}

TmStatus tm_packed_rows_add(TmScope *scope, TmPackedRows *rows, TmString row)
{
    TM_TRY(TM_RESERVE(scope, rows->bytes, rows->bytes.count + row.length));
    if (row.length > 0)
        memcpy(rows->bytes.items + rows->bytes.count, row.bytes, row.length);
    rows->bytes.count += row.length;
    return TM_APPEND(scope, rows->ends, (int64_t)rows->bytes.count);
}

typedef struct Packing {
    const TmCsr *counts;
    TmPackedRows *packed;
} Packing;

static inline uint32_t width_of(TmRow row)
{
    uint32_t mean_gap = (uint32_t)(row.indices[row.length - 1] / row.length);
    return 31 - (uint32_t)__builtin_clz(mean_gap | 1 << LEAST_WIDTH);
}

static inline size_t bytes_for(uint64_t bits)
{
    return (size_t)(bits + 7) / 8;
}

static size_t packed_size(TmRow row)
{
    char length[TM_MAX_VARINT_BYTES];
    uint32_t width = width_of(row);
    uint64_t unary_bits = (uint64_t)(row.indices[row.length - 1] >> width) + row.length;
    for (int32_t i = 0; i < row.length; i++)
        unary_bits += (uint32_t)row.values[i];
    return (size_t)(tm_pack_number(length, (uint32_t)row.length) - length) + 1 +
           bytes_for((uint64_t)row.length * width) + bytes_for(unary_bits);
}

static TmStatus measure_some_rows(void *work, int64_t first, int64_t end)
{
    const Packing *packing = work;
    for (int64_t number = first; number < end; number++) {
        TmRow row = tm_csr_row(packing->counts, (int32_t)number);
        packing->packed->ends.items[number] = row.length > 0 ? (int64_t)packed_size(row) : 0;
    }
    return TM_OK;
}

static char *pack_low_bits(TmRow row, uint32_t width, char *next)
{
    uint64_t bits = 0;
    uint32_t held = 0;
    for (int32_t i = 0; i < row.length; i++) {
        bits |= (uint64_t)((uint32_t)row.indices[i] & ((1U << width) - 1)) << held;
        if ((held += width) < 32)
            continue;
        uint32_t word = htole32((uint32_t)bits);
        next = (char *)memcpy(next, &word, sizeof word) + sizeof word;
        bits >>= 32;
        held -= 32;
    }
    bits = htole64(bits);
    return (char *)memcpy(next, &bits, bytes_for(held)) + bytes_for(held);
}

static void pack_row(TmRow row, char *next, const char *end)
{
    uint32_t width = width_of(row);
    next = tm_pack_number(next, (uint32_t)row.length);
    *next++ = (char)width;
    next = pack_low_bits(row, width, next);
    uint8_t *unary = memset(next, 0, (size_t)(end - next));
    uint64_t one = 0;
    for (int32_t i = 0; i < row.length; i++) {
        one = (uint64_t)(row.indices[i] >> width) + (uint32_t)i;
        unary[one / 8] |= 1 << one % 8;
    }
    for (int32_t i = 0; i < row.length; i++) {
        one += (uint32_t)row.values[i];
        unary[one / 8] |= 1 << one % 8;
    }
}

static TmStatus pack_some_rows(void *work, int64_t first, int64_t end)
{
    const Packing *packing = work;
    const TmPackedRows *packed = packing->packed;
    for (int64_t number = first; number < end; number++) {
        TmRow row = tm_csr_row(packing->counts, (int32_t)number);
        if (row.length > 0)
            pack_row(row, packed->bytes.items + start_of(packed, (size_t)number),
                     packed->bytes.items + packed->ends.items[number]);
    }
    return TM_OK;
}

TmStatus tm_pack_rows(TmScope *scope, const TmCsr *counts, TmPackedRows *packed)
{
    Packing packing = {counts, packed};
    int64_t cells = tm_csr_cells(counts);
    TM_TRY(TM_NEW(scope, packed->ends.items, counts->rows));
    packed->ends.count = packed->ends.capacity = (size_t)counts->rows;
    TM_TRY(tm_run_on_rows(scope, counts->rows, cells, measure_some_rows, &packing));
    for (size_t row = 0; row < packed->ends.count; row++)
        packed->ends.items[row] += start_of(packed, row);
    size_t size = (size_t)start_of(packed, packed->ends.count);
    TM_TRY(TM_NEW(scope, packed->bytes.items, size));
    packed->bytes.count = packed->bytes.capacity = size;
    return tm_run_on_rows(scope, counts->rows, cells, pack_some_rows, &packing);
}

/* Filled up with zeros beyond the end. */
static inline uint64_t word_at(const char *next, const char *end)
{
    uint64_t word = 0;
    if (__builtin_expect(end - next >= (ptrdiff_t)sizeof word, 1)) {
        memcpy(&word, next, sizeof word);
        return le64toh(word);
    }
    while (end > next)
        word = word << 8 | (uint8_t) * --end;
    return word;
}

typedef struct Ones {
    TmUnpacker input;
    uint64_t word; /* without those that have been taken */
    int64_t first_bit;
} Ones;

/* The place of the next one, or -1. */
static inline int64_t take_one(Ones *ones)
{
    for (TmUnpacker *input = &ones->input; ones->word == 0; ones->first_bit += WORD_BITS) {
        if (input->next == input->end)
            return -1;
        ones->word = word_at(input->next, input->end);
        input->next += TM_MIN(input->end - input->next, WORD_BITS / 8);
    }
    int64_t place = ones->first_bit + __builtin_ctzll(ones->word);
    ones->word &= ones->word - 1;
    return place;
}

int32_t tm_unpack_row(TmString packed, int32_t columns, int32_t *indices, float *values)
{
    if (packed.length == 0)
        return 0;
    TmUnpacker input = tm_unpacker(packed);
    size_t length = tm_unpack_count(&input);
    uint64_t width = tm_unpack_number(&input);
    if (length == 0 || length > INT32_MAX || width < LEAST_WIDTH || width > MOST_WIDTH ||
        bytes_for(length * width) > (size_t)(input.end - input.next))
        return -1;
    Ones ones = {{input.next + bytes_for(length * width), input.end}, 0, -WORD_BITS};
    int64_t one = 0, last = -1;
    for (size_t i = 0, bit = 0; i < length; i++, bit += width) {
        uint64_t low = word_at(input.next + bit / 8, input.end) >> bit % 8 & ((1U << width) - 1);
        one = take_one(&ones);
        int64_t column = (int64_t)((uint64_t)(one - (int64_t)i) << width | low);
        if (column <= last || column >= columns)
            return -1;
        indices[i] = (int32_t)(last = column);
    }
    for (size_t i = 0; i < length; i++) {
        last = one;
        if ((one = take_one(&ones)) < 0)
            return -1;
        values[i] = (float)(one - last);
    }
    return take_one(&ones) < 0 ? (int32_t)length : -1;
}

typedef struct Unpacking {
    TmScope *scope;
    const TmPackedRows *packed;
    size_t first;
    TmCsr *counts;
} Unpacking;

/* A row has no more cells than bytes, so it has room where its bytes begin. */
static int64_t room_of(const Unpacking *unpacking, int64_t row)
{
    return start_of(unpacking->packed, unpacking->first + (size_t)row) -
           start_of(unpacking->packed, unpacking->first);
}

/* Leaves each row's length where its end belongs. */
static TmStatus unpack_some_rows(void *work, int64_t first, int64_t end)
{
    const Unpacking *unpacking = work;
    TmCsr *counts = unpacking->counts;
    for (int64_t row = first; row < end; row++) {
        int64_t room = room_of(unpacking, row);
        counts->starts[row + 1] =
            tm_unpack_row(tm_packed_row(unpacking->packed, unpacking->first + (size_t)row),
                          counts->columns, counts->indices + room, counts->values + room);
        if (counts->starts[row + 1] < 0)
            return tm_fail(unpacking->scope, TM_BAD_INPUT, "A document's counts are not valid.");
    }
    return TM_OK;
}

TmStatus tm_unpack_rows(TmScope *scope, const TmPackedRows *packed, size_t first, size_t end,
                        int32_t columns, TmCsr *counts)
{
    Unpacking unpacking = {scope, packed, first, counts};
    int64_t bytes = start_of(packed, end) - start_of(packed, first);
    TM_TRY(tm_csr_allocate(scope, (int32_t)(end - first), columns, bytes, counts));
    TM_TRY(tm_run_on_rows(scope, counts->rows, bytes, unpack_some_rows, &unpacking));
    for (int32_t row = 0; row < counts->rows; row++) {
        int64_t start = counts->starts[row], room = room_of(&unpacking, row);
        size_t length = (size_t)counts->starts[row + 1];
        memmove(counts->indices + start, counts->indices + room, length * sizeof *counts->indices);
        memmove(counts->values + start, counts->values + room, length * sizeof *counts->values);
        counts->starts[row + 1] += start;
    }
    return TM_OK;
}

static TmRow read_counted_row(const void *owner, int32_t row, TmRowRoom room)
{
    const TmCountedRows *rows = owner;
    TmWeighting weighting = tm_vocabulary_weighting(rows->vocabulary);
    int32_t length = tm_unpack_row(tm_packed_row(rows->packed, (size_t)row),
                                   tm_described_terms(rows->vocabulary), room.indices, room.values);
    for (int32_t i = 0; i < length; i++)
        room.factors[i] =
            weighting.term_weights != NULL ? weighting.term_weights[room.indices[i]] : 1;
    tm_weigh_unit_row(room.factors, room.values, length, weighting.sublinear);
    return (TmRow){length, room.indices, room.values};
}

TmRowSource tm_rows_of_counts(const TmCountedRows *rows)
{
    TmRowSource source = {rows, (int32_t)rows->packed->ends.count,
                          tm_described_terms(rows->vocabulary), 0, read_counted_row};
    for (size_t row = 0; row < rows->packed->ends.count; row++)
        source.longest = TM_MAX(source.longest, (int32_t)tm_packed_row(rows->packed, row).length);
    return source;
}

size_t tm_pack_marks(TmMarks marks, char *bytes)
{
    char *place = bytes;
    for (int32_t i = 0; i < marks.count; i++) {
        int64_t mark = marks.marks[i];
        int64_t code = i > 0 ? mark - marks.marks[i - 1] - 1 : mark < 0 ? -2 * mark - 1 : 2 * mark;
        place = tm_pack_number(place, (uint32_t)code);
    }
    return (size_t)(place - bytes);
}

int32_t tm_unpack_marks(TmString packed, int32_t *marks)
{
    int32_t count = 0;
    int64_t mark = 0;
    for (TmUnpacker input = tm_unpacker(packed); input.next < input.end;) {
        int64_t code = take_number(&input);
        mark = count > 0 ? mark + code + 1 : code % 2 != 0 ? -(code + 1) / 2 : code / 2;
        if (code < 0 || mark > INT32_MAX)
            return -1;
        marks[count++] = (int32_t)mark;
    }
    return count;
}

size_t tm_pack_tally(TmMarks tally, int32_t copies, char *bytes)
{
    char *place = copies > 1 ? tm_pack_number(bytes, (uint32_t)tally.count) : bytes;
    for (int32_t i = 0; copies > 1 && i < tally.count; i++)
        place = tm_pack_number(place, (uint32_t)tally.documents[i]);
    return (size_t)(place - bytes) + tm_pack_marks(tally, place);
}

bool tm_unpack_tally(TmString packed, int32_t copies, int32_t *room, TmMarks *tally)
{
    TmUnpacker input = tm_unpacker(packed);
    int32_t *documents = copies > 1 ? room + packed.length : NULL;
    size_t count = copies > 1 ? tm_unpack_count(&input) : 0;
    for (size_t i = 0; i < count; i++) {
        int64_t having = take_number(&input);
        if (having < 1 || having > copies)
            return false;
        documents[i] = (int32_t)having;
    }
    TmString rest = {input.next, (size_t)(input.end - input.next)};
    *tally = (TmMarks){tm_unpack_marks(rest, room), room, documents};
    return !input.has_failed && (copies > 1 ? (size_t)tally->count == count : tally->count >= 0);
}
