/* What the passes `opset` and `decompose` share. */
#ifndef PASSES_CONVERT_H
#define PASSES_CONVERT_H

#include "builders.h"

/* Replaces the match's root, or declines. */
typedef graft_outcome conversion(graft_match *match, graft_patch *patch, const graft_node *node);

/* Each op that can be written with simpler ones, and the conversion that does so. */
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

/* The ops of that list. It ends with NULL. */
extern const char *const decomposable_ops[];
/* The conversion that the list has for the node's op, or NULL. An activation of a constant is folded instead. */
conversion *decomposition_of(const graft_node *node);

/* LayerNormalization or RMSNormalization as ReduceMean and arithmetic. */
conversion decompose_layer_norm;
/* GroupNormalization likewise. The number of channels must be known. */
conversion decompose_group_norm;
/* Attention as MatMul and Softmax. The number of heads and their size must be known. */
conversion decompose_attention;
/* RotaryEmbedding as Slice, arithmetic and Concat. The size of a head must be known. */
conversion decompose_rotary;
/* Einsum of one or two operands as Transpose, MatMul and ReduceSum. */
conversion decompose_einsum;

#endif
