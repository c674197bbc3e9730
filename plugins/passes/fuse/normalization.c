#include "normalization.h"

#include "activation.h"

#include <graft/model.h>
#include <math.h>
#include <string.h>

/* A scale that has to be written out may have this many elements, or one for each so many bytes of the model. */
enum { MOST_SPELLED_ELEMENTS = 256, MODEL_BYTES_PER_ELEMENT = 2000 };

bool is_small_operand(graft_match *match, graft_ints shape)
{
    double count = 1, bytes = (double)graft_model_bytes_read(graft_graph_model(graft_match_graph(match)));
    for (int64_t axis = 0; axis < shape.count; axis++)
        count *= (double)shape.items[axis];
    return count <= fmax(MOST_SPELLED_ELEMENTS, bytes / MODEL_BYTES_PER_ELEMENT);
}

/* The value with exactly this shape, as runtimes want a scale or a bias; NULL if that takes a node, or much space. */
static const graft_value *shaped(graft_match *match, graft_patch *patch, const graft_value *value, graft_ints shape)
{
    int rank = graft_value_rank(value);
    bool is_whole = rank >= shape.count;
    for (int axis = -rank; axis < 0; axis++) {
        int64_t wanted = -axis <= shape.count ? shape.items[shape.count + axis] : 1;
        if (!graft_dim_is(graft_value_dim(value, axis), wanted) && !graft_dim_is(graft_value_dim(value, axis), 1))
            return NULL;
        is_whole = is_whole && graft_dim_is(graft_value_dim(value, axis), wanted);
    }
    if (is_whole && rank == shape.count)
        return value;
    if (!graft_value_constant(value) || !is_small_operand(match, shape))
        return NULL;
    return kit_reshape(patch, graft_draft_fold(KIT_DRAFT(patch, "Expand", value, graft_patch_ints(patch, shape)), 0),
                       shape);
}

/* If only `op` reads `*end`, and its other operand can have that shape: gives the operand, and moves `*end` on. */
static const graft_value *take_operand(graft_match *match, graft_patch *patch, const char *op, graft_ints shape,
                                       const graft_value **end)
{
    const graft_node *node = kit_only_reader(*end);
    const graft_value *other = graft_node_input(node, graft_node_input(node, 0) == *end);
    const graft_value *operand =
        graft_node_is(node, op) && kit_fits(other, *end) ? shaped(match, patch, other, shape) : NULL;
    if (operand)
        *end = graft_node_output(node, 0);
    return operand;
}

/* The ops compute in float by themselves. */
static void take_casts(const graft_value **x, const graft_value **end)
{
    const graft_node *up = graft_value_producer(*x), *down = kit_only_reader(*end);
    graft_dtype narrow = graft_value_dtype(graft_node_input(up, 0));
    if (graft_node_is(up, "Cast") && graft_node_is(down, "Cast") && narrow == GRAFT_FLOAT16 &&
        graft_value_dtype(graft_node_output(down, 0)) == narrow) {
        *x = graft_node_input(up, 0);
        *end = graft_node_output(down, 0);
    }
}

bool read_mean_and_variance(graft_match *match, struct moments *moments)
{
    return is_variance(moments, graft_match_value(match, "spread")) &&
           is_mean(moments, graft_match_value(match, "mean"));
}

graft_outcome decline_moments(graft_match *match, const struct moments *moments)
{
    return graft_decline(
        match, "%s", moments->refusal ? moments->refusal : "it does not use the moments of the data that it scales");
}

/* Notes the nodes between the moments and a value of the match. */
static void note_readers(struct moments *moments, const graft_value *value, int depth)
{
    const graft_node *node = graft_value_producer(value);
    if (!depth || value == moments->x || !graft_node_is(node, "Add|Sub|Mul|Div|Neg"))
        return;
    note_node(moments, node);
    for (int i = 0; i < graft_node_input_count(node); i++)
        note_readers(moments, graft_node_input(node, i), depth - 1);
}

static bool is_needed_elsewhere(graft_match *match, struct moments *moments)
{
    enum { DEEPEST_READER = 4 };
    int count = moments->node_count;
    note_node(moments, graft_match_node(match, "padded"));
    note_readers(moments, graft_node_output(graft_match_root(match), 0), DEEPEST_READER);
    for (int i = 0; i < count; i++) {
        /* The replacement still reads the scale, so a step that serves as one would be computed twice. */
        const graft_value *step = graft_node_output(moments->nodes[i], 0);
        if (step == graft_match_value(match, "scale") || !is_read_within(moments, step))
            return true;
    }
    return false;
}

