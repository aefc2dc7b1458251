#include "core/model/topics.h"

#include <math.h>
#include <string.h>

#include "core/base/sort.h"
#include "core/model/floods.h"
#include "core/text/ascii.h"

#define MAX_COLUMNS 100000
#define FEWEST_USEFUL_COLUMNS 10
#define SAME_TOPIC_COSINE 0.5F

int32_t tm_default_topic_count(int64_t documents)
{
    return (int32_t)fmin(fmax(round(cbrt((double)documents)), 2), 50);
}

/* Such as "48ms" or a time stamp, but not "3d" or "2fa". */
static bool is_a_measurement(TmString term)
{
    int digits = 0;
    for (size_t i = 0; i < term.length && (i == 0 || digits > 0); i++)
        digits += tm_is_ascii_digit(term.bytes[i]);
    return digits >= 2;
}

/* How many rows have each term, and whether it could tell a theme. */
typedef struct Terms {
    int32_t count;
    int32_t docs; /* once floods are thinned */
    int32_t *doc_counts;
    bool *tells;
} Terms;

static TmStatus survey_terms(TmScope *scope, const TmVocabulary *vocabulary, TmRow *rows,
                             const int32_t *copies, int32_t count, Terms *terms)
{
    int32_t *with_floods, all_docs = 0;
    *terms = (Terms){.count = tm_described_terms(vocabulary), .docs = count};
    TM_TRY(TM_NEW_ZEROED(scope, with_floods, terms->count));
    for (int32_t row = 0; row < count; row++) {
        TM_TRY(tm_check_stop(scope));
        all_docs += copies[row];
        for (int32_t cell = 0; cell < rows[row].length; cell++)
            with_floods[rows[row].indices[cell]] += copies[row];
    }
    TM_TRY(tm_thin_floods(scope, rows, &terms->docs));
    TM_TRY(tm_count_rows_by_column(scope, rows, terms->docs, terms->count, &terms->doc_counts));
    TM_TRY(TM_NEW(scope, terms->tells, terms->count));
    for (int32_t term = 0; term < terms->count; term++) {
        bool is_ubiquitous =
            terms->doc_counts[term] > terms->docs / 2 && with_floods[term] > all_docs / 2;
        terms->tells[term] =
            !is_ubiquitous && !is_a_measurement(tm_term_spelling(vocabulary, term));
    }
    return TM_OK;
}

static void choose_columns(const Terms *terms, int32_t fewest_docs, bool takes_any,
                           TmTopics *topics)
{
    topics->column_count = 0;
    for (int32_t term = 0; term < terms->count; term++)
        if (terms->doc_counts[term] >= fewest_docs && (takes_any || terms->tells[term]))
            topics->terms[topics->column_count++] = term;
}

static void prune(const Terms *terms, TmTopics *topics)
{
    int32_t fewest_docs = TM_MIN(2 + terms->docs / 200, 5);
    do {
        choose_columns(terms, fewest_docs, false, topics);
        fewest_docs += 1 + fewest_docs / 8;
    } while (topics->column_count > MAX_COLUMNS);

    /* A handful of documents, or of words, has none to spare. */
    if (topics->column_count < FEWEST_USEFUL_COLUMNS)
        choose_columns(terms, 1, true, topics);
    topics->column_count = TM_MIN(topics->column_count, MAX_COLUMNS);
}

void tm_topics_free(TmTopics *topics)
{
    tm_free(topics->terms);
    tm_free(topics->h);
    tm_free(topics->gram);
    tm_free(topics->columns);
    *topics = (TmTopics){0};
}

TmStatus tm_topics_index(TmScope *scope, TmTopics *topics)
{
    topics->term_limit = topics->column_count > 0 ? topics->terms[topics->column_count - 1] + 1 : 0;
    TM_TRY(TM_NEW(scope, topics->columns, topics->term_limit));
    memset(topics->columns, -1, (size_t)topics->term_limit * sizeof *topics->columns);
    for (int32_t column = 0; column < topics->column_count; column++)
        topics->columns[topics->terms[column]] = column;
    return TM_OK;
}

