/* An If whose condition is known becomes the branch that it takes. */
#include <graft/kit/pass.h>

static graft_outcome take_branch(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    const graft_tensor *condition = graft_value_known(graft_match_value(match, "condition"));
    if (graft_tensor_count(condition) != 1)
        return graft_decline(match, "the condition is not known");
    const graft_graph *branch =
        graft_attr_graph(graft_node_attr(node, graft_tensor_int(condition, 0) ? "then_branch" : "else_branch"), 0);
    const graft_value **results = graft_match_scratch(match, graft_graph_output_count(branch), sizeof(void *));
    graft_patch_inline(patch, node, branch, NULL, results);
    return kit_replace_outputs(patch, node, results);
}

GRAFT_PASS_PLUGIN("constant-if", .summary = "Replaces an If by the branch that it always takes",
                  .promise = GRAFT_PROMISE_EXACT, .rules = GRAFT_RULES(GRAFT_RULE("If(condition)", take_branch)))
