/* Ops that pick elements by their values. */
#include "plugins/ops/onnx/moving.h"

#include <math.h>
#include <stdlib.h>

/* The input as the op sees it: flattened if no axis is given. Returns the axis, or -1. */
static int selection_axis(graft_call *call, struct dims *shape)
{
    *shape = dims_of_input(call, 0);
    if (graft_node_has(graft_call_node(call), "axis"))
        return axis_of(call, shape->count);
    *shape = (struct dims){1, {graft_value_count(kit_input(call, 0))}};
    return 0;
}

/* Output 0 becomes these slices of the input. */
static void take_slices(graft_call *call, struct dims shape, int axis, const int64_t *picks, int64_t count)
{
    int64_t extent = shape.at[axis].size, length = dims_product(&shape, axis + 1, shape.count).size;
    int64_t rows = length ? dims_product(&shape, 0, axis).size * count : 0;
    int64_t *offsets = graft_call_scratch(call, rows, sizeof *offsets);
    for (int64_t i = 0; offsets && i < rows; i++)
        offsets[i] = (i / count * extent + picks[i % count]) * length;
    shape.at[axis] = graft_dim_of(count);
    set_dims(call, 0, &shape);
    gather_rows(call, offsets, rows, length);
}

/* The positions of an input's elements that are not 0. */
static int64_t *find_true(graft_call *call, int input, int64_t *found)
{
    int64_t count = graft_tensor_count(kit_input_tensor(call, input));
    const uint8_t *truths = graft_call_input(call, input, GRAFT_BOOL);
    int64_t *positions = graft_call_scratch(call, count, sizeof *positions);
    *found = 0;
    for (int64_t i = 0; positions && i < count; i++)
        if (truths[i])
            positions[(*found)++] = i;
    return positions;
}

static void infer_compress(graft_call *call)
{
    struct dims shape;
    int axis = selection_axis(call, &shape);
    if (axis < 0)
        return;
    shape.at[axis] = graft_dim_unknown();
    set_dims(call, 0, &shape);
}

static void compute_compress(graft_call *call)
{
    struct dims shape;
    int axis = selection_axis(call, &shape);
    int64_t count;
    const int64_t *picks = find_true(call, 1, &count);
    if (picks && ENSURE(call, count == 0 || picks[count - 1] < shape.at[axis].size, "the condition is too long"))
        take_slices(call, shape, axis, picks, count);
}

static void infer_non_zero(graft_call *call)
{
    int rank = graft_value_rank(kit_input(call, 0));
    set_dims(call, 0, &(struct dims){2, {rank > 0 ? graft_dim_of(rank) : graft_dim_unknown(), graft_dim_unknown()}});
}

static void compute_non_zero(graft_call *call)
{
    graft_ints shape = kit_input_shape(call, 0);
    int64_t count;
    int64_t *positions = find_true(call, 0, &count);
    if (!ENSURE(call, shape.count > 0, "runtimes disagree on the result for a scalar"))
        return;
    set_dims(call, 0, &(struct dims){2, {graft_dim_of(shape.count), graft_dim_of(count)}});
    int64_t *y = graft_call_output(call, 0, GRAFT_INT64);
    for (int64_t axis = shape.count - 1; y && axis >= 0; axis--) {
        for (int64_t i = 0; i < count; i++) {
            y[axis * count + i] = positions[i] % shape.items[axis];
            positions[i] /= shape.items[axis];
        }
    }
}

/* Input 0 as [outer, extent, inner], with its slices along the middle axis to be put in order. */
struct slices {
    const void *elements;
    graft_dtype dtype;
    int64_t outer, extent, inner;
    int direction;
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static struct slices read_slices(graft_call *call, const struct dims *shape, int axis)
{
    graft_dtype dtype = kit_wide_dtype(graft_value_dtype(kit_input(call, 0)));
    if (dtype == GRAFT_COMPLEX64 || dtype == GRAFT_COMPLEX128)
        graft_call_fail(call, "complex numbers have no order");
    struct slices slices = {graft_call_input(call, 0, dtype),
                            dtype,
                            dims_product(shape, 0, axis).size,
                            shape->at[axis].size,
                            dims_product(shape, axis + 1, shape->count).size,
                            1};
    int64_t count = slices.elements && dtype == GRAFT_FLOAT64 ? graft_tensor_count(kit_input_tensor(call, 0)) : 0;
    for (int64_t i = 0; i < count; i++)
        if (!ENSURE(call, !isnan(((const double *)slices.elements)[i]), "runtimes disagree on the order of NaN"))
            break;
    return slices;
}

static int compare_elements(const struct slices *slices, int64_t i, int64_t j)
{
    const void *x = slices->elements;
    if (slices->dtype == GRAFT_FLOAT64)
        return COMPARE(((const double *)x)[i], ((const double *)x)[j]);
    if (slices->dtype == GRAFT_INT64)
        return COMPARE(((const int64_t *)x)[i], ((const int64_t *)x)[j]);
    if (slices->dtype == GRAFT_UINT64)
        return COMPARE(((const uint64_t *)x)[i], ((const uint64_t *)x)[j]);
    graft_string a = ((const graft_string *)x)[i], b = ((const graft_string *)x)[j];
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order ? order : COMPARE(a.size, b.size);
}

static int compare_slices(const struct slices *slices, int64_t a, int64_t b)
{
    int order = 0;
    for (int64_t i = 0; !order && i < slices->outer * slices->inner; i++) {
        int64_t start = i / slices->inner * slices->extent * slices->inner + i % slices->inner;
        order = compare_elements(slices, start + a * slices->inner, start + b * slices->inner);
    }
    return order;
}

/* Both break ties by position. */
static int by_slice(const void *left, const void *right, void *slices)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    int order = compare_slices(slices, a, b);
    return order ? order : COMPARE(a, b);
}

