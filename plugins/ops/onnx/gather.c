/* Ops that read or write at given indices. Each turns its indices into the offsets of rows in input 0. */
#include "plugins/ops/onnx/moving.h"

#include <math.h>

struct rows {
    int64_t *offsets; /* NULL once the call has failed */
    int64_t count, length;
};

static struct rows new_rows(graft_call *call, int64_t count, int64_t length)
{
    return (struct rows){graft_call_scratch(call, count, sizeof(int64_t)), count, length};
}

/* Counted from the front; 0 if the call fails. */
static int64_t checked_index(graft_call *call, int64_t index, int64_t extent)
{
    if (!ENSURE(call, index >= -extent && index < extent, "index %" PRId64 " is out of range for extent %" PRId64,
                index, extent))
        return 0;
    return index < 0 ? index + extent : index;
}

static struct rows rows_along_axis(graft_call *call)
{
    graft_ints shape = kit_input_shape(call, 0);
    int axis = axis_of(call, (int)shape.count);
    int64_t picks = graft_tensor_count(kit_input_tensor(call, 1)), extent = shape.items[axis];
    int64_t length = kit_shape_product(shape, axis + 1, shape.count);
    const int64_t *indices = graft_call_input(call, 1, GRAFT_INT64);
    struct rows rows = new_rows(call, length ? kit_shape_product(shape, 0, axis) * picks : 0, length);
    for (int64_t i = 0; rows.offsets && i < rows.count; i++)
        rows.offsets[i] = (i / picks * extent + checked_index(call, indices[i % picks], extent)) * length;
    /* Runtimes check the indices of an empty result too. */
    for (int64_t i = 0; indices && !rows.count && i < picks; i++)
        checked_index(call, indices[i], extent);
    return rows;
}

static struct rows single_elements(graft_call *call)
{
    graft_ints shape = kit_input_shape(call, 0), picked = kit_input_shape(call, 1);
    int axis = axis_of(call, (int)shape.count);
    if (axis < 0 || !ENSURE(call, picked.count == shape.count, "the data and the indices differ in rank"))
        return (struct rows){0};
    for (int other = 0; other < shape.count; other++)
        if (!ENSURE(call, other == axis || picked.items[other] <= shape.items[other],
                    "the indices are longer than the data on axis %d", other))
            return (struct rows){0};
    int64_t strides[GRAFT_MAX_RANK];
    kit_dense_strides(shape, strides);
    int64_t stride = strides[axis];
    strides[axis] = 0;
    kit_walk w;
    kit_walk_start(&w, picked);
    kit_walk_add_strided(&w, 0, strides);
    const int64_t *indices = graft_call_input(call, 1, GRAFT_INT64);
    struct rows rows = new_rows(call, kit_shape_product(picked, 0, picked.count), 1);
    for (int64_t i = 0; rows.offsets && i < rows.count; i++, kit_walk_next(&w))
        rows.offsets[i] = w.at[0] + checked_index(call, indices[i], shape.items[axis]) * stride;
    return rows;
}

/* The last axis of the indices holds coordinates, which follow `batch` axes that the data shares. */
static struct rows rows_at_tuples(graft_call *call, int64_t batch)
{
    graft_ints shape = kit_input_shape(call, 0), picked = kit_input_shape(call, 1);
    int64_t width = picked.count ? picked.items[picked.count - 1] : 0;
    if (!ENSURE(call, picked.count > 0 && width <= shape.count - batch, "the indices do not fit the data's rank"))
        return (struct rows){0};
    int64_t per_batch = kit_shape_product(picked, batch, picked.count - 1);
    const int64_t *indices = graft_call_input(call, 1, GRAFT_INT64);
    struct rows rows = new_rows(call, kit_shape_product(picked, 0, picked.count - 1),
                                kit_shape_product(shape, batch + width, shape.count));
    for (int64_t i = 0; rows.offsets && i < rows.count; i++) {
        int64_t row = i / per_batch;
        for (int64_t j = 0; j < width; j++)
            row = row * shape.items[batch + j] + checked_index(call, indices[i * width + j], shape.items[batch + j]);
        rows.offsets[i] = row * rows.length;
    }
    return rows;
}

