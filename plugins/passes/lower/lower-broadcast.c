/* f(a, b) = f(Expand(a, shape), Expand(b, shape)), where f is elementwise and `shape` is that of its result.
 * Needs a fixed shape. A constant is expanded at once. */
#include "elementwise.h"

static graft_outcome expand_operands(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    const graft_value *result = graft_node_output(node, 0);
    KIT_DECLINE_ON(match, check_fixed_elementwise(node));
    int64_t extents[GRAFT_MAX_RANK];
    graft_ints shape = shape_of_rank(result, graft_value_rank(result), extents);
    graft_draft *copy = graft_patch_copy(patch, node);
    bool broadcasts = false;
    for (int i = 0; i < count_broadcast_inputs(node); i++) {
        const graft_value *input = graft_node_input(node, i);
        if (!input || kit_same_shape(input, result))
            continue;
        broadcasts = true;
        graft_draft_set_input(copy, i, graft_patch_binary(patch, "Expand", input, graft_patch_ints(patch, shape)));
    }
    if (!broadcasts)
        return graft_decline(match, "it does not broadcast");
    return graft_patch_replace_root(patch, graft_draft_output(copy, 0));
}

GRAFT_PASS_PLUGIN("lower-broadcast", .summary = "Expands the operands of an elementwise op to the shape of its result",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_LOWERS | GRAFT_PASS_JOINS_LAST,
                  .rules = GRAFT_RULES(GRAFT_RULE("*(_, _, ...)", expand_operands)))
