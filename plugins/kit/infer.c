#include <graft/kit/infer.h>

#include <inttypes.h>
#include <string.h>

const graft_value *kit_input(const graft_call *call, int input)
{
    return graft_node_input(graft_call_node(call), input);
}

int kit_input_rank(const graft_call *call, int input)
{
    return kit_input(call, input) ? graft_value_rank(kit_input(call, input)) : GRAFT_UNKNOWN_RANK;
}

graft_dim kit_input_dim(const graft_call *call, int input, int axis)
{
    return graft_value_dim(kit_input(call, input), axis);
}

int kit_copy_input_dims(const graft_call *call, int input, graft_dim *dims)
{
    int rank = kit_input_rank(call, input);
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = kit_input_dim(call, input, axis);
    return rank;
}

void kit_set_shape_like(graft_call *call, int output, graft_dtype dtype, const graft_value *value)
{
    graft_call_set_shape(call, output, dtype, graft_value_rank(value), graft_type_dims(graft_value_type(value)));
}

void kit_infer_like_input(graft_call *call)
{
    kit_set_shape_like(call, 0, GRAFT_UNTYPED, kit_input(call, 0));
}

void kit_infer_broadcast(graft_call *call)
{
    int rank;
    graft_dim dims[GRAFT_MAX_RANK];
    if (kit_broadcast_inputs(call, &rank, dims))
        graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank, dims);
}

bool kit_broadcast_inputs(graft_call *call, int *rank, graft_dim *dims)
{
    *rank = 0;
    if (!kit_input(call, 0))
        graft_call_fail(call, "it has no input");
    for (int i = 0; i < graft_node_input_count(graft_call_node(call)); i++) {
        const graft_type *type = graft_value_type(kit_input(call, i));
        if (kit_input(call, i))
            kit_broadcast_dims(call, rank, dims, graft_type_rank(type), graft_type_dims(type));
    }
    return !graft_call_failed(call);
}

bool kit_broadcast_dims(graft_call *call, int *rank, graft_dim *dims, int other_rank, const graft_dim *other)
{
    if (*rank < 0 || other_rank < 0) {
        *rank = GRAFT_UNKNOWN_RANK;
        return true;
    }
    if (other_rank > *rank) {
        int added = other_rank - *rank;
        memmove(dims + added, dims, *rank * sizeof *dims);
        for (int axis = 0; axis < added; axis++)
            dims[axis] = graft_dim_of(1);
        *rank = other_rank;
    }
    graft_dim *aligned = dims + *rank - other_rank;
    for (int axis = 0; axis < other_rank; axis++) {
        graft_dim a = aligned[axis], b = other[axis];
        if (graft_dim_is_static(a) && graft_dim_is_static(b) && a.size != b.size && a.size != 1 && b.size != 1) {
            graft_call_fail(call, "extents %" PRId64 " and %" PRId64 " do not broadcast", a.size, b.size);
            return false;
        }
        graft_call_require(call, GRAFT_DIMS_BROADCAST, a, b);
        aligned[axis] = graft_dim_broadcast(a, b);
    }
    return true;
}
