#include "harness/sample_calls.h"

static uint32_t text_starts[] = {0, 9, 9, 18};
static char text_bytes[] = "one, two.two three";
static int64_t row_starts[] = {0, 2, 2, 5};
static int32_t indices[] = {0, 3, 0, 1, 3};
static float values[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
static uint32_t weights[] = {759250125, 759250125, 619925131, 619925131, 619925131};
static int8_t embeddings[] = {1, -2, 3, 127, -128, 0, 4, 5, -6, 1, -2, 3};

TmCall sample_call(TmOperation operation)
{
    TmStrings texts = {3, text_starts, text_bytes};
    TmCsr matrix = {3, 4, row_starts, indices, values};
    const TmRequest requests[] = {
        {.tokenize = {texts, true}},
        {.count = {texts}},
        {.join = {{3, 4, row_starts, indices, weights}, .threshold = 1000}},
        {.factorize = {matrix, .topics = 2, .max_iterations = 3}},
        {.project = {matrix, 2, values, values}},
        {.nearest = {4, 3, 2, embeddings}},
    };
    return (TmCall){.operation = operation, .request = requests[operation]};
}
