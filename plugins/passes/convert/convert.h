/* What the passes `opset` and `decompose` share. */
#ifndef PASSES_CONVERT_H
#define PASSES_CONVERT_H

#include "plugins/passes/common/common.h"

/* Replaces the match's root, or declines. */
typedef graft_outcome conversion(graft_match *match, graft_patch *patch, const graft_node *node);

#define DECOMPOSITIONS(ROW)                                                                                            \
    ROW("Attention", decompose_attention)                                                                              \
    ROW("CastLike", decompose_cast_like)                                                                               \
    ROW("Celu", decompose_celu)                                                                                        \
    ROW("Einsum", decompose_einsum)                                                                                    \
    ROW("Gelu", decompose_gelu)                                                                                        \
    ROW("GreaterOrEqual", decompose_comparison)                                                                        \
    ROW("GroupNormalization", decompose_group_norm)                                                                    \
    ROW("HardSwish", decompose_hard_swish)                                                                             \
    ROW("LayerNormalization", decompose_layer_norm)                                                                    \
    ROW("LessOrEqual", decompose_comparison)                                                                           \
    ROW("Mish", decompose_mish)                                                                                        \
    ROW("RMSNormalization", decompose_layer_norm)                                                                      \
    ROW("RotaryEmbedding", decompose_rotary)                                                                           \
    ROW("Swish", decompose_swish)                                                                                      \
    ROW("Trilu", decompose_trilu)

/* decompositions.c */
extern const char *const decomposable_ops[];  /* ends with NULL */
conversion *decomposition_of(const char *op); /* NULL if there is none */
/* Reshape in which a 0 is an extent, in any opset. The length of `shape` must be known. */
const graft_value *reshape_exactly(graft_match *match, graft_patch *patch, const graft_value *x,
                                   const graft_value *shape);
/* 0, 1, ... for each position on an axis of `x`. */
const graft_value *positions_on(graft_patch *patch, const graft_value *x, int axis);
/* Each of the `count` positions on an axis, `times` times in a row. */
const graft_value *repeat_each(graft_match *match, graft_patch *patch, const graft_value *x, int axis, int64_t count,
                               int64_t times);

conversion decompose_layer_norm, decompose_group_norm; /* normalizations.c */
conversion decompose_attention, decompose_rotary;      /* attention.c */
conversion decompose_einsum;                           /* einsum.c */

#endif
