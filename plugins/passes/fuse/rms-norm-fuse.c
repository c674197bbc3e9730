/* x / sqrt(mean(x^2) + epsilon) * scale = RMSNormalization(x, scale).
 * Needs opset 23, floats of at most 32 bits, and a mean over the last axes, which are static.
 * The scale may come before the product with x. One that follows, and varies along other axes, stays behind. */
#include "normalization.h"

static graft_outcome fuse(graft_match *match, graft_patch *patch)
{
    struct moments moments = {.x = graft_match_value(match, "x")};
    if (!is_mean_square(&moments, graft_match_value(match, "spread")))
        return decline_moments(match, &moments);
    return replace_by_normalization(match, patch, "RMSNormalization", &moments, NULL);
}

GRAFT_PASS_PLUGIN("rms-norm-fuse", .summary = "Recognises RMSNormalization", .promise = GRAFT_PROMISE_ROUNDING,
                  .flags = GRAFT_PASS_HEEDS_TARGET, .run_after = GRAFT_NAMES("layer-norm-fuse"),
                  .rules = GRAFT_RULES(GRAFT_RULE(NORMALIZED("x") " | " SCALED_FIRST("x"), fuse)))
