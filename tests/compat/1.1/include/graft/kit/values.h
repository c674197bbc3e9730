/* Staging arithmetic and conversions. On constants each function gives a constant, which is computed lazily if it is
 * large, and otherwise it stages a node. A fused coefficient is computed in double and rounded once:
 *
 *   kit_round_like(patch, graft_patch_binary(patch, "Div", kit_widen(patch, low), kit_widen(patch, m)), low)
 */
#ifndef GRAFT_KIT_VALUES_H
#define GRAFT_KIT_VALUES_H

#include <graft/kit/base.h>
#include <graft/patch.h>

/* Starts a node from a list of inputs, as graft_patch_node does: KIT_DRAFT(patch, "Where", condition, a, b). */
#define KIT_DRAFT(patch, op, ...)                                                                                      \
    graft_patch_node(patch, op, KIT_ARRAY(const graft_value *, __VA_ARGS__),                                           \
                     KIT_COUNT(const graft_value *, __VA_ARGS__))

/* The draft's first output, folded if `operand` is a constant. Its other inputs must then be constants too. */
KIT_API const graft_value *kit_output_or_fold(graft_draft *draft, const graft_value *operand);

/* Finishes a new draft of `op`, and fills `outputs`. If the caller has given it only constants, they are folded, unless
 * the op is random, quantizes or has no kernel. An op whose meaning has changed keeps that of the graph's opset. */
KIT_API void kit_outputs_or_folds(graft_match *match, graft_patch *patch, graft_draft *draft, const char *op,
                                  bool reads_constants, const graft_value **outputs, int count);

/* A scalar constant in double. */
KIT_API const graft_value *kit_wide_scalar(graft_patch *patch, double number);
/* A constant of rank 1 in double. */
KIT_API const graft_value *kit_wide_vector(graft_patch *patch, graft_floats numbers);

/* `value op number`, with the number in the value's type. */
KIT_API const graft_value *kit_with_number(graft_patch *patch, const char *op, const graft_value *value, double number);
/* `a` where the condition holds and `b` elsewhere, element by element. */
KIT_API const graft_value *kit_where(graft_patch *patch, const graft_value *condition, const graft_value *a,
                                     const graft_value *b);

/* The value in that element type. Like the next three, it gives NULL for NULL, and the value itself if that has the
 * type already. */
KIT_API const graft_value *kit_cast(graft_patch *patch, const graft_value *value, graft_dtype dtype);
/* The value in double. */
KIT_API const graft_value *kit_widen(graft_patch *patch, const graft_value *value);
/* The value in the element type of `like`. */
KIT_API const graft_value *kit_round_like(graft_patch *patch, const graft_value *value, const graft_value *like);
/* A value of 16 bits, in which sums and squares overflow, in float. Any other stays as it is. */
KIT_API const graft_value *kit_at_least_float(graft_patch *patch, const graft_value *value);

/* Stages a Cast node, even of a constant or to the type that the value has. */
KIT_API const graft_value *kit_cast_node(graft_patch *patch, const graft_value *value, graft_dtype dtype);
/* Stages the Cast node that equals a CastLike. The element type of its result must be known. */
KIT_API const graft_value *kit_cast_node_for(graft_patch *patch, const graft_node *cast_like);

/* Files with narrow weights store a constant as a Cast of one. These three see through that Cast. */

/* Whether each input that the node has is a constant or a Cast of one. */
KIT_API bool kit_has_constant_inputs(const graft_node *node);
/* The value if it is a constant, the folded result if it is a Cast of one, and otherwise NULL. */
KIT_API const graft_value *kit_fold_cast(graft_patch *patch, const graft_value *value);
/* The first result of a node of which kit_has_constant_inputs holds, as a constant. */
KIT_API const graft_value *kit_fold_node(graft_patch *patch, const graft_node *node);

#endif
