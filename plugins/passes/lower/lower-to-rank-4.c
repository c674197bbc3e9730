/* f(a, b) = Reshape(f(a', b'), shape), where f is elementwise, and a' and b' have axes of 1 put before them to make
 * four. So no operand is a scalar either. Needs a fixed shape of at most four axes. */
#include "elementwise.h"

enum { RANK = 4 };

static graft_outcome add_axes(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    const graft_value *result = graft_node_output(node, 0);
    KIT_DECLINE_ON(match, check_fixed_elementwise(node));
    if (graft_value_rank(result) > RANK)
        return graft_decline(match, "it has more than four axes");
    graft_draft *copy = graft_patch_copy(patch, node);
    int64_t extents[RANK];
    bool adds = false;
    for (int i = 0; i < count_broadcast_inputs(node); i++) {
        const graft_value *input = graft_node_input(node, i);
        if (!input || graft_value_rank(input) == RANK)
            continue;
        if (!graft_dim_is_static(graft_value_count(input)))
            return graft_decline(match, "the shape of an operand is not fixed");
        adds = true;
        graft_draft_set_input(copy, i, kit_reshape(patch, input, shape_of_rank(input, RANK, extents)));
    }
    if (!adds)
        return graft_decline(match, "its operands have four axes already");
    graft_ints shape = shape_of_rank(result, graft_value_rank(result), extents);
    return graft_patch_replace_root(patch, kit_reshape(patch, graft_draft_output(copy, 0), shape));
}

GRAFT_PASS_PLUGIN("lower-to-rank-4",
                  .summary = "Gives the operands of an elementwise op four axes, so that none is a scalar",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_LOWERS | GRAFT_PASS_JOINS_LAST,
                  .rules = GRAFT_RULES(GRAFT_RULE("*(_, ...)", add_axes)))
