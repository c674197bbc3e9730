/* Asking an op how a node follows a permutation of its axes. */
#include "core/ir/graph/graph.h"
#include "core/ir/op/signature.h"

#include <string.h>

static bool lies_within(const graft_axis_map *map)
{
    if (map->rank < 0 || map->rank > GRAFT_MAX_RANK || map->axis_count < 0 || map->axis_count > GRAFT_MAX_RANK)
        return false;
    if (map->axis_count && !map->axes_name)
        return false;
    for (int i = 0; i < map->axis_count; i++)
        if (map->axes[i] < 0 || map->axes[i] >= map->rank)
            return false;
    return (uint64_t)(map->mixed | map->fixed | map->dropped) >> map->rank == 0;
}

/* A result has all axes that are not dropped, or none at all. */
static bool fits_operands(const graft_node *node, const graft_axis_map *map)
{
    for (int i = 0; i < node->input_count; i++) {
        int rank = graft_value_rank(node->inputs[i].value);
        if (node->inputs[i].value && (map->inputs >> MIN(i, 31) & 1) && (rank < 0 || rank > map->rank))
            return false;
    }
    for (int i = 0; i < node->output_count; i++) {
        int rank = graft_value_rank(node->outputs[i]);
        if (node->outputs[i] && rank != 0 && rank != map->rank - __builtin_popcount(map->dropped))
            return false;
    }
    return true;
}

/* -1 if it is no list of numbers, or of no known length. */
static int64_t count_numbers(const graft_node *node, const char *name)
{
    if (!graft_node_knows(node, name)) {
        const graft_value *input = graft_node_operand(node, name);
        graft_dim length = graft_value_dim(input, 0);
        return graft_value_rank(input) == 1 && graft_dim_is_static(length) ? length.size : -1;
    }
    const graft_attr *list = graft_node_attr(node, name);
    int64_t count = graft_attr_count(list);
    return graft_attr_ints(list).count == count || graft_attr_floats(list).count == count ? count : -1;
}

/* A list that has no number for each axis could not be permuted. */
static bool has_whole_lists(const graft_node *node, const graft_axis_map *map)
{
    for (size_t i = 0; i < G_N_ELEMENTS(map->per_axis) && map->per_axis[i]; i++) {
        int64_t count = count_numbers(node, map->per_axis[i]);
        if (count < 0 || (count > 0 && (!map->rank || count % map->rank)))
            return false;
    }
    return true;
}

bool graft_node_map_axes(const graft_node *node, graft_axis_map *result)
{
    if (!node || !node->definition || node_refusal(node) || node->foreign)
        return false;
    const graft_op *op = node->definition->op;
    graft_axis_map map = {.size = result->size, .rank = graft_value_rank(graft_node_input(node, 0)), .inputs = 1};
    if (!op->map_axes) {
        map.rank = graft_value_rank(graft_node_output(node, 0));
        map.inputs = GRAFT_ALL_INPUTS;
    }
    bool is_mapped = op->map_axes ? map.rank >= 0 && op->map_axes(node, &map)
                                  : (op->flags & GRAFT_OP_ELEMENTWISE) && graft_node_is_pure(node);
    memcpy(result, &map, MIN(result->size, sizeof map));
    return is_mapped && lies_within(&map) && fits_operands(node, &map) && has_whole_lists(node, &map);
}
