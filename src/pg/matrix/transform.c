/* The functions that make one matrix of another: csr_prune and csr_tfidf. */
#include "postgres.h"

#include "core/matrix/prune.h"
#include "core/matrix/weights.h"
#include "pg/matrix/calls.h"
#include "pg/matrix/value.h"
#include "pg/runtime/core.h"

PG_FUNCTION_INFO_V1(csr_prune);
Datum csr_prune(PG_FUNCTION_ARGS)
{
    if (PG_ARGISNULL(0))
        PG_RETURN_NULL();
    TmPruning pruning = {.max_terms = PG_INT32_MAX};
    pruning.min_docs = integer_argument(fcinfo, 1, "min_docs", 0, PG_INT32_MAX);
    pruning.max_share = fraction_argument(fcinfo, 2, "max_share");
    if (!PG_ARGISNULL(3))
        pruning.max_terms = integer_argument(fcinfo, 3, "max_terms", 1, PG_INT32_MAX);

    TmScope *scope = scope_in(CurrentMemoryContext);
    TmMatrix matrix = copy_csr_matrix(PG_GETARG_DATUM(0));
    require_ok(scope, tm_matrix_prune(scope, &matrix, &pruning));
    return repack_csr_matrix(&matrix);
}

static double *inverse_document_frequencies(TmScope *scope, const TmCsr *cells, bool smooth)
{
    int32 *documents;
    double *weights;
    require_ok(scope, tm_csr_column_counts(scope, cells, &documents));
    require_ok(scope, TM_NEW(scope, weights, cells->columns));
    for (int32 column = 0; column < cells->columns; column++)
        weights[column] = tm_inverse_document_frequency(cells->rows, documents[column], smooth);
    return weights;
}

PG_FUNCTION_INFO_V1(csr_tfidf);
Datum csr_tfidf(PG_FUNCTION_ARGS)
{
    TmScope *scope = scope_in(CurrentMemoryContext);
    TmMatrix matrix = copy_csr_matrix(PG_GETARG_DATUM(0));
    TmWeighting weighting = {
        .term_weights = inverse_document_frequencies(scope, &matrix.cells, PG_GETARG_BOOL(2)),
        .sublinear = PG_GETARG_BOOL(1),
        .unit_length = PG_GETARG_BOOL(3),
    };
    require_ok(scope, tm_csr_weigh(scope, &matrix.cells, &weighting));
    return repack_csr_matrix(&matrix);
}
