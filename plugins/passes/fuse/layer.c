#include "layer.h"

#include "broadcast.h"
#include "elements.h"
#include "nodes.h"
#include "values.h"

#include <graft/format.h>

/* A shared weight is copied only if that costs no more than the node that goes away. */
enum { MOST_COPIED_WEIGHT_BYTES = 128 };

bool is_inference(const graft_node *norm)
{
    /* Before opset 14, asking for the statistics is what selects training. */
    for (int index = 1; index < graft_node_output_count(norm); index++)
        if (graft_node_output(norm, index))
            return false;
    return graft_node_knows(norm, "training_mode") && !graft_node_int(norm, "training_mode");
}

static const char *why_not_shaped(const graft_node *node, layer *found)
{
    graft_ints shape = graft_tensor_shape(graft_value_constant(found->weights));
    if (graft_node_is(node, "BatchNormalization")) {
        if (!is_inference(node))
            return "it is in training mode";
        if (shape.count != 1)
            return "its parameters are not one for each channel";
        for (int index = 1; index < graft_node_input_count(node); index++)
            if (!holds_all_of(graft_value_dtype(graft_node_input(node, index)),
                              graft_value_dtype(graft_node_input(node, 0))))
                return "its parameters are less precise than its data";
    } else if (graft_node_is(node, "Conv|ConvTranspose")) {
        found->groups = graft_node_int(node, "group");
        found->weight_axis = graft_node_is(node, "ConvTranspose");
        if (shape.count < 3 || found->groups < 1 || shape.items[0] % found->groups)
            return "the weights do not suit it";
    } else if (shape.count != 2) {
        return "the weights are not a matrix";
    } else if (graft_node_is(node, "Gemm")) {
        found->weight_axis = !graft_node_int(node, "transB");
    } else {
        found->weight_axis = 1;
        found->channel_axis = graft_value_rank(graft_node_output(node, 0)) - 1;
    }
    found->channels = shape.items[found->weight_axis] * (found->weight_axis ? found->groups : 1);
    return NULL;
}

const char *why_not_layer(graft_patch *patch, const graft_node *node, layer *found)
{
    *found = (layer){.node = node, .weights = graft_node_input(node, 1), .channel_axis = 1, .groups = 1};
    if (!graft_tensor_count(graft_value_constant(found->weights)) ||
        !graft_dtype_is_float(graft_value_dtype(found->weights)))
        return "the weights are not constant floats";
    const char *reason = why_not_shaped(node, found);
    const graft_value *bias = graft_node_input(node, 2);
    if (reason || !bias)
        return reason;
    if (!all_finite(bias))
        return "the bias is not a finite constant";
    int axis = varying_axis(bias, 2);
    if (axis != NO_AXIS && (axis != 1 || !graft_dim_is(graft_value_count(bias), found->channels)))
        return "the bias is not one for each channel";
    found->bias = as_vector(patch, widen(patch, bias));
    if (graft_node_is(node, "Gemm"))
        found->bias = with_number(patch, "Mul", found->bias, graft_node_float(node, "beta"));
    return NULL;
}

bool holds_biases(const graft_match *match)
{
    const graft_format *format = graft_match_format(match);
    return !format || !(format->flags & GRAFT_FORMAT_SEPARATE_BIAS);
}

/* Stops at the first weight of a healthy size. Single channels may fade out: trained networks have such. */
static bool has_faded(const graft_value *weights)
{
    double tiny = 16 * graft_dtype_smallest_normal(graft_value_dtype(weights));
    return all_within(weights, -tiny, tiny);
}

const char *why_not_scalable(graft_patch *patch, const layer *found, int axis, const graft_value *scale,
                             const graft_value **scaled)
{
    const graft_tensor *tensor = graft_value_constant(*scaled = found->weights);
    if (!scale)
        return NULL;
    if (graft_value_use_count(found->weights) > 1 && graft_tensor_bytes(tensor) > MOST_COPIED_WEIGHT_BYTES &&
        !graft_node_is(found->node, "BatchNormalization"))
        return "the weights are shared, and a copy would enlarge the file";
    /* Weights are commonly a hundredth, and float16 has few numbers below 1e-4. */
    if (graft_tensor_dtype(tensor) == GRAFT_FLOAT16 &&
        !all_representable(with_number(patch, "Mul", scale, 1.0 / 128), GRAFT_FLOAT16))
        return "the weights would underflow";

    graft_ints shape = graft_tensor_shape(tensor);
    int64_t rows[] = {shape.items[0], -1}, factors[] = {-1, 1};
    const graft_value *wide = widen(patch, found->weights);
    if (axis == 0 || graft_dim_is(graft_value_count(scale), 1)) {
        wide = reshape_to(patch, wide, (graft_ints){rows, 2});
        scale = reshape_to(patch, scale, (graft_ints){factors, 2});
    } else {
        int64_t blocks[] = {found->groups, shape.items[0] / found->groups, shape.items[1], -1};
        int64_t block_factors[] = {found->groups, 1, shape.items[1], 1};
        wide = reshape_to(patch, wide, (graft_ints){blocks, 4});
        scale = reshape_to(patch, scale, (graft_ints){block_factors, 4});
    }
    const graft_value *product = round_like(patch, graft_patch_binary(patch, "Mul", wide, scale), found->weights);
    *scaled = reshape_to(patch, product, shape);
    return has_faded(*scaled) && !all_equal_to(scale, 0) && !has_faded(found->weights) ? "the weights would underflow"
                                                                                       : NULL;
}

