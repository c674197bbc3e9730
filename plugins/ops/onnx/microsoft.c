/* The ops of ONNX Runtime's own domain that published language models use. They have inference, but no kernels. */
#include "plugins/ops/onnx/onnx.h"

enum { QUERY, KEY, VALUE };
enum { RESULT, PRESENT_KEY, PRESENT_VALUE, SCORES };

/* Of an attention op, whose result is [batch, queries, width]. */
static graft_dim row_count(graft_call *call)
{
    return graft_dim_mul(kit_input_dim(call, QUERY, 0), kit_input_dim(call, QUERY, 1));
}

static graft_dim result_width(graft_call *call)
{
    return graft_value_dim(graft_node_output(graft_call_node(call), RESULT), -1);
}

static void infer_matmul_nbits(graft_call *call)
{
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = kit_copy_input_dims(call, 0, dims);
    if (!kit_expect_rank(call, 0, 1, GRAFT_MAX_RANK) || rank < 0)
        return;
    kit_expect_equal(call, "inner extents", dims[rank - 1], graft_dim_of(kit_positive_attribute(call, "K")));
    dims[rank - 1] = graft_dim_of(kit_positive_attribute(call, "N"));
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank, dims);
}

static void infer_matmul_bnb4(graft_call *call)
{
    if (graft_node_int(graft_call_node(call), "transB"))
        infer_matmul_nbits(call);
}

static void infer_skip_norm(graft_call *call)
{
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = kit_copy_input_dims(call, 0, dims);
    if (!kit_expect_rank(call, 0, 1, GRAFT_MAX_RANK) || rank < 0)
        return;
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank, dims);
    graft_call_set_shape(call, 3, GRAFT_UNTYPED, rank, dims);
    dims[rank - 1] = graft_dim_of(1);
    graft_call_set_shape(call, 1, GRAFT_UNTYPED, rank, dims);
    graft_call_set_shape(call, 2, GRAFT_UNTYPED, rank, dims);
}

/* The past and new keys of GroupQueryAttention. */
static graft_dim total_length(graft_call *call)
{
    enum { TOTAL_LENGTH = 6, QUERY_LENGTHS = 16 };
    bool is_plain = !graft_node_int(graft_call_node(call), "sliding_window_cache") && !kit_input(call, QUERY_LENGTHS);
    return is_plain ? graft_value_item(kit_input(call, TOTAL_LENGTH), 0) : graft_dim_unknown();
}

static void infer_group_query_attention(graft_call *call)
{
    enum { PAST_KEY = 3 };
    const graft_node *node = graft_call_node(call);
    int64_t heads = kit_positive_attribute(call, "num_heads"), key_heads = kit_positive_attribute(call, "kv_num_heads");
    int64_t packed_heads = kit_input(call, KEY) ? heads : heads + 2 * key_heads;
    if (!kit_expect_rank(call, QUERY, 3, 3))
        return;
    graft_dim batch = kit_input_dim(call, QUERY, 0), queries = kit_input_dim(call, QUERY, 1);
    graft_dim size = kit_expect_divisible(call, "features", kit_input_dim(call, QUERY, 2), graft_dim_of(packed_heads));
    graft_call_set_shape(call, RESULT, GRAFT_UNTYPED,
                         KIT_DIMS(batch, queries, graft_dim_mul(size, graft_dim_of(heads))));

    /* A cache grows to the total length, unless it is a buffer that is already longer. */
    graft_dim total = total_length(call);
    bool is_quantized = graft_node_has(node, "kv_cache_bit_width") && graft_node_int(node, "kv_cache_bit_width");
    for (int i = 0; i < 2; i++) {
        const graft_value *past = kit_input(call, PAST_KEY + i);
        graft_dim length = past ? graft_dim_max(graft_value_dim(past, 2), total) : total;
        graft_dim width = is_quantized ? graft_value_dim(past, 3) : size;
        graft_dtype dtype = past || is_quantized ? GRAFT_UNTYPED : graft_value_dtype(kit_input(call, QUERY));
        graft_call_set_shape(call, PRESENT_KEY + i, dtype, KIT_DIMS(batch, graft_dim_of(key_heads), length, width));
    }
    graft_call_set_shape(call, SCORES, GRAFT_UNTYPED, KIT_DIMS(batch, graft_dim_of(heads), queries, total));
}

