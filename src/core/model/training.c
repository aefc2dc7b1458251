#include "core/model/training.h"

#include <math.h>

#include "core/base/hash.h"
#include "core/base/sort.h"
#include "core/corpus/near_duplicates.h"
#include "core/text/ascii.h"

#define MAX_COLUMNS 100000
#define FEWEST_USEFUL_COLUMNS 10
/* That a term must be in, unless the corpus is small. */
#define FEWEST_DOCS 5
#define FEWEST_SHORT_DOCS 3
#define SHORT_TEXT_TERMS 25
/* Among more terms than this, "not working" would only gather documents from all themes. */
#define MOST_COLUMNS_WITH_NEGATIONS 300

/* Keeps about twice a sample of the lowest, unless that leaves too few. Returns how many. */
static int32_t drop_high_lots(uint64_t *lots, int32_t *numbers, int32_t count)
{
    uint64_t bound = UINT64_MAX / (uint64_t)TM_MAX(count / (2 * TM_SAMPLE_SIZE), 1);
    int32_t kept = 0;
    for (int32_t i = 0; i < count; i++)
        kept += lots[i] <= bound;
    if (kept < TM_SAMPLE_SIZE)
        return count;
    for (int32_t i = 0, next = 0; next < kept; i++) {
        lots[next] = lots[i];
        numbers[next] = numbers[i];
        next += lots[i] <= bound;
    }
    return kept;
}

/* Of the rows that stay, finds the TM_SAMPLE_SIZE whose keys have the lowest hashes. */
static TmStatus draw_sample(TmScope *scope, const TmCandidates *candidates, const bool *stays,
                            bool *is_drawn)
{
    uint64_t *lots;
    int32_t *numbers, count = 0;
    TM_TRY(TM_NEW(scope, lots, candidates->count));
    TM_TRY(TM_NEW(scope, numbers, candidates->count));
    for (int32_t i = 0; i < candidates->count; i++) {
        TmString key = candidates->keys[i];
        lots[count] = tm_hash_word(tm_hash_bytes(key.bytes, key.length), 0);
        numbers[count] = i;
        count += stays[i];
    }
    if (count > TM_SAMPLE_SIZE)
        TM_TRY(tm_sort(scope, lots, numbers, (size_t)drop_high_lots(lots, numbers, count)));
    for (int32_t i = 0; i < TM_MIN(count, TM_SAMPLE_SIZE); i++)
        is_drawn[numbers[i]] = true;
    return TM_OK;
}

static void choose(const TmCandidates *candidates, int32_t number, TmCandidates *chosen)
{
    chosen->rows[chosen->count] = candidates->rows[number];
    chosen->keys[chosen->count] = candidates->keys[number];
    chosen->copies[chosen->count++] = candidates->copies[number];
}

TmStatus tm_draw_training_set(TmScope *scope, const TmCandidates *candidates, bool is_smoothed,
                              TmTrainingSet *set)
{
    TM_SCRATCH(scratch, scope);
    int32_t most = is_smoothed ? TM_MIN(candidates->count, TM_SAMPLE_SIZE) : candidates->count;
    bool *stays, *is_drawn;
    TM_TRY(tm_choose_among_near_duplicates(scratch, candidates->rows, candidates->count, &stays));
    TM_TRY(TM_NEW_ZEROED(scratch, is_drawn, candidates->count));
    TM_TRY(draw_sample(scratch, candidates, stays, is_drawn));

    *set = (TmTrainingSet){is_smoothed};
    TM_TRY(TM_NEW(scope, set->chosen.rows, most));
    TM_TRY(TM_NEW(scope, set->chosen.keys, most));
    TM_TRY(TM_NEW(scope, set->chosen.copies, most));
    TM_TRY(TM_NEW(scope, set->main_topics, TM_MIN(most, TM_SAMPLE_SIZE)));
    for (int32_t i = 0; i < candidates->count; i++)
        if (is_drawn[i])
            choose(candidates, i, &set->chosen);
    set->sample_size = set->embeddings.rows = set->chosen.count;
    for (int32_t i = 0; !is_smoothed && i < candidates->count; i++)
        if (stays[i] && !is_drawn[i])
            choose(candidates, i, &set->chosen);
    return TM_OK;
}

/* Such as "48ms" or a time stamp, but not "3d" or "2fa". */
static bool is_a_measurement(TmString term)
{
    int digits = 0;
    for (size_t i = 0; i < term.length && (i == 0 || digits > 0); i++)
        digits += tm_is_ascii_digit(term.bytes[i]);
    return digits >= 2;
}

typedef struct Terms {
    int32_t count;
    int32_t docs;             /* of the training set */
    int32_t *doc_counts;      /* likewise */
    int32_t *with_duplicates; /* all documents that have the term */
    bool *tells;              /* whether it could tell a theme */
} Terms;

static TmStatus survey_terms(TmScope *scope, const TmVocabulary *vocabulary,
                             const TmCandidates *all, const TmCandidates *chosen, Terms *terms)
{
    int32_t all_docs = 0;
    *terms = (Terms){.count = tm_described_terms(vocabulary), .docs = chosen->count};
    for (int32_t row = 0; row < all->count; row++)
        all_docs += all->copies[row];
    TM_TRY(tm_count_copies_by_column(scope, all->rows, all->copies, all->count, terms->count,
                                     &terms->with_duplicates));
    TM_TRY(tm_count_rows_by_column(scope, chosen->rows, terms->docs, terms->count,
                                   &terms->doc_counts));
    TM_TRY(TM_NEW(scope, terms->tells, terms->count));
    for (int32_t term = 0; term < terms->count; term++) {
        /* Code is no column even where there are few others. */
        if (terms->doc_counts[term] > 0 && tm_kind_of_term(vocabulary, term) == TM_CODE_TERM)
            terms->doc_counts[term] = 0;
        bool is_ubiquitous = terms->doc_counts[term] > terms->docs / 2 &&
                             terms->with_duplicates[term] > all_docs / 2;
        terms->tells[term] =
            !is_ubiquitous && !is_a_measurement(tm_term_spelling(vocabulary, term));
    }
    return TM_OK;
}

