#include "plugins/ops/onnx/moving.h"

#include "plugins/ops/onnx/elementwise.h"

/* A separate read costs about as much as copying this many elements. */
enum { READ_COST = 1024 };

struct dims unknown_dims(int count)
{
    struct dims dims = {.count = count <= (int)G_N_ELEMENTS(dims.at) ? count : -1};
    graft_dim unknown = graft_dim_unknown();
    for (size_t i = 0; i < G_N_ELEMENTS(dims.at); i++)
        dims.at[i] = unknown;
    return dims;
}

struct dims dims_of_input(const graft_call *call, int input)
{
    const graft_type *type = graft_value_type(kit_input(call, input));
    struct dims dims = {.count = graft_type_rank(type)};
    if (dims.count > 0)
        memcpy(dims.at, graft_type_dims(type), dims.count * sizeof *dims.at);
    return dims;
}

struct dims dims_of_list(const graft_call *call, const char *name)
{
    const graft_node *node = graft_call_node(call);
    const graft_value *operand = graft_node_operand(node, name);
    if (!operand && !graft_node_knows(node, name))
        return unknown_dims(-1);
    graft_ints numbers = operand ? (graft_ints){0} : graft_node_ints(node, name);
    graft_dim count = operand ? graft_value_count(operand) : graft_dim_of(numbers.count);
    struct dims list = unknown_dims(graft_dim_is_static(count) ? (int)MIN(count.size, INT_MAX) : -1);
    for (int i = 0; i < list.count; i++)
        list.at[i] = operand ? without_wrap_around(graft_value_item(operand, i)) : graft_dim_of(numbers.items[i]);
    return list;
}

graft_dim dims_product(const struct dims *dims, int from, int to)
{
    graft_dim product = graft_dim_of(1);
    for (int i = from; i < to; i++) {
        if (graft_dim_is(dims->at[i], 0))
            return dims->at[i];
        product = graft_dim_mul(product, dims->at[i]);
    }
    return dims->count < 0 ? graft_dim_unknown() : product;
}

void append_dims(struct dims *dims, const struct dims *more, int from, int to)
{
    for (int i = from; i < to; i++)
        dims->at[dims->count++] = more->at[i];
}

void set_dims(graft_call *call, int output, const struct dims *dims)
{
    for (int axis = 0; axis < dims->count; axis++)
        if (!ENSURE(call, dims->at[axis].size >= 0, "axis %d would have extent %" PRId64, axis, dims->at[axis].size))
            return;
    if (ENSURE(call, dims->count <= GRAFT_MAX_RANK, "the result would have more than %d axes", GRAFT_MAX_RANK))
        graft_call_set_shape(call, output, GRAFT_UNTYPED, dims->count, dims->at);
}

/* The lower, the more a dim says. */
static int vagueness(graft_dim dim)
{
    static const int of_form[] = {[GRAFT_DIM_INPUT] = 1,     [GRAFT_DIM_SUM] = 2,     [GRAFT_DIM_PRODUCT] = 2,
                                  [GRAFT_DIM_QUOTIENT] = 3,  [GRAFT_DIM_MIN] = 3,     [GRAFT_DIM_MAX] = 3,
                                  [GRAFT_DIM_BROADCAST] = 3, [GRAFT_DIM_DERIVED] = 4, [GRAFT_DIM_UNKNOWN] = 5};
    int worst = of_form[graft_dim_form_of(dim)];
    for (int i = 0; i < graft_dim_operand_count(dim); i++) {
        int part = vagueness(graft_dim_operand(dim, i));
        worst = MAX(worst, part);
    }
    return worst;
}

bool merge_extent(graft_call *call, graft_dim *known, graft_dim other)
{
    if (graft_dim_is_static(*known) && graft_dim_is_static(other))
        return ENSURE(call, known->size == other.size, "extents %" PRId64 " and %" PRId64 " should be equal",
                      known->size, other.size);
    if (!graft_dim_equal(*known, other) && vagueness(other) < vagueness(*known))
        *known = other;
    return true;
}

int axis_of(graft_call *call, int rank)
{
    return rank < 0 ? -1 : kit_normalize_axis(call, graft_node_int(graft_call_node(call), "axis"), rank);
}

bool axes_of(graft_call *call, int rank, int otherwise, struct dims *axes)
{
    const graft_node *node = graft_call_node(call);
    if (rank < 0 || otherwise < 0 || !graft_node_knows(node, "axes"))
        return false;
    bool given = graft_node_has(node, "axes"), marks[2 * GRAFT_MAX_RANK];
    graft_ints list = graft_node_ints(node, "axes");
    if (!kit_mark_axes(call, list, rank, marks) ||
        !ENSURE(call, given || otherwise <= rank, "%d axes are too many for rank %d", otherwise, rank))
        return false;
    axes->count = given ? (int)list.count : otherwise;
    for (int i = 0; i < axes->count; i++)
        axes->at[i] = graft_dim_of(given ? kit_normalize_axis(call, list.items[i], rank) : i);
    return true;
}

