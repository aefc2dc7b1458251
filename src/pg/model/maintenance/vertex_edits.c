#include "postgres.h"

#include "miscadmin.h"

#include "core/model/mark_tallies.h"
#include "pg/model/cache/terms.h"
#include "pg/model/index/update.h"
#include "pg/model/maintenance/vectors.h"
#include "pg/model/maintenance/vertex_edits.h"
#include "pg/model/spi/batch.h"
#include "pg/model/store/terms.h"
#include "pg/runtime/core.h"

#define NO_FOUNDER (-1)

typedef struct Edit {
    Vertex vertex;
    VertexSummary former; /* without its marks */
    int32 founder;        /* of a new one: its place among the added documents' vertices */
    bool has_lost_an_end; /* its smallest key, or its first or last time */
} Edit;

typedef struct Move {
    int32 vertex;
    int64 story_id;
} Move;

struct VertexEdits {
    Model *model;
    State *state;
    TmScope *scope;
    VertexReader reader;
    const Documents *added;
    TmNumberSet numbers;
    TM_LIST(Edit *) list; /* in the order of the numbers */
    TmVertexChanges changes;
    TM_LIST(Move) moves; /* of other vertices */
};

static const void *copy_of(TmScope *scope, const void *bytes, size_t length)
{
    char *copy;
    require_ok(scope, TM_NEW(scope, copy, length + 1));
    return length > 0 ? memcpy(copy, bytes, length) : copy;
}

static TmString copy_key(TmScope *scope, TmString key)
{
    return (TmString){copy_of(scope, key.bytes, key.length), key.length};
}

static Edit *add_edit(VertexEdits *edits, int32 number, Edit start)
{
    TmScope *scope = edits->scope;
    Edit *edit;
    require_ok(scope, TM_NEW(scope, edit, 1));
    require_ok(scope, tm_add_number(scope, &edits->numbers, number));
    require_ok(scope, TM_APPEND(scope, edits->list, edit));
    *edit = start;
    return edit;
}

static Edit *edit_stored(VertexEdits *edits, int32 number)
{
    int32 place = tm_number_place(&edits->numbers, number);
    if (place >= 0)
        return edits->list.items[place];
    TmScope *scope = edits->scope;
    const Vertex *stored = stored_vertex(&edits->reader, number);
    Vertex copy = *stored;
    size_t cells = copy.row.length * sizeof(int32);
    copy.row.indices = copy_of(scope, copy.row.indices, cells);
    copy.row.values = copy_of(scope, copy.row.values, cells);
    copy.summary.key = copy_key(scope, copy.summary.key);
    copy.summary.marks = (TmMarks){0};
    require_ok(scope, tm_tally_marks(scope, &copy.summary.marks, stored->summary.marks, 1));
    tm_cache_forget(&edits->state->cache, TM_CACHED_VERTICES, number);
    return add_edit(edits, number, (Edit){copy, copy.summary, NO_FOUNDER});
}

static void take_out(VertexEdits *edits, Documents *removed, int32 number)
{
    const Document *document = &removed->list.items[number];
    Edit *edit = edit_stored(edits, document->vertex);
    VertexSummary *summary = &edit->vertex.summary;
    removed->rows[number] = edit->vertex.row;
    if (summary->copies-- == 0)
        report_damage(edits->model, "A vertex has more documents than it says.");
    require_ok(edits->scope, tm_tally_marks(edits->scope, &summary->marks, document->marks, -1));
    edit->has_lost_an_end |=
        tm_string_compare(document_key(removed, number), summary->key) == 0 ||
        (document->time != TM_NO_TIME &&
         (document->time == summary->first_time || document->time == summary->last_time));
}

/* Reads the key and the time of each document that stays. */
static void find_ends(VertexEdits *edits, Seeker *documents, const Documents *removed, int32 number,
                      VertexSummary *summary)
{
    seek_equal(documents, VALUES(int32_value(number)));
    int32 copies = 0;
    for (Rows *row; (row = next_sought(documents)) != NULL;) {
        TmString key = read_key(row), least = summary->key;
        if (tm_string_set_find(&removed->keys, key) >= 0)
            continue;
        widen_summary(summary, key, read_time(row));
        if (summary->key.bytes != least.bytes) {
            tm_free((void *)least.bytes);
            summary->key = copy_key(edits->scope, key);
        }
        copies++;
    }
    if (copies != summary->copies)
        report_damage(edits->model, "A vertex has other documents than it says.");
}

