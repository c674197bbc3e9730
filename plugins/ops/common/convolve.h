/* Grouped convolution and its transpose, as matrix products over unfolded windows. The caller has checked the shapes.
 */
#ifndef GRAFT_OPS_COMMON_CONVOLVE_H
#define GRAFT_OPS_COMMON_CONVOLVE_H

#include "plugins/ops/common/product.h"
#include "plugins/ops/common/window.h"

/* The extents of a convolution. */
typedef struct convolution {
    window window;
    int64_t batch, groups;
    int64_t inputs, outputs; /* channels in each group */
} convolution;

/* y[batch, groups, outputs, positions] += x[batch, groups, inputs, image] * w[groups, outputs, inputs, taps] */
void add_convolution(graft_call *call, const convolution *c, factors x, factors w, double *y);

/* y[batch, groups, outputs, image] += x[batch, groups, inputs, positions] * w[groups, inputs, outputs, taps] */
void add_transposed_convolution(graft_call *call, const convolution *c, factors x, factors w, double *y);

#endif
