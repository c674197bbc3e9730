/* Conv(x, c * s, b) = Conv(x, s) * c + b, where s is -1 or +1 and c is one number for each output channel.
 *
 * The weights are a constant, or a two-level FakeQuantize of constants. x must come from a two-level FakeQuantize, as
 * only then can conv-to-binary-conv make use of the signs.
 */
#include <graft/kit/pass.h>

static const graft_value *largest_in_each_channel(graft_patch *patch, const graft_value *weights)
{
    int64_t axes[GRAFT_MAX_RANK], count = 0;
    for (int axis = 1; axis < graft_value_rank(weights); axis++)
        axes[count++] = axis;
    return kit_over_axes(patch, "ReduceMax", graft_patch_unary(patch, "Abs", weights), (graft_ints){axes, count});
}

static graft_outcome split_off_scale(graft_match *match, graft_patch *patch, const graft_value *weights)
{
    if (graft_node_int(graft_match_node(match, "binarizer"), "levels") != 2)
        return graft_decline(match, "the input has more than two levels");
    const graft_value *scale = largest_in_each_channel(patch, weights);
    if (!kit_all_normal(scale))
        return graft_decline(match, "a channel's weights are zero, tiny or not finite");
    const graft_value *excess = graft_patch_binary(patch, "Sub", graft_patch_unary(patch, "Abs", weights), scale);
    if (!kit_all_equal_to(excess, 0))
        return graft_decline(match, "a channel's weights differ in more than their sign");

    const graft_node *conv = graft_match_root(match);
    int rank = graft_value_rank(weights);
    graft_draft *on_signs = graft_patch_copy(patch, conv);
    graft_draft_set_input(on_signs, 1, graft_patch_unary(patch, "Sign", weights));
    graft_draft_set_input_count(on_signs, 2);
    const graft_value *bias = kit_per_channel(patch, graft_node_input(conv, 2), rank);
    const graft_value *factor = kit_per_channel(patch, kit_as_vector(patch, scale), rank);
    return graft_patch_replace_root(patch, kit_scale_and_shift(patch, graft_draft_output(on_signs, 0), factor, bias));
}

static graft_outcome from_constant(graft_match *match, graft_patch *patch)
{
    const graft_value *weights = graft_match_value(match, "w");
    if (kit_all_equal_to(graft_patch_unary(patch, "Abs", weights), 1))
        return graft_decline(match, "the weights are signs already");
    return split_off_scale(match, patch, weights);
}

static graft_outcome from_quantizer(graft_match *match, graft_patch *patch)
{
    const graft_node *quantizer = graft_match_node(match, "quantizer");
    if (graft_node_int(quantizer, "levels") != 2)
        return graft_decline(match, "the weights have more than two levels");
    return split_off_scale(match, patch, graft_draft_fold(graft_patch_copy(patch, quantizer), 0));
}

#define CONV_OF(weights) "Conv(binarizer=FakeQuantize(_, _, _, _, _):shared, " weights ", b:const?)"

GRAFT_PASS_PLUGIN(
    "binarize-weights", .summary = "Reduces two-valued convolution weights to signs, with their scale after the Conv",
    .promise = GRAFT_PROMISE_ROUNDING, .run_before = GRAFT_NAMES("conv-to-binary-conv"),
    .rules = GRAFT_RULES(GRAFT_RULE(CONV_OF("w:const"), from_constant),
                         GRAFT_RULE(CONV_OF("quantizer=FakeQuantize(w:const, il:const, ih:const, ol:const, oh:const)"
                                            ":shared"),
                                    from_quantizer)))
