#include "attention-operands.h"

#include "attention-broadcast.h"

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, INPUTS_WITH_CACHE };
enum { RESULT, PRESENT_KEY, PRESENT_VALUE, OUTPUTS_WITH_CACHE, MOST_OUTPUTS };

/* Of rank 4, with nothing but Q, K, V, a mask and the result. */
static bool is_plain(const graft_node *attention)
{
    return graft_value_rank(graft_node_input(attention, QUERY)) == 4 && graft_node_output_count(attention) == 1 &&
           graft_node_input_count(attention) <= PAST_KEY && !graft_node_has(attention, "kv_num_heads");
}

/* [batch, heads, 1, tokens, size] as rank 4. The axis of 1 may have been merged into a Transpose. */
static const graft_value *without_copy_axis(graft_patch *patch, const graft_value *single)
{
    enum { COPIES = 2 };
    const graft_node *producer = graft_value_producer(single);
    kit_permutation order;
    if (kit_read_permutation(producer, &order)) {
        kit_permutation rest = {.rank = 4};
        for (int axis = 0; axis < rest.rank; axis++) {
            int64_t from = order.from[axis + (axis >= COPIES)];
            rest.from[axis] = from - (from > order.from[COPIES]);
        }
        return kit_transpose(
            patch, kit_over_axes(patch, "Squeeze", graft_node_input(producer, 0), KIT_INTS(order.from[COPIES])), &rest);
    }
    const graft_value *before = input_of(single, KIT_RESHAPE_OPS);
    if (kit_has_shape(before, KIT_DIMS(graft_value_dim(single, 0), graft_value_dim(single, 1),
                                       graft_value_dim(single, 3), graft_value_dim(single, 4))))
        return before;
    return kit_over_axes(patch, "Squeeze", single, KIT_INTS(COPIES));
}

/* x, if the value is x [batch, heads, tokens, size] with each head several times in a row. */
static const graft_value *repeated_heads_of(graft_patch *patch, const graft_value *value)
{
    const graft_value *shape = expansion_shape(value);
    if (shape) {
        const graft_value *inner = repeated_heads_of(patch, input_of(value, "Expand"));
        return inner ? graft_patch_binary(patch, "Expand", inner, shape) : NULL;
    }
    const graft_value *copies = before_reshapes(value), *single = input_of(copies, "Expand|Tile");
    graft_dim batch = graft_value_dim(value, 0), tokens = graft_value_dim(value, 2), size = graft_value_dim(value, 3);
    graft_dim one = graft_dim_of(1), all = graft_value_dim(value, 1), heads = graft_value_dim(single, 1);
    if (kit_has_shape(single, KIT_DIMS(batch, one, tokens, size)) && kit_same_shape(copies, value))
        return single;
    if (heads.size <= 0 || all.size <= 0 || all.size % heads.size != 0 ||
        !kit_has_shape(single, KIT_DIMS(batch, heads, one, tokens, size)) ||
        !kit_has_shape(copies, KIT_DIMS(batch, heads, graft_dim_div(all, heads), tokens, size)))
        return NULL;
    return without_copy_axis(patch, single);
}

graft_outcome absorb_repeated_heads(graft_match *match, graft_patch *patch)
{
    const graft_node *attention = graft_match_root(match);
    if (!is_plain(attention))
        return graft_decline(match, "it has rank 3, a cache or further operands");
    const graft_value *k = repeated_heads_of(patch, graft_node_input(attention, KEY));
    const graft_value *v = repeated_heads_of(patch, graft_node_input(attention, VALUE));
    if (!k || !v || !same_dim(k, v, 1))
        return graft_decline(match, "the heads of K and V are not each repeated alike");

    graft_draft *grouped = graft_patch_copy(patch, attention);
    graft_draft_set_input(grouped, KEY, k);
    graft_draft_set_input(grouped, VALUE, v);
    return graft_patch_replace_root(patch, graft_draft_output(grouped, 0));
}

