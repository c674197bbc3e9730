/* BatchNormalization(x; gamma, beta) * s + t = BatchNormalization(x; gamma * s, beta * s + t), and
 * BatchNormalization(x * s + t; gamma, mean) = BatchNormalization(x; gamma * s, (mean - t) / s).
 * Needs inference mode, constant parameters, and s and t that vary only along the channels. */
#include "layer.h"

static graft_outcome absorb_preceding_step(graft_match *match, graft_patch *patch)
{
    const graft_node *norm = graft_match_root(match), *before = graft_match_node(match, "before");
    const graft_value *mean = graft_match_value(match, "mean"), *gamma;
    layer found;
    kit_linear_step step;
    KIT_DECLINE_ON(match, read_layer(patch, norm, &found));
    if (!read_channel_step(patch, before, 1, &step) ||
        !graft_dim_equal(graft_value_dim(step.x, 1), graft_value_count(mean)))
        return graft_decline(match, "what precedes is no constant step for each channel");
    if (is_dequantized(step.x))
        return graft_decline(match, "runtimes know the step as part of a dequantization");
    if (step.scale && !kit_all_normal(step.scale))
        return graft_decline(match, "a factor is 0");
    KIT_DECLINE_ON(match, scale_weights(patch, &found, 0, step.scale, &gamma));

    const graft_value *moved = kit_widen(patch, mean);
    moved = step.shift ? graft_patch_binary(patch, "Sub", moved, step.shift) : moved;
    moved = step.scale ? graft_patch_binary(patch, "Div", moved, step.scale) : moved;
    graft_draft *fused = graft_patch_copy(patch, norm);
    graft_draft_set_input(fused, 0, step.x);
    graft_draft_set_input(fused, 1, gamma);
    graft_draft_set_input(fused, 3, kit_round_like(patch, moved, mean));
    return graft_patch_replace_root(patch, graft_draft_output(fused, 0));
}

GRAFT_PASS_PLUGIN(
    "batch-norm-scale-fuse", .summary = "Moves Mul and Add into the BatchNormalization beside them",
    .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_HEEDS_TARGET, .run_after = GRAFT_NAMES("conv-scale-fuse"),
    .rules = GRAFT_RULES(GRAFT_RULE("BatchNormalization(...)", absorb_following_steps),
                         GRAFT_RULE("BatchNormalization(before=Mul|Div|Add|Sub(_, _), _, _, mean:const, _)",
                                    absorb_preceding_step)))
