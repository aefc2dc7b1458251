/*
 * Runs are sorted by id, which groups them into documents. One pass over the documents counts
 * their distinct terms, which fixes where every row goes; a second writes the rows.
 *
 * A row without repeats is put in order by marking its columns in a bitmap and reading them back,
 * which is faster than sorting. Any other row is sorted by column and value, so that repeats are
 * added from the smallest up and their sum does not depend on the order in which they came.
 */
#include "core/matrix/assembly.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

#include "core/base/sort.h"
#include "core/base/team.h"

#define DOCUMENTS_PER_TASK 128
#define CELLS_PER_THREAD 200000
#define WORD_BITS 64

/* What one thread works in. */
typedef struct Workspace {
    int32_t *last_documents; /* for each term, the last document that had it, plus one */
    uint64_t *column_marks;  /* a bit for each column; all clear between rows */
    uint64_t *word_marks;    /* a bit for each word of column_marks */
    float *column_values;
    TM_LIST(uint64_t) keys;
} Workspace;

struct TmAssembly {
    TmScope *scope;
    const TmBuilder *builder;
    TmRepeats repeats;
    int32_t documents;
    int32_t *run_order;
    int32_t *first_runs; /* for each document and one more, a place in run_order */
    int64_t *starts;
    bool *has_repeats;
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
    if (space->last_documents == NULL)
        TM_TRY(TM_NEW_ZEROED(assembly->scope, space->last_documents, term_count(assembly)));
    int32_t *last_documents = space->last_documents;
    int64_t distinct = 0, all = (int64_t)gathered_cells(assembly, document);
    for (int32_t i = assembly->first_runs[document]; i < assembly->first_runs[document + 1]; i++) {
        Cells cells = cells_of_run(assembly, i);
        for (const TmCell *cell = cells.items; cell < cells.items + cells.count; cell++) {
            distinct += last_documents[cell->term] != document + 1;
            last_documents[cell->term] = document + 1;
        }
    }
    assembly->has_repeats[document] = distinct < all;
    assembly->starts[document + 1] = assembly->repeats == TM_KEEP_REPEATS ? all : distinct;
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
    TM_TRY(TM_NEW(scope, assembly->has_repeats, assembly->documents));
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

static void mark_columns(const TmAssembly *assembly, const Workspace *space, Cells cells)
{
    for (const TmCell *cell = cells.items; cell < cells.items + cells.count; cell++) {
        uint32_t column = (uint32_t)assembly->columns[cell->term], word = column / WORD_BITS;
        space->column_values[column] = cell->value;
        space->column_marks[word] |= UINT64_C(1) << (column % WORD_BITS);
        space->word_marks[word / WORD_BITS] |= UINT64_C(1) << (word % WORD_BITS);
    }
}

/* Clears the lowest mark of a word that has one, and returns its place in the bitmap. */
static size_t take_mark(uint64_t *marks, size_t word)
{
    size_t place = word * WORD_BITS + (size_t)__builtin_ctzll(marks[word]);
    marks[word] &= marks[word] - 1;
    return place;
}

static TmStatus write_distinct_cells(const TmAssembly *assembly, Workspace *space, int32_t document)
{
    if (space->column_values == NULL) {
        size_t words = term_count(assembly) / WORD_BITS + 1;
        TM_TRY(TM_NEW_ZEROED(assembly->scope, space->column_marks, words));
        TM_TRY(TM_NEW_ZEROED(assembly->scope, space->word_marks, words / WORD_BITS + 1));
        TM_TRY(TM_NEW(assembly->scope, space->column_values, term_count(assembly)));
    }
    for (int32_t i = assembly->first_runs[document]; i < assembly->first_runs[document + 1]; i++)
        mark_columns(assembly, space, cells_of_run(assembly, i));

    const TmCsr *cells = &assembly->matrix->cells;
    int64_t cell = assembly->starts[document], end = assembly->starts[document + 1];
    for (size_t top = 0; cell < end; top++) {
        while (space->word_marks[top] != 0) {
            size_t word = take_mark(space->word_marks, top);
            do {
                size_t column = take_mark(space->column_marks, word);
                cells->indices[cell] = (int32_t)column;
                cells->values[cell++] = space->column_values[column];
            } while (space->column_marks[word] != 0);
        }
    }
    return TM_OK;
}

/* Positive floats are in the order of their bits. */
typedef union Value {
    float real;
    uint32_t bits;
} Value;

/* A key is a column above the bits of a value. */
static TmStatus sort_cells(const TmAssembly *assembly, Workspace *space, int32_t document)
{
    space->keys.count = gathered_cells(assembly, document);
    TM_TRY(TM_RESERVE(assembly->scope, space->keys, space->keys.count));
    uint64_t *key = space->keys.items;
    for (int32_t i = assembly->first_runs[document]; i < assembly->first_runs[document + 1]; i++) {
        Cells cells = cells_of_run(assembly, i);
        for (const TmCell *cell = cells.items; cell < cells.items + cells.count; cell++)
            *key++ = (uint64_t)assembly->columns[cell->term] << 32 | (Value){cell->value}.bits;
    }
    return tm_sort(assembly->scope, space->keys.items, NULL, space->keys.count);
}

static TmStatus write_repeated_cells(const TmAssembly *assembly, Workspace *space, int32_t document)
{
    TM_TRY(sort_cells(assembly, space, document));
    const TmCsr *cells = &assembly->matrix->cells;
    const uint64_t *key = space->keys.items, *end = key + space->keys.count;
    for (int64_t cell = assembly->starts[document]; key < end; cell++) {
        uint64_t column = *key >> 32;
        double sum = 0;
        do
            sum += (Value){.bits = (uint32_t)*key++}.real;
        while (assembly->repeats == TM_ADD_REPEATS && key < end && *key >> 32 == column);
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
    assembly->matrix->doc_ids[document] = doc_id_of(assembly, document);
    return assembly->has_repeats[document] ? write_repeated_cells(assembly, space, document)
                                           : write_distinct_cells(assembly, space, document);
}

TmStatus tm_assembly_write(TmAssembly *assembly, const TmMatrix *matrix)
{
    assembly->matrix = matrix;
    memcpy(matrix->cells.starts, assembly->starts,
           ((size_t)assembly->documents + 1) * sizeof *assembly->starts);
    TM_TRY(write_terms(assembly, &matrix->terms));
    return for_each_document(assembly, write_row);
}
