/* What changed between opsets beyond spelling. */
#ifndef PASSES_CHANGES_H
#define PASSES_CHANGES_H

#include "convert.h"

/* What takes the node to that opset: a rule for its op, or else a plain copy. */
conversion *conversion_of(const graft_node *node, int64_t opset);

/* The opset that the model is going to. */
int64_t target_opset(const graft_match *match);
/* Whether one of the node's version and the target is below `version`, and the other is not. */
bool crosses(const graft_node *node, int64_t opset, int64_t version);
/* Whether the value is an input of a function, so that a call may omit it. */
bool is_function_input(const graft_value *value);
/* Whether the target is newer than the node's definition. */
bool is_going_up(const graft_match *match, const graft_node *node);
/* Replaces each output of the node that is used by the draft's. */
graft_outcome replace_by(graft_patch *patch, const graft_node *node, graft_draft *draft);
/* The plain copy, which only spells the node for the target. */
conversion respell;

/* Resize and Upsample, whose operands and coordinate modes changed in most versions. */
conversion convert_resize;
/* Attention, whose narrow masks mean something else from 24 on. */
conversion convert_attention;
/* Clip, whose bounds became inputs in 11. */
conversion convert_clip;
/* Dropout, which got a training mode and a defined mask in 12. */
conversion convert_dropout;
/* GridSample, whose modes were renamed in 20. */
conversion convert_grid_sample;
/* GroupNormalization, whose scale and bias are for each channel from 21 on. */
conversion convert_group_norm;
/* The pools, which got dilations, and count their windows anew from 22 on. */
conversion convert_pool;
/* Softmax, LogSoftmax and Hardmax, which work on one axis from 13 on. */
conversion convert_softmax;
/* Cast and CastLike, which saturate infinities in more types from 24 on. */
conversion convert_cast;
/* QuantizeLinear and DequantizeLinear, whose newer attributes can often be left out. */
conversion convert_quantization;

#endif