/* Keys and values have one size, so each element of the result meets each key twice. */
static graft_dim count_group_query_attention(graft_call *call)
{
    return graft_dim_mul(graft_dim_mul(result_count(call), total_length(call)), graft_dim_of(2));
}

/* An operand is [batch, length, heads * size], [batch, heads, length, size] or [batch, length, heads, packed, size]. */
static graft_dim head_size(graft_call *call, int input, graft_dim heads)
{
    graft_dim last = kit_input_dim(call, input, -1);
    return kit_input_rank(call, input) == 3 ? kit_expect_divisible(call, "features", last, heads) : last;
}

/* The past and new keys of MultiHeadAttention. */
static graft_dim key_count(graft_call *call, int key)
{
    enum { PAST_KEY = 6, PAST_LENGTH = 8 };
    /* The cache may then be a buffer of any length. */
    if (kit_input(call, PAST_LENGTH) || (kit_input(call, PAST_KEY) && kit_input_rank(call, key) == 4))
        return graft_dim_unknown();
    graft_dim keys = kit_input_dim(call, key, kit_input_rank(call, key) == 4 ? 2 : 1);
    return kit_input(call, PAST_KEY) ? graft_dim_add(kit_input_dim(call, PAST_KEY, 2), keys) : keys;
}

static void infer_multi_head_attention(graft_call *call)
{
    graft_dim heads = graft_dim_of(kit_positive_attribute(call, "num_heads"));
    if (!kit_expect_rank(call, QUERY, 3, 5))
        return;
    int key = kit_input(call, KEY) ? KEY : QUERY, value = kit_input(call, VALUE) ? VALUE : key;
    graft_dim batch = kit_input_dim(call, QUERY, 0), queries = kit_input_dim(call, QUERY, 1);
    graft_dim key_size = head_size(call, key, heads), value_size = head_size(call, value, heads);
    if (value == QUERY && kit_input_rank(call, QUERY) != 5) {
        key_size = graft_dim_unknown();
        value_size = graft_dim_unknown();
    }
    graft_call_set_shape(call, RESULT, GRAFT_UNTYPED, KIT_DIMS(batch, queries, graft_dim_mul(heads, value_size)));

    graft_dim keys = key_count(call, key);
    graft_call_set_shape(call, PRESENT_KEY, GRAFT_UNTYPED, KIT_DIMS(batch, heads, keys, key_size));
    graft_call_set_shape(call, PRESENT_VALUE, GRAFT_UNTYPED, KIT_DIMS(batch, heads, keys, value_size));
    graft_call_set_shape(call, SCORES, GRAFT_UNTYPED, KIT_DIMS(batch, heads, queries, keys));
}

static graft_dim count_multi_head_attention(graft_call *call)
{
    graft_dim heads = graft_dim_of(kit_positive_attribute(call, "num_heads"));
    graft_dim key_width = graft_dim_mul(heads, head_size(call, QUERY, heads));
    return count_attention(row_count(call), key_count(call, kit_input(call, KEY) ? KEY : QUERY), key_width,
                           result_width(call));
}

static void infer_attention(graft_call *call)
{
    enum { WEIGHTS = 1 };
    graft_ints widths = graft_node_ints(graft_call_node(call), "qkv_hidden_sizes");
    if (!kit_expect_rank(call, QUERY, 3, 3))
        return;
    graft_dim width = widths.count == 3 && widths.items[VALUE] > 0
                          ? graft_dim_of(widths.items[VALUE])
                          : kit_expect_divisible(call, "features", kit_input_dim(call, WEIGHTS, 1), graft_dim_of(3));
    graft_call_set_shape(call, RESULT, GRAFT_UNTYPED,
                         KIT_DIMS(kit_input_dim(call, QUERY, 0), kit_input_dim(call, QUERY, 1), width));
    graft_call_set_shape(call, 1, GRAFT_UNTYPED, 5, NULL);
}

