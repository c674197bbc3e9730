/* a + (-b) = a - b. */
#include "passes.h"

static graft_outcome subtract(graft_match *match, graft_patch *patch)
{
    const graft_value *a = graft_match_value(match, "a");
    const graft_value *b = graft_match_value(match, "b");
    if (kit_has_constant_inputs(graft_match_node(match, "neg")))
        return graft_decline(match, "the Neg of a constant is better folded");

    return graft_patch_replace_root(patch, graft_patch_binary(patch, "Sub", a, b));
}

const graft_pass add_neg = {
    .size = sizeof(graft_pass),
    .name = "my-pass-add-neg",
    .summary = "Turns the Add of a Neg into a Sub",
    .promise = GRAFT_PROMISE_EXACT,
    .rules = GRAFT_RULES(GRAFT_RULE("Add(a, neg=Neg(b))", subtract)),
    .run_after = GRAFT_NAMES("constant-folding"),
};
