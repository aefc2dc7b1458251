#include "core/topic/multiply.h"

#define ROWS_PER_TASK 128

typedef struct Product {
    const TmCsr *sparse; /* or else `dense` */
    TmView dense;
    const float *right;
    TmBlock whole;
} Product;

static TmStatus multiply_rows(void *work, int64_t task, int member)
{
    TM_WITHOUT_DENORMALS;
    const Product *product = work;
    int32_t first = (int32_t)task * ROWS_PER_TASK;
    TmBlock block = product->whole;
    block.values += (size_t)first * block.width;
    block.rows = TM_MIN(block.rows - first, ROWS_PER_TASK);
    if (product->sparse != NULL) {
        tm_sparse_product(product->sparse, first, product->right, block);
        return TM_OK;
    }
    TmView rows = product->dense;
    rows.values += first * rows.row_step;
    rows.rows = block.rows;
    tm_dense_product(rows, product->right, 0, block);
    return TM_OK;
}

static TmStatus multiply(TmTeam *team, Product product)
{
    int64_t tasks = ((int64_t)product.whole.rows + ROWS_PER_TASK - 1) / ROWS_PER_TASK;
    return tm_team_run(team, tasks, multiply_rows, &product);
}

TmStatus tm_multiply_sparse(TmTeam *team, const TmCsr *left, const float *right, int32_t width,
                            float *product)
{
    return multiply(team, (Product){left, .right = right, .whole = {product, left->rows, width}});
}

TmStatus tm_multiply_dense(TmTeam *team, TmView left, const float *right, int32_t width,
                           float *product)
{
    return multiply(team, (Product){NULL, left, right, {product, left.rows, width}});
}
