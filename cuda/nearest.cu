#include "operations.h"

TmStatus tm_cuda_nearest(TmScope *scope, const TmNearestRequest *request, TmNearest *nearest)
{
    return tm_nearest(scope, request, nearest);
}
