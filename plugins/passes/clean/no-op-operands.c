/* Drops operands that have no effect: a bias or a first state of zeros, an empty part of a Concat, and an Expand whose
 * work the op's own broadcasting does anyway. */
#include "filled.h"

#include <math.h>

static graft_outcome zero_bias(graft_match *match, graft_patch *patch)
{
    if (!kit_all_equal_to(graft_match_value(match, "bias"), 0))
        return graft_decline(match, "the bias is not zero");
    if (!isfinite(graft_node_float(graft_match_root(match), "beta")))
        return graft_decline(match, "beta is not finite");
    graft_draft *copy = graft_patch_copy(patch, graft_match_root(match));
    graft_draft_set_input_count(copy, 2);
    return graft_patch_replace_root(patch, graft_draft_output(copy, 0));
}

/* A recurrent layer takes its bias, its first states and its peepholes to be zero if they are left out. */
static graft_outcome zero_states(graft_match *match, graft_patch *patch)
{
    enum { BIAS = 3, LENGTHS = 4 };
    const graft_node *layer = graft_match_root(match);
    graft_draft *copy = graft_patch_copy(patch, layer);
    int count = BIAS, dropped = 0;
    for (int i = BIAS; i < graft_node_input_count(layer); i++) {
        if (i != LENGTHS && is_filled_with(graft_node_input(layer, i), 0)) {
            graft_draft_set_input(copy, i, NULL);
            dropped++;
        } else if (graft_node_input(layer, i)) {
            count = i + 1;
        }
    }
    if (!dropped)
        return graft_decline(match, "no bias or first state is known to be zero");
    graft_draft_set_input_count(copy, count);
    for (int i = 0; i < graft_node_output_count(layer); i++)
        if (graft_value_use_count(graft_node_output(layer, i)))
            graft_patch_replace(patch, graft_node_output(layer, i), graft_draft_output(copy, i));
    return GRAFT_REWRITTEN;
}

/* Runtimes do not check the other extents of an empty part. If all are empty, the result has those of the first. */
static bool may_change_extents(const graft_value *first, const graft_value *const *kept, int count, int axis)
{
    for (int i = 0; i < count; i++)
        if (graft_dim_at_most(graft_dim_of(1), graft_value_dim(kept[i], axis)))
            return false;
    int rank = graft_value_rank(first);
    for (int other = 0; other < rank; other++)
        if (other != axis && other != axis + rank &&
            !graft_dim_equal(graft_value_dim(first, other), graft_value_dim(kept[0], other)))
            return true;
    return false;
}

static graft_outcome empty_parts(graft_match *match, graft_patch *patch)
{
    const graft_node *concat = graft_match_root(match);
    int count = graft_node_input_count(concat), axis = (int)graft_node_int(concat, "axis"), kept = 0;
    const graft_value **parts = graft_match_scratch(match, count, sizeof(const graft_value *));
    for (int i = 0; i < count; i++)
        if (!graft_dim_is(graft_value_dim(graft_node_input(concat, i), axis), 0))
            parts[kept++] = graft_node_input(concat, i);
    if (kept == count)
        return graft_decline(match, "no part is known to be empty");
    if (kept && may_change_extents(graft_node_input(concat, 0), parts, kept, axis))
        return graft_decline(match, "all parts may be empty, and the first then gives the other extents");
    return graft_patch_replace_root(patch, kept ? kit_concat(patch, axis, parts, kept) : graft_node_input(concat, 0));
}

/* Whether the result keeps its shape when the input at `index` is `narrow`. */
static bool broadcasts_anyway(const graft_node *node, int index, const graft_value *narrow)
{
    const graft_value *result = graft_node_output(node, 0);
    bool kept = graft_value_rank(result) >= 0 && graft_value_rank(narrow) >= 0;
    for (int axis = -graft_value_rank(result); kept && axis < 0; axis++) {
        kept = false;
        for (int i = 0; i < graft_node_input_count(node); i++)
            kept |= graft_dim_equal(graft_value_dim(i == index ? narrow : graft_node_input(node, i), axis),
                                    graft_value_dim(result, axis));
    }
    return kept;
}

static graft_outcome needless_expand(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_node *expand = graft_value_producer(graft_node_input(node, i));
        if (!graft_node_is(expand, "Expand") || !broadcasts_anyway(node, i, graft_node_input(expand, 0)))
            continue;
        graft_draft *copy = graft_patch_copy(patch, node);
        graft_draft_set_input(copy, i, graft_node_input(expand, 0));
        return graft_patch_replace_root(patch, graft_draft_output(copy, 0));
    }
    return graft_decline(match, "no operand is expanded needlessly");
}

GRAFT_PASS_PLUGIN("no-op-operands", .summary = "Drops zero biases and states, empty parts and needless broadcasts",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Conv|ConvTranspose|Gemm(_, _, bias:const)", zero_bias),
                                       GRAFT_RULE("RNN|GRU|LSTM(...)[*]", zero_states),
                                       GRAFT_RULE("Concat(_, _, ...)", empty_parts),
                                       GRAFT_RULE("Add|Sub|Mul|Div|Pow|Mod|And|Or|Xor|Where|Equal|Less|LessOrEqual|"
                                                  "Greater|GreaterOrEqual(...)",
                                                  needless_expand)))
