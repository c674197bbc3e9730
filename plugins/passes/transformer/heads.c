#include "heads.h"

#include <string.h>

/* How far a chain of layout ops is followed. */
enum { LONGEST_CHAIN = 8 };

bool same_dim(const graft_value *a, const graft_value *b, int axis)
{
    return graft_dim_equal(graft_value_dim(a, axis), graft_value_dim(b, axis));
}

bool same_rows(const graft_value *a, const graft_value *b)
{
    bool same = graft_value_rank(a) > 0 && graft_value_rank(a) == graft_value_rank(b);
    for (int axis = 0; same && axis < graft_value_rank(a) - 1; axis++)
        same = same_dim(a, b, axis);
    return same;
}

bool acts_on_last_axis(const graft_node *node, int rank)
{
    int64_t axis = graft_node_int(node, "axis");
    return rank > 0 && (axis == -1 || axis == rank - 1);
}

const graft_value *input_of(const graft_value *value, const char *ops)
{
    const graft_node *producer = graft_value_producer(value);
    return graft_node_is(producer, ops) ? graft_node_input(producer, 0) : NULL;
}

const graft_value *before_reshapes(const graft_value *value)
{
    for (int i = 0; i < LONGEST_CHAIN && input_of(value, KIT_RESHAPE_OPS); i++)
        value = graft_node_input(graft_value_producer(value), 0);
    return value;
}

bool has_kernel_type(const graft_value *value)
{
    return graft_value_dtype(value) == GRAFT_FLOAT32 || graft_value_dtype(value) == GRAFT_FLOAT16;
}

bool has_declarable_width(const graft_value *value)
{
    if (!graft_dim_is_static(graft_value_dim(value, -1)))
        return false;
    if (!graft_value_is_input(value) && !graft_value_is_output(value))
        return true;
    const graft_type *declared = graft_value_declared_type(value);
    int rank = graft_type_rank(declared);
    return rank > 0 && graft_dim_is_static(graft_type_dims(declared)[rank - 1]);
}

bool swaps_heads_and_tokens(const graft_node *node)
{
    static const int64_t swap[] = {0, 2, 1, 3};
    graft_ints perm = graft_node_is(node, "Transpose") ? graft_node_ints(node, "perm") : (graft_ints){0};
    return perm.count == 4 && memcmp(perm.items, swap, sizeof swap) == 0;
}

bool has_fixed_heads(const graft_value *value)
{
    graft_dim heads = graft_value_dim(value, 2), size = graft_value_dim(value, 3);
    return graft_value_rank(value) == 4 && heads.size > 0 && size.size > 0 && graft_dim_mul(heads, size).size > 0;
}

static const graft_value *reshape(graft_patch *patch, const graft_value *value, graft_ints target)
{
    return graft_patch_binary(patch, "Reshape", value, graft_patch_ints(patch, target));
}

const graft_value *merge_heads(graft_patch *patch, const graft_value *value)
{
    graft_dim features = graft_dim_mul(graft_value_dim(value, 2), graft_value_dim(value, 3));
    const graft_value *before = value;
    for (int i = 0; i < LONGEST_CHAIN && before; i++, before = input_of(before, KIT_RESHAPE_OPS))
        if (kit_has_shape(before, KIT_DIMS(graft_value_dim(value, 0), graft_value_dim(value, 1), features)))
            return before;
    return reshape(patch, value, KIT_INTS(0, 0, features.size));
}

const graft_value *split_heads(graft_patch *patch, const graft_value *value, graft_dim heads, graft_dim size)
{
    return reshape(patch, value, KIT_INTS(0, 0, heads.size, size.size));
}

static int axis_with(const graft_value *value, graft_dim dim)
{
    for (int axis = 0; axis < graft_value_rank(value); axis++)
        if (graft_dim_equal(graft_value_dim(value, axis), dim))
            return axis;
    return KIT_NO_AXIS;
}

