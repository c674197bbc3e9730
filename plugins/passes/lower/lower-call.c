/* The call of one of the model's own functions becomes the function's nodes, even if a pass has outlined them.
 * Needs a call that graft understands, of at most MOST_NODES nodes. dead-code removes the function. */
#include <graft/kit/pass.h>

enum { MOST_NODES = 20000 };

static graft_outcome inline_call(graft_match *match, graft_patch *patch)
{
    const graft_node *call = graft_match_root(match);
    if (!graft_node_function(call))
        return graft_decline(match, "it calls no function of the model");
    if (kit_count_inlined_nodes(graft_node_function(call), MOST_NODES) > MOST_NODES)
        return graft_decline(match, "its function has too many nodes");
    return kit_inline_call(match, patch, call);
}

GRAFT_PASS_PLUGIN("lower-call", .summary = "Replaces the call of a function by its nodes",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_LOWERS | GRAFT_PASS_JOINS_LAST,
                  .rules = GRAFT_RULES(GRAFT_RULE("*(...)", inline_call)))
