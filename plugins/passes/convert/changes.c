/* The ops for which a respelled copy would mean something else, or be refused for no good reason. */
#include "changes.h"

#include <math.h>
#include <string.h>

int64_t target_opset(const graft_match *match)
{
    return graft_graph_opset(graft_match_graph(match), "");
}

bool crosses(const graft_node *node, int64_t opset, int64_t version)
{
    return (graft_node_version(node) < version) != (opset < version);
}

bool is_function_input(const graft_value *value)
{
    return graft_value_is_input(value) && graft_function_domain(graft_value_graph(value));
}

bool is_going_up(const graft_match *match, const graft_node *node)
{
    return target_opset(match) > graft_node_version(node);
}

graft_outcome replace_by(graft_patch *patch, const graft_node *node, graft_draft *draft)
{
    for (int i = 0; i < graft_node_output_count(node); i++)
        if (graft_value_use_count(graft_node_output(node, i)))
            graft_patch_replace(patch, graft_node_output(node, i), graft_draft_output(draft, i));
    return GRAFT_REWRITTEN;
}

graft_outcome respell(graft_match *match, graft_patch *patch, const graft_node *node)
{
    (void)match;
    return replace_by(patch, node, graft_patch_copy(patch, node));
}

/* From 18 on equal parts are asked for by `num_outputs`, and the last may be shorter. */
static graft_outcome convert_split(graft_match *match, graft_patch *patch, const graft_node *node)
{
    if (is_function_input(graft_node_operand(node, "split")))
        return graft_decline(match, "a call may omit its sizes");
    if (graft_node_has(node, "split"))
        return respell(match, patch, node);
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
                                   ? graft_patch_ints(patch, KIT_INTS(extent.size))
                                   : graft_patch_binary(patch, "Gather", graft_patch_unary(patch, "Shape", x),
                                                        graft_patch_ints(patch, KIT_INTS(axis)));
    const graft_value *part = kit_with_number(patch, "Div", kit_with_number(patch, "Add", whole, count - 1), count);
    const graft_value *last = graft_patch_binary(patch, "Sub", whole, kit_with_number(patch, "Mul", part, count - 1));
    const graft_value **parts = graft_match_scratch(match, count, sizeof(const graft_value *));
    for (int i = 0; i < count; i++)
        parts[i] = i < count - 1 ? part : last;
    graft_draft_set_operand(split, "split", join_along(patch, 0, parts, count));
    return replace_by(patch, node, split);
}

static graft_outcome convert_reshape(graft_match *match, graft_patch *patch, const graft_node *node)
{
    if (!graft_node_int(node, "allowzero"))
        return respell(match, patch, node);
    return graft_patch_replace_root(
        patch, reshape_exactly(match, patch, graft_node_input(node, 0), graft_node_input(node, 1)));
}

static graft_outcome convert_shape(graft_match *match, graft_patch *patch, const graft_node *node)
{
    int64_t start = graft_node_int(node, "start");
    if (start == 0 && !graft_node_has(node, "end"))
        return respell(match, patch, node);
    const graft_value *shape = graft_patch_unary(patch, "Shape", graft_node_input(node, 0));
    return graft_patch_replace_root(
        patch,
        kit_slice(patch, shape, 0, start, graft_node_has(node, "end") ? graft_node_int(node, "end") : INT64_MAX, 1));
}

/* What a reduction makes of each element, when it is over no axis. */
static const graft_value *unreduced(graft_patch *patch, const graft_node *node, const graft_value *x)
{
    if (graft_node_is(node, "ReduceL1|ReduceL2"))
        return graft_patch_unary(patch, "Abs", x);
    if (graft_node_is(node, "ReduceSumSquare"))
        return graft_patch_binary(patch, "Mul", x, x);
    return graft_node_is(node, "ReduceLogSum") ? graft_patch_unary(patch, "Log", x) : x;
}

/* With `axes` as an attribute, having none always means all. */
static graft_outcome convert_reduction(graft_match *match, graft_patch *patch, const graft_node *node)
{
    if (is_going_up(match, node))
        return respell(match, patch, node);
    const graft_value *x = graft_node_input(node, 0);
    bool has_axes = !graft_dim_is(graft_value_count(graft_node_operand(node, "axes")), 0) &&
                    graft_node_ints(node, "axes").count > 0;
    if (!has_axes && graft_node_int(node, "noop_with_empty_axes"))
        return graft_patch_replace_root(patch, unreduced(patch, node, x));
    graft_draft *draft = KIT_DRAFT(patch, graft_node_op(node), x);
    graft_draft_set_int(draft, "keepdims", graft_node_int(node, "keepdims"));
    if (has_axes)
        graft_draft_set_ints(draft, "axes", graft_node_ints(node, "axes"));
    return replace_by(patch, node, draft);
}

/* On each axis, the end of the data goes before it and the start after it. */
static graft_outcome pad_by_wrapping(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const graft_value *x = graft_node_input(node, 0);
    graft_ints pads = graft_node_ints(node, "pads"), axes = graft_node_ints(node, "axes");
    for (int64_t i = 0, count = pads.count / 2; i < count; i++) {
        int64_t axis = i < axes.count ? axes.items[i] : i, before = pads.items[i], after = pads.items[count + i];
        graft_dim extent = graft_value_dim(graft_node_input(node, 0), (int)axis);
        if (before == 0 && after == 0)
            continue;
        if (before < 0 || after < 0 || !graft_dim_at_most(graft_dim_of(before > after ? before : after), extent))
            return graft_decline(match, "this opset has no mode 'wrap', and a pad may crop or exceed its axis");
        const graft_value *tail = before ? kit_slice(patch, x, axis, -before, INT64_MAX, 1) : NULL;
        const graft_value *head = after ? kit_slice(patch, x, axis, 0, after, 1) : NULL;
        x = JOIN(patch, axis, tail, x, head);
    }
    return graft_patch_replace_root(patch, x);
}

