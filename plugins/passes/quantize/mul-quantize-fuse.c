/* A Mul or Div by a constant goes into the quantizer that follows it:
 *   FakeQuantize(x * m, low, high, ...) = FakeQuantize(x, low / m, high / m, ...)
 *   QuantizeLinear(x * m, scale, ...)   = QuantizeLinear(x, scale / m, ...)
 * Needs m > 0 that does not enlarge x, and ties that round as before.
 * As options, FakeQuantize takes m < 0 too, by swapping both pairs of limits, and a QuantizeLinear with one scale gets
 * one for each element of m. */
#include <graft/kit/pass.h>

#include <float.h>
#include <math.h>

static kit_refusal read_multiplier(graft_match *match, graft_patch *patch, bool may_be_negative, kit_linear_step *step)
{
    if (!kit_read_linear_step(patch, graft_match_node(match, "mul"), step) || !kit_all_normal(step->constant))
        return "the multiplier is zero, subnormal or not finite";
    if (!may_be_negative && !kit_all_positive(step->scale))
        return "the multiplier is negative";
    return kit_check_precise(step->x);
}

/* Low and high change places wherever the constant `m` is negative. */
static kit_limits swap_where_negative(graft_patch *patch, const graft_value *m, kit_limits pair)
{
    const graft_value *negative = kit_with_number(patch, "Less", m, 0);
    return (kit_limits){kit_where(patch, negative, pair.high, pair.low),
                        kit_where(patch, negative, pair.low, pair.high)};
}

/* The last float that lies on the same side of a binarizer's threshold as minus infinity does. */
static float last_float_below(float threshold, float c, bool divides)
{
    /* The neighbours of 0 are subnormal, and runtimes may flush those. */
    if (threshold == 0)
        return c > 0 ? 0 : -FLT_MIN;
    float x = divides ? threshold * c : threshold / c;
    for (int step = 0; step < 4; step++)
        x = nextafterf(x, INFINITY);
    for (int step = 0; step < 8 && ((divides ? x / c : x * c) <= threshold) != (c > 0); step++)
        x = nextafterf(x, -INFINITY);
    return x;
}

/* A binarizer is a FakeQuantize whose input limits are equal. This is the threshold for x that parts the floats just as
 * `threshold` does for the result of `mul`, which is x * c or x / c. An input on a threshold is no rare case, so it is
 * found to the last bit. All three constants are in double. */
static const graft_value *exact_threshold(graft_match *match, graft_patch *patch, const graft_value *threshold,
                                          const graft_node *mul, const graft_value *c)
{
    const graft_value *zeros = kit_with_number(patch, "Mul", graft_patch_binary(patch, "Mul", threshold, c), 0);
    const graft_tensor *thresholds = graft_value_constant(graft_patch_binary(patch, "Add", threshold, zeros));
    const graft_tensor *constants = graft_value_constant(graft_patch_binary(patch, "Add", c, zeros));
    bool divides = graft_node_is(mul, "Div");
    float *found = graft_match_scratch(match, graft_tensor_count(thresholds), sizeof(float));
    for (int64_t i = 0; found && i < graft_tensor_count(thresholds); i++)
        found[i] = last_float_below(graft_tensor_float(thresholds, i), graft_tensor_float(constants, i), divides);
    return graft_patch_tensor(patch, GRAFT_FLOAT64, graft_tensor_shape(thresholds), GRAFT_FLOAT32, found);
}

static graft_outcome into_fake_quantize(graft_match *match, graft_patch *patch)
{
    const graft_node *fq = graft_match_root(match), *mul = graft_match_node(match, "mul");
    kit_linear_step step;
    kit_limits in, out;
    bool may_be_negative = graft_config_bool(graft_match_option(match, "negative"));
    KIT_DECLINE_ON(match, read_multiplier(match, patch, may_be_negative, &step));
    KIT_DECLINE_ON(match, kit_check_absorbable(fq, step.constant, step.x));
    KIT_DECLINE_ON(match, kit_read_limits(patch, fq, KIT_INPUT_LIMITS, &in));

    const graft_value *m = kit_collapse_uniform(patch, step.scale);
    bool flips = !kit_all_positive(m);
    kit_limits moved = {graft_patch_binary(patch, "Div", in.low, m), graft_patch_binary(patch, "Div", in.high, m)};
    if (flips)
        moved = swap_where_negative(patch, m, moved);
    KIT_DECLINE_ON(match, kit_check_moved_limits(patch, fq, in, moved));
    if (flips)
        KIT_DECLINE_ON(match, kit_read_limits(patch, fq, KIT_OUTPUT_LIMITS, &out));

    const graft_value *width = graft_patch_binary(patch, "Sub", in.high, in.low);
    if (!kit_all_finite(kit_round_like(patch, width, step.x)))
        return graft_decline(match, "the distance between the limits overflows");
    if (kit_all_equal_to(width, 0) && graft_value_dtype(step.x) == GRAFT_FLOAT32) {
        moved.low =
            exact_threshold(match, patch, in.low, mul, kit_collapse_uniform(patch, kit_widen(patch, step.constant)));
        moved.high = moved.low;
    } else if (!flips) {
        kit_quantizer before = kit_read_quantizer(patch, fq), after = kit_quantizer_between(patch, fq, moved);
        KIT_DECLINE_ON(match, kit_check_same_ties(patch, step.x, mul, before, after));
    } else if (!kit_all_positive(width)) {
        return graft_decline(match, "inputs on a threshold would change sides");
    }

    graft_draft *fused = graft_patch_copy(patch, fq);
    graft_draft_set_input(fused, 0, step.x);
    kit_set_limits(patch, fused, fq, KIT_INPUT_LIMITS, moved);
    if (flips)
        kit_set_limits(patch, fused, fq, KIT_OUTPUT_LIMITS, swap_where_negative(patch, m, out));
    return graft_patch_replace_root(patch, graft_draft_output(fused, 0));
}

