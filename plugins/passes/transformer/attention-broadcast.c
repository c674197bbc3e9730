#include "attention-broadcast.h"

enum { QUERY, KEY, VALUE, MASK, OPERANDS };
enum { TOKENS = -2, LONGEST_CHAIN = 8 };

static bool is_broadcast_of(graft_dim whole, graft_dim part)
{
    if (graft_dim_form_of(whole) != GRAFT_DIM_BROADCAST || graft_dim_equal(whole, part))
        return graft_dim_equal(whole, part);
    if (graft_dim_form_of(part) == GRAFT_DIM_BROADCAST)
        return is_broadcast_of(whole, graft_dim_operand(part, 0)) && is_broadcast_of(whole, graft_dim_operand(part, 1));
    return is_broadcast_of(graft_dim_operand(whole, 0), part) || is_broadcast_of(graft_dim_operand(whole, 1), part);
}

/* The extent of K or V along a negative axis. Either part of Concat(past, new) may be empty, so inference cannot tell
 * whose batch the result has. But there is a query, so a part whose tokens broadcast to the queries is not empty. */
static graft_dim extent_beside_cache(const graft_value *value, int axis, graft_dim queries)
{
    graft_dim extent = extent_of(value, axis);
    int place = graft_value_rank(value) + axis;
    for (int i = 0; i < LONGEST_CHAIN && graft_dim_equal(graft_value_dim(value, place), extent); i++) {
        const graft_node *node = graft_value_producer(value);
        for (int part = 0; graft_node_is(node, "Concat") && part < graft_node_input_count(node); part++) {
            const graft_value *fresh = graft_node_input(node, part);
            int joined = (int)graft_node_int(node, "axis");
            bool is_beside = joined != place && joined + graft_value_rank(value) != place;
            if (extent.expr && is_beside && is_broadcast_of(queries, graft_value_dim(fresh, joined)))
                return graft_value_dim(fresh, place);
        }
        value = graft_node_input(node, 0);
    }
    return extent;
}

/* The extent that all broadcast to. That is not the largest where one is 0. */
static graft_dim common_extent(const graft_dim extents[OPERANDS])
{
    graft_dim common = extents[QUERY];
    for (int i = KEY; i < OPERANDS; i++)
        if (!covers(common, extents[i]))
            common = covers(extents[i], common) ? extents[i] : graft_dim_broadcast(common, extents[i]);
    return common;
}

/* A vector whose length is the common extent, to read that from where no operand has it. NULL if it is not needed, or
 * if one of the extents is unknown. */
static const graft_value *common_vector(graft_patch *patch, const graft_dim extents[OPERANDS],
                                        const graft_value *const *near)
{
    for (int i = 0; i < OPERANDS; i++)
        if (graft_dim_equal(extents[i], common_extent(extents)))
            return NULL;
    const graft_value *vector = graft_patch_ints(patch, KIT_INTS(0));
    for (int i = 0; vector && i < OPERANDS; i++)
        if (!covers(graft_value_dim(vector, 0), extents[i]))
            vector = spread_to(patch, vector, 1, &extents[i], near);
    return vector;
}

/* Along batches or heads. `given` holds the operands as they were before any Expand. */
static kit_refusal expand_all(graft_patch *patch, const graft_value **const operands[], const graft_value *const *given,
                              int axis)
{
    graft_dim queries = extent_of(given[QUERY], TOKENS), extents[OPERANDS];
    for (int i = 0; i < OPERANDS; i++)
        extents[i] = i == KEY || i == VALUE ? extent_beside_cache(given[i], axis, queries) : extent_of(given[i], axis);
    bool is_heads = axis != -graft_value_rank(given[QUERY]);
    bool shares_one_head = is_heads && graft_dim_is(extents[KEY], 1) && graft_dim_is(extents[VALUE], 1);
    const graft_value *vector = common_vector(patch, extents, given);
    graft_dim common = vector ? graft_value_dim(vector, 0) : common_extent(extents);
    const graft_value *const *near = vector ? NEAR(given[QUERY], given[KEY], given[VALUE], vector) : given;
    kit_refusal reason = NULL;
    for (int i = QUERY; i <= (shares_one_head ? QUERY : VALUE) && !reason; i++)
        reason = expand_along(patch, operands[i], axis, extents[i], common, near);
    return reason;
}

kit_refusal expand_operands(graft_patch *patch, const graft_value **q, const graft_value **k, const graft_value **v,
                            const graft_value *mask)
{
    const graft_value *const *given = NEAR(*q, *k, *v, mask);
    kit_refusal reason = expand_along(patch, q, TOKENS, extent_of(*q, TOKENS), extent_of(mask, TOKENS), given);
    /* The product with V fails unless the scores have a column for each value. */
    if (!reason && !same_dim(*k, *v, TOKENS))
        reason = expand_along(patch, k, TOKENS, extent_of(*k, TOKENS), extent_of(mask, -1), given);
    for (int axis = -graft_value_rank(given[QUERY]); axis < TOKENS && !reason; axis++)
        reason = expand_all(patch, (const graft_value **const[]){q, k, v}, given, axis);
    return reason;
}

const graft_value *expansion_shape(const graft_value *value)
{
    const graft_value *shape = graft_node_input(graft_value_producer(value), 1);
    if (graft_value_rank(input_of(value, "Expand")) != 4 || !graft_dim_is(graft_value_count(shape), 4))
        return NULL;
    return graft_dim_is(graft_value_item(shape, 1), 1) && graft_dim_is(graft_value_item(shape, 3), 1) ? shape : NULL;
}
