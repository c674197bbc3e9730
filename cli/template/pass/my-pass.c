/* a + (-b) = a - b. The header graft/match.h describes patterns, and graft/patch.h what a rewrite can build. */
#include <graft/plugin.h>

static graft_outcome subtract(graft_match *match, graft_patch *patch)
{
    const graft_value *a = graft_match_value(match, "a");
    const graft_value *b = graft_match_value(match, "b");
    if (graft_value_constant(b))
        return graft_decline(match, "the Neg of a constant is better folded");

    return graft_patch_replace_root(patch, graft_patch_binary(patch, "Sub", a, b));
}

GRAFT_PASS_PLUGIN("my-pass", .summary = "Turns the Add of a Neg into a Sub",
                  .promise = GRAFT_PROMISE_EXACT, /* or _ROUNDING, _REQUANTIZES, _CHANGES_MODEL */
                  .rules = GRAFT_RULES(GRAFT_RULE("Add(a, Neg(b))", subtract)),
                  .run_after = GRAFT_NAMES("constant-folding"), .run_before = GRAFT_NAMES("common-subexpressions"))
