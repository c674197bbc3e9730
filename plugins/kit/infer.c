#include "plugins/ops/common/op.h"

#include <inttypes.h>
#include <string.h>

const graft_value *call_input(const graft_call *call, int input)
{
    return graft_node_input(graft_call_node(call), input);
}

void set_shape_like(graft_call *call, int output, graft_dtype dtype, const graft_value *value)
{
    graft_call_set_shape(call, output, dtype, graft_value_rank(value), graft_type_dims(graft_value_type(value)));
}

void infer_like_input(graft_call *call)
{
    set_shape_like(call, 0, GRAFT_UNTYPED, call_input(call, 0));
}

void infer_broadcast(graft_call *call)
{
    int rank;
    graft_dim dims[GRAFT_MAX_RANK];
    if (broadcast_inputs(call, &rank, dims))
        graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank, dims);
}

bool broadcast_inputs(graft_call *call, int *rank, graft_dim *dims)
{
    *rank = 0;
    if (!call_input(call, 0))
        graft_call_fail(call, "it has no input");
    for (int i = 0; i < graft_node_input_count(graft_call_node(call)); i++) {
        const graft_type *type = graft_value_type(call_input(call, i));
        if (call_input(call, i))
            broadcast_dims(call, rank, dims, graft_type_rank(type), graft_type_dims(type));
    }
    return !graft_call_failed(call);
}

bool broadcast_dims(graft_call *call, int *rank, graft_dim *dims, int other_rank, const graft_dim *other)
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

int normalize_axis(graft_call *call, int64_t axis, int rank)
{
    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    graft_call_fail(call, "axis %" PRId64 " is out of range for rank %d", axis, rank);
    return -1;
}

bool mark_axes(graft_call *call, graft_ints axes, int rank, bool *marks)
{
    for (int axis = 0; axis < rank; axis++)
        marks[axis] = false;
    for (int64_t i = 0; i < axes.count; i++) {
        int axis = normalize_axis(call, axes.items[i], rank);
        if (axis < 0)
            return false;
        if (marks[axis]) {
            graft_call_fail(call, "axis %d is named twice", axis);
            return false;
        }
        marks[axis] = true;
    }
    return true;
}

const graft_tensor *input_tensor(const graft_call *call, int input)
{
    return graft_value_known(call_input(call, input));
}

graft_ints input_shape(const graft_call *call, int input)
{
    return graft_tensor_shape(input_tensor(call, input));
}

int64_t shape_product(graft_ints shape, int64_t from, int64_t to)
{
    /* The extents beside a 0 may be huge, so wrap rather than overflow. */
    uint64_t product = 1;
    for (int64_t axis = from; axis < to; axis++)
        product *= (uint64_t)shape.items[axis];
    return (int64_t)product;
}

graft_dtype wide_dtype(graft_dtype dtype)
{
    if (graft_dtype_is_float(dtype))
        return GRAFT_FLOAT64;
    if (dtype == GRAFT_BOOL || (graft_dtype_is_integer(dtype) && dtype != GRAFT_UINT64))
        return GRAFT_INT64;
    return dtype;
}

int64_t range_count(const graft_call *call)
{
    int64_t first, count;
    graft_call_range(call, &first, &count);
    return count;
}
