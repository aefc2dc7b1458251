#include "core/matrix/builder.h"

#include "core/base/sort.h"
#include "core/base/team.h"

#define CELLS_PER_TASK (1 << 18)

TmStatus tm_builder_init(TmScope *scope, TmBuilder *builder)
{
    *builder = (TmBuilder){.scope = scope};
    TM_TRY(TM_RESERVE(scope, builder->cells, 1));
    return tm_string_set_init(scope, &builder->terms);
}

TmStatus tm_builder_extend(TmBuilder *builder, int64_t doc_id, size_t count, TmCell **cells)
{
    size_t runs = builder->runs.count;
    TM_TRY(TM_RESERVE(builder->scope, builder->cells, builder->cells.count + count));
    *cells = builder->cells.items + builder->cells.count;
    if (runs == 0 || builder->runs.items[runs - 1].doc_id != doc_id) {
        if (runs == INT32_MAX)
            return tm_fail(builder->scope, TM_TOO_LARGE, "A matrix is made of at most %d rows.",
                           INT32_MAX);
        TM_TRY(TM_APPEND(builder->scope, builder->runs, (TmRun){.doc_id = doc_id}));
    } else {
        builder->runs_may_repeat_terms = true;
    }
    builder->cells.count += count;
    builder->runs.items[builder->runs.count - 1].end = builder->cells.count;
    return TM_OK;
}

TmStatus tm_builder_add_terms(TmBuilder *builder, int64_t doc_id, const TmString *terms,
                              size_t count)
{
    TM_SCRATCH(scratch, builder->scope);
    uint64_t *numbers;
    TM_TRY(TM_NEW(scratch, numbers, count));
    for (size_t i = 0; i < count; i++) {
        int32_t number;
        TM_TRY(tm_check_stop(scratch));
        TM_TRY(tm_string_set_add(&builder->terms, terms[i], &number));
        numbers[i] = (uint64_t)number;
    }
    TM_TRY(tm_sort(scratch, numbers, NULL, count));

    TmCell *cell;
    TM_TRY(tm_builder_extend(builder, doc_id, 0, &cell));
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && numbers[end] == numbers[first];)
            end++;
        TM_TRY(tm_builder_extend(builder, doc_id, 1, &cell));
        *cell = (TmCell){(int32_t)numbers[first], (float)(end - first)};
    }
    return TM_OK;
}

typedef struct Copy {
    const TmCsr *from;
    const int32_t *terms;
    TmCell *to;
} Copy;

static TmStatus copy_some_cells(void *work, int64_t first, int64_t end)
{
    const Copy *copy = work;
    for (int64_t cell = first; cell < end; cell++) {
        int32_t column = copy->from->indices[cell];
        copy->to[cell] =
            (TmCell){copy->terms != NULL ? copy->terms[column] : column, copy->from->values[cell]};
    }
    return TM_OK;
}

TmStatus tm_builder_add_rows(TmBuilder *builder, const int64_t *doc_ids, const TmCsr *rows,
                             const int32_t *terms)
{
    TmScope *scope = builder->scope;
    int64_t count = tm_csr_cells(rows);
    TM_TRY(TM_RESERVE(scope, builder->cells, builder->cells.count + (size_t)count));
    Copy copy = {rows, terms, builder->cells.items + builder->cells.count};
    for (int32_t row = 0; row < rows->rows; row++) {
        TmCell *cells;
        TM_TRY(tm_check_stop(scope));
        TM_TRY(
            tm_builder_extend(builder, doc_ids[row], (size_t)tm_csr_row(rows, row).length, &cells));
    }
    return tm_run_in_ranges(scope, count / CELLS_PER_TASK, count, CELLS_PER_TASK, copy_some_cells,
                            &copy);
}

TmStatus tm_builder_add_matrix(TmBuilder *builder, const TmMatrix *matrix)
{
    TM_SCRATCH(scratch, builder->scope);
    int32_t *terms;
    TM_TRY(TM_NEW(scratch, terms, matrix->terms.count));
    TM_TRY(tm_string_set_add_all(&builder->terms, &matrix->terms, terms));
    builder->runs_may_repeat_terms = true;
    return tm_builder_add_rows(builder, matrix->doc_ids, &matrix->cells, terms);
}