/* The weights project to queries and keys, which have one width, and to values. */
static graft_dim count_projected_attention(graft_call *call)
{
    enum { WEIGHTS = 1, PAST = 4, PAST_LENGTH = 6 };
    if (kit_input(call, PAST_LENGTH))
        return graft_dim_unknown();
    graft_dim past = kit_input(call, PAST) ? kit_input_dim(call, PAST, 3) : graft_dim_of(0);
    graft_dim keys = graft_dim_add(past, kit_input_dim(call, QUERY, 1));
    graft_dim key_width =
        graft_dim_div(graft_dim_sub(kit_input_dim(call, WEIGHTS, 1), result_width(call)), graft_dim_of(2));
    return graft_dim_add(graft_dim_mul(row_count(call), graft_value_count(kit_input(call, WEIGHTS))),
                         count_attention(row_count(call), keys, key_width, result_width(call)));
}

static void infer_embed_norm(graft_call *call)
{
    enum { IDS, WORDS = 2 };
    if (!kit_expect_rank(call, IDS, 2, 2) || !kit_expect_rank(call, WORDS, 2, 2))
        return;
    graft_dim dims[] = {kit_input_dim(call, IDS, 0), kit_input_dim(call, IDS, 1), kit_input_dim(call, WORDS, 1)};
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, 3, dims);
    graft_call_set_shape(call, 1, GRAFT_UNTYPED, 1, dims);
    graft_call_set_shape(call, 2, GRAFT_UNTYPED, 3, dims);
}

#define FLOATS "float|float16|bfloat16"
#define ANY_FLOAT " T = " FLOATS "|double"

#define MATMUL_NBITS                                                                                                   \
    "1 (A: T, B: uint8, scales: T, zero_points?: uint8|" FLOATS ", g_idx?: int32, bias?: T) "                          \
    "<K: int, N: int, accuracy_level: int = 0, bits: int = 4, block_size: int, weight_prepacked: int = 0> "            \
    "-> (Y: T) T = " FLOATS

#define MATMUL_BNB4                                                                                                    \
    "1 (A: T, B: uint8, absmax: T) "                                                                                   \
    "<K: int, N: int, block_size: int, quant_type: int, training_mode: int = 0, transB: int = 1> -> (Y: T) T "         \
    "= " FLOATS

#define SKIP_NORM(beta)                                                                                                \
    "1 (input: T, skip: T, gamma: T, " beta "bias?: T) <epsilon: float = 9.999999960041972e-13> "                      \
    "-> (output: T, mean?: float, inv_std_var?: float, input_skip_bias_sum?: T) T = " FLOATS

#define ROTARY_EMBEDDING                                                                                               \
    "1 (input: T, position_ids: int64, cos_cache: T, sin_cache: T) "                                                   \
    "<interleaved?: int, is_packed_batching?: int, num_heads?: int, rotary_embedding_dim?: int, scale?: float> "       \
    "-> (output: T) T = " FLOATS

#define GROUP_QUERY_ATTENTION                                                                                          \
    "1 (query: T, key?: T, value?: T, past_key?: C, past_value?: C, seqlens_k: int32, total_sequence_length: int32, "  \
    "cos_cache?: T, sin_cache?: T, position_ids?: int64, attention_bias?: T, head_sink?: T, k_scale?: float, "         \
    "v_scale?: float, q_norm_weight?: T, k_norm_weight?: T, query_seqlens?: int32) "                                   \
    "<causal: int = 1, do_rotary?: int, k_norm_epsilon?: float, k_quant_type: string = \"NONE\", "                     \
    "kv_cache_bit_width?: int, kv_num_heads: int, local_window_size: int = -1, num_heads: int, "                       \
    "q_norm_epsilon?: float, qk_norm_epsilon: float = 9.999999974752427e-07, qk_output: int = 0, "                     \
    "rotary_interleaved?: int, scale?: float, sliding_window_cache: int = 0, smooth_softmax: int = -1, "               \
    "softcap?: float, v_quant_type: string = \"NONE\"> "                                                               \
    "-> (output: T, present_key?: C, present_value?: C, output_qk?: T) "                                               \
    "T = " FLOATS ", C = " FLOATS "|uint8|int8|float8e4m3fn"

