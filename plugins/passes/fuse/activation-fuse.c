/* The activations that one line spells out, each where the opset has it, for floats of at most 32 bits:
 *
 *   log(exp(x) + 1)        Softplus        x * sigmoid(alpha * x)            Swish
 *   x / (|x| + 1)          Softsign        max(x, alpha * x), 0 < alpha < 1  LeakyRelu
 *   x * tanh(softplus(x))  Mish            x > 0 ? x : alpha * x             LeakyRelu
 */
#include "activation.h"

#include <math.h>

static graft_outcome become(graft_match *match, graft_patch *patch)
{
    return replace_by_activation(match, patch,
                                 KIT_DRAFT(patch, graft_match_data(match), graft_match_value(match, "x")));
}

static graft_outcome with_alpha(graft_match *match, graft_patch *patch, double above, double below)
{
    const graft_value *x = graft_match_value(match, "x");
    double alpha = kit_single_number(graft_match_value(match, "alpha"), x);
    if (!(alpha > above && alpha < below))
        return graft_decline(match, "the factor is not one number between %g and %g", above, below);
    graft_draft *draft = KIT_DRAFT(patch, graft_match_data(match), x);
    graft_draft_set_float(draft, "alpha", alpha);
    return replace_by_activation(match, patch, draft);
}

static graft_outcome become_swish(graft_match *match, graft_patch *patch)
{
    return graft_match_value(match, "alpha") ? with_alpha(match, patch, -INFINITY, INFINITY) : become(match, patch);
}

static graft_outcome with_any_alpha(graft_match *match, graft_patch *patch)
{
    return with_alpha(match, patch, -INFINITY, INFINITY);
}

static graft_outcome with_small_alpha(graft_match *match, graft_patch *patch)
{
    return with_alpha(match, patch, 0, 1);
}

#define RULE(op, pattern_, rewrite_)                                                                                   \
    (&(const graft_rule){                                                                                              \
        .size = sizeof(graft_rule), .name = (op), .pattern = (pattern_), .rewrite = (rewrite_), .data = (op)})

static const graft_rule *const rules[] = {
    RULE("Softplus", "Log(Add(Exp(x), 1))", become),
    RULE("Softsign", "Div(x, Add(Abs(x), 1))", become),
    RULE("Mish", "Mul(x, Tanh(Softplus(x)))", become),
    RULE("Swish", "Mul(x, Sigmoid(x)) | Mul(x, Sigmoid(Mul(x, alpha:const)))", become_swish),
    RULE("LeakyRelu", "Max(x, Mul(x, alpha:const))", with_small_alpha),
    RULE("LeakyRelu",
         "Where(Greater|GreaterOrEqual(x, 0), x, Mul(x, alpha:const)) | "
         "Where(Less|LessOrEqual(x, 0), Mul(x, alpha:const), x)",
         with_any_alpha),
    NULL,
};

GRAFT_PASS_PLUGIN("activation-fuse", .summary = "Recognises Softplus, Softsign, Mish, Swish and LeakyRelu",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_HEEDS_TARGET, .rules = rules)