/* Early values are best: all layers then read the same one, and no layout op stays for the sake of its shape. */
static const graft_value *holder_of(graft_dim dim, const graft_value *const *near)
{
    const graft_graph *graph = graft_value_graph(near[0]);
    for (int i = 0; i < graft_graph_input_count(graph); i++)
        if (axis_with(graft_graph_input(graph, i), dim) != KIT_NO_AXIS)
            return graft_graph_input(graph, i);
    const graft_value *holder = NULL;
    for (; *near && !holder; near++) {
        const graft_value *value = *near;
        for (int i = 0; i < LONGEST_CHAIN && axis_with(value, dim) != KIT_NO_AXIS; i++) {
            holder = value;
            value = input_of(value, "Transpose|Reshape|Unsqueeze|Expand");
        }
    }
    return holder;
}

static const graft_value *extent_vector(graft_patch *patch, graft_dim dim, const graft_value *const *near)
{
    if (graft_dim_is_static(dim))
        return graft_patch_ints(patch, (graft_ints){&dim.size, 1});
    const graft_value *holder = holder_of(dim, near);
    /* Reading past + new from the joined keys would keep their Concat out of the Attention. */
    graft_dim_form form = graft_dim_form_of(dim);
    if ((form == GRAFT_DIM_SUM || form == GRAFT_DIM_MAX) && !graft_value_is_input(holder)) {
        const char *op = form == GRAFT_DIM_SUM ? "Add" : "Max";
        const graft_value *all = extent_vector(patch, graft_dim_operand(dim, 0), near);
        for (int i = 1; all && i < graft_dim_operand_count(dim); i++) {
            const graft_value *next = extent_vector(patch, graft_dim_operand(dim, i), near);
            all = next ? graft_patch_binary(patch, op, all, next) : NULL;
        }
        if (all)
            return all;
    }
    if (!holder)
        return NULL;
    graft_draft *shape = KIT_DRAFT(patch, "Shape", holder);
    graft_draft_set_int(shape, "start", axis_with(holder, dim));
    graft_draft_set_int(shape, "end", axis_with(holder, dim) + 1);
    return graft_draft_output(shape, 0);
}

const graft_value *spread_to(graft_patch *patch, const graft_value *value, int rank, const graft_dim *dims,
                             const graft_value *const *near)
{
    const graft_value *extents[GRAFT_MAX_RANK];
    int64_t numbers[GRAFT_MAX_RANK];
    bool is_needed = graft_value_rank(value) < rank, is_static = true;
    for (int axis = 0; axis < rank; axis++) {
        bool has_it = graft_dim_equal(graft_value_dim(value, axis - rank), dims[axis]);
        graft_dim extent = has_it ? graft_dim_of(1) : dims[axis];
        is_needed |= !has_it;
        is_static &= graft_dim_is_static(extent);
        numbers[axis] = extent.size;
        extents[axis] = extent_vector(patch, extent, near);
        if (!extents[axis])
            return NULL;
    }
    if (!is_needed)
        return value;
    if (is_static)
        return graft_draft_output(
            KIT_DRAFT(patch, "Expand", value, graft_patch_ints(patch, (graft_ints){numbers, rank})), 0);
    return graft_patch_binary(patch, "Expand", value, kit_concat(patch, 0, extents, rank));
}

graft_dim extent_of(const graft_value *value, int axis)
{
    return value && graft_value_rank(value) >= -axis ? graft_value_dim(value, axis) : graft_dim_of(1);
}

bool covers(graft_dim own, graft_dim other)
{
    return graft_dim_equal(graft_dim_broadcast(own, other), own);
}

kit_refusal expand_along(graft_patch *patch, const graft_value **operand, int axis, graft_dim own, graft_dim other,
                         const graft_value *const *near)
{
    if (covers(own, other))
        return NULL;
    if (graft_dim_is_static(own))
        return "an operand is broadcast along batches, heads or tokens";
    int rank = graft_value_rank(*operand);
    graft_dim dims[GRAFT_MAX_RANK];
    for (int i = 0; i < rank; i++)
        dims[i] = i == rank + axis ? other : graft_dim_of(1);
    *operand = spread_to(patch, *operand, rank, dims, near);
    return *operand ? NULL : "the number of batches, heads or tokens is unknown";
}
