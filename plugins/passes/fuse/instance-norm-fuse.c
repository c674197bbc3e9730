/* (x - mean(x)) / sqrt(variance(x) + epsilon) * scale + bias = InstanceNormalization(x, scale, bias), where the moments
 * are over all axes but the batch and the channels. The spellings are those of layer-norm-fuse.
 *
 * The channels may come last, also split into groups by a Reshape, as Keras and Flax spell a group normalization. The
 * data is then transposed for the op, and only where that can cancel a Transpose, past elementwise ops.
 * Needs floats of at most 32 bits, a static number of channels, and a constant scale and bias for each.
 * The definition with the channels first stays, since the pass instance-norm lowers the op to that. */
#include "channels-last.h"
#include "normalization.h"

/* An image, and where it has the channels. */
struct image {
    const graft_value *value;
    int axis, axes; /* `axes` is 2 for groups and the channels of each */
};

/* `c` as a vector for all channels, or NULL if it is no constant that varies only along them. */
static const graft_value *per_channel(graft_patch *patch, const graft_value *c, const struct image *image)
{
    int rank = graft_value_rank(image->value);
    if (!graft_value_constant(c) || !kit_fits(c, image->value))
        return NULL;
    int64_t extents[GRAFT_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        bool is_channel = axis >= image->axis && axis < image->axis + image->axes;
        extents[axis] = is_channel ? graft_value_dim(image->value, axis).size : 1;
        if (!is_channel && rank - axis <= graft_value_rank(c) && !graft_dim_is(graft_value_dim(c, axis - rank), 1))
            return NULL;
    }
    graft_draft *expand = KIT_DRAFT(patch, "Expand", c, graft_patch_ints(patch, (graft_ints){extents, rank}));
    return kit_as_vector(patch, graft_draft_fold(expand, 0));
}

/* If only `op` reads the image, with a constant for each channel: gives that, and moves the image on. */
static const graft_value *take_step(graft_patch *patch, const char *op, struct image *image)
{
    const graft_node *node = kit_only_reader(image->value);
    if (!graft_node_is(node, op))
        return NULL;
    const graft_value *c = per_channel(patch, graft_node_input(node, graft_node_input(node, 0) == image->value), image);
    if (c)
        image->value = graft_node_output(node, 0);
    return c;
}

/* The image that a Reshape made `x` from, by splitting its last axis or by appending an axis of 1; else `x`. */
static struct image before_grouping(const struct image *x)
{
    const graft_node *reshape = graft_value_producer(x->value);
    const graft_value *whole = graft_node_input(reshape, 0);
    int rank = graft_value_rank(x->value) - 1;
    bool is_source = graft_node_is(reshape, "Reshape|Unsqueeze") && graft_value_rank(whole) == rank && rank > 2;
    for (int axis = 0; is_source && axis < rank; axis++) {
        graft_dim extent = graft_value_dim(x->value, axis);
        if (axis == x->axis && x->axes == 2)
            extent = graft_dim_mul(extent, graft_value_dim(x->value, -1));
        is_source = graft_dim_equal(graft_value_dim(whole, axis), extent);
    }
    is_source &= x->axes == 2 || (x->axis == 1 && graft_dim_is(graft_value_dim(x->value, -1), 1));
    return is_source ? (struct image){whole, x->axis, 1} : *x;
}

/* Moves the channels from the last axis to axis 1, or back. */
static const graft_value *move_channels(graft_patch *patch, const graft_value *x, bool to_first)
{
    kit_permutation order = {.rank = graft_value_rank(x)};
    for (int axis = 1; axis < order.rank; axis++)
        order.from[axis] = 1 + (axis - 1 + (to_first ? order.rank - 2 : 1)) % (order.rank - 1);
    return kit_transpose(patch, x, &order);
}

static const graft_value *filled(graft_patch *patch, const graft_value *like, double number, int64_t count)
{
    const graft_value *element = graft_patch_scalar_like(patch, like, number);
    return graft_draft_fold(KIT_DRAFT(patch, "Expand", element, graft_patch_ints(patch, KIT_INTS(count))), 0);
}

/* Of channels-first data. `scale` and `bias` may be NULL. */
static const graft_value *normalize(graft_patch *patch, const graft_value *x, const graft_value *scale,
                                    const graft_value *bias, double epsilon)
{
    int64_t channels = graft_value_dim(x, 1).size;
    graft_draft *norm = KIT_DRAFT(patch, "InstanceNormalization", x, scale ? scale : filled(patch, x, 1, channels),
                                  bias ? bias : filled(patch, x, 0, channels));
    graft_draft_set_float(norm, "epsilon", epsilon);
    return graft_draft_output(norm, 0);
}

/* Gives axes 1 and 2 these extents. The others are copied, so they may be dynamic. */
static const graft_value *regroup(graft_patch *patch, const graft_value *x, int64_t groups, int64_t group_size)
{
    int64_t shape[GRAFT_MAX_RANK] = {0, groups, group_size};
    graft_ints extents = {shape, graft_value_rank(x)};
    return graft_draft_output(KIT_DRAFT(patch, "Reshape", x, graft_patch_ints(patch, extents)), 0);
}

