/* Ops that make a tensor from attributes, a shape or a few numbers. */
#include "plugins/ops/onnx/moving.h"

#include <float.h>
#include <math.h>

static graft_tensor *tensor_from_list(graft_call *call, const graft_attr *attr)
{
    int64_t count = graft_attr_count(attr);
    graft_attr_kind kind = graft_attr_kind_of(attr);
    graft_ints shape = {&count, kind == GRAFT_ATTR_INTS || kind == GRAFT_ATTR_FLOATS || kind == GRAFT_ATTR_STRINGS};
    if (kind == GRAFT_ATTR_INT || kind == GRAFT_ATTR_INTS)
        return graft_tensor_new(GRAFT_INT64, shape, GRAFT_INT64, graft_attr_ints(attr).items);
    if (kind == GRAFT_ATTR_FLOAT || kind == GRAFT_ATTR_FLOATS)
        return graft_tensor_new(GRAFT_FLOAT32, shape, GRAFT_FLOAT64, graft_attr_floats(attr).items);
    if (kind != GRAFT_ATTR_STRING && kind != GRAFT_ATTR_STRINGS)
        return NULL;
    graft_string *strings = graft_call_scratch(call, count, sizeof *strings);
    for (int64_t i = 0; strings && i < count; i++)
        strings[i] = graft_attr_string(attr, i);
    return graft_tensor_new(GRAFT_STRING, shape, GRAFT_STRING, strings);
}

static void give_constant(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    const graft_attr *attr = graft_node_attr_at(node, 0);
    if (!ENSURE(call, attr && !graft_node_attr_at(node, 1), "it needs exactly one attribute"))
        return;
    if (graft_attr_reference(attr))
        attr = graft_node_attr(node, graft_attr_name(attr));
    if (!attr)
        return;
    const graft_tensor *held = graft_attr_tensor(attr, 0);
    graft_tensor *tensor = held ? graft_tensor_retain(held) : tensor_from_list(call, attr);
    if (ENSURE(call, tensor, "its attribute %s cannot be read", graft_attr_name(attr)))
        graft_call_set_tensor(call, 0, tensor);
    graft_tensor_release(tensor);
}

static void give_item_list(graft_call *call, const struct dims *items, int rank)
{
    graft_dim count = items->count < 0 ? graft_dim_unknown() : graft_dim_of(items->count);
    graft_call_set_shape(call, 0, GRAFT_INT64, rank, &count);
    if (items->count >= 0)
        graft_call_set_items(call, 0, items->at, items->count);
}

static void write_item_list(graft_call *call, const struct dims *items)
{
    int64_t *y = graft_call_output(call, 0, GRAFT_INT64);
    for (int i = 0; y && i < items->count; i++)
        y[i] = items->at[i].size;
}

static int clamp_to_rank(int64_t axis, int rank)
{
    return (int)(axis < 0 ? MAX(axis + rank, 0) : MIN(axis, rank));
}

static struct dims asked_extents(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    struct dims all = dims_of_input(call, 0), asked = {0};
    if (all.count < 0)
        return all;
    int end = graft_node_has(node, "end") ? clamp_to_rank(graft_node_int(node, "end"), all.count) : all.count;
    append_dims(&asked, &all, clamp_to_rank(graft_node_int(node, "start"), all.count), end);
    return asked;
}

static void infer_shape(graft_call *call)
{
    struct dims asked = asked_extents(call);
    give_item_list(call, &asked, 1);
}

static void compute_shape(graft_call *call)
{
    struct dims asked = asked_extents(call);
    write_item_list(call, &asked);
}

static void infer_size(graft_call *call)
{
    give_item_list(call, &(struct dims){1, {graft_value_count(kit_input(call, 0))}}, 0);
}

static void compute_size(graft_call *call)
{
    write_item_list(call, &(struct dims){1, {graft_value_count(kit_input(call, 0))}});
}

static const graft_tensor *fill_value(const graft_call *call)
{
    return graft_attr_tensor(graft_node_attr(graft_call_node(call), "value"), 0);
}

static void infer_constant_of_shape(graft_call *call)
{
    const graft_tensor *value = fill_value(call);
    if (!ENSURE(call, !value || (graft_tensor_count(value) == 1 && graft_dtype_size(graft_tensor_dtype(value))),
                "value is not one readable element"))
        return;
    struct dims shape = dims_of_list(call, "input");
    graft_call_set_shape(call, 0, value ? graft_tensor_dtype(value) : GRAFT_FLOAT32, GRAFT_UNKNOWN_RANK, NULL);
    set_dims(call, 0, &shape);
}

