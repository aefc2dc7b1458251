#include "core/corpus/count_parts.h"

#include "core/base/integer_keys.h"

static bool has_every_term(const void *builder, int32_t term)
{
    return true;
}

static TmStatus take_rows(TmScope *scope, void *owner, int32_t first, TmCsr *counts)
{
    const TmBuilder *builder = owner;
    const TmRun *rows = builder->runs.items + first;
    size_t start = first > 0 ? rows[-1].end : 0;
    int32_t count = 1;
    while ((size_t)first + count < builder->runs.count &&
           rows[count].end - start <= TM_CELLS_PER_RUN)
        count++;
    size_t cells = rows[count - 1].end - start;
    TM_TRY(tm_csr_allocate(scope, count, tm_string_set_strings(&builder->terms)->count,
                           (int64_t)cells, counts));
    for (int32_t row = 0; row < count; row++)
        counts->starts[row + 1] = (int64_t)(rows[row].end - start);
    for (size_t cell = 0; cell < cells; cell++) {
        counts->indices[cell] = builder->cells.items[start + cell].term;
        counts->values[cell] = builder->cells.items[start + cell].value;
    }
    return TM_OK;
}

TmStatus tm_pack_counts(TmScope *scope, const TmBuilder *builder, TmString *part)
{
    TM_SCRATCH(scratch, scope);
    int32_t rows = (int32_t)builder->runs.count;
    TmStringList keys;
    TmMarkRows marks = {0};
    TmDocumentFacts *facts;
    TM_TRY(tm_string_list_init(scratch, &keys));
    TM_TRY(TM_NEW_ZEROED(scratch, facts, rows));
    TM_TRY(TM_NEW_ZEROED(scratch, marks.ends.items, rows));
    for (int32_t row = 0; row < rows; row++) {
        TmIntegerKey storage;
        TM_TRY(tm_check_stop(scope));
        TM_TRY(tm_string_list_append(&keys,
                                     tm_integer_key(builder->runs.items[row].doc_id, &storage)));
    }
    TmPartContents contents = {.terms = *tm_string_set_strings(&builder->terms),
                               .keys = keys.strings,
                               .facts = facts,
                               .counts = {(void *)builder, has_every_term, take_rows},
                               .marks = &marks};
    return tm_pack_part(scope, &contents, part);
}

TmStatus tm_merge_counts(TmScope *scope, const TmString *parts, size_t count,
                         TmMergedCounts *merged)
{
    TmMerge *merge;
    TmMergedTerms terms;
    TmMergedDocuments documents;
    TM_TRY(tm_merge_terms(scope, scope, parts, count, &merge, &terms));
    TmMatrix *matrix = &merged->matrix;
    TM_TRY(tm_list_documents(scope, scope, merge, &documents, &merged->cells));
    *matrix = (TmMatrix){.terms = terms.terms.strings, .cells = documents.counts};
    TM_TRY(TM_NEW(scope, matrix->doc_ids, documents.counts.rows));
    merged->repeats_ids = false;
    for (int32_t row = 0; row < documents.counts.rows; row++) {
        matrix->doc_ids[row] = tm_key_integer(tm_string_at(&documents.keys.strings, row));
        merged->repeats_ids |= row > 0 && matrix->doc_ids[row] == matrix->doc_ids[row - 1];
    }
    return TM_OK;
}
