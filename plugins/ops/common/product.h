/* The one matrix product behind every dense kernel. */
#ifndef GRAFT_OPS_COMMON_PRODUCT_H
#define GRAFT_OPS_COMMON_PRODUCT_H

#include <graft/op.h>

/* Doubles, or floats, which are quicker to multiply. */
typedef struct factors {
    const void *data;
    bool are_floats;
} factors;

/* All elements of an input: as floats if those hold its type, and else in its kit_wide_dtype. */
factors input_factors(graft_call *call, int input);

static inline factors double_factors(const double *data)
{
    return (factors){data, false};
}

static inline factors factors_from(factors all, int64_t first)
{
    all.data = (const char *)all.data + first * (int64_t)(all.are_floats ? sizeof(float) : sizeof(double));
    return all;
}

/* Element (i, j) is at i * row_step + j * column_step. */
typedef struct matrix {
    factors elements;
    int64_t row_step, column_step;
} matrix;

/* The result is rows x columns, and `depth` terms go into each element. */
typedef struct product_size {
    int64_t rows, columns, depth;
} product_size;

/* How far apart the operands of successive products lie. */
typedef struct product_steps {
    int64_t a, b, c;
} product_steps;

/* Tables in place of steps, as for windows on images: element (k, j) of b is at b_rows[k] + b_columns[j], and column j
 * of c at c_columns[j], which ascend. */
typedef struct unfolding {
    const int64_t *b_rows, *b_columns, *c_columns;
} unfolding;

/* Several products of one size, whose results do not overlap. The rows of c are `c_step` apart. */
typedef struct products {
    product_size size;
    matrix a, b;
    double *c;
    int64_t c_step;
    int64_t count;
    product_steps steps;
    const unfolding *unfolding; /* optional */
} products;

/* `count` products of whole row-major matrices that follow each other. */
products dense_products(product_size size, factors a, factors b, double *c, int64_t count);

/* c += a b. Terms are added in order, so every processor and any number of threads give the same bits. This charges the
 * call for the work, and does nothing once the call has failed. */
void add_products(graft_call *call, const products *p);
/* The same for a single one. */
void add_product(graft_call *call, product_size size, matrix a, matrix b, double *c, int64_t c_step);

/* The same for a kit_wide_dtype. Integers lie where doubles would, wrap, and have no unfolding. */
void add_wide_products(graft_call *call, graft_dtype wide, const products *p);

#endif
