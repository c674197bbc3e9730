/* Scaled dot-product attention: Attention, and FlexAttention of the preview domain. */
#include "plugins/ops/common/product.h"
#include "plugins/ops/common/reals.h"
#include "plugins/ops/onnx/onnx.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };
enum { RESULT, PRESENT_KEY, PRESENT_VALUE, SCORES };
enum { AFTER_PRODUCT, AFTER_SOFTCAP, AFTER_MASK, AFTER_SOFTMAX };

/* The scores are [batch, heads, queries, keys], and `keys` counts the past ones too. */
typedef struct attention_dims {
    bool is_packed; /* operands are [batch, sequence, heads * size], not [batch, heads, sequence, size] */
    graft_dim batch, heads, key_heads, queries, new_keys, keys, key_size, value_size;
} attention_dims;

static graft_dim head_size(graft_call *call, const attention_dims *d, int input)
{
    graft_dim last = kit_input_dim(call, input, -1);
    graft_dim heads = input == QUERY ? d->heads : d->key_heads;
    return d->is_packed ? kit_expect_divisible(call, "features", last, heads) : last;
}

static graft_dim common_dim(graft_call *call, const char *what, int first, int second, int axis)
{
    return kit_expect_equal(call, what, kit_input_dim(call, first, axis), kit_input_dim(call, second, axis));
}

static bool read_attention_dims(graft_call *call, attention_dims *d)
{
    int rank = MAX(kit_input_rank(call, QUERY), MAX(kit_input_rank(call, KEY), kit_input_rank(call, VALUE)));
    for (int input = QUERY; input <= VALUE; input++)
        if (rank < 0 || !kit_expect_rank(call, input, CLAMP(rank, 3, 4), CLAMP(rank, 3, 4)))
            return false;
    d->is_packed = rank == 3;
    d->batch = kit_expect_equal(call, "batch sizes", kit_input_dim(call, QUERY, 0),
                                common_dim(call, "batch sizes", KEY, VALUE, 0));
    d->heads = d->is_packed ? graft_dim_of(kit_positive_attribute(call, "q_num_heads")) : kit_input_dim(call, QUERY, 1);
    d->key_heads = d->is_packed ? graft_dim_of(kit_positive_attribute(call, "kv_num_heads"))
                                : common_dim(call, "head counts", KEY, VALUE, 1);
    if (!graft_dim_is(d->heads, 0))
        kit_expect_divisible(call, "query heads", d->heads, d->key_heads);
    d->queries = kit_input_dim(call, QUERY, -2);
    d->new_keys = common_dim(call, "sequence lengths", KEY, VALUE, -2);
    d->keys = d->new_keys;
    d->key_size = kit_expect_equal(call, "head sizes", head_size(call, d, QUERY), head_size(call, d, KEY));
    d->value_size = head_size(call, d, VALUE);
    if (!kit_input(call, PAST_KEY) != !kit_input(call, PAST_VALUE))
        graft_call_fail(call, "it has only one of past_key and past_value");
    if (kit_input(call, PAST_KEY)) {
        graft_dim past = common_dim(call, "past lengths", PAST_KEY, PAST_VALUE, 2);
        kit_expect_shape(call, PAST_KEY, KIT_DIMS(d->batch, d->key_heads, past, d->key_size));
        kit_expect_shape(call, PAST_VALUE, KIT_DIMS(d->batch, d->key_heads, past, d->value_size));
        d->keys = graft_dim_add(past, d->new_keys);
    }
    return kit_expect_shape(call, KEY_COUNTS, 1, &d->batch) &&
           kit_expect_broadcasts_to(call, MASK, KIT_DIMS(d->batch, d->heads, d->queries, graft_dim_unknown()));
}

static void infer_attention(graft_call *call)
{
    attention_dims d;
    if (!read_attention_dims(call, &d))
        return;
    if (d.is_packed)
        graft_call_set_shape(call, RESULT, GRAFT_UNTYPED,
                             KIT_DIMS(d.batch, d.queries, graft_dim_mul(d.heads, d.value_size)));
    else
        graft_call_set_shape(call, RESULT, GRAFT_UNTYPED, KIT_DIMS(d.batch, d.heads, d.queries, d.value_size));
    graft_call_set_shape(call, PRESENT_KEY, GRAFT_UNTYPED, KIT_DIMS(d.batch, d.key_heads, d.keys, d.key_size));
    graft_call_set_shape(call, PRESENT_VALUE, GRAFT_UNTYPED, KIT_DIMS(d.batch, d.key_heads, d.keys, d.value_size));
    graft_call_set_shape(call, SCORES, GRAFT_UNTYPED, KIT_DIMS(d.batch, d.heads, d.queries, d.keys));
}

