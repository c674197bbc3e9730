/* Clip(x + 3, 0, 6) / 6 = HardSigmoid<1/6, 1/2>(x), and Clip(x * alpha + beta, 0, 1) = HardSigmoid<alpha, beta>(x).
 * x times the former is HardSwish(x) from opset 14 on, in one step, since a target may refuse the HardSigmoid between.
 * Needs floats of at most 32 bits. */
#include "activation.h"

#include <math.h>

#define SIXTH_OF(y) "Div(" y ", 6) | Mul(" y ", ~0.16666667)"
#define RAMP "clip=Clip(Add(x, 3))"
#define LINE "clip=Clip(Add(Mul(x, alpha:const), beta:const))"
#define GATED_RAMP SIXTH_OF("Mul(x, " RAMP ")") " | Mul(" SIXTH_OF("x") ", " RAMP ") | Mul(x, " SIXTH_OF(RAMP) ")"

static bool clips_to(graft_match *match, double highest)
{
    const graft_node *clip = graft_match_node(match, "clip");
    return graft_node_has(clip, "min") && graft_node_has(clip, "max") && graft_node_float(clip, "min") == 0 &&
           graft_node_float(clip, "max") == highest;
}

static graft_draft *hard_sigmoid(graft_match *match, graft_patch *patch, double alpha, double beta)
{
    graft_draft *draft = KIT_DRAFT(patch, "HardSigmoid", graft_match_value(match, "x"));
    graft_draft_set_float(draft, "alpha", alpha);
    graft_draft_set_float(draft, "beta", beta);
    return draft;
}

static graft_outcome scaled_ramp(graft_match *match, graft_patch *patch)
{
    if (!clips_to(match, 6))
        return graft_decline(match, "it does not clip to 0 and 6");
    return replace_by_activation(match, patch, hard_sigmoid(match, patch, 1.0 / 6, 0.5));
}

static graft_outcome clipped_line(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x");
    double alpha = kit_single_number(graft_match_value(match, "alpha"), x);
    double beta = kit_single_number(graft_match_value(match, "beta"), x);
    if (!clips_to(match, 1))
        return graft_decline(match, "it does not clip to 0 and 1");
    if (!isfinite(alpha) || !isfinite(beta))
        return graft_decline(match, "the slope or the offset is not one number");
    return replace_by_activation(match, patch, hard_sigmoid(match, patch, alpha, beta));
}

static graft_outcome hard_swish(graft_match *match, graft_patch *patch)
{
    return replace_by_activation(match, patch, KIT_DRAFT(patch, "HardSwish", graft_match_value(match, "x")));
}

static graft_outcome gated_by_ramp(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x");
    if (!clips_to(match, 6))
        return graft_decline(match, "it does not clip to 0 and 6");
    if (graft_value_dtype(x) != GRAFT_FLOAT32 && graft_value_dtype(x) != GRAFT_FLOAT16)
        return graft_decline(match, "the data is neither float nor float16");
    if (graft_patch_has_op(patch, "HardSwish"))
        return hard_swish(match, patch);
    const graft_value *gate = graft_draft_output(hard_sigmoid(match, patch, 1.0 / 6, 0.5), 0);
    return replace_by_activation(match, patch, KIT_DRAFT(patch, "Mul", x, gate));
}

static graft_outcome gated_by_hard_sigmoid(graft_match *match, graft_patch *patch)
{
    const graft_node *gate = graft_match_node(match, "gate");
    double tolerance = fmax(1e-5, graft_dtype_epsilon(graft_value_dtype(graft_match_value(match, "x"))));
    if (!(fabs(6 * graft_node_float(gate, "alpha") - 1) <= tolerance) || graft_node_float(gate, "beta") != 0.5)
        return graft_decline(match, "alpha and beta are not 1/6 and 1/2");
    return hard_swish(match, patch);
}

GRAFT_PASS_PLUGIN("hard-swish-fuse", .summary = "Recognises HardSigmoid and HardSwish",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE(SIXTH_OF(RAMP), scaled_ramp), GRAFT_RULE(LINE, clipped_line),
                                       GRAFT_RULE(GATED_RAMP, gated_by_ramp),

                                       GRAFT_RULE("Mul(x, gate=HardSigmoid(x))", gated_by_hard_sigmoid)))
