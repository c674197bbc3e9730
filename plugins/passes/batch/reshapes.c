/* Ops that change or read a shape. */
#include "batching.h"

static graft_dim count_before(const graft_value *x, int end)
{
    graft_dim count = graft_dim_of(1);
    for (int axis = 0; axis < end; axis++)
        count = graft_dim_mul(count, graft_value_dim(x, axis));
    return count;
}

/* Unknown unless it is exact. */
static graft_dim quotient(graft_dim a, graft_dim b)
{
    graft_dim result = graft_dim_div(a, b);
    return graft_dim_equal(graft_dim_mul(result, b), a) ? result : graft_dim_unknown();
}

bool has_unit_beside(const graft_value *x, int axis)
{
    return (axis > 0 && graft_dim_is(graft_value_dim(x, axis - 1), 1)) || graft_dim_is(graft_value_dim(x, axis + 1), 1);
}

/* Finds the axis of `y` within which the batch lies, given the product of the extents before the batch. An axis of its
 * own is best. Between two axes it joins the later, unless that is the last, which most layers sum over. */
static bool find_placement(const struct batching *batching, const graft_value *y, graft_dim before,
                           struct placement *placement)
{
    bool is_found = false;
    int rank = graft_value_rank(y);
    for (int axis = 0; axis < rank; axis++) {
        graft_dim outer = quotient(before, count_before(y, axis)), extent = graft_value_dim(y, axis);
        if (graft_dim_is_unknown(quotient(extent, graft_dim_mul(outer, graft_dim_of(batching->size)))))
            continue;
        bool is_alone = graft_dim_is(extent, batching->size);
        if (is_alone || !is_found || axis < rank - 1)
            *placement = (struct placement){axis, outer, is_alone && !has_unit_beside(y, axis)};
        is_found = true;
        if (is_alone)
            break;
    }
    return is_found;
}

static int clamped_axis(int64_t axis, int rank)
{
    return (int)CLAMP(axis < 0 ? axis + rank : axis, 0, rank);
}

/* The extent of an axis of the result in the fixed model, or -1 if only the number of elements tells it. */
static struct item result_extent(struct batching *batching, const graft_node *node, int axis)
{
    const graft_value *x = graft_node_input(node, 0);
    graft_dim extent = graft_value_dim(graft_node_output(node, 0), axis);
    if (graft_dim_is_static(extent))
        return (struct item){.number = extent.size};
    for (int own = 0; own < graft_value_rank(x); own++)
        if (graft_dim_equal(graft_value_dim(x, own), extent))
            return stage_fixed_extent(batching, x, own);
    if (graft_node_is(node, "Flatten")) {
        int border = clamped_axis(graft_node_int(node, "axis"), graft_value_rank(x));
        struct item product = {.number = 1};
        for (int own = axis ? border : 0; own < (axis ? graft_value_rank(x) : border); own++)
            product = stage_arithmetic(batching, "Mul", stage_fixed_extent(batching, x, own), product);
        return product;
    }
    if (!graft_node_is(node, "Reshape") || !graft_dim_equal(graft_value_item(graft_node_input(node, 1), axis), extent))
        return (struct item){.number = -1};
    return stage_item(batching, node, "shape", axis);
}

static kit_refusal rewrite_as_reshape(struct batching *batching, const graft_node *node)
{
    const graft_value *x = graft_node_input(node, 0), *y = graft_node_output(node, 0), *source = x;
    struct placement from = *placement_of(batching, x), to;
    if (!graft_value_rank(y))
        return "gives a result that has no axis for the batch";
    if (!find_placement(batching, y, graft_dim_mul(count_before(x, from.axis), from.outer), &to)) {
        if (batching->size > 1)
            return MIXES_SAMPLES;
        source = stage_moved(batching, x, 0);
        if (!source || !find_placement(batching, y, graft_dim_of(1), &to))
            return CANNOT_SEPARATE;
    }
    to.is_certain &= from.is_certain && !has_unit_beside(x, from.axis);
    struct item_list shape = {0};
    int open = 0;
    for (int axis = 0; axis < graft_value_rank(y); axis++) {
        struct item extent = result_extent(batching, node, axis);
        bool is_open = !extent.value && extent.number == -1;
        if (axis == to.axis && !is_open)
            extent = stage_opened(batching, extent);
        extent.is_copy = source == x && (axis == to.axis) == (axis == from.axis) &&
                         graft_dim_equal(graft_value_dim(x, axis), graft_value_dim(y, axis));
        open += is_open;
        add_item(&shape, extent);
    }
    if (open > 1)
        return "has a shape that graft cannot follow";
    set_result(batching, node, 0, stage_reshape(batching, source, shape), to);
    return NULL;
}

