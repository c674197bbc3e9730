/* LRN(x; alpha, bias) = LRN(x; alpha / bias, 1) * bias^-beta, for targets whose LRN has no bias.
 * Needs bias > 0, and alpha and beta that are not negative, so that the new LRN is never larger than x. */
#include <graft/kit/pass.h>

#include <math.h>

enum { LARGEST_BETA = 16 };

static graft_outcome move_bias_out(graft_match *match, graft_patch *patch)
{
    const graft_node *lrn = graft_match_root(match);
    double bias = graft_node_float(lrn, "bias");
    if (bias == 1 || bias <= 0 || !isfinite(bias))
        return graft_decline(match, "bias is %g", bias);
    if (graft_node_float(lrn, "alpha") < 0 || graft_node_float(lrn, "beta") < 0)
        return graft_decline(match, "alpha or beta is negative");
    if (graft_node_float(lrn, "beta") > LARGEST_BETA)
        return graft_decline(match, "so large a beta would magnify the rounding of alpha");
    double alpha = graft_node_float(lrn, "alpha") / bias;
    if (!kit_all_representable(kit_wide_scalar(patch, alpha), GRAFT_FLOAT32))
        return graft_decline(match, "alpha / bias is out of range");
    double factor = pow(bias, -graft_node_float(lrn, "beta"));
    if (factor == 0 ||
        !kit_all_representable(kit_wide_scalar(patch, factor), graft_value_dtype(graft_node_input(lrn, 0))))
        return graft_decline(match, "bias^-beta is out of range");

    graft_draft *plain = graft_patch_copy(patch, lrn);
    graft_draft_set_float(plain, "alpha", alpha);
    graft_draft_set_float(plain, "bias", 1);
    return graft_patch_replace_root(patch, kit_with_number(patch, "Mul", graft_draft_output(plain, 0), factor));
}

GRAFT_PASS_PLUGIN("lrn-bias", .summary = "Moves the bias of LRN into its alpha and a Mul",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_LOWERS,
                  .rules = GRAFT_RULES(GRAFT_RULE("LRN(_)", move_bias_out)),
                  .run_before = GRAFT_NAMES("lpt-add", "mul-quantize-fuse"))