static void take_out_all(VertexEdits *edits, Documents *removed)
{
    require_ok(edits->scope, TM_NEW_ZEROED(edits->scope, removed->rows, document_count(removed)));
    for (int32 i = 0; i < document_count(removed); i++)
        if (removed->list.items[i].vertex != TM_NO_VERTEX)
            take_out(edits, removed, i);
    Seeker *documents = NULL;
    for (size_t i = 0; i < edits->list.count; i++) {
        VertexSummary *summary = &edits->list.items[i]->vertex.summary;
        if (summary->copies > 0 && !edits->list.items[i]->has_lost_an_end)
            continue;
        summary->key = (TmString){0};
        summary->first_time = summary->last_time = TM_NO_TIME;
        if (summary->copies == 0)
            continue;
        if (documents == NULL)
            documents = open_seeker(edits->model, "_documents", "vertex", "doc_id, doc_time");
        find_ends(edits, documents, removed, edits->numbers.items[i], summary);
    }
    if (documents != NULL)
        close_seeker(documents);
}

static int32 new_number(const VertexEdits *edits)
{
    Manifest *manifest = &edits->model->manifest;
    if (manifest->next_vertex >= MOST_DOCUMENTS)
        ereport(
            ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("model \"%s\" has taken in all the documents that it can", edits->model->name),
            errhint("Call textmine.rebuild_model."));
    if (tm_has_number(&edits->numbers, manifest->next_vertex))
        report_damage(edits->model, "A vertex has a number that was never given out.");
    return manifest->next_vertex++;
}

/* Takes the added documents that have one vector. */
static void put_in(VertexEdits *edits, Documents *added, const TmCsr *rows, int32 place)
{
    const TmVertices *vertices = &added->vertices;
    int32 first = tm_first_document(vertices, place);
    TmRow row = tm_csr_row(rows, first);
    TmString counts;
    TmZone zone = tm_zone_of_row(&added->source, first);
    int32 number = find_vertex(&edits->reader, row, zone, vertices->hashes[place], &counts);
    Edit *edit;
    if (number != TM_NO_VERTEX) {
        edit = edit_stored(edits, number);
    } else {
        number = new_number(edits);
        counts = tm_packed_row(&added->counts, first);
        edit = add_edit(edits, number, (Edit){{row, EMPTY_SUMMARY}, .founder = place});
        edit->vertex.summary.zone = zone;
    }
    VertexSummary *summary = &edit->vertex.summary;
    for (int32 i = vertices->starts[place]; i < vertices->starts[place + 1]; i++) {
        int32 copy = vertices->documents[i];
        Document *document = &added->list.items[copy];
        document->vertex = number;
        document->has_own_counts =
            tm_string_compare(tm_packed_row(&added->counts, copy), counts) != 0;
        added->rows[copy] = edit->vertex.row;
        summary->copies++;
        widen_summary(summary, document_key(added, copy), document->time);
        require_ok(edits->scope, tm_tally_marks(edits->scope, &summary->marks, document->marks, 1));
    }
}

static void put_in_all(VertexEdits *edits, Documents *added)
{
    TmScope *scope = edits->scope;
    TmCsr rows;
    require_ok(scope, tm_unpack_rows(scope, &added->counts, 0, added->list.count,
                                     stored_term_count(edits->state->terms), &rows));
    weigh_term_rows(edits->state->terms, &rows);
    added->source = tm_rows_of_matrix(&rows);
    assign_zones(edits->model, added);
    require_ok(scope, tm_find_vertices(scope, &added->source, &added->vertices));
    require_ok(scope, TM_NEW_ZEROED(scope, added->rows, document_count(added)));
    for (int32 i = 0; i < document_count(added); i++)
        added->list.items[i].vertex = TM_NO_VERTEX;
    for (int32 place = 0; place < added->vertices.count; place++) {
        put_in(edits, added, &rows, place);
        tm_cache_trim(&edits->state->cache);
    }
    added->source = (TmRowSource){0};
}

