/* Nodes with constant weights and a bias for each channel, and the linear steps that they can absorb. */
#ifndef PASSES_LAYER_H
#define PASSES_LAYER_H

#include "steps.h"

/* Conv, ConvTranspose, Gemm, MatMul or BatchNormalization. Its weights are input 1 and its bias is input 2. */
typedef struct layer {
    const graft_node *node;
    const graft_value *weights;
    const graft_value *bias; /* in double, one element or one for each channel; NULL for 0 */
    int channel_axis;        /* of the result */
    int64_t channels, groups;
    int weight_axis;     /* 0 or 1: where the weights have the result's channels */
    bool has_only_twins; /* all readers of the weights will scale them alike, and duplicate-weights joins the copies */
} layer;

/* Sets `found` and stages its bias. Refuses weights that are not constant floats of the op's shape, a bias that is not
 * one for each channel, and training mode. */
kit_refusal read_layer(graft_patch *patch, const graft_node *node, layer *found);

/* Whether the model's file can hold a bias within its node. */
bool holds_biases(const graft_match *match);

/* Stages the weights times `scale`, along axis 0, or along axis 1 within each group, as a lazy constant. With no scale
 * they stay as they are. Refuses to copy shared weights, and a product that underflows. */
kit_refusal scale_weights(graft_patch *patch, const layer *found, int axis, const graft_value *scale,
                          const graft_value **scaled);
/* `bias` + `shift` as the layer's operand. Both are in double, and either may be NULL. */
const graft_value *bias_operand(graft_patch *patch, const layer *found, const graft_value *bias,
                                const graft_value *shift);

/* Sets `step` for a linear step, or a BatchNormalization at inference, that varies only along `axis` and keeps the
 * shape of its x. Scale and shift are staged as vectors. False for any other node. */
bool read_channel_step(graft_patch *patch, const graft_node *node, int axis, kit_linear_step *step);

/* A rule's callback: the root, a layer, absorbs all the channel steps that follow it. */
graft_outcome absorb_following_steps(graft_match *match, graft_patch *patch);

#endif
