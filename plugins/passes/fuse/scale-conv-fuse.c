/* Conv(x * s + t; W, b) = Conv(x; W * s, b + sum(W * t)), where s and t vary only along the input's channels.
 * W is the weights and b the bias. The sum is taken for each output channel.
 *
 * Padding is 0 before and after, so t goes in only if there is none. With padding, x * s + t = (x + t / s) * s still
 * frees the Mul. The weights must be constant floats, and unshared if they change. */
#include "layer.h"

#include <string.h>

/* The sum for the bias is computed at once, and not while the model is written. */
enum { MOST_SUMMED_WEIGHTS = 1 << 20 };

static bool is_padded(const graft_node *conv)
{
    return strncmp(graft_node_string(conv, "auto_pad"), "SAME", 4) == 0 ||
           !kit_ints_all_equal_to(graft_node_ints(conv, "pads"), 0);
}

static bool is_movable(const graft_value *shift, const graft_value *x)
{
    double limit = kit_largest_movable_shift(graft_value_dtype(x));
    return kit_all_within(shift, -limit, limit);
}

/* What the convolution makes of an input that is `shift` throughout. */
static const graft_value *response(graft_patch *patch, const layer *conv, const graft_value *shift)
{
    graft_ints shape = graft_tensor_shape(graft_value_constant(conv->weights));
    int64_t blocks[] = {conv->groups, shape.items[0] / conv->groups, shape.items[1], -1};
    int64_t by_channel[] = {conv->groups, 1, shape.items[1], 1};
    if (!graft_dim_is(graft_value_count(shift), 1))
        shift = kit_reshape(patch, shift, (graft_ints){by_channel, 4});
    const graft_value *weights = kit_reshape(patch, kit_widen(patch, conv->weights), (graft_ints){blocks, 4});
    return kit_as_vector(
        patch, kit_over_axes(patch, "ReduceSum", graft_patch_binary(patch, "Mul", weights, shift), KIT_INTS(2, 3)));
}

static kit_refusal check_shiftable(const layer *conv, const kit_linear_step *step)
{
    if (is_padded(conv->node))
        return "the padding would be shifted too";
    if (!is_movable(step->shift, step->x))
        return "a large shift would drown the data";
    return graft_tensor_count(graft_value_constant(conv->weights)) > MOST_SUMMED_WEIGHTS
               ? "the weights are too many to sum"
               : NULL;
}

/* Whether the value is a model's input of bytes as floats. Before float weights, that is an image and no code. */
static bool is_cast_input(const graft_value *value)
{
    enum { MOST_STEPS = 6 };
    for (int steps = 0; steps < MOST_STEPS &&
                        graft_node_is(graft_value_producer(value), "Cast|Transpose|Add|Sub|Mul|" KIT_RESHAPE_OPS);
         steps++) {
        const graft_node *node = graft_value_producer(value);
        value = graft_node_input(node, graft_value_constant(graft_node_input(node, 0)) != NULL);
    }
    return graft_value_is_input(value) && !graft_value_stored(value);
}

static bool read_step(graft_match *match, graft_patch *patch, const graft_value *result, kit_linear_step *step)
{
    const graft_node *node = graft_value_producer(result);
    return kit_only_reader(result) && read_channel_step(patch, node, 1, step) &&
           !graft_match_target_keeps(match, node) && (!is_dequantized(step->x) || is_cast_input(step->x));
}

static graft_outcome absorb(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    layer conv;
    kit_linear_step step, earlier;
    KIT_DECLINE_ON(match, read_layer(patch, node, &conv));
    if (!read_step(match, patch, graft_node_input(node, 0), &step))
        return graft_decline(match, "what precedes is no constant step for each channel, or part of a larger whole");
    int steps = 1;
    if (!step.scale && read_step(match, patch, step.x, &earlier) && !earlier.shift) {
        step = followed_by(patch, earlier, step);
        steps++;
    }
    if (step.scale && !kit_all_representable(step.scale, graft_value_dtype(conv.weights)))
        return graft_decline(match, "the factor is out of the type's range");

    const graft_value *x = step.x, *bias = graft_node_input(node, 2), *weights;
    kit_refusal reason = step.shift ? check_shiftable(&conv, &step) : NULL;
    if (reason && (steps == 1 || !kit_all_normal(step.scale) || !is_movable(step.shift, x)))
        return graft_decline(match, "%s", reason);
    if (reason) {
        const graft_value *shift = graft_patch_binary(patch, "Div", step.shift, step.scale);
        x = kit_scale_and_shift(patch, x, NULL, kit_per_channel(patch, shift, graft_value_rank(x)));
    } else if (step.shift) {
        bias = bias_operand(patch, &conv, conv.bias, response(patch, &conv, step.shift));
    }
    KIT_DECLINE_ON(match, scale_weights(patch, &conv, 1, step.scale, &weights));
    graft_draft *fused = graft_patch_copy(patch, node);
    graft_draft_set_input(fused, 0, x);
    graft_draft_set_input(fused, 1, weights);
    if (bias)
        graft_draft_set_input(fused, 2, bias);
    return graft_patch_replace_root(patch, graft_draft_output(fused, 0));
}

GRAFT_PASS_PLUGIN("scale-conv-fuse", .summary = "Moves Mul, Add and BatchNormalization into the Conv after them",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .run_after = GRAFT_NAMES("conv-scale-fuse", "pad-window-fuse"),
                  .rules = GRAFT_RULES(GRAFT_RULE("Conv(Mul|Div|Add|Sub|BatchNormalization(...), _, _?)", absorb)))
