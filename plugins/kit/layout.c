#include "layout.h"

#include "reshape.h"
#include "values.h"

bool is_reshape(const graft_node *node)
{
    return graft_node_is(node, RESHAPE_OPS);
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
    graft_draft *draft = DRAFT(patch, op, x);
    graft_draft_set_ints(draft, name, list);
    bool would_copy = graft_value_use_count(x) > 1 && graft_tensor_bytes(graft_value_constant(x)) > MOST_COPIED_BYTES;
    return would_copy ? graft_draft_output(draft, 0) : output_or_fold(draft, x);
}

const graft_value *reshape_as(graft_patch *patch, const graft_value *x, int rank, const graft_dim *dims, int free_axis)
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
    if (reshape_target(x, rank, dims, free_axis, list))
        return with_list(patch, "Reshape", x, "shape", (graft_ints){list, rank});
    return NULL;
}

const graft_value *reshape_like(graft_patch *patch, const graft_value *x, const graft_value *like)
{
    return reshape_as(patch, x, graft_value_rank(like), graft_type_dims(graft_value_type(like)),
                      reshape_free_axis(graft_value_producer(like)));
}

bool read_permutation(const graft_node *node, permutation *order)
{
    if (!graft_node_is(node, "Transpose") || !graft_node_knows(node, "perm"))
        return false;
    graft_ints perm = graft_node_ints(node, "perm");
    int64_t rank = perm.count ? perm.count : graft_value_rank(graft_node_input(node, 0));
    if (rank < 0 || rank > GRAFT_MAX_RANK)
        return false;
    *order = (permutation){.rank = (int)rank};
    for (int axis = 0; axis < rank; axis++) {
        order->from[axis] = perm.count ? perm.items[axis] : rank - 1 - axis;
        if (order->from[axis] < 0 || order->from[axis] >= rank)
            return false;
    }
    return true;
}

permutation inverse_of(const permutation *order)
{
    permutation inverse = {.rank = order->rank};
    for (int axis = 0; axis < order->rank; axis++)
        inverse.from[order->from[axis]] = axis;
    return inverse;
}

permutation composed(const permutation *first, const permutation *second)
{
    permutation both = {.rank = second->rank};
    for (int axis = 0; axis < second->rank; axis++)
        both.from[axis] = first->from[second->from[axis]];
    return both;
}

bool is_identity(const permutation *order)
{
    for (int axis = 0; axis < order->rank; axis++)
        if (order->from[axis] != axis)
            return false;
    return true;
}

const graft_value *transposed(graft_patch *patch, const graft_value *x, const permutation *order)
{
    if (!x || is_identity(order))
        return x;
    return with_list(patch, "Transpose", x, "perm", (graft_ints){order->from, order->rank});
}
