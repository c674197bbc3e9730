/* A Transpose that moves only axes of extent 1 leaves the elements in order. As a Reshape it copies nothing. */
#include "rearrange.h"

static graft_outcome as_reshape(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x");
    kit_permutation order;
    if (!kit_read_permutation(graft_match_root(match), &order))
        return graft_decline(match, "the order of axes is not known");
    int64_t previous = -1;
    for (int axis = 0; axis < order.rank; axis++) {
        if (graft_dim_is(graft_value_dim(x, (int)order.from[axis]), 1))
            continue;
        if (order.from[axis] < previous)
            return graft_decline(match, "it reorders elements");
        previous = order.from[axis];
    }
    const graft_value *y = reshape_like(patch, x, graft_node_output(graft_match_root(match), 0));
    return y ? graft_patch_replace_root(patch, y) : graft_decline(match, "no constant shape says the result");
}

GRAFT_PASS_PLUGIN("transpose-as-reshape",
                  .summary = "Turns a Transpose that moves only axes of extent 1 into a Reshape",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Transpose(x)", as_reshape)),
                  .run_after = GRAFT_NAMES("transpose-chains", "transpose-cancel"))
