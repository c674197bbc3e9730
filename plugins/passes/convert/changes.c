/* The ops for which a respelled copy would mean something else, or be refused for no good reason. */
#include "changes.h"

#include <math.h>
#include <string.h>

static int64_t target_opset(const graft_match *match)
{
    return graft_graph_opset(graft_match_graph(match), "");
}

static bool is_going_up(const graft_match *match, const graft_node *node)
{
    return target_opset(match) > graft_node_version(node);
}

static graft_outcome replace_by(graft_patch *patch, const graft_node *node, graft_draft *draft)
{
    for (int i = 0; i < graft_node_output_count(node); i++)
        if (graft_value_use_count(graft_node_output(node, i)))
            graft_patch_replace(patch, graft_node_output(node, i), graft_draft_output(draft, i));
    return GRAFT_REWRITTEN;
}

static graft_outcome copy(graft_match *match, graft_patch *patch, const graft_node *node)
{
    (void)match;
    return replace_by(patch, node, graft_patch_copy(patch, node));
}

static graft_outcome copy_without(graft_patch *patch, const graft_node *node, const char *attribute)
{
    graft_draft *draft = graft_patch_copy(patch, node);
    graft_draft_set_attr(draft, attribute, NULL);
    return replace_by(patch, node, draft);
}

static const graft_value *on_last_axis(graft_patch *patch, const graft_node *node, const graft_value *x)
{
    graft_draft *draft = DRAFT(patch, graft_node_op(node), x);
    graft_draft_set_int(draft, "axis", -1);
    return graft_draft_output(draft, 0);
}

/* Before 13 these work on all axes from `axis` on at once; since then on that axis alone. */
static graft_outcome convert_softmax(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const graft_value *x = graft_node_input(node, 0);
    int rank = graft_value_rank(x);
    int64_t axis = graft_node_int(node, "axis");
    bool is_last = axis == -1 || rank > 0;
    for (int64_t later = (axis < 0 ? axis + rank : axis) + 1; later < rank; later++)
        is_last = is_last && graft_dim_is(graft_value_dim(x, (int)later), 1);
    if (is_last)
        return copy(match, patch, node);
    if (is_going_up(match, node)) {
        graft_draft *flatten = DRAFT(patch, "Flatten", x);
        graft_draft_set_int(flatten, "axis", axis);
        const graft_value *y = on_last_axis(patch, node, graft_draft_output(flatten, 0));
        const graft_value *shape = rank < 0 ? graft_patch_unary(patch, "Shape", x) : extents_of(patch, x, 0, rank);
        return graft_patch_replace_root(patch, reshape_exactly(match, patch, y, shape));
    }
    if (rank < 0)
        return graft_decline(match, "the rank is not known");
    int64_t swap[GRAFT_MAX_RANK];
    axis += axis < 0 ? rank : 0;
    for (int i = 0; i < rank; i++)
        swap[i] = i == axis ? rank - 1 : i == rank - 1 ? axis : i;
    graft_ints order = {swap, rank};
    return graft_patch_replace_root(
        patch, permute_axes(patch, on_last_axis(patch, node, permute_axes(patch, x, order)), order));
}

/* From 18 on equal parts are asked for by `num_outputs`, and the last may be shorter. */
static graft_outcome convert_split(graft_match *match, graft_patch *patch, const graft_node *node)
{
    if (graft_node_has(node, "split"))
        return copy(match, patch, node);
    int count = graft_node_output_count(node);
    graft_draft *split = graft_patch_copy(patch, node);
    if (is_going_up(match, node)) {
        graft_draft_set_int(split, "num_outputs", count);
        return replace_by(patch, node, split);
    }
    graft_draft_set_attr(split, "num_outputs", NULL);
    const graft_value *x = graft_node_input(node, 0);
    int64_t axis = graft_node_int(node, "axis");
    graft_dim extent = graft_value_dim(x, (int)axis);
    if (graft_dim_is_static(extent) && extent.size % count == 0)
        return replace_by(patch, node, split);
    const graft_value *whole = graft_dim_is_static(extent)
                                   ? graft_patch_ints(patch, INT_LIST(extent.size))
                                   : graft_patch_binary(patch, "Gather", graft_patch_unary(patch, "Shape", x),
                                                        graft_patch_ints(patch, INT_LIST(axis)));
    const graft_value *part = with_number(patch, "Div", with_number(patch, "Add", whole, count - 1), count);
    const graft_value *last = graft_patch_binary(patch, "Sub", whole, with_number(patch, "Mul", part, count - 1));
    const graft_value **parts = graft_match_scratch(match, count, sizeof(const graft_value *));
    for (int i = 0; i < count; i++)
        parts[i] = i < count - 1 ? part : last;
    graft_draft_set_operand(split, "split", join_along(patch, 0, parts, count));
    return replace_by(patch, node, split);
}

