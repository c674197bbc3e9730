#include "private.h"

#include <graft/attr.h>
#include <graft/kit/constants.h>
#include <graft/kit/shapes.h>

/* The fixed extent that an input declares for this symbol, or else the dim itself. */
static graft_dim as_declared(const graft_model *model, graft_dim dim)
{
    const graft_graph *graph = graft_model_graph(model);
    for (int i = 0; i < graft_graph_input_count(graph); i++) {
        const graft_value *input = graft_graph_input(graph, i);
        const graft_type *declared = graft_value_declared_type(input);
        for (int axis = 0; axis < graft_type_rank(declared); axis++)
            if (graft_dim_is_static(graft_type_dims(declared)[axis]) &&
                graft_dim_equal(graft_value_dim(input, axis), dim))
                return graft_type_dims(declared)[axis];
    }
    return dim;
}

static bool fits_within(const graft_value *c, const graft_value *x, bool takes_declared)
{
    int rank = graft_value_rank(c);
    if (!c || rank == 0)
        return true;
    if (rank == GRAFT_UNKNOWN_RANK || rank > graft_value_rank(x))
        return false;
    for (int axis = -rank; axis < 0; axis++) {
        graft_dim extent = graft_value_dim(c, axis), own = graft_value_dim(x, axis);
        if (graft_dim_is(extent, 1) || graft_dim_equal(extent, own))
            continue;
        if (!takes_declared || !graft_dim_equal(extent, as_declared(graft_graph_model(graft_value_graph(x)), own)))
            return false;
    }
    return true;
}

bool kit_fits(const graft_value *c, const graft_value *x)
{
    return fits_within(c, x, false);
}

bool kit_private_fits_channels(const graft_value *c, const graft_value *x)
{
    return kit_fits(c, x) || (!kit_all_same(c) && fits_within(c, x, true));
}

int kit_varying_axis(const graft_value *c, int rank)
{
    int own_rank = graft_value_rank(c);
    if (own_rank == 0)
        return KIT_NO_AXIS;
    if (own_rank == GRAFT_UNKNOWN_RANK || own_rank > rank)
        return KIT_SEVERAL_AXES;
    int found = KIT_NO_AXIS;
    for (int axis = 0; axis < own_rank; axis++) {
        if (graft_dim_is(graft_value_dim(c, axis), 1))
            continue;
        if (found != KIT_NO_AXIS)
            return KIT_SEVERAL_AXES;
        found = rank - own_rank + axis;
    }
    return found;
}

bool kit_same_shape(const graft_value *a, const graft_value *b)
{
    return graft_value_rank(b) >= 0 && kit_has_shape(a, graft_value_rank(b), graft_type_dims(graft_value_type(b)));
}

bool kit_has_shape(const graft_value *value, int rank, const graft_dim *dims)
{
    bool same = graft_value_rank(value) == rank;
    for (int axis = 0; same && axis < rank; axis++)
        same = graft_dim_equal(graft_value_dim(value, axis), dims[axis]);
    return same;
}

bool kit_reshape_target(const graft_value *x, int rank, const graft_dim *dims, int free_axis, int64_t *target)
{
    int inferred = KIT_NO_AXIS;
    bool others_may_be_zero = false;
    for (int axis = 0; axis < rank; axis++) {
        if (dims[axis].size > 0) {
            target[axis] = dims[axis].size;
        } else if (graft_dim_equal(dims[axis], graft_value_dim(x, axis))) {
            target[axis] = 0;
            others_may_be_zero |= !graft_dim_at_most(graft_dim_of(1), dims[axis]);
        } else if (inferred == KIT_NO_AXIS) {
            target[axis] = -1;
            inferred = axis;
        } else {
            return false;
        }
    }
    return inferred == KIT_NO_AXIS || inferred == free_axis || !others_may_be_zero;
}

int kit_reshape_free_axis(const graft_node *reshape)
{
    /* With allowzero, ONNX Runtime does work out a -1 beside a 0. */
    if (!graft_node_is(reshape, "Reshape") || graft_node_int(reshape, "allowzero"))
        return KIT_NO_AXIS;
    const graft_value *shape = graft_node_input(reshape, 1);
    for (int axis = 0; axis < graft_value_rank(graft_node_output(reshape, 0)); axis++)
        if (graft_dim_is(graft_value_item(shape, axis), -1))
            return axis;
    return KIT_NO_AXIS;
}
