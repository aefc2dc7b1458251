/* The device operations by number, for the code that treats them all alike. */
#ifndef TM_DEVICE_OPERATION_H
#define TM_DEVICE_OPERATION_H

#include "device/device.h"

typedef enum TmOperation {
    TM_TOKENIZE,
    TM_COUNT,
    TM_JOIN,
    TM_FACTORIZE,
    TM_PROJECT,
    TM_NEAREST,
    TM_OPERATION_COUNT
} TmOperation;

typedef union TmRequest {
    TmTokenizeRequest tokenize;
    TmCountRequest count;
    TmJoinRequest join;
    TmFactorizeRequest factorize;
    TmProjectRequest project;
    TmNearestRequest nearest;
} TmRequest;

typedef union TmResult {
    TmTokens tokenize;
    TmCounts count;
    TmNeighbors join;
    TmFactors factorize;
    TmProjection project;
    TmNearest nearest;
} TmResult;

typedef struct TmCall {
    TmOperation operation;
    TmRequest request;
    TmResult result;
} TmCall;

TmStatus tm_device_run(const TmDevice *device, TmScope *scope, TmCall *call);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TM_FORWARD(run, name, number, Request, Result)                                             \
    static TmStatus run##_##name(TmScope *scope, const Request *request, Result *result)           \
    {                                                                                              \
        TmCall call = {.operation = number, .request.name = *request};                             \
        TM_TRY(run(scope, &call));                                                                 \
        *result = call.result.name;                                                                \
        return TM_OK;                                                                              \
    }

/* Defines a TmDevice whose operations all go to `TmStatus run(TmScope *, TmCall *)`. */
#define TM_DEFINE_DEVICE(device, run)                                                              \
    TM_FORWARD(run, tokenize, TM_TOKENIZE, TmTokenizeRequest, TmTokens)                            \
    TM_FORWARD(run, count, TM_COUNT, TmCountRequest, TmCounts)                                     \
    TM_FORWARD(run, join, TM_JOIN, TmJoinRequest, TmNeighbors)                                     \
    TM_FORWARD(run, factorize, TM_FACTORIZE, TmFactorizeRequest, TmFactors)                        \
    TM_FORWARD(run, project, TM_PROJECT, TmProjectRequest, TmProjection)                           \
    TM_FORWARD(run, nearest, TM_NEAREST, TmNearestRequest, TmNearest)                              \
    const TmDevice device = {run##_tokenize,  run##_count,   run##_join,                           \
                             run##_factorize, run##_project, run##_nearest}
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
