#include "forms.h"

enum { FIRST_WITH_AXIS = 13, FIRST_WITH_HALF_SCALES = 19 };
/* Keeps a row of zeros from being divided by 0. */
#define LEAST_ROW_SCALE 1e-20

const graft_value *still_used(GHashTable *table, const void *key)
{
    const graft_value *value = g_hash_table_lookup(table, key);
    return graft_value_use_count(value) ? value : NULL;
}

static const graft_value *transpose_node(graft_patch *patch, const graft_value *matrix)
{
    graft_draft *transpose = KIT_DRAFT(patch, "Transpose", matrix);
    graft_draft_set_ints(transpose, "perm", KIT_INTS(1, 0));
    return graft_draft_output(transpose, 0);
}

const graft_value *stage_codes(struct writer *writer, const struct layer *layer)
{
    const graft_tensor *codes = graft_value_note(layer->result, NOTE_CODES);
    bool is_transposed = layer->kind == PRODUCT && layer->has_row_per_output;
    /* A tied embedding stays in the file once. A runtime transposes it as it loads the model. */
    if (is_transposed && still_used(writer->constants[false], codes))
        return transpose_node(writer->patch, still_used(writer->constants[false], codes));
    if (still_used(writer->constants[is_transposed], codes))
        return still_used(writer->constants[is_transposed], codes);
    const graft_value *constant = graft_patch_constant(writer->patch, codes);
    if (is_transposed)
        constant = graft_patch_unary(writer->patch, "Transpose", constant);
    if (!needs_own_codes(writer->match, layer))
        g_hash_table_insert(writer->constants[is_transposed], (void *)codes, (void *)constant);
    return constant;
}

graft_draft *copy_with_weights(graft_patch *patch, const struct layer *layer, const graft_value *weights)
{
    graft_draft *copy = graft_patch_copy(patch, layer->node);
    graft_draft_set_input(copy, 1, weights);
    if (graft_node_is(layer->node, "Gemm"))
        graft_draft_set_attr(copy, "transB", NULL);
    graft_draft_set_input_count(copy, 2);
    if (layer->bias)
        graft_draft_set_input(copy, 2, kit_as_vector(patch, layer->bias));
    return copy;
}

const graft_value *plus(graft_patch *patch, const graft_value *y, const graft_value *addend)
{
    return addend ? graft_patch_binary(patch, "Add", y, addend) : y;
}

/* Scales or zero points, which go with the codes of stage_codes. */
static const graft_value *stage_parameter(graft_patch *patch, const struct layer *layer, const char *key,
                                          graft_dtype dtype)
{
    const graft_tensor *note = graft_value_note(layer->result, key);
    if (!note)
        return NULL;
    g_autoptr(graft_tensor) view = graft_tensor_view(note, dtype, graft_tensor_shape(note));
    const graft_value *constant = graft_patch_constant(patch, view);
    return layer->format.block && layer->has_row_per_output ? graft_patch_unary(patch, "Transpose", constant)
                                                            : constant;
}

/* Only the rows that are looked up are dequantized. */
const graft_value *stage_table(struct writer *writer, const struct layer *layer)
{
    graft_patch *patch = writer->patch;
    graft_dtype dtype = layer->dtype;
    const graft_value *scales = kit_reshape(patch, stage_parameter(patch, layer, NOTE_SCALES, dtype), KIT_INTS(-1, 1));
    const graft_value *rows =
        graft_draft_output(KIT_DRAFT(patch, "Gather", stage_codes(writer, layer), layer->data), 0);
    const graft_value *row_scales = graft_draft_output(KIT_DRAFT(patch, "Gather", scales, layer->data), 0);
    return graft_patch_binary(patch, "Mul", kit_cast_node(patch, rows, dtype), row_scales);
}