static graft_dim count_heads(graft_call *call)
{
    attention_dims d;
    if (!read_attention_dims(call, &d))
        return graft_dim_unknown();
    return count_attention(graft_dim_mul(graft_dim_mul(d.batch, d.heads), d.queries), d.keys, d.key_size, d.value_size);
}

/* Where the rows of one head lie. Heads are counted across the batch. */
typedef struct head_rows {
    int64_t first, step;
} head_rows;

static head_rows rows_of(const attention_dims *d, int64_t head, int64_t heads, int64_t rows, int64_t size)
{
    if (d->is_packed)
        return (head_rows){(head / heads * rows * heads + head % heads) * size, heads * size};
    return (head_rows){head * rows * size, size};
}

/* Past and new keys, or values, as [batch, key_heads, keys, size]. */
static const double *joined_cache(graft_call *call, const attention_dims *d, int input, int past_input, int64_t size)
{
    const double *fresh = real_input(call, input), *past = real_input(call, past_input);
    graft_ints shape = KIT_INTS(d->batch.size, d->key_heads.size, d->keys.size, size);
    double *cache = scratch_tensor(call, shape), *out = cache;
    int64_t kept = d->keys.size - d->new_keys.size;
    for (int64_t head = 0; cache && element_count(shape) > 0 && head < d->batch.size * d->key_heads.size; head++) {
        if (past)
            out = mempcpy(out, past + head * kept * size, kept * size * sizeof(double));
        head_rows rows = rows_of(d, head, d->key_heads.size, d->new_keys.size, size);
        for (int64_t row = 0; row < d->new_keys.size; row++)
            out = mempcpy(out, fresh + rows.first + row * rows.step, size * sizeof(double));
    }
    return cache;
}

static int64_t score_count(const attention_dims *d)
{
    return element_count(KIT_INTS(d->batch.size, d->heads.size, d->queries.size, d->keys.size));
}

static double *scaled_scores(graft_call *call, const attention_dims *d, const double *keys)
{
    const graft_node *node = graft_call_node(call);
    const double *queries = real_input(call, QUERY);
    int64_t count = score_count(d);
    double *scores = scratch_tensor(call, KIT_INTS(count));
    if (!scores || count == 0)
        return scores;
    product_size size = {d->queries.size, d->keys.size, d->key_size.size};
    int64_t sharing = d->heads.size / d->key_heads.size;
    for (int64_t head = 0; head < d->batch.size * d->heads.size; head++) {
        head_rows rows = rows_of(d, head, d->heads.size, size.rows, size.depth);
        add_product(call, size, (matrix){double_factors(queries + rows.first), rows.step, 1},
                    (matrix){double_factors(keys + head / sharing * size.columns * size.depth), 1, size.depth},
                    scores + head * size.rows * size.columns, size.columns);
    }
    double scale = graft_node_has(node, "scale") ? graft_node_float(node, "scale") : 1 / sqrt((double)size.depth);
    if (scale == 0)
        graft_call_uncovered(call, "a scale of 0, which some runtimes read as the default");
    for (int64_t i = 0; i < count; i++)
        scores[i] *= scale;
    return scores;
}

static void store_weighted_values(graft_call *call, const attention_dims *d, const double *weights,
                                  const double *values)
{
    double *y = real_output(call, RESULT);
    if (!y)
        return;
    product_size size = {d->queries.size, d->value_size.size, d->keys.size};
    int64_t sharing = d->heads.size / d->key_heads.size;
    for (int64_t head = 0; head < d->batch.size * d->heads.size; head++) {
        head_rows rows = rows_of(d, head, d->heads.size, size.rows, size.columns);
        add_product(call, size, (matrix){double_factors(weights + head * size.rows * size.depth), size.depth, 1},
                    (matrix){double_factors(values + head / sharing * size.depth * size.columns), size.columns, 1},
                    y + rows.first, rows.step);
    }
}

