/* A small valid request for each device operation. */
#ifndef TEST_HARNESS_SAMPLE_CALLS_H
#define TEST_HARNESS_SAMPLE_CALLS_H

#include "device/operation.h"

TmCall sample_call(TmOperation operation);

#endif