typedef struct Restriction {
    const TmTopics *topics;
    const TmRow *rows;
    TmCsr *matrix;
    float *shares;
} Restriction;

static int32_t column_of(const TmTopics *topics, int32_t term)
{
    return term < topics->term_limit ? topics->columns[term] : -1;
}

/* Leaves each row's length where its end belongs. */
static TmStatus measure_some_rows(void *work, int64_t first, int64_t end)
{
    const Restriction *restriction = work;
    for (int64_t i = first; i < end; i++) {
        TmRow row = restriction->rows[i];
        int64_t length = 0;
        for (int32_t cell = 0; cell < row.length; cell++)
            length += column_of(restriction->topics, row.indices[cell]) >= 0;
        restriction->matrix->starts[i + 1] = length;
    }
    return TM_OK;
}

static TmStatus restrict_some_rows(void *work, int64_t first, int64_t end)
{
    const Restriction *restriction = work;
    const TmCsr *matrix = restriction->matrix;
    for (int64_t i = first; i < end; i++) {
        TmRow row = restriction->rows[i];
        for (int64_t cell = 0, place = matrix->starts[i]; place < matrix->starts[i + 1]; cell++) {
            matrix->indices[place] = column_of(restriction->topics, row.indices[cell]);
            matrix->values[place] = row.values[cell];
            place += matrix->indices[place] >= 0;
        }
        double squares = 0;
        for (int64_t cell = matrix->starts[i]; cell < matrix->starts[i + 1]; cell++)
            squares += (double)matrix->values[cell] * matrix->values[cell];
        double length = sqrt(squares);
        for (int64_t cell = matrix->starts[i]; cell < matrix->starts[i + 1]; cell++)
            matrix->values[cell] = (float)(matrix->values[cell] / length);
        if (restriction->shares != NULL)
            restriction->shares[i] = (float)fmin(squares, 1);
    }
    return TM_OK;
}