const graft_value *bias_operand(graft_patch *patch, const layer *found, const graft_value *bias,
                                const graft_value *shift)
{
    linear_step sum = followed_by(patch, (linear_step){.shift = bias}, (linear_step){.shift = shift});
    if (!sum.shift)
        return NULL;
    graft_draft *expand = DRAFT(patch, "Expand", sum.shift, graft_patch_ints(patch, (graft_ints){&found->channels, 1}));
    const graft_value *old = graft_node_input(found->node, 2);
    return round_like(patch, graft_draft_fold(expand, 0), old ? old : found->weights);
}

static bool read_batch_norm(graft_patch *patch, const graft_node *norm, linear_step *step)
{
    enum { GAMMA, BETA, MEAN, VARIANCE, PARAMETERS };
    const graft_value *x = graft_node_input(norm, 0), *wide[PARAMETERS];
    if (!is_inference(norm) || !graft_node_knows(norm, "epsilon"))
        return false;
    for (int i = 0; i < PARAMETERS; i++) {
        const graft_value *parameter = graft_node_input(norm, i + 1);
        if (graft_value_rank(parameter) != 1 || !all_finite(parameter) ||
            !graft_dim_equal(graft_value_count(parameter), graft_value_dim(x, 1)))
            return false;
        wide[i] = widen(patch, parameter);
    }
    const graft_value *variance = with_number(patch, "Add", wide[VARIANCE], graft_node_float(norm, "epsilon"));
    if (!all_positive(variance))
        return false;
    const graft_value *scale =
        graft_patch_binary(patch, "Div", wide[GAMMA], graft_patch_unary(patch, "Sqrt", variance));
    const graft_value *offset = graft_patch_binary(patch, "Mul", wide[MEAN], scale);
    *step = (linear_step){.x = x, .scale = scale, .shift = graft_patch_binary(patch, "Sub", wide[BETA], offset)};
    return true;
}

bool read_channel_step(graft_patch *patch, const graft_node *node, int axis, linear_step *step)
{
    if (graft_node_is(node, "BatchNormalization"))
        return axis == 1 && read_batch_norm(patch, node, step);
    if (!read_linear_step(patch, node, step) || !fits(step->constant, step->x))
        return false;
    int varies = varying_axis(step->constant, graft_value_rank(step->x));
    if (varies != NO_AXIS && varies != axis)
        return false;
    step->scale = as_vector(patch, step->scale);
    step->shift = as_vector(patch, step->shift);
    return true;
}

graft_outcome absorb_following_steps(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    const graft_value *end = graft_node_output(node, 0), *weights;
    if (!graft_node_is(only_reader(end), "Mul|Div|Add|Sub|BatchNormalization"))
        return graft_decline(match, "its result does not go to one linear step alone");
    if (graft_node_is(node, "BatchNormalization") && decline_before_discrete_reader(match, end))
        return GRAFT_DECLINED;
    layer found;
    const char *reason = why_not_layer(patch, node, &found);
    if (reason)
        return graft_decline(match, "%s", reason);

    linear_step all = {0}, next;
    while (read_channel_step(patch, only_reader(end), found.channel_axis, &next) && next.x == end) {
        /* Weights that must stay as they are still let the bias take what comes before the scale. */
        if (next.scale && !all.scale &&
            (reason = why_not_scalable(patch, &found, found.weight_axis, next.scale, &weights)))
            break;
        all = followed_by(patch, all, next);
        end = graft_node_output(only_reader(end), 0);
    }
    if (!all.scale && !all.shift)
        return graft_decline(match, "%s", reason ? reason : "what follows is no constant step for each channel");
    bool has_bias = !graft_node_is(node, "MatMul");
    if (!all.scale && !has_bias)
        return graft_decline(match, "%s", reason ? reason : "MatMul has no bias");
    if (!all.scale && !found.bias && !holds_biases(match))
        return graft_decline(match, "the format keeps a bias as an Add");
    if ((reason = why_not_scalable(patch, &found, found.weight_axis, all.scale, &weights)))
        return graft_decline(match, "%s", reason);

    const graft_value *shift = followed_by(patch, (linear_step){.shift = found.bias}, all).shift;
    graft_draft *fused = graft_patch_copy(patch, node);
    graft_draft_set_input(fused, 1, weights);
    if (shift && has_bias)
        graft_draft_set_input(fused, 2, bias_operand(patch, &found, shift, NULL));
    if (graft_node_is(node, "Gemm"))
        graft_draft_set_attr(fused, "beta", NULL);
    if (shift && !has_bias && graft_dim_is(graft_value_count(shift), 1))
        shift = reshape_to(patch, shift, (graft_ints){0});
    return graft_patch_replace(patch, end,
                               scale_and_shift(patch, graft_draft_output(fused, 0), NULL, has_bias ? NULL : shift));
}