/* The axis along which a QuantizeLinear with one scale would need several, to take in the step. Negative if it needs
 * none, or may not have them. */
static int new_axis(graft_match *match, const kit_linear_step *step)
{
    const graft_node *quantize = graft_match_root(match);
    const graft_value *zero = graft_node_input(quantize, 2);
    if (!graft_config_bool(graft_match_option(match, "per-axis")) || graft_node_version(quantize) < 13)
        return KIT_NO_AXIS;
    if (!graft_dim_is(graft_value_count(graft_node_input(quantize, 1)), 1) || graft_node_int(quantize, "block_size"))
        return KIT_NO_AXIS;
    if (graft_value_rank(graft_node_input(quantize, 1)) > 1 || graft_value_rank(zero) > 1)
        return KIT_NO_AXIS;
    if (kit_all_same(step->scale) || !kit_fits(step->scale, step->x) || (zero && !graft_value_constant(zero)))
        return KIT_NO_AXIS;
    return kit_varying_axis(step->scale, graft_value_rank(step->x));
}

static graft_outcome into_quantize_linear(graft_match *match, graft_patch *patch)
{
    const graft_node *quantize = graft_match_root(match);
    const graft_value *scale = graft_match_value(match, "scale");
    kit_linear_step step;
    const graft_value *m;
    KIT_DECLINE_ON(match, read_multiplier(match, patch, false, &step));
    KIT_DECLINE_ON(match, kit_check_precise(scale));
    if (graft_node_int(quantize, "precision"))
        return graft_decline(match, "it divides in a precision of its own");
    int axis = new_axis(match, &step);
    if (axis >= 0)
        m = kit_as_vector(patch, step.scale);
    else
        KIT_DECLINE_ON(match, kit_shape_like_scale(patch, quantize, step.scale, step.x, &m));
    const graft_value *moved = graft_patch_binary(patch, "Div", kit_widen(patch, scale), m);
    if (!kit_all_normal(moved) || !kit_all_representable(moved, graft_value_dtype(scale)))
        return graft_decline(match, "the new scale overflows or underflows");
    kit_quantizer before = kit_read_quantizer(patch, quantize), after = {NULL, moved, 1};
    KIT_DECLINE_ON(match, kit_check_same_ties(patch, step.x, graft_match_node(match, "mul"), before, after));

    graft_draft *fused = graft_patch_copy(patch, quantize);
    graft_draft_set_input(fused, 0, step.x);
    graft_draft_set_input(fused, 1, kit_round_like(patch, moved, scale));
    if (axis >= 0)
        graft_draft_set_int(fused, "axis", axis);
    if (axis >= 0 && graft_node_input(quantize, 2)) {
        const graft_value *shape = graft_patch_ints(patch, KIT_INTS(graft_value_count(m).size));
        graft_draft_set_input(fused, 2, graft_patch_binary(patch, "Expand", graft_node_input(quantize, 2), shape));
    }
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
    GRAFT_OPTION(.name = "per-axis", .type = GRAFT_OPTION_BOOL, .fallback = "false",
                 .summary =
                     "Give a QuantizeLinear with one scale a scale for each channel, if the multiplier has that"),
    NULL,
};

GRAFT_PASS_PLUGIN("mul-quantize-fuse", .summary = "Fuses a Mul into the FakeQuantize or QuantizeLinear after it",
                  .promise = GRAFT_PROMISE_REQUANTIZES, .rules = rules, .options = options,
                  .run_after = GRAFT_NAMES("lpt-add", "constant-folding-dequantize"))
