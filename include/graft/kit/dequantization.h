/* A dequantization chain: data -> [Cast] -> [Sub shift] -> [Mul scale], or one DequantizeLinear.
 * Its value is (data - shift) * scale. */
#ifndef PASSES_DEQUANTIZATION_H
#define PASSES_DEQUANTIZATION_H

#include <graft/patch.h>

typedef struct dequantization {
    const graft_value *value; /* where the chain ends; the same as `data` if it is empty */
    const graft_value *data;
    const graft_value *converted; /* the Cast's output, or NULL */
    const graft_value *shift;     /* constants in double that broadcast against `data`, or NULL */
    const graft_value *scale;
    bool is_shared; /* something else reads `data` or a step of the chain */
} dequantization;

/* Walks up from a float value. Kept nodes, a Cast that loses something and blocked scales are no part of a chain. */
dequantization find_dequantization(graft_patch *patch, const graft_value *value);

/* Whether the value leaves a quantizer, or is made from narrow codes, at most a few constant steps and changes of
 * layout ago. Runtimes match such chains as they stand. */
bool is_dequantized(const graft_value *value);

/* Stages Cast, Sub and Mul, without the steps that would change nothing. */
const graft_value *dequantize(graft_patch *patch, const graft_value *codes, graft_dtype dtype, const graft_value *shift,
                              const graft_value *scale);

/* The value if it is a constant, the folded result if it is a Cast of one, and otherwise NULL. */
const graft_value *constant_behind_cast(graft_patch *patch, const graft_value *value);

/* Whether all inputs are constants or Casts of constants, and the result of such a node. */
bool has_constant_inputs(graft_patch *patch, const graft_node *node);
const graft_value *fold_node(graft_patch *patch, const graft_node *node);

/* Reshapes `c`, a constant that is applied to `x`, to broadcast against the scale of a QuantizeLinear or
 * DequantizeLinear of x. Gives the reason if it cannot, and otherwise NULL. */
const char *why_not_like_scale(graft_patch *patch, const graft_node *node, const graft_value *c, const graft_value *x,
                               const graft_value **reshaped);

/* Whether the value comes straight from a convolution, or from a matrix product with a constant. Runtimes fuse an Add
 * that follows it, as a bias. */
bool takes_bias(const graft_value *value);

#endif
