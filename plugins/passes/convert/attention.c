/* Attention and RotaryEmbedding as primitives. Both need the number of heads and their size to be known. */
#include "convert.h"

#include <math.h>

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };
enum { RESULT, PRESENT_KEY, PRESENT_VALUE, SCORES, OUTPUTS };
enum { AFTER_PRODUCT, AFTER_SOFTCAP, AFTER_MASK, AFTER_SOFTMAX, STAGES };

static const graft_value *reshape_features(graft_patch *patch, const graft_value *x, graft_ints shape)
{
    return graft_patch_binary(patch, "Reshape", x, graft_patch_ints(patch, shape));
}

/* [batch, tokens, heads * size] as [batch, heads, tokens, size]. NULL if the size is not known. */
static const graft_value *split_heads(graft_patch *patch, const graft_value *x, int64_t heads)
{
    int64_t features = graft_value_dim(x, -1).size;
    if (graft_value_rank(x) != 3)
        return graft_value_rank(x) == 4 && features > 0 ? x : NULL;
    if (features <= 0 || heads <= 0)
        return NULL;
    return permute_axes(patch, reshape_features(patch, x, KIT_INTS(0, 0, heads, features / heads)),
                        KIT_INTS(0, 2, 1, 3));
}

static const graft_value *merge_heads(graft_patch *patch, const graft_value *x, int64_t features)
{
    return reshape_features(patch, permute_axes(patch, x, KIT_INTS(0, 2, 1, 3)), KIT_INTS(0, 0, features));
}

static const graft_value *hide_where(graft_patch *patch, const graft_value *hidden, const graft_value *scores)
{
    return kit_where(patch, hidden, graft_patch_scalar_like(patch, scores, -INFINITY), scores);
}

/* The mask as numbers to add. From opset 24 on it may be narrower than the keys are many, and then hides the rest. */
static const graft_value *mask_bias(graft_match *match, graft_patch *patch, const graft_node *node,
                                    const graft_value *scores)
{
    const graft_value *mask = graft_node_input(node, MASK);
    const graft_value *hidden = graft_patch_scalar_like(patch, scores, -INFINITY);
    const graft_value *bias = graft_value_dtype(mask) == GRAFT_BOOL
                                  ? kit_where(patch, mask, graft_patch_scalar_like(patch, scores, 0), hidden)
                                  : kit_round_like(patch, mask, scores);
    int rank = graft_value_rank(mask);
    if (rank < 0 || !graft_value_dtype(mask)) {
        graft_decline(match, "the mask's rank or element type is not known");
        return NULL;
    }
    if (graft_node_version(node) < 24 || rank == 0 ||
        graft_dim_equal(graft_value_dim(mask, -1), graft_value_dim(scores, 3)))
        return bias;
    static const int64_t zeros[2 * GRAFT_MAX_RANK];
    const graft_value *missing =
        graft_patch_binary(patch, "Sub", extents_of(patch, scores, 3, 4), extents_of(patch, mask, rank - 1, rank));
    const graft_value *pads = JOIN(patch, 0, graft_patch_ints(patch, (graft_ints){zeros, 2 * rank - 1}), missing);
    return graft_draft_output(KIT_DRAFT(patch, "Pad", bias, pads, hidden), 0);
}

static const graft_value *mask_scores(graft_match *match, graft_patch *patch, const graft_node *node,
                                      const graft_value *scores)
{
    const graft_value *past = graft_node_input(node, PAST_KEY), *key_counts = graft_node_input(node, KEY_COUNTS);
    const graft_value *masked = scores;
    if (graft_node_input(node, MASK))
        masked = graft_patch_binary(patch, "Add", scores, mask_bias(match, patch, node, scores));
    if (graft_node_int(node, "is_causal")) {
        const graft_value *last_seen = kit_over_axes(patch, "Unsqueeze", positions_on(patch, scores, 2), KIT_INTS(1));
        if (past)
            last_seen = graft_patch_binary(patch, "Add", last_seen, extents_of(patch, past, 2, 3));
        masked =
            hide_where(patch, graft_patch_binary(patch, "Greater", positions_on(patch, scores, 3), last_seen), masked);
    }
    if (key_counts) {
        const graft_value *last_seen =
            kit_with_number(patch, "Sub", kit_over_axes(patch, "Unsqueeze", key_counts, KIT_INTS(1, 2, 3)), 1);
        masked =
            hide_where(patch, graft_patch_binary(patch, "Greater", positions_on(patch, scores, 3), last_seen), masked);
    }
    return masked;
}

