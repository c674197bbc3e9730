/* x / sqrt(mean(x^2) + epsilon) * scale = RMSNormalization(x, scale).
 * Needs opset 23, floats of at most 32 bits, and a mean over the last axes, which are static and kept.
 * A scale that varies along other axes stays behind. */
#include "normalization.h"

static graft_outcome fuse(graft_match *match, graft_patch *patch)
{
    return replace_by_normalization(match, patch, "RMSNormalization", graft_match_value(match, "d"), false);
}

GRAFT_PASS_PLUGIN("rms-norm-fuse", .summary = "Recognises RMSNormalization", .promise = GRAFT_PROMISE_ROUNDING,
                  .flags = GRAFT_PASS_HEEDS_TARGET, .run_after = GRAFT_NAMES("layer-norm-fuse"),
                  .rules = GRAFT_RULES(GRAFT_RULE(NORMALIZED("d"), fuse)))
