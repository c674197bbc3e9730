#include "broadcast.h"

#include "elements.h"
#include "extents.h"
#include "values.h"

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

bool fits(const graft_value *c, const graft_value *x)
{
    return fits_within(c, x, false);
}

bool fits_channels(const graft_value *c, const graft_value *x)
{
    return fits(c, x) || (!all_same(c) && fits_within(c, x, true));
}

int varying_axis(const graft_value *c, int rank)
{
    int own_rank = graft_value_rank(c);
    if (own_rank == 0)
        return NO_AXIS;
    if (own_rank == GRAFT_UNKNOWN_RANK || own_rank > rank)
        return SEVERAL_AXES;
    int found = NO_AXIS;
    for (int axis = 0; axis < own_rank; axis++) {
        if (graft_dim_is(graft_value_dim(c, axis), 1))
            continue;
        if (found != NO_AXIS)
            return SEVERAL_AXES;
        found = rank - own_rank + axis;
    }
    return found;
}

const graft_value *align_at(graft_patch *patch, const graft_value *c, int axis, int rank)
{
    int own_rank = graft_value_rank(c);
    if (!c || own_rank == 0 || axis + own_rank >= rank)
        return c;

    int64_t axes[GRAFT_MAX_RANK];
    int count = 0;
    for (int added = own_rank; added < rank - axis && count < GRAFT_MAX_RANK; added++)
        axes[count++] = added;
    return over_axes(patch, "Unsqueeze", c, (graft_ints){axes, count});
}

const graft_value *per_channel(graft_patch *patch, const graft_value *vector, int rank)
{
    return align_at(patch, vector, 1, rank);
}

const graft_value *as_vector(graft_patch *patch, const graft_value *c)
{
    graft_dim count = graft_value_count(c);
    int64_t extent = graft_dim_is_static(count) ? count.size : -1;
    return reshape_to(patch, c, (graft_ints){&extent, 1});
}

const graft_value *collapse_uniform(graft_patch *patch, const graft_value *c)
{
    return graft_value_rank(c) > 0 && all_same(c) ? graft_patch_scalar_like(patch, c, first_element(c)) : c;
}

bool same_shape(const graft_value *a, const graft_value *b)
{
    return graft_value_rank(b) >= 0 && has_extents(a, graft_value_rank(b), graft_type_dims(graft_value_type(b)));
}

bool has_extents(const graft_value *value, int rank, const graft_dim *dims)
{
    bool same = graft_value_rank(value) == rank;
    for (int axis = 0; same && axis < rank; axis++)
        same = graft_dim_equal(graft_value_dim(value, axis), dims[axis]);
    return same;
}