static bool appends_tokens(const graft_node *node)
{
    if (!graft_node_is(node, "Concat") || graft_node_input_count(node) != 2)
        return false;
    return graft_node_int(node, "axis") == 2 || graft_node_int(node, "axis") == -2;
}

static bool has_tokens(const graft_value *value)
{
    return graft_dim_at_most(graft_dim_of(1), graft_value_dim(value, 2));
}

/* A Concat takes an empty part of any shape, and Attention does not. */
static bool cache_fits(const graft_node *concat)
{
    const graft_value *past = graft_node_input(concat, 0), *fresh = graft_node_input(concat, 1);
    return (has_tokens(past) && has_tokens(fresh)) ||
           (same_dim(past, fresh, 0) && same_dim(past, fresh, 1) && same_dim(past, fresh, 3));
}

/* Another reader might feed the Attention, which would then wait for its own result. */
static bool is_present(graft_match *match, const graft_value *value)
{
    return graft_value_is_output(value) && graft_value_use_count(value) == 2 &&
           graft_value_graph(value) == graft_match_graph(match);
}

/* Follows one chain of readers, which is enough once dead code is gone. */
static bool leads_to_output(const graft_node *node)
{
    const graft_graph *graph = graft_node_graph(node);
    while (node) {
        const graft_node *reader = NULL;
        for (int i = 0; i < graft_node_output_count(node); i++) {
            const graft_value *value = graft_node_output(node, i);
            if (graft_value_is_output(value))
                return true;
            if (!reader && graft_value_use_count(value))
                reader = graft_use_node(graft_value_first_use(value));
        }
        while (reader && graft_node_graph(reader) != graph)
            reader = graft_graph_owner(graft_node_graph(reader));
        node = reader;
    }
    return false;
}

graft_outcome absorb_cache(graft_match *match, graft_patch *patch)
{
    const graft_node *attention = graft_match_root(match);
    const graft_value *k = graft_node_input(attention, KEY), *v = graft_node_input(attention, VALUE);
    const graft_node *keys = graft_value_producer(k), *values = graft_value_producer(v);
    if (!is_plain(attention) || !appends_tokens(keys) || !appends_tokens(values))
        return graft_decline(match, "K and V are not both appended to a cache");
    if (graft_node_int(attention, "is_causal"))
        return graft_decline(match, "a cache would move the causal diagonal");
    if (!is_present(match, k) || !is_present(match, v))
        return graft_decline(match, "the joined K and V are not outputs that it alone reads");
    if (!same_dim(graft_node_input(keys, 0), graft_node_input(values, 0), 2))
        return graft_decline(match, "past keys and values may differ in length");
    if (!cache_fits(keys) || !cache_fits(values))
        return graft_decline(match, "an empty cache or step may have another batch size; see --trust-dim-names");
    /* ONNX Runtime refuses a step without new keys. */
    if (!same_dim(graft_node_input(keys, 1), graft_node_input(attention, QUERY), 2))
        return graft_decline(match, "the new keys are not one for each query");
    /* The outputs must not come to depend on nodes that need never have run. */
    if (!leads_to_output(attention))
        return graft_decline(match, "no output is known to need its result");

    graft_draft *cached = graft_patch_copy(patch, attention);
    graft_draft_set_input_count(cached, INPUTS_WITH_CACHE);
    graft_draft_set_input(cached, KEY, graft_node_input(keys, 1));
    graft_draft_set_input(cached, VALUE, graft_node_input(values, 1));
    graft_draft_set_input(cached, PAST_KEY, graft_node_input(keys, 0));
    graft_draft_set_input(cached, PAST_VALUE, graft_node_input(values, 0));
    graft_draft_set_output_count(cached, OUTPUTS_WITH_CACHE);
    graft_patch_replace(patch, k, graft_draft_output(cached, PRESENT_KEY));
    graft_patch_replace(patch, v, graft_draft_output(cached, PRESENT_VALUE));
    return graft_patch_replace_root(patch, graft_draft_output(cached, RESULT));
}

