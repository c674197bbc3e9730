/* Nodes with constant weights and a bias for each channel, and the linear steps that they can absorb.
 * A function named why_not_... gives the reason to decline, or NULL. */
#ifndef PASSES_LAYER_H
#define PASSES_LAYER_H

#include "linear.h"

/* Conv, ConvTranspose, Gemm, MatMul or BatchNormalization. Its weights are input 1 and its bias is input 2. */
typedef struct layer {
    const graft_node *node;
    const graft_value *weights;
    const graft_value *bias; /* in double, one element or one for each channel; NULL for 0 */
    int channel_axis;        /* of the result */
    int64_t channels, groups;
    int weight_axis; /* 0 or 1: where the weights have the result's channels */
} layer;

const char *why_not_layer(graft_patch *patch, const graft_node *node, layer *found);

/* Of a BatchNormalization. */
bool is_inference(const graft_node *norm);

/* Whether the model's file can hold a bias within its node. */
bool holds_biases(const graft_match *match);

/* Multiplies the weights along axis 0, or along axis 1 within each group. The result is a lazy constant. */
const char *why_not_scalable(graft_patch *patch, const layer *found, int axis, const graft_value *scale,
                             const graft_value **scaled);
/* `bias` + `shift` as the layer's operand. Both are in double, and either may be NULL. */
const graft_value *bias_operand(graft_patch *patch, const layer *found, const graft_value *bias,
                                const graft_value *shift);

/* A linear step, or a BatchNormalization at inference, that varies only along `axis` and keeps the shape of its x.
 * Scale and shift come as vectors. */
bool read_channel_step(graft_patch *patch, const graft_node *node, int axis, linear_step *step);

/* A rule's callback: the root, a layer, absorbs all the channel steps that follow it. */
graft_outcome absorb_following_steps(graft_match *match, graft_patch *patch);

#endif
