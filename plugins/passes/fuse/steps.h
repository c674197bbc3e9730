/* Joining linear steps, and the steps that must stay as they are because runtimes look for them. */
#ifndef PASSES_FUSE_STEPS_H
#define PASSES_FUSE_STEPS_H

#include <graft/kit/pass.h>

/* Stages the one step that does `first` and then `second`. Its `constant` is NULL. */
kit_linear_step followed_by(graft_patch *patch, kit_linear_step first, kit_linear_step second);

/* Whether the value leaves a quantizer, or is made from narrow codes, at most a few constant steps and changes of
 * layout ago. Runtimes match such chains as they stand. */
bool is_dequantized(const graft_value *value);

#endif
