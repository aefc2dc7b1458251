/* The nmf function. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/float.h"

#include "pg/matrix/calls.h"
#include "pg/matrix/value.h"
#include "pg/runtime/core.h"
#include "pg/runtime/routing.h"

/* From one filled cell in four on, V and its transpose take more memory sparse than dense. */
#define DENSE_SHARE 0.25

enum {
    MATRIX,
    TOPICS,
    SOLVER,
    MAX_ITERATIONS,
    TOLERANCE,
    START_W,
    START_H
};

static TmSolver solver_argument(FunctionCallInfo fcinfo)
{
    char *name = TextDatumGetCString(required_argument(fcinfo, SOLVER, "solver"));
    if (pg_strcasecmp(name, "hals") == 0)
        return TM_SOLVER_HALS;
    if (pg_strcasecmp(name, "mu") != 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("solver \"%s\" is unknown", name), errhint("Use 'hals' or 'mu'."));
    return TM_SOLVER_MU;
}

static double tolerance_argument(FunctionCallInfo fcinfo)
{
    double tolerance = DatumGetFloat8(required_argument(fcinfo, TOLERANCE, "tolerance"));
    if (!isfinite(tolerance) || tolerance < 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("tolerance is out of range: %s", float8out_internal(tolerance)),
                errhint("Use a small positive number, or 0 to run every iteration."));
    return tolerance;
}

/* The weights of a start factor, row by row. */
static float *start_argument(FunctionCallInfo fcinfo, int number, const char *name, int32 rows,
                             int32 columns)
{
    ArrayType *array = PG_GETARG_ARRAYTYPE_P(number);
    int64 count = (int64)rows * columns;
    const int *sizes = ARR_DIMS(array);
    if (!(ARR_NDIM(array) == 1 && sizes[0] == count) &&
        !(ARR_NDIM(array) == 2 && sizes[0] == rows && sizes[1] == columns))
        ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
                errmsg("%s must have the shape %d by %d", name, rows, columns),
                errhint("start_w is documents by topics and start_h is topics by terms, each as a "
                        "two-dimensional array or row after row."));

    float *weights = (float *)ARR_DATA_PTR(array);
    bool valid = !array_contains_nulls(array);
    for (int64 i = 0; valid && i < count; i++)
        valid = isfinite(weights[i]) && weights[i] >= 0;
    if (!valid)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s has a weight that is NULL, negative or not finite", name),
                errhint("Use weights of zero or more."));
    return weights;
}

static void read_start(FunctionCallInfo fcinfo, TmScope *scope, TmFactorizeRequest *request)
{
    if (PG_ARGISNULL(START_W) || PG_ARGISNULL(START_H))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("only one of start_w and start_h is given"),
                errhint("Give both, or neither."));
    int32 topics = request->topics, terms = request->sparse.columns;
    request->start_w = start_argument(fcinfo, START_W, "start_w", request->sparse.rows, topics);
    const float *h = start_argument(fcinfo, START_H, "start_h", topics, terms);
    require_ok(scope, TM_NEW(scope, request->start_h, (int64)terms * topics));
    for (int64 term = 0; term < terms; term++) {
        CHECK_FOR_INTERRUPTS();
        for (int64 topic = 0; topic < topics; topic++)
            request->start_h[term * topics + topic] = h[topic * terms + term];
    }
}

static void require_values(const TmCsr *cells)
{
    if (tm_csr_cells(cells) == 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("matrix has no values to factorize"),
                errhint("Check that the texts have words besides stop words, and that csr_prune "
                        "leaves some."));
}

static void require_room_for_topics(const TmCsr *cells, int32 topics)
{
    if (topics > Min(cells->rows, cells->columns))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("cannot find %d topics in a matrix of %d documents by %d terms", topics,
                       cells->rows, cells->columns),
                errhint("Use at most %d topics.", Min(cells->rows, cells->columns)));
}

static void make_dense(TmScope *scope, TmFactorizeRequest *request)
{
    TmCsr cells = request->sparse;
    require_ok(scope, TM_NEW_ZEROED(scope, request->dense, (int64)cells.rows * cells.columns));
    for (int64 row = 0; row < cells.rows; row++) {
        CHECK_FOR_INTERRUPTS();
        for (int64 cell = cells.starts[row]; cell < cells.starts[row + 1]; cell++)
            request->dense[row * cells.columns + cells.indices[cell]] = cells.values[cell];
    }
    request->sparse = (TmCsr){.rows = cells.rows, .columns = cells.columns};
}

typedef struct FactorCursor {
    TmMatrix matrix;
    int32 topics;
    TmFactors factors;
    int32 row;
    int32 column;
} FactorCursor;

static void *open_factors(FunctionCallInfo fcinfo)
{
    TmFactorizeRequest request = {0};
    request.topics = integer_argument(fcinfo, TOPICS, "topics", 1, TM_MAX_TOPICS);
    request.solver = solver_argument(fcinfo);
    request.max_iterations =
        integer_argument(fcinfo, MAX_ITERATIONS, "max_iterations", 0, PG_INT32_MAX);
    request.tolerance = tolerance_argument(fcinfo);

    TmScope *scope = scope_in(CurrentMemoryContext);
    FactorCursor *cursor = palloc(sizeof *cursor);
    *cursor = (FactorCursor){open_csr_matrix(PG_GETARG_DATUM(MATRIX)), request.topics};
    const TmCsr *cells = &cursor->matrix.cells;
    request.sparse = *cells;
    require_values(cells);
    if (PG_ARGISNULL(START_W) && PG_ARGISNULL(START_H))
        require_room_for_topics(cells, request.topics);
    else
        read_start(fcinfo, scope, &request);
    if ((double)tm_csr_cells(cells) >= DENSE_SHARE * cells->rows * cells->columns)
        make_dense(scope, &request);
    require_ok(scope, routed_device.factorize(scope, &request, &cursor->factors));
    return cursor;
}

static bool next_factor_row(void *opened, Datum *columns, bool *nulls)
{
    enum {
        FACTOR,
        DOC_ID,
        TERM,
        WEIGHTS,
        ITERATIONS,
        RESIDUAL
    };
    FactorCursor *cursor = opened;
    const float *weights;
    if (cursor->row < cursor->matrix.cells.rows) {
        columns[FACTOR] = CStringGetTextDatum("w");
        columns[DOC_ID] = Int64GetDatum(cursor->matrix.doc_ids[cursor->row]);
        nulls[TERM] = true;
        weights = cursor->factors.w + (int64)cursor->row++ * cursor->topics;
    } else if (cursor->column < cursor->matrix.cells.columns) {
        columns[FACTOR] = CStringGetTextDatum("h");
        nulls[DOC_ID] = true;
        columns[TERM] = term_datum(&cursor->matrix, cursor->column);
        weights = cursor->factors.h + (int64)cursor->column++ * cursor->topics;
    } else {
        return false;
    }
    columns[WEIGHTS] = array_of_numbers(weights, cursor->topics, sizeof(float), FLOAT4OID);
    columns[ITERATIONS] = Int32GetDatum(cursor->factors.iterations);
    columns[RESIDUAL] = Float8GetDatum(cursor->factors.error);
    return true;
}

PG_FUNCTION_INFO_V1(nmf);
Datum nmf(PG_FUNCTION_ARGS)
{
    return stream_rows(fcinfo, open_factors, next_factor_row);
}
