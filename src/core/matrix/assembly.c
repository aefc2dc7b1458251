/*
 * Runs are sorted by id, which groups them into documents. One pass over the documents counts
 * their distinct terms, which fixes where every row goes; a second sorts each row and writes it.
 * Repeated values are added from the smallest up, so their sum does not depend on their order.
 */
#include "core/matrix/assembly.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

#include "core/base/sort.h"
#include "core/base/team.h"

#define DOCUMENTS_PER_TASK 128
#define CELLS_PER_THREAD 200000

/* What one thread works in. */
typedef struct Workspace {
    int32_t *last_documents; /* for each term, the last document that had it, plus one */
    TM_LIST(uint64_t) keys;
    TM_LIST(int32_t) value_bits;
} Workspace;

struct TmAssembly {
    TmScope *scope;
    const TmBuilder *builder;
    TmRepeats repeats;
    int32_t documents;
    int32_t *run_order;
    int32_t *first_runs; /* for each document and one more, a place in run_order */
    int64_t *starts;
    int32_t *columns; /* of each of the builder's terms */
    Workspace *workspaces;
    const TmMatrix *matrix;
};

typedef struct Cells {
    const TmCell *items;
    size_t count;
} Cells;

static Cells cells_of_run(const TmAssembly *assembly, int32_t place)
{
    const TmBuilder *builder = assembly->builder;
    int32_t run = assembly->run_order[place];
    size_t start = run > 0 ? builder->runs.items[run - 1].end : 0;
    return (Cells){builder->cells.items + start, builder->runs.items[run].end - start};
}

static size_t gathered_cells(const TmAssembly *assembly, int32_t document)
{
    size_t count = 0;
    for (int32_t i = assembly->first_runs[document]; i < assembly->first_runs[document + 1]; i++)
        count += cells_of_run(assembly, i).count;
    return count;
}

static int64_t doc_id_of(const TmAssembly *assembly, int32_t document)
{
    return assembly->builder->runs.items[assembly->run_order[assembly->first_runs[document]]]
        .doc_id;
}

typedef TmStatus (*DocumentStep)(const TmAssembly *assembly, Workspace *space, int32_t document);

typedef struct Pass {
    const TmAssembly *assembly;
    DocumentStep step;
} Pass;

static TmStatus run_task(void *work, int64_t task, int member)
{
    const Pass *pass = work;
    int64_t end = TM_MIN((task + 1) * DOCUMENTS_PER_TASK, pass->assembly->documents);
    for (int64_t document = task * DOCUMENTS_PER_TASK; document < end; document++)
        TM_TRY(pass->step(pass->assembly, &pass->assembly->workspaces[member], (int32_t)document));
    return TM_OK;
}

static TmStatus for_each_document(const TmAssembly *assembly, DocumentStep step)
{
    Pass pass = {assembly, step};
    int64_t tasks = ((int64_t)assembly->documents + DOCUMENTS_PER_TASK - 1) / DOCUMENTS_PER_TASK;
    TM_TEAM(team, assembly->scope, (int64_t)(assembly->builder->cells.count / CELLS_PER_THREAD));
    return tm_team_run(team, tasks, run_task, &pass);
}

static TmStatus group_runs(TmAssembly *assembly)
{
    TM_SCRATCH(scratch, assembly->scope);
    const TmRun *runs = assembly->builder->runs.items;
    int32_t count = (int32_t)assembly->builder->runs.count;
    uint64_t *ids;
    TM_TRY(TM_NEW(scratch, ids, count));
    TM_TRY(TM_NEW(assembly->scope, assembly->run_order, count));
    TM_TRY(TM_NEW(assembly->scope, assembly->first_runs, (size_t)count + 1));
    for (int32_t run = 0; run < count; run++) {
        ids[run] = (uint64_t)runs[run].doc_id - (uint64_t)INT64_MIN;
        assembly->run_order[run] = run;
    }
    TM_TRY(tm_sort(scratch, ids, assembly->run_order, (size_t)count));
    for (int32_t place = 0; place < count; place++)
        if (place == 0 || ids[place] != ids[place - 1])
            assembly->first_runs[assembly->documents++] = place;
    assembly->first_runs[assembly->documents] = count;
    return TM_OK;
}

/* Leaves the length of the document's row in starts[document + 1]. */
static TmStatus measure_row(const TmAssembly *assembly, Workspace *space, int32_t document)
{
    if (assembly->repeats == TM_KEEP_REPEATS) {
        assembly->starts[document + 1] = (int64_t)gathered_cells(assembly, document);
        return TM_OK;
    }
    if (space->last_documents == NULL)
        TM_TRY(TM_NEW_ZEROED(assembly->scope, space->last_documents,
                             tm_string_set_strings(&assembly->builder->terms)->count));
    int32_t *last_documents = space->last_documents;
    int64_t length = 0;
    for (int32_t i = assembly->first_runs[document]; i < assembly->first_runs[document + 1]; i++) {
        Cells cells = cells_of_run(assembly, i);
        for (const TmCell *cell = cells.items; cell < cells.items + cells.count; cell++) {
            length += last_documents[cell->term] != document + 1;
            last_documents[cell->term] = document + 1;
        }
    }
    assembly->starts[document + 1] = length;
    return TM_OK;
}