static int by_element(const void *left, const void *right, void *data)
{
    const struct slices *slices = data;
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    int order = slices->direction * compare_elements(slices, a, b);
    return order ? order : COMPARE(a, b);
}

static void infer_top_k(graft_call *call)
{
    if (!check_flag(call, "largest") || !check_flag(call, "sorted"))
        return;
    struct dims shape = dims_of_input(call, 0);
    int axis = axis_of(call, shape.count);
    graft_dim k = dims_of_list(call, "K").at[0];
    if (axis < 0 || !ENSURE(call, !graft_dim_is_static(shape.at[axis]) || k.size <= shape.at[axis].size,
                            "K is larger than the axis"))
        return;
    shape.at[axis] = k;
    set_dims(call, 0, &shape);
    set_dims(call, 1, &shape);
}

static void compute_top_k(graft_call *call)
{
    struct dims shape = dims_of_input(call, 0);
    int axis = axis_of(call, shape.count);
    struct slices x = read_slices(call, &shape, axis);
    x.direction = graft_node_int(graft_call_node(call), "largest") ? -1 : 1;
    int64_t k = dims_of_list(call, "K").at[0].size, count = x.outer * k * x.inner;
    if (k > 1 && !graft_node_int(graft_call_node(call), "sorted"))
        graft_call_dispute(call, "without `sorted`, each runtime has its own order");
    int64_t *order = graft_call_scratch(call, x.extent, sizeof *order);
    int64_t *offsets = graft_call_scratch(call, count, sizeof *offsets);
    for (int64_t line = 0; offsets && k && line < x.outer * x.inner && charge_for_sorting(call, x.extent, 1); line++) {
        int64_t outer = line / x.inner, inner = line % x.inner;
        for (int64_t i = 0; i < x.extent; i++)
            order[i] = (outer * x.extent + i) * x.inner + inner;
        qsort_r(order, x.extent, sizeof *order, by_element, &x);
        for (int64_t i = 0; i < k; i++)
            offsets[(outer * k + i) * x.inner + inner] = order[i];
    }
    gather_rows(call, offsets, count, 1);
    int64_t *indices = graft_call_output(call, 1, GRAFT_INT64);
    for (int64_t i = 0; indices && offsets && i < count; i++)
        indices[i] = offsets[i] / x.inner % x.extent;
}

static void set_unique_lists(graft_call *call, graft_dim distinct, graft_dim extent)
{
    for (int output = 1; output <= 3; output++)
        graft_call_set_shape(call, output, GRAFT_INT64, 1, output == 2 ? &extent : &distinct);
}

static void infer_unique(graft_call *call)
{
    struct dims shape;
    int axis = selection_axis(call, &shape);
    set_unique_lists(call, graft_dim_unknown(), axis < 0 ? graft_dim_unknown() : shape.at[axis]);
    infer_compress(call);
}

static void write_unique_lists(graft_call *call, const int64_t *firsts, int64_t distinct, const int64_t *first_equal,
                               int64_t extent)
{
    set_unique_lists(call, graft_dim_of(distinct), graft_dim_of(extent));
    int64_t *places = graft_call_scratch(call, extent, sizeof *places);
    int64_t *indices = graft_call_output(call, 1, GRAFT_INT64), *inverse = graft_call_output(call, 2, GRAFT_INT64);
    int64_t *counts = graft_call_output(call, 3, GRAFT_INT64);
    if (!places)
        return;
    for (int64_t i = 0; i < distinct; i++) {
        places[firsts[i]] = i;
        if (indices)
            indices[i] = firsts[i];
        if (counts)
            counts[i] = 0;
    }
    for (int64_t i = 0; i < extent; i++) {
        if (inverse)
            inverse[i] = places[first_equal[i]];
        if (counts)
            counts[places[first_equal[i]]]++;
    }
}

static void compute_unique(graft_call *call)
{
    struct dims shape;
    int axis = selection_axis(call, &shape);
    struct slices x = read_slices(call, &shape, axis);
    int64_t *order = graft_call_scratch(call, x.extent, sizeof *order);
    int64_t *first_equal = graft_call_scratch(call, x.extent, sizeof *first_equal); /* for each slice */
    if (!charge_for_sorting(call, x.extent, x.outer * x.inner))
        return;
    for (int64_t i = 0; i < x.extent; i++)
        order[i] = i;
    qsort_r(order, x.extent, sizeof *order, by_slice, &x);
    for (int64_t i = 0; i < x.extent; i++)
        first_equal[order[i]] =
            i && compare_slices(&x, order[i - 1], order[i]) == 0 ? first_equal[order[i - 1]] : order[i];

    bool sorted = graft_node_int(graft_call_node(call), "sorted") != 0;
    int64_t distinct = 0;
    for (int64_t i = 0; i < x.extent; i++) {
        int64_t slice = sorted ? order[i] : i;
        if (first_equal[slice] == slice)
            order[distinct++] = slice;
    }
    take_slices(call, shape, axis, order, distinct);
    write_unique_lists(call, order, distinct, first_equal, x.extent);
}

// clang-format off
FAMILY(select,
    OP(Compress, GRAFT_OP_MOVES_DATA, infer_compress, compute_compress, .map_axes = kit_map_axis),
    OP(NonZero,  GRAFT_OP_THRESHOLD,  infer_non_zero, compute_non_zero),
    OP(TopK,     KEEPS_TIES,          infer_top_k,    compute_top_k, .map_axes = kit_map_axis),
    OP(Unique,   GRAFT_OP_STEP,       infer_unique,   compute_unique));
