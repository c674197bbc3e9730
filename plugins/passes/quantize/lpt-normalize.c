/* A normalization takes the scale of the dequantization before it into its epsilon:
 *   f(s * (x - z), epsilon)  =  f(x - z, epsilon / s^2)
 * An epsilon outside the root is divided by s, and LpNormalization has none. Needs one s > 0 for all elements, and an
 * op that divides by the norm in single precision or better. */
#include "lpt.h"

#include <strings.h>

static graft_outcome drop_scale(graft_match *match, graft_patch *patch)
{
    const graft_node *norm = graft_match_root(match);
    kit_dequantization chain;
    KIT_DECLINE_ON(match, lpt_read_chain(patch, graft_node_input(norm, 0), &chain));
    double scale = kit_single_number(chain.scale, chain.data);
    if (!(scale > 0))
        return graft_decline(match, "the scale is not one positive number");
    bool is_mvn = graft_node_is(norm, "MVN");
    if (is_mvn && !graft_node_int(norm, "normalize_variance"))
        return graft_decline(match, "it only subtracts the mean");
    if (graft_node_has(norm, "stash_type") && graft_node_int(norm, "stash_type") != GRAFT_FLOAT32)
        return graft_decline(match, "it computes in a precision of its own");
    kit_quantizer reader;
    KIT_DECLINE_ON(match, lpt_read_quantizer(match, patch, &reader));

    graft_draft *copy = graft_patch_copy(patch, norm);
    graft_draft_set_input(copy, 0, lpt_unscaled(patch, &chain));
    if (!graft_node_is(norm, "LpNormalization")) {
        const char *name = is_mvn ? "eps" : "epsilon";
        bool is_outside = is_mvn && strcasecmp(graft_node_string(norm, "eps_mode"), "OUTSIDE_SQRT") == 0;
        double epsilon = graft_node_float(norm, name) / (is_outside ? scale : scale * scale);
        if (!kit_all_representable(kit_wide_scalar(patch, epsilon), GRAFT_FLOAT32))
            return graft_decline(match, "the new epsilon is out of range");
        graft_draft_set_float(copy, name, epsilon);
    }
    return graft_patch_replace_root(patch, graft_draft_output(copy, 0));
}

GRAFT_PASS_PLUGIN("lpt-normalize", .summary = "Drops the scale of a dequantization before a normalization",
                  .promise = GRAFT_PROMISE_REQUANTIZES, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE(LPT_NORMALIZE_OPS "(...)", drop_scale)))