static void compute_constant_of_shape(graft_call *call)
{
    graft_dtype dtype = output_dtype(call);
    const graft_tensor *value = fill_value(call);
    graft_string element = {0}; /* no element is larger */
    void *y = graft_call_output(call, 0, dtype);
    if (y && ENSURE(call, !value || graft_tensor_read(value, 0, 1, dtype, &element), "value cannot be read"))
        fill_elements(y, &element, kit_range_count(call), graft_dtype_size(dtype));
}

/* Runtimes subtract and divide in single or in double precision. Where that matters, inference says nothing. */
static graft_dim float_range_length(graft_call *call, bool is_kernel)
{
    double at[3];
    for (int i = 0; i < 3; i++) {
        if (!kit_input_tensor(call, i))
            return graft_dim_unknown();
        at[i] = graft_tensor_float(kit_input_tensor(call, i), 0);
    }
    double span = at[1] - at[0], length = ceil(span / at[2]);
    if (!ENSURE(call, at[2] != 0 && length <= (double)GRAFT_MAX_ELEMENTS, "the range has no end"))
        return graft_dim_unknown();
    bool is_agreed = graft_value_dtype(kit_input(call, 0)) == GRAFT_FLOAT64 || span / at[2] <= 0 ||
                     (ceil((float)span / at[2]) == length && ceilf((float)span / (float)at[2]) == length);
    if (!is_agreed && !is_kernel)
        return graft_dim_unknown();
    if (!is_agreed)
        graft_call_dispute(call, "its length depends on the precision of the division");
    return graft_dim_of(length > 0 ? (int64_t)length : 0);
}

static void infer_integer_range(graft_call *call)
{
    graft_dim start = graft_value_item(kit_input(call, 0), 0), limit = graft_value_item(kit_input(call, 1), 0);
    graft_dim delta = graft_value_item(kit_input(call, 2), 0), zero = graft_dim_of(0);
    if (!ENSURE(call, !graft_dim_is(delta, 0), "delta is 0"))
        return;
    graft_dim length = graft_dim_sub(zero, graft_dim_div(graft_dim_sub(start, limit), delta));
    struct dims shape = {1, {graft_dim_max(length, zero)}};
    set_dims(call, 0, &shape);
    graft_dim items[GRAFT_MAX_ITEMS];
    int64_t count = item_count(call, &shape);
    for (int64_t i = 0; i < count; i++)
        items[i] = i ? graft_dim_add(items[i - 1], delta) : start;
    if (count)
        graft_call_set_items(call, 0, items, count);
}

static void infer_range(graft_call *call)
{
    for (int i = 0; i < 3; i++)
        if (!ENSURE(call, !graft_dim_differ(graft_value_count(kit_input(call, i)), graft_dim_of(1)),
                    "input %d is not one number", i))
            return;
    if (graft_dtype_is_float(graft_value_dtype(kit_input(call, 0))))
        set_dims(call, 0, &(struct dims){1, {float_range_length(call, false)}});
    else
        infer_integer_range(call);
}

/* ONNX Runtime adds the step again and again, where the specification multiplies it. */
static bool drifts(double from, double step, int64_t count)
{
    double allowed = 1e-5 * fmax(fabs(from), fabs(from + (double)count * step));
    float sum = (float)from;
    for (int64_t i = 0; i < count; i++) {
        if (i > 1 << FLT_MANT_DIG || fabs(sum - (from + (double)i * step)) > allowed)
            return true;
        sum += (float)step;
    }
    return false;
}

static void compute_float_range(graft_call *call)
{
    double from = graft_tensor_float(kit_input_tensor(call, 0), 0),
           step = graft_tensor_float(kit_input_tensor(call, 2), 0);
    graft_dim length = float_range_length(call, true);
    set_dims(call, 0, &(struct dims){1, {length}});
    int64_t first, count;
    graft_call_range(call, &first, &count);
    bool may_drift = first == 0 && output_dtype(call) == GRAFT_FLOAT32;
    if (may_drift && graft_call_charge(call, STEP_WORK * (double)MIN(length.size, 1 << FLT_MANT_DIG)) &&
        drifts(from, step, length.size))
        graft_call_dispute(call, "its elements drift where a runtime adds up the steps");
    double *y = graft_call_output(call, 0, GRAFT_FLOAT64);
    for (int64_t i = 0; y && i < count; i++)
        y[i] = from + (double)(first + i) * step;
}

