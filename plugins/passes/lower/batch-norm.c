/* BatchNormalization(x) = x * k + (beta - mean * k), with k = gamma / sqrt(variance + epsilon) for each channel.
 * Needs inference mode, constant parameters, variance + epsilon > 0 and a known rank of at least 2.
 * Where the mean is many deviations from 0 the two terms would cancel, so there it is (x - mean) * k + beta. */
#include <graft/kit/pass.h>

static const graft_value *parameter(graft_match *match, graft_patch *patch, const char *name, double absent)
{
    const graft_value *value = graft_match_value(match, name);
    if (!value)
        return kit_wide_scalar(patch, absent);
    return kit_per_channel(patch, kit_widen(patch, value), graft_value_rank(graft_match_value(match, "x")));
}

static graft_outcome lower(graft_match *match, graft_patch *patch, bool ignore_gamma)
{
    const graft_value *x = graft_match_value(match, "x");
    graft_dtype dtype = graft_value_dtype(x);
    if (graft_value_rank(x) < 2)
        return graft_decline(match, "the rank is unknown or below 2");
    double epsilon = graft_node_float(graft_match_root(match), "epsilon");
    const graft_value *variance = kit_with_number(patch, "Add", parameter(match, patch, "variance", 1), epsilon);
    if (!kit_all_positive(variance))
        return graft_decline(match, "variance + epsilon is not positive");

    const graft_value *deviation = graft_patch_unary(patch, "Sqrt", variance);
    const graft_value *gamma = ignore_gamma ? kit_wide_scalar(patch, 1) : parameter(match, patch, "gamma", 1);
    const graft_value *k = graft_patch_binary(patch, "Div", gamma, deviation);
    const graft_value *mean = parameter(match, patch, "mean", 0);
    const graft_value *beta = parameter(match, patch, "beta", 0);
    if (!kit_all_within(k, graft_dtype_lowest(dtype), graft_dtype_highest(dtype)) || !kit_all_finite(mean) ||
        !kit_all_finite(beta))
        return graft_decline(match, "a coefficient is not finite");

    double deviations = kit_largest_movable_shift(dtype);
    if (kit_all_within(graft_patch_binary(patch, "Div", mean, deviation), -deviations, deviations))
        beta = graft_patch_binary(patch, "Sub", beta, graft_patch_binary(patch, "Mul", mean, k));
    else
        x = kit_scale_and_shift(patch, x, NULL, graft_patch_unary(patch, "Neg", mean));
    return graft_patch_replace_root(patch, kit_scale_and_shift(patch, x, k, beta));
}

static graft_outcome lower_batch_normalization(graft_match *match, graft_patch *patch)
{
    return kit_is_inference(graft_match_root(match)) ? lower(match, patch, false)
                                                     : graft_decline(match, "it is in training mode");
}

static graft_outcome lower_legacy(graft_match *match, graft_patch *patch)
{
    return lower(match, patch, graft_node_int(graft_match_root(match), "fix_gamma") != 0);
}

static const graft_rule *const rules[] = {
    GRAFT_RULE("BatchNormalization(x, gamma:const, beta:const, mean:const, variance:const)", lower_batch_normalization),
    GRAFT_RULE("graft.legacy.BatchNorm(x, mean:const, variance:const, gamma:const?, beta:const?)", lower_legacy),
    NULL,
};

GRAFT_PASS_PLUGIN("batch-norm", .summary = "Lowers BatchNormalization to Mul and Add",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_LOWERS, .rules = rules,
                  .run_before = GRAFT_NAMES("lpt-add", "mul-quantize-fuse"))
