/* A mixed chain of Reshapes and Transposes as one Transpose, with a Reshape before or after it where needed.
 *
 * Each axis is seen as a product of factors. A Reshape regroups them and a Transpose reorders them, so the chain is one
 * permutation of factors, provided that every Reshape cuts between factors or splits one evenly. It is rewritten only
 * if that takes fewer nodes and no higher rank. */
#include "rearrange.h"

#include <string.h>

enum { LONGEST_CHAIN = 6 };

/* Factors other than 1, in their present order. */
struct factors {
    int count;
    struct factor {
        graft_dim extent;
        int place;       /* in the order of the chain's input */
        int source_axis; /* of the chain's input */
        int axis;        /* at present */
    } at[GRAFT_MAX_RANK];
};

static struct factors factors_of(const graft_value *x)
{
    struct factors all = {0};
    for (int axis = 0; axis < graft_value_rank(x); axis++)
        if (!graft_dim_is(graft_value_dim(x, axis), 1)) {
            all.at[all.count] = (struct factor){graft_value_dim(x, axis), all.count, axis, axis};
            all.count++;
        }
    return all;
}

static bool divides(graft_dim part, graft_dim whole)
{
    return graft_dim_equal(graft_dim_mul(graft_dim_div(whole, part), part), whole);
}

static bool split_factor(struct factors *all, int index, graft_dim outer)
{
    struct factor *factor = &all->at[index];
    if (all->count == GRAFT_MAX_RANK || !divides(outer, factor->extent))
        return false;
    for (int i = 0; i < all->count; i++)
        all->at[i].place += all->at[i].place > factor->place;
    memmove(factor + 1, factor, (size_t)(all->count++ - index) * sizeof *factor);
    factor[1].extent = graft_dim_div(factor->extent, outer);
    factor[1].place++;
    factor->extent = outer;
    return true;
}

static bool regroup(struct factors *all, const graft_value *y)
{
    int next = 0;
    for (int axis = 0; axis < graft_value_rank(y); axis++)
        for (graft_dim rest = graft_value_dim(y, axis); !graft_dim_is(rest, 1); next++) {
            if (next == all->count || (!divides(all->at[next].extent, rest) && !split_factor(all, next, rest)))
                return false;
            rest = graft_dim_div(rest, all->at[next].extent);
            all->at[next].axis = axis;
        }
    return next == all->count;
}

static void reorder(struct factors *all, const kit_permutation *order)
{
    struct factors old = *all;
    for (int axis = 0, next = 0; axis < order->rank; axis++)
        for (int i = 0; i < old.count; i++)
            if (old.at[i].axis == order->from[axis]) {
                all->at[next] = old.at[i];
                all->at[next++].axis = axis;
            }
}

/* Factors that stay neighbours can share an axis of the Transpose. These say which of them do. */
enum grouping { LIKE_INPUT, LIKE_RESULT, COARSEST, GROUPINGS };

static bool shares_axis(const struct factor *a, const struct factor *b, enum grouping grouping)
{
    return b->place == a->place + 1 && (grouping != LIKE_INPUT || a->source_axis == b->source_axis) &&
           (grouping != LIKE_RESULT || a->axis == b->axis);
}

/* Puts the axes of extent 1 that `like` has back into one side of a permutation of its other axes. */
static bool restore_ones(kit_permutation *order, const graft_value *like, const graft_value *other)
{
    int own[GRAFT_MAX_RANK] = {0}, ones[GRAFT_MAX_RANK], own_count = 0, one_count = 0;
    kit_permutation full = {.rank = graft_value_rank(like)};
    for (int axis = 0; axis < full.rank; axis++) {
        if (graft_dim_is(graft_value_dim(like, axis), 1))
            ones[one_count++] = axis;
        else
            own[own_count++] = axis;
    }
    if (own_count != order->rank)
        return false;
    /* They go where the other end of the chain has its own, which may spare a Reshape. */
    for (int axis = 0, next = 0; axis < full.rank; axis++) {
        bool is_one = one_count && (next == order->rank || graft_dim_is(graft_value_dim(other, axis), 1));
        full.from[axis] = is_one ? ones[--one_count] : own[order->from[next++]];
    }
    *order = full;
    return true;
}

