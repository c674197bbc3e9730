#include "forms.h"

static const graft_value *stage_dequantizer(graft_patch *patch, const graft_value *codes, const graft_value *scales,
                                            int axis)
{
    int64_t count = graft_value_count(scales).size;
    g_autofree int32_t *zeros = g_new0(int32_t, MAX(count, 1));
    graft_draft *draft =
        KIT_DRAFT(patch, "DequantizeLinear", codes, scales,
                  graft_patch_tensor(patch, graft_value_dtype(codes), KIT_INTS(count), GRAFT_INT32, zeros));
    graft_draft_set_int(draft, "axis", axis);
    return graft_draft_output(draft, 0);
}

/* The value after QuantizeLinear and DequantizeLinear, or itself if it has no range. */
static const graft_value *through_codes(struct writer *writer, const graft_value *x)
{
    graft_patch *patch = writer->patch;
    struct data_grid grid;
    if (g_hash_table_contains(writer->dequantized, x) || !read_data_grid(x, &grid))
        return x;
    if (still_used(writer->quantized[false], x))
        return still_used(writer->quantized[false], x);
    const graft_value *scale = graft_patch_tensor(patch, GRAFT_FLOAT32, (graft_ints){0}, GRAFT_FLOAT32, &grid.scale);
    const graft_value *zero = graft_patch_tensor(patch, GRAFT_UINT8, (graft_ints){0}, GRAFT_UINT8, &grid.zero_point);
    const graft_value *codes = graft_draft_output(KIT_DRAFT(patch, "QuantizeLinear", x, scale, zero), 0);
    const graft_value *y = graft_draft_output(KIT_DRAFT(patch, "DequantizeLinear", codes, scale, zero), 0);
    graft_value_copy_notes(y, x);
    g_hash_table_insert(writer->quantized[false], (void *)x, (void *)y);
    g_hash_table_add(writer->dequantized, (void *)y);
    return y;
}

/* A kernel adds the bias to its integer sums, so it must have their scale. */
static const graft_value *stage_bias(graft_patch *patch, const struct layer *layer, const graft_value *given)
{
    const graft_tensor *shift = graft_value_note(layer->result, NOTE_BIAS_SHIFT);
    const graft_value *bias = kit_widen(patch, kit_as_vector(patch, given));
    if (shift) {
        const graft_value *correction = graft_patch_constant(patch, shift);
        bias = bias ? graft_patch_binary(patch, "Add", bias, correction) : correction;
    }
    struct data_grid grid;
    if (!bias || !read_data_grid(layer->data, &grid))
        return NULL;
    const graft_value *scales = graft_patch_constant(patch, graft_value_note(layer->result, NOTE_SCALES));
    const graft_value *units = kit_with_number(patch, "Mul", scales, grid.scale);
    const graft_value *steps =
        graft_patch_unary(patch, "Round", graft_patch_binary(patch, "Div", bias, kit_widen(patch, units)));
    return stage_dequantizer(patch, kit_cast(patch, steps, GRAFT_INT32), units, 0);
}

/* Where shapes are static, ONNX Runtime makes a Gemm of a MatMul and its Add, which runs in float if the bias is. */
static void replace_added_bias(graft_patch *patch, const struct layer *layer, const graft_value *product)
{
    const graft_value *old = graft_node_output(kit_only_reader(layer->result), 0);
    const graft_value *sum = plus(patch, product, stage_bias(patch, layer, added_bias(layer)));
    graft_value_copy_notes(sum, old);
    graft_patch_replace(patch, old, sum);
}

static graft_draft *copy_layer(struct writer *writer, const struct layer *layer)
{
    graft_patch *patch = writer->patch;
    const graft_value *scales = graft_patch_constant(patch, graft_value_note(layer->result, NOTE_SCALES));
    const graft_value *weights = stage_dequantizer(patch, stage_codes(writer, layer), scales, layer->kind == PRODUCT);
    bool is_matmul = graft_node_is(layer->node, "MatMul");
    if (is_matmul && (added_bias(layer) || graft_value_rank(layer->data) != 2))
        return copy_with_weights(patch, layer, weights);
    /* A Gemm can take the correction of the bias. Without a bias, OpenVINO miscomputes small products in a row. */
    graft_draft *copy =
        is_matmul ? KIT_DRAFT(patch, "Gemm", layer->data, weights) : copy_with_weights(patch, layer, weights);
    const graft_value *bias = stage_bias(patch, layer, layer->bias);
    if (bias)
        graft_draft_set_input(copy, 2, bias);
    return copy;
}

/* Between DequantizeLinear and QuantizeLinear, ONNX Runtime gives these ops an integer kernel unasked, and quantizes
 * their weights coarsely. It leaves one whose data is dequantized by other ops. */
static graft_draft *copy_float_layer(struct writer *writer, const graft_node *node)
{
    const graft_value *x = graft_node_input(node, 0);
    if (!graft_node_is(node, "Conv|ConvTranspose|Gemm|AveragePool") || !g_hash_table_contains(writer->dequantized, x) ||
        !g_hash_table_contains(writer->leading_to_codes, node))
        return NULL;
    kit_dequantization chain = kit_read_dequantization(writer->patch, x);
    graft_draft *copy = graft_patch_copy(writer->patch, node);
    graft_draft_set_input(copy, 0, kit_dequantize(writer->patch, chain.data, GRAFT_FLOAT32, chain.shift, chain.scale));
    return copy;
}

static graft_draft *copy_node(struct writer *writer, const graft_node *node, const struct layer *layer)
{
    if (!g_hash_table_contains(writer->placed.integer, node))
        return copy_float_layer(writer, node);
    graft_draft *copy = layer ? copy_layer(writer, layer) : graft_patch_copy(writer->patch, node);
    /* That kernel refuses them even at their default. */
    if (graft_node_is(node, "AveragePool") && graft_node_has(node, "dilations"))
        graft_draft_set_attr(copy, "dilations", NULL);
    for (int i = 0; i < data_input_count(node); i++)
        graft_draft_set_input(copy, i, through_codes(writer, graft_node_input(node, i)));
    return copy;
}

bool stage_static(struct writer *writer, const graft_node *node, const struct layer *layer)
{
    graft_draft *copy = copy_node(writer, node, layer);
    bool is_staged = false;
    for (int i = 0; i < graft_node_output_count(node); i++) {
        const graft_value *old = graft_node_output(node, i), *result = copy ? graft_draft_output(copy, i) : old;
        result = plus(writer->patch, result, layer ? layer->addend : NULL);
        graft_value_copy_notes(result, old);
        if (g_hash_table_contains(writer->placed.coded, old))
            result = through_codes(writer, result);
        if (result == old)
            continue;
        graft_patch_replace(writer->patch, old, result);
        if (layer && added_bias(layer))
            replace_added_bias(writer->patch, layer, result);
        is_staged = true;
    }
    return is_staged;
}
