#include "core/topic/gram.h"

#include <string.h>

/* Sums over more rows than these are kept in double precision. */
#define BLOCK_ROWS 128
#define MAX_PARTS 32

/* Rows are cut into parts by the shape alone, and each part has a Gram matrix of its own. */
typedef struct Parts {
    TmScope *scope;
    TmBlock tall;
    bool precise;
    int64_t count;
    double *grams;
} Parts;

static TmStatus sum_part(void *work, int64_t part, int member)
{
    TM_WITHOUT_DENORMALS;
    const Parts *parts = work;
    TmBlock tall = parts->tall;
    size_t size = (size_t)tall.width * tall.width;
    double *gram = memset(parts->grams + part * size, 0, size * sizeof *gram);
    float *room;
    TM_TRY(TM_NEW(parts->scope, room, TM_LANES * tall.width));
    int64_t end = tall.rows * (part + 1) / parts->count;
    for (int64_t row = tall.rows * part / parts->count; row < end; row += BLOCK_ROWS) {
        TM_TRY(tm_check_stop(parts->scope));
        TmBlock block = {tall.values + row * tall.width, (int32_t)TM_MIN(end - row, BLOCK_ROWS),
                         tall.width};
        if (parts->precise)
            tm_add_precise_gram(block, gram);
        else
            tm_add_gram(block, room, gram);
    }
    return TM_OK;
}

TmStatus tm_gram(TmScope *scope, TmTeam *team, TmBlock tall, bool precise, double *gram)
{
    TM_SCRATCH(scratch, scope);
    size_t width = (size_t)tall.width, size = width * width;
    /* So few parts that their matrices take less memory than the tall one. */
    int64_t count = TM_MIN(1 + tall.rows / TM_MAX(4 * tall.width, 1024), MAX_PARTS);
    Parts parts = {scratch, tall, precise, count, NULL};
    TM_TRY(TM_NEW(scratch, parts.grams, count * size));
    TM_TRY(tm_team_run(team, count, sum_part, &parts));

    memset(gram, 0, size * sizeof *gram);
    for (size_t i = 0; i < width; i++) {
        for (int64_t part = 0; part < count; part++)
            for (size_t j = i; j < width; j++)
                gram[i * width + j] += parts.grams[part * size + i * width + j];
        for (size_t j = 0; j < i; j++)
            gram[i * width + j] = gram[j * width + i];
    }
    return TM_OK;
}