/* Runtimes add in single precision, where a huge bias absorbs the score. */
static double biased(double score, double bias, bool is_double)
{
    return is_double ? score + bias : (float)(score + (float)bias);
}

static void mask_scores(graft_call *call, const attention_dims *d, double *scores)
{
    bool is_causal = graft_node_int(graft_call_node(call), "is_causal") != 0;
    bool is_boolean = graft_value_dtype(kit_input(call, MASK)) == GRAFT_BOOL;
    bool is_double = graft_value_dtype(kit_input(call, QUERY)) == GRAFT_FLOAT64;
    graft_ints own = kit_input_shape(call, MASK);
    int64_t keys = d->keys.size, queries = d->queries.size, width = own.count ? own.items[own.count - 1] : keys;
    if (width > keys)
        graft_call_fail(call, "the mask is wider than the keys are many");
    if (width < keys && width != 1 && graft_node_version(graft_call_node(call)) < 24)
        graft_call_fail(call, "the mask is narrower than the keys are many, which needs opset 24");
    /* Runtimes differ on where the diagonal then lies, and on whether one column is repeated or padded. */
    if ((is_causal && kit_input(call, KEY_COUNTS)) || (width == 1 && keys > 1))
        graft_call_uncovered(call, "is_causal with nonpad_kv_seqlen, or a mask of one column");
    if (is_causal && queries == 1 && d->new_keys.size > 1 && keys > d->new_keys.size)
        graft_call_fail(call, "runtimes differ on is_causal with a cache, one query and several new keys");
    const int64_t *key_counts = graft_call_input(call, KEY_COUNTS, GRAFT_INT64);
    for (int64_t i = 0; key_counts && i < d->batch.size; i++)
        if (key_counts[i] < 0 || key_counts[i] > keys)
            graft_call_fail(call, "nonpad_kv_seqlen is negative, or larger than the number of keys");
    const double *mask = kit_input(call, MASK)
                             ? spread_input(call, MASK, KIT_INTS(d->batch.size, d->heads.size, queries, width), -1)
                             : NULL;
    for (int64_t row = 0, count = score_count(d); row * keys < count && !graft_call_failed(call); row++) {
        int64_t visible = is_causal ? MIN(width, keys - d->new_keys.size + row % queries + 1) : width;
        if (key_counts)
            visible = MIN(visible, key_counts[row / queries / d->heads.size]);
        for (int64_t key = 0; key < keys; key++) {
            if (key >= visible || (is_boolean && mask[row * width + key] == 0))
                scores[row * keys + key] = -INFINITY;
            else if (mask && !is_boolean)
                scores[row * keys + key] = biased(scores[row * keys + key], mask[row * width + key], is_double);
        }
    }
}

/* A query that may see no key gets weights of 0. */
static void normalize_scores(const attention_dims *d, double *scores)
{
    int64_t keys = d->keys.size;
    for (int64_t first = 0, count = score_count(d); first < count; first += keys) {
        int64_t hidden = 0;
        while (hidden < keys && scores[first + hidden] == -INFINITY)
            hidden++;
        if (hidden == keys)
            memset(scores + first, 0, keys * sizeof(double));
        else
            softmax_line(scores + first, keys, 1, false);
    }
}

static void compute_attention(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    int64_t shown = graft_node_int(node, "qk_matmul_output_mode");
    double softcap = graft_node_float(node, "softcap");
    if (shown < AFTER_PRODUCT || shown > AFTER_SOFTMAX)
        graft_call_fail(call, "qk_matmul_output_mode is outside 0 to 3");
    attention_dims d;
    if (!read_attention_dims(call, &d))
        return;
    const double *keys = joined_cache(call, &d, KEY, PAST_KEY, d.key_size.size);
    const double *values = joined_cache(call, &d, VALUE, PAST_VALUE, d.value_size.size);
    double *scores = scaled_scores(call, &d, keys);
    for (int stage = AFTER_PRODUCT; stage <= AFTER_SOFTMAX && !graft_call_failed(call); stage++) {
        for (int64_t i = 0, count = score_count(&d); stage == AFTER_SOFTCAP && softcap > 0 && i < count; i++)
            scores[i] = softcap * tanh(scores[i] / softcap);
        if (stage == AFTER_MASK)
            mask_scores(call, &d, scores);
        if (stage == AFTER_SOFTMAX)
            normalize_scores(&d, scores);
        if (stage == shown)
            store_output(call, SCORES, scores);
    }
    store_weighted_values(call, &d, scores, values);
    store_output(call, PRESENT_KEY, keys);
    store_output(call, PRESENT_VALUE, values);
}