static uint32_t listed_axes(const graft_node *node, int rank)
{
    graft_ints axes = graft_node_ints(node, "axes");
    uint32_t listed = 0;
    for (int64_t i = 0; i < axes.count; i++)
        listed |= 1U << (axes.items[i] < 0 ? axes.items[i] + rank : axes.items[i]);
    return listed;
}

kit_refusal batch_reshape(struct batching *batching, const graft_node *node)
{
    kit_refusal reason = check_batched_inputs(batching, node, 1);
    if (reason)
        return reason;
    const graft_value *x = graft_node_input(node, 0), *y = graft_node_output(node, 0);
    struct placement placement = *placement_of(batching, x);
    if (!graft_dim_is(graft_value_dim(x, placement.axis), batching->size))
        return rewrite_as_reshape(batching, node); /* which may give it an axis of its own again */
    if (graft_node_is(node, "Unsqueeze") && graft_node_knows(node, "axes")) {
        uint32_t added = listed_axes(node, graft_value_rank(y));
        for (int axis = 0; axis <= placement.axis; axis++)
            placement.axis += (int)(added >> axis & 1);
    } else if (graft_node_is(node, "Squeeze") && graft_node_knows(node, "axes")) {
        uint32_t removed = listed_axes(node, graft_value_rank(x));
        if (!removed || removed >> placement.axis & 1)
            return rewrite_as_reshape(batching, node);
        placement.axis -= __builtin_popcount(removed & ((1U << placement.axis) - 1));
    } else if (graft_node_is(node, "Flatten") && graft_node_int(node, "axis") == 1 && placement.axis == 0) {
        /* The batch stays where it is. */
    } else {
        return rewrite_as_reshape(batching, node);
    }
    set_result(batching, node, 0, NULL, placement);
    return NULL;
}

kit_refusal batch_transpose(struct batching *batching, const graft_node *node)
{
    kit_permutation order;
    if (!kit_read_permutation(node, &order))
        return "has an order that is not known";
    struct placement placement = *placement_of(batching, graft_node_input(node, 0));
    int axis = 0;
    while (order.from[axis] != placement.axis)
        axis++;
    placement.axis = axis;
    set_result(batching, node, 0, NULL, placement);
    return NULL;
}

/* What is computed from a shape stays as it was for the fixed batch. The rules bring the batch in where it is needed.
 */
kit_refusal batch_shape(struct batching *batching, const graft_node *node)
{
    const graft_value *x = graft_node_input(node, 0);
    int rank = graft_value_rank(x), batch = placement_of(batching, x)->axis;
    int start = clamped_axis(graft_node_int(node, "start"), rank);
    int end = graft_node_has(node, "end") ? clamped_axis(graft_node_int(node, "end"), rank) : rank;
    if (batch < start || batch >= end)
        return NULL;
    struct item_list shape = {0};
    for (int axis = start; axis < end; axis++)
        add_item(&shape, stage_fixed_extent(batching, x, axis));
    replace_result(batching, node, 0, stage_list(batching, &shape));
    return NULL;
}

kit_refusal batch_size(struct batching *batching, const graft_node *node)
{
    graft_patch *patch = batching->patch;
    const graft_value *size = graft_draft_output(graft_patch_copy(patch, node), 0);
    const graft_value *count = kit_over_axes(patch, "Squeeze", stage_batch_size(batching).value, KIT_INTS(0));
    replace_result(
        batching, node, 0,
        kit_with_number(patch, "Mul", graft_patch_binary(patch, "Div", size, count), (double)batching->size));
    return NULL;
}
