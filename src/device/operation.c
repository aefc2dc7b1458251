#include "device/operation.h"

TmStatus tm_device_run(const TmDevice *device, TmScope *scope, TmCall *call)
{
    const TmRequest *request = &call->request;
    TmResult *result = &call->result;
    switch (call->operation) {
    case TM_TOKENIZE:
        return device->tokenize(scope, &request->tokenize, &result->tokenize);
    case TM_COUNT:
        return device->count(scope, &request->count, &result->count);
    case TM_JOIN:
        return device->join(scope, &request->join, &result->join);
    case TM_FACTORIZE:
        return device->factorize(scope, &request->factorize, &result->factorize);
    case TM_PROJECT:
        return device->project(scope, &request->project, &result->project);
    default:
        return device->nearest(scope, &request->nearest, &result->nearest);
    }
}
