/* Mul, Div, Add and Sub with one constant operand, all seen as x * scale + shift. */
#ifndef GRAFT_KIT_LINEAR_H
#define GRAFT_KIT_LINEAR_H

#include <graft/kit/base.h>
#include <graft/patch.h>

/* One such node. */
typedef struct kit_linear_step {
    const graft_value *x;
    const graft_value *constant; /* as the node has it */
    const graft_value *scale;    /* in double; NULL for 1 */
    const graft_value *shift;    /* in double; NULL for 0 */
} kit_linear_step;

/* Sets `step`, and stages its scale and shift. Div(x, c) has the scale 1/c, Sub(x, c) the shift -c, and Sub(c, x) the
 * scale -1 and the shift c. False for any other node, a kept one, integers, a constant that is not finite, and a
 * divisor that is not normal. The constant may still enlarge x: see kit_fits. */
KIT_API bool kit_read_linear_step(graft_patch *patch, const graft_node *node, kit_linear_step *step);

/* Stages x * scale + shift, after rounding both to the type of x. It leaves out an operand that is NULL or that changes
 * nothing, so the result may be x itself. */
KIT_API const graft_value *kit_scale_and_shift(graft_patch *patch, const graft_value *x, const graft_value *scale,
                                               const graft_value *shift);

/* The largest magnitude of a shift that may move across a product or another shift. In this float type, a larger one
 * would cost data of ordinary size its digits. */
KIT_API double kit_largest_movable_shift(graft_dtype dtype);

#endif
