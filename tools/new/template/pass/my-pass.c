/* a + (-b) = a - b. The header graft/match.h describes patterns, graft/patch.h what a rewrite can build, and the folder
 * graft/kit/ the helpers. */
#include <graft/kit/pass.h>

static graft_outcome subtract(graft_match *match, graft_patch *patch)
{
    const graft_value *a = graft_match_value(match, "a");
    const graft_value *b = graft_match_value(match, "b");
    if (kit_has_constant_inputs(graft_match_node(match, "neg")))
        return graft_decline(match, "the Neg of a constant is better folded");

    return graft_patch_replace_root(patch, graft_patch_binary(patch, "Sub", a, b));
}

GRAFT_PASS_PLUGIN("my-pass", .summary = "Turns the Add of a Neg into a Sub",
                  .promise = GRAFT_PROMISE_EXACT, /* or _ROUNDING, _REQUANTIZES, _CHANGES_MODEL */
                  .rules = GRAFT_RULES(GRAFT_RULE("Add(a, neg=Neg(b))", subtract)),
                  .run_after = GRAFT_NAMES("constant-folding"), .run_before = GRAFT_NAMES("common-subexpressions"))
