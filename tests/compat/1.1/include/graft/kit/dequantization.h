/* From integer codes to floats: a chain data -> [Cast] -> [Sub shift] -> [Mul scale], or one DequantizeLinear.
 * Its value is (data - shift) * scale. */
#ifndef GRAFT_KIT_DEQUANTIZATION_H
#define GRAFT_KIT_DEQUANTIZATION_H

#include <graft/kit/refusal.h>
#include <graft/patch.h>

/* One such chain. It is empty if `data` is `value`. */
typedef struct kit_dequantization {
    const graft_value *value; /* where the chain ends */
    const graft_value *data;
    const graft_value *converted; /* the Cast's output, or NULL */
    const graft_value *shift;     /* constants in double that broadcast against `data`, or NULL */
    const graft_value *scale;
    bool is_shared; /* something else reads `data` or a step of the chain */
} kit_dequantization;

/* The chain that ends in a value, with its shift and scale staged. Kept nodes, a Cast that loses something and blocked
 * scales are no part of a chain. */
KIT_API kit_dequantization kit_read_dequantization(graft_patch *patch, const graft_value *value);

/* Stages Cast to `dtype`, Sub and Mul, without the steps that would change nothing. `shift` and `scale` may be NULL.
 * The Cast is a node even on constant codes, which so stay small. */
KIT_API const graft_value *kit_dequantize(graft_patch *patch, const graft_value *codes, graft_dtype dtype,
                                          const graft_value *shift, const graft_value *scale);

/* Stages `c`, a constant that is applied to `x`, in a shape that broadcasts against the scale of `node`, which is a
 * QuantizeLinear or DequantizeLinear of x. Refuses a constant that may enlarge x, or varies along another axis. */
KIT_API kit_refusal kit_shape_like_scale(graft_patch *patch, const graft_node *node, const graft_value *c,
                                         const graft_value *x, const graft_value **reshaped);

/* A constant in double, rounded to whole numbers. NULL unless it was whole to the precision of float32. */
KIT_API const graft_value *kit_round_if_whole(graft_patch *patch, const graft_value *wide);

/* Whether the value comes straight from a convolution, or from a matrix product with a constant. Runtimes fuse an Add
 * that follows it, as a bias. */
KIT_API bool kit_takes_bias(const graft_value *value);

#endif
