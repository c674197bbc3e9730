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

/* Either part of Concat(past, new) may be empty, so inference cannot tell whose batch the result has. But there is at
 * least one query, so a part whose tokens broadcast to the queries is not empty. */
static graft_dim batch_of(const graft_value *value, int rank, graft_dim queries)
{
    graft_dim batch = extent_of(value, -rank);
    for (int i = 0; i < LONGEST_CHAIN && graft_dim_equal(graft_value_dim(value, 0), batch); i++) {
        const graft_node *node = graft_value_producer(value);
        for (int part = 0; graft_node_is(node, "Concat") && part < graft_node_input_count(node); part++) {
            const graft_value *fresh = graft_node_input(node, part);
            int axis = (int)graft_node_int(node, "axis");
            if (axis % graft_value_rank(value) != 0 && is_broadcast_of(queries, graft_value_dim(fresh, axis)))
                return graft_value_dim(fresh, 0);
        }
        value = graft_node_input(node, 0);
    }
    return batch;
}

/* No batch is empty, so the largest is the one that all broadcast to. */
static graft_dim common_batch(const graft_dim batches[OPERANDS])
{
    graft_dim common = batches[QUERY];
    for (int i = KEY; i < OPERANDS; i++)
        if (!covers(common, batches[i]))
            common = covers(batches[i], common) ? batches[i] : graft_dim_max(common, batches[i]);
    return common;
}

const char *expand_operands(graft_patch *patch, const graft_value **q, const graft_value **k, const graft_value **v,
                            const graft_value *mask)
{
    const graft_value *const *near = NEAR(*q, *k, *v, mask);
    const graft_value **operands[] = {q, k, v};
    int rank = graft_value_rank(*q);
    graft_dim queries = extent_of(*q, TOKENS), batches[OPERANDS];
    for (int i = 0; i < OPERANDS; i++)
        batches[i] = i == KEY || i == VALUE ? batch_of(near[i], rank, queries) : extent_of(near[i], -rank);

    const char *obstacle = expand_along(patch, q, TOKENS, queries, extent_of(mask, TOKENS), near);
    /* The product with V fails unless the scores have a column for each value. */
    if (!obstacle && !same_dim(*k, *v, TOKENS))
        obstacle = expand_along(patch, k, TOKENS, extent_of(*k, TOKENS), extent_of(mask, -1), near);
    for (int i = QUERY; i <= VALUE && !obstacle; i++)
        obstacle = expand_along(patch, operands[i], -rank, batches[i], common_batch(batches), near);
    return obstacle;
}

const graft_value *expansion_shape(const graft_value *value)
{
    const graft_value *shape = graft_node_input(graft_value_producer(value), 1);
    if (graft_value_rank(input_of(value, "Expand")) != 4 || !graft_dim_is(graft_value_count(shape), 4))
        return NULL;
    return graft_dim_is(graft_value_item(shape, 1), 1) && graft_dim_is(graft_value_item(shape, 3), 1) ? shape : NULL;
}
