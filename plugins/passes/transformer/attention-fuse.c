/* MatMul(Softmax(scale * MatMul(Q, Kt) + mask), V) = Attention(Q, K, V, mask; scale), from opset 23 on.
 * Q, K and V are the queries, keys and values, and Kt is K with its last two axes swapped.
 *
 * The scale may be on Q, K or the scores, masks may be added or chosen by Where, and the scores may be capped by Tanh.
 * Needs float or float16 operands of rank 4, or 3 for one head, and scores and weights that nothing else reads.
 * Attention does not broadcast Q, K or V, so a dynamic axis that might gets an Expand.
 * Further rules then take in grouped heads, a cache and the Transposes. */
#include "attention-broadcast.h"
#include "attention-operands.h"
#include "masked-rows.h"
#include "scores.h"

#include <float.h>
#include <math.h>

/* x, if the value is x with its last two axes swapped by way of rank 3, as PyTorch's exporter spells it. */
static const graft_value *swapped_through_reshapes(const graft_value *value)
{
    const graft_value *swapped = input_of(value, "Reshape"), *flat = input_of(swapped, "Transpose");
    const graft_value *x = input_of(flat, "Reshape");
    graft_dim rows = graft_value_dim(value, -1), columns = graft_value_dim(value, -2);
    if (graft_value_rank(value) != 4 || !kit_has_shape(flat, KIT_DIMS(graft_value_dim(flat, 0), rows, columns)))
        return NULL;
    graft_ints perm = graft_node_ints(graft_value_producer(swapped), "perm");
    if (perm.count != 3 || perm.items[0] != 0 || perm.items[1] != 2)
        return NULL;
    if (kit_has_shape(x, KIT_DIMS(graft_value_dim(value, 0), graft_value_dim(value, 1), rows, columns)))
        return x;
    return NULL;
}

/* K, if its transpose is made from [batch, tokens, heads * size] by a Transpose first and a Reshape after. */
static const graft_value *keys_from_features(graft_patch *patch, const graft_value *kt)
{
    const graft_value *swapped = input_of(kt, "Reshape"), *x = input_of(swapped, "Transpose");
    graft_dim heads = graft_value_dim(kt, 1), size = graft_value_dim(kt, 2);
    kit_permutation order;
    if (graft_value_rank(kt) != 4 || heads.size <= 0 || size.size <= 0 ||
        !kit_has_shape(x, KIT_DIMS(graft_value_dim(kt, 0), graft_value_dim(kt, 3), graft_dim_mul(heads, size))) ||
        !kit_read_permutation(graft_value_producer(swapped), &order) || order.from[0] != 0 || order.from[1] != 2)
        return NULL;
    return kit_transpose(patch, split_heads(patch, x, heads, size), &(kit_permutation){4, {0, 2, 1, 3}});
}

/* K from its transpose, undoing a Transpose where there is one. */
static const graft_value *keys_from(graft_patch *patch, const graft_value *kt, double *scale)
{
    const graft_value *source = swapped_through_reshapes(kt);
    if (source)
        return without_scale(source, scale);
    const graft_value *k = keys_from_features(patch, kt);
    if (k)
        return k;

    kit_permutation order = {graft_value_rank(kt), {0, 1, 2, 3}};
    source = kit_read_permutation(graft_value_producer(kt), &order) ? input_of(kt, "Transpose") : kt;
    int64_t last = order.from[order.rank - 1];
    order.from[order.rank - 1] = order.from[order.rank - 2];
    order.from[order.rank - 2] = last;
    return kit_transpose(patch, without_scale(source, scale), &order);
}

/* MatMul broadcasts more freely than Attention does. */
static kit_refusal check_operands(const graft_value *q, const graft_value *kt, const graft_value *v)
{
    int rank = graft_value_rank(q);
    if (rank < 3 || rank > 4 || graft_value_rank(kt) != rank || graft_value_rank(v) != rank)
        return "Q, K and V are not all of rank 4, or all of rank 3";
    if (!has_kernel_type(q) || graft_value_dtype(v) != graft_value_dtype(q))
        return "Q, K and V are not all float, or all float16";
    if (graft_dim_is(graft_value_count(q), 0) || graft_dim_is(graft_value_count(v), 0))
        return "an operand is empty";
    return NULL;
}