/* The rows over the topics' columns, at unit length again. `shares` gets how much of each stays. */
static TmStatus restrict_rows(TmScope *scope, const TmTopics *topics, const TmRow *rows,
                              int32_t count, TmCsr *matrix, float *shares)
{
    Restriction restriction = {topics, rows, matrix, shares};
    int64_t cells = 0;
    for (int32_t i = 0; i < count; i++)
        cells += rows[i].length;
    TM_TRY(tm_csr_allocate(scope, count, topics->column_count, cells, matrix));
    TM_TRY(tm_run_on_rows(scope, count, cells, measure_some_rows, &restriction));
    for (int32_t i = 0; i < count; i++)
        matrix->starts[i + 1] += matrix->starts[i];
    return tm_run_on_rows(scope, count, cells, restrict_some_rows, &restriction);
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

/*
 * Gives less say in the fit to short documents, whose few words are weak evidence, and to those
 * that resemble very many others, which would have their one theme split into several topics.
 */
static TmStatus weigh_rows(TmScope *scope, TmCsr *matrix)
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

TmStatus tm_topics_prepare(TmScope *scope, const TmVocabulary *vocabulary, TmRow *rows,
                           const int32_t *copies, int32_t count, TmTopics *topics, TmCsr *matrix)
{
    TM_SCRATCH(scratch, scope);
    Terms terms;
    *topics = (TmTopics){0};
    TM_TRY(survey_terms(scratch, vocabulary, rows, copies, count, &terms));
    TM_TRY(TM_NEW(scope, topics->terms, terms.count));
    prune(&terms, topics);
    TM_TRY(tm_topics_index(scope, topics));
    TM_TRY(restrict_rows(scope, topics, rows, terms.docs, matrix, NULL));
    return weigh_rows(scope, matrix);
}

static TmStatus column_lengths(TmScope *scope, const float *matrix, int32_t rows, int32_t columns,
                               double **result)
{
    double *lengths;
    TM_TRY(TM_NEW_ZEROED(scope, lengths, columns));
    for (const float *row = matrix; row < matrix + (size_t)rows * columns; row += columns)
        for (int32_t column = 0; column < columns; column++)
            lengths[column] += (double)row[column] * row[column];
    for (int32_t column = 0; column < columns; column++)
        lengths[column] = sqrt(lengths[column]);
    *result = lengths;
    return TM_OK;
}

/* Keeps the topics that explain anything, by falling size, each at unit length. */
static TmStatus keep_topics(TmScope *scope, const TmFactors *factors, int32_t rows, int32_t fitted,
                            TmTopics *topics)
{
    TM_SCRATCH(scratch, scope);
    double *w_lengths, *h_lengths;
    uint64_t *smallness;
    int32_t *order;
    TM_TRY(column_lengths(scratch, factors->w, rows, fitted, &w_lengths));
    TM_TRY(column_lengths(scratch, factors->h, topics->column_count, fitted, &h_lengths));
    TM_TRY(TM_NEW(scratch, smallness, fitted));
    TM_TRY(TM_NEW(scratch, order, fitted));
    for (int32_t topic = 0; topic < fitted; topic++) {
        uint64_t thousandths = (uint64_t)(w_lengths[topic] * h_lengths[topic] * 1000);
        smallness[topics->count] = ~thousandths;
        order[topics->count] = topic;
        topics->count += thousandths > 0;
    }
    TM_TRY(tm_sort(scratch, smallness, order, (size_t)topics->count));

    TM_TRY(TM_NEW(scope, topics->h, (size_t)topics->column_count * topics->count));
    for (size_t column = 0; column < (size_t)topics->column_count; column++)
        for (int32_t topic = 0; topic < topics->count; topic++)
            topics->h[column * topics->count + topic] =
                (float)(factors->h[column * fitted + order[topic]] / h_lengths[order[topic]]);
    return TM_OK;
}

TmStatus tm_topics_fit(TmScope *scope, TmFactorize factorize, TmFactorizeRequest request,
                       TmTopics *topics)
{
    request.topics = TM_MIN(request.topics, TM_MIN(request.sparse.rows, request.sparse.columns));
    if (request.topics == 0)
        return TM_OK;
    TM_SCRATCH(scratch, scope);
    TmFactors factors;
    TM_TRY(factorize(scratch, &request, &factors));
    TM_TRY(keep_topics(scope, &factors, request.sparse.rows, request.topics, topics));
    if (topics->count == 0)
        return TM_OK;
    return tm_topic_gram(scope, topics->h, topics->column_count, topics->count, &topics->gram);
}

TmStatus tm_topics_place(TmScope *scope, TmProject project, const TmTopics *topics,
                         const TmRow *rows, int32_t count, TmProjection *projection)
{
    if (topics->count == 0 || count == 0) {
        TM_TRY(TM_NEW(scope, projection->w, 0));
        return TM_NEW_ZEROED(scope, projection->explained, count);
    }
    TM_SCRATCH(scratch, scope);
    TmProjectRequest request = {.topics = topics->count, .h = topics->h, .gram = topics->gram};
    float *shares;
    TM_TRY(TM_NEW(scratch, shares, count));
    TM_TRY(restrict_rows(scratch, topics, rows, count, &request.documents, shares));
    TM_TRY(project(scope, &request, projection));
    for (int32_t i = 0; i < count; i++)
        projection->explained[i] *= shares[i];
    return TM_OK;
}

int32_t tm_main_topic(const float *weights, int32_t count)
{
    int32_t best = -1;
    for (int32_t topic = 0; topic < count; topic++)
        if (weights[topic] > (best < 0 ? 0 : weights[best]))
            best = topic;
    return best;
}

void tm_match_topics(float *overlaps, int32_t count, int32_t earlier_count, int32_t *matches)
{
    for (int32_t topic = 0; topic < count; topic++)
        matches[topic] = -1;
    for (;;) {
        int32_t best = tm_main_topic(overlaps, count * earlier_count);
        if (best < 0 || overlaps[best] < SAME_TOPIC_COSINE)
            return;
        int32_t topic = best / earlier_count, earlier = best % earlier_count;
        matches[topic] = earlier;
        for (int32_t other = 0; other < earlier_count; other++)
            overlaps[topic * earlier_count + other] = 0;
        for (int32_t other = 0; other < count; other++)
            overlaps[other * earlier_count + earlier] = 0;
    }
}