TmStatus tm_assembly_plan(TmScope *scope, const TmBuilder *builder, TmRepeats repeats,
                          TmAssembly **result, TmShape *shape)
{
    TmAssembly *assembly;
    TM_TRY(TM_NEW(scope, assembly, 1));
    *assembly = (TmAssembly){.scope = scope, .builder = builder, .repeats = repeats};
    TM_TRY(group_runs(assembly));
    TM_TRY(TM_NEW_ZEROED(scope, assembly->workspaces, tm_scope_threads(scope)));
    TM_TRY(TM_NEW_ZEROED(scope, assembly->starts, (size_t)assembly->documents + 1));
    TM_TRY(for_each_document(assembly, measure_row));
    for (int32_t document = 0; document < assembly->documents; document++)
        assembly->starts[document + 1] += assembly->starts[document];

    const TmStrings *terms = tm_string_set_strings(&builder->terms);
    *shape = (TmShape){assembly->documents, terms->count, assembly->starts[assembly->documents],
                       terms->starts[terms->count]};
    *result = assembly;
    return TM_OK;
}

static TmStatus write_terms(TmAssembly *assembly, const TmStrings *sorted)
{
    const TmStrings *terms = tm_string_set_strings(&assembly->builder->terms);
    int32_t *order;
    TM_TRY(tm_strings_order(assembly->scope, terms, &order));
    TM_TRY(TM_NEW(assembly->scope, assembly->columns, terms->count));
    sorted->starts[0] = 0;
    for (int32_t column = 0; column < terms->count; column++) {
        TmString term = tm_string_at(terms, order[column]);
        memcpy(sorted->bytes + sorted->starts[column], term.bytes, term.length);
        sorted->starts[column + 1] = sorted->starts[column] + (uint32_t)term.length;
        assembly->columns[order[column]] = column;
    }
    return TM_OK;
}

/* A key has the column above the value's bits, which rise with the value, or above zeros. */
static TmStatus sort_row(const TmAssembly *assembly, Workspace *space, int32_t document,
                         size_t count, bool by_value)
{
    TM_TRY(TM_RESERVE(assembly->scope, space->keys, count));
    TM_TRY(TM_RESERVE(assembly->scope, space->value_bits, count));
    uint64_t *key = space->keys.items, previous = 0;
    int32_t *bits = space->value_bits.items;
    bool sorted = true;
    for (int32_t i = assembly->first_runs[document]; i < assembly->first_runs[document + 1]; i++) {
        Cells cells = cells_of_run(assembly, i);
        for (const TmCell *cell = cells.items; cell < cells.items + cells.count; cell++, bits++) {
            memcpy(bits, &cell->value, sizeof *bits);
            *key = (uint64_t)assembly->columns[cell->term] << 32 | (by_value ? (uint32_t)*bits : 0);
            sorted &= previous <= *key;
            previous = *key++;
        }
    }
    return sorted ? TM_OK
                  : tm_sort(assembly->scope, space->keys.items, space->value_bits.items, count);
}

static TmStatus add_repeats(const TmAssembly *assembly, const Workspace *space, int32_t document,
                            size_t count)
{
    const TmCsr *cells = &assembly->matrix->cells;
    int64_t cell = assembly->starts[document];
    for (size_t i = 0; i < count; cell++) {
        uint64_t column = space->keys.items[i] >> 32;
        double sum = 0;
        for (; i < count && space->keys.items[i] >> 32 == column; i++) {
            float value;
            memcpy(&value, &space->value_bits.items[i], sizeof value);
            sum += value;
        }
        if (sum > FLT_MAX)
            return tm_fail(assembly->scope, TM_BAD_INPUT,
                           "The values of a term in document %" PRId64
                           " add up to %g, which does not fit a real.",
                           doc_id_of(assembly, document), sum);
        cells->indices[cell] = (int32_t)column;
        cells->values[cell] = (float)sum;
    }
    return TM_OK;
}

static TmStatus write_row(const TmAssembly *assembly, Workspace *space, int32_t document)
{
    const TmMatrix *matrix = assembly->matrix;
    int64_t start = assembly->starts[document];
    size_t count = gathered_cells(assembly, document);
    matrix->doc_ids[document] = doc_id_of(assembly, document);
    if (count == 0)
        return TM_OK;

    bool shrinks = (int64_t)count > assembly->starts[document + 1] - start;
    TM_TRY(sort_row(assembly, space, document, count, shrinks));
    if (shrinks)
        return add_repeats(assembly, space, document, count);
    for (size_t i = 0; i < count; i++)
        matrix->cells.indices[start + (int64_t)i] = (int32_t)(space->keys.items[i] >> 32);
    memcpy(matrix->cells.values + start, space->value_bits.items, count * sizeof(float));
    return TM_OK;
}

TmStatus tm_assembly_write(TmAssembly *assembly, const TmMatrix *matrix)
{
    assembly->matrix = matrix;
    memcpy(matrix->cells.starts, assembly->starts,
           ((size_t)assembly->documents + 1) * sizeof *assembly->starts);
    TM_TRY(write_terms(assembly, &matrix->terms));
    return for_each_document(assembly, write_row);
}
