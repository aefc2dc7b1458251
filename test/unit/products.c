/* Each kernel of the nearest operation that this processor has, against brute force. */
#include "core/embedding/products.h"
#include "harness/check.h"
#include "harness/embeddings.h"

static void check_kernels(TmScope *scope, TmNearestRequest request)
{
    int checked = 0;
    for (const TmProductKernel *const *kernel = tm_product_kernels; *kernel != NULL; kernel++) {
        if (!(*kernel)->is_supported())
            continue;
        TmNearest nearest;
        CHECK_OK(tm_nearest_with(*kernel, scope, &request, &nearest));
        check_nearest(scope, &request, nearest, 1);
        checked++;
    }
    CHECK(checked > 0);
}

TEST(nearest_kernels_take_any_dimensions)
{
    static const int32_t dimensions[] = {1, 2, 3, 4, 5, 7, 8, 9, 31, 64, 65, 384};
    for (size_t i = 0; i < TM_LENGTH(dimensions); i++)
        check_kernels(scope, random_embeddings(scope, 113, dimensions[i], 16 - (int)i, -128, 127));
}

TEST(nearest_kernels_are_exact_at_the_extremes)
{
    check_kernels(scope, extreme_embeddings(scope, 17, TM_MAX_DIMENSIONS, 16));
    check_kernels(scope, extreme_embeddings(scope, 100, 6, 16));
}

TEST(nearest_kernels_break_ties_by_row)
{
    check_kernels(scope, random_embeddings(scope, 500, 3, 15, -1, 1));
    check_kernels(scope, random_embeddings(scope, 200, 5, 15, 0, 0));
}
