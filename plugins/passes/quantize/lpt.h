/* What the lpt- passes share: which chains may move, and how their constants follow an op. */
#ifndef PASSES_QUANTIZE_LPT_H
#define PASSES_QUANTIZE_LPT_H

#include <graft/kit/pass.h>

/* The ops that a chain moves past, by the pass that does it. */
#define LPT_CONV_OPS "Conv|ConvTranspose|GroupConvolution|GroupConvolutionBackpropData"
#define LPT_MATMUL_OPS "MatMul|Gemm|org.openvinotoolkit.MatMul"
#define LPT_MOVE_OPS                                                                                                   \
    KIT_RESHAPE_OPS                                                                                                    \
    "|Identity|Transpose|Expand|Tile|Split|Slice|Gather|DepthToSpace|SpaceToDepth|Resize|Pad|MaxPool|GlobalMaxPool"
#define LPT_MEAN_OPS "AveragePool|GlobalAveragePool|ReduceMean"
#define LPT_SCALE_OPS "Relu|LeakyRelu|PRelu|Clip|Pad|ReduceMax|ReduceMin|ReduceSum|" LPT_MEAN_OPS
#define LPT_NORMALIZE_OPS                                                                                              \
    "MVN|LpNormalization|InstanceNormalization|GroupNormalization|LayerNormalization|RMSNormalization"
#define LPT_OPS                                                                                                        \
    "Add|Sub|Mul|Concat|" LPT_CONV_OPS "|" LPT_MATMUL_OPS "|" LPT_MOVE_OPS "|" LPT_SCALE_OPS "|" LPT_NORMALIZE_OPS

/* The count for lpt_check_ties, and the largest factor that an op may apply before a scale could make up for it. */
enum { LPT_TRIED_CODES = 1024, LPT_LARGEST_FACTOR = 1024 };

/* Stages the chain that ends in `value`, with a uniform constant as a scalar and a shift of 0 as NULL. Its data is
 * codes, or what these passes have computed from them. Refuses any other, a chain without a scale of normal numbers,
 * one that enlarges its data, and 16-bit floats, in which sums of codes overflow. */
kit_refusal lpt_read_chain(graft_patch *patch, const graft_value *value, kit_dequantization *chain);
/* The same for a pass that puts a chain after its root. It also refuses one on sums that would stay for another
 * reader, and one that has moved past many ops already. */
kit_refusal lpt_take_chain(graft_patch *patch, const graft_value *value, kit_dequantization *chain);
/* Whether the value holds codes, perhaps shifted or averaged, and not sums or products of them. */
bool lpt_holds_codes(const graft_value *value);
/* Whether the root may broadcast an activation's chain. In a Mul or a Sub that must keep a scale: OpenVINO's CPU reads
 * the wrong elements of bare codes there. */
bool lpt_is_broadcast(graft_match *match, const kit_dequantization *chain);

/* Stages the chain's data as floats, less its shift. */
const graft_value *lpt_unscaled(graft_patch *patch, const kit_dequantization *chain);
/* Stages the constant with leading axes of extent 1, up to this rank. */
const graft_value *lpt_with_rank(graft_patch *patch, const graft_value *c, int rank);
/* Stages `c`, a constant of a chain before the node, as the chain after that output needs it. NULL if there is no such
 * constant, since the node mixes elements for which `c` differs, and for NULL. */
const graft_value *lpt_follow(graft_patch *patch, const graft_node *node, int output, const graft_value *c);

/* Refuses the constants of a new chain after the root unless they suit its type, and each varies along one axis at
 * most. `shift` may be NULL. */
kit_refusal lpt_check_constants(graft_match *match, const graft_value *shift, const graft_value *scale);
/* Stages the input side of the quantizer that the root's result reaches, if any. Refuses any other discrete reader. */
kit_refusal lpt_read_quantizer(graft_match *match, graft_patch *patch, kit_quantizer *quantizer);
/* For a root whose results are (k - shift) * step, with whole numbers k: refuses if a change in its rounding could be a
 * whole step for many of them. It tries `count` numbers from 0. `shift` may be NULL. */
kit_refusal lpt_check_ties(graft_match *match, graft_patch *patch, const graft_value *shift, const graft_value *step,
                           int count);

#endif