static void gather(graft_call *call, struct rows rows)
{
    gather_rows(call, rows.offsets, rows.count, rows.length);
}

static void set_gathered_items(graft_call *call, const struct dims *data, int axis, int64_t count)
{
    graft_dim picks = graft_value_count(kit_input(call, 1)), items[GRAFT_MAX_ITEMS];
    graft_dim data_count = dims_product(data, 0, data->count);
    if (count == 0 || !graft_dim_is_static(data_count))
        return;
    int64_t extent = data->at[axis].size, length = dims_product(data, axis + 1, data->count).size;
    for (int64_t i = 0; i < count; i++) {
        graft_dim index = graft_value_item(kit_input(call, 1), i / length % picks.size);
        if (!graft_dim_is_static(index))
            return;
        int64_t row = i / length / picks.size * extent + checked_index(call, index.size, extent);
        items[i] = graft_value_item(kit_input(call, 0), row * length + i % length);
    }
    graft_call_set_items(call, 0, items, count);
}

static void infer_gather(graft_call *call)
{
    struct dims data = dims_of_input(call, 0), indices = dims_of_input(call, 1), shape = {0};
    int axis = axis_of(call, data.count);
    if (axis < 0 || indices.count < 0)
        return;
    append_dims(&shape, &data, 0, axis);
    append_dims(&shape, &indices, 0, indices.count);
    append_dims(&shape, &data, axis + 1, data.count);
    set_dims(call, 0, &shape);
    set_gathered_items(call, &data, axis, item_count(call, &shape));
}

static void compute_gather(graft_call *call)
{
    gather(call, rows_along_axis(call));
}

/* For ops whose result's shape does not depend on the axis, so that passes may still count on it. */
static void expect_axis(graft_call *call)
{
    if (graft_node_knows(graft_call_node(call), "axis"))
        axis_of(call, dims_of_input(call, 0).count);
}

static void infer_gather_elements(graft_call *call)
{
    expect_axis(call);
    kit_set_shape_like(call, 0, GRAFT_UNTYPED, kit_input(call, 1));
}

static void compute_gather_elements(graft_call *call)
{
    gather(call, single_elements(call));
}

static void infer_gather_nd(graft_call *call)
{
    struct dims data = dims_of_input(call, 0), indices = dims_of_input(call, 1), shape = {0};
    int64_t batch = graft_node_int(graft_call_node(call), "batch_dims");
    if (data.count < 0 || indices.count < 0 ||
        !ENSURE(call, batch >= 0 && batch < MIN(data.count, indices.count), "batch_dims is out of range"))
        return;
    graft_dim width = indices.at[indices.count - 1];
    if (!graft_dim_is_static(width) ||
        !ENSURE(call, width.size <= data.count - batch, "the indices do not fit the data's rank"))
        return;
    append_dims(&shape, &indices, 0, indices.count - 1);
    append_dims(&shape, &data, (int)(batch + width.size), data.count);
    for (int axis = 0; axis < batch; axis++)
        merge_extent(call, &shape.at[axis], data.at[axis]);
    set_dims(call, 0, &shape);
}

static void compute_gather_nd(graft_call *call)
{
    gather(call, rows_at_tuples(call, graft_node_int(graft_call_node(call), "batch_dims")));
}

