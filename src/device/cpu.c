#include "device/device.h"

const TmDevice tm_cpu_device = {
    .tokenize = tm_tokenize,
    .count = tm_count,
    .join = tm_join,
    .factorize = tm_factorize,
    .project = tm_project,
    .nearest = tm_nearest,
};
