/* Ops that look elements up, and Einsum. */
#include "batching.h"

#include <string.h>

/* [batch, the fixed extents], whether the samples differ or not. */
static const graft_value *stacked(struct batching *batching, const graft_value *x)
{
    return stage_stacked(batching, x, graft_value_rank(x));
}

static int read_axis(const graft_node *node, int rank)
{
    int64_t axis = graft_node_int(node, "axis");
    return (int)(axis < 0 ? axis + rank : axis);
}

/* Each sample looks its own rows up. The axes before the gathered one must have the extent 1. */
static kit_refusal gather_by_sample(struct batching *batching, const graft_node *node, int axis)
{
    graft_patch *patch = batching->patch;
    const graft_value *data = stacked(batching, graft_node_input(node, 0));
    const graft_value *indices = stacked(batching, graft_node_input(node, 1));
    int64_t units[GRAFT_MAX_RANK];
    for (int i = 0; i < axis; i++) {
        units[i] = i + 1;
        if (!graft_dim_is(graft_value_dim(graft_node_input(node, 0), i), 1))
            return CANNOT_SEPARATE;
    }
    if (!data || !indices)
        return CANNOT_SEPARATE;
    indices = kit_over_axes(patch, "Unsqueeze", indices, KIT_INTS(graft_value_rank(indices)));
    graft_draft *gather = KIT_DRAFT(patch, "GatherND", kit_over_axes(patch, "Squeeze", data, (graft_ints){units, axis}),
                                    kit_cast(patch, indices, GRAFT_INT64));
    graft_draft_set_int(gather, "batch_dims", 1);
    const graft_value *rows = graft_draft_output(gather, 0);
    return set_stacked_result(batching, node, 0, kit_over_axes(patch, "Unsqueeze", rows, (graft_ints){units, axis}));
}

kit_refusal batch_gather(struct batching *batching, const graft_node *node)
{
    const graft_value *data = graft_node_input(node, 0), *indices = graft_node_input(node, 1);
    const struct placement *of_data = placement_of(batching, data), *of_indices = placement_of(batching, indices);
    int axis = read_axis(node, graft_value_rank(data));
    if (of_data && of_data->axis == axis && check_unmixed(batching, node, data))
        return MIXES_SAMPLES;
    if (of_data && of_indices)
        return gather_by_sample(batching, node, axis);
    if (of_data && of_data->axis == axis) {
        const graft_value *samples = stacked(batching, data);
        if (!samples)
            return CANNOT_SEPARATE;
        graft_draft *copy = graft_patch_copy(batching->patch, node);
        graft_draft_set_input(copy, 0, samples);
        graft_draft_set_int(copy, "axis", axis + 1);
        return set_stacked_result(batching, node, 0, graft_draft_output(copy, 0));
    }
    struct placement placement = of_data ? *of_data : *of_indices;
    if (of_indices)
        placement.axis += axis;
    else if (placement.axis > axis)
        placement.axis += graft_value_rank(indices) - 1;
    set_result(batching, node, 0, NULL, placement);
    return NULL;
}

/* Exporters index the batch's axis too, with a range that is just 0 for a batch of 1. */
kit_refusal batch_gather_nd(struct batching *batching, const graft_node *node)
{
    if (batching->size > 1)
        return "has indices that may reach other samples";
    const graft_value *data = stacked(batching, graft_node_input(node, 0));
    const graft_value *indices = stacked(batching, graft_node_input(node, 1));
    if (!data || !indices)
        return CANNOT_SEPARATE;
    graft_draft *gather = KIT_DRAFT(batching->patch, "GatherND", data, indices);
    graft_draft_set_int(gather, "batch_dims", graft_node_int(node, "batch_dims") + 1);
    return set_stacked_result(batching, node, 0, graft_draft_output(gather, 0));
}

