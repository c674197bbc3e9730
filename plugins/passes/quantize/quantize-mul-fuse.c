/* A Mul, Div, Add or Sub with a constant goes into the output limits of the FakeQuantize before it:
 *   FakeQuantize(x, ..., low, high) * m + a = FakeQuantize(x, ..., low * m + a, high * m + a)
 * Needs a finite constant that does not enlarge x. */
#include <graft/kit/pass.h>

static const graft_value *apply(graft_patch *patch, const kit_linear_step *step, const graft_value *limit)
{
    if (step->scale)
        limit = graft_patch_binary(patch, "Mul", limit, kit_collapse_uniform(patch, step->scale));
    return step->shift ? graft_patch_binary(patch, "Add", limit, kit_collapse_uniform(patch, step->shift)) : limit;
}

static graft_outcome into_output_limits(graft_match *match, graft_patch *patch)
{
    const graft_node *fq = graft_match_node(match, "fq");
    kit_linear_step step;
    if (!kit_read_linear_step(patch, graft_match_root(match), &step))
        return graft_decline(match, "the constant is not finite, or is a divisor of zero");
    kit_limits out;
    KIT_DECLINE_ON(match, kit_check_precise(step.x));
    KIT_DECLINE_ON(match, kit_check_absorbable(graft_match_root(match), step.constant, step.x));
    KIT_DECLINE_ON(match, kit_read_limits(patch, fq, KIT_OUTPUT_LIMITS, &out));
    kit_limits moved = {apply(patch, &step, out.low), apply(patch, &step, out.high)};
    graft_dtype dtype = graft_value_dtype(step.x);
    if (!kit_all_representable(moved.low, dtype) || !kit_all_representable(moved.high, dtype) ||
        !kit_all_representable(graft_patch_binary(patch, "Sub", moved.high, moved.low), dtype))
        return graft_decline(match, "the new limits overflow or underflow");

    graft_draft *fused = graft_patch_copy(patch, fq);
    kit_set_limits(patch, fused, fq, KIT_OUTPUT_LIMITS, moved);
    return graft_patch_replace_root(patch, graft_draft_output(fused, 0));
}

static const graft_rule *const rules[] = {
    GRAFT_RULE("Mul|Div|Add|Sub(fq=FakeQuantize(_, _, _, _, _), _:const)", into_output_limits),
    GRAFT_RULE("Sub(_:const, fq=FakeQuantize(_, _, _, _, _))", into_output_limits),
    NULL,
};

GRAFT_PASS_PLUGIN("quantize-mul-fuse", .summary = "Fuses a Mul or Add into the FakeQuantize before it",
                  .promise = GRAFT_PROMISE_ROUNDING, .rules = rules,
                  .run_before = GRAFT_NAMES("fake-quantize-fold", "fake-quantize-decompose", "lpt-add"))
