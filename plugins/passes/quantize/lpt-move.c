/* Moves a whole dequantization past an op that only copies or selects elements:
 *   f(s * (x - z))  =  s' * (f(x) - z')
 * s' and z' are s and z, rearranged, cut or joined as the data is. The op runs on 8-bit codes where the opset and the
 * target have that, and else on floats. Needs s > 0 for a pool, a Resize that takes the nearest element,
 * and a Pad that adds copies, or zeros that are one z. */
#include "lpt.h"

#include <string.h>

static bool has_window_without_data(const graft_node *pool)
{
    graft_ints pads = graft_node_ints(pool, "pads"), kernel = graft_node_ints(pool, "kernel_shape");
    for (int64_t i = 0; i < pads.count && kernel.count; i++)
        if (pads.items[i] >= kernel.items[i % kernel.count])
            return true;
    bool has_border = !kit_ints_all_equal_to(pads, 0) || graft_node_int(pool, "ceil_mode") ||
                      strncmp(graft_node_string(pool, "auto_pad"), "SAME", 4) == 0;
    return has_border && !kit_ints_all_equal_to(graft_node_ints(pool, "dilations"), 1);
}

static bool adds_constant(const graft_node *node)
{
    return graft_node_is(node, "Pad") && strcmp(graft_node_string(node, "mode"), "constant") == 0;
}

static kit_refusal check_selects(const graft_node *node, const kit_dequantization *chain)
{
    if (graft_node_is(node, "Identity") && graft_value_is_output(graft_node_output(node, 0)))
        return "it only names an output";
    if (graft_node_is(node, "MaxPool|GlobalMaxPool") && !kit_all_positive(chain->scale))
        return "a scale is negative";
    if (graft_node_is(node, "MaxPool") && has_window_without_data(node))
        return "a window may hold only padding";
    if (graft_node_is(node, "Resize") && strcmp(graft_node_string(node, "mode"), "nearest") != 0)
        return "it interpolates";
    if (graft_node_is(node, "Resize") &&
        strcmp(graft_node_string(node, "coordinate_transformation_mode"), "tf_crop_and_resize") == 0)
        return "it may extrapolate";
    if (!adds_constant(node))
        return NULL;
    bool adds_zeros = graft_node_float(node, "constant_value") == 0;
    return adds_zeros && graft_value_rank(chain->shift) <= 0 ? NULL : "the padding is not one code";
}

static bool can_run_on_codes(graft_patch *patch, const graft_node *node, const kit_dequantization *chains, int count)
{
    graft_dtype dtype = graft_value_dtype(chains[0].data);
    for (int index = 1; index < count; index++)
        if (graft_value_dtype(chains[index].data) != dtype)
            return false;
    if (graft_dtype_bits(dtype) != 8 || !graft_node_allows(node, 0, dtype))
        return false;
    const graft_value *shift = chains[0].shift;
    if (!shift || !adds_constant(node))
        return true;
    return kit_all_within(shift, graft_dtype_lowest(dtype), graft_dtype_highest(dtype)) &&
           kit_all_equal_to(graft_patch_binary(patch, "Sub", shift, graft_patch_unary(patch, "Round", shift)), 0);
}

static graft_draft *copy_on(graft_patch *patch, const graft_node *node, const kit_dequantization *chains, int count,
                            graft_dtype dtype)
{
    graft_draft *copy = graft_patch_copy(patch, node);
    for (int index = 0; index < count; index++) {
        const kit_dequantization *chain = &chains[index];
        const graft_value *data = graft_value_dtype(chain->converted) == dtype ? chain->converted : chain->data;
        graft_draft_set_input(copy, index, kit_dequantize(patch, data, dtype, NULL, NULL));
    }
    if (graft_node_is(node, "Pad") && (chains->shift || graft_node_has(node, "constant_value"))) {
        const graft_value *zero = chains->shift && adds_constant(node) ? chains->shift : kit_wide_scalar(patch, 0);
        graft_draft_set_operand(copy, "constant_value", kit_cast(patch, zero, dtype));
    }
    return copy;
}

/* The root, with the data of these chains as its first inputs. */
static graft_draft *copy_on_data(graft_match *match, graft_patch *patch, const kit_dequantization *chains, int count)
{
    const graft_node *node = graft_match_root(match);
    if (can_run_on_codes(patch, node, chains, count)) {
        graft_draft *copy = copy_on(patch, node, chains, count, graft_value_dtype(chains->data));
        if (!graft_match_target_lacks(match, graft_value_producer(graft_draft_output(copy, 0)), 0))
            return copy;
    }
    return copy_on(patch, node, chains, count, graft_value_dtype(chains->value));
}

/* A DequantizeLinear for the whole tensor stays one, since runtimes know a quantized model by it. */
static const graft_value *dequantize_like(graft_patch *patch, const kit_dequantization *chain, const graft_value *data,
                                          const graft_value *shift, const graft_value *scale)
{
    const graft_node *node = graft_value_producer(chain->value);
    bool is_same = graft_value_dtype(data) == graft_value_dtype(chain->data) && graft_value_rank(scale) == 0 &&
                   graft_value_rank(shift) <= 0;
    if (!is_same || !graft_node_is(node, "DequantizeLinear") || graft_value_rank(graft_node_input(node, 1)) != 0)
        return kit_dequantize(patch, data, graft_value_dtype(chain->value), shift, scale);
    graft_draft *copy = graft_patch_copy(patch, node);
    graft_draft_set_input(copy, 0, data);
    return graft_draft_output(copy, 0);
}