/* With the batch as the last axis, the indices need no change. */
kit_refusal batch_scatter_nd(struct batching *batching, const graft_node *node)
{
    if (batching->size > 1)
        return "has indices that may reach other samples";
    kit_refusal reason = check_batched_inputs(batching, node, 1U << 0 | 1U << 2);
    if (reason)
        return reason;
    graft_patch *patch = batching->patch;
    graft_draft *copy = graft_patch_copy(patch, node);
    for (int i = 0; i <= 2; i += 2) {
        const graft_value *samples = stacked(batching, graft_node_input(node, i));
        if (!samples)
            return CANNOT_SEPARATE;
        graft_draft_set_input(copy, i, stage_axis_moved(patch, samples, 0, graft_value_rank(samples) - 1));
    }
    const graft_value *result = graft_draft_output(copy, 0);
    return set_stacked_result(batching, node, 0, stage_axis_moved(patch, result, graft_value_rank(result) - 1, 0));
}

kit_refusal batch_one_hot(struct batching *batching, const graft_node *node)
{
    kit_refusal reason = check_batched_inputs(batching, node, 1);
    if (reason)
        return reason;
    struct placement placement = *placement_of(batching, graft_node_input(node, 0));
    placement.axis += read_axis(node, graft_value_rank(graft_node_output(node, 0))) <= placement.axis;
    set_result(batching, node, 0, NULL, placement);
    return NULL;
}

/* The node can stay if the batch has a letter of its own, which the result has too. Returns whether it does. */
static bool follow_batch_letter(struct batching *batching, const graft_node *node, char **terms, const char *result)
{
    const struct placement *lead = NULL;
    char letter = 0;
    for (int i = 0; !lead; i++) {
        lead = placement_of(batching, graft_node_input(node, i));
        if (strchr(terms[i], '.'))
            return false;
        if (lead)
            letter = terms[i][lead->axis];
    }
    for (int i = 0; terms[i]; i++) {
        const graft_value *input = graft_node_input(node, i);
        const struct placement *own = placement_of(batching, input);
        const char *place = strchr(terms[i], letter);
        if (strchr(terms[i], '.') || place != strrchr(terms[i], letter) || place != (own ? terms[i] + own->axis : NULL))
            return false;
        if (own && (!graft_dim_equal(own->outer, lead->outer) ||
                    !graft_dim_is(graft_value_dim(input, own->axis), batching->size)))
            return false;
    }
    if (!strchr(result, letter) || strchr(result, '.'))
        return false;
    set_result(batching, node, 0, NULL,
               (struct placement){(int)(strchr(result, letter) - result), lead->outer, lead->is_certain});
    return true;
}

/* Otherwise the stacked operands and the result get a further letter. */
kit_refusal batch_einsum(struct batching *batching, const graft_node *node)
{
    g_autoptr(GString) equation = g_string_new(graft_node_string(node, "equation"));
    g_string_replace(equation, " ", "", 0);
    g_auto(GStrv) sides = g_strsplit(equation->str, "->", 2);
    g_auto(GStrv) terms = sides[0] ? g_strsplit(sides[0], ",", -1) : NULL;
    char letter = 'a';
    while (letter <= 'z' && strchr(equation->str, letter))
        letter++;
    if (!terms || !sides[1] || letter > 'z' || (int)g_strv_length(terms) != graft_node_input_count(node))
        return "has an equation that names no result, or leaves no letter for the batch";
    if (follow_batch_letter(batching, node, terms, sides[1]))
        return NULL;
    graft_draft *copy = graft_patch_copy(batching->patch, node);
    g_string_truncate(equation, 0);
    for (int i = 0; terms[i]; i++) {
        const graft_value *input = graft_node_input(node, i);
        const struct placement *placement = placement_of(batching, input);
        g_string_append_printf(equation, "%s%.*s%s", i ? "," : "", placement != NULL, &letter, terms[i]);
        if (!placement)
            continue;
        bool is_summed = !strchr(terms[i], '.') && !strchr(sides[1], terms[i][placement->axis]);
        if (is_summed && check_unmixed(batching, node, input))
            return MIXES_SAMPLES;
        const graft_value *samples = stacked(batching, input);
        if (!samples)
            return CANNOT_SEPARATE;
        graft_draft_set_input(copy, i, samples);
    }
    g_string_append_printf(equation, "->%c%s", letter, sides[1]);
    graft_draft_set_string(copy, "equation", equation->str);
    return set_stacked_result(batching, node, 0, graft_draft_output(copy, 0));
}
