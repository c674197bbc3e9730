/* Flatten, Squeeze, Unsqueeze and Identity = Reshape(x, the result's shape).
 * Needs a shape that a constant can say: fixed extents, those that stay on their axis, and one more beside fixed ones.
 */
#include <graft/kit/pass.h>

static graft_outcome reshape(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x"), *y = graft_match_value(match, "");
    int rank = graft_value_rank(y);
    int64_t target[GRAFT_MAX_RANK];
    if (rank < 0 || !kit_reshape_target(x, rank, graft_type_dims(graft_value_type(y)), KIT_NO_AXIS, target))
        return graft_decline(match, "no constant gives %s", graft_type_text(graft_value_type(y)));
    graft_draft *draft = KIT_DRAFT(patch, "Reshape", x, graft_patch_ints(patch, (graft_ints){target, rank}));
    return graft_patch_replace_root(patch, graft_draft_output(draft, 0));
}

GRAFT_PASS_PLUGIN("lower-to-reshape", .summary = "Writes Flatten, Squeeze, Unsqueeze and Identity as Reshape",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_LOWERS | GRAFT_PASS_JOINS_LAST,
                  .rules = GRAFT_RULES(GRAFT_RULE("Flatten|Squeeze|Unsqueeze|Identity(x)", reshape)))
