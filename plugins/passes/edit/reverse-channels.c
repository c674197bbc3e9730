/* An input takes its three channels in the opposite order, as BGR for RGB: new(x) = old(x[:, ::-1]).
 *
 * Conv(x[:, ::-1], w) = Conv(x, w[:, ::-1]), so this is free where each path from the input ends in a convolution with
 * one group and constant weights. The nodes on the way must treat the channels alike, but for constants that can be
 * reversed too. Otherwise a Gather reverses the input. */
#include "chosen-input.h"

#include <graft/op.h>

enum { CHANNELS = 3 };

static const graft_value *reversed(graft_patch *patch, const graft_value *x, int axis)
{
    graft_draft *gather = KIT_DRAFT(patch, "Gather", x, graft_patch_ints(patch, KIT_INTS(2, 1, 0)));
    graft_draft_set_int(gather, "axis", axis);
    return kit_output_or_fold(gather, x);
}

/* NULL unless the weights are a constant, or a Cast or a dequantization of one that treats the channels alike. */
static const graft_value *reversed_weights(graft_patch *patch, const graft_value *weights)
{
    if (graft_value_constant(weights))
        return reversed(patch, weights, 1);
    const graft_node *node = graft_value_producer(weights);
    graft_axis_map map = {.size = sizeof map};
    if (!graft_node_is(node, "Cast|DequantizeLinear") || !graft_value_constant(graft_node_input(node, 0)) ||
        !graft_node_map_axes(node, &map) || map.inputs != 1 || (map.axis_count && map.axes[0] == 1))
        return NULL;
    graft_draft *copy = graft_patch_copy(patch, node);
    graft_draft_set_input(copy, 0, reversed(patch, graft_node_input(node, 0), 1));
    return graft_draft_output(copy, 0);
}

struct folding {
    graft_patch *patch;
    GHashTable *axes;   /* the channel axis of each value whose channels are reversed */
    GHashTable *staged; /* the new value for each of those */
};

static int channel_axis(const struct folding *folding, const graft_value *value)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(folding->axes, value));
}

static bool is_reversed(const struct folding *folding, const graft_value *value)
{
    return g_hash_table_contains(folding->axes, value);
}

/* The axis of the result on which the channels of the first reversed input arrive, or KIT_NO_AXIS. Reverses the
 * constants that vary along it. */
static int pass_channels(const struct folding *folding, const graft_node *node, graft_draft *copy)
{
    kit_permutation order;
    if (kit_read_permutation(node, &order)) {
        int axis = 0;
        while (order.from[axis] != channel_axis(folding, graft_node_input(node, 0)))
            axis++;
        return axis;
    }
    graft_axis_map map = {.size = sizeof map};
    if (!graft_node_map_axes(node, &map) || map.dropped || graft_node_output_count(node) != 1)
        return KIT_NO_AXIS;
    int axis = KIT_NO_AXIS;
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *input = graft_node_input(node, i);
        int own = channel_axis(folding, input) + map.rank - graft_value_rank(input);
        if (is_reversed(folding, input) && (!kit_maps_input(map.inputs, i) || (axis != KIT_NO_AXIS && axis != own)))
            return KIT_NO_AXIS;
        axis = is_reversed(folding, input) ? own : axis;
    }
    if ((map.mixed | map.fixed) >> axis & 1)
        return KIT_NO_AXIS;
    for (int i = 0; i < map.axis_count; i++)
        if (map.axes[i] == axis)
            return KIT_NO_AXIS;
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *input = graft_node_input(node, i);
        int own = axis - map.rank + graft_value_rank(input);
        if (!input || !kit_maps_input(map.inputs, i) || is_reversed(folding, input) || own < 0 ||
            graft_dim_is(graft_value_dim(input, own), 1))
            continue;
        if (!graft_value_constant(input) || !graft_dim_is(graft_value_dim(input, own), CHANNELS))
            return KIT_NO_AXIS;
        graft_draft_set_input(copy, i, reversed(folding->patch, input, own));
    }
    return axis;
}

static bool fold_into_convolution(const struct folding *folding, const graft_node *conv, graft_draft *copy)
{
    int place = graft_node_is(conv, "QLinearConv") ? 3 : 1;
    const graft_value *x = graft_node_input(conv, 0);
    if (!is_reversed(folding, x) || channel_axis(folding, x) != 1 || graft_node_int(conv, "group") != 1)
        return false;
    for (int i = 1; i < graft_node_input_count(conv); i++)
        if (is_reversed(folding, graft_node_input(conv, i)))
            return false;
    const graft_value *weights = reversed_weights(folding->patch, graft_node_input(conv, place));
    if (!weights)
        return false;
    graft_draft_set_input(copy, place, weights);
    graft_patch_replace(folding->patch, graft_node_output(conv, 0), graft_draft_output(copy, 0));
    return true;
}