static graft_outcome convert_reshape(graft_match *match, graft_patch *patch, const graft_node *node)
{
    if (!graft_node_int(node, "allowzero"))
        return copy(match, patch, node);
    return graft_patch_replace_root(
        patch, reshape_exactly(match, patch, graft_node_input(node, 0), graft_node_input(node, 1)));
}

static graft_outcome convert_shape(graft_match *match, graft_patch *patch, const graft_node *node)
{
    int64_t start = graft_node_int(node, "start");
    if (start == 0 && !graft_node_has(node, "end"))
        return copy(match, patch, node);
    const graft_value *shape = graft_patch_unary(patch, "Shape", graft_node_input(node, 0));
    return graft_patch_replace_root(
        patch,
        slice_along(patch, shape, 0, start, graft_node_has(node, "end") ? graft_node_int(node, "end") : INT64_MAX));
}

/* With `axes` as an attribute, having none always means all. */
static graft_outcome convert_reduction(graft_match *match, graft_patch *patch, const graft_node *node)
{
    if (is_going_up(match, node))
        return copy(match, patch, node);
    const graft_value *x = graft_node_input(node, 0);
    bool has_axes = !graft_dim_is(graft_value_count(graft_node_operand(node, "axes")), 0) &&
                    graft_node_ints(node, "axes").count > 0;
    if (!has_axes && graft_node_int(node, "noop_with_empty_axes"))
        return graft_node_is(node, "ReduceSum|ReduceMean|ReduceProd|ReduceMin|ReduceMax")
                   ? graft_patch_replace_root(patch, x)
                   : graft_decline(match, "it reduces over no axis");
    graft_draft *draft = DRAFT(patch, graft_node_op(node), x);
    graft_draft_set_int(draft, "keepdims", graft_node_int(node, "keepdims"));
    if (has_axes)
        graft_draft_set_ints(draft, "axes", graft_node_ints(node, "axes"));
    return replace_by(patch, node, draft);
}

/* 18 has a scale and bias for each group, and has been withdrawn; 21 has them for each channel. */
static graft_outcome convert_group_norm(graft_match *match, graft_patch *patch, const graft_node *node)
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
static graft_outcome convert_grid_sample(graft_match *match, graft_patch *patch, const graft_node *node)
{
    bool up = is_going_up(match, node);
    if (!up && graft_value_rank(graft_node_input(node, 0)) != 4)
        return graft_decline(match, "this opset samples only images");
    const char *mode = graft_node_string(node, "mode");
    const char *old_name = strstr(mode, "linear") ? "bilinear" : strstr(mode, "cubic") ? "bicubic" : NULL;
    graft_draft *draft = graft_patch_copy(patch, node);
    if (old_name)
        graft_draft_set_string(draft, "mode", up ? old_name + strlen("bi") : old_name);
    return replace_by(patch, node, draft);
}

static graft_outcome convert_pad(graft_match *match, graft_patch *patch, const graft_node *node)
{
    if (is_going_up(match, node))
        return copy(match, patch, node);
    if (strcmp(graft_node_string(node, "mode"), "wrap") == 0)
        return graft_decline(match, "this opset has no mode 'wrap'");
    int rank = graft_value_rank(graft_node_input(node, 0));
    if (target_opset(match) >= 18 || !graft_node_has(node, "axes") || rank < 0)
        return copy(match, patch, node);
    graft_ints axes = graft_node_ints(node, "axes");
    int64_t *places = graft_match_scratch(match, 2 * axes.count, sizeof *places);
    for (int64_t i = 0; i < axes.count; i++) {
        places[i] = axes.items[i] < 0 ? axes.items[i] + rank : axes.items[i];
        places[axes.count + i] = places[i] + rank;
    }
    static const int64_t zeros[2 * GRAFT_MAX_RANK];
    const graft_value *pads = graft_node_input(node, 1);
    graft_draft *all_pads = DRAFT(patch, "ScatterElements", graft_patch_ints(patch, (graft_ints){zeros, 2L * rank}),
                                  graft_patch_ints(patch, (graft_ints){places, 2 * axes.count}), pads);
    graft_draft *pad = graft_patch_copy(patch, node);
    graft_draft_set_input_count(pad, 3);
    graft_draft_set_input(pad, 1, output_or_fold(all_pads, pads));
    return replace_by(patch, node, pad);
}

