/* A quantizer rounds half to even. Measured data rarely lies exactly between two codes, but whole numbers and the codes
 * of an earlier quantizer do so all the time, and then a change in rounding moves many of them by a step. */
#ifndef GRAFT_KIT_TIES_H
#define GRAFT_KIT_TIES_H

#include <graft/kit/dequantization.h>
#include <graft/kit/fake-quantize.h>

/* A quantizer's code is round((x - origin) / width * steps). Each constant has one element, or one for each channel. */
typedef struct kit_quantizer {
    const graft_value *origin; /* NULL for 0 */
    const graft_value *width;
    double steps;
} kit_quantizer;

/* Stages the input side of a QuantizeLinear or FakeQuantize. Its `width` is NULL for any other node, or if it is not
 * constant. */
KIT_API kit_quantizer kit_read_quantizer(graft_patch *patch, const graft_node *node);
/* Stages the input side that a FakeQuantize would have with other limits. */
KIT_API kit_quantizer kit_quantizer_between(graft_patch *patch, const graft_node *fq, kit_limits pair);

/* Refuses if `after(x)` rounds ties the other way than `before(step(x))`, on the numbers that x is likely to hold.
 * `step` is Mul, Div, Add or Sub of x and a constant, or NULL for none. A factor must be positive. It stages constants
 * that nothing uses. */
KIT_API kit_refusal kit_check_same_ties(graft_patch *patch, const graft_value *x, const graft_node *step,
                                        kit_quantizer before, kit_quantizer after);
/* Refuses a sum that is not exact and often lies halfway between two codes of the quantizer that reads it, if that has
 * a width. A term is a chain on codes, or a constant in `data` with no chain. */
KIT_API kit_refusal kit_check_sum_avoids_ties(const kit_dequantization terms[2], kit_quantizer reader);

#endif