static void compute_reverse_sequence(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    graft_ints shape = kit_input_shape(call, 0);
    int64_t time = graft_node_int(node, "time_axis"), batch = graft_node_int(node, "batch_axis");
    if (!ENSURE(call, shape.count >= 2 && (time == 0 || time == 1) && batch == 1 - time,
                "time_axis and batch_axis are not the first two axes") ||
        !ENSURE(call, graft_tensor_count(kit_input_tensor(call, 1)) == shape.items[batch],
                "sequence_lens does not fit the batch"))
        return;
    const int64_t *lengths = graft_call_input(call, 1, GRAFT_INT64);
    struct rows rows = new_rows(call, kit_shape_product(shape, 0, 2), kit_shape_product(shape, 2, shape.count));
    for (int64_t i = 0; rows.offsets && i < rows.count; i++) {
        int64_t index[2] = {i / shape.items[1], i % shape.items[1]}, length = lengths[index[batch]];
        if (!ENSURE(call, length >= 0 && length <= shape.items[time], "length %" PRId64 " is out of range", length))
            return;
        if (index[time] < length)
            index[time] = length - 1 - index[time];
        rows.offsets[i] = (index[0] * shape.items[1] + index[1]) * rows.length;
    }
    gather(call, rows);
}

enum reduction { REPLACE, ADD, MULTIPLY, MAXIMUM, MINIMUM };

/* An element in the type that kit_wide_dtype gives. */
union wide {
    double real;
    int64_t whole;
    uint64_t bits;
};

static bool is_below(union wide a, union wide b, graft_dtype wide)
{
    if (wide == GRAFT_FLOAT64)
        return a.real < b.real;
    return wide == GRAFT_INT64 ? a.whole < b.whole : a.bits < b.bits;
}

static void reduce_into(union wide *y, union wide x, enum reduction reduction, graft_dtype wide)
{
    bool real = wide == GRAFT_FLOAT64;
    if (reduction == ADD || reduction == MULTIPLY) {
        if (real)
            y->real = reduction == ADD ? y->real + x.real : y->real * x.real;
        else
            y->bits = reduction == ADD ? y->bits + x.bits : y->bits * x.bits;
        return;
    }
    union wide low = reduction == MAXIMUM ? *y : x, high = reduction == MAXIMUM ? x : *y;
    if (is_below(low, high, wide) || (real && isnan(x.real)))
        *y = x;
}

static void scatter(graft_call *call, struct rows rows, int input, enum reduction reduction)
{
    graft_dtype as = reduction == REPLACE ? output_dtype(call) : kit_wide_dtype(output_dtype(call));
    size_t size = graft_dtype_size(as);
    const graft_tensor *data = kit_input_tensor(call, 0);
    const char *updates = graft_call_input(call, input, as);
    char *y = graft_call_output(call, 0, as);
    if (!y || !rows.offsets ||
        !ENSURE(call, reduction == REPLACE || as == GRAFT_FLOAT64 || graft_dtype_is_integer(as),
                "elements of this type cannot be reduced") ||
        !ENSURE(call,
                graft_dim_equal(graft_value_count(kit_input(call, input)),
                                graft_dim_mul(graft_dim_of(rows.count), graft_dim_of(rows.length))),
                "the updates do not fit the indices") ||
        !ENSURE(call, graft_tensor_read(data, 0, graft_tensor_count(data), as, y), "input 0 cannot be read"))
        return;
    if (reduction == MAXIMUM || reduction == MINIMUM) {
        dispute_nan(call, 0);
        dispute_nan(call, input);
    }
    for (int64_t i = 0; i < rows.count; i++) {
        void *target = y + rows.offsets[i] * size;
        const void *source = updates + i * rows.length * size;
        if (reduction == REPLACE)
            memcpy(target, source, rows.length * size);
        for (int64_t j = 0; reduction != REPLACE && j < rows.length; j++)
            reduce_into((union wide *)target + j, ((const union wide *)source)[j], reduction, as);
    }
}

static enum reduction read_reduction(graft_call *call)
{
    static const char *const names[] = {"none", "add", "mul", "max", "min"};
    const char *name = graft_node_string(graft_call_node(call), "reduction");
    for (enum reduction reduction = REPLACE; reduction <= MINIMUM; reduction++)
        if (g_str_equal(name, names[reduction]))
            return reduction;
    graft_call_fail(call, "reduction \"%s\" is not known", name);
    return REPLACE;
}

static void infer_scatter_elements(graft_call *call)
{
    struct dims indices = dims_of_input(call, 1);
    expect_axis(call);
    if (indices.count >= 0)
        kit_expect_shape(call, 2, indices.count, indices.at);
    kit_infer_like_input(call);
}

