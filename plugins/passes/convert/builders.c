#include "extents.h"

#include "values.h"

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
    return given < 2 ? last : constant ? graft_draft_fold(concat, 0) : graft_draft_output(concat, 0);
}

const graft_value *slice_along(graft_patch *patch, const graft_value *x, int64_t axis, int64_t start, int64_t end)
{
    graft_draft *slice = DRAFT(patch, "Slice", x);
    graft_draft_set_ints(slice, "starts", INT_LIST(start));
    graft_draft_set_ints(slice, "ends", INT_LIST(end));
    graft_draft_set_ints(slice, "axes", INT_LIST(axis));
    return output_or_fold(slice, x);
}

const graft_value *permute_axes(graft_patch *patch, const graft_value *x, graft_ints order)
{
    bool moves = false;
    for (int64_t i = 0; i < order.count; i++)
        moves = moves || order.items[i] != i;
    if (!moves)
        return x;
    graft_draft *transpose = DRAFT(patch, "Transpose", x);
    graft_draft_set_ints(transpose, "perm", order);
    return output_or_fold(transpose, x);
}

const graft_value *over_axes(graft_patch *patch, const char *op, const graft_value *x, graft_ints axes)
{
    if (!x || axes.count == 0)
        return x;
    graft_draft *draft = DRAFT(patch, op, x);
    graft_draft_set_ints(draft, "axes", axes);
    return output_or_fold(draft, x);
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
    return slice_along(patch, graft_patch_unary(patch, "Shape", x), 0, first, end);
}
