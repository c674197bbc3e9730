#include "plugins/ops/onnx/elementwise.h"

#include <inttypes.h>

#define MAX_SYMBOLIC_INPUTS 8

bool has_items(graft_dtype dtype)
{
    return kit_wide_dtype(dtype) == GRAFT_INT64;
}

#define INT32_RANGE (INT64_C(1) << 32)
enum { LARGEST_FACTOR = 16, LARGEST_OFFSET = 1 << 24 };

/* Whether the dim is at most a small multiple of the axes that it names, so that no ordinary tensor overflows it. */
static bool grows_slowly(graft_dim dim)
{
    int count = graft_dim_operand_count(dim);
    graft_dim first = graft_dim_operand(dim, 0);
    if (graft_dim_form_of(dim) == GRAFT_DIM_PRODUCT && (count > 2 || first.size < 1 || first.size > LARGEST_FACTOR))
        return false;
    for (int i = 0; i < count; i++)
        if (!grows_slowly(graft_dim_operand(dim, i)))
            return false;
    return !graft_dim_is_unknown(dim) && dim.size > -LARGEST_OFFSET && dim.size < LARGEST_OFFSET;
}

static bool is_wrap_around(graft_dim term)
{
    graft_dim factor = graft_dim_operand(term, 0), turns = graft_dim_operand(term, 1);
    return graft_dim_form_of(term) == GRAFT_DIM_PRODUCT && factor.size && factor.size % INT32_RANGE == 0 &&
           graft_dim_form_of(turns) == GRAFT_DIM_QUOTIENT && graft_dim_operand(turns, 1).size >= LARGEST_OFFSET;
}

graft_dim without_wrap_around(graft_dim item)
{
    graft_dim rest = item;
    for (int i = 0; graft_dim_form_of(item) == GRAFT_DIM_SUM && i < graft_dim_operand_count(item); i++)
        if (is_wrap_around(graft_dim_operand(item, i)))
            rest = graft_dim_sub(rest, graft_dim_operand(item, i));
    return rest;
}

graft_dim item_within(graft_dim item, graft_dtype dtype)
{
    if (dtype == GRAFT_INT64)
        return item;
    if (graft_dim_at_most(graft_dim_of((int64_t)graft_dtype_lowest(dtype)), item) &&
        graft_dim_at_most(item, graft_dim_of((int64_t)graft_dtype_highest(dtype))))
        return item;
    item = without_wrap_around(item);
    if (dtype != GRAFT_INT32 || !grows_slowly(item))
        return graft_dim_unknown();
    graft_dim range = graft_dim_of(INT32_RANGE);
    graft_dim turns = graft_dim_div(graft_dim_add(item, graft_dim_of(INT32_RANGE / 2)), range);
    return graft_dim_sub(item, graft_dim_mul(range, turns));
}

/* The number of elements if the shape is static and small, else 0. */
static int64_t small_shape(int rank, const graft_dim *dims, int64_t *extents)
{
    int64_t count = rank >= 0;
    for (int axis = 0; axis < rank; axis++) {
        if (!graft_dim_is_static(dims[axis]) || dims[axis].size > GRAFT_MAX_ITEMS)
            return 0;
        extents[axis] = dims[axis].size;
        count *= extents[axis];
        if (count > GRAFT_MAX_ITEMS)
            return 0;
    }
    return count;
}

static void line_up_items(const graft_value *input, graft_ints shape, int64_t count, graft_dim *items)
{
    int64_t extents[GRAFT_MAX_RANK];
    int rank = graft_value_rank(input);
    bool usable =
        has_items(graft_value_dtype(input)) && small_shape(rank, graft_type_dims(graft_value_type(input)), extents) > 0;
    kit_walk w;
    kit_walk_start(&w, shape);
    kit_walk_add_broadcast(&w, (graft_ints){extents, usable ? rank : 0});
    for (int64_t i = 0; i < count; i++, kit_walk_next(&w))
        items[i] = usable ? graft_value_item(input, w.at[0]) : graft_dim_unknown();
}

void infer_with_items(graft_call *call, graft_dtype dtype, item_rule *rule)
{
    int rank;
    graft_dim dims[GRAFT_MAX_RANK];
    if (!kit_broadcast_inputs(call, &rank, dims))
        return;
    graft_call_set_shape(call, 0, dtype, rank, dims);

    int inputs = graft_node_input_count(graft_call_node(call));
    if (!rule || !has_items(dtype) || inputs > MAX_SYMBOLIC_INPUTS)
        return;
    int64_t extents[GRAFT_MAX_RANK];
    int64_t count = small_shape(rank, dims, extents);
    if (count == 0)
        return;

    graft_dim operands[MAX_SYMBOLIC_INPUTS][GRAFT_MAX_ITEMS], results[GRAFT_MAX_ITEMS];
    for (int input = 0; input < inputs; input++)
        line_up_items(kit_input(call, input), (graft_ints){extents, rank}, count, operands[input]);
    for (int64_t i = 0; i < count; i++) {
        graft_dim items[MAX_SYMBOLIC_INPUTS];
        for (int input = 0; input < inputs; input++)
            items[input] = operands[input][i];
        results[i] = item_within(rule(call, items, inputs), dtype);
    }
    graft_call_set_items(call, 0, results, count);
}

graft_dtype dtype_attribute(graft_call *call, const char *name)
{
    const graft_node *node = graft_call_node(call);
    int64_t number = graft_node_knows(node, name) ? graft_node_int(node, name) : GRAFT_UNTYPED;
    if (number == GRAFT_UNTYPED || (number == (graft_dtype)number && graft_dtype_name((graft_dtype)number)))
        return (graft_dtype)number;
    graft_call_fail(call, "%s = %" PRId64 " is no element type", name, number);
    return GRAFT_UNTYPED;
}
