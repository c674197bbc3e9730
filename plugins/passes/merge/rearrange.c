#include "rearrange.h"

const graft_value *reshape_like(graft_patch *patch, const graft_value *x, const graft_value *like)
{
    return kit_reshape_as(patch, x, graft_value_rank(like), graft_type_dims(graft_value_type(like)),
                          kit_reshape_free_axis(graft_value_producer(like)));
}

kit_permutation inverse_of(const kit_permutation *order)
{
    kit_permutation inverse = {.rank = order->rank};
    for (int axis = 0; axis < order->rank; axis++)
        inverse.from[order->from[axis]] = axis;
    return inverse;
}

kit_permutation composed(const kit_permutation *first, const kit_permutation *second)
{
    kit_permutation both = {.rank = second->rank};
    for (int axis = 0; axis < second->rank; axis++)
        both.from[axis] = first->from[second->from[axis]];
    return both;
}
