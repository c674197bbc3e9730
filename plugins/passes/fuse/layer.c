#include "layer.h"

/* A shared weight is copied only if that costs no more than the node that goes away. */
enum { MOST_COPIED_WEIGHT_BYTES = 128 };
/* Each layer that shares weights is compared with all the others, so a limit keeps the cost linear. */
enum { MOST_TWINS = 64 };

#define LINEAR_STEPS "Mul|Div|Add|Sub|BatchNormalization"

static kit_refusal read_channels(const graft_node *node, layer *found)
{
    graft_ints shape = graft_tensor_shape(graft_value_constant(found->weights));
    if (graft_node_is(node, "BatchNormalization")) {
        if (!kit_is_inference(node))
            return "it is in training mode";
        if (shape.count != 1)
            return "its parameters are not one for each channel";
        for (int index = 1; index < graft_node_input_count(node); index++)
            if (!kit_dtype_holds(graft_value_dtype(graft_node_input(node, index)),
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

kit_refusal read_layer(graft_patch *patch, const graft_node *node, layer *found)
{
    *found = (layer){.node = node, .weights = graft_node_input(node, 1), .channel_axis = 1, .groups = 1};
    if (!graft_tensor_count(graft_value_constant(found->weights)) ||
        !graft_dtype_is_float(graft_value_dtype(found->weights)))
        return "the weights are not constant floats";
    kit_refusal reason = read_channels(node, found);
    const graft_value *bias = graft_node_input(node, 2);
    if (reason || !bias)
        return reason;
    if (!kit_all_finite(bias))
        return "the bias is not a finite constant";
    int axis = kit_varying_axis(bias, 2);
    if (axis != KIT_NO_AXIS && (axis != 1 || !graft_dim_is(graft_value_count(bias), found->channels)))
        return "the bias is not one for each channel";
    found->bias = kit_as_vector(patch, kit_widen(patch, bias));
    if (graft_node_is(node, "Gemm"))
        found->bias = kit_with_number(patch, "Mul", found->bias, graft_node_float(node, "beta"));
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
    return kit_all_within(weights, -tiny, tiny);
}

static bool is_sign(double element, void *unused)
{
    (void)unused;
    return element == 1 || element == -1;
}

/* As binarize-weights leaves it. */
static bool is_binary(const layer *found)
{
    const graft_node *quantizer = graft_value_producer(graft_node_input(found->node, 0));
    return graft_node_is(quantizer, "FakeQuantize") && graft_node_int(quantizer, "levels") == 2 &&
           graft_tensor_all(graft_value_constant(found->weights), is_sign, NULL);
}

/* The scale may vary along `axis`, and for axis 1 from group to group too. */
static const graft_value *multiply_along(graft_patch *patch, const graft_value *weights, int axis, int64_t groups,
                                         const graft_value *scale)
{
    graft_ints shape = graft_tensor_shape(graft_value_constant(weights));
    if (axis == 1 && groups > 1 && !graft_dim_is(graft_value_count(scale), 1)) {
        weights = kit_reshape(patch, weights, KIT_INTS(groups, shape.items[0] / groups, shape.items[1], -1));
        scale = kit_reshape(patch, scale, KIT_INTS(groups, 1, shape.items[1], 1));
        return kit_reshape(patch, graft_patch_binary(patch, "Mul", weights, scale), shape);
    }
    int64_t factors[GRAFT_MAX_RANK];
    for (int i = axis; i < shape.count; i++)
        factors[i - axis] = i == axis ? graft_value_count(scale).size : 1;
    return graft_patch_binary(patch, "Mul", weights,
                              kit_reshape(patch, scale, (graft_ints){factors, shape.count - axis}));
}

kit_refusal scale_weights(graft_patch *patch, const layer *found, int axis, const graft_value *scale,
                          const graft_value **scaled)
{
    const graft_tensor *tensor = graft_value_constant(found->weights);
    *scaled = found->weights;
    if (!scale)
        return NULL;
    if (graft_value_use_count(found->weights) > 1 && graft_tensor_bytes(tensor) > MOST_COPIED_WEIGHT_BYTES &&
        !graft_node_is(found->node, "BatchNormalization") && !found->has_only_twins)
        return "the weights are shared, and a copy would enlarge the file";
    if (is_binary(found))
        return "the data has two levels and the weights are signs, which a scale would undo";
    /* Weights are commonly a hundredth, and float16 has few numbers below 1e-4. */
    if (graft_tensor_dtype(tensor) == GRAFT_FLOAT16 &&
        !kit_all_representable(kit_with_number(patch, "Mul", scale, 1.0 / 128), GRAFT_FLOAT16))
        return "the weights would underflow";

    const graft_value *product = multiply_along(patch, kit_widen(patch, found->weights), axis, found->groups, scale);
    *scaled = kit_round_like(patch, product, found->weights);
    return has_faded(*scaled) && !kit_all_equal_to(scale, 0) && !has_faded(found->weights)
               ? "the weights would underflow"
               : NULL;
}

const graft_value *bias_operand(graft_patch *patch, const layer *found, const graft_value *bias,
                                const graft_value *shift)
{
    kit_linear_step sum = followed_by(patch, (kit_linear_step){.shift = bias}, (kit_linear_step){.shift = shift});
    if (!sum.shift)
        return NULL;
    if (graft_value_rank(sum.shift) != 1 || !graft_dim_is(graft_value_count(sum.shift), found->channels))
        sum.shift = graft_draft_fold(
            KIT_DRAFT(patch, "Expand", sum.shift, graft_patch_ints(patch, KIT_INTS(found->channels))), 0);
    const graft_value *old = graft_node_input(found->node, 2);
    return kit_round_like(patch, sum.shift, old ? old : found->weights);
}

static bool read_batch_norm(graft_patch *patch, const graft_node *norm, kit_linear_step *step)
{
    enum { GAMMA, BETA, MEAN, VARIANCE, PARAMETERS };
    const graft_value *x = graft_node_input(norm, 0), *wide[PARAMETERS];
    if (!kit_is_inference(norm) || !graft_node_knows(norm, "epsilon"))
        return false;
    for (int i = 0; i < PARAMETERS; i++) {
        const graft_value *parameter = graft_node_input(norm, i + 1);
        if (graft_value_rank(parameter) != 1 || !kit_all_finite(parameter) ||
            !graft_dim_equal(graft_value_count(parameter), graft_value_dim(x, 1)))
            return false;
        wide[i] = kit_widen(patch, parameter);
    }
    const graft_value *variance = kit_with_number(patch, "Add", wide[VARIANCE], graft_node_float(norm, "epsilon"));
    if (!kit_all_positive(variance))
        return false;
    const graft_value *scale =
        graft_patch_binary(patch, "Div", wide[GAMMA], graft_patch_unary(patch, "Sqrt", variance));
    const graft_value *offset = graft_patch_binary(patch, "Mul", wide[MEAN], scale);
    *step = (kit_linear_step){.x = x, .scale = scale, .shift = graft_patch_binary(patch, "Sub", wide[BETA], offset)};
    return true;
}

bool read_channel_step(graft_patch *patch, const graft_node *node, int axis, kit_linear_step *step)
{
    if (graft_node_is(node, "BatchNormalization"))
        return axis == 1 && read_batch_norm(patch, node, step);
    if (!kit_read_linear_step(patch, node, step) || !kit_fits(step->constant, step->x))
        return false;
    int varies = kit_varying_axis(step->constant, graft_value_rank(step->x));
    if (varies != KIT_NO_AXIS && varies != axis)
        return false;
    step->scale = kit_as_vector(patch, step->scale);
    step->shift = kit_as_vector(patch, step->shift);
    return true;
}

/* Whether `b` does to `y` what `a` does to `x`, with the same constants. */
static bool is_same_step(const graft_node *a, const graft_value *x, const graft_node *b, const graft_value *y)
{
    if (!graft_node_is(b, LINEAR_STEPS) || !graft_node_alike(a, b) || graft_value_rank(x) != graft_value_rank(y))
        return false;
    for (int i = 0; i < graft_node_input_count(a); i++) {
        const graft_value *own = graft_node_input(a, i);
        if (graft_node_input(b, i) != (own == x ? y : own))
            return false;
    }
    return true;
}

static bool is_constant_step(const graft_node *node, const graft_value *x)
{
    bool is_constant = graft_node_is(node, LINEAR_STEPS);
    for (int i = 0; is_constant && i < graft_node_input_count(node); i++)
        is_constant = graft_node_input(node, i) == x || graft_value_constant(graft_node_input(node, i));
    return is_constant;
}

/* Whether `twin` is the same layer on other data, and will absorb the same steps. */
static bool is_twin(graft_match *match, const graft_node *node, const graft_node *twin)
{
    if (!graft_node_is(twin, graft_node_op(node)) || !graft_node_alike(node, twin))
        return false;
    if (graft_node_input(twin, 1) != graft_node_input(node, 1) ||
        graft_node_input(twin, 2) != graft_node_input(node, 2))
        return false;
    const graft_value *x = graft_node_output(node, 0), *y = graft_node_output(twin, 0);
    while (is_constant_step(kit_only_reader(x), x)) {
        if (!is_same_step(kit_only_reader(x), x, kit_only_reader(y), y))
            return false;
        x = graft_node_output(kit_only_reader(x), 0);
        y = graft_node_output(kit_only_reader(y), 0);
    }
    return !is_constant_step(kit_only_reader(y), y) && !graft_match_discrete_reader(match, y);
}

static bool has_only_twins(graft_match *match, const layer *found)
{
    int64_t readers = graft_value_use_count(found->weights);
    if (readers == 1 || readers > MOST_TWINS)
        return false;
    for (const graft_use *use = graft_value_first_use(found->weights); use; use = graft_use_next(use)) {
        const graft_node *reader = graft_use_node(use);
        if (graft_use_index(use) != 1 || graft_node_graph(reader) != graft_match_graph(match) ||
            !is_twin(match, found->node, reader))
            return false;
    }
    return true;
}

graft_outcome absorb_following_steps(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    const graft_value *end = graft_node_output(node, 0), *weights = NULL;
    if (!graft_node_is(kit_only_reader(end), LINEAR_STEPS))
        return graft_decline(match, "its result does not go to one linear step alone");
    if (graft_node_is(node, "BatchNormalization"))
        KIT_DECLINE_ON(match, kit_check_no_discrete_reader(match, end));
    layer found;
    KIT_DECLINE_ON(match, read_layer(patch, node, &found));
    found.has_only_twins = has_only_twins(match, &found);

    kit_linear_step all = {0}, next;
    const graft_value *tried = NULL; /* the scale that `weights` has */
    kit_refusal reason = NULL;
    while (read_channel_step(patch, kit_only_reader(end), found.channel_axis, &next) && next.x == end) {
        /* Weights that must stay as they are still let the bias take what comes before the scale. */
        if (next.scale && !all.scale) {
            tried = next.scale;
            reason = scale_weights(patch, &found, found.weight_axis, tried, &weights);
        }
        if (reason)
            break;
        all = followed_by(patch, all, next);
        end = graft_node_output(kit_only_reader(end), 0);
    }
    if (!all.scale && !all.shift)
        return graft_decline(match, "%s", reason ? reason : "what follows is no constant step for each channel");
    bool has_bias = !graft_node_is(node, "MatMul");
    if (!all.scale && !has_bias)
        return graft_decline(match, "%s", reason ? reason : "MatMul has no bias");
    if (!all.scale && !found.bias && !holds_biases(match))
        return graft_decline(match, "the format keeps a bias as an Add");
    if (!all.scale || all.scale != tried)
        KIT_DECLINE_ON(match, scale_weights(patch, &found, found.weight_axis, all.scale, &weights));

    const graft_value *shift = followed_by(patch, (kit_linear_step){.shift = found.bias}, all).shift;
    graft_draft *fused = graft_patch_copy(patch, node);
    graft_draft_set_input(fused, 1, weights);
    if (shift && has_bias)
        graft_draft_set_input(fused, 2, bias_operand(patch, &found, shift, NULL));
    if (graft_node_is(node, "Gemm"))
        graft_draft_set_attr(fused, "beta", NULL);
    if (shift && !has_bias && graft_dim_is(graft_value_count(shift), 1))
        shift = kit_reshape(patch, shift, (graft_ints){0});
    return graft_patch_replace(patch, end,
                               kit_scale_and_shift(patch, graft_draft_output(fused, 0), NULL, has_bias ? NULL : shift));
}
