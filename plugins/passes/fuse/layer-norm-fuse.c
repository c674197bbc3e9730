/* d / sqrt(mean(d^2) + epsilon) * scale + bias, with d = x - mean(x), = LayerNormalization(x, scale, bias).
 * Needs opset 17, floats of at most 32 bits, and both means over the same last axes, which are static and kept.
 * A scale or bias that varies along other axes stays behind. */
#include "normalization.h"

static graft_outcome fuse(graft_match *match, graft_patch *patch)
{
    if (trailing_axes(graft_match_node(match, "mean")) != trailing_axes(graft_match_node(match, "squares")))
        return graft_decline(match, "the two means differ in their axes");
    return replace_by_normalization(match, patch, "LayerNormalization", graft_match_value(match, "x"), true);
}

GRAFT_PASS_PLUGIN("layer-norm-fuse", .summary = "Recognises LayerNormalization", .promise = GRAFT_PROMISE_ROUNDING,
                  .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE(NORMALIZED("d=Sub(x, mean=ReduceMean(x))"), fuse)))
