/* A Mul or Div by a constant goes into the quantizer that follows it:
 *   FakeQuantize(x * m, low, high, ...) = FakeQuantize(x, low / m, high / m, ...)
 *   QuantizeLinear(x * m, scale, ...)   = QuantizeLinear(x, scale / m, ...)
 * Needs m > 0 that does not enlarge x, and ties that round as before.
 * As an option, FakeQuantize takes m < 0 too, by swapping both pairs of limits. */
#include "plugins/passes/common/common.h"
#include "plugins/passes/common/dequantization.h"
#include "plugins/passes/common/fake-quantize.h"
#include "plugins/passes/common/threshold.h"
#include "plugins/passes/common/ties.h"

static const char *why_not_a_multiplier(graft_match *match, graft_patch *patch, bool may_be_negative, linear_step *step)
{
    if (!read_linear_step(patch, graft_match_node(match, "mul"), step) || !all_normal(step->constant))
        return "the multiplier is zero, subnormal or not finite";
    if (!may_be_negative && !all_positive(step->scale))
        return "the multiplier is negative";
    return why_not_precise(step->x);
}

static graft_outcome into_fake_quantize(graft_match *match, graft_patch *patch)
{
    const graft_node *fq = graft_match_root(match);
    linear_step step;
    limits in, out;
    const char *reason =
        why_not_a_multiplier(match, patch, graft_config_bool(graft_match_option(match, "negative")), &step);
    if (reason || (reason = why_not_absorbable(fq, step.constant, step.x)) ||
        (reason = why_not_readable(patch, fq, INPUT_LIMITS, &in)))
        return graft_decline(match, "%s", reason);

    const graft_value *m = collapse_uniform(patch, step.scale);
    bool flips = !all_positive(m);
    limits moved = {graft_patch_binary(patch, "Div", in.low, m), graft_patch_binary(patch, "Div", in.high, m)};
    if (flips)
        moved = swap_where_negative(patch, m, moved);
    if ((reason = why_not_usable(patch, fq, in, moved)) ||
        (flips && (reason = why_not_readable(patch, fq, OUTPUT_LIMITS, &out))))
        return graft_decline(match, "%s", reason);

    const graft_value *width = graft_patch_binary(patch, "Sub", in.high, in.low);
    if (all_equal_to(width, 0) && graft_value_dtype(step.x) == GRAFT_FLOAT32)
        moved.low = moved.high = exact_threshold(match, patch, in.low, graft_match_node(match, "mul"),
                                                 collapse_uniform(patch, widen(patch, step.constant)));
    else if (flips && !all_positive(width))
        return graft_decline(match, "inputs on a threshold would change sides");
    else if (!flips && (reason = why_not_same_ties(patch, step.x, graft_match_node(match, "mul"),
                                                   read_quantizer(patch, fq), quantizer_between(patch, fq, moved))))
        return graft_decline(match, "%s", reason);

    graft_draft *fused = graft_patch_copy(patch, fq);
    graft_draft_set_input(fused, 0, step.x);
    set_limits(patch, fused, fq, INPUT_LIMITS, moved);
    if (flips)
        set_limits(patch, fused, fq, OUTPUT_LIMITS, swap_where_negative(patch, m, out));
    return graft_patch_replace_root(patch, graft_draft_output(fused, 0));
}

static graft_outcome into_quantize_linear(graft_match *match, graft_patch *patch)
{
    const graft_node *quantize = graft_match_root(match);
    const graft_value *scale = graft_match_value(match, "scale");
    linear_step step;
    const graft_value *m;
    const char *reason = why_not_a_multiplier(match, patch, false, &step);
    if (reason || (reason = why_not_precise(scale)) ||
        (reason = why_not_like_scale(patch, quantize, step.scale, step.x, &m)))
        return graft_decline(match, "%s", reason);
    const graft_value *moved = graft_patch_binary(patch, "Div", widen(patch, scale), m);
    if (!all_normal(moved) || !all_representable(moved, graft_value_dtype(scale)))
        return graft_decline(match, "the new scale overflows or underflows");
    if ((reason = why_not_same_ties(patch, step.x, graft_match_node(match, "mul"), read_quantizer(patch, quantize),
                                    (quantizer){NULL, moved, 1})))
        return graft_decline(match, "%s", reason);

    graft_draft *fused = graft_patch_copy(patch, quantize);
    graft_draft_set_input(fused, 0, step.x);
    graft_draft_set_input(fused, 1, round_like(patch, moved, scale));
    return graft_patch_replace_root(patch, graft_draft_output(fused, 0));
}

static const graft_rule *const rules[] = {
    GRAFT_RULE("FakeQuantize(mul=Mul|Div(_, _:const), _, _, _, _)", into_fake_quantize),
    GRAFT_RULE("QuantizeLinear(mul=Mul|Div(_, _:const), scale:const, _?)", into_quantize_linear),
    NULL,
};

static const graft_option *const options[] = {
    GRAFT_OPTION(.name = "negative", .type = GRAFT_OPTION_BOOL, .fallback = "false",
                 .summary = "Also fuse negative multipliers into FakeQuantize, which reverses its output limits"),
    NULL,
};

GRAFT_PASS_PLUGIN("mul-quantize-fuse", .summary = "Fuses a Mul into the FakeQuantize or QuantizeLinear after it",
                  .promise = GRAFT_PROMISE_REQUANTIZES, .rules = rules, .options = options,
                  .run_after = GRAFT_NAMES("lpt-add", "constant-folding-dequantize"))
