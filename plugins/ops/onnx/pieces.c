#include "plugins/ops/onnx/pieces.h"

enum { PIECE_WORK = 256 }; /* for making a tensor, however small */

static void release(void *tensor)
{
    graft_tensor_release(tensor);
}

GPtrArray *tensor_list_new(void)
{
    return g_ptr_array_new_with_free_func(release);
}

static void read_run(graft_call *call, const graft_tensor *tensor, int64_t first, int64_t count, void *target)
{
    if (count > 0 && !graft_tensor_read(tensor, first, count, graft_tensor_dtype(tensor), target))
        graft_call_fail(call, "an input cannot be read");
}

static graft_tensor *cut(graft_call *call, const graft_tensor *whole, int axis, int64_t start, int64_t length,
                         bool keep_axis)
{
    graft_ints shape = graft_tensor_shape(whole);
    graft_dtype dtype = graft_tensor_dtype(whole);
    int64_t extents[GRAFT_MAX_RANK], rank = 0;
    for (int i = 0; i < shape.count; i++)
        if (i != axis || keep_axis)
            extents[rank++] = i == axis ? length : shape.items[i];
    int64_t count = kit_shape_product((graft_ints){extents, rank}, 0, rank);
    int64_t inner = kit_shape_product(shape, axis + 1, shape.count);

    size_t size = graft_dtype_size(dtype);
    graft_call_charge(call, PIECE_WORK);
    char *elements = graft_call_scratch(call, count, size);
    for (int64_t done = 0, row = start; elements && done < count; done += length * inner, row += shape.items[axis])
        read_run(call, whole, row * inner, length * inner, elements + done * size);
    if (graft_call_failed(call))
        return NULL;
    graft_tensor *piece = graft_tensor_new(dtype, (graft_ints){extents, rank}, dtype, elements);
    if (!piece)
        graft_call_fail(call, "out of memory");
    return piece;
}

graft_tensor *cut_piece(graft_call *call, const graft_tensor *whole, int axis, int64_t start, int64_t length)
{
    return cut(call, whole, axis, start, length, true);
}

graft_tensor *cut_layer(graft_call *call, const graft_tensor *whole, int axis, int64_t index)
{
    return cut(call, whole, axis, index, 1, false);
}

static bool alike_but_for(const graft_tensor *a, const graft_tensor *b, int axis)
{
    graft_ints left = graft_tensor_shape(a), right = graft_tensor_shape(b);
    bool alike = graft_tensor_kind(b) == GRAFT_KIND_TENSOR && graft_tensor_dtype(a) == graft_tensor_dtype(b) &&
                 left.count == right.count;
    for (int i = 0; alike && i < left.count; i++)
        alike = i == axis || left.items[i] == right.items[i];
    return alike;
}

void output_joined(graft_call *call, int output, const GPtrArray *pieces, int64_t given_axis, bool stack)
{
    const graft_tensor *first = pieces->pdata[0];
    graft_ints shape = graft_tensor_shape(first);
    graft_dtype dtype = graft_tensor_dtype(first);
    int rank = (int)shape.count + stack, axis = kit_normalize_axis(call, given_axis, rank);
    if (axis < 0)
        return;

    graft_dim dims[GRAFT_MAX_RANK + 1];
    for (int i = 0; i < rank; i++)
        dims[i] = graft_dim_of(i == axis ? 0 : shape.items[i - (stack && i > axis)]);
    for (guint i = 0; i < pieces->len; i++) {
        if (!alike_but_for(first, pieces->pdata[i], stack ? -1 : axis)) {
            graft_call_fail(call, "piece %u differs from the first in type or shape", i);
            return;
        }
        int64_t extent = stack ? 1 : graft_tensor_shape(pieces->pdata[i]).items[axis];
        dims[axis] = graft_dim_add(dims[axis], graft_dim_of(extent));
    }
    graft_call_set_shape(call, output, dtype, rank, dims);

    char *y = graft_call_output(call, output, dtype);
    if (!y || kit_shape_product(graft_call_shape(call, output), 0, rank) == 0)
        return;
    int64_t rows = kit_shape_product(shape, 0, axis);
    for (int64_t row = 0; row < rows && graft_call_charge(call, (double)pieces->len * CALL_WORK); row++)
        for (guint i = 0; i < pieces->len; i++) {
            int64_t run = graft_tensor_count(pieces->pdata[i]) / rows;
            read_run(call, pieces->pdata[i], row * run, run, y);
            y += run * graft_dtype_size(dtype);
        }
}

void output_container(graft_call *call, int output, graft_kind kind, graft_dtype dtype, const GPtrArray *parts)
{
    if (!graft_call_charge(call, (double)parts->len * CALL_WORK))
        return;
    graft_tensor *container =
        graft_tensor_new_container(kind, dtype, (const graft_tensor *const *)parts->pdata, parts->len);
    if (container)
        graft_call_set_tensor(call, output, container);
    else
        graft_call_fail(call, "out of memory");
    graft_tensor_release(container);
}

const graft_type *type_without_axis(graft_call *call, const graft_type *type, int64_t given_axis)
{
    int rank = graft_type_rank(type), axis = rank < 0 ? -1 : kit_normalize_axis(call, given_axis, rank);
    if (axis < 0)
        return type;
    graft_dim dims[GRAFT_MAX_RANK];
    for (int i = 0; i < rank - 1; i++)
        dims[i] = graft_type_dims(type)[i + (i >= axis)];
    return graft_type_tensor(graft_call_model(call), graft_type_dtype(type), rank - 1, dims);
}

const graft_type *type_with_axis(graft_call *call, const graft_type *type, int64_t given_axis, graft_dim extent)
{
    int rank = graft_type_rank(type), axis = rank < 0 ? -1 : kit_normalize_axis(call, given_axis, rank + 1);
    if (axis < 0)
        return type;
    graft_dim dims[GRAFT_MAX_RANK + 1];
    for (int i = 0; i <= rank; i++)
        dims[i] = i == axis ? extent : graft_type_dims(type)[i - (i > axis)];
    return graft_type_tensor(graft_call_model(call), graft_type_dtype(type), rank + 1, dims);
}
