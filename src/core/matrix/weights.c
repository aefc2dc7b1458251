#include "core/matrix/weights.h"

#include <float.h>
#include <math.h>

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

TmStatus tm_csr_weigh(TmScope *scope, TmCsr *matrix, const TmWeighting *weighting)
{
    TM_SCRATCH(scratch, scope);
    TM_LIST(double) weights = {0};
    int64_t read = 0, written = 0;
    for (int32_t row = 0; row < matrix->rows; row++) {
        TM_TRY(tm_check_stop(scope));
        int64_t length = matrix->starts[row + 1] - read;
        TM_TRY(TM_RESERVE(scratch, weights, length));
        double squares = 0;
        for (int64_t i = 0; i < length; i++) {
            weights.items[i] =
                weigh_cell(weighting, matrix->indices[read + i], matrix->values[read + i]);
            squares += weights.items[i] * weights.items[i];
        }

        double scale = weighting->unit_length && squares > 0 ? 1.0 / sqrt(squares) : 1.0;
        for (int64_t i = 0; i < length; i++, read++) {
            double weight = weights.items[i] * scale;
            if (weight > FLT_MAX)
                return tm_fail(scope, TM_BAD_INPUT, "A weight of %g does not fit a real.", weight);
            matrix->indices[written] = matrix->indices[read];
            matrix->values[written] = (float)weight;
            written += (float)weight > 0;
        }
        matrix->starts[row + 1] = written;
    }
    return TM_OK;
}
