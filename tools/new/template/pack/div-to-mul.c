/* x / c = x * (1 / c), for a constant c. The reciprocal is computed in double and rounded once. */
#include "passes.h"

static graft_outcome multiply(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x");
    const graft_value *divisor = graft_match_value(match, "divisor");
    if (!graft_dtype_is_float(graft_value_dtype(x)))
        return graft_decline(match, "x is not a float");
    if (!kit_all_normal(divisor))
        return graft_decline(match, "a divisor is zero, subnormal or not finite");
    const graft_value *factor = graft_patch_unary(patch, "Reciprocal", kit_widen(patch, divisor));
    if (!kit_all_representable(factor, graft_value_dtype(x)))
        return graft_decline(match, "a reciprocal is too small for the type");

    return graft_patch_replace_root(patch, graft_patch_binary(patch, "Mul", x, kit_round_like(patch, factor, x)));
}

const graft_pass div_to_mul = {
    .size = sizeof(graft_pass),
    .name = "my-pass-div-to-mul",
    .summary = "Multiplies where a model divides by a constant",
    .promise = GRAFT_PROMISE_ROUNDING,
    .rules = GRAFT_RULES(GRAFT_RULE("Div(x, divisor:const)", multiply)),
    .run_after = GRAFT_NAMES("constant-folding"),
};
