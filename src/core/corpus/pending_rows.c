#include "core/corpus/pending_rows.h"

/* It begins with the numbers of its rows and its cells. */
static TmStatus add_run(TmScope *scope, TmPendingRows *rows, const TmCsr *counts, int32_t first,
                        int32_t end)
{
    int64_t cells = counts->starts[end] - counts->starts[first];
    char *run;
    TM_TRY(TM_NEW(scope, run, (cells + end - first + 2) * TM_MAX_PART_CELL_BYTES));
    char *next = tm_pack_number(tm_pack_number(run, (uint64_t)(end - first)), (uint64_t)cells);
    bool *has_term = rows->has_term.items;
    for (int32_t number = first; number < end; number++) {
        TmRow row = tm_csr_row(counts, number);
        next = tm_pack_number(next, (uint64_t)row.length);
        for (int32_t i = 0; i < row.length; i++) {
            has_term[row.indices[i]] = true;
            next = tm_pack_part_cell(next, row.indices[i], row.values[i]);
        }
    }
    size_t length = (size_t)(next - run);
    TM_TRY(TM_RESIZE(scope, run, length));
    return TM_APPEND(scope, rows->runs, (TmString){run, length});
}

TmStatus tm_add_pending_rows(TmScope *scope, TmPendingRows *rows, const TmCsr *counts)
{
    while (rows->has_term.count < (size_t)counts->columns)
        TM_TRY(TM_APPEND(scope, rows->has_term, false));
    for (int32_t first = 0, end = 0; first < counts->rows; first = end) {
        TM_TRY(tm_check_stop(scope));
        while (end < counts->rows && counts->starts[end] - counts->starts[first] < TM_CELLS_PER_RUN)
            end++;
        TM_TRY(add_run(scope, rows, counts, first, end));
    }
    return TM_OK;
}

static bool has_term(const void *owner, int32_t term)
{
    const TmPendingRows *rows = owner;
    return (size_t)term < rows->has_term.count && rows->has_term.items[term];
}

static TmStatus take_run(TmScope *scope, void *owner, int32_t first, TmCsr *counts)
{
    TmPendingRows *pending = owner;
    TmString run = pending->runs.items[pending->taken++];
    TmUnpacker rest = tm_unpacker(run);
    int32_t rows = (int32_t)tm_unpack_number(&rest);
    int64_t cells = (int64_t)tm_unpack_number(&rest);
    TM_TRY(tm_csr_allocate(scope, rows, (int32_t)pending->has_term.count, cells, counts));
    for (int64_t row = 0, cell = 0; row < rows; counts->starts[++row] = cell) {
        for (uint64_t left = tm_unpack_number(&rest); left > 0; left--, cell++) {
            uint64_t code = tm_unpack_number(&rest);
            counts->indices[cell] = (int32_t)(code / 2);
            counts->values[cell] = code % 2 != 0 ? (float)tm_unpack_number(&rest) : 1;
        }
    }
    tm_free((char *)run.bytes);
    return TM_OK;
}

TmCountRuns tm_pending_runs(TmPendingRows *rows)
{
    return (TmCountRuns){rows, has_term, take_run};
}
