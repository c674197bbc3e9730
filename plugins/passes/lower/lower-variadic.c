/* Sum, Mean, Max and Min of any number of operands, as a chain of ops with two: ((a + b) + c) + ...
 * Mean ends with a Mul by 1 / n, and needs 32 bits or more, since the sum could overflow in fewer. */
#include <graft/kit/pass.h>

static graft_outcome chain(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    int count = graft_node_input_count(node);
    const graft_value *result = graft_node_input(node, 0);
    bool adds = graft_node_is(node, "Sum|Mean"), is_mean = graft_node_is(node, "Mean") && count > 1;
    if (!adds && count == 2)
        return graft_decline(match, "it has two operands already");
    if (is_mean && graft_dtype_bits(graft_value_dtype(result)) < 32)
        return graft_decline(match, "the sum could overflow, or its type is not known");
    for (int i = 1; i < count; i++)
        result = graft_patch_binary(patch, adds ? "Add" : graft_node_op(node), result, graft_node_input(node, i));
    return graft_patch_replace_root(patch, is_mean ? kit_with_number(patch, "Mul", result, 1.0 / count) : result);
}

GRAFT_PASS_PLUGIN("lower-variadic", .summary = "Writes Sum, Mean, Max and Min as chains of ops with two operands",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_LOWERS | GRAFT_PASS_JOINS_LAST,
                  .rules = GRAFT_RULES(GRAFT_RULE("Sum|Mean|Max|Min(_, ...)", chain)))