#define MULTI_HEAD_ATTENTION                                                                                           \
    "1 (query: T, key?: T, value?: T, bias?: T, key_padding_mask?: int32, attention_bias?: T, past_key?: T, "          \
    "past_value?: T, past_sequence_length?: int32, cache_indirection?: int32) "                                        \
    "<mask_filter_value?: float, num_heads: int, scale?: float, unidirectional: int = 0> "                             \
    "-> (output: T, present_key?: T, present_value?: T, qk?: QK) T = " FLOATS ", QK = " FLOATS

#define ATTENTION                                                                                                      \
    "1 (input: T, weights: T, bias?: T, mask_index?: int32, past?: T, attention_bias?: T, "                            \
    "past_sequence_length?: int32) <do_rotary?: int, mask_filter_value?: float, num_heads: int, "                      \
    "past_present_share_buffer?: int, qkv_hidden_sizes?: ints, rotary_embedding_dim?: int, scale?: float, "            \
    "unidirectional: int = 0> -> (output: T, present?: T) T = " FLOATS

#define EMBED_NORM                                                                                                     \
    "1 (input_ids: int32, segment_ids?: int32, word_embedding: T, position_embedding: T, "                             \
    "segment_embedding?: T, gamma: T, beta: T, mask?: int32, position_ids?: int32) "                                   \
    "<epsilon: float = 9.999999960041972e-13, mask_index_type?: int> "                                                 \
    "-> (output: T, mask_index?: int32, embedding_sum?: T) T = float|float16"

#define QUICK_GELU "1 (X: T) <alpha: float = 1.7020000219345093> -> (Y: T)" ANY_FLOAT

// clang-format off
DOMAIN_FAMILY(microsoft, "com.microsoft", 1,
    KIT_OP("BiasGelu",                         "1 (A: T, B: T) -> (C: T)" ANY_FLOAT,     0, kit_infer_like_input,
           .map_axes = map_bias_gelu),
    KIT_OP("FastGelu",                         "1 (X: T, bias?: T) -> (Y: T)" ANY_FLOAT, 0, kit_infer_like_input,
           .map_axes = map_bias_gelu),
    KIT_OP("Gelu",                             "1 (X: T) -> (Y: T)" ANY_FLOAT,           0, kit_infer_like_input,
           .map_axes = map_first_input),
    KIT_OP("QuickGelu",                        QUICK_GELU,              0, kit_infer_like_input,
           .map_axes = map_first_input),
    KIT_OP("Attention",                        ATTENTION,               0, infer_attention,
           .count_multiply_adds = count_projected_attention),
    KIT_OP("EmbedLayerNormalization",          EMBED_NORM,              0, infer_embed_norm),
    KIT_OP("GroupQueryAttention",              GROUP_QUERY_ATTENTION,   0, infer_group_query_attention,
           .count_multiply_adds = count_group_query_attention),
    KIT_OP("MatMulBnb4",                       MATMUL_BNB4,             0, infer_matmul_bnb4,
           .count_multiply_adds = count_matmul),
    KIT_OP("MatMulNBits",                      MATMUL_NBITS,            0, infer_matmul_nbits,
           .count_multiply_adds = count_matmul),
    KIT_OP("MultiHeadAttention",               MULTI_HEAD_ATTENTION,    0, infer_multi_head_attention,
           .count_multiply_adds = count_multi_head_attention),
    KIT_OP("RotaryEmbedding",                  ROTARY_EMBEDDING,        0, kit_infer_like_input),
    KIT_OP("SkipLayerNormalization",           SKIP_NORM("beta?: T, "), 0, infer_skip_norm),
    KIT_OP("SkipSimplifiedLayerNormalization", SKIP_NORM(""),           0, infer_skip_norm));
// clang-format on
