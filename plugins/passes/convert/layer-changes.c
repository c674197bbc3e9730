/* What changed between opsets in the layers of networks. */
#include "changes.h"

#include <math.h>
#include <string.h>

static const graft_value *on_last_axis(graft_patch *patch, const graft_node *node, const graft_value *x)
{
    graft_draft *draft = KIT_DRAFT(patch, graft_node_op(node), x);
    graft_draft_set_int(draft, "axis", -1);
    return graft_draft_output(draft, 0);
}

/* Softmax or LogSoftmax on one axis, by reductions, which need no rank. */
static const graft_value *softmax_by_sums(graft_patch *patch, const graft_node *node, int64_t axis)
{
    const graft_value *x = graft_node_input(node, 0), *wide = kit_at_least_float(patch, x);
    const graft_value *shifted =
        graft_patch_binary(patch, "Sub", wide, kit_over_axes(patch, "ReduceMax", wide, KIT_INTS(axis)));
    const graft_value *powers = graft_patch_unary(patch, "Exp", shifted);
    const graft_value *sum = kit_over_axes(patch, "ReduceSum", powers, KIT_INTS(axis));
    const graft_value *y = graft_node_is(node, "Softmax")
                               ? graft_patch_binary(patch, "Div", powers, sum)
                               : graft_patch_binary(patch, "Sub", shifted, graft_patch_unary(patch, "Log", sum));
    return kit_round_like(patch, y, x);
}

/* Before 13 these work on all axes from `axis` on at once; since then on that axis alone. */
graft_outcome convert_softmax(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const graft_value *x = graft_node_input(node, 0);
    int rank = graft_value_rank(x);
    int64_t axis = graft_node_int(node, "axis");
    bool is_last = axis == -1 || rank > 0;
    for (int64_t later = (axis < 0 ? axis + rank : axis) + 1; later < rank; later++)
        is_last = is_last && graft_dim_is(graft_value_dim(x, (int)later), 1);
    if (is_last)
        return respell(match, patch, node);
    if (is_going_up(match, node)) {
        graft_draft *flatten = KIT_DRAFT(patch, "Flatten", x);
        graft_draft_set_int(flatten, "axis", axis);
        const graft_value *y = on_last_axis(patch, node, graft_draft_output(flatten, 0));
        const graft_value *shape = rank < 0 ? graft_patch_unary(patch, "Shape", x) : extents_of(patch, x, 0, rank);
        return graft_patch_replace_root(patch, reshape_exactly(match, patch, y, shape));
    }
    if (rank < 0 && (graft_node_is(node, "Hardmax") || !graft_value_dtype(x)))
        return graft_decline(match, "the rank is not known");
    if (rank < 0)
        return graft_patch_replace_root(patch, softmax_by_sums(patch, node, axis));
    int64_t swap[GRAFT_MAX_RANK];
    axis += axis < 0 ? rank : 0;
    for (int i = 0; i < rank; i++)
        swap[i] = i;
    swap[axis] = rank - 1;
    swap[rank - 1] = axis;
    graft_ints order = {swap, rank};
    return graft_patch_replace_root(
        patch, permute_axes(patch, on_last_axis(patch, node, permute_axes(patch, x, order)), order));
}

/* 18 has a scale and bias for each group, and has been withdrawn; 21 has them for each channel. */
graft_outcome convert_group_norm(graft_match *match, graft_patch *patch, const graft_node *node)
{
    int64_t groups = graft_node_int(node, "num_groups"), channels = graft_value_dim(graft_node_input(node, 0), 1).size;
    if (!is_going_up(match, node) || groups <= 0 || channels <= 0)
        return decompose_group_norm(match, patch, node);
    graft_draft *draft = graft_patch_copy(patch, node);
    for (int i = 1; i <= 2; i++)
        graft_draft_set_input(draft, i,
                              repeat_each(match, patch, graft_node_input(node, i), 0, groups, channels / groups));
    return replace_by(patch, node, draft);
}

/* 20 takes any number of axes, and so drops the "bi" from bilinear and bicubic. */
graft_outcome convert_grid_sample(graft_match *match, graft_patch *patch, const graft_node *node)
{
    bool up = is_going_up(match, node);
    if (!up && graft_value_rank(graft_node_input(node, 0)) != 4)
        return graft_decline(match, "this opset samples only images");
    const char *mode = graft_node_string(node, "mode");
    const char *old_name = NULL;
    if (strstr(mode, "linear"))
        old_name = "bilinear";
    else if (strstr(mode, "cubic"))
        old_name = "bicubic";
    graft_draft *draft = graft_patch_copy(patch, node);
    if (old_name)
        graft_draft_set_string(draft, "mode", up ? old_name + strlen("bi") : old_name);
    return replace_by(patch, node, draft);
}