/* The order of the one Transpose, and the extents of its input. */
static bool plan(const struct factors *all, enum grouping grouping, const graft_value *x, const graft_value *y,
                 kit_permutation *order, graft_dim *dims)
{
    struct factors groups = {0};
    for (int i = 0; i < all->count; i++)
        if (i && shares_axis(&all->at[i - 1], &all->at[i], grouping))
            groups.at[groups.count - 1].extent = graft_dim_mul(groups.at[groups.count - 1].extent, all->at[i].extent);
        else
            groups.at[groups.count++] = all->at[i];
    *order = (kit_permutation){.rank = groups.count};
    for (int i = 0; i < groups.count; i++) {
        for (int k = 0; k < groups.count; k++)
            order->from[i] += groups.at[k].place < groups.at[i].place;
        dims[order->from[i]] = groups.at[i].extent;
    }
    if (grouping == COARSEST)
        return true;
    kit_permutation back = inverse_of(order);
    if (!(grouping == LIKE_INPUT ? restore_ones(order, x, y) : restore_ones(&back, y, x)))
        return false;
    if (grouping == LIKE_RESULT)
        *order = inverse_of(&back);
    for (int axis = 0; axis < order->rank; axis++)
        dims[axis] = grouping == LIKE_INPUT ? graft_value_dim(x, axis) : graft_value_dim(y, (int)back.from[axis]);
    return true;
}

/* The chain is listed from its end. */
static const graft_value *shorten(graft_patch *patch, const graft_node *const *chain, int length)
{
    const graft_value *x = graft_node_input(chain[length - 1], 0), *y = graft_node_output(chain[0], 0);
    struct factors all = factors_of(x);
    int highest_rank = graft_value_rank(x);
    kit_permutation order;
    for (int i = length - 1; i >= 0; i--) {
        const graft_value *step = graft_node_output(chain[i], 0);
        highest_rank = graft_value_rank(step) > highest_rank ? graft_value_rank(step) : highest_rank;
        if (kit_read_permutation(chain[i], &order))
            reorder(&all, &order);
        else if (!regroup(&all, step))
            return NULL;
    }
    for (enum grouping grouping = LIKE_INPUT; grouping < GROUPINGS; grouping++) {
        graft_dim dims[GRAFT_MAX_RANK], moved[GRAFT_MAX_RANK];
        if (!plan(&all, grouping, x, y, &order, dims) || order.rank > highest_rank)
            continue;
        for (int axis = 0; axis < order.rank; axis++)
            moved[axis] = dims[order.from[axis]];
        int nodes =
            !kit_has_shape(x, order.rank, dims) + !kit_is_identity(&order) + !kit_has_shape(y, order.rank, moved);
        const graft_value *start = nodes < length ? kit_reshape_as(patch, x, order.rank, dims, KIT_NO_AXIS) : NULL;
        const graft_value *result = reshape_like(patch, kit_transpose(patch, start, &order), y);
        if (result)
            return result;
    }
    return NULL;
}

static bool is_link(const graft_node *node)
{
    kit_permutation order;
    return (graft_node_is(node, KIT_RESHAPE_OPS) || kit_read_permutation(node, &order)) &&
           graft_value_rank(graft_node_input(node, 0)) >= 0 && graft_value_rank(graft_node_output(node, 0)) >= 0;
}

static graft_outcome merge(graft_match *match, graft_patch *patch)
{
    const graft_node *chain[LONGEST_CHAIN], *node = graft_match_root(match);
    for (int length = 1; length <= LONGEST_CHAIN && is_link(node); length++) {
        chain[length - 1] = node;
        const graft_value *y = length > 1 ? shorten(patch, chain, length) : NULL;
        if (y)
            return graft_patch_replace_root(patch, y);
        if (graft_value_use_count(graft_node_input(node, 0)) > 1)
            break;
        node = graft_value_producer(graft_node_input(node, 0));
    }
    return graft_decline(match, "no shorter chain is known to do the same");
}

GRAFT_PASS_PLUGIN("layout-chains", .summary = "Shortens mixed chains of Reshape and Transpose",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Transpose(" KIT_RESHAPE_OPS "(_, ...)) | " KIT_RESHAPE_OPS
                                                  "(Transpose(_), ...)",
                                                  merge)),
                  .run_after = GRAFT_NAMES("reshape-chains", "transpose-chains"))
