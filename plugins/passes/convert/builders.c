#include "builders.h"

/* More heads or channels than any model has. It bounds the index vectors that a declared shape can ask for. */
enum { MOST_REPEATED = 1 << 24 };

const graft_value *join_along(graft_patch *patch, int64_t axis, const graft_value *const *parts, int count)
{
    graft_draft *concat = graft_patch_node(patch, "Concat", NULL, 0);
    const graft_value *last = NULL;
    int given = 0;
    bool constant = true;
    for (int i = 0; i < count; i++) {
        if (!parts[i])
            continue;
        last = parts[i];
        graft_draft_set_input(concat, given++, last);
        constant = constant && graft_value_constant(last);
    }
    graft_draft_set_int(concat, "axis", axis);
    if (given < 2)
        return last;
    return constant ? graft_draft_fold(concat, 0) : graft_draft_output(concat, 0);
}

const graft_value *permute_axes(graft_patch *patch, const graft_value *x, graft_ints order)
{
    bool moves = false;
    for (int64_t i = 0; i < order.count; i++)
        moves = moves || order.items[i] != i;
    if (!moves)
        return x;
    graft_draft *transpose = KIT_DRAFT(patch, "Transpose", x);
    graft_draft_set_ints(transpose, "perm", order);
    return kit_output_or_fold(transpose, x);
}

const graft_value *extents_of(graft_patch *patch, const graft_value *x, int first, int end)
{
    int64_t sizes[GRAFT_MAX_RANK];
    int count = 0;
    while (first + count < end && graft_dim_is_static(graft_value_dim(x, first + count))) {
        sizes[count] = graft_value_dim(x, first + count).size;
        count++;
    }
    if (first + count >= end)
        return graft_patch_ints(patch, (graft_ints){sizes, count});
    return kit_slice(patch, graft_patch_unary(patch, "Shape", x), 0, first, end, 1);
}

/* Whether a 0 in `shape`, read as "copy this extent", still gives 0. Beside a -1 no 0 is allowed. */
static bool zeros_copy_zeros(const graft_value *x, const graft_value *shape, int rank)
{
    bool harmless = true;
    for (int axis = 0; axis < rank; axis++) {
        graft_dim item = graft_value_item(shape, axis);
        if (graft_dim_is(item, -1))
            return true;
        harmless &= graft_dim_at_most(graft_dim_of(1), item) || graft_dim_equal(item, graft_value_dim(x, axis));
    }
    return harmless;
}

const graft_value *reshape_exactly(graft_match *match, graft_patch *patch, const graft_value *x,
                                   const graft_value *shape)
{
    graft_dim rank = graft_value_count(shape);
    bool has_rank = graft_dim_is_static(rank) && rank.size <= GRAFT_MAX_RANK;
    if (has_rank && zeros_copy_zeros(x, shape, (int)rank.size))
        return graft_patch_binary(patch, "Reshape", x, shape);
    if (graft_graph_opset(graft_match_graph(match), "") >= 14) {
        graft_draft *reshape = KIT_DRAFT(patch, "Reshape", x, shape);
        graft_draft_set_int(reshape, "allowzero", 1);
        return graft_draft_output(reshape, 0);
    }
    if (!has_rank) {
        graft_decline(match, "the rank of the result is not known");
        return NULL;
    }
    graft_dim dims[GRAFT_MAX_RANK];
    int64_t target[GRAFT_MAX_RANK];
    for (int axis = 0; axis < rank.size; axis++)
        dims[axis] = graft_value_item(shape, axis);
    if (kit_reshape_target(x, (int)rank.size, dims, KIT_NO_AXIS, target))
        return graft_patch_binary(patch, "Reshape", x, graft_patch_ints(patch, (graft_ints){target, rank.size}));
    /* As [count, 1, 1, ...], with a 0 wherever `shape` has one: there is then a 0 to copy. */
    int64_t column[GRAFT_MAX_RANK];
    for (int axis = 0; axis < rank.size; axis++)
        column[axis] = axis ? 1 : -1;
    const graft_value *flat = kit_reshape(patch, x, (graft_ints){column, rank.size});
    const graft_value *zero_or_one = kit_cast(patch, kit_cast(patch, shape, GRAFT_BOOL), GRAFT_INT64);
    return graft_patch_binary(patch, "Reshape", graft_patch_binary(patch, "Expand", flat, zero_or_one), shape);
}

const graft_value *positions_on(graft_patch *patch, const graft_value *x, int axis)
{
    const graft_value *count = kit_over_axes(patch, "Squeeze", extents_of(patch, x, axis, axis + 1), KIT_INTS(0));
    const graft_value *zero = graft_patch_scalar_like(patch, count, 0), *one = graft_patch_scalar_like(patch, count, 1);
    return graft_draft_output(KIT_DRAFT(patch, "Range", zero, count, one), 0);
}

const graft_value *repeat_each(graft_match *match, graft_patch *patch, const graft_value *x, int axis, int64_t count,
                               int64_t times)
{
    if (times == 1)
        return x;
    if (count * times > MOST_REPEATED) {
        graft_decline(match, "it has more than %d heads or channels", MOST_REPEATED);
        return NULL;
    }
    int64_t *indices = graft_match_scratch(match, count * times, sizeof *indices);
    for (int64_t i = 0; i < count * times; i++)
        indices[i] = i / times;
    graft_draft *gather = KIT_DRAFT(patch, "Gather", x, graft_patch_ints(patch, (graft_ints){indices, count * times}));
    graft_draft_set_int(gather, "axis", axis);
    return kit_output_or_fold(gather, x);
}
