#include "postgres.h"

#include "pg/model/cache/vertices.h"
#include "pg/model/store/vectors.h"
#include "pg/runtime/core.h"

VertexReader open_vertices(const Model *model, State *state)
{
    return (VertexReader){
        model, state,
        open_seeker(model, "_vertices", "vertex", SUMMARY_COLUMNS ", counts, term_ids, weights"),
        open_seeker(model, "_vertices", "hash", "vertex, counts")};
}

void close_vertices(const VertexReader *reader)
{
    close_seeker(reader->by_number);
    close_seeker(reader->by_hash);
}

static const void *append(char **next, const void *bytes, size_t length)
{
    if (length > 0)
        memcpy(*next, bytes, length);
    *next += length;
    return *next - length;
}

static const Vertex *keep(TmCache *cache, int32 number, Vertex read)
{
    size_t cells = read.row.length * sizeof(int32);
    size_t marks = read.summary.marks.count * sizeof(int32);
    Vertex *kept;
    require_ok(cache->scope,
               tm_cache_add(cache, TM_CACHED_VERTICES, number,
                            sizeof *kept + 2 * (cells + marks) + read.summary.key.length, &kept));
    char *next = (char *)(kept + 1);
    *kept = read;
    kept->row.indices = append(&next, read.row.indices, cells);
    kept->row.values = append(&next, read.row.values, cells);
    kept->summary.marks.marks = append(&next, read.summary.marks.marks, marks);
    if (read.summary.marks.documents != NULL)
        kept->summary.marks.documents = append(&next, read.summary.marks.documents, marks);
    kept->summary.key.bytes = append(&next, read.summary.key.bytes, read.summary.key.length);
    return kept;
}

const Vertex *stored_vertex(const VertexReader *reader, int32 number)
{
    const Vertex *cached = tm_cache_find(&reader->state->cache, TM_CACHED_VERTICES, number);
    if (cached != NULL)
        return cached;
    seek_number(reader->by_number, number);
    Rows *row = next_sought(reader->by_number);
    if (row == NULL)
        report_damage(reader->model, psprintf("The stored vertex %d is missing.", number));
    Vertex read = {.summary = read_summary(reader->model, row)};
    read.row = read_vector(reader->model, row, reader->state->terms);
    return keep(&reader->state->cache, number, read);
}

int32 find_vertex(const VertexReader *reader, TmRow row, TmZone zone, int32 hash, TmString *counts)
{
    TmScope *scope = reader->state->scope;
    seek_equal(reader->by_hash, VALUES(int32_value(hash)));
    for (Rows *found; (found = next_sought(reader->by_hash)) != NULL;) {
        int32 number = read_int32(found);
        bool is_same;
        *counts = skip_null(found) ? (TmString){0} : read_bytea(found);
        require_ok(scope,
                   tm_have_one_vector(scope, row, stored_vertex(reader, number)->row, &is_same));
        if (is_same && stored_vertex(reader, number)->summary.zone == zone)
            return number;
    }
    return TM_NO_VERTEX;
}
