#include "device/arrays.h"

#include <string.h>

typedef struct Walk {
    TmScope *scope;
    const TmArena *buffer; /* NULL for the sender, whose arrays need no checks */
    TmArrays *arrays;
} Walk;

#define REQUIRE(walk, condition)                                                                   \
    TM_TRY((condition) ? TM_OK                                                                     \
                       : tm_fail((walk)->scope, TM_BAD_INPUT,                                      \
                                 "A device operation requires that %s.", #condition))

static TmStatus visit(Walk *walk, void *field, int64_t count, size_t item_size)
{
    TmArray array = {.field = field, .bytes = (size_t)count * item_size};
    REQUIRE(walk, count >= 0 && (uint64_t)count <= SIZE_MAX / 16 / item_size);
    if (walk->buffer == NULL) {
        memcpy((void *)&array.contents, field, sizeof array.contents);
    } else {
        uintptr_t offset;
        size_t size = walk->buffer->size;
        memcpy(&offset, field, sizeof offset);
        REQUIRE(walk, offset >= TM_ARENA_GAP && offset % TM_ARENA_GAP == 0);
        REQUIRE(walk, offset <= size && array.bytes <= size - offset);
        array.contents = walk->buffer->base + offset;
        memcpy(field, (void *)&array.contents, sizeof array.contents);
    }
    walk->arrays->items[walk->arrays->count++] = array;
    walk->arrays->bytes += array.bytes;
    return TM_OK;
}

#define ARRAY(walk, field, count) TM_TRY(visit(walk, (void *)&(field), count, sizeof *(field)))

/* The first item of each of `count` lists, and then the number of items. */
#define DEFINE_STARTS(name, Type)                                                                  \
    static TmStatus name(Walk *walk, Type **field, int32_t count) /* NOLINT */                     \
    {                                                                                              \
        REQUIRE(walk, count >= 0);                                                                 \
        ARRAY(walk, *field, (int64_t)count + 1);                                                   \
        if (walk->buffer == NULL)                                                                  \
            return TM_OK;                                                                          \
        const Type *starts = *field;                                                               \
        int falls = 0;                                                                             \
        for (int32_t i = 0; i < count; i++)                                                        \
            falls |= starts[i] > starts[i + 1];                                                    \
        REQUIRE(walk, starts[0] == 0 && !falls);                                                   \
        return TM_OK;                                                                              \
    }

DEFINE_STARTS(short_starts, uint32_t)
DEFINE_STARTS(long_starts, int64_t)

static TmStatus numbers_below(Walk *walk, int32_t **field, int64_t count, int32_t limit)
{
    ARRAY(walk, *field, count);
    const int32_t *numbers = *field;
    int out_of_range = 0;
    for (int64_t i = 0; walk->buffer != NULL && i < count; i++)
        out_of_range |= (uint32_t)numbers[i] >= (uint32_t)limit;
    REQUIRE(walk, !out_of_range);
    return TM_OK;
}

static TmStatus flag(Walk *walk, const bool *field)
{
    unsigned char flag_byte;
    memcpy(&flag_byte, field, sizeof flag_byte);
    REQUIRE(walk, flag_byte <= 1);
    return TM_OK;
}

static TmStatus strings(Walk *walk, TmStrings *list)
{
    TM_TRY(short_starts(walk, &list->starts, list->count));
    ARRAY(walk, list->bytes, list->starts[list->count]);
    return TM_OK;
}

/* What TmCsr and TmVectors have in common. */
static TmStatus sparse_rows(Walk *walk, int32_t rows, int32_t columns, int64_t **starts,
                            int32_t **indices)
{
    REQUIRE(walk, columns >= 0);
    TM_TRY(long_starts(walk, starts, rows));
    ARRAY(walk, *indices, (*starts)[rows]);
    for (int32_t row = 0; walk->buffer != NULL && row < rows; row++) {
        const int32_t *index = *indices + (*starts)[row];
        int64_t length = (*starts)[row + 1] - (*starts)[row];
        int unordered = 0;
        for (int64_t i = 1; i < length; i++)
            unordered |= index[i - 1] >= index[i];
        REQUIRE(walk, length == 0 || (!unordered && index[0] >= 0 && index[length - 1] < columns));
    }
    return TM_OK;
}

static TmStatus csr(Walk *walk, TmCsr *matrix)
{
    TM_TRY(sparse_rows(walk, matrix->rows, matrix->columns, &matrix->starts, &matrix->indices));
    ARRAY(walk, matrix->values, tm_csr_cells(matrix));
    return TM_OK;
}

static TmStatus tokenize_request(Walk *walk, TmCall *call)
{
    TM_TRY(flag(walk, &call->request.tokenize.with_punctuation));
    return strings(walk, &call->request.tokenize.texts);
}

TM_VECTORIZED static bool lie_within(const TmTokens *tokens, int32_t text, const TmStrings *texts)
{
    const uint32_t *starts = tokens->starts, *lengths = tokens->lengths;
    uint32_t begin = texts->starts[text], size = texts->starts[text + 1] - begin;
    int outside = 0;
    for (size_t i = tokens->text_starts[text]; i < tokens->text_starts[text + 1]; i++)
        outside |= (starts[i] - begin > size) | (lengths[i] > size - (starts[i] - begin)) |
                   ((tokens->kinds[i] & ~TM_TOKEN_UNSPACED) > TM_TOKEN_SYMBOL);
    return !outside;
}

static TmStatus tokenize_result(Walk *walk, TmCall *call)
{
    int32_t texts = call->request.tokenize.texts.count;
    TmTokens *tokens = &call->result.tokenize;
    TM_TRY(short_starts(walk, &tokens->text_starts, texts));
    REQUIRE(walk, tokens->text_starts[texts] == tokens->count);
    ARRAY(walk, tokens->starts, tokens->count);
    ARRAY(walk, tokens->lengths, tokens->count);
    ARRAY(walk, tokens->kinds, tokens->count);
    for (int32_t text = 0; walk->buffer != NULL && text < texts; text++)
        REQUIRE(walk, lie_within(tokens, text, &call->request.tokenize.texts));
    return TM_OK;
}

static TmStatus count_request(Walk *walk, TmCall *call)
{
    return strings(walk, &call->request.count.texts);
}

static TmStatus count_result(Walk *walk, TmCall *call)
{
    int32_t texts = call->request.count.texts.count;
    TmCounts *counts = &call->result.count;
    TM_TRY(strings(walk, &counts->spellings));
    TM_TRY(short_starts(walk, &counts->text_starts, texts));
    ARRAY(walk, counts->cell_counts, counts->text_starts[texts]);
    return numbers_below(walk, &counts->cell_spellings, counts->text_starts[texts],
                         counts->spellings.count);
}

static TmStatus join_request(Walk *walk, TmCall *call)
{
    TmJoinRequest *join = &call->request.join;
    TmVectors *vectors = &join->vectors;
    REQUIRE(walk, join->first_query >= 0 && join->first_query <= vectors->rows);
    REQUIRE(walk, join->partners >= 0 && join->partners <= join->first_query);
    REQUIRE(walk, join->max_neighbors >= 0 && join->threshold > 0);
    TM_TRY(flag(walk, &join->earlier_only));
    TM_TRY(sparse_rows(walk, vectors->rows, vectors->columns, &vectors->starts, &vectors->indices));
    ARRAY(walk, vectors->weights, vectors->starts[vectors->rows]);
    return TM_OK;
}

static TmStatus join_result(Walk *walk, TmCall *call)
{
    int32_t rows = call->request.join.vectors.rows;
    int32_t queries = rows - call->request.join.first_query;
    TmNeighbors *neighbors = &call->result.join;
    TM_TRY(long_starts(walk, &neighbors->starts, queries));
    ARRAY(walk, neighbors->similarities, neighbors->starts[queries]);
    return numbers_below(walk, &neighbors->rows, neighbors->starts[queries], rows);
}

static TmStatus factors(Walk *walk, const TmFactorizeRequest *request, float **w, float **h)
{
    ARRAY(walk, *w, (int64_t)request->sparse.rows * request->topics);
    ARRAY(walk, *h, (int64_t)request->sparse.columns * request->topics);
    return TM_OK;
}

static TmStatus factorize_request(Walk *walk, TmCall *call)
{
    TmFactorizeRequest *request = &call->request.factorize;
    TmCsr *v = &request->sparse;
    REQUIRE(walk, v->rows >= 0 && v->columns >= 0);
    REQUIRE(walk, request->topics >= 1 && request->topics <= TM_MAX_TOPICS);
    REQUIRE(walk, request->solver == TM_SOLVER_HALS || request->solver == TM_SOLVER_MU);
    bool a_start_has_both_factors = (request->start_w == NULL) == (request->start_h == NULL);
    REQUIRE(walk, a_start_has_both_factors);
    if (request->start_w != NULL)
        TM_TRY(factors(walk, request, &request->start_w, &request->start_h));
    for (int hop = 0; hop < TM_HOPS && tm_is_smoothed(request); hop++)
        TM_TRY(csr(walk, &request->hops[hop]));
    if (request->dense == NULL)
        return csr(walk, v);
    *v = (TmCsr){.rows = v->rows, .columns = v->columns};
    ARRAY(walk, request->dense, (int64_t)v->rows * v->columns);
    return TM_OK;
}

static TmStatus factorize_result(Walk *walk, TmCall *call)
{
    TmFactors *result = &call->result.factorize;
    return factors(walk, &call->request.factorize, &result->w, &result->h);
}

static TmStatus project_request(Walk *walk, TmCall *call)
{
    TmProjectRequest *request = &call->request.project;
    REQUIRE(walk, request->topics >= 1 && request->topics <= TM_MAX_TOPICS);
    TM_TRY(csr(walk, &request->documents));
    ARRAY(walk, request->h, (int64_t)request->documents.columns * request->topics);
    ARRAY(walk, request->gram, (int64_t)request->topics * request->topics);
    return TM_OK;
}

static TmStatus project_result(Walk *walk, TmCall *call)
{
    const TmProjectRequest *request = &call->request.project;
    ARRAY(walk, call->result.project.w, (int64_t)request->documents.rows * request->topics);
    ARRAY(walk, call->result.project.explained, request->documents.rows);
    return TM_OK;
}

static TmStatus nearest_request(Walk *walk, TmCall *call)
{
    TmNearestRequest *request = &call->request.nearest;
    REQUIRE(walk, request->rows >= 0);
    REQUIRE(walk, request->dimensions >= 1 && request->dimensions <= TM_MAX_DIMENSIONS);
    REQUIRE(walk, request->neighbors >= 1 && request->neighbors <= TM_MAX_NEAREST);
    ARRAY(walk, request->values, (int64_t)request->rows * request->dimensions);
    return TM_OK;
}

/* Each list has other rows, in their order, for as long as there are any, and then none. */
TM_VECTORIZED static bool lists_are_ranked(const TmNearestRequest *request, TmNearest nearest)
{
    int32_t count = request->rows, places = request->neighbors, filled = TM_MIN(places, count - 1);
    int wrong = 0;
    for (int32_t row = 0; row < count; row++) {
        const int32_t *rows = nearest.rows + (size_t)row * places;
        const int32_t *products = nearest.products + (size_t)row * places;
        for (int32_t i = 0; i < filled; i++)
            wrong |= ((uint32_t)rows[i] >= (uint32_t)count) | (rows[i] == row);
        for (int32_t i = 1; i < filled; i++)
            wrong |= (products[i - 1] < products[i]) |
                     ((products[i - 1] == products[i]) & (rows[i - 1] >= rows[i]));
        for (int32_t i = filled; i < places; i++)
            wrong |= (rows[i] != -1) | (products[i] != 0);
    }
    return !wrong;
}

static TmStatus nearest_result(Walk *walk, TmCall *call)
{
    const TmNearestRequest *request = &call->request.nearest;
    TmNearest *nearest = &call->result.nearest;
    ARRAY(walk, nearest->rows, (int64_t)request->rows * request->neighbors);
    ARRAY(walk, nearest->products, (int64_t)request->rows * request->neighbors);
    if (walk->buffer != NULL)
        REQUIRE(walk, lists_are_ranked(request, *nearest));
    return TM_OK;
}

static const struct {
    TmStatus (*parts[2])(Walk *walk, TmCall *call);
    double growth;
} operations[TM_OPERATION_COUNT] = {
    [TM_TOKENIZE] = {{tokenize_request, tokenize_result}, 3.5},
    [TM_COUNT] = {{count_request, count_result}, 2.5},
    [TM_JOIN] = {{join_request, join_result}, 1.5},
    [TM_FACTORIZE] = {{factorize_request, factorize_result}, 1.5},
    [TM_PROJECT] = {{project_request, project_result}, 1.5},
    [TM_NEAREST] = {{nearest_request, nearest_result}, 1.5},
};

TmStatus tm_find_arrays(TmScope *scope, TmCall *call, TmPart part, const TmArena *buffer,
                        TmArrays *arrays)
{
    Walk walk = {scope, buffer, arrays};
    *arrays = (TmArrays){0};
    REQUIRE(&walk, (unsigned)call->operation < TM_OPERATION_COUNT);
    return operations[call->operation].parts[part](&walk, call);
}

TmStatus tm_list_arrays(TmScope *scope, TmCall *call, TmPart part, TmArrays *arrays)
{
    return tm_find_arrays(scope, call, part, NULL, arrays);
}

double tm_usual_growth(TmOperation operation)
{
    return operations[operation].growth;
}
