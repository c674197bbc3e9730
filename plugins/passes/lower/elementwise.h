/* What the lowerings of any elementwise op share. */
#ifndef PASSES_LOWER_ELEMENTWISE_H
#define PASSES_LOWER_ELEMENTWISE_H

#include <graft/kit/pass.h>

/* Refuses a node unless it is elementwise, and has one result, whose shape is fixed and not empty. */
static inline kit_refusal check_fixed_elementwise(const graft_node *node)
{
    if (!graft_node_has_trait(node, GRAFT_OP_ELEMENTWISE) || graft_node_output_count(node) != 1 ||
        graft_node_has_trait(node, GRAFT_OP_QUANTIZATION))
        return "it is not elementwise";
    graft_dim count = graft_value_count(graft_node_output(node, 0));
    return graft_dim_is_static(count) && count.size > 0 ? NULL : "its shape is not fixed, or is empty";
}

/* How many of the node's first inputs meet by broadcasting. The bounds of a Clip and the like do not. */
static inline int count_broadcast_inputs(const graft_node *node)
{
    return graft_node_is(node, "Clip|CastLike") ? 1 : graft_node_input_count(node);
}

/* Fills `extents` with the value's fixed shape, after as many axes of 1 as make it this long. */
static inline graft_ints shape_of_rank(const graft_value *value, int rank, int64_t *extents)
{
    for (int axis = -rank; axis < 0; axis++)
        extents[rank + axis] = -axis <= graft_value_rank(value) ? graft_value_dim(value, axis).size : 1;
    return (graft_ints){extents, rank};
}

#endif
