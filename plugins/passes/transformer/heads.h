/* The layouts of attention heads, and operands shaped as Attention and RotaryEmbedding want them. */
#ifndef TRANSFORMER_HEADS_H
#define TRANSFORMER_HEADS_H

#include <graft/kit/pass.h>

/* A list of values that ends with NULL, for spread_to. */
#define NEAR(...) ((const graft_value *const[]){__VA_ARGS__, NULL})

/* Whether the two are proven to have one extent on this axis. */
bool same_dim(const graft_value *a, const graft_value *b, int axis);
/* Whether the two are proven to have one shape, but for the last axis. */
bool same_rows(const graft_value *a, const graft_value *b);
/* Whether the node's `axis` is the last of this rank. */
bool acts_on_last_axis(const graft_node *node, int rank);

/* The first input of the value's producer if that is one of `ops`, else NULL. */
const graft_value *input_of(const graft_value *value, const char *ops);
/* The earliest value that has the same elements in the same order. */
const graft_value *before_reshapes(const graft_value *value);

/* Whether the value is float or float16, the types for which ONNX Runtime has both ops. */
bool has_kernel_type(const graft_value *value);

/* Whether the last extent is a number that the file can state, which for an input or output means that it does. Unless
 * ONNX's inference sees it in the V of an Attention of rank 3, it gives the result a width of 0. */
bool has_declarable_width(const graft_value *value);

/* Whether the node turns [batch, tokens, heads, size] into [batch, heads, tokens, size], or back. */
bool swaps_heads_and_tokens(const graft_node *node);
/* Whether the value is [batch, tokens, heads, size], with positive numbers for the last two. */
bool has_fixed_heads(const graft_value *value);
/* Stages such a value as [batch, tokens, heads * size], unless the graph has it so already. */
const graft_value *merge_heads(graft_patch *patch, const graft_value *value);
/* Stages the reverse. Both extents must be numbers. */
const graft_value *split_heads(graft_patch *patch, const graft_value *value, graft_dim heads, graft_dim size);

/* The value broadcast against `dims`. An extent that is no number is read from an input of the graph, or from one of
 * the values `near`. NULL if none of them has it. */
const graft_value *spread_to(graft_patch *patch, const graft_value *value, int rank, const graft_dim *dims,
                             const graft_value *const *near);

/* The extent on a negative axis. A value that lacks it, and NULL, broadcast as if it were 1. */
graft_dim extent_of(const graft_value *value, int axis);
/* Whether broadcasting against `other` is proven to leave `own` as it is. */
bool covers(graft_dim own, graft_dim other);
/* Broadcasts an operand, whose extent along a negative axis is `own`, against `other`, unless it covers that. Refuses
 * if it cannot, or if `own` is the number 1, which would always be copied. */
kit_refusal expand_along(graft_patch *patch, const graft_value **operand, int axis, graft_dim own, graft_dim other,
                         const graft_value *const *near);

#endif