/* A query that may see no key gets weights of 0, where Softmax alone would give NaN. OpenVINO's maximum of -inf
 * is the lowest number, so the scores are halved to tell the two apart. */
static const graft_value *weights_of(graft_patch *patch, const graft_node *node, const graft_value *scores)
{
    graft_draft *softmax = KIT_DRAFT(patch, "Softmax", scores);
    graft_draft_set_int(softmax, "axis", -1);
    const graft_value *weights = graft_draft_output(softmax, 0);
    if (!graft_node_input(node, MASK) && !graft_node_input(node, KEY_COUNTS))
        return weights;
    const graft_value *largest =
        kit_over_axes(patch, "ReduceMax", kit_with_number(patch, "Mul", scores, 0.5), KIT_INTS(-1));
    const graft_value *blind =
        kit_with_number(patch, "Less", largest, 0.75 * graft_dtype_lowest(graft_value_dtype(scores)));
    return kit_where(patch, blind, graft_patch_scalar_like(patch, scores, 0), weights);
}

static const graft_value *soft_cap(graft_patch *patch, const graft_value *scores, double cap)
{
    if (cap <= 0)
        return scores;
    return kit_with_number(patch, "Mul", graft_patch_unary(patch, "Tanh", kit_with_number(patch, "Div", scores, cap)),
                           cap);
}

graft_outcome decompose_attention(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const graft_value *q = split_heads(patch, graft_node_input(node, QUERY), graft_node_int(node, "q_num_heads"));
    const graft_value *k = split_heads(patch, graft_node_input(node, KEY), graft_node_int(node, "kv_num_heads"));
    const graft_value *v = split_heads(patch, graft_node_input(node, VALUE), graft_node_int(node, "kv_num_heads"));
    int64_t heads = graft_value_dim(q, 1).size, key_heads = graft_value_dim(k, 1).size;
    int64_t shown = graft_node_int(node, "qk_matmul_output_mode");
    double scale =
        graft_node_has(node, "scale") ? graft_node_float(node, "scale") : 1 / sqrt((double)graft_value_dim(q, 3).size);
    if (!v || heads <= 0 || key_heads <= 0)
        return graft_decline(match, "the number of heads or their size is not known");
    if (shown < 0 || shown >= STAGES || !(scale > 0) ||
        (graft_node_int(node, "is_causal") && graft_node_input(node, KEY_COUNTS)))
        return graft_decline(match, "runtimes disagree on what these attributes mean");

    const graft_value *results[OUTPUTS], *stages[STAGES];
    results[PRESENT_KEY] = JOIN(patch, 2, graft_node_input(node, PAST_KEY), k);
    results[PRESENT_VALUE] = JOIN(patch, 2, graft_node_input(node, PAST_VALUE), v);
    const graft_value *keys = repeat_each(match, patch, results[PRESENT_KEY], 1, key_heads, heads / key_heads);
    const graft_value *values = repeat_each(match, patch, results[PRESENT_VALUE], 1, key_heads, heads / key_heads);
    const graft_value *product =
        graft_patch_binary(patch, "MatMul", kit_at_least_float(patch, q),
                           permute_axes(patch, kit_at_least_float(patch, keys), KIT_INTS(0, 1, 3, 2)));
    stages[AFTER_PRODUCT] = kit_with_number(patch, "Mul", product, scale);
    stages[AFTER_SOFTCAP] = soft_cap(patch, stages[AFTER_PRODUCT], graft_node_float(node, "softcap"));
    stages[AFTER_MASK] = mask_scores(match, patch, node, stages[AFTER_SOFTCAP]);
    stages[AFTER_SOFTMAX] = weights_of(patch, node, stages[AFTER_MASK]);
    const graft_value *y =
        graft_patch_binary(patch, "MatMul", stages[AFTER_SOFTMAX], kit_round_like(patch, values, product));
    y = kit_round_like(patch, y, q);
    bool is_packed = graft_value_rank(graft_node_input(node, QUERY)) == 3;
    results[RESULT] = is_packed ? merge_heads(patch, y, heads * graft_value_dim(v, 3).size) : y;
    results[SCORES] = kit_round_like(patch, stages[shown], q);
    return kit_replace_outputs(patch, node, results);
}

