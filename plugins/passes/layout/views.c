#include "views.h"

#include <string.h>

/* Other passes merge longer chains, and each step here would be taken again from every reader. */
enum { LONGEST_CHAIN = 16 };
/* Each subgraph that reads an outer value looks at all its readers. */
enum { MOST_OUTER_READERS = 64 };

bool layouts_equal(const layout *a, const layout *b)
{
    return a->rank == b->rank && memcmp(a->from, b->from, (size_t)a->rank) == 0;
}

layout without_units(const layout *whole)
{
    layout result = {0};
    for (int axis = 0; axis < whole->rank; axis++)
        if (whole->from[axis] != UNIT)
            result.from[result.rank++] = whole->from[axis];
    return result;
}

layout layout_of_source(const graft_value *source)
{
    layout result = {.rank = (int8_t)graft_value_rank(source)};
    for (int axis = 0; axis < result.rank; axis++)
        result.from[axis] = (int8_t)(graft_dim_is(graft_value_dim(source, axis), 1) ? UNIT : axis);
    return result;
}

bool has_ports(const graft_value *value)
{
    int rank = graft_value_rank(value), units = 0;
    while (units < rank && graft_dim_is(graft_value_dim(value, units), 1))
        units++;
    return units < rank && !graft_value_constant(value);
}

static bool follow_reshape(const graft_value *x, const graft_value *y, layout *current)
{
    layout result = {.rank = (int8_t)graft_value_rank(y)};
    int next = 0;
    for (int axis = 0; axis <= result.rank; axis++) {
        while (next < current->rank && current->from[next] == UNIT)
            next++;
        if (axis == result.rank)
            break;
        graft_dim extent = graft_value_dim(y, axis);
        if (graft_dim_is(extent, 1))
            result.from[axis] = UNIT;
        else if (next < current->rank && graft_dim_equal(extent, graft_value_dim(x, next)))
            result.from[axis] = current->from[next++];
        else
            return false;
    }
    if (result.rank < 0 || next < current->rank)
        return false;
    *current = result;
    return true;
}

bool follow_view(const graft_node *node, layout *current)
{
    const graft_value *x = graft_node_input(node, 0);
    kit_permutation order;
    if (!graft_node_has_trait(node, GRAFT_OP_MOVES_DATA) || graft_value_rank(x) != current->rank)
        return false;
    if (graft_node_is(node, KIT_RESHAPE_OPS))
        return follow_reshape(x, graft_node_output(node, 0), current);
    if (!kit_read_permutation(node, &order) || order.rank != current->rank)
        return false;
    layout before = *current;
    for (int axis = 0; axis < order.rank; axis++)
        current->from[axis] = before.from[order.from[axis]];
    return true;
}

static bool is_view(const graft_graph *graph, const graft_node *node)
{
    if (!graft_node_has_trait(node, GRAFT_OP_MOVES_DATA) || graft_node_graph(node) != graph ||
        graft_value_rank(graft_node_input(node, 0)) < 0)
        return false;
    layout probe = layout_of_source(graft_node_input(node, 0));
    return follow_view(node, &probe);
}

const graft_value *source_of(const graft_graph *graph, const graft_value *value, layout *result)
{
    const graft_node *chain[LONGEST_CHAIN];
    int length = 0;
    for (; is_view(graph, graft_value_producer(value)); value = graft_node_input(graft_value_producer(value), 0)) {
        if (length == LONGEST_CHAIN)
            return NULL;
        chain[length++] = graft_value_producer(value);
    }
    if (graft_value_graph(value) != graph && graft_value_use_count(value) > MOST_OUTER_READERS && has_ports(value))
        return NULL;
    *result = layout_of_source(value);
    while (length)
        if (!follow_view(chain[--length], result))
            return NULL;
    return value;
}

/* The order of the Transpose of `has` that holds the elements as `wanted` does, and is equal to it if it can be. */
static kit_permutation order_toward(const layout *has, const layout *wanted)
{
    kit_permutation order = {.rank = has->rank};
    layout sequence = without_units(wanted);
    int next = 0, next_unit = 0;
    for (int axis = 0; axis < has->rank; axis++) {
        int8_t goal = has->rank == wanted->rank ? wanted->from[axis] : has->from[axis];
        if (goal != UNIT) {
            order.from[axis] = (const int8_t *)memchr(has->from, sequence.from[next++], (size_t)has->rank) - has->from;
            continue;
        }
        while (has->from[next_unit] != UNIT)
            next_unit++;
        order.from[axis] = next_unit++;
    }
    return order;
}

const graft_value *stage_view(graft_patch *patch, const graft_value *value, const layout *has, const layout *wanted,
                              int *nodes)
{
    graft_dim dims[GRAFT_MAX_RANK];
    for (int axis = 0; axis < wanted->rank; axis++) {
        const int8_t *own = memchr(has->from, wanted->from[axis], (size_t)has->rank);
        dims[axis] = wanted->from[axis] == UNIT ? graft_dim_of(1) : graft_value_dim(value, (int)(own - has->from));
    }
    kit_permutation order = order_toward(has, wanted);
    const graft_value *ordered = kit_transpose(patch, value, &order);
    const graft_value *result =
        has->rank == wanted->rank ? ordered : kit_reshape_as(patch, ordered, wanted->rank, dims, KIT_NO_AXIS);
    *nodes += graft_value_constant(result) ? 0 : (ordered != value) + (result != ordered);
    return result;
}
