/* Moves the scale of a dequantization past an activation, an average pool, a reduction or a Pad:
 *   f(s * (x - z))  =  s * f(x - z)
 * The limits of a Clip and the value of a Pad are divided by s. Limits that then differ by channel need Max and Min.
 * Needs s > 0 for an activation, a maximum or a minimum, an s that is the same for all elements that f mixes, and no
 * ties in what reads it. */
#include "lpt.h"

/* Stages the constant slope of a LeakyRelu or a PRelu. 1 for any other. */
static const graft_value *slope_of(graft_patch *patch, const graft_node *node)
{
    if (graft_node_is(node, "PRelu") && graft_value_constant(graft_node_input(node, 1)))
        return kit_widen(patch, graft_node_input(node, 1));
    return kit_wide_scalar(patch, graft_node_is(node, "LeakyRelu") ? graft_node_float(node, "alpha") : 1);
}

static kit_refusal check_ties(graft_match *match, graft_patch *patch, const kit_dequantization *chain)
{
    const graft_node *node = graft_match_root(match);
    if (graft_node_is(node, "Relu|Clip|Pad|ReduceMax|ReduceMin"))
        return NULL; /* an element that they keep has the same bits as before */
    const graft_value *step = graft_patch_binary(patch, "Mul", chain->scale, slope_of(patch, node));
    if (!graft_node_is(node, LPT_MEAN_OPS))
        return lpt_check_ties(match, patch, chain->shift, step, LPT_TRIED_CODES);
    /* The number of terms may be unknown, and differs at the borders. A small and a large one stand for all. */
    kit_refusal reason = lpt_check_ties(match, patch, NULL, kit_with_number(patch, "Div", step, 2), LPT_TRIED_CODES);
    return reason ? reason
                  : lpt_check_ties(match, patch, NULL, kit_with_number(patch, "Div", step, 16), LPT_TRIED_CODES);
}

/* Stages a limit or the padding as the unscaled data needs it; NULL if the node has none. */
static kit_refusal divide_operand(graft_match *match, graft_patch *patch, const char *name, const graft_value *scale,
                                  const graft_value **divided)
{
    const graft_node *node = graft_match_root(match);
    *divided = NULL;
    if (!graft_node_has(node, name))
        return NULL;
    if (!graft_node_knows(node, name))
        return "a limit or the padding is not known";
    double given = graft_node_float(node, name);
    const graft_value *number = kit_wide_scalar(patch, given), *result = graft_node_output(node, 0);
    const graft_value *steps = kit_collapse_uniform(patch, graft_patch_binary(patch, "Div", number, scale));
    if (!kit_all_representable(steps, graft_value_dtype(result)))
        return "a limit or the padding would be out of range";
    *divided = kit_round_like(patch, steps, result);
    if (given == 0)
        return NULL;
    /* Many results equal this one number, which comes back from the scale with another rounding. */
    return lpt_check_ties(match, patch, graft_patch_unary(patch, "Neg", steps), scale, 1);
}

static kit_refusal stage_clip(graft_match *match, graft_patch *patch, const graft_value *scale, const graft_value **x)
{
    const graft_value *low, *high;
    kit_refusal reason = divide_operand(match, patch, "min", scale, &low);
    if (!reason)
        reason = divide_operand(match, patch, "max", scale, &high);
    if (reason)
        return reason;
    if (graft_value_rank(low) > 0 || graft_value_rank(high) > 0) {
        *x = low ? graft_patch_binary(patch, "Max", *x, low) : *x;
        *x = high ? graft_patch_binary(patch, "Min", *x, high) : *x;
        return NULL;
    }
    graft_draft *clip = KIT_DRAFT(patch, "Clip", *x);
    if (low)
        graft_draft_set_operand(clip, "min", low);
    if (high)
        graft_draft_set_operand(clip, "max", high);
    *x = graft_draft_output(clip, 0);
    return NULL;
}

static kit_refusal stage_copy(graft_match *match, graft_patch *patch, const graft_value *scale, const graft_value **x)
{
    const graft_value *padding = NULL;
    bool is_pad = graft_node_is(graft_match_root(match), "Pad");
    kit_refusal reason = is_pad ? divide_operand(match, patch, "constant_value", scale, &padding) : NULL;
    if (reason)
        return reason;
    if (graft_value_rank(padding) > 0)
        return "the padding would differ by channel";
    graft_draft *copy = graft_patch_copy(patch, graft_match_root(match));
    graft_draft_set_input(copy, 0, *x);
    if (padding)
        graft_draft_set_operand(copy, "constant_value", padding);
    *x = graft_draft_output(copy, 0);
    return NULL;
}

static graft_outcome move_scale(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    kit_dequantization chain;
    KIT_DECLINE_ON(match, lpt_take_chain(patch, graft_node_input(node, 0), &chain));
    if (graft_node_is(node, "Relu|LeakyRelu|PRelu|Clip|ReduceMax|ReduceMin") && !kit_all_positive(chain.scale))
        return graft_decline(match, "a scale is negative");
    if (graft_node_is(node, "PRelu") && lpt_holds_codes(chain.data) && !kit_all_same(graft_node_input(node, 1)))
        return graft_decline(match, "OpenVINO may mix up several slopes on codes");
    if (!kit_all_within(slope_of(patch, node), -LPT_LARGEST_FACTOR, LPT_LARGEST_FACTOR))
        return graft_decline(match, "the slope could make the unscaled data overflow");
    const graft_value *scale = lpt_follow(patch, node, 0, chain.scale);
    if (!scale)
        return graft_decline(match, "it mixes elements of different scales");
    KIT_DECLINE_ON(match, check_ties(match, patch, &chain));

    const graft_value *x = lpt_unscaled(patch, &chain);
    KIT_DECLINE_ON(match, (graft_node_is(node, "Clip") ? stage_clip : stage_copy)(match, patch, scale, &x));
    return graft_patch_replace_root(patch, kit_scale_and_shift(patch, x, scale, NULL));
}

GRAFT_PASS_PLUGIN("lpt-scale", .summary = "Moves the scale of a dequantization past activations and reductions",
                  .promise = GRAFT_PROMISE_REQUANTIZES, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE(LPT_SCALE_OPS "(...)", move_scale)),
                  .run_after = GRAFT_NAMES("lpt-move"))
