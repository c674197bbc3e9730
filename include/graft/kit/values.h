/* Building values. On constants each of these gives a constant, and otherwise it stages a node.
 *
 * A fused coefficient is computed in double and rounded once:
 *   round_like(patch, graft_patch_binary(patch, "Div", widen(patch, low), widen(patch, m)), low)
 */
#ifndef PASSES_VALUES_H
#define PASSES_VALUES_H

#include <graft/patch.h>

/* Starts a node from a list of inputs: DRAFT(patch, "Where", condition, a, b). */
#define DRAFT(patch, op, ...)                                                                                          \
    graft_patch_node(patch, op, (const graft_value *const[]){__VA_ARGS__},                                             \
                     (int)(sizeof((const graft_value *const[]){__VA_ARGS__}) / sizeof(const graft_value *)))

/* The draft's first output, folded if `operand` is a constant. Its other inputs must be constants. */
const graft_value *output_or_fold(graft_draft *draft, const graft_value *operand);

/* These give NULL for NULL, and the value itself if it is already as asked. */
const graft_value *cast_to(graft_patch *patch, const graft_value *value, graft_dtype dtype);
const graft_value *widen(graft_patch *patch, const graft_value *value); /* to double */
const graft_value *round_like(graft_patch *patch, const graft_value *value, const graft_value *like);
/* One extent may be -1. A 0 is an extent, and copies nothing. */
const graft_value *reshape_to(graft_patch *patch, const graft_value *value, graft_ints shape);

/* Constants in double. */
const graft_value *wide_scalar(graft_patch *patch, double number);
const graft_value *wide_vector(graft_patch *patch, graft_floats numbers);

/* `value op number`, with the number in the value's type. */
const graft_value *with_number(graft_patch *patch, const char *op, const graft_value *value, double number);
/* condition ? a : b, element by element. */
const graft_value *choose(graft_patch *patch, const graft_value *condition, const graft_value *a, const graft_value *b);

/* A Cast node, even of a constant or to the type that the value has. */
const graft_value *stage_cast(graft_patch *patch, const graft_value *value, graft_dtype dtype);

/* float for 16-bit floats, in which sums and squares overflow; otherwise `x` itself. */
const graft_value *at_least_float(graft_patch *patch, const graft_value *x);
/* The Cast that a CastLike is, once the type that it casts to is known. */
const graft_value *as_plain_cast(graft_patch *patch, const graft_node *cast_like);

#endif
