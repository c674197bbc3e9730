/* Replacing a spelled-out function of `x` with the op that has its name. */
#ifndef PASSES_FUSE_ACTIVATION_H
#define PASSES_FUSE_ACTIVATION_H

#include <graft/kit/pass.h>

/* Refuses all but floats of at most 32 bits. The fused ops have their numbers in single precision, and runtimes seldom
 * have them for doubles. */
kit_refusal check_single_precision(const graft_value *x);

/* Replaces the root with the draft's output, or declines if check_single_precision refuses the match's `x`. */
graft_outcome replace_by_activation(graft_match *match, graft_patch *patch, graft_draft *draft);

#endif
