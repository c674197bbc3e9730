/* Choosing the rule for a node, and what the rules share. */
#include "batching.h"

const kit_refusal MIXES_SAMPLES = "mixes the samples of a batch";
const kit_refusal CANNOT_SEPARATE = "needs the batch on another axis, to which it cannot be moved";
const kit_refusal DIFFERS_BY_SAMPLE = "has an operand that may differ between the samples of the fixed batch";

const struct placement *placement_of(const struct batching *batching, const graft_value *value)
{
    return g_hash_table_lookup(batching->placements, value);
}

void set_placement(struct batching *batching, const graft_value *value, struct placement placement)
{
    g_hash_table_insert(batching->placements, (void *)value, g_memdup2(&placement, sizeof placement));
}

void replace_result(struct batching *batching, const graft_node *node, int index, const graft_value *value)
{
    graft_patch_replace(batching->patch, graft_node_output(node, index), value);
    batching->replaces = true;
}

void set_result(struct batching *batching, const graft_node *node, int index, const graft_value *value,
                struct placement placement)
{
    const graft_value *old = graft_node_output(node, index);
    if (!graft_value_use_count(old))
        return;
    if (value)
        replace_result(batching, node, index, value);
    set_placement(batching, value ? value : old, placement);
}

/* An axis that is the batch alone in an input, and can be so in the result. Failing that, the first. */
static int axis_for_result(const struct batching *batching, const graft_node *node, const graft_value *result)
{
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *input = graft_node_input(node, i);
        const struct placement *placement = placement_of(batching, input);
        if (placement && graft_value_rank(input) == graft_value_rank(result) &&
            graft_dim_is(graft_value_dim(input, placement->axis), 1) &&
            graft_dim_is(graft_value_dim(result, placement->axis), 1))
            return placement->axis;
    }
    return 0;
}

kit_refusal set_stacked_result(struct batching *batching, const graft_node *node, int index, const graft_value *stacked)
{
    const graft_value *old = graft_node_output(node, index);
    if (!graft_value_use_count(old))
        return NULL;
    if (graft_value_rank(old) < 1)
        return "gives a result that has no axis for the batch";
    int axis = axis_for_result(batching, node, old);
    const graft_value *result = stage_unstacked(batching, stacked, axis);
    if (result)
        set_result(batching, node, index, result, (struct placement){axis, graft_dim_of(1), false});
    return result ? NULL : CANNOT_SEPARATE;
}

/* Simplifying may have swapped two axes of extent 1, as it drops a Transpose of them. So where a model only moves data
 * along such an axis, it may never have been the batch. */
kit_refusal check_unmixed(const struct batching *batching, const graft_node *node, const graft_value *input)
{
    const struct placement *placement = placement_of(batching, input);
    bool has_twin = has_unit_beside(input, placement->axis);
    bool may_be_other = !placement->is_certain || (has_twin && graft_node_has_trait(node, GRAFT_OP_MOVES_DATA));
    return batching->size == 1 && may_be_other ? NULL : MIXES_SAMPLES;
}

kit_refusal check_batched_inputs(const struct batching *batching, const graft_node *node, uint32_t inputs)
{
    for (int i = 0; i < graft_node_input_count(node); i++)
        if (placement_of(batching, graft_node_input(node, i)) && !kit_maps_input(inputs, i))
            return "has the samples in an operand for which graft has no rule";
    return NULL;
}

static const struct {
    const char *ops;
    batch_rule *rule;
} rules[] = {
    {KIT_RESHAPE_OPS, batch_reshape}, {"Transpose", batch_transpose},
    {"Shape", batch_shape},           {"Size", batch_size},
    {"Gather", batch_gather},         {"GatherND", batch_gather_nd},
    {"ScatterND", batch_scatter_nd},  {"OneHot", batch_one_hot},
    {"Einsum", batch_einsum},
};

kit_refusal batch_node(struct batching *batching, const graft_node *node)
{
    for (int i = 0; i < MAX(graft_node_input_count(node), graft_node_output_count(node)); i++) {
        const graft_value *operands[] = {graft_node_input(node, i), graft_node_output(node, i)};
        for (int k = 0; k < 2; k++)
            if (graft_value_use_count(operands[k]) &&
                (graft_value_rank(operands[k]) < 0 || graft_value_rank(operands[k]) > MOST_BATCHED_RANK))
                return "has an operand or a result that is no tensor of a known rank";
    }
    if (graft_node_is(node, "CastLike") && !placement_of(batching, graft_node_input(node, 0)))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (graft_node_is(node, rules[i].ops))
            return rules[i].rule(batching, node);
    return is_batched_layer(node) ? batch_layer(batching, node) : batch_by_axis_map(batching, node);
}
