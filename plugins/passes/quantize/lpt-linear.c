/* A Mul, Div, Add or Sub with a constant goes into the dequantization before it:
 *   s * (x - z) * m + a  =  s * m * (x - (z - a / (s * m)))
 * Needs a finite constant that does not enlarge x, and no ties in what reads the result. */
#include "lpt.h"

static graft_outcome into_chain(graft_match *match, graft_patch *patch)
{
    kit_linear_step step;
    if (!kit_read_linear_step(patch, graft_match_root(match), &step))
        return graft_decline(match, "the constant is not finite, or is a divisor of zero");
    kit_dequantization chain;
    KIT_DECLINE_ON(match, lpt_take_chain(patch, step.x, &chain));
    if (!kit_fits(step.constant, step.x))
        return graft_decline(match, "the constant may enlarge the data");

    const graft_value *scale = chain.scale, *shift = chain.shift, *bias = NULL;
    if (step.scale)
        scale = graft_patch_binary(patch, "Mul", scale, kit_collapse_uniform(patch, step.scale));
    KIT_DECLINE_ON(match, lpt_check_constants(match, NULL, scale));
    if (step.shift) {
        bias = graft_patch_binary(patch, "Div", kit_collapse_uniform(patch, step.shift), scale);
        shift = shift ? graft_patch_binary(patch, "Sub", shift, bias) : graft_patch_unary(patch, "Neg", bias);
    }
    KIT_DECLINE_ON(match, lpt_check_constants(match, shift, scale));
    KIT_DECLINE_ON(match, lpt_check_ties(match, patch, shift, scale, LPT_TRIED_CODES));

    /* Runtimes fuse an Add into the layer before it, and no later pass takes that for a part of the chain. */
    bool is_bias = !chain.shift && graft_node_is(graft_value_producer(chain.data), LPT_CONV_OPS "|" LPT_MATMUL_OPS);
    chain.shift = shift;
    const graft_value *unscaled =
        is_bias ? kit_scale_and_shift(patch, chain.data, NULL, bias) : lpt_unscaled(patch, &chain);
    return graft_patch_replace_root(patch, kit_scale_and_shift(patch, unscaled, scale, NULL));
}

GRAFT_PASS_PLUGIN("lpt-linear", .summary = "Fuses arithmetic with a constant into the dequantization before it",
                  .promise = GRAFT_PROMISE_REQUANTIZES, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Mul|Div|Add|Sub(_, _:const) | Sub(_:const, _)", into_chain)))
