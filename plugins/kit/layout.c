#include <graft/kit/layout.h>
#include <graft/kit/shapes.h>
#include <graft/kit/values.h>

const graft_value *kit_reshape(graft_patch *patch, const graft_value *x, graft_ints shape)
{
    bool has_shape = graft_value_rank(x) == shape.count;
    bool has_zero = false;
    for (int axis = 0; axis < shape.count; axis++) {
        has_shape = has_shape && graft_dim_is(graft_value_dim(x, axis), shape.items[axis]);
        has_zero = has_zero || shape.items[axis] == 0;
    }
    if (!x || has_shape)
        return x;

    graft_draft *reshape = KIT_DRAFT(patch, "Reshape", x);
    graft_draft_set_ints(reshape, "shape", shape);
    if (has_zero)
        graft_draft_set_int(reshape, "allowzero", 1);
    return kit_output_or_fold(reshape, x);
}

const graft_value *kit_over_axes(graft_patch *patch, const char *op, const graft_value *x, graft_ints axes)
{
    if (!x || axes.count == 0)
        return x;
    graft_draft *draft = KIT_DRAFT(patch, op, x);
    graft_draft_set_ints(draft, "axes", axes);
    return kit_output_or_fold(draft, x);
}

/* Whether `longer` is `shorter` with extents of 1 put in; `axes` then lists them. */
static bool only_adds_ones(int short_rank, const graft_dim *shorter, int long_rank, const graft_dim *longer,
                           int64_t *axes)
{
    int matched = 0, added = 0;
    for (int axis = 0; axis < long_rank; axis++) {
        if (matched < short_rank && graft_dim_equal(shorter[matched], longer[axis]))
            matched++;
        else if (graft_dim_is(longer[axis], 1))
            axes[added++] = axis;
        else
            return false;
    }
    return long_rank >= 0 && matched == short_rank;
}

static const graft_value *with_list(graft_patch *patch, const char *op, const graft_value *x, const char *name,
                                    graft_ints list)
{
    graft_draft *draft = KIT_DRAFT(patch, op, x);
    graft_draft_set_ints(draft, name, list);
    bool would_copy =
        graft_value_use_count(x) > 1 && graft_tensor_bytes(graft_value_constant(x)) > KIT_MOST_COPIED_BYTES;
    return would_copy ? graft_draft_output(draft, 0) : kit_output_or_fold(draft, x);
}

const graft_value *kit_reshape_as(graft_patch *patch, const graft_value *x, int rank, const graft_dim *dims,
                                  int free_axis)
{
    int64_t list[GRAFT_MAX_RANK];
    int own_rank = graft_value_rank(x);
    const graft_dim *own = graft_type_dims(graft_value_type(x));
    if (!x || rank < 0)
        return NULL;
    if (only_adds_ones(own_rank, own, rank, dims, list))
        return rank == own_rank ? x : with_list(patch, "Unsqueeze", x, "axes", (graft_ints){list, rank - own_rank});
    if (only_adds_ones(rank, dims, own_rank, own, list))
        return with_list(patch, "Squeeze", x, "axes", (graft_ints){list, own_rank - rank});
    if (kit_reshape_target(x, rank, dims, free_axis, list))
        return with_list(patch, "Reshape", x, "shape", (graft_ints){list, rank});
    return NULL;
}

const graft_value *kit_slice(graft_patch *patch, const graft_value *x, int64_t axis, int64_t start, int64_t end,
                             int64_t step)
{
    graft_draft *slice = KIT_DRAFT(patch, "Slice", x);
    graft_draft_set_ints(slice, "starts", KIT_INTS(start));
    graft_draft_set_ints(slice, "ends", KIT_INTS(end));
    graft_draft_set_ints(slice, "axes", KIT_INTS(axis));
    if (step != 1)
        graft_draft_set_ints(slice, "steps", KIT_INTS(step));
    return kit_output_or_fold(slice, x);
}

const graft_value *kit_concat(graft_patch *patch, int64_t axis, const graft_value *const *parts, int count)
{
    if (count == 1)
        return parts[0];
    graft_draft *concat = graft_patch_node(patch, "Concat", parts, count);
    graft_draft_set_int(concat, "axis", axis);
    return graft_draft_output(concat, 0);
}

graft_draft *kit_split(graft_patch *patch, const graft_value *x, int64_t axis, const int64_t *sizes, int count)
{
    graft_draft *split = KIT_DRAFT(patch, "Split", x);
    graft_draft_set_int(split, "axis", axis);
    graft_draft_set_ints(split, "split", (graft_ints){sizes, count});
    graft_draft_set_output_count(split, count);
    return split;
}

bool kit_read_permutation(const graft_node *node, kit_permutation *order)
{
    if (!graft_node_is(node, "Transpose") || !graft_node_knows(node, "perm"))
        return false;
    graft_ints perm = graft_node_ints(node, "perm");
    int64_t rank = perm.count ? perm.count : graft_value_rank(graft_node_input(node, 0));
    if (rank < 0 || rank > GRAFT_MAX_RANK)
        return false;
    *order = (kit_permutation){.rank = (int)rank};
    for (int axis = 0; axis < rank; axis++) {
        order->from[axis] = perm.count ? perm.items[axis] : rank - 1 - axis;
        if (order->from[axis] < 0 || order->from[axis] >= rank)
            return false;
    }
    return true;
}

bool kit_maps_input(uint32_t inputs, int index)
{
    return inputs >> (index < 31 ? index : 31) & 1;
}

bool kit_is_identity(const kit_permutation *order)
{
    for (int axis = 0; axis < order->rank; axis++)
        if (order->from[axis] != axis)
            return false;
    return true;
}

const graft_value *kit_transpose(graft_patch *patch, const graft_value *x, const kit_permutation *order)
{
    if (!x || kit_is_identity(order))
        return x;
    return with_list(patch, "Transpose", x, "perm", (graft_ints){order->from, order->rank});
}

bool kit_read_padding(const graft_node *pad, int rank, kit_padding *added)
{
    graft_ints pads = graft_node_ints(pad, "pads"), axes = graft_node_ints(pad, "axes");
    int64_t count = pads.count / 2;
    *added = (kit_padding){0};
    for (int i = 0; i < count; i++) {
        int64_t axis = i < axes.count ? axes.items[i] : i, before = pads.items[i], after = pads.items[count + i];
        if (axis < -rank || axis >= rank || before < 0 || after < 0 || before > INT32_MAX || after > INT32_MAX)
            return false;
        added->before[(axis + rank) % rank] = before;
        added->after[(axis + rank) % rank] = after;
    }
    return true;
}