static graft_outcome past_op(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    kit_dequantization chain;
    KIT_DECLINE_ON(match, lpt_take_chain(patch, graft_node_input(node, 0), &chain));
    KIT_DECLINE_ON(match, check_selects(node, &chain));
    graft_draft *copy = copy_on_data(match, patch, &chain, 1);
    int count = graft_node_is(node, "Split") ? graft_node_output_count(node) : 1;
    const graft_value **results = graft_match_scratch(match, count, sizeof *results);
    for (int index = 0; index < count; index++) {
        const graft_value *shift = lpt_follow(patch, node, index, chain.shift);
        const graft_value *scale = lpt_follow(patch, node, index, chain.scale);
        if (!scale || (chain.shift && !shift))
            return graft_decline(match, "it mixes elements of different scales or shifts");
        results[index] = dequantize_like(patch, &chain, graft_draft_output(copy, index), shift, scale);
    }
    return count > 1 ? kit_replace_outputs(patch, node, results) : graft_patch_replace_root(patch, results[0]);
}

/* One constant for each part of a Concat, as one for its result. NULL if there is none. */
static const graft_value *joined(graft_patch *patch, const graft_node *concat, const graft_value **constants)
{
    int count = graft_node_input_count(concat), rank = graft_value_rank(graft_node_output(concat, 0));
    int axis = (int)(graft_node_int(concat, "axis") + rank) % rank;
    bool is_same = true;
    for (int index = 0; index < count && is_same; index++) {
        const graft_value *c = lpt_with_rank(patch, constants[index], rank);
        is_same = graft_dim_is(graft_value_dim(c, axis), 1) && kit_same_shape(constants[index], constants[0]) &&
                  kit_all_equal_to(graft_patch_binary(patch, "Sub", c, constants[0]), 0);
    }
    if (is_same)
        return constants[0];
    for (int index = 0; index < count; index++) {
        graft_dim extent = graft_value_dim(graft_node_input(concat, index), axis);
        int varying = kit_varying_axis(constants[index], rank);
        if (!graft_dim_is_static(extent) || (varying != KIT_NO_AXIS && varying != axis))
            return NULL;
        constants[index] = graft_patch_binary(patch, "Expand", kit_as_vector(patch, constants[index]),
                                              graft_patch_ints(patch, KIT_INTS(extent.size)));
    }
    graft_draft *all = graft_patch_node(patch, "Concat", constants, count);
    graft_draft_set_int(all, "axis", 0);
    return kit_align_at(patch, graft_draft_fold(all, 0), axis, rank);
}

static graft_outcome past_concat(graft_match *match, graft_patch *patch)
{
    const graft_node *concat = graft_match_root(match);
    int count = graft_node_input_count(concat);
    kit_dequantization *chains = graft_match_scratch(match, count, sizeof *chains);
    const graft_value **shifts = graft_match_scratch(match, count, sizeof *shifts);
    const graft_value **scales = graft_match_scratch(match, count, sizeof *scales);
    for (int index = 0; index < count; index++) {
        KIT_DECLINE_ON(match, lpt_take_chain(patch, graft_node_input(concat, index), &chains[index]));
        shifts[index] = chains[index].shift ? chains[index].shift : kit_wide_scalar(patch, 0);
        scales[index] = chains[index].scale;
    }
    if (graft_value_rank(graft_node_output(concat, 0)) < 1)
        return graft_decline(match, "the rank is not known");
    const graft_value *shift = joined(patch, concat, shifts), *scale = joined(patch, concat, scales);
    if (!shift || !scale)
        return graft_decline(match, "the parts differ in scales or shifts that cannot be joined");
    const graft_value *data = graft_draft_output(copy_on_data(match, patch, chains, count), 0);
    return graft_patch_replace_root(patch, dequantize_like(patch, chains, data, shift, scale));
}

/* A reader of the shape would keep the chain alive. */
static graft_outcome shape_of_data(graft_match *match, graft_patch *patch)
{
    kit_dequantization chain;
    KIT_DECLINE_ON(match, lpt_read_chain(patch, graft_match_value(match, "x"), &chain));
    graft_draft *copy = graft_patch_copy(patch, graft_match_root(match));
    graft_draft_set_input(copy, 0, chain.data);
    return graft_patch_replace_root(patch, graft_draft_output(copy, 0));
}

static const graft_rule *const rules[] = {
    GRAFT_RULE(LPT_MOVE_OPS "(...)", past_op),
    GRAFT_RULE("Concat(...)", past_concat),
    GRAFT_RULE("Shape(x)", shape_of_data),
    NULL,
};

GRAFT_PASS_PLUGIN("lpt-move", .summary = "Moves dequantization past ops that copy or select elements",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_HEEDS_TARGET, .rules = rules)