/* As attributes the bounds are floats, whatever the data is. In a narrower type, one out of range bounds nothing. */
static graft_outcome convert_clip(graft_match *match, graft_patch *patch, const graft_node *node)
{
    graft_dtype dtype = graft_value_dtype(graft_node_input(node, 0));
    if (!dtype)
        return graft_decline(match, "the element type is not known");
    graft_draft *clip = graft_patch_copy(patch, node);
    if (graft_node_float(node, "min") <= graft_dtype_lowest(dtype))
        graft_draft_set_attr(clip, "min", NULL);
    if (graft_node_float(node, "max") >= graft_dtype_highest(dtype))
        graft_draft_set_attr(clip, "max", NULL);
    return replace_by(patch, node, clip);
}

/* Before 11 a negative index selects nothing; since then it counts from the end. */
static graft_outcome convert_one_hot(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const graft_value *indices = graft_node_input(node, 0);
    graft_dtype dtype = graft_value_dtype(indices);
    if (all_within(indices, 0, INFINITY) || (graft_dtype_is_integer(dtype) && graft_dtype_lowest(dtype) == 0))
        return copy(match, patch, node);
    if (graft_dtype_bits(dtype) < 32)
        return graft_decline(match, "a negative index counts from the end only since opset 11");
    const graft_value *depth = reshape_to(patch, graft_node_input(node, 1), (graft_ints){0});
    graft_draft *one_hot = graft_patch_copy(patch, node);
    graft_draft_set_input(
        one_hot, 0, choose(patch, with_number(patch, "Greater", indices, -1), indices, cast_to(patch, depth, dtype)));
    return replace_by(patch, node, one_hot);
}

static graft_outcome convert_dropout(graft_match *match, graft_patch *patch, const graft_node *node)
{
    if (graft_value_use_count(graft_node_output(node, 1)))
        return graft_decline(match, "its mask is defined only since opset 12");
    if (is_going_up(match, node))
        return copy(match, patch, node);
    if (graft_node_int(node, "training_mode"))
        return graft_decline(match, "this opset has no training mode");
    return graft_patch_replace_root(patch, graft_node_input(node, 0));
}

static graft_outcome convert_scatter_reduction(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const char *reduction = graft_node_string(node, "reduction");
    if (strcmp(reduction, "min") == 0 || strcmp(reduction, "max") == 0)
        return graft_decline(match, "this opset has no reduction '%s'", reduction);
    return copy(match, patch, node);
}

static graft_outcome convert_scatter(graft_match *match, graft_patch *patch, const graft_node *node)
{
    (void)match;
    graft_draft *draft = DRAFT(patch, "ScatterElements", graft_node_input(node, 0), graft_node_input(node, 1),
                               graft_node_input(node, 2));
    graft_draft_set_attr(draft, "axis", graft_node_attr(node, "axis"));
    return replace_by(patch, node, draft);
}

/* As an input, K is a vector. */
static graft_outcome convert_top_k(graft_match *match, graft_patch *patch, const graft_node *node)
{
    (void)match;
    graft_draft *draft = graft_patch_copy(patch, node);
    graft_draft_set_ints(draft, "K", INT_LIST(graft_node_int(node, "K")));
    return replace_by(patch, node, draft);
}

