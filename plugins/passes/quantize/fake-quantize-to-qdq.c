/* FakeQuantize becomes standard ONNX: [Clip], QuantizeLinear, DequantizeLinear, each with
 *   scale = (high - low) / (levels - 1)      zero point = first code - low / scale
 * for its own pair of limits. That needs low < high, a whole zero point, limits that vary along one axis at most,
 * and ties that round as before. Constant weights are stored as codes. Any other FakeQuantize is spelled out in
 * arithmetic, unless that is turned off.
 */
#include "code-grid.h"

static kit_refusal read_linear_grid(graft_patch *patch, const graft_node *fq, kit_limit_side side, code_grid *grid)
{
    const graft_value *x = graft_node_input(fq, 0);
    if (graft_value_dtype(x) != GRAFT_FLOAT32)
        return "the type is not float";
    kit_refusal reason = read_code_grid(patch, fq, side, grid);
    if (reason)
        return reason;
    if (!kit_all_positive(grid->scale))
        return "the limits are reversed";
    if (!grid->has_whole_zero_point)
        return "the zero point is not an integer in range";
    if (kit_all_same(grid->scale) && kit_all_same(grid->zero_point)) {
        grid->scale = kit_collapse_uniform(patch, grid->scale);
        grid->zero_point = kit_collapse_uniform(patch, grid->zero_point);
    }
    int axis = kit_varying_axis(grid->scale, graft_value_rank(x));
    if (axis == KIT_SEVERAL_AXES)
        return "the limits vary along several axes";
    /* Asked here, since a draft that the opset refuses would rule out the arithmetic form too. */
    int64_t needed = axis == KIT_NO_AXIS ? 10 : 13;
    if (graft_dtype_bits(grid->dtype) > 8)
        needed = 21;
    return graft_graph_opset(graft_node_graph(fq), "") < needed ? "this opset cannot quantize so" : NULL;
}

static const graft_value *linear_op(graft_patch *patch, const char *op, const graft_value *x, const code_grid *grid)
{
    const graft_value *scale = kit_cast(patch, grid->scale, GRAFT_FLOAT32);
    const graft_value *zero_point = kit_cast(patch, grid->zero_point, grid->dtype);
    int axis = kit_varying_axis(scale, graft_value_rank(x));
    if (axis == KIT_NO_AXIS)
        return graft_draft_output(KIT_DRAFT(patch, op, x, scale, zero_point), 0);
    graft_draft *node = KIT_DRAFT(patch, op, x, kit_as_vector(patch, scale), kit_as_vector(patch, zero_point));
    graft_draft_set_int(node, "axis", axis);
    return graft_draft_output(node, 0);
}

/* With fewer levels than the type has codes, saturation does not stop at the limits. */
static const graft_value *clipped(graft_patch *patch, const graft_node *fq, const code_grid *grid)
{
    const graft_value *x = graft_node_input(fq, 0);
    if (graft_node_int(fq, "levels") == INT64_C(1) << graft_dtype_bits(grid->dtype))
        return x;
    const graft_value *low = kit_collapse_uniform(patch, kit_fold_cast(patch, graft_node_input(fq, 1)));
    const graft_value *high = kit_collapse_uniform(patch, kit_fold_cast(patch, graft_node_input(fq, 2)));
    if (graft_value_rank(low) > 0 || graft_value_rank(high) > 0)
        return graft_patch_binary(patch, "Min", graft_patch_binary(patch, "Max", x, low), high);
    graft_draft *clip = KIT_DRAFT(patch, "Clip", x);
    graft_draft_set_operand(clip, "min", low);
    graft_draft_set_operand(clip, "max", high);
    return graft_draft_output(clip, 0);
}

static const graft_value *spelled_out(graft_patch *patch, const graft_node *fq)
{
    const graft_value *x = graft_node_input(fq, 0);
    const graft_value *in_low = graft_node_input(fq, 1), *in_high = graft_node_input(fq, 2);
    const graft_value *out_low = graft_node_input(fq, 3), *out_high = graft_node_input(fq, 4);
    double steps = (double)graft_node_int(fq, "levels") - 1;
    const graft_value *in_width = graft_patch_binary(patch, "Sub", in_high, in_low);
    const graft_value *above =
        graft_patch_binary(patch, "Greater", x, graft_patch_binary(patch, "Max", in_low, in_high));
    if (kit_all_equal_to(in_width, 0))
        return kit_where(patch, above, out_high, out_low);

    const graft_value *y = graft_patch_binary(patch, "Div", graft_patch_binary(patch, "Sub", x, in_low), in_width);
    y = kit_with_number(patch, "Div", graft_patch_unary(patch, "Round", kit_with_number(patch, "Mul", y, steps)),
                        steps);
    y = graft_patch_binary(patch, "Mul", y, graft_patch_binary(patch, "Sub", out_high, out_low));
    y = kit_where(patch, above, out_high, graft_patch_binary(patch, "Add", y, out_low));
    const graft_value *lowest = graft_patch_binary(patch, "Min", in_low, in_high);
    const graft_value *below = graft_patch_has_op(patch, "LessOrEqual")
                                   ? graft_patch_binary(patch, "LessOrEqual", x, lowest)
                                   : graft_patch_binary(patch, "Or", graft_patch_binary(patch, "Less", x, lowest),
                                                        graft_patch_binary(patch, "Equal", x, lowest));
    return kit_where(patch, below, out_low, y);
}

static graft_outcome to_standard_ops(graft_match *match, graft_patch *patch)
{
    const graft_node *fq = graft_match_root(match);
    bool is_constant = kit_has_constant_inputs(fq);
    code_grid in, out;
    kit_refusal reason = read_linear_grid(patch, fq, KIT_OUTPUT_LIMITS, &out);
    if (!reason)
        reason = is_constant ? check_finite_weights(patch, fq) : read_linear_grid(patch, fq, KIT_INPUT_LIMITS, &in);
    if (!reason && !is_constant)
        reason = kit_check_same_ties(patch, graft_node_input(fq, 0), NULL, kit_read_quantizer(patch, fq),
                                     (kit_quantizer){NULL, in.scale, 1});
    if (reason && !graft_config_bool(graft_match_option(match, "arithmetic")))
        return graft_decline(match, "%s", reason);
    if (reason)
        return graft_patch_replace_root(patch, is_constant ? kit_fold_node(patch, fq) : spelled_out(patch, fq));

    const graft_value *codes = is_constant ? quantize_to_codes(patch, fq, &out)
                                           : linear_op(patch, "QuantizeLinear", clipped(patch, fq, &in), &in);
    return graft_patch_replace_root(patch, linear_op(patch, "DequantizeLinear", codes, &out));
}

static const graft_option *const options[] = {
    GRAFT_OPTION(.name = "arithmetic", .type = GRAFT_OPTION_BOOL, .fallback = "true",
                 .summary = "Spell out a FakeQuantize that QuantizeLinear and DequantizeLinear cannot express"),
    NULL,
};

GRAFT_PASS_PLUGIN("fake-quantize-to-qdq", .summary = "Turns FakeQuantize into QuantizeLinear and DequantizeLinear",
                  .promise = GRAFT_PROMISE_REQUANTIZES, .flags = GRAFT_PASS_LOWERS, .options = options,
                  .rules = GRAFT_RULES(GRAFT_RULE("FakeQuantize(_, _, _, _, _)", to_standard_ops)),
                  .run_after = GRAFT_NAMES("add-quantize-fuse", "mul-quantize-fuse", "quantize-mul-fuse"))
