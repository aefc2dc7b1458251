#include "postgres.h"

#include "miscadmin.h"

#include "core/base/sort.h"
#include "pg/model/cache/terms.h"
#include "pg/model/maintenance/vectors.h"
#include "pg/model/store/terms.h"
#include "pg/model/store/vectors.h"
#include "pg/runtime/core.h"

void attach_counts(Documents *documents, const TmCsr *counts)
{
    attach_marks(documents);
    require_ok(documents->scope, tm_pack_rows(documents->scope, counts, &documents->counts));
}

void complete_counts(const Model *model, Documents *documents)
{
    TmScope *scope = documents->scope, *scratch = child_scope(scope);
    VertexCounts stored = load_vertex_counts(model, scratch);
    TmPackedRows complete = {0};
    for (int32 i = 0; i < document_count(documents); i++) {
        CHECK_FOR_INTERRUPTS();
        const Document *document = &documents->list.items[i];
        TmString counts = tm_packed_row(&documents->counts, i);
        int32 place = tm_number_place(&stored.vertices, document->vertex);
        if (!document->has_own_counts && place >= 0)
            counts = tm_packed_row(&stored.counts, place);
        if ((counts.length == 0) != (document->vertex == TM_NO_VERTEX))
            report_damage(model, "A document's counts are not valid.");
        require_ok(scope, tm_packed_rows_add(scope, &complete, counts));
    }
    tm_free(documents->counts.ends.items);
    tm_free(documents->counts.bytes.items);
    documents->counts = complete;
    tm_scope_destroy(scratch);
}

void assign_zones(const Model *model, Documents *documents)
{
    int64 window = model->manifest.window;
    TmZone *zones = NULL;
    for (int32 i = 0; i < document_count(documents); i++) {
        const Document *document = &documents->list.items[i];
        TmZone zone = tm_zone(document->group, document->time, window);
        if (zone != 0 && zones == NULL)
            require_ok(documents->scope,
                       TM_NEW_ZEROED(documents->scope, zones, document_count(documents)));
        if (zone != 0)
            zones[i] = zone;
    }
    documents->source.zones = zones;
}

void find_vertices(const Model *model, const State *state, Documents *documents)
{
    TmScope *scope = documents->scope;
    TmVertices *vertices = &documents->vertices;
    TmCountedRows *counted;
    if (document_count(documents) > MOST_DOCUMENTS)
        raise_status(scope, tm_fail(scope, TM_TOO_LARGE, "At most %d documents can be held.",
                                    MOST_DOCUMENTS));
    require_ok(scope, TM_NEW(scope, counted, 1));
    *counted = (TmCountedRows){&documents->counts, &state->vocabulary};
    documents->source = tm_rows_of_counts(counted);
    assign_zones(model, documents);
    require_intact(model, scope, tm_find_vertices(scope, &documents->source, vertices));
    for (int32 i = 0; i < document_count(documents); i++) {
        CHECK_FOR_INTERRUPTS();
        Document *document = &documents->list.items[i];
        int32 place = vertices->of_document[i];
        int32 first = place != TM_NO_VERTEX ? tm_first_document(vertices, place) : i;
        document->has_own_counts =
            first != i && tm_string_compare(tm_packed_row(&documents->counts, i),
                                            tm_packed_row(&documents->counts, first)) != 0;
    }
}

static Numbering new_numbering(const Documents *documents)
{
    Numbering numbering;
    require_ok(documents->scope,
               TM_NEW(documents->scope, numbering.numbers, documents->vertices.count));
    require_ok(documents->scope,
               TM_NEW(documents->scope, numbering.places, documents->vertices.count));
    for (int32 place = 0; place < documents->vertices.count; place++)
        numbering.places[place] = place;
    return numbering;
}

void number_vertices(Model *model, Documents *documents, const TmCover *cover)
{
    Numbering numbering = documents->numbering = new_numbering(documents);
    require_ok(documents->scope, tm_order_by_stories(documents->scope, cover, numbering.places));
    for (int32 number = 0; number < documents->vertices.count; number++)
        numbering.numbers[numbering.places[number]] = number;
    for (int32 i = 0; i < document_count(documents); i++) {
        int32 place = documents->vertices.of_document[i];
        documents->list.items[i].vertex = place != TM_NO_VERTEX ? numbering.numbers[place] : place;
    }
    model->manifest.next_vertex = documents->vertices.count;
}

static void take_stored_numbers(Documents *documents)
{
    TmScope *scope = documents->scope;
    const TmVertices *vertices = &documents->vertices;
    Numbering numbering = documents->numbering = new_numbering(documents);
    uint64 *keys;
    require_ok(scope, TM_NEW(scope, keys, vertices->count));
    for (int32 place = 0; place < vertices->count; place++)
        keys[place] = numbering.numbers[place] =
            documents->list.items[tm_first_document(vertices, place)].vertex;
    require_ok(scope, tm_sort(scope, keys, numbering.places, vertices->count));
    tm_free(keys);
}

void make_rows(Documents *documents)
{
    TmScope *scope = documents->scope;
    TmCsr *by_vertex = &documents->vertex_rows;
    require_ok(scope, tm_vertex_rows(scope, &documents->source, &documents->vertices, by_vertex));
    require_ok(scope, TM_NEW(scope, documents->rows, document_count(documents)));
    for (int32 i = 0; i < document_count(documents); i++) {
        int32 vertex = documents->vertices.of_document[i];
        documents->rows[i] = vertex != TM_NO_VERTEX ? tm_csr_row(by_vertex, vertex) : (TmRow){0};
    }
}

void empty_rows(Documents *documents)
{
    memset(documents->rows, 0, sizeof *documents->rows * document_count(documents));
    tm_free(documents->vertex_rows.indices);
    tm_free(documents->vertex_rows.values);
    documents->vertex_rows = (TmCsr){0}; /* its starts are the vertices' */
}

static TmRow read_loaded_row(const void *rows, int32 row, TmRowRoom room)
{
    return ((const TmRow *)rows)[row];
}

Documents *load_documents_with_rows(const Model *model, const State *state)
{
    TmScope *scope = child_scope(state->scope);
    Documents *documents = load_documents_by_key(model, scope);
    load_rows(model, state->terms, documents);
    documents->source = (TmRowSource){documents->rows, document_count(documents),
                                      stored_term_count(state->terms), 0, read_loaded_row};
    for (int32 i = 0; i < document_count(documents); i++)
        documents->source.longest = Max(documents->source.longest, documents->rows[i].length);
    assign_zones(model, documents);
    require_ok(scope, tm_find_vertices(scope, &documents->source, &documents->vertices));
    for (int32 i = 0; i < document_count(documents); i++) {
        int32 place = documents->vertices.of_document[i];
        int32 first = place != TM_NO_VERTEX ? tm_first_document(&documents->vertices, place) : i;
        if (documents->list.items[i].vertex != documents->list.items[first].vertex)
            report_damage(model, "A stored vertex equals another.");
    }
    take_stored_numbers(documents);
    return documents;
}
