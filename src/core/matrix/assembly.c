/*
 * Runs are sorted by id, which groups them into documents. One pass over the documents counts
 * their distinct terms, which fixes where every row goes; a second writes the rows.
 *
 * Repeats are added from the smallest up, so that their sum does not depend on the order in which
 * they came.
 */
#include "core/matrix/assembly.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

#include "core/base/sort.h"
#include "core/base/team.h"
#include "core/matrix/cell_keys.h"

#define DOCUMENTS_PER_TASK 128
#define CELLS_PER_THREAD 200000
#define PREFETCH_DISTANCE 16

/* What one thread works in. */
typedef struct Workspace {
    int32_t *last_documents; /* for each term, the last document that had it, plus one */
    TM_LIST(uint64_t) keys;  /* of one row's cells */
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

static size_t term_count(const TmAssembly *assembly)
{
    return (size_t)tm_string_set_strings(&assembly->builder->terms)->count;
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
    for (int64_t document = task * DOCUMENTS_PER_TASK; document < end; document++) {
        TM_TRY(tm_check_stop(pass->assembly->scope));
        TM_TRY(pass->step(pass->assembly, &pass->assembly->workspaces[member], (int32_t)document));
    }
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
    bool is_one_run = assembly->first_runs[document + 1] == assembly->first_runs[document] + 1;
    if (assembly->repeats == TM_KEEP_REPEATS ||
        (is_one_run && !assembly->builder->runs_may_repeat_terms)) {
        assembly->starts[document + 1] = (int64_t)gathered_cells(assembly, document);
        return TM_OK;
    }
    if (space->last_documents == NULL)
        TM_TRY(TM_NEW_ZEROED(assembly->scope, space->last_documents, term_count(assembly)));
    int32_t *last_documents = space->last_documents;
    int64_t distinct = 0;
    for (int32_t i = assembly->first_runs[document]; i < assembly->first_runs[document + 1]; i++) {
        Cells cells = cells_of_run(assembly, i);
        for (const TmCell *cell = cells.items; cell < cells.items + cells.count; cell++) {
            distinct += last_documents[cell->term] != document + 1;
            last_documents[cell->term] = document + 1;
        }
    }
    assembly->starts[document + 1] = distinct;
    return TM_OK;
}

TmStatus tm_assembly_plan(TmScope *scope, const TmBuilder *builder, TmRepeats repeats,
                          TmAssembly **assembly, TmShape *shape)
{
    TmAssembly *plan;
    TM_TRY(TM_NEW(scope, plan, 1));
    *plan = (TmAssembly){.scope = scope, .builder = builder, .repeats = repeats};
    TM_TRY(group_runs(plan));
    TM_TRY(TM_NEW_ZEROED(scope, plan->workspaces, tm_scope_threads(scope)));
    TM_TRY(TM_NEW_ZEROED(scope, plan->starts, (size_t)plan->documents + 1));
    TM_TRY(for_each_document(plan, measure_row));
    for (int32_t document = 0; document < plan->documents; document++)
        plan->starts[document + 1] += plan->starts[document];

    const TmStrings *terms = tm_string_set_strings(&builder->terms);
    *shape = (TmShape){plan->documents, terms->count, plan->starts[plan->documents],
                       terms->starts[terms->count]};
    *assembly = plan;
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
        assembly->columns[order[column]] = column;
        sorted->starts[column + 1] =
            sorted->starts[column] + (uint32_t)tm_string_at(terms, order[column]).length;
    }
    for (int32_t column = 0; column < terms->count; column++) {
        TM_TRY(tm_check_stop(assembly->scope));
        int32_t later = column + TM_MIN(PREFETCH_DISTANCE, terms->count - 1 - column);
        __builtin_prefetch(tm_string_at(terms, order[later]).bytes);
        TmString term = tm_string_at(terms, order[column]);
        memcpy(sorted->bytes + sorted->starts[column], term.bytes, term.length);
    }
    return TM_OK;
}

static void make_keys(const TmAssembly *assembly, int32_t document, uint64_t *keys)
{
    for (int32_t i = assembly->first_runs[document]; i < assembly->first_runs[document + 1]; i++) {
        Cells cells = cells_of_run(assembly, i);
        for (const TmCell *cell = cells.items; cell < cells.items + cells.count; cell++)
            *keys++ = tm_cell_key(assembly->columns[cell->term], cell->value);
    }
}

/* Leaves one key for each column. */
static TmStatus add_repeats(const TmAssembly *assembly, int32_t document, uint64_t *keys,
                            size_t count)
{
    for (size_t next = 0, kept = 0; next < count;) {
        int32_t column = tm_key_column(keys[next]);
        double sum = 0;
        while (next < count && tm_key_column(keys[next]) == column)
            sum += tm_key_value(keys[next++]);
        if (sum > FLT_MAX)
            return tm_fail(assembly->scope, TM_BAD_INPUT,
                           "The values of a term in document %" PRId64
                           " add up to %g, which does not fit a real.",
                           doc_id_of(assembly, document), sum);
        keys[kept++] = tm_cell_key(column, (float)sum);
    }
    return TM_OK;
}

static TmStatus write_row(const TmAssembly *assembly, Workspace *space, int32_t document)
{
    const TmCsr *cells = &assembly->matrix->cells;
    int64_t start = assembly->starts[document];
    size_t count = gathered_cells(assembly, document);
    size_t length = (size_t)(assembly->starts[document + 1] - start);
    TM_TRY(TM_RESERVE(assembly->scope, space->keys, count));
    uint64_t *keys = space->keys.items;
    make_keys(assembly, document, keys);
    if (length == count) {
        TM_TRY(tm_sort_by_column(assembly->scope, keys, count, cells->columns));
    } else {
        TM_TRY(tm_sort(assembly->scope, keys, NULL, count));
        TM_TRY(add_repeats(assembly, document, keys, count));
    }
    tm_unpack_keys(keys, length, cells->indices + start, cells->values + start);
    assembly->matrix->doc_ids[document] = doc_id_of(assembly, document);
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
