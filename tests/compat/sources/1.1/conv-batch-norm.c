/* Fuses a BatchNormalization into the Conv before it. For each output channel,
 *   factor = gamma / sqrt(variance + epsilon),  weights' = weights * factor,  bias' = (bias - mean) * factor + beta.
 * The coefficients are computed in double and rounded once. Large weights are scaled only when they are written. */
#include <graft/kit/pass.h>

static const graft_value *widened(graft_match *match, graft_patch *patch, const char *name)
{
    return kit_widen(patch, graft_match_value(match, name));
}

/* Before opset 9, a BatchNormalization may also have a number for each position in the image. */
static bool is_per_channel(const graft_node *norm, const graft_value *weights)
{
    for (int input = 1; input < graft_node_input_count(norm); input++) {
        if (!kit_has_shape(graft_node_input(norm, input), KIT_DIMS(graft_value_dim(weights, 0))))
            return false;
    }
    return true;
}

static kit_refusal check_nodes(const graft_node *norm, const graft_value *weights)
{
    graft_dtype dtype = graft_value_dtype(weights);
    if (!kit_is_inference(norm))
        return "the BatchNormalization is in training mode";
    if (!is_per_channel(norm, weights))
        return "the statistics are not one number for each channel";
    if (dtype != GRAFT_FLOAT32 && dtype != GRAFT_FLOAT64)
        return "scaled weights could leave the range of so narrow a type";
    if (graft_value_use_count(weights) > 1)
        return "the weights are shared, and would be stored twice";
    return NULL;
}

static graft_outcome fuse(graft_match *match, graft_patch *patch)
{
    const graft_node *norm = graft_match_root(match);
    const graft_value *weights = graft_match_value(match, "weights");
    KIT_DECLINE_ON(match, check_nodes(norm, weights));

    double epsilon = graft_node_float(norm, "epsilon");
    const graft_value *variance = kit_with_number(patch, "Add", widened(match, patch, "variance"), epsilon);
    if (!kit_all_positive(variance))
        return graft_decline(match, "variance + epsilon is not positive");
    const graft_value *deviation = graft_patch_unary(patch, "Sqrt", variance);
    const graft_value *factor = graft_patch_binary(patch, "Div", widened(match, patch, "gamma"), deviation);

    const graft_value *bias = widened(match, patch, "bias");
    if (!bias)
        bias = kit_wide_scalar(patch, 0);
    bias = graft_patch_binary(patch, "Sub", bias, widened(match, patch, "mean"));
    bias = graft_patch_binary(patch, "Mul", bias, factor);
    bias = graft_patch_binary(patch, "Add", bias, widened(match, patch, "beta"));
    if (!kit_all_finite(factor) || !kit_all_finite(bias))
        return graft_decline(match, "a coefficient is not finite");

    /* The output channels are axis 0 of the weights, in a grouped Conv too. */
    factor = kit_align_at(patch, factor, 0, graft_value_rank(weights));
    const graft_value *scaled = graft_patch_binary(patch, "Mul", kit_widen(patch, weights), factor);

    graft_draft *conv = graft_patch_copy(patch, graft_match_node(match, "conv"));
    graft_draft_set_input(conv, 1, kit_round_like(patch, scaled, weights));
    graft_draft_set_input(conv, 2, kit_round_like(patch, bias, weights));
    return graft_patch_replace_root(patch, graft_draft_output(conv, 0));
}

/* The pattern itself refuses a Conv that has another reader, and operands that are not constant. */
static const char pattern[] = "BatchNormalization(conv=Conv(_, weights:const, bias:const?), "
                              "gamma:const, beta:const, mean:const, variance:const)";

GRAFT_PASS_PLUGIN("conv-batch-norm", .summary = "Fuses a BatchNormalization into the Conv before it",
                  .promise = GRAFT_PROMISE_ROUNDING, .rules = GRAFT_RULES(GRAFT_RULE(pattern, fuse)))