kit_refusal check_normalization(graft_match *match, struct moments *moments, double *epsilon)
{
    kit_refusal reason = check_single_precision(moments->x);
    if (reason)
        return reason;
    if (is_needed_elsewhere(match, moments))
        return "a step of the mean or the variance is used elsewhere";
    *epsilon = kit_single_number(graft_match_value(match, "epsilon"), moments->x);
    return isfinite(*epsilon) && *epsilon >= 0 ? NULL : "epsilon is not one number from 0 up";
}

/* A layer normalization over `count` last axes, in the spelling that runtimes fuse. `scale` and `bias` may be NULL. */
static const graft_value *by_definition(graft_patch *patch, const graft_value *x, int count, double epsilon,
                                        const graft_value *scale, const graft_value *bias)
{
    int64_t last[GRAFT_MAX_RANK];
    for (int i = 0; i < count; i++)
        last[i] = i - count + (graft_graph_opset(graft_value_graph(x), "") < 11 ? graft_value_rank(x) : 0);
    graft_ints axes = {last, count};
    const graft_value *centered = graft_patch_binary(patch, "Sub", x, kit_over_axes(patch, "ReduceMean", x, axes));
    const graft_value *variance = kit_over_axes(patch, "ReduceMean", kit_with_number(patch, "Pow", centered, 2), axes);
    const graft_value *deviation = graft_patch_unary(patch, "Sqrt", kit_with_number(patch, "Add", variance, epsilon));
    const graft_value *y = graft_patch_binary(patch, "Div", centered, deviation);
    y = scale ? graft_patch_binary(patch, "Mul", y, scale) : y;
    return bias ? graft_patch_binary(patch, "Add", y, bias) : y;
}

graft_outcome replace_by_normalization(graft_match *match, graft_patch *patch, const char *op, struct moments *moments,
                                       const graft_value *bias)
{
    const graft_value *x = moments->x, *scale = graft_match_value(match, "scale");
    int count = __builtin_popcount(moments->axes);
    bool is_layer = strcmp(op, "LayerNormalization") == 0;
    bool is_longer = moments->node_count > DEFINITION_MOMENT_NODES || bias;
    double epsilon;
    KIT_DECLINE_ON(match, check_normalization(match, moments, &epsilon));
    if (is_layer && is_longer && graft_graph_opset(graft_match_graph(match), "") < 17)
        return graft_patch_replace_root(patch, by_definition(patch, x, count, epsilon, scale, bias));
    int64_t extents[GRAFT_MAX_RANK];
    for (int i = 0; i < count; i++) {
        extents[i] = graft_value_dim(x, i - count).size;
        if (extents[i] <= 0)
            return graft_decline(match, "a normalized axis is dynamic or empty");
    }

    graft_ints shape = {extents, count};
    const graft_value *end = graft_node_output(graft_match_root(match), 0);
    bool has_scale = scale, has_bias = bias;
    if (!has_scale && !has_bias) {
        take_casts(&x, &end);
        scale = take_operand(match, patch, "Mul", shape, &end);
    }
    if (has_scale)
        scale = kit_fits(scale, x) ? shaped(match, patch, scale, shape) : NULL;
    if (has_bias)
        bias = kit_fits(bias, x) ? shaped(match, patch, bias, shape) : NULL;
    if ((has_scale && !scale) || (has_bias && !bias))
        return graft_decline(match, "the scale or the bias does not have the shape of a row");
    if (!has_bias && is_layer)
        bias = take_operand(match, patch, "Add", shape, &end);
    if (!scale)
        scale = shaped(match, patch, graft_patch_scalar_like(patch, x, 1), shape);
    if (!scale)
        return graft_decline(match, "a scale of ones would enlarge the file");

    graft_draft *fused = bias ? KIT_DRAFT(patch, op, x, scale, bias) : KIT_DRAFT(patch, op, x, scale);
    graft_draft_set_int(fused, "axis", -count);
    graft_draft_set_float(fused, "epsilon", epsilon);
    return graft_patch_replace(patch, end, graft_draft_output(fused, 0));
}
