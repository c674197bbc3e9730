/* Moves the scale of a dequantization from before a Sub to after it. As in lpt-add, the "empty" input (e) keeps only
 * its Cast, and the "full" one (f) takes the rest, in either order:
 *   sf * (xf - zf) - se * (xe - ze)  =  se * (sf / se * (xf - (zf - se * ze / sf)) - xe)
 * Needs two chains on codes, no activation that is broadcast, and no ties in what reads the difference. */
#include "lpt.h"

static graft_outcome move_scale(graft_match *match, graft_patch *patch)
{
    const graft_node *sub = graft_match_root(match);
    kit_dequantization chains[2];
    KIT_DECLINE_ON(match, lpt_take_chain(patch, graft_node_input(sub, 0), &chains[0]));
    KIT_DECLINE_ON(match, lpt_take_chain(patch, graft_node_input(sub, 1), &chains[1]));
    if (!lpt_holds_codes(chains[0].data) || !lpt_holds_codes(chains[1].data))
        return graft_decline(match, "an input is dequantized from sums");
    int empty_index = !graft_value_constant(chains[1].data);
    kit_dequantization empty = chains[empty_index], full = chains[1 - empty_index];
    if (graft_value_constant(empty.data))
        return graft_decline(match, "both inputs are constant");
    if (lpt_is_broadcast(match, &empty) || lpt_is_broadcast(match, &full))
        return graft_decline(match, "an activation may be broadcast");

    kit_quantizer reader;
    KIT_DECLINE_ON(match, lpt_read_quantizer(match, patch, &reader));
    const kit_dequantization terms[] = {
        {.shift = chains[0].shift, .scale = chains[0].scale},
        {.shift = chains[1].shift, .scale = graft_patch_unary(patch, "Neg", chains[1].scale)},
    };
    KIT_DECLINE_ON(match, kit_check_sum_avoids_ties(terms, reader));

    const graft_value *ratio = graft_patch_binary(patch, "Div", full.scale, empty.scale);
    if (empty.shift)
        full.shift = graft_patch_binary(patch, "Sub", full.shift ? full.shift : kit_wide_scalar(patch, 0),
                                        graft_patch_binary(patch, "Div", empty.shift, ratio));
    empty.shift = NULL;
    KIT_DECLINE_ON(match, lpt_check_constants(match, full.shift, ratio));

    graft_draft *copy = graft_patch_copy(patch, sub);
    graft_draft_set_input(copy, empty_index, lpt_unscaled(patch, &empty));
    graft_draft_set_input(copy, 1 - empty_index, kit_scale_and_shift(patch, lpt_unscaled(patch, &full), ratio, NULL));
    return graft_patch_replace_root(patch, kit_scale_and_shift(patch, graft_draft_output(copy, 0), empty.scale, NULL));
}

GRAFT_PASS_PLUGIN("lpt-sub", .summary = "Moves dequantization from before a Sub to after it",
                  .promise = GRAFT_PROMISE_REQUANTIZES, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Sub(...)", move_scale)))