static graft_outcome convert_quantization(graft_match *match, graft_patch *patch, const graft_node *node)
{
    if (is_going_up(match, node))
        return copy(match, patch, node);
    if (!graft_dim_is(graft_value_count(graft_node_input(node, 1)), 1))
        return graft_decline(match, "this opset has only one scale for a tensor");
    return copy_without(patch, node, "axis");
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

/* From 22 on, a window that would start past the image is left out. */
static graft_outcome convert_pool(graft_match *match, graft_patch *patch, const graft_node *node)
{
    graft_draft *draft = graft_patch_copy(patch, node);
    if (graft_node_int(node, "ceil_mode") && !windows_start_inside(node) &&
        !same_shape(graft_draft_output(draft, 0), graft_node_output(node, 0)))
        return graft_decline(match, "with ceil_mode, the two opsets may count its windows differently");
    return replace_by(patch, node, draft);
}

/* Initializers can hold what an older Constant cannot spell. */
static graft_outcome convert_constant(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const graft_tensor *tensor = graft_value_constant(graft_node_output(node, 0));
    if (!tensor || graft_node_has(node, "value"))
        return copy(match, patch, node);
    return graft_patch_replace_root(patch, graft_patch_constant(patch, tensor));
}

/* Why the node means something else on the other side of its row's version; NULL if it does not. */
static const char *difference(const graft_node *node)
{
    const graft_value *y = graft_node_output(node, 0);
    if (graft_node_is(node, "Scan"))
        return "Scan lost its batch axis in opset 9";
    if (graft_node_is(node, "BatchNormalization") && graft_node_output_count(node) > 1)
        return "its training outputs changed in opset 14";
    if (graft_node_is(node, "Cast|CastLike") &&
        (graft_value_dtype(y) == GRAFT_FLOAT8E4M3FNUZ || graft_value_dtype(y) == GRAFT_FLOAT8E5M2FNUZ) &&
        graft_node_int(node, "saturate"))
        return "infinity saturates in this type only since opset 24";
    return NULL;
}

static graft_outcome copy_if_same(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const char *reason = difference(node);
    return reason ? graft_decline(match, "%s", reason) : copy(match, patch, node);
}

/* Where a mask is narrower than the keys are many, 23 repeats its one column, and 24 hides the other keys. */
static graft_outcome convert_attention(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const graft_value *mask = graft_node_operand(node, "attn_mask"), *past = graft_node_operand(node, "past_key");
    graft_dim keys = graft_dim_add(graft_value_dim(graft_node_input(node, 1), -2),
                                   past ? graft_value_dim(past, 2) : graft_dim_of(0));
    bool may_be_narrow = mask && !graft_dim_equal(graft_value_dim(mask, -1), keys);
    if (!is_going_up(match, node) && (may_be_narrow || graft_node_has(node, "nonpad_kv_seqlen")))
        return decompose_attention(match, patch, node);
    if (!may_be_narrow || graft_dim_at_most(graft_dim_of(2), graft_value_dim(mask, -1)))
        return copy(match, patch, node);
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

enum { ALWAYS = 0 };

/* The first row holds whose version lies between the node's and the target. */
static const struct change {
    const char *ops;
    int64_t version;
    conversion *convert;
} changes[] = {
    {"Constant", ALWAYS, convert_constant},
    {"Resize|Upsample", ALWAYS, convert_resize},
    {"Scan", 9, copy_if_same},
    {"TopK", 10, convert_top_k},
    {"Clip", 11, convert_clip},
    {"OneHot", 11, convert_one_hot},
    {"Scatter", 11, convert_scatter},
    {"Dropout", 12, convert_dropout},
    {"Softmax|LogSoftmax|Hardmax", 13, convert_softmax},
    {"QuantizeLinear|DequantizeLinear", 13, convert_quantization},
    {"ReduceSum", 13, convert_reduction},
    {"BatchNormalization", 14, copy_if_same},
    {"Reshape", 14, convert_reshape},
    {"Shape", 15, convert_shape},
    {"ReduceMean|ReduceProd|ReduceMin|ReduceMax|ReduceL1|ReduceL2", 18, convert_reduction},
    {"ReduceSumSquare|ReduceLogSum|ReduceLogSumExp", 18, convert_reduction},
    {"ScatterElements|ScatterND", 18, convert_scatter_reduction},
    {"Split", 18, convert_split},
    {"Pad", 18, convert_pad},
    {"Pad", 19, convert_pad},
    {"GridSample", 20, convert_grid_sample},
    {"GroupNormalization", 21, convert_group_norm},
    {"MaxPool|AveragePool|LpPool", 22, convert_pool},
    {"Attention", 24, convert_attention},
    {"Cast|CastLike", 24, copy_if_same},
};

conversion *conversion_of(const graft_node *node, int64_t opset)
{
    for (const struct change *change = changes; change < changes + sizeof changes / sizeof *changes; change++) {
        bool crosses = (graft_node_version(node) < change->version) != (opset < change->version);
        if ((crosses || change->version == ALWAYS) && graft_node_is(node, change->ops))
            return change->convert;
    }
    return copy;
}
