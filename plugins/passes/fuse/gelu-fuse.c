/* x * (1 + erf(x / sqrt(2))) / 2 = Gelu(x), and
 * x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2 = Gelu<approximate="tanh">(x), in any order of the factors.
 * Needs opset 20, and floats of at most 32 bits. */
#include "activation.h"

#define HALF_OF(y) "Mul(" y ", 0.5) | Div(" y ", 2)"
#define GATED(curve)                                                                                                   \
    HALF_OF("Mul(x, Add(" curve ", 1))")                                                                               \
    " | Mul(" HALF_OF("x") ", Add(" curve ", 1)) | Mul(x, " HALF_OF("Add(" curve ", 1)") ")"

#define ERF "Erf(Div(x, ~1.41421356) | Mul(x, ~0.70710678))"
#define CUBIC "Tanh(Mul(Add(x, Mul(Pow(x, 3) | Mul(Mul(x, x), x), ~0.044715)), ~0.79788456))"
#define FACTORED "Tanh(Mul(Mul(x, ~0.79788456), Add(Mul(Mul(x, ~0.044715), x) | Mul(Mul(x, x), ~0.044715), 1)))"

static graft_outcome exact(graft_match *match, graft_patch *patch)
{
    return replace_by_activation(match, patch, KIT_DRAFT(patch, "Gelu", graft_match_value(match, "x")));
}

static graft_outcome approximate(graft_match *match, graft_patch *patch)
{
    graft_draft *gelu = KIT_DRAFT(patch, "Gelu", graft_match_value(match, "x"));
    graft_draft_set_string(gelu, "approximate", "tanh");
    return replace_by_activation(match, patch, gelu);
}

GRAFT_PASS_PLUGIN("gelu-fuse", .summary = "Recognises Gelu, with erf or with tanh", .promise = GRAFT_PROMISE_ROUNDING,
                  .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE(GATED(ERF), exact), GRAFT_RULE(GATED(CUBIC), approximate),
                                       GRAFT_RULE(GATED(FACTORED), approximate)))