static const graft_value *every_other(graft_patch *patch, const graft_value *x, int64_t start, int64_t end)
{
    graft_draft *slice = KIT_DRAFT(patch, "Slice", x);
    graft_draft_set_ints(slice, "starts", KIT_INTS(start));
    graft_draft_set_ints(slice, "ends", KIT_INTS(end));
    graft_draft_set_ints(slice, "axes", KIT_INTS(3));
    graft_draft_set_ints(slice, "steps", KIT_INTS(2));
    return graft_draft_output(slice, 0);
}

/* The cosines or sines of each token, as [batch, 1, tokens, pairs]. */
static const graft_value *per_token(graft_patch *patch, const graft_node *node, const char *cache)
{
    const graft_value *table = graft_node_operand(node, cache), *positions = graft_node_operand(node, "position_ids");
    table = positions ? graft_patch_binary(patch, "Gather", table, positions) : table;
    return graft_value_rank(table) == 3 ? kit_over_axes(patch, "Unsqueeze", table, KIT_INTS(1)) : NULL;
}

/* Each pair (a, b) of features becomes (a cos - b sin, a sin + b cos). */
graft_outcome decompose_rotary(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const graft_value *x = split_heads(patch, graft_node_input(node, 0), graft_node_int(node, "num_heads"));
    const graft_value *cosines = per_token(patch, node, "cos_cache"), *sines = per_token(patch, node, "sin_cache");
    if (!x || !cosines || !sines)
        return graft_decline(match, "the size of a head or the rank of the caches is not known");
    int64_t size = graft_value_dim(x, 3).size, turned = graft_node_int(node, "rotary_embedding_dim");
    turned = turned ? turned : size;
    bool interleaved = graft_node_int(node, "interleaved") != 0;
    const graft_value *a = interleaved ? every_other(patch, x, 0, turned) : kit_slice(patch, x, 3, 0, turned / 2, 1);
    const graft_value *b =
        interleaved ? every_other(patch, x, 1, turned) : kit_slice(patch, x, 3, turned / 2, turned, 1);
    const graft_value *a_cos = graft_patch_binary(patch, "Mul", a, cosines);
    const graft_value *first = graft_patch_binary(patch, "Sub", a_cos, graft_patch_binary(patch, "Mul", b, sines));
    const graft_value *a_sin = graft_patch_binary(patch, "Mul", a, sines);
    const graft_value *second = graft_patch_binary(patch, "Add", a_sin, graft_patch_binary(patch, "Mul", b, cosines));
    if (interleaved) {
        const graft_value *column = kit_over_axes(patch, "Unsqueeze", first, KIT_INTS(4));
        first = reshape_features(patch, JOIN(patch, 4, column, kit_over_axes(patch, "Unsqueeze", second, KIT_INTS(4))),
                                 KIT_INTS(0, 0, 0, turned));
        second = NULL;
    }
    const graft_value *y =
        JOIN(patch, 3, first, second, turned < size ? kit_slice(patch, x, 3, turned, size, 1) : NULL);
    bool is_packed = graft_value_rank(graft_node_input(node, 0)) == 3;
    return graft_patch_replace_root(patch, is_packed ? merge_heads(patch, y, graft_value_dim(x, 1).size * size) : y);
}