static bool is_constant_outside(const graft_value *value, double lowest)
{
    return graft_value_constant(value) && !kit_all_within(value, lowest, FLT_MAX);
}

/* ONNX Runtime broadcasts a mask over batches and heads, but not over queries or keys. */
static const graft_value *shaped_mask(graft_patch *patch, const graft_value *mask, const graft_value *q,
                                      const graft_value *v)
{
    if (graft_value_rank(q) == 3 && graft_value_rank(mask) == 3)
        mask = kit_over_axes(patch, "Unsqueeze", mask, KIT_INTS(1));
    return spread_to(patch, mask, KIT_DIMS(graft_value_dim(q, -2), graft_value_dim(v, -2)), NEAR(q, v));
}

static graft_draft *attention_draft(graft_patch *patch, const graft_value *const *inputs, const score_terms *terms)
{
    graft_draft *attention = graft_patch_node(patch, "Attention", inputs, inputs[3] ? 4 : 3);
    graft_draft_set_float(attention, "scale", terms->scale);
    if (terms->softcap > 0)
        graft_draft_set_float(attention, "softcap", terms->softcap);
    if (graft_value_rank(inputs[0]) == 3) {
        graft_draft_set_int(attention, "q_num_heads", 1);
        graft_draft_set_int(attention, "kv_num_heads", 1);
    }
    return attention;
}

/* Simplifying leaves such a Squeeze between the Softmax and the second product, where there is one head. */
static bool drops_only_head(const graft_node *squeeze)
{
    graft_ints axes = graft_node_ints(squeeze, "axes");
    return graft_value_rank(graft_node_input(squeeze, 0)) == 4 && axes.count == 1 &&
           (axes.items[0] == 1 || axes.items[0] == -3);
}

static graft_outcome fuse(graft_match *match, graft_patch *patch, bool is_guarded, const graft_node *squeeze)
{
    const graft_node *softmax = graft_match_node(match, "softmax");
    const graft_value *scores = graft_match_value(match, "scores"), *v = graft_match_value(match, "v");
    graft_dtype precision = graft_value_dtype(graft_node_input(softmax, 0));
    score_path path;
    if (!graft_patch_has_op(patch, "Attention"))
        return graft_decline(match, "Attention needs opset 23");
    if (!acts_on_last_axis(softmax, graft_value_rank(scores)))
        return graft_decline(match, "the Softmax is not over the keys");
    if (precision != GRAFT_FLOAT32 && precision != graft_value_dtype(scores))
        return graft_decline(match, "the Softmax is neither in float nor in the type of the scores");
    if (!trace_scores(scores, &path))
        return graft_decline(match, "the scores are no scaled and masked product, or are read elsewhere");

    if (squeeze) {
        if (!drops_only_head(squeeze) || graft_value_rank(v) != 3)
            return graft_decline(match, "the weights lose an axis other than that of one head");
        v = kit_over_axes(patch, "Unsqueeze", v, KIT_INTS(1));
    }

    score_terms terms = {.scale = 1};
    const graft_value *q = without_scale(graft_node_input(path.product, 0), &terms.scale);
    const graft_value *kt = without_scale(graft_node_input(path.product, 1), &terms.scale);
    KIT_DECLINE_ON(match, check_operands(q, kt, v));
    KIT_DECLINE_ON(match, gather_terms(patch, &path, NEAR(q, v), &terms));
    /* Attention gives 0 for a query that sees no key, but not for any other NaN. */
    if (is_guarded && (is_constant_outside(q, -FLT_MAX) || is_constant_outside(kt, -FLT_MAX) ||
                       is_constant_outside(terms.mask, -INFINITY)))
        return graft_decline(match, "the IsNaN also hides what a constant that is not finite gives");
    const graft_value *k = keys_from(patch, kt, &terms.scale), *mask = terms.mask;
    if (graft_value_rank(k) < 0)
        return graft_decline(match, "the rank of K is not known");
    if (!isnormal((float)terms.scale) || (terms.softcap > 0 && !isnormal((float)terms.softcap)))
        return graft_decline(match, "the scale is outside the range of float");
    KIT_DECLINE_ON(match, expand_operands(patch, &q, &k, &v, mask));

    if (mask) {
        mask = graft_config_bool(graft_match_option(match, "ignore-masked-rows"))
                   ? prefer_boolean(patch, mask)
                   : keep_masked_rows(patch, mask, is_guarded);
        if (!mask)
            return graft_decline(match, "in float16, a query that sees no key would change; see ignore-masked-rows");
        mask = shaped_mask(patch, mask, q, v);
        if (!mask)
            return graft_decline(match, "the number of queries or keys is unknown");
    }
    const graft_value *inputs[] = {q, k, v, mask};
    bool adds_head_axis = graft_value_rank(v) == 3 && !has_declarable_width(v);
    for (int i = 0; adds_head_axis && i < 3; i++)
        inputs[i] = kit_over_axes(patch, "Unsqueeze", inputs[i], KIT_INTS(1));
    graft_draft *attention = attention_draft(patch, inputs, &terms);
    if (precision != graft_value_dtype(q))
        graft_draft_set_int(attention, "softmax_precision", precision);
    const graft_value *y = graft_draft_output(attention, 0);
    if (adds_head_axis)
        y = kit_over_axes(patch, "Squeeze", y, KIT_INTS(1));
    if (squeeze) {
        graft_draft *copy = graft_patch_copy(patch, squeeze);
        graft_draft_set_input(copy, 0, y);
        y = graft_draft_output(copy, 0);
    }
    return graft_patch_replace_root(patch, y);
}

