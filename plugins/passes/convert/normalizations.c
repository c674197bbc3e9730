/* LayerNormalization, RMSNormalization and GroupNormalization as ReduceMean and arithmetic:
 * (x - mean) / sqrt(variance + epsilon) * scale + bias, where RMSNormalization takes the mean to be 0. */
#include "convert.h"

struct statistics {
    const graft_value *normal, *mean, *deviation;
};

/* Over the last `count` axes, in the wider of the data's type and the one that the node asks for. */
static struct statistics normalize(graft_patch *patch, const graft_node *node, const graft_value *x, int count)
{
    int64_t items[GRAFT_MAX_RANK];
    for (int i = 0; i < count; i++)
        items[i] = i - count;
    graft_ints axes = {items, count};
    x = graft_node_int(node, "stash_type") == GRAFT_FLOAT64 ? kit_widen(patch, x) : kit_at_least_float(patch, x);
    const graft_value *mean =
        graft_node_is(node, "RMSNormalization") ? NULL : kit_over_axes(patch, "ReduceMean", x, axes);
    const graft_value *centered = mean ? graft_patch_binary(patch, "Sub", x, mean) : x;
    const graft_value *squares = graft_patch_binary(patch, "Mul", centered, centered);
    const graft_value *variance = kit_over_axes(patch, "ReduceMean", squares, axes);
    const graft_value *deviation =
        graft_patch_unary(patch, "Sqrt", kit_with_number(patch, "Add", variance, graft_node_float(node, "epsilon")));
    return (struct statistics){graft_patch_binary(patch, "Div", centered, deviation), mean, deviation};
}

/* 0 if that is not known. */
static int normalized_axis_count(const graft_node *node)
{
    int64_t axis = graft_node_int(node, "axis");
    int64_t count = axis < 0 ? -axis : graft_value_rank(graft_node_input(node, 0)) - axis;
    return count > 0 && count <= GRAFT_MAX_RANK ? (int)count : 0;
}

graft_outcome decompose_layer_norm(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const graft_value *x = graft_node_input(node, 0), *scale = graft_node_input(node, 1);
    int count = normalized_axis_count(node);
    if (!count || !graft_value_dtype(x) || !graft_value_dtype(scale))
        return graft_decline(match, "the rank or the element type is not known");
    struct statistics found = normalize(patch, node, x, count);
    const graft_value *results[3] = {
        kit_scale_and_shift(patch, kit_round_like(patch, found.normal, scale), scale, graft_node_input(node, 2))};
    if (graft_node_output(node, 1))
        results[1] = kit_round_like(patch, found.mean, graft_node_output(node, 1));
    if (graft_node_output(node, 2))
        results[2] =
            kit_round_like(patch, graft_patch_unary(patch, "Reciprocal", found.deviation), graft_node_output(node, 2));
    return kit_replace_outputs(patch, node, results);
}

graft_outcome decompose_group_norm(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const graft_value *x = graft_node_input(node, 0);
    const graft_value *scale = graft_node_input(node, 1), *bias = graft_node_input(node, 2);
    int rank = graft_value_rank(x);
    int64_t groups = graft_node_int(node, "num_groups"), channels = graft_value_dim(x, 1).size;
    if (channels <= 0 || groups <= 0 || rank >= GRAFT_MAX_RANK || graft_value_rank(scale) != 1 ||
        graft_value_rank(bias) != 1)
        return graft_decline(match, "the number of channels is not known");
    if (graft_node_version(node) < 21) {
        scale = repeat_each(match, patch, scale, 0, groups, channels / groups);
        bias = repeat_each(match, patch, bias, 0, groups, channels / groups);
    }
    const graft_value *grouped_shape =
        JOIN(patch, 0, extents_of(patch, x, 0, 1), graft_patch_ints(patch, KIT_INTS(groups, channels / groups)),
             rank > 2 ? extents_of(patch, x, 2, rank) : NULL);
    const graft_value *grouped = reshape_exactly(match, patch, x, grouped_shape);
    const graft_value *normal = kit_round_like(patch, normalize(patch, node, grouped, rank - 1).normal, x);
    normal = reshape_exactly(match, patch, normal, extents_of(patch, x, 0, rank));
    return graft_patch_replace_root(patch, kit_scale_and_shift(patch, normal, kit_per_channel(patch, scale, rank),
                                                               kit_per_channel(patch, bias, rank)));
}