/* The element type that FlexAttention's bodies work in. */
static graft_dtype softmax_dtype(graft_call *call)
{
    graft_dtype own = graft_value_dtype(kit_input(call, QUERY));
    if (!graft_node_has(graft_call_node(call), "softmax_precision"))
        return own == GRAFT_FLOAT16 || own == GRAFT_BFLOAT16 ? GRAFT_FLOAT32 : own;
    graft_dtype stated = (graft_dtype)kit_positive_attribute(call, "softmax_precision");
    if (!graft_dtype_is_float(stated))
        graft_call_fail(call, "softmax_precision is not a float type");
    return stated;
}

static const graft_graph *modifier(graft_call *call, const char *name)
{
    const graft_graph *body = graft_attr_graph(graft_node_attr(graft_call_node(call), name), 0);
    if (body && (graft_graph_input_count(body) != 1 || graft_graph_output_count(body) != 1))
        graft_call_fail(call, "%s must have one input and one output", name);
    return graft_call_failed(call) ? NULL : body;
}

static void infer_flex_attention(graft_call *call)
{
    attention_dims d;
    graft_dim dims[] = {graft_dim_unknown(), graft_dim_unknown(), graft_dim_unknown(), graft_dim_unknown()};
    if (kit_expect_rank(call, QUERY, 4, 4) && read_attention_dims(call, &d))
        memcpy(dims, (graft_dim[]){d.batch, d.heads, d.queries, d.keys}, sizeof dims);
    const graft_type *scores = graft_type_tensor(graft_call_model(call), softmax_dtype(call), 4, dims);
    const graft_graph *bodies[] = {modifier(call, "score_mod"), modifier(call, "prob_mod")};
    for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++)
        if (bodies[i])
            graft_call_infer_body(call, bodies[i], &scores);
    dims[3] = kit_input_dim(call, VALUE, 3);
    graft_call_set_shape(call, RESULT, GRAFT_UNTYPED, 4, dims);
}

static void modify_scores(graft_call *call, const attention_dims *d, const char *name, double *scores)
{
    const graft_graph *body = modifier(call, name);
    if (!body)
        return;
    graft_ints shape = KIT_INTS(d->batch.size, d->heads.size, d->queries.size, d->keys.size);
    graft_tensor *given = graft_tensor_new(softmax_dtype(call), shape, GRAFT_FLOAT64, scores), *changed = NULL;
    if (!given || !graft_call_run_body(call, body, (const graft_tensor *const[]){given}, &changed) ||
        graft_tensor_shape(changed).count != shape.count ||
        memcmp(graft_tensor_shape(changed).items, shape.items, shape.count * sizeof(int64_t)) != 0 ||
        !graft_tensor_read(changed, 0, score_count(d), GRAFT_FLOAT64, scores))
        graft_call_fail(call, "%s does not give numbers in the shape of its input", name);
    graft_tensor_release(changed);
    graft_tensor_release(given);
}

static void compute_flex_attention(graft_call *call)
{
    attention_dims d;
    if (!read_attention_dims(call, &d))
        return;
    double *scores = scaled_scores(call, &d, real_input(call, KEY));
    modify_scores(call, &d, "score_mod", scores);
    if (graft_call_failed(call))
        return;
    normalize_scores(&d, scores);
    modify_scores(call, &d, "prob_mod", scores);
    store_weighted_values(call, &d, scores, real_input(call, VALUE));
}

#define FLEX_ATTENTION                                                                                                 \
    "1 (Q: T, K: T, V: T) <prob_mod?: graph, scale?: float, score_mod?: graph, softmax_precision?: int> -> (Y: T) "    \
    "T = float16|float|double|bfloat16"

DOMAIN_FAMILY(flex_attention, "ai.onnx.preview", 1,
              KIT_OP("FlexAttention", FLEX_ATTENTION, 0, infer_flex_attention, compute_flex_attention,
                     .count_multiply_adds = count_heads));

FAMILY(attention, OP(Attention, 0, infer_attention, compute_attention, .count_multiply_adds = count_heads));
