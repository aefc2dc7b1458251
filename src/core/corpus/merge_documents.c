#include <stdlib.h>

#include "core/base/search.h"
#include "core/corpus/merge_state.h"

#define ITEMS_PER_STOP_CHECK 1024

typedef struct Document {
    const TmOpenPart *part;
    TmDocumentFacts facts;
    size_t cells;
    size_t marks;
    TmString body;
} Document;

typedef struct TmPackedDocuments {
    TmScope *scope;
    TmStringList keys;
    TM_LIST(Document) documents;
    int32_t *order;
    const int32_t *phrases;
    int32_t phrase_count;
    TmMarkRows marks;
    const TmCsr *counts;
} Unpacking;

static TmStatus list_documents(Unpacking *unpacking, const TmOpenPart *part, TmStringList *groups)
{
    TmScope *scope = unpacking->scope;
    TmUnpacker bytes = part->documents;
    size_t earlier_groups = (size_t)groups->strings.count, group_count = tm_unpack_count(&bytes);
    for (size_t i = 0; i < group_count; i++)
        TM_TRY(tm_string_list_append(groups, tm_unpack_string(&bytes)));
    for (size_t left = tm_unpack_count(&bytes); left > 0 && !bytes.has_failed; left--) {
        if (left % ITEMS_PER_STOP_CHECK == 0)
            TM_TRY(tm_check_stop(scope));
        Document document = {part};
        TM_TRY(tm_string_list_append(&unpacking->keys, tm_unpack_string(&bytes)));
        document.facts.time = (int64_t)tm_unpack_number(&bytes);
        document.facts.text_hash = (int64_t)tm_unpack_number(&bytes);
        uint64_t group = tm_unpack_number(&bytes);
        document.facts.group = group != 0 ? (int64_t)(earlier_groups + group) : 0;
        document.cells = tm_unpack_count(&bytes);
        document.marks = tm_unpack_count(&bytes);
        document.body = tm_unpack_string(&bytes);
        if (group > group_count || document.cells + document.marks > document.body.length)
            return tm_refuse_part(scope);
        TM_TRY(TM_APPEND(scope, unpacking->documents, document));
    }
    return bytes.has_failed || bytes.next < bytes.end ? tm_refuse_part(scope) : TM_OK;
}

static bool unpack_cells(TmUnpacker *body, const Document *document, int32_t *indices,
                         float *values)
{
    const TmOpenPart *part = document->part;
    TmUnpacker rest = *body; /* a copy stays in registers */
    uint64_t after_last = 0;
    for (size_t i = 0; i < document->cells; i++) {
        uint64_t step = tm_unpack_number(&rest);
        uint64_t count = step % 2 != 0 ? tm_unpack_number(&rest) : 1;
        after_last += step / 2;
        if (step < 2 || after_last > part->term_count || count == 0)
            return false;
        indices[i] = (int32_t)(after_last - 1);
        values[i] = (float)count;
    }
    *body = rest;
    /* Apart, so that the cache misses overlap. */
    for (size_t i = 0; i < document->cells; i++)
        indices[i] = part->numbers[indices[i]];
    return true;
}

static bool unpack_marks(TmUnpacker *body, const Unpacking *unpacking, const Document *document,
                         int32_t *marks)
{
    const TmOpenPart *part = document->part;
    for (size_t i = 0; i < document->marks; i++) {
        uint64_t mark = tm_unpack_number(body), number = mark / 2;
        bool negates = mark % 2 != 0;
        if (negates ? number >= part->term_count
                    : number >= (uint64_t)unpacking->phrase_count || unpacking->phrases[number] < 0)
            return false;
        marks[i] = negates ? tm_negation_mark(part->numbers[number]) : unpacking->phrases[number];
    }
    size_t negations = 0;
    while (negations < document->marks && marks[negations] < 0)
        negations++;
    if (negations > 1)
        qsort(marks, negations, sizeof *marks, tm_compare_int32);
    for (size_t i = 1; i < document->marks; i++)
        if (marks[i - 1] >= marks[i])
            return false;
    return !body->has_failed;
}

