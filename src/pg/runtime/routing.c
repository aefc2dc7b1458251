#include "postgres.h"

#include "pg/runtime/routing.h"
#include "pg/runtime/settings.h"

#define CPU_BATCH_BYTES ((size_t)4 << 20)

#define ROUTE(operation, Request, Result)                                                          \
    static TmStatus route_##operation(TmScope *scope, const Request *request, Result *result)      \
    {                                                                                              \
        if (textmine_settings.device == DEVICE_GPU)                                                \
            return tm_fail(scope, TM_NO_DEVICE, "This build has no GPU service.");                 \
        return tm_cpu_device.operation(scope, request, result);                                    \
    }

ROUTE(tokenize, TmTokenizeRequest, TmTokens)
ROUTE(count, TmCountRequest, TmCounts)
ROUTE(join, TmJoinRequest, TmNeighbors)
ROUTE(factorize, TmFactorizeRequest, TmFactors)
ROUTE(project, TmProjectRequest, TmProjection)

static bool join_pays_off(int64_t queries, int64_t rows, int64_t cells)
{
    return textmine_settings.device == DEVICE_GPU;
}

const TmDevice routed_device = {route_tokenize, route_count, route_join, route_factorize,
                                route_project};
const TmJoiner routed_joiner = {route_join, join_pays_off};

size_t text_batch_bytes(void)
{
    return CPU_BATCH_BYTES;
}
