/* (x - mean(x)) / sqrt(variance(x) + epsilon) * scale + bias = LayerNormalization(x, scale, bias).
 *
 * The variance may be E[(x - mean)^2] or E[x^2] - mean^2. The scale may come before the product with x, and TensorFlow
 * and Keras multiply that out: x * k + (bias - mean * k).
 * Needs floats of at most 32 bits, and all means over the same last axes, which are static. Before opset 17, a longer
 * spelling becomes the one above, which runtimes fuse.
 * A scale or bias that follows, and varies along other axes, stays behind. */
#include "normalization.h"

static graft_outcome fuse_with_bias(graft_match *match, graft_patch *patch, const graft_value *bias)
{
    struct moments moments = {.x = graft_match_value(match, "x")};
    if (!read_mean_and_variance(match, &moments))
        return decline_moments(match, &moments);
    return replace_by_normalization(match, patch, "LayerNormalization", &moments, bias);
}

static graft_outcome fuse_centered(graft_match *match, graft_patch *patch)
{
    return fuse_with_bias(match, patch, NULL);
}

static graft_outcome fuse_multiplied_out(graft_match *match, graft_patch *patch)
{
    return fuse_with_bias(match, patch, graft_match_value(match, "bias"));
}

GRAFT_PASS_PLUGIN("layer-norm-fuse", .summary = "Recognises LayerNormalization", .promise = GRAFT_PROMISE_ROUNDING,
                  .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE(STANDARDIZED, fuse_centered),
                                       GRAFT_RULE(MULTIPLIED_OUT, fuse_multiplied_out)))
