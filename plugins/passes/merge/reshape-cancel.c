/* Moves Reshapes through elementwise ops and MatMul, only where fewer nodes are left:
 *
 *   R'(f(R(a), c)) = f(a, c)      f(R(a), R(b)) = R(f(a, b))
 *
 * R is a Reshape, R' the one that undoes it, f the ops between them, and c a constant.
 * The two shapes may end in the same axes, the tail. An operand may broadcast there, but before it must have either all
 * of the extents or none. */
#include "hoist.h"
#include "rearrange.h"

struct reshaping {
    layout_change change;
    const graft_value *from, *to;
    int tail;
};

/* The value's extents in the new layout; the rank is negative if there are none. */
static int new_extents(const struct reshaping *reshaping, const graft_value *value, graft_dim *dims)
{
    int rank = graft_value_rank(value), new_rank = graft_value_rank(reshaping->to);
    bool has_all = rank == graft_value_rank(reshaping->from), has_none = true;
    for (int axis = 0; axis < rank - reshaping->tail; axis++) {
        has_all &= graft_dim_equal(graft_value_dim(value, axis), graft_value_dim(reshaping->from, axis));
        has_none &= graft_dim_is(graft_value_dim(value, axis), 1);
    }
    if (rank < 0 || (!has_all && !has_none))
        return -1;
    if (!has_all && rank < new_rank)
        new_rank = rank;
    for (int axis = -new_rank; axis < 0; axis++)
        dims[new_rank + axis] = graft_value_dim(has_all && axis < -reshaping->tail ? reshaping->to : value, axis);
    return rank || !has_all ? new_rank : 0;
}

static const graft_value *before_reshape(const graft_value *value)
{
    return graft_node_is(graft_value_producer(value), KIT_RESHAPE_OPS)
               ? graft_node_input(graft_value_producer(value), 0)
               : value;
}

static hoist_effect effect(const layout_change *change, const graft_value *value)
{
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = new_extents((const struct reshaping *)change, value, dims);
    if (rank < 0)
        return HOIST_BLOCKED;
    if (kit_has_shape(value, rank, dims))
        return HOIST_UNAFFECTED;
    if (before_reshape(value) == value)
        return HOIST_APPLIES;
    return kit_has_shape(before_reshape(value), rank, dims) ? HOIST_CANCELS : HOIST_MERGES;
}

static const graft_value *apply(const layout_change *change, graft_patch *patch, const graft_value *value)
{
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = new_extents((const struct reshaping *)change, value, dims);
    return kit_reshape_as(patch, before_reshape(value), rank, dims, KIT_NO_AXIS);
}

/* The elements before the tail must regroup by themselves, which an empty tail would not prove. */
static bool heads_agree(const struct reshaping *reshaping)
{
    graft_dim from = graft_dim_of(1), to = from, tail = from;
    for (int axis = 0; axis < graft_value_rank(reshaping->from) - reshaping->tail; axis++)
        from = graft_dim_mul(from, graft_value_dim(reshaping->from, axis));
    for (int axis = 0; axis < graft_value_rank(reshaping->to) - reshaping->tail; axis++)
        to = graft_dim_mul(to, graft_value_dim(reshaping->to, axis));
    for (int axis = -reshaping->tail; axis < 0; axis++)
        tail = graft_dim_mul(tail, graft_value_dim(reshaping->to, axis));
    return graft_dim_equal(from, to) || graft_dim_at_most(graft_dim_of(1), tail);
}

/* Stages `top` in the shape of `to`, as `*moved`. */
static kit_refusal hoist_shape(graft_patch *patch, const graft_value *top, const graft_value *to, int least_saving,
                               const graft_value **moved)
{
    struct reshaping reshaping = {{.effect = effect, .apply = apply}, top, to, 0};
    if (graft_value_rank(top) < 0 || graft_value_rank(to) < 0)
        return "a rank is not known";
    while (reshaping.tail < graft_value_rank(top) && reshaping.tail < graft_value_rank(to) &&
           graft_dim_equal(graft_value_dim(top, -1 - reshaping.tail), graft_value_dim(to, -1 - reshaping.tail)))
        reshaping.tail++;
    if (!heads_agree(&reshaping))
        reshaping.tail = 0;
    reshaping.change.keeps_rows = reshaping.tail >= 1 && graft_value_rank(to) >= 2;
    reshaping.change.keeps_matrices = reshaping.tail >= 2;
    kit_refusal reason = hoist(patch, &reshaping.change, top, least_saving, moved);
    if (reason)
        return reason;
    return kit_same_shape(*moved, to) ? NULL : NO_CONSTANT_SHAPE;
}

static graft_outcome move_up(graft_match *match, graft_patch *patch)
{
    const graft_node *reshape = graft_match_root(match);
    const graft_value *x = graft_node_input(reshape, 0);
    if (graft_value_use_count(x) > 1)
        return graft_decline(match, "its input has another reader");
    const graft_value *y;
    KIT_DECLINE_ON(match, hoist_shape(patch, x, graft_node_output(reshape, 0), 0, &y));
    return graft_patch_replace_root(patch, y);
}

static graft_outcome move_down(graft_match *match, graft_patch *patch)
{
    const graft_node *reshape = graft_match_root(match);
    const graft_value *x = graft_node_output(reshape, 0);
    const graft_node *user = kit_only_reader(x);
    const graft_value *top = graft_node_output(user, 0);
    if (!is_plain_elementwise(user) || !kit_same_shape(x, top))
        return graft_decline(match, "it is not just for an elementwise op of its shape");
    const graft_value *moved;
    KIT_DECLINE_ON(match, hoist_shape(patch, top, graft_node_input(reshape, 0), 2, &moved));
    const graft_value *y = reshape_like(patch, moved, top);
    return y ? graft_patch_replace(patch, top, y) : graft_decline(match, NO_CONSTANT_SHAPE);
}

GRAFT_PASS_PLUGIN("reshape-cancel", .summary = "Moves Reshapes through elementwise ops and MatMul until they cancel",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_IGNORES_TIES | GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE(KIT_RESHAPE_OPS "(_, ...)", move_up),
                                       GRAFT_RULE(KIT_RESHAPE_OPS "(_, ...)", move_down)),
                  .run_after = GRAFT_NAMES("reshape-chains"))