/* Whether each reader is a node beside the value. */
static bool stays_in_graph(const graft_value *value)
{
    for (const graft_use *use = graft_value_first_use(value); use; use = graft_use_next(use))
        if (!graft_use_node(use) || graft_node_graph(graft_use_node(use)) != graft_value_graph(value))
            return false;
    return true;
}

static bool fold_node(const struct folding *folding, const graft_node *node)
{
    bool reads_reversed = false;
    for (int i = 0; i < graft_node_input_count(node); i++)
        reads_reversed |= is_reversed(folding, graft_node_input(node, i));
    if (!reads_reversed || graft_node_is(node, "Shape|Size"))
        return true;
    if (graft_node_fault(node) || graft_node_is_kept(node) || !graft_node_version(node))
        return false;
    graft_draft *copy = graft_patch_copy(folding->patch, node);
    for (int i = 0; i < graft_node_input_count(node); i++)
        if (is_reversed(folding, graft_node_input(node, i)))
            graft_draft_set_input(copy, i, g_hash_table_lookup(folding->staged, graft_node_input(node, i)));
    if (graft_node_is(node, "Conv|ConvInteger|QLinearConv"))
        return fold_into_convolution(folding, node, copy);
    const graft_value *result = graft_node_output(node, 0);
    int axis = pass_channels(folding, node, copy);
    if (axis == KIT_NO_AXIS || !stays_in_graph(result))
        return false;
    g_hash_table_insert(folding->axes, (void *)result, GINT_TO_POINTER(axis));
    g_hash_table_insert(folding->staged, (void *)result, (void *)graft_draft_output(copy, 0));
    return true;
}

/* The node that stands in the way, or NULL once all is staged. */
static const graft_node *fold_into_weights(graft_patch *patch, const graft_value *input, int axis)
{
    g_autoptr(GHashTable) axes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) staged = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(axes, (void *)input, GINT_TO_POINTER(axis));
    g_hash_table_insert(staged, (void *)input, (void *)input);
    const graft_node *node = graft_graph_first_node(graft_value_graph(input));
    while (node && fold_node(&(struct folding){patch, axes, staged}, node))
        node = graft_node_next(node);
    return node;
}

static graft_outcome reverse_input(graft_match *match, graft_patch *patch)
{
    if (!kit_is_main_graph(graft_match_graph(match)))
        return GRAFT_DECLINED;
    const graft_value *input = chosen_input(match);
    if (!input)
        return GRAFT_FAILED;
    int axis;
    kit_refusal reason = find_channel_axis(match, input, CHANNELS, &axis);
    if (!reason && !graft_dim_is(graft_value_dim(input, axis), CHANNELS))
        reason = "may have other than 3 channels: --input-shape fixes their number";
    if (reason)
        return graft_fail(match, "the input '%s', which is %s, %s", graft_value_name(input),
                          graft_type_text(graft_value_declared_type(input)), reason);
    if (!graft_value_use_count(input))
        return graft_decline(match, "nothing reads the input");

    if (stays_in_graph(input)) {
        const graft_node *obstacle = fold_into_weights(patch, input, axis);
        if (!obstacle && graft_patch_commit(patch))
            return GRAFT_REWRITTEN;
        if (obstacle)
            graft_decline(match, "%s does not let the order be folded into weights", graft_node_label(obstacle));
    }
    graft_patch_replace(patch, input, reversed(patch, input, axis));
    return graft_patch_insist(patch, "the channels cannot be reversed") ? GRAFT_REWRITTEN : GRAFT_FAILED;
}

GRAFT_PASS_PLUGIN("reverse-channels", .summary = "Makes an input take BGR for RGB, by reordering the first weights",
                  .promise = GRAFT_PROMISE_CHANGES_MODEL, .flags = GRAFT_PASS_ONCE,
                  .options = GRAFT_OPTIONS(LAYOUT_OPTION, INPUT_OPTION),
                  .rules = GRAFT_RULES(GRAFT_RULE(NULL, reverse_input)), .run_after = GRAFT_NAMES("input-scale"),
                  .run_before = GRAFT_NAMES("common-subexpressions"))
