/* An Add or Sub of a constant goes into the quantizer that follows it:
 *   FakeQuantize(x + a, low, high, ...) = FakeQuantize(x, low - a, high - a, ...)
 *   QuantizeLinear(x + a, scale, zero)  = QuantizeLinear(x, scale, zero + a / scale), if that is a code
 * Needs a finite `a` that does not enlarge x, and ties that round as before: so a / scale must be even.
 * A layer's bias stays, since runtimes fuse it into the layer. */
#include "plugins/passes/common/common.h"
#include "plugins/passes/common/dequantization.h"
#include "plugins/passes/common/fake-quantize.h"
#include "plugins/passes/common/ties.h"

#include <math.h>

static const char *why_not_an_addend(graft_match *match, graft_patch *patch, linear_step *step)
{
    if (!read_linear_step(patch, graft_match_node(match, "add"), step))
        return "the addend is not a finite float";
    /* Weights that are still to be dequantized do not count as constant for takes_bias. */
    bool follows_layer = takes_bias(step->x) || graft_node_is(graft_value_producer(step->x), "MatMul|Gemm");
    if (follows_layer && !all_same(step->constant))
        return "it is the bias of a layer";
    return why_not_precise(step->x);
}

static graft_outcome into_fake_quantize(graft_match *match, graft_patch *patch)
{
    const graft_node *fq = graft_match_root(match);
    linear_step step;
    limits in;
    const char *reason = why_not_an_addend(match, patch, &step);
    if (reason || (reason = why_not_absorbable(fq, step.constant, step.x)) ||
        (reason = why_not_readable(patch, fq, INPUT_LIMITS, &in)))
        return graft_decline(match, "%s", reason);
    const graft_value *a = collapse_uniform(patch, step.shift);
    limits moved = {graft_patch_binary(patch, "Sub", in.low, a), graft_patch_binary(patch, "Sub", in.high, a)};
    if ((reason = why_not_usable(patch, fq, in, moved)) ||
        (reason = why_not_same_ties(patch, step.x, graft_match_node(match, "add"), read_quantizer(patch, fq),
                                    quantizer_between(patch, fq, moved))))
        return graft_decline(match, "%s", reason);

    graft_draft *fused = graft_patch_copy(patch, fq);
    graft_draft_set_input(fused, 0, step.x);
    set_limits(patch, fused, fq, INPUT_LIMITS, moved);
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
    linear_step step;
    const graft_value *a;
    const char *reason = why_not_an_addend(match, patch, &step);
    if (reason || (reason = why_not_like_scale(patch, quantize, step.shift, step.x, &a)))
        return graft_decline(match, "%s", reason);
    if (!all_normal(scale))
        return graft_decline(match, "the scale is zero, subnormal or not finite");

    const graft_value *codes = as_whole_numbers(patch, graft_patch_binary(patch, "Div", a, widen(patch, scale)));
    const graft_value *moved = codes && zero ? graft_patch_binary(patch, "Add", codes, widen(patch, zero)) : codes;
    graft_dtype dtype = graft_value_dtype(graft_node_output(quantize, 0));
    if (!graft_dtype_is_integer(dtype) || !all_within(moved, graft_dtype_lowest(dtype), graft_dtype_highest(dtype)))
        return graft_decline(match, "the new zero point is not an integer in range");
    if (!graft_tensor_all(graft_value_constant(codes), is_even, NULL))
        return graft_decline(match, "ties go to the even code, so an odd shift would flip them all");
    quantizer same = read_quantizer(patch, quantize);
    if ((reason = why_not_same_ties(patch, step.x, graft_match_node(match, "add"), same, same)))
        return graft_decline(match, "%s", reason);

    graft_draft *fused = graft_patch_copy(patch, quantize);
    graft_draft_set_input(fused, 0, step.x);
    graft_draft_set_operand(fused, "y_zero_point", cast_to(patch, moved, dtype));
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
