/* Moving the batch to another axis, and repeating what all samples share. */
#include "batching.h"

/* How many nodes are asked whether a value repeats. */
enum { MOST_VISITS = 64 };

static bool starts_with_units(const graft_value *x, int first, int end)
{
    for (int axis = first; axis < end; axis++)
        if (!graft_dim_is(graft_value_dim(x, axis), 1))
            return false;
    return true;
}

const graft_value *stage_axis_moved(graft_patch *patch, const graft_value *x, int from, int to)
{
    kit_permutation order = {.rank = graft_value_rank(x)};
    for (int axis = 0, next = 0; axis < order.rank; axis++) {
        next += next == from;
        order.from[axis] = axis == to ? from : next++;
    }
    return kit_transpose(patch, x, &order);
}

static void add_extents(struct batching *batching, struct item_list *shape, const graft_value *x, int first, int end)
{
    for (int axis = first; axis < end; axis++)
        add_item(shape, stage_fixed_extent(batching, x, axis));
}

/* The elements of `x`, sample after sample, in some shape. */
static const graft_value *sorted_by_sample(struct batching *batching, const graft_value *x)
{
    struct placement placement = *placement_of(batching, x);
    int axis = placement.axis;
    if (graft_dim_is(placement.outer, 1) && starts_with_units(x, 0, axis))
        return x;
    if (graft_dim_is(graft_value_dim(x, axis), 1))
        return stage_axis_moved(batching->patch, x, axis, 0);
    graft_dim inner = graft_dim_div(graft_value_dim(x, axis), placement.outer);
    if (!graft_dim_is_static(placement.outer) && !graft_dim_is_static(inner))
        return NULL;
    struct item extent = stage_fixed_extent(batching, x, axis);
    struct item before = {.number = placement.outer.size}, after = {.number = inner.size};
    if (!graft_dim_is_static(placement.outer))
        before = stage_arithmetic(batching, "Div", extent, after);
    else if (!graft_dim_is_static(inner))
        after = stage_arithmetic(batching, "Div", extent, before);
    struct item_list split = {0};
    add_extents(batching, &split, x, 0, axis);
    add_item(&split, before);
    add_item(&split, stage_batch_size(batching));
    add_item(&split, after);
    add_extents(batching, &split, x, axis + 1, graft_value_rank(x));
    return stage_axis_moved(batching->patch, stage_reshape(batching, x, split), axis + 1, 0);
}

const graft_value *stage_stacked(struct batching *batching, const graft_value *x, int rank)
{
    if (!placement_of(batching, x))
        return stage_repeated(batching, kit_over_axes(batching->patch, "Unsqueeze", x, KIT_INTS(0)), 0, false);
    const graft_value *sorted = batching->size == 1 ? sorted_by_sample(batching, x) : NULL;
    if (!sorted)
        return NULL;
    struct item_list shape = {0};
    add_item(&shape, stage_batch_size(batching));
    while (shape.count <= rank - graft_value_rank(x))
        add_item(&shape, (struct item){.number = 1});
    add_extents(batching, &shape, x, 0, graft_value_rank(x));
    return stage_reshape(batching, sorted, shape);
}

const graft_value *stage_unstacked(struct batching *batching, const graft_value *stacked, int axis)
{
    if (graft_value_rank(stacked) < axis + 2)
        return NULL;
    struct item_list shape = {0};
    add_extents(batching, &shape, stacked, 1, graft_value_rank(stacked));
    shape.items[axis] = stage_opened(batching, shape.items[axis]);
    bool is_sorted = starts_with_units(stacked, 1, axis + 1);
    return stage_reshape(batching, is_sorted ? stacked : stage_axis_moved(batching->patch, stacked, 0, axis), shape);
}

const graft_value *stage_moved(struct batching *batching, const graft_value *x, int axis)
{
    const struct placement *placement = placement_of(batching, x);
    if (placement->axis == axis && graft_dim_is(placement->outer, 1))
        return x;
    return stage_unstacked(batching, stage_stacked(batching, x, graft_value_rank(x)), axis);
}

static bool constant_repeats(const struct batching *batching, const graft_value *x, int axis)
{
    int64_t part = graft_value_dim(x, axis).size / batching->size, extent = part * batching->size;
    const graft_value *later = kit_slice(batching->patch, x, axis, part, extent, 1);
    const graft_value *earlier = kit_slice(batching->patch, x, axis, 0, extent - part, 1);
    return graft_value_constant(later) && graft_value_constant(earlier) &&
           graft_tensor_equal(graft_value_constant(later), graft_value_constant(earlier));
}

/* Whether `x` is proven to have the same part for each sample of the fixed batch. An axis below 0 is one that it lacks.
 */
static bool repeats(const struct batching *batching, const graft_value *x, int axis, int *visits)
{
    if (graft_value_rank(x) < 0 || ++*visits > MOST_VISITS)
        return false;
    if (axis < 0 || graft_dim_is(graft_value_dim(x, axis), 1))
        return true;
    if (graft_value_constant(x))
        return constant_repeats(batching, x, axis);
    const graft_node *node = graft_value_producer(x);
    const graft_value *first = graft_node_input(node, 0), *indices = graft_node_input(node, 1);
    if (graft_node_is(node, "ConstantOfShape"))
        return true;
    if (graft_node_is(node, "Expand"))
        return repeats(batching, first, axis - graft_value_rank(x) + graft_value_rank(first), visits);
    if (graft_node_is(node, "Gather") && graft_node_int(node, "axis") == 0 && axis < graft_value_rank(indices))
        return repeats(batching, indices, axis, visits);
    kit_permutation order;
    if (kit_read_permutation(node, &order))
        return repeats(batching, first, (int)order.from[axis], visits);
    int64_t own = graft_value_dim(first, axis).size;
    if (graft_node_is(node, "Tile") && own && graft_value_dim(x, axis).size / own % batching->size == 0)
        return graft_dim_is_static(graft_value_dim(x, axis));
    if (graft_node_is(node, KIT_RESHAPE_OPS "|Conv"))
        return axis == 0 && own && own % batching->size == 0 && repeats(batching, first, 0, visits);
    graft_axis_map map = {.size = sizeof map};
    if (!graft_node_map_axes(node, &map) || map.dropped || (map.mixed | map.fixed) >> axis & 1 ||
        (map.axis_count && !map.mixed))
        return false;
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *input = graft_node_input(node, i);
        if (input && kit_maps_input(map.inputs, i) &&
            !repeats(batching, input, axis - map.rank + graft_value_rank(input), visits))
            return false;
    }
    return true;
}

const graft_value *stage_repeated(struct batching *batching, const graft_value *x, int axis, bool broadcasts)
{
    graft_dim extent = graft_value_dim(x, axis);
    if (batching->size > 1) {
        if (!graft_dim_is_static(extent) || extent.size % batching->size || !repeats(batching, x, axis, &(int){0}))
            return NULL;
        extent.size /= batching->size;
        x = kit_slice(batching->patch, x, axis, 0, extent.size, 1);
    }
    if (graft_dim_is(extent, 1) && broadcasts)
        return x;
    struct item_list factors = {0};
    for (int i = 0; i < graft_value_rank(x); i++)
        add_item(&factors, i == axis ? stage_batch_size(batching) : (struct item){.number = 1});
    const char *op = graft_dim_is(extent, 1) ? "Expand" : "Tile";
    return graft_draft_output(KIT_DRAFT(batching->patch, op, x, stage_list(batching, &factors)), 0);
}