static graft_outcome fuse_attention(graft_match *match, graft_patch *patch)
{
    return fuse(match, patch, false, NULL);
}

static graft_outcome fuse_guarded_attention(graft_match *match, graft_patch *patch)
{
    return fuse(match, patch, true, NULL);
}

static graft_outcome fuse_squeezed_attention(graft_match *match, graft_patch *patch)
{
    return fuse(match, patch, false, graft_match_node(match, "squeeze"));
}

static bool configure(const graft_config *options, graft_promise *promise, graft_error **error)
{
    (void)error;
    if (graft_config_bool(graft_config_get(options, "ignore-masked-rows")))
        *promise = GRAFT_PROMISE_CHANGES_MODEL;
    return true;
}

static const graft_option ignore_masked_rows = {
    .size = sizeof(graft_option),
    .name = "ignore-masked-rows",
    .type = GRAFT_OPTION_BOOL,
    .fallback = "false",
    .summary = "Let the result change for queries that see no key",
};

#define WEIGHTS "softmax=Softmax(Cast?(scores))"

GRAFT_PASS_PLUGIN(
    "attention-fuse", .summary = "Fuses scaled dot-product attention into Attention", .promise = GRAFT_PROMISE_ROUNDING,
    .flags = GRAFT_PASS_CONVERTS | GRAFT_PASS_HEEDS_TARGET, .options = GRAFT_OPTIONS(&ignore_masked_rows),
    .configure = configure,
    .rules = GRAFT_RULES(GRAFT_RULE("MatMul(Cast?(" WEIGHTS "), v)", fuse_attention),
                         GRAFT_RULE("MatMul(Cast?(Where(IsNaN(" WEIGHTS "), 0, softmax)), v)", fuse_guarded_attention),
                         GRAFT_RULE("MatMul(squeeze=Squeeze(" WEIGHTS ", _), v)", fuse_squeezed_attention),
                         GRAFT_RULE("Attention(...)", absorb_repeated_heads),
                         GRAFT_RULE("Attention(...)", absorb_cache), GRAFT_RULE("Attention(...)", absorb_transposes)))
