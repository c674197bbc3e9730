/* The one matrix product behind every dense kernel. */
#ifndef GRAFT_OPS_COMMON_PRODUCT_H
#define GRAFT_OPS_COMMON_PRODUCT_H

#include <graft/op.h>

/* Element (i, j) is data[i * row_step + j * column_step]. */
typedef struct matrix {
    const double *data;
    int64_t row_step, column_step;
} matrix;

/* The result is rows x columns, and `depth` terms go into each element. */
typedef struct product_size {
    int64_t rows, columns, depth;
} product_size;

/* c += a b, where the rows of c are `c_step` apart. Terms are added in order, so every CPU gives the same bits. This
 * charges the call for the work, and does nothing once the call has failed. */
void add_product(graft_call *call, product_size size, matrix a, matrix b, double *c, int64_t c_step);

/* The same for whole row-major matrices of a kit_wide_dtype, either of which may be stored transposed. Integers wrap.
 */
void add_wide_product(graft_call *call, graft_dtype wide, product_size size, const void *a, bool a_transposed,
                      const void *b, bool b_transposed, void *c);

#endif
