/* A quantizer rounds half to even. Measured data rarely lies exactly between two codes, but whole numbers and the codes
 * of an earlier quantizer do so all the time, and then a change in rounding moves many of them by a step. */
#ifndef PASSES_TIES_H
#define PASSES_TIES_H

#include "dequantization.h"
#include "fake-quantize.h"

/* A quantizer's code is round((x - origin) / width * steps). Each constant has one element, or one for each channel. */
typedef struct quantizer {
    const graft_value *origin; /* NULL for 0 */
    const graft_value *width;
    double steps;
} quantizer;

/* The input side of a QuantizeLinear or FakeQuantize. Its `width` is NULL for any other node, or if it is not constant.
 */
quantizer read_quantizer(graft_patch *patch, const graft_node *node);

/* A FakeQuantize with other input limits. */
quantizer quantizer_between(graft_patch *patch, const graft_node *fq, limits pair);

/* The reason to decline if `after(x)` rounds ties the other way than `before(step(x))`, on the numbers that x is likely
 * to hold; or NULL. `step` is Mul, Div, Add or Sub of x and a constant, or NULL for none. A factor must be positive. */
const char *why_not_same_ties(graft_patch *patch, const graft_value *x, const graft_node *step, quantizer before,
                              quantizer after);

/* Whether a sum that is not exact often lies halfway between two codes of the quantizer that reads it. A term is a
 * chain on codes, or a constant with no chain. */
bool sum_meets_ties(const dequantization terms[2], quantizer reader);

#endif
