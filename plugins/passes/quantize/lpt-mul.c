/* Moves the scales of a Mul's operands to after it:
 *   s1 * (x1 - z1) * s2 * (x2 - z2)  =  s1 * s2 * ((x1 - z1) * (x2 - z2))
 * One operand may be any float, if nothing else reads the other. An activation that is broadcast counts as such, and
 * keeps its scale. Needs no ties in what reads the product. */
#include "lpt-product.h"

static graft_outcome move_scales(graft_match *match, graft_patch *patch)
{
    kit_dequantization factors[2];
    KIT_DECLINE_ON(match, lpt_read_factors(match, patch, factors));
    for (int index = 0; index < 2; index++) {
        if (factors[index].data != factors[index].value)
            continue;
        if (kit_fold_cast(patch, factors[index].value))
            return graft_decline(match, "a constant factor is for lpt-linear");
        /* As in x * Sigmoid(x), which runtimes fuse. */
        if (graft_value_use_count(factors[1 - index].value) > 1)
            return graft_decline(match, "another reader needs the only dequantized input");
    }
    const graft_value *scale = graft_patch_binary(patch, "Mul", factors[0].scale, factors[1].scale);
    return lpt_replace_product(match, patch, factors, scale, NULL);
}

GRAFT_PASS_PLUGIN("lpt-mul", .summary = "Moves dequantization from before a Mul to after it",
                  .promise = GRAFT_PROMISE_REQUANTIZES, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Mul(...)", move_scales)))