bool static_extents(const struct dims *dims, int64_t *extents)
{
    for (int axis = 0; axis < dims->count; axis++) {
        if (axis == GRAFT_MAX_RANK || !graft_dim_is_static(dims->at[axis]))
            return false;
        extents[axis] = dims->at[axis].size;
    }
    return dims->count >= 0;
}

int64_t item_count(const graft_call *call, const struct dims *shape)
{
    graft_dtype dtype = graft_value_dtype(kit_input(call, 0));
    if (graft_call_failed(call) || (dtype != GRAFT_BOOL && !graft_dtype_is_integer(dtype)))
        return 0;
    graft_dim count = dims_product(shape, 0, shape->count);
    return graft_dim_is_static(count) && count.size <= GRAFT_MAX_ITEMS ? MAX(count.size, 0) : 0;
}

void set_items_along(graft_call *call, int output, kit_walk *w, int64_t count)
{
    graft_dim items[GRAFT_MAX_ITEMS];
    for (int64_t i = 0; i < count; i++, kit_walk_next(w))
        items[i] = graft_value_item(kit_input(call, 0), w->at[0]);
    graft_call_set_items(call, output, items, count);
}

graft_dtype output_dtype(const graft_call *call)
{
    return graft_value_dtype(graft_node_output(graft_call_node(call), 0));
}

bool read_elements(graft_call *call, int input, int64_t first, int64_t count, void *target)
{
    const graft_tensor *tensor = kit_input_tensor(call, input);
    return target && ENSURE(call, graft_tensor_read(tensor, first, count, graft_tensor_dtype(tensor), target),
                            "input %d cannot be read", input);
}

void fill_elements(void *target, const void *element, int64_t count, size_t size)
{
    if (count > 0)
        memcpy(target, element, size);
    for (int64_t done = 1; done < count; done *= 2)
        memcpy((char *)target + done * size, target, MIN(done, count - done) * size);
}

void gather_rows(graft_call *call, const int64_t *offsets, int64_t count, int64_t length)
{
    graft_dtype dtype = output_dtype(call);
    size_t size = graft_dtype_size(dtype);
    char *y = graft_call_output(call, 0, dtype);
    if (!y || !offsets || length == 0)
        return;
    if (count < graft_tensor_count(kit_input_tensor(call, 0)) / (length + READ_COST)) {
        for (int64_t i = 0; i < count; i++)
            if (!read_elements(call, 0, offsets[i], length, y + i * length * size))
                return;
        return;
    }
    const char *x = graft_call_input(call, 0, dtype);
    for (int64_t i = 0; x && i < count; i++)
        memcpy(y + i * length * size, x + offsets[i] * size, length * size);
}

/* -1 for a position that takes the filler. */
static int64_t remapped_offset(const kit_walk *w, int64_t *const *maps, const int64_t *strides)
{
    int64_t offset = 0;
    for (int axis = 0; axis < w->rank; axis++) {
        int64_t index = maps[axis] ? maps[axis][w->index[axis]] : w->index[axis];
        if (index < 0)
            return -1;
        offset += index * strides[axis];
    }
    return offset;
}

void remap_axes(graft_call *call, int64_t *const *maps, const void *filler)
{
    graft_dtype dtype = output_dtype(call);
    size_t size = graft_dtype_size(dtype);
    graft_ints shape = graft_call_shape(call, 0);
    const char *x = graft_call_input(call, 0, dtype);
    char *y = graft_call_output(call, 0, dtype);
    if (graft_call_failed(call))
        return;
    int64_t mapped = shape.count, strides[GRAFT_MAX_RANK];
    while (mapped > 0 && !maps[mapped - 1])
        mapped--;
    int64_t length = kit_shape_product(shape, mapped, shape.count), count = kit_shape_product(shape, 0, shape.count);
    kit_dense_strides(kit_input_shape(call, 0), strides);
    kit_walk w;
    kit_walk_start(&w, (graft_ints){shape.items, mapped});
    for (int64_t done = 0; done < count; done += length, kit_walk_next(&w)) {
        int64_t offset = remapped_offset(&w, maps, strides);
        if (offset < 0)
            fill_elements(y + done * size, filler, length, size);
        else
            memcpy(y + done * size, x + offset * size, length * size);
    }
}