/* Whether the value's Transpose reads [batch, tokens, heads, size], wherever it takes axes of 1 from. */
static bool is_transposed_from_tokens(const graft_value *value)
{
    static const int axes[] = {0, 2, 1, 3};
    kit_permutation order;
    bool ascends = kit_read_permutation(graft_value_producer(value), &order) && order.rank == 4;
    for (int64_t i = 0, last = -1; ascends && i < 4; i++) {
        if (graft_dim_is(graft_value_dim(value, axes[i]), 1))
            continue;
        ascends = order.from[axes[i]] > last;
        last = order.from[axes[i]];
    }
    return ascends;
}

/* The operand as [batch, tokens, heads * size], or NULL if that would move data. */
static const graft_value *packed_operand(graft_patch *patch, const graft_value *value)
{
    const graft_value *shape = expansion_shape(value);
    if (shape) {
        const graft_value *inner = packed_operand(patch, input_of(value, "Expand"));
        shape = graft_patch_binary(patch, "Gather", shape, graft_patch_ints(patch, KIT_INTS(0, 2, 3)));
        return inner ? graft_patch_binary(patch, "Expand", inner, shape) : NULL;
    }
    const graft_node *before = graft_value_producer(value);
    if (swaps_heads_and_tokens(before) && has_fixed_heads(graft_node_input(before, 0)))
        return merge_heads(patch, graft_node_input(before, 0));
    graft_dim features = graft_dim_mul(graft_value_dim(value, 1), graft_value_dim(value, 3));
    if (features.size > 0 && is_transposed_from_tokens(value))
        return kit_reshape_as(patch, graft_node_input(before, 0),
                              KIT_DIMS(graft_value_dim(value, 0), graft_value_dim(value, 2), features), KIT_NO_AXIS);
    return graft_value_rank(value) == 4 && graft_dim_is(graft_value_dim(value, 1), 1)
               ? kit_over_axes(patch, "Squeeze", value, KIT_INTS(1))
               : NULL;
}

graft_outcome absorb_transposes(graft_match *match, graft_patch *patch)
{
    const graft_node *attention = graft_match_root(match),
                     *after = kit_only_reader(graft_node_output(attention, RESULT));
    const graft_value *result = graft_node_output(after, 0);
    if (!swaps_heads_and_tokens(after) || !has_fixed_heads(result))
        return graft_decline(match, "the result is not transposed to tokens of fixed heads");

    graft_draft *packed = graft_patch_copy(patch, attention);
    for (int i = QUERY; i <= VALUE; i++) {
        const graft_value *operand = packed_operand(patch, graft_node_input(attention, i));
        if (!operand)
            return graft_decline(match, "Q, K and V are not all transposed from tokens of fixed heads");
        if (i == VALUE && !has_declarable_width(operand))
            return graft_decline(match, "the model does not state the width of V");
        graft_draft_set_input(packed, i, operand);
    }
    graft_draft_set_int(packed, "q_num_heads", graft_value_dim(graft_node_input(attention, QUERY), 1).size);
    graft_draft_set_int(packed, "kv_num_heads", graft_value_dim(graft_node_input(attention, KEY), 1).size);
    for (int i = PRESENT_KEY; i < MOST_OUTPUTS; i++)
        if (graft_value_use_count(graft_node_output(attention, i)))
            graft_patch_replace(patch, graft_node_output(attention, i), graft_draft_output(packed, i));

    const graft_value *y = graft_draft_output(packed, RESULT);
    const graft_node *merge = kit_only_reader(result);
    if (graft_node_is(merge, "Reshape") && kit_same_shape(graft_node_output(merge, 0), y))
        return graft_patch_replace(patch, graft_node_output(merge, 0), y);
    return graft_patch_replace(patch, result,
                               split_heads(patch, y, graft_value_dim(result, 2), graft_value_dim(result, 3)));
}