static TmStatus unpack_some(void *work, int64_t first, int64_t end)
{
    const Unpacking *unpacking = work;
    const TmCsr *counts = unpacking->counts;
    for (int64_t i = first; i < end; i++) {
        const Document *document = &unpacking->documents.items[unpacking->order[i]];
        TmUnpacker body = tm_unpacker(document->body);
        int64_t cell = counts->starts[i];
        int32_t *marks =
            unpacking->marks.marks.items + unpacking->marks.ends.items[i] - document->marks;
        if (!unpack_cells(&body, document, counts->indices + cell, counts->values + cell) ||
            !unpack_marks(&body, unpacking, document, marks))
            return tm_refuse_part(unpacking->scope);
    }
    return TM_OK;
}

static TmStatus lay_out(TmScope *lasting, const TmMerge *merge, const Unpacking *unpacking,
                        TmMergedDocuments *merged)
{
    int32_t count = unpacking->keys.strings.count;
    size_t marks = 0;
    for (int32_t i = 0; i < count; i++)
        marks += unpacking->documents.items[i].marks;
    TM_TRY(tm_string_list_init(merge->scope, &merged->keys));
    TM_TRY(TM_NEW(merge->scope, merged->facts, count));
    merged->counts = (TmCsr){count, merge->term_count};
    TM_TRY(TM_NEW_ZEROED(lasting, merged->counts.starts, (size_t)count + 1));
    TM_TRY(TM_RESERVE(lasting, merged->marks.ends, count + 1));
    TM_TRY(TM_RESERVE(lasting, merged->marks.marks, marks + 1));
    for (int32_t i = 0; i < count; i++) {
        const Document *document = &unpacking->documents.items[unpacking->order[i]];
        TM_TRY(tm_string_list_append(&merged->keys,
                                     tm_string_at(&unpacking->keys.strings, unpacking->order[i])));
        merged->facts[i] = document->facts;
        merged->counts.starts[i + 1] = merged->counts.starts[i] + (int64_t)document->cells;
        merged->marks.marks.count += document->marks;
        merged->marks.ends.items[merged->marks.ends.count++] = (int64_t)merged->marks.marks.count;
    }
    return tm_check_stop(lasting);
}

TmStatus tm_list_documents(TmScope *lasting, TmScope *scope, const TmMerge *merge,
                           TmMergedDocuments *merged, TmPackedDocuments **packed)
{
    TM_TRY(TM_NEW_ZEROED(scope, *packed, 1));
    Unpacking *unpacking = *packed;
    unpacking->scope = scope;
    *merged = (TmMergedDocuments){0};
    TM_TRY(tm_string_list_init(scope, &unpacking->keys));
    TM_TRY(tm_string_list_init(merge->scope, &merged->groups));
    for (size_t i = 0; i < merge->part_count; i++)
        TM_TRY(list_documents(unpacking, &merge->parts[i], &merged->groups));
    TM_TRY(tm_strings_order(scope, &unpacking->keys.strings, &unpacking->order));
    TM_TRY(lay_out(lasting, merge, unpacking, merged));
    unpacking->marks = merged->marks;
    return TM_OK;
}

TmStatus tm_unpack_documents(TmPackedDocuments *packed, const TmCsr *counts)
{
    packed->counts = counts;
    return tm_run_on_rows(packed->scope, counts->rows, tm_csr_cells(counts), unpack_some, packed);
}

TmStatus tm_merge_documents(TmScope *lasting, const TmMerge *merge, const int32_t *phrases,
                            int32_t phrase_count, TmMergedDocuments *merged)
{
    TM_SCRATCH(scratch, merge->scope);
    TmPackedDocuments *packed;
    TM_TRY(tm_list_documents(lasting, scratch, merge, merged, &packed));
    packed->phrases = phrases;
    packed->phrase_count = phrase_count;
    TM_TRY(tm_csr_allocate_cells(lasting, &merged->counts));
    return tm_unpack_documents(packed, &merged->counts);
}