static void leave_out_negations(const TmVocabulary *vocabulary, TmTopics *topics)
{
    int32_t kept = 0;
    for (int32_t column = 0; column < topics->column_count; column++)
        if (tm_kind_of_term(vocabulary, topics->terms[column]) != TM_NEGATED_TERM)
            topics->terms[kept++] = topics->terms[column];
    topics->column_count = kept;
}

static void take_terms(const Terms *terms, int32_t fewest_docs, bool takes_any, TmTopics *topics)
{
    topics->column_count = 0;
    for (int32_t term = 0; term < terms->count; term++)
        if (terms->doc_counts[term] >= fewest_docs && terms->with_duplicates[term] > 1 &&
            (takes_any || terms->tells[term]))
            topics->terms[topics->column_count++] = term;
}

/* Short texts have no terms to spare, and a rare one may be all that links two of them. */
static bool needs_rare_terms(const TmTrainingSet *set)
{
    int64_t cells = 0;
    for (int32_t row = 0; row < set->chosen.count; row++)
        cells += set->chosen.rows[row].length;
    return set->is_smoothed && cells < (int64_t)SHORT_TEXT_TERMS * set->chosen.count;
}

TmStatus tm_choose_columns(TmScope *scope, const TmVocabulary *vocabulary,
                           const TmCandidates *candidates, const TmTrainingSet *set,
                           TmTopics *topics)
{
    TM_SCRATCH(scratch, scope);
    Terms terms;
    *topics = (TmTopics){0};
    TM_TRY(survey_terms(scratch, vocabulary, candidates, &set->chosen, &terms));
    TM_TRY(TM_NEW(scope, topics->terms, terms.count));
    int32_t fewest_docs =
        TM_MIN(2 + terms.docs / 200, needs_rare_terms(set) ? FEWEST_SHORT_DOCS : FEWEST_DOCS);
    do {
        take_terms(&terms, fewest_docs, false, topics);
        fewest_docs += 1 + fewest_docs / 8;
    } while (topics->column_count > MAX_COLUMNS);

    if (topics->column_count > MOST_COLUMNS_WITH_NEGATIONS)
        leave_out_negations(vocabulary, topics);

    /* A handful of documents, or of words, has none to spare. */
    if (topics->column_count < FEWEST_USEFUL_COLUMNS)
        take_terms(&terms, 1, true, topics);
    topics->column_count = TM_MIN(topics->column_count, MAX_COLUMNS);
    return tm_topics_index(scope, topics);
}

static TmStatus median_length(TmScope *scope, const TmCsr *matrix, double *median)
{
    TM_SCRATCH(scratch, scope);
    uint64_t *lengths;
    TM_TRY(TM_NEW(scratch, lengths, matrix->rows));
    for (int32_t row = 0; row < matrix->rows; row++)
        lengths[row] = (uint64_t)tm_csr_row(matrix, row).length;
    TM_TRY(tm_sort(scratch, lengths, NULL, (size_t)matrix->rows));
    *median = (double)TM_MAX(lengths[matrix->rows / 2], 1);
    return TM_OK;
}

typedef struct RowWeighing {
    const TmCsr *matrix;
    double median_length;
    double *totals; /* by column */
    double total_crowding;
} RowWeighing;

static TmStatus weigh_some_rows(void *work, int64_t first, int64_t end)
{
    const RowWeighing *weighing = work;
    const TmCsr *matrix = weighing->matrix;
    for (int64_t i = first; i < end; i++) {
        TmRow row = tm_csr_row(matrix, (int32_t)i);
        double crowding = 0; /* the sum of its cosines with all rows */
        for (int32_t cell = 0; cell < row.length; cell++)
            crowding += row.values[cell] * weighing->totals[row.indices[cell]];
        float weight = (float)sqrt(fmin(row.length / weighing->median_length, 1) /
                                   fmax(crowding * matrix->rows / weighing->total_crowding, 1));
        for (int64_t cell = matrix->starts[i]; cell < matrix->starts[i + 1]; cell++)
            matrix->values[cell] *= weight;
    }
    return TM_OK;
}

TmStatus tm_weigh_training_rows(TmScope *scope, TmCsr *matrix)
{
    TM_SCRATCH(scratch, scope);
    RowWeighing weighing = {matrix};
    if (tm_csr_cells(matrix) == 0)
        return TM_OK;
    TM_TRY(median_length(scratch, matrix, &weighing.median_length));
    TM_TRY(TM_NEW_ZEROED(scratch, weighing.totals, matrix->columns));
    for (int32_t row = 0; row < matrix->rows; row++) {
        TM_TRY(tm_check_stop(scope));
        for (int64_t cell = matrix->starts[row]; cell < matrix->starts[row + 1]; cell++)
            weighing.totals[matrix->indices[cell]] += matrix->values[cell];
    }
    for (int32_t column = 0; column < matrix->columns; column++)
        weighing.total_crowding += weighing.totals[column] * weighing.totals[column];
    return tm_run_on_rows(scope, matrix->rows, tm_csr_cells(matrix), weigh_some_rows, &weighing);
}