static void compute_scatter(graft_call *call)
{
    scatter(call, single_elements(call), 2, REPLACE);
}

static void compute_scatter_elements(graft_call *call)
{
    scatter(call, single_elements(call), 2, read_reduction(call));
}

/* The updates have the shape of what the same indices would gather. */
static void infer_scatter_nd(graft_call *call)
{
    struct dims data = dims_of_input(call, 0), indices = dims_of_input(call, 1), updates = {0};
    graft_dim width = kit_input_dim(call, 1, -1);
    if (data.count >= 0 && indices.count > 0 && graft_dim_is_static(width) && width.size <= data.count) {
        append_dims(&updates, &indices, 0, indices.count - 1);
        append_dims(&updates, &data, (int)width.size, data.count);
        kit_expect_shape(call, 2, updates.count, updates.at);
    }
    kit_infer_like_input(call);
}

static void compute_scatter_nd(graft_call *call)
{
    scatter(call, rows_at_tuples(call, 0), 2, read_reduction(call));
}

static void infer_tensor_scatter(graft_call *call)
{
    expect_axis(call);
    kit_infer_like_input(call);
}

static void compute_tensor_scatter(graft_call *call)
{
    graft_ints cache = kit_input_shape(call, 0), update = kit_input_shape(call, 1);
    const char *mode = graft_node_string(graft_call_node(call), "mode");
    bool circular = g_str_equal(mode, "circular");
    int axis = axis_of(call, (int)cache.count);
    const int64_t *starts = graft_call_input(call, 2, GRAFT_INT64);
    if (!ENSURE(call, circular || g_str_equal(mode, "linear"), "mode \"%s\" is not known", mode) ||
        !ENSURE(call, axis > 0 && update.count == cache.count && update.items[axis] <= cache.items[axis],
                "the update does not fit the cache") ||
        !ENSURE(call, !starts || graft_tensor_count(kit_input_tensor(call, 2)) == cache.items[0],
                "write_indices does not fit the batch"))
        return;
    int64_t steps = update.items[axis], room = cache.items[axis], per_batch = kit_shape_product(cache, 1, axis);
    struct rows rows =
        new_rows(call, kit_shape_product(cache, 0, axis) * steps, kit_shape_product(cache, axis + 1, cache.count));
    for (int64_t i = 0; rows.offsets && i < rows.count; i++) {
        int64_t start = starts ? starts[i / steps / per_batch] : 0;
        if (!ENSURE(call, start >= 0 && (circular || start <= room - steps), "write index %" PRId64 " is out of range",
                    start))
            return;
        rows.offsets[i] = (i / steps * room + (start % room + i % steps) % room) * rows.length;
    }
    scatter(call, rows, 1, REPLACE);
}

// clang-format off
FAMILY(gather,
    OP(Gather,          GRAFT_OP_MOVES_DATA, infer_gather,           compute_gather, .map_axes = map_gather),
    OP(GatherElements,  GRAFT_OP_MOVES_DATA, infer_gather_elements,  compute_gather_elements,
       .map_axes = map_elements),
    OP(GatherND,        GRAFT_OP_MOVES_DATA, infer_gather_nd,        compute_gather_nd),
    OP(ReverseSequence, GRAFT_OP_MOVES_DATA, kit_infer_like_input,   compute_reverse_sequence,
       .map_axes = map_reverse_sequence),
    OP(Scatter,         GRAFT_OP_MOVES_DATA, infer_scatter_elements, compute_scatter, .map_axes = map_elements),
    OP(ScatterElements, KEEPS_TIES,          infer_scatter_elements, compute_scatter_elements,
       .map_axes = map_elements),
    OP(ScatterND,       KEEPS_TIES,          infer_scatter_nd,       compute_scatter_nd),
    OP(TensorScatter,   GRAFT_OP_MOVES_DATA, infer_tensor_scatter,   compute_tensor_scatter));
