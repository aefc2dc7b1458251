/*
 * A row of vertices has their count, their inverse norms as little-endian floats, and the first
 * one's number. The gaps to the others' follow, unless all are 0. Its key is its last vertex's.
 */
#include "core/index/run.h"

#include <float.h>

#define MAX_ROW_VERTICES ((TM_RUN_ROW_BYTES - 2 * TM_MAX_VARINT_BYTES) / (int)sizeof(float))

static TmStatus read_from_memory(void *source, int64_t least_key, int64_t *key, TmString *bytes)
{
    const TmRunRows *rows = source;
    size_t low = 0;
    for (size_t high = rows->keys.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (rows->keys.items[middle] < least_key)
            low = middle + 1;
        else
            high = middle;
    }
    *bytes = (TmString){0};
    if (low < rows->keys.count) {
        *key = rows->keys.items[low];
        *bytes = tm_packed_row(&rows->rows, low);
    }
    return TM_OK;
}

static TmStatus write_to_memory(void *sink, int64_t key, TmString bytes)
{
    TmRunRows *rows = sink;
    TM_TRY(TM_APPEND(rows->scope, rows->keys, key));
    return tm_packed_rows_add(rows->scope, &rows->rows, bytes);
}

TmRunReader tm_run_rows_reader(TmRunRows *rows)
{
    return (TmRunReader){read_from_memory, rows};
}

TmRunWriter tm_run_rows_writer(TmRunRows *rows)
{
    return (TmRunWriter){write_to_memory, rows};
}

TmStatus tm_run_vertices_allocate(TmScope *scope, int32_t room, TmRunVertices *vertices)
{
    vertices->count = 0;
    TM_TRY(TM_NEW(scope, vertices->numbers, room));
    return TM_NEW(scope, vertices->inverse_norms, room);
}

static inline uint32_t bits_of(float number)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static size_t pack_row(const int32_t *numbers, const float *inverse_norms, int32_t count, char *row)
{
    char *next = tm_pack_number(row, (uint32_t)count);
    for (int32_t i = 0; i < count; i++, next += sizeof(float)) {
        uint32_t bits = htole32(bits_of(inverse_norms[i]));
        memcpy(next, &bits, sizeof bits);
    }
    next = tm_pack_number(next, (uint32_t)numbers[0]);
    for (int32_t i = 1; i < count && numbers[count - 1] - numbers[0] >= count; i++)
        next = tm_pack_number(next, (uint32_t)(numbers[i] - numbers[i - 1] - 1));
    return (size_t)(next - row);
}

TmStatus tm_run_write_vertices(const TmRunVertices *vertices, TmRunWriter writer)
{
    char row[TM_RUN_ROW_BYTES + MAX_ROW_VERTICES * TM_MAX_VARINT_BYTES];
    for (int32_t first = 0, count; first < vertices->count; first += count) {
        const int32_t *numbers = vertices->numbers + first;
        size_t length;
        count = TM_MIN(vertices->count - first, MAX_ROW_VERTICES);
        while ((length = pack_row(numbers, vertices->inverse_norms + first, count, row)) >
               TM_RUN_ROW_BYTES)
            count = (int32_t)((size_t)count * TM_RUN_ROW_BYTES / length);
        TM_TRY(
            writer.write(writer.sink, tm_vertex_key(numbers[count - 1]), (TmString){row, length}));
    }
    return TM_OK;
}

/* Compared as bits, which takes no branch. */
TM_VECTORIZED static bool unpack_norms(const char *restrict bytes, int32_t count,
                                       float *restrict inverse_norms)
{
    int faults = 0;
    for (int32_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, bytes + i * sizeof bits, sizeof bits);
        bits = le32toh(bits);
        memcpy(&inverse_norms[i], &bits, sizeof bits);
        faults |= (bits > bits_of(FLT_MAX)) & (bits != bits_of(TM_UNINDEXED));
    }
    return faults == 0;
}

/* Returns the number of vertices, or 0 unless the row is valid and they have room. */
static int32_t unpack_row(TmString row, int32_t room, int32_t *numbers, float *inverse_norms)
{
    TmUnpacker input = tm_unpacker(row);
    size_t wanted = tm_unpack_count(&input);
    if (wanted == 0 || wanted > (size_t)room ||
        wanted > (size_t)(input.end - input.next) / sizeof(float))
        return 0;
    int32_t count = (int32_t)wanted;
    if (!unpack_norms(input.next, count, inverse_norms))
        return 0;
    input.next += count * sizeof(float);
    uint64_t number = tm_unpack_number(&input);
    if (number > (uint64_t)(INT32_MAX - count))
        return 0;
    for (int32_t i = 0; i < count; i++)
        numbers[i] = (int32_t)number + i;
    bool has_gaps = input.next < input.end;
    for (int32_t i = 1; has_gaps && i < count; i++) {
        uint64_t gap = tm_unpack_number(&input);
        if (gap >= (uint64_t)(INT32_MAX - numbers[i - 1]))
            return 0;
        numbers[i] = numbers[i - 1] + (int32_t)gap + 1;
    }
    return input.has_failed ? 0 : count;
}

TmStatus tm_run_read_vertices(TmScope *scope, const TmRun *run, TmRunReader reader,
                              TmRunVertices *vertices)
{
    vertices->count = 0;
    for (int32_t least = run->first_vertex; vertices->count < run->size;) {
        int64_t key;
        TmString row;
        TM_TRY(reader.read(reader.source, tm_vertex_key(least), &key, &row));
        if (row.length == 0)
            return tm_bad_run(scope);
        int32_t *numbers = vertices->numbers + vertices->count;
        int32_t count = unpack_row(row, run->size - vertices->count, numbers,
                                   vertices->inverse_norms + vertices->count);
        if (count == 0 || numbers[0] < least || numbers[count - 1] >= run->end_vertex ||
            key != tm_vertex_key(numbers[count - 1]))
            return tm_bad_run(scope);
        least = numbers[count - 1] + 1;
        vertices->count += count;
    }
    return TM_OK;
}

TmStatus tm_run_end_vertices(TmScope *scope, TmString row, const int32_t *ended, size_t count,
                             char *changed, int32_t *marked_count)
{
    int32_t numbers[MAX_ROW_VERTICES], marked = 0;
    float inverse_norms[MAX_ROW_VERTICES];
    if (row.length == 0 || row.length > TM_RUN_ROW_BYTES)
        return tm_bad_run(scope);
    int32_t held = unpack_row(row, MAX_ROW_VERTICES, numbers, inverse_norms);
    TmUnpacker input = tm_unpacker(row);
    tm_unpack_number(&input);
    char *norms = (char *)memcpy(changed, row.bytes, row.length) + (input.next - row.bytes);
    for (int32_t i = 0; i < held && (size_t)marked < count; i++)
        if (numbers[i] == ended[marked] && inverse_norms[i] != TM_ENDED) {
            memset(norms + i * sizeof(float), 0, sizeof(float));
            marked++;
        }
    *marked_count = marked;
    return marked > 0 ? TM_OK : tm_bad_run(scope);
}