static TmVertexChange describe(const VertexEdits *edits, int32 number, Edit *edit)
{
    VertexSummary *summary = &edit->vertex.summary;
    if (edit->founder != NO_FOUNDER)
        return (TmVertexChange){number, TM_NEW_VERTEX, .zone = summary->zone};
    if (summary->copies > 0) {
        int order = tm_string_compare(summary->key, edit->former.key);
        return (TmVertexChange){number, order != 0 ? TM_REKEYED_VERTEX : TM_REFILLED_VERTEX,
                                .has_risen = order > 0};
    }
    summary->key = edit->former.key;
    int32 edited = tm_string_set_find(&edits->added->keys, summary->key);
    return (TmVertexChange){number, TM_ENDED_VERTEX,
                            edited >= 0 ? edits->added->list.items[edited].vertex : TM_NO_VERTEX};
}

VertexEdits *edit_vertices(Model *model, State *state, TmScope *scope, Documents *removed,
                           Documents *added)
{
    VertexEdits *edits = palloc(sizeof *edits);
    *edits = (VertexEdits){model, state, scope, open_vertices(model, state), added};
    take_out_all(edits, removed);
    put_in_all(edits, added);
    for (size_t i = 0; i < edits->list.count; i++)
        require_ok(scope,
                   TM_APPEND(scope, edits->changes,
                             describe(edits, edits->numbers.items[i], edits->list.items[i])));
    return edits;
}

TmVertexChanges vertex_changes(const VertexEdits *edits)
{
    return edits->changes;
}

const Vertex *edited_vertex(const VertexEdits *edits, int32 number)
{
    int32 place = tm_number_place(&edits->numbers, number);
    return place >= 0 ? &edits->list.items[place]->vertex : stored_vertex(&edits->reader, number);
}

const VertexSummary *former_summary(const VertexEdits *edits, int32 number)
{
    int32 place = tm_number_place(&edits->numbers, number);
    return place >= 0 ? &edits->list.items[place]->former
                      : &stored_vertex(&edits->reader, number)->summary;
}

bool is_edited(const VertexEdits *edits, int32 number)
{
    return tm_has_number(&edits->numbers, number);
}

int32 vertex_in_place_of(const VertexEdits *edits, int32 number)
{
    int32 place = tm_number_place(&edits->numbers, number);
    return place >= 0 && edits->changes.items[place].kind == TM_ENDED_VERTEX
               ? edits->changes.items[place].successor
               : number;
}

void set_story(VertexEdits *edits, int32 number, int64 story_id)
{
    int32 place = tm_number_place(&edits->numbers, number);
    if (place >= 0)
        edits->list.items[place]->vertex.summary.story_id = story_id;
    else
        require_ok(edits->scope, TM_APPEND(edits->scope, edits->moves, (Move){number, story_id}));
}

static void store_moves(const VertexEdits *edits)
{
    Batch *batch = open_story_updates(edits->model);
    TM_FOR_EACH (move, edits->moves) {
        tm_cache_forget(&edits->state->cache, TM_CACHED_VERTICES, move->vertex);
        update_story(batch, move->vertex, move->story_id);
    }
    close_batch(batch);
}

static void store_new_vertices(const VertexEdits *edits)
{
    const Documents *added = edits->added;
    Batch *batch = open_insert(edits->model, "_vertices");
    for (size_t i = 0; i < edits->list.count; i++) {
        const Edit *edit = edits->list.items[i];
        if (edit->founder == NO_FOUNDER)
            continue;
        int32 first = tm_first_document(&added->vertices, edit->founder);
        add_vertex(edits->model, batch,
                   &(NewVertex){edits->numbers.items[i], added->vertices.hashes[edit->founder],
                                tm_packed_row(&added->counts, first), edit->vertex.row,
                                edit->vertex.summary});
    }
    close_batch(batch);
}

void store_vertex_edits(VertexEdits *edits)
{
    TmNumbers ended = {0};
    close_vertices(&edits->reader);
    Batch *batch = open_summary_updates(edits->model);
    for (size_t i = 0; i < edits->list.count; i++) {
        TmVertexChange change = edits->changes.items[i];
        tm_cache_forget(&edits->state->cache, TM_CACHED_VERTICES, change.vertex);
        if (change.kind == TM_ENDED_VERTEX)
            require_ok(edits->scope, TM_APPEND(edits->scope, ended, change.vertex));
        else if (change.kind != TM_NEW_VERTEX)
            update_summary(edits->model, batch, change.vertex,
                           &edits->list.items[i]->vertex.summary);
    }
    close_batch(batch);
    store_moves(edits);
    delete_vertices(edits->model, ended);
    store_new_vertices(edits);
    update_index(edits->model, edits->state, ended.items, ended.count);
}
