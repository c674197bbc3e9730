/* Mul, Div, Add and Sub with one constant operand, all seen as x * scale + shift. */
#ifndef PASSES_LINEAR_H
#define PASSES_LINEAR_H

#include <graft/patch.h>

typedef struct linear_step {
    const graft_value *x;
    const graft_value *constant; /* as the node has it */
    const graft_value *scale;    /* in double; NULL for 1 */
    const graft_value *shift;    /* in double; NULL for 0 */
} linear_step;

/* Div(x, c) has the scale 1/c, Sub(x, c) the shift -c, and Sub(c, x) the scale -1 and the shift c.
 * False for any other node, a kept one, integers, a constant that is not finite, and a divisor that is not normal.
 * The constant may still enlarge x: see fits(). */
bool read_linear_step(graft_patch *patch, const graft_node *node, linear_step *step);

/* The one step that does `first` and then `second`. Its `constant` is NULL. */
linear_step followed_by(graft_patch *patch, linear_step first, linear_step second);

/* How large a shift may be before moving it across a product or another shift drowns data of ordinary size. */
double largest_movable_shift(graft_dtype dtype);

/* Declines, and returns true, if a run of steps that starts at the value ends in something discrete. The commit would
 * decline too, but only after the whole run had been merged once from each of its nodes. */
bool decline_before_discrete_reader(graft_match *match, const graft_value *value);

/* Whether the node is the 0.5 of a spelled-out Gelu, or the + 1. Runtimes look for just those numbers. */
bool is_part_of_gelu(const graft_node *node);

/* Stages x * scale + shift, after rounding both to the type of x. Leaves out an operand that is NULL, or that changes
 * nothing, so the result may be x itself. */
const graft_value *scale_and_shift(graft_patch *patch, const graft_value *x, const graft_value *scale,
                                   const graft_value *shift);

/* Stages `x op c`, after rounding c to the type of x, unless c is NULL, or fits x and is `neutral` throughout. */
const graft_value *apply_unless(graft_patch *patch, const char *op, const graft_value *x, const graft_value *c,
                                double neutral);

#endif