graft_outcome convert_dropout(graft_match *match, graft_patch *patch, const graft_node *node)
{
    if (graft_value_use_count(graft_node_output(node, 1)))
        return graft_decline(match, "its mask is defined only since opset 12");
    if (is_going_up(match, node))
        return respell(match, patch, node);
    if (graft_node_int(node, "training_mode"))
        return graft_decline(match, "this opset has no training mode");
    return graft_patch_replace_root(patch, graft_node_input(node, 0));
}

/* Whether the last window starts within the image, whatever its size. */
static bool windows_start_inside(const graft_node *node)
{
    graft_ints kernel = graft_node_ints(node, "kernel_shape"), strides = graft_node_ints(node, "strides");
    graft_ints pads = graft_node_ints(node, "pads");
    for (int64_t i = 0; i < kernel.count; i++) {
        int64_t stride = i < strides.count ? strides.items[i] : 1;
        int64_t pad = kernel.count + i < pads.count ? pads.items[kernel.count + i] : 0;
        if (stride > kernel.items[i] || pad > kernel.items[i] - stride)
            return false;
    }
    return true;
}

/* Older versions lack `dilations`. From 22 on, a window that would start past the image is left out. */
graft_outcome convert_pool(graft_match *match, graft_patch *patch, const graft_node *node)
{
    graft_draft *draft = graft_patch_copy(patch, node);
    if (!is_going_up(match, node) && graft_node_knows(node, "dilations") &&
        kit_ints_all_equal_to(graft_node_ints(node, "dilations"), 1))
        graft_draft_set_attr(draft, "dilations", NULL);
    if (crosses(node, target_opset(match), 22) && graft_node_int(node, "ceil_mode") && !windows_start_inside(node) &&
        !kit_same_shape(graft_draft_output(draft, 0), graft_node_output(node, 0)))
        return graft_decline(match, "with ceil_mode, the two opsets may count its windows differently");
    return replace_by(patch, node, draft);
}

/* Where a mask is narrower than the keys are many, 23 repeats its one column, and 24 hides the other keys. */
graft_outcome convert_attention(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const graft_value *mask = graft_node_operand(node, "attn_mask"), *past = graft_node_operand(node, "past_key");
    graft_dim keys = graft_dim_add(graft_value_dim(graft_node_input(node, 1), -2),
                                   past ? graft_value_dim(past, 2) : graft_dim_of(0));
    bool may_be_narrow = mask && !graft_dim_equal(graft_value_dim(mask, -1), keys);
    if (!is_going_up(match, node) && (may_be_narrow || graft_node_has(node, "nonpad_kv_seqlen")))
        return decompose_attention(match, patch, node);
    if (!may_be_narrow || graft_dim_at_most(graft_dim_of(2), graft_value_dim(mask, -1)))
        return respell(match, patch, node);
    int rank = graft_value_rank(graft_node_input(node, 1));
    if (rank < 0)
        return graft_decline(match, "the rank is not known");
    const graft_value *width = extents_of(patch, graft_node_input(node, 1), rank - 2, rank - 1);
    if (past)
        width = graft_patch_binary(patch, "Add", width, extents_of(patch, past, 2, 3));
    graft_draft *attention = graft_patch_copy(patch, node);
    graft_draft_set_operand(attention, "attn_mask", graft_patch_binary(patch, "Expand", mask, width));
    return replace_by(patch, node, attention);
}

/* As attributes the bounds are floats, whatever the data is. In a narrower type, one out of range is left out.
 * An infinite one stays: without it, Clip would stop at the largest finite number. */
graft_outcome convert_clip(graft_match *match, graft_patch *patch, const graft_node *node)
{
    graft_dtype dtype = graft_value_dtype(graft_node_input(node, 0));
    if (!dtype)
        return graft_decline(match, "the element type is not known");
    graft_draft *clip = graft_patch_copy(patch, node);
    double low = graft_node_float(node, "min"), high = graft_node_float(node, "max");
    if (isfinite(low) && low <= graft_dtype_lowest(dtype))
        graft_draft_set_attr(clip, "min", NULL);
    if (isfinite(high) && high >= graft_dtype_highest(dtype))
        graft_draft_set_attr(clip, "max", NULL);
    return replace_by(patch, node, clip);
}