static const graft_value *normalize_groups(graft_patch *patch, const graft_value *x, int64_t groups,
                                           const graft_value *scale, const graft_value *bias, double epsilon)
{
    int rank = graft_value_rank(x);
    int64_t channels = graft_value_dim(x, 1).size;
    const graft_value *y = regroup(patch, kit_over_axes(patch, "Unsqueeze", x, KIT_INTS(2)), groups, channels / groups);
    y = regroup(patch, normalize(patch, y, NULL, NULL, epsilon), channels, 1);
    y = kit_over_axes(patch, "Squeeze", y, KIT_INTS(2));
    y = scale ? graft_patch_binary(patch, "Mul", y, kit_per_channel(patch, scale, rank)) : y;
    return bias ? graft_patch_binary(patch, "Add", y, kit_per_channel(patch, bias, rank)) : y;
}

static kit_refusal find_channels(const struct moments *moments, struct image *x)
{
    int rank = graft_value_rank(moments->x);
    uint32_t kept = ~moments->axes & (uint32_t)((UINT64_C(1) << rank) - 1);
    if (!(kept & 1) || __builtin_popcount(kept) != 2)
        return "the moments do not keep just the batch and one more axis";
    int axis = __builtin_ctz(kept & ~1U);
    *x = (struct image){moments->x, axis, axis > 1 ? rank - axis : 1};
    if (x->axes > 2 || (x->axes == 2 && before_grouping(x).value == x->value))
        return "the channels are neither first nor last, nor groups of the last axis";
    for (int i = 0; i < x->axes; i++)
        if (graft_value_dim(x->value, axis + i).size < 1)
            return "the number of channels is dynamic or 0";
    return NULL;
}

static graft_outcome fuse_with_bias(graft_match *match, graft_patch *patch, const graft_value *own_bias)
{
    struct moments moments = {.x = graft_match_value(match, "x"), .any_axes = true};
    if (!read_mean_and_variance(match, &moments))
        return decline_moments(match, &moments);
    struct image x;
    double epsilon;
    KIT_DECLINE_ON(match, find_channels(&moments, &x));
    const graft_value *own_scale = graft_match_value(match, "scale");
    if (x.axis == 1 && moments.node_count <= DEFINITION_MOMENT_NODES && !own_scale && !own_bias)
        return graft_decline(match, "the pass instance-norm writes this spelling, for a runtime that lacks the op");
    KIT_DECLINE_ON(match, check_normalization(match, &moments, &epsilon));
    const graft_value *scale = per_channel(patch, own_scale, &x), *bias = per_channel(patch, own_bias, &x);
    if ((own_scale && !scale) || (own_bias && !bias))
        return graft_decline(match, "the scale or the bias is no constant for each channel");

    /* Flax undoes the grouping before it scales. */
    struct image whole = before_grouping(&x), end = {graft_node_output(graft_match_root(match), 0), x.axis, x.axes};
    const graft_node *next = kit_only_reader(end.value);
    if (graft_node_is(next, "Reshape|Squeeze") && kit_same_shape(graft_node_output(next, 0), whole.value))
        end = (struct image){graft_node_output(next, 0), whole.axis, whole.axes};
    if (!scale && !bias)
        scale = take_step(patch, "Mul", &end);
    if (!bias)
        bias = take_step(patch, "Add", &end);
    if (x.axis == 1 && (!scale || graft_dim_is(graft_value_count(scale), 1)))
        return graft_decline(match, "with no scale for each channel, it is a layer normalization");
    if (x.axis > 1 && !follows_transpose(whole.value))
        return graft_decline(match, "the channels are last, and no Transpose has put them there");
    int64_t groups = graft_value_dim(x.value, x.axis).size;
    if (!is_small_operand(match, KIT_INTS(graft_value_dim(whole.value, whole.axis).size)) && (!scale || !bias))
        return graft_decline(match, "a scale of ones or a bias of zeros would enlarge the file");

    const graft_value *y = x.axis == 1 ? whole.value : move_channels(patch, whole.value, true);
    if (graft_dim_is(graft_value_dim(y, 1), groups))
        y = normalize(patch, y, scale, bias, epsilon);
    else
        y = normalize_groups(patch, y, groups, scale, bias, epsilon);
    y = x.axis == 1 ? y : move_channels(patch, y, false);
    if (graft_value_rank(y) < graft_value_rank(end.value)) {
        graft_draft *reshape = graft_patch_copy(patch, graft_value_producer(x.value));
        graft_draft_set_input(reshape, 0, y);
        y = graft_draft_output(reshape, 0);
    }
    return graft_patch_replace(patch, end.value, y);
}

static graft_outcome fuse_centered(graft_match *match, graft_patch *patch)
{
    return fuse_with_bias(match, patch, NULL);
}

static graft_outcome fuse_multiplied_out(graft_match *match, graft_patch *patch)
{
    return fuse_with_bias(match, patch, graft_match_value(match, "bias"));
}

GRAFT_PASS_PLUGIN("instance-norm-fuse", .summary = "Recognises InstanceNormalization, also of groups of channels",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .run_before = GRAFT_NAMES("layer-norm-fuse"),
                  .rules = GRAFT_RULES(GRAFT_RULE(STANDARDIZED, fuse_centered),
                                       GRAFT_RULE(MULTIPLIED_OUT, fuse_multiplied_out)))
