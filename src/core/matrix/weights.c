#include "core/matrix/weights.h"

#include <float.h>
#include <math.h>
#include <stdatomic.h>

double tm_inverse_document_frequency(int64_t docs, int64_t term_docs, bool smooth)
{
    if (smooth)
        return log((1.0 + (double)docs) / (1.0 + (double)term_docs)) + 1.0;
    return term_docs > 0 ? log((double)docs / (double)term_docs) : 0.0;
}

static double weigh_cell(const TmWeighting *weighting, int32_t column, double count)
{
    /* Below 1 the logarithm would turn negative, so fractions stay as they are. */
    if (weighting->sublinear && count > 1.0)
        count = 1.0 + log(count);
    return weighting->term_weights != NULL ? count * weighting->term_weights[column] : count;
}

typedef struct Weighing {
    TmScope *scope;
    const TmCsr *matrix;
    const TmWeighting *weighting;
    atomic_bool made_zeros;
} Weighing;

static TmStatus weigh_some_rows(void *work, int64_t first, int64_t end)
{
    Weighing *weighing = work;
    const TmWeighting *weighting = weighing->weighting;
    TM_SCRATCH(scratch, weighing->scope);
    int32_t longest = 0;
    for (int64_t row = first; row < end; row++)
        longest = TM_MAX(longest, tm_csr_row(weighing->matrix, (int32_t)row).length);
    double *weights;
    TM_TRY(TM_NEW(scratch, weights, longest));
    for (int64_t row = first; row < end; row++) {
        TmRow cells = tm_csr_row(weighing->matrix, (int32_t)row);
        float *values = weighing->matrix->values + weighing->matrix->starts[row];
        TM_TRY(tm_check_stop(scratch));
        double squares = 0;
        for (int32_t i = 0; i < cells.length; i++) {
            weights[i] = weigh_cell(weighting, cells.indices[i], values[i]);
            squares += weights[i] * weights[i];
        }

        double scale = weighting->unit_length && squares > 0 ? 1.0 / sqrt(squares) : 1.0;
        for (int32_t i = 0; i < cells.length; i++) {
            double weight = weights[i] * scale;
            if (weight > FLT_MAX)
                return tm_fail(scratch, TM_BAD_INPUT, "A weight of %g does not fit a real.",
                               weight);
            values[i] = (float)weight;
            if (!(values[i] > 0))
                weighing->made_zeros = true;
        }
    }
    return TM_OK;
}

static TmStatus drop_zeros(TmScope *scope, TmCsr *matrix)
{
    int64_t cell = 0, kept = 0;
    for (int32_t row = 0; row < matrix->rows; row++) {
        TM_TRY(tm_check_stop(scope));
        for (int64_t end = matrix->starts[row + 1]; cell < end; cell++) {
            matrix->indices[kept] = matrix->indices[cell];
            matrix->values[kept] = matrix->values[cell];
            kept += matrix->values[cell] > 0;
        }
        matrix->starts[row + 1] = kept;
    }
    return TM_OK;
}

TmStatus tm_csr_weigh(TmScope *scope, TmCsr *matrix, const TmWeighting *weighting)
{
    Weighing weighing = {scope, matrix, weighting, false};
    TM_TRY(tm_run_on_rows(scope, matrix->rows, tm_csr_cells(matrix), weigh_some_rows, &weighing));
    return weighing.made_zeros ? drop_zeros(scope, matrix) : TM_OK;
}