static graft_outcome convert_pad(graft_match *match, graft_patch *patch, const graft_node *node)
{
    if (is_going_up(match, node))
        return respell(match, patch, node);
    if (strcmp(graft_node_string(node, "mode"), "wrap") == 0)
        return pad_by_wrapping(match, patch, node);
    int rank = graft_value_rank(graft_node_input(node, 0));
    if (target_opset(match) >= 18 || !graft_node_has(node, "axes") || rank < 0)
        return respell(match, patch, node);
    graft_ints axes = graft_node_ints(node, "axes");
    int64_t *places = graft_match_scratch(match, 2 * axes.count, sizeof *places);
    for (int64_t i = 0; i < axes.count; i++) {
        places[i] = axes.items[i] < 0 ? axes.items[i] + rank : axes.items[i];
        places[axes.count + i] = places[i] + rank;
    }
    static const int64_t zeros[2 * GRAFT_MAX_RANK];
    const graft_value *pads = graft_node_input(node, 1);
    graft_draft *all_pads = KIT_DRAFT(patch, "ScatterElements", graft_patch_ints(patch, (graft_ints){zeros, 2L * rank}),
                                      graft_patch_ints(patch, (graft_ints){places, 2 * axes.count}), pads);
    graft_draft *pad = graft_patch_copy(patch, node);
    graft_draft_set_input_count(pad, 3);
    graft_draft_set_input(pad, 1, kit_output_or_fold(all_pads, pads));
    return replace_by(patch, node, pad);
}

/* Before 11 a negative index selects nothing; since then it counts from the end. */
static graft_outcome convert_one_hot(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const graft_value *indices = graft_node_input(node, 0);
    graft_dtype dtype = graft_value_dtype(indices);
    if (kit_all_within(indices, 0, INFINITY) || (graft_dtype_is_integer(dtype) && graft_dtype_lowest(dtype) == 0))
        return respell(match, patch, node);
    if (!dtype)
        return graft_decline(match, "the element type is not known");
    if (graft_dtype_bits(dtype) < 32) { /* which might not hold the depth */
        dtype = GRAFT_INT64;
        indices = kit_cast(patch, indices, dtype);
    }
    const graft_value *depth = kit_reshape(patch, graft_node_input(node, 1), (graft_ints){0});
    graft_draft *one_hot = graft_patch_copy(patch, node);
    graft_draft_set_input(
        one_hot, 0,
        kit_where(patch, kit_with_number(patch, "Greater", indices, -1), indices, kit_cast(patch, depth, dtype)));
    return replace_by(patch, node, one_hot);
}

static graft_outcome convert_scatter_reduction(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const char *reduction = graft_node_string(node, "reduction");
    if (strcmp(reduction, "min") == 0 || strcmp(reduction, "max") == 0)
        return graft_decline(match, "this opset has no reduction '%s'", reduction);
    return respell(match, patch, node);
}

static graft_outcome convert_scatter(graft_match *match, graft_patch *patch, const graft_node *node)
{
    (void)match;
    graft_draft *draft = KIT_DRAFT(patch, "ScatterElements", graft_node_input(node, 0), graft_node_input(node, 1),
                                   graft_node_input(node, 2));
    graft_draft_set_attr(draft, "axis", graft_node_attr(node, "axis"));
    return replace_by(patch, node, draft);
}

/* As an input, K is a vector. */
static graft_outcome convert_top_k(graft_match *match, graft_patch *patch, const graft_node *node)
{
    (void)match;
    graft_draft *draft = graft_patch_copy(patch, node);
    graft_draft_set_ints(draft, "K", KIT_INTS(graft_node_int(node, "K")));
    return replace_by(patch, node, draft);
}

/* Initializers can hold what an older Constant cannot spell. */
static graft_outcome convert_constant(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const graft_tensor *tensor = graft_value_constant(graft_node_output(node, 0));
    if (!tensor || graft_node_has(node, "value"))
        return respell(match, patch, node);
    return graft_patch_replace_root(patch, graft_patch_constant(patch, tensor));
}

/* Refuses a node that means something else on the other side of its row's version. */
static kit_refusal check_same_meaning(const graft_node *node)
{
    if (graft_node_is(node, "Scan"))
        return "Scan lost its batch axis in opset 9";
    if (graft_node_is(node, "BatchNormalization") && graft_node_output_count(node) > 1)
        return "its training outputs changed in opset 14";
    return NULL;
}

static graft_outcome copy_if_same(graft_match *match, graft_patch *patch, const graft_node *node)
{
    KIT_DECLINE_ON(match, check_same_meaning(node));
    return respell(match, patch, node);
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
    {"QuantizeLinear|DequantizeLinear", ALWAYS, convert_quantization},
    {"MaxPool|AveragePool|LpPool", ALWAYS, convert_pool},
    {"Scan", 9, copy_if_same},
    {"TopK", 10, convert_top_k},
    {"Clip", 11, convert_clip},
    {"OneHot", 11, convert_one_hot},
    {"Scatter", 11, convert_scatter},
    {"Dropout", 12, convert_dropout},
    {"Softmax|LogSoftmax|Hardmax", 13, convert_softmax},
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
    {"Attention", 24, convert_attention},
    {"Cast|CastLike", 24, convert_cast},
};

conversion *conversion_of(const graft_node *node, int64_t opset)
{
    for (const struct change *change = changes; change < changes + sizeof changes / sizeof *changes; change++) {
        if ((crosses(node, opset, change->version) || change->version == ALWAYS) && graft_node_is(node, change->ops))
            return change->convert;
    }
    return respell;
}
