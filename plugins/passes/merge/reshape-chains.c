/* A chain of Reshape, Flatten, Squeeze and Unsqueeze is one of them, or nothing.
 * A 0 in a shape copies from the node's own input, and a dynamic extent may be 0, so the shape is worked out anew. */
#include "rearrange.h"

/* A longer step may be possible where a shorter one is not. */
enum { LOOK_BACK = 4 };

/* With allowzero, ONNX Runtime works out a -1 beside a 0 from those extents of the input that are not 0. */
static bool may_infer_beside_zero(const graft_value *shape)
{
    graft_dim count = graft_value_count(shape);
    bool may_infer = false;
    int open = 0;
    for (int axis = 0; axis < count.size; axis++) {
        graft_dim entry = graft_value_item(shape, axis);
        may_infer |= !graft_dim_at_most(graft_dim_of(0), entry);
        open += !graft_dim_at_most(graft_dim_of(1), entry);
    }
    return !graft_dim_is_static(count) || (may_infer && open > 1);
}

/* Whether the Reshape's operand says the same when it is applied to `x`. */
static bool shape_carries_over(const graft_node *reshape, const graft_value *x)
{
    const graft_value *shape = graft_node_input(reshape, 1);
    graft_dim count = graft_value_count(shape);
    if (graft_node_int(reshape, "allowzero"))
        return !may_infer_beside_zero(shape);
    for (int axis = 0; axis < count.size; axis++) {
        graft_dim entry = graft_value_item(shape, axis);
        if (!graft_dim_differ(entry, graft_dim_of(0)) &&
            !graft_dim_equal(graft_value_dim(x, axis), graft_value_dim(graft_node_input(reshape, 0), axis)))
            return false;
    }
    return graft_dim_is_static(count);
}

static const graft_value *in_one_step(graft_patch *patch, const graft_node *last, const graft_value *x)
{
    const graft_value *y = reshape_like(patch, x, graft_node_output(last, 0));
    if (y || !graft_node_is(last, "Reshape") || !shape_carries_over(last, x))
        return y;
    graft_draft *copy = graft_patch_copy(patch, last);
    graft_draft_set_input(copy, 0, x);
    return graft_draft_output(copy, 0);
}

static graft_outcome merge(graft_match *match, graft_patch *patch)
{
    const graft_node *last = graft_match_root(match);
    const graft_node *first = graft_value_producer(graft_node_input(last, 0));
    for (int i = 0; i < LOOK_BACK && graft_node_is(first, KIT_RESHAPE_OPS); i++) {
        const graft_value *x = graft_node_input(first, 0), *y = in_one_step(patch, last, x);
        if (y)
            return graft_patch_replace_root(patch, y);
        first = graft_value_producer(x);
    }
    return graft_decline(match, "no one node gives %s", graft_type_text(graft_value_type(graft_node_output(last, 0))));
}

GRAFT_PASS_PLUGIN("reshape-chains", .summary = "Merges chains of Reshape, Flatten, Squeeze and Unsqueeze",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE(KIT_RESHAPE_OPS "(" KIT_RESHAPE_OPS "(_, ...):shared, ...)", merge)))