/* `outputs_axis` is that of the output channels, in codes without blocks. */
static const graft_value *dequantize_weights(struct writer *writer, const struct layer *layer, const graft_value *codes,
                                             int outputs_axis)
{
    graft_patch *patch = writer->patch;
    graft_dtype dtype = layer->dtype;
    const graft_value *scales = stage_parameter(patch, layer, NOTE_SCALES, dtype);
    int64_t opset = graft_graph_opset(graft_match_graph(writer->match), "");
    if (opset < (dtype == GRAFT_FLOAT32 ? FIRST_WITH_AXIS : FIRST_WITH_HALF_SCALES))
        return kit_dequantize(patch, codes, dtype, NULL, kit_align_at(patch, scales, outputs_axis, 2));
    const graft_value *inputs[] = {codes, scales,
                                   stage_parameter(patch, layer, NOTE_ZERO_POINTS, graft_value_dtype(codes))};
    graft_draft *dequantize = graft_patch_node(patch, "DequantizeLinear", inputs, inputs[2] ? 3 : 2);
    graft_draft_set_int(dequantize, "axis", layer->format.block ? 0 : outputs_axis);
    if (layer->format.block)
        graft_draft_set_int(dequantize, "block_size", layer->format.block);
    return graft_draft_output(dequantize, 0);
}

const graft_value *stage_weights_only(struct writer *writer, const struct layer *layer)
{
    /* OpenVINO keeps a tied embedding in 8 bits only if the Transpose comes last. */
    const graft_value *table = still_used(writer->constants[false], graft_value_note(layer->result, NOTE_CODES));
    const graft_value *weights = table && layer->has_row_per_output && has_kernels_of(writer->match, "openvino")
                                     ? transpose_node(writer->patch, dequantize_weights(writer, layer, table, 0))
                                     : dequantize_weights(writer, layer, stage_codes(writer, layer), 1);
    return plus(writer->patch, graft_draft_output(copy_with_weights(writer->patch, layer, weights), 0), layer->addend);
}

/* Scaling costs time for each input and output of a row, and the product for each weight. */
bool scales_each_row(const struct writer *writer, const struct layer *layer)
{
    int64_t least = graft_config_int(graft_match_option(writer->match, "per-row-from"));
    return layer->inputs * layer->outputs / (layer->inputs + layer->outputs) >= least &&
           !graft_dim_is(graft_value_count(layer->data), layer->inputs);
}

static const graft_node *quantize_at_run_time(struct writer *writer, const graft_value *x, bool by_row)
{
    graft_patch *patch = writer->patch;
    if (still_used(writer->quantized[by_row], x))
        return graft_value_producer(still_used(writer->quantized[by_row], x));
    const graft_value *scaled = x;
    if (by_row) {
        const graft_value *magnitudes = graft_draft_output(KIT_DRAFT(patch, "Abs", x), 0);
        const graft_value *largest = kit_over_axes(patch, "ReduceMax", magnitudes, KIT_INTS(-1));
        scaled = graft_patch_binary(patch, "Div", x, kit_with_number(patch, "Max", largest, LEAST_ROW_SCALE));
    }
    graft_draft *quantize = KIT_DRAFT(patch, "DynamicQuantizeLinear", scaled);
    graft_draft_set_output_count(quantize, 3);
    g_hash_table_insert(writer->quantized[by_row], (void *)x, (void *)graft_draft_output(quantize, 0));
    return graft_value_producer(graft_draft_output(quantize, 0));
}

/* Cast(MatMulInteger(q, codes, zero point)) * (scale * scales), in which the scales must be multiplied first. */
const graft_value *stage_dynamic(struct writer *writer, const struct layer *layer)
{
    graft_patch *patch = writer->patch;
    bool by_row = scales_each_row(writer, layer);
    const graft_node *quantize = quantize_at_run_time(writer, layer->data, by_row);
    graft_draft *product = KIT_DRAFT(patch, "MatMulInteger", graft_node_output(quantize, 0), stage_codes(writer, layer),
                                     graft_node_output(quantize, 2));
    const graft_value *scales = graft_patch_binary(patch, "Mul", graft_node_output(quantize, 1),
                                                   stage_parameter(patch, layer, NOTE_SCALES, GRAFT_FLOAT32));
    const graft_value *y =
        graft_patch_binary(patch, "Mul", kit_cast_node(patch, graft_draft_output(product, 0), GRAFT_FLOAT32), scales);
    if (by_row)
        y = graft_patch_binary(patch, "Mul", y,
                               graft_node_input(graft_value_producer(graft_node_input(quantize, 0)), 1));
    return plus(patch, y, layer->bias ? layer->bias : layer->addend);
}
