/* An Add or Sub of a constant goes into the quantizer that follows it:
 *   FakeQuantize(x + a, low, high, ...) = FakeQuantize(x, low - a, high - a, ...)
 *   QuantizeLinear(x + a, scale, zero)  = QuantizeLinear(x, scale, zero + a / scale), if that is a code
 * Needs a finite `a` that does not enlarge x, and ties that round as before: so a / scale must be even.
 * A layer's bias stays, since runtimes fuse it into the layer. */
#include <graft/kit/pass.h>

#include <math.h>

static kit_refusal read_addend(graft_match *match, graft_patch *patch, kit_linear_step *step)
{
    if (!kit_read_linear_step(patch, graft_match_node(match, "add"), step))
        return "the addend is not a finite float";
    if (graft_value_constant(step->x))
        return "the sum is constant, and folding it moves no code";
    /* Weights that are still to be dequantized do not count as constant for kit_takes_bias. */
    bool follows_layer = kit_takes_bias(step->x) || graft_node_is(graft_value_producer(step->x), "MatMul|Gemm");
    if (follows_layer && !kit_all_same(step->constant))
        return "it is the bias of a layer";
    return kit_check_precise(step->x);
}

static graft_outcome into_fake_quantize(graft_match *match, graft_patch *patch)
{
    const graft_node *fq = graft_match_root(match);
    kit_linear_step step;
    kit_limits in;
    KIT_DECLINE_ON(match, read_addend(match, patch, &step));
    KIT_DECLINE_ON(match, kit_check_absorbable(fq, step.constant, step.x));
    KIT_DECLINE_ON(match, kit_read_limits(patch, fq, KIT_INPUT_LIMITS, &in));
    const graft_value *a = kit_collapse_uniform(patch, step.shift);
    kit_limits moved = {graft_patch_binary(patch, "Sub", in.low, a), graft_patch_binary(patch, "Sub", in.high, a)};
    KIT_DECLINE_ON(match, kit_check_moved_limits(patch, fq, in, moved));
    KIT_DECLINE_ON(match, kit_check_same_ties(patch, step.x, graft_match_node(match, "add"),
                                              kit_read_quantizer(patch, fq), kit_quantizer_between(patch, fq, moved)));

    graft_draft *fused = graft_patch_copy(patch, fq);
    graft_draft_set_input(fused, 0, step.x);
    kit_set_limits(patch, fused, fq, KIT_INPUT_LIMITS, moved);
    return graft_patch_replace_root(patch, graft_draft_output(fused, 0));
}

static bool is_even(double number, void *unused)
{
    (void)unused;
    return fmod(number, 2) == 0;
}

static graft_outcome into_quantize_linear(graft_match *match, graft_patch *patch)
{
    const graft_node *quantize = graft_match_root(match);
    const graft_value *scale = graft_match_value(match, "scale"), *zero = graft_match_value(match, "zero");
    kit_linear_step step;
    const graft_value *a;
    KIT_DECLINE_ON(match, read_addend(match, patch, &step));
    KIT_DECLINE_ON(match, kit_shape_like_scale(patch, quantize, step.shift, step.x, &a));
    if (graft_node_int(quantize, "precision"))
        return graft_decline(match, "it divides in a precision of its own");
    if (!kit_all_normal(scale))
        return graft_decline(match, "the scale is zero, subnormal or not finite");

    const graft_value *codes = kit_round_if_whole(patch, graft_patch_binary(patch, "Div", a, kit_widen(patch, scale)));
    const graft_value *moved = codes && zero ? graft_patch_binary(patch, "Add", codes, kit_widen(patch, zero)) : codes;
    graft_dtype dtype = graft_value_dtype(graft_node_output(quantize, 0));
    if (!graft_dtype_is_integer(dtype) || !kit_all_within(moved, graft_dtype_lowest(dtype), graft_dtype_highest(dtype)))
        return graft_decline(match, "the new zero point is not an integer in range");
    if (!graft_tensor_all(graft_value_constant(codes), is_even, NULL))
        return graft_decline(match, "ties go to the even code, so an odd shift would flip them all");
    kit_quantizer same = kit_read_quantizer(patch, quantize);
    KIT_DECLINE_ON(match, kit_check_same_ties(patch, step.x, graft_match_node(match, "add"), same, same));

    graft_draft *fused = graft_patch_copy(patch, quantize);
    graft_draft_set_input(fused, 0, step.x);
    graft_draft_set_operand(fused, "y_zero_point", kit_cast(patch, moved, dtype));
    return graft_patch_replace_root(patch, graft_draft_output(fused, 0));
}

static const graft_rule *const rules[] = {
    GRAFT_RULE("FakeQuantize(add=Add|Sub(_, _:const), _, _, _, _)", into_fake_quantize),
    GRAFT_RULE("QuantizeLinear(add=Add|Sub(_, _:const), scale:const, zero:const?)", into_quantize_linear),
    NULL,
};

GRAFT_PASS_PLUGIN("add-quantize-fuse", .summary = "Fuses an Add into the FakeQuantize or QuantizeLinear after it",
                  .promise = GRAFT_PROMISE_REQUANTIZES, .rules = rules, .run_before = GRAFT_NAMES("mul-quantize-fuse"),
                  .run_after = GRAFT_NAMES("lpt-add", "constant-folding-dequantize"))
