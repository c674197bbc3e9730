/* Moves Transposes through elementwise ops and MatMul, only where fewer nodes are left:
 *
 *   T'(f(T(a), c)) = f(a, T'(c))      f(T(a), T(b)) = T(f(a, b))      T(MatMul(T(a), T(b))) = MatMul(b, a)
 *
 * T is a Transpose, T' its inverse, f the elementwise ops, and c a constant. For MatMul, T swaps the last two axes. */
#include "hoist.h"
#include "rearrange.h"

struct transposition {
    layout_change change;
    kit_permutation order;
};

static const kit_permutation *order_of(const layout_change *change)
{
    return &((const struct transposition *)change)->order;
}

/* As broadcasting sees it against a tensor of this rank. */
static graft_dim aligned_extent(const graft_value *value, int64_t axis, int rank)
{
    return axis < rank - graft_value_rank(value) ? graft_dim_of(1) : graft_value_dim(value, (int)axis - rank);
}

static hoist_effect effect(const layout_change *change, const graft_value *value)
{
    const kit_permutation *order = order_of(change);
    kit_permutation earlier;
    if (graft_value_rank(value) < 0)
        return HOIST_BLOCKED;
    if (kit_read_permutation(graft_value_producer(value), &earlier) && earlier.rank == order->rank) {
        kit_permutation both = composed(&earlier, order);
        return kit_is_identity(&both) ? HOIST_CANCELS : HOIST_MERGES;
    }
    bool moves = false;
    for (int axis = 0; axis < order->rank; axis++)
        moves |= order->from[axis] != axis && !graft_dim_is(aligned_extent(value, axis, order->rank), 1);
    if (!moves)
        return HOIST_UNAFFECTED;
    return graft_value_rank(value) == order->rank || graft_value_constant(value) ? HOIST_APPLIES : HOIST_BLOCKED;
}

/* A constant that had fewer axes gets no more than it needs: runtimes know a bias by its single axis. */
static const graft_value *move_constant(graft_patch *patch, const graft_value *c, const kit_permutation *order)
{
    int64_t shape[GRAFT_MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < order->rank; axis++)
        shape[axis] = aligned_extent(c, axis, order->rank).size;
    const graft_value *moved = kit_transpose(patch, kit_reshape(patch, c, (graft_ints){shape, order->rank}), order);
    for (int axis = 0; axis < order->rank; axis++)
        if (count || !graft_dim_is(graft_value_dim(moved, axis), 1))
            shape[count++] = graft_value_dim(moved, axis).size;
    return kit_reshape(patch, moved, (graft_ints){shape, count});
}

static const graft_value *apply(const layout_change *change, graft_patch *patch, const graft_value *value)
{
    const kit_permutation *order = order_of(change);
    kit_permutation earlier;
    if (graft_value_rank(value) < order->rank)
        return move_constant(patch, value, order);
    if (!kit_read_permutation(graft_value_producer(value), &earlier))
        return kit_transpose(patch, value, order);
    kit_permutation both = composed(&earlier, order);
    return kit_transpose(patch, graft_node_input(graft_value_producer(value), 0), &both);
}

static kit_refusal hoist_order(graft_patch *patch, kit_permutation order, const graft_value *top, int least_saving,
                               const graft_value **moved)
{
    int last = order.rank - 1;
    struct transposition transposition = {{.effect = effect, .apply = apply}, order};
    if (last >= 1) {
        transposition.change.keeps_rows = order.from[last] == last;
        transposition.change.keeps_matrices = order.from[last] == last && order.from[last - 1] == last - 1;
        transposition.change.swaps_matrices = order.from[last] == last - 1 && order.from[last - 1] == last;
    }
    return hoist(patch, &transposition.change, top, least_saving, moved);
}

static graft_outcome move_up(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x");
    kit_permutation order;
    if (!kit_read_permutation(graft_match_root(match), &order) || graft_value_use_count(x) > 1)
        return graft_decline(match, "its input is shared, or its order is not known");
    const graft_value *y;
    KIT_DECLINE_ON(match, hoist_order(patch, order, x, 0, &y));
    return graft_patch_replace_root(patch, y);
}

static graft_outcome move_down(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x");
    const graft_node *user = kit_only_reader(x);
    const graft_value *top = graft_node_output(user, 0);
    kit_permutation order;
    if (!is_plain_elementwise(user) || !kit_read_permutation(graft_match_root(match), &order) ||
        graft_value_rank(top) != order.rank)
        return graft_decline(match, "it is not just for an elementwise op of its rank");
    const graft_value *y;
    KIT_DECLINE_ON(match, hoist_order(patch, inverse_of(&order), top, 2, &y));
    return graft_patch_replace(patch, top, kit_transpose(patch, y, &order));
}

GRAFT_PASS_PLUGIN("transpose-cancel",
                  .summary = "Moves Transposes through elementwise ops and MatMul until they cancel",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_IGNORES_TIES | GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Transpose(x)", move_up), GRAFT_RULE("x=Transpose(_)", move_down)),
                  .run_after = GRAFT_NAMES("transpose-chains"))
