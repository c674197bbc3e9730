#include "reshape.h"

#include "extents.h"

bool reshape_target(const graft_value *x, int rank, const graft_dim *dims, int free_axis, int64_t *target)
{
    int inferred = NO_AXIS;
    bool others_may_be_zero = false;
    for (int axis = 0; axis < rank; axis++) {
        if (dims[axis].size > 0) {
            target[axis] = dims[axis].size;
        } else if (graft_dim_equal(dims[axis], graft_value_dim(x, axis))) {
            target[axis] = 0;
            others_may_be_zero |= !graft_dim_at_most(graft_dim_of(1), dims[axis]);
        } else if (inferred == NO_AXIS) {
            target[axis] = -1;
            inferred = axis;
        } else {
            return false;
        }
    }
    return inferred == NO_AXIS || inferred == free_axis || !others_may_be_zero;
}

int reshape_free_axis(const graft_node *reshape)
{
    /* With allowzero, ONNX Runtime does work out a -1 beside a 0. */
    if (!graft_node_is(reshape, "Reshape") || graft_node_int(reshape, "allowzero"))
        return NO_AXIS;
    const graft_value *shape = graft_node_input(reshape, 1);
    for (int axis = 0; axis < graft_value_rank(graft_node_output(reshape, 0)); axis++)
        if (graft_dim_is(graft_value_item(shape, axis), -1))
            return axis;
    return NO_AXIS;
}

const graft_value *squeeze(graft_patch *patch, const graft_value *value, int64_t axis)
{
    return over_axes(patch, "Squeeze", value, INT_LIST(axis));
}

const graft_value *unsqueeze(graft_patch *patch, const graft_value *value, int64_t axis)
{
    return over_axes(patch, "Unsqueeze", value, INT_LIST(axis));
}
