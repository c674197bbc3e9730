/* What changed between opsets beyond spelling. */
#ifndef PASSES_CHANGES_H
#define PASSES_CHANGES_H

#include "convert.h"

/* What takes the node to that opset: a rule for its op, or else a plain copy. */
conversion *conversion_of(const graft_node *node, int64_t opset);

int64_t target_opset(const graft_match *match);
/* Whether one of the node's version and the target is below `version`, and the other is not. */
bool crosses(const graft_node *node, int64_t opset, int64_t version);
/* Whether the value is an input of a function, so that a call may omit it. */
bool is_function_input(const graft_value *value);
bool is_going_up(const graft_match *match, const graft_node *node);
/* Replaces each output of the node that is used by the draft's. */
graft_outcome replace_by(graft_patch *patch, const graft_node *node, graft_draft *draft);
conversion respell; /* the plain copy */

conversion convert_resize; /* resize.c; for Upsample too */

/* layer-changes.c */
conversion convert_attention, convert_clip, convert_dropout, convert_grid_sample, convert_group_norm, convert_pool,
    convert_softmax;

conversion convert_cast, convert_quantization; /* type-changes.c */

#endif