static void compute_range(graft_call *call)
{
    if (graft_dtype_is_float(output_dtype(call))) {
        compute_float_range(call);
        return;
    }
    const graft_tensor *start = kit_input_tensor(call, 0), *delta = kit_input_tensor(call, 2);
    int64_t first, count;
    graft_call_range(call, &first, &count);
    int64_t *y = graft_call_output(call, 0, GRAFT_INT64);
    int64_t from = graft_tensor_int(start, 0), step = graft_tensor_int(delta, 0);
    for (int64_t i = 0; y && i < count; i++)
        y[i] = from + (first + i) * step;
}

static void infer_eye_like(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    const graft_value *input = kit_input(call, 0);
    graft_dtype dtype =
        graft_node_has(node, "dtype") ? (graft_dtype)graft_node_int(node, "dtype") : graft_value_dtype(input);
    if (ENSURE(call, graft_value_rank(input) < 0 || graft_value_rank(input) == 2, "the input is no matrix"))
        graft_call_set_shape(call, 0, dtype, 2, graft_type_dims(graft_value_type(input)));
}

static void compute_eye_like(graft_call *call)
{
    uint8_t *y = graft_call_output(call, 0, GRAFT_UINT8);
    graft_ints shape = kit_input_shape(call, 0);
    int64_t k = graft_node_int(graft_call_node(call), "k");
    for (int64_t i = 0; y && i < kit_shape_product(shape, 0, 2); i++)
        y[i] = i % shape.items[1] - i / shape.items[1] == k;
}

static void infer_one_hot(graft_call *call)
{
    struct dims indices = dims_of_input(call, 0), shape = {0};
    int axis = axis_of(call, indices.count < 0 ? -1 : indices.count + 1);
    graft_dim depths = graft_value_count(kit_input(call, 1));
    if (axis < 0 || !ENSURE(call, !graft_dim_is_static(depths) || depths.size == 1, "depth is not one number"))
        return;
    const graft_tensor *depth = kit_input_tensor(call, 1);
    append_dims(&shape, &indices, 0, axis);
    shape.at[shape.count++] =
        depth ? graft_dim_of(graft_tensor_int(depth, 0)) : graft_value_item(kit_input(call, 1), 0);
    append_dims(&shape, &indices, axis, indices.count);
    set_dims(call, 0, &shape);
}

static void compute_one_hot(graft_call *call)
{
    graft_dtype dtype = output_dtype(call);
    size_t size = graft_dtype_size(dtype);
    graft_ints shape = graft_call_shape(call, 0);
    const int64_t *indices = graft_call_input(call, 0, GRAFT_INT64);
    const char *values = graft_call_input(call, 2, dtype);
    char *y = graft_call_output(call, 0, dtype);
    if (!y || !ENSURE(call, graft_tensor_count(kit_input_tensor(call, 2)) == 2, "values is not a pair"))
        return;
    int axis = axis_of(call, (int)shape.count);
    int64_t depth = shape.items[axis], inner = kit_shape_product(shape, axis + 1, shape.count);
    bool counts_from_end = graft_node_version(graft_call_node(call)) >= 11;
    fill_elements(y, values, kit_shape_product(shape, 0, shape.count), size);
    for (int64_t i = 0; i < graft_tensor_count(kit_input_tensor(call, 0)); i++) {
        if (!ENSURE(call, indices[i] >= 0 || counts_from_end, "runtimes disagree on a negative index before opset 11"))
            return;
        int64_t index = indices[i] < 0 ? indices[i] + depth : indices[i];
        if (index >= 0 && index < depth)
            memcpy(y + ((i / inner * depth + index) * inner + i % inner) * size, values + size, size);
    }
}

/* The length of a Range is a step function of its bounds, and runtimes add up its steps differently. */
#define COUNTS (LAZY | GRAFT_OP_STEP | GRAFT_OP_APPROXIMATES)

// clang-format off
FAMILY(generate,
    OP(Constant,        GRAFT_OP_CONSTANT, give_constant,           give_constant),
    OP(Shape,           0,                 infer_shape,             compute_shape, .is_default = is_shape_default),
    OP(Size,            0,                 infer_size,              compute_size),
    OP(ConstantOfShape, LAZY,              infer_constant_of_shape, compute_constant_of_shape),
    OP(Range,           COUNTS,            infer_range,             compute_range),
    OP(EyeLike,         KEEPS_TIES,        infer_eye_like,          compute_eye_like),
    OP(OneHot,          GRAFT_OP_STEP,     infer_one_hot,           compute_one_hot));
