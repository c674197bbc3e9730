#include "layer.h"

enum { FORMAT_NUMBERS = 4 };

/* A Cast from 16-bit floats to float32, as files with narrow weights have. */
static bool widens_weights(const graft_node *node)
{
    return graft_node_is(node, "Cast") && graft_value_dtype(graft_node_output(node, 0)) == GRAFT_FLOAT32 &&
           graft_dtype_bits(graft_value_dtype(graft_node_input(node, 0))) == 16 &&
           graft_dtype_is_float(graft_value_dtype(graft_node_input(node, 0)));
}

static const graft_value *before_widening(const graft_value *value)
{
    const graft_node *producer = graft_value_producer(value);
    return widens_weights(producer) ? graft_node_input(producer, 0) : value;
}

bool is_candidate(const graft_node *node)
{
    if (!graft_node_is(node, "Gather"))
        return graft_node_is(node, "Conv|MatMul|Gemm");
    const graft_value *table = before_widening(graft_node_input(node, 0));
    return graft_value_stored(table) && graft_value_rank(table) == 2 && graft_value_may_be_float(table);
}

static kit_refusal read_convolution(struct layer *layer)
{
    graft_ints shape = graft_tensor_shape(graft_value_constant(layer->weights));
    layer->groups = graft_node_int(layer->node, "group");
    if (shape.count < 3 || layer->groups < 1 || shape.items[0] % layer->groups)
        return "its weights do not fit its groups";
    for (int axis = 2; axis < shape.count; axis++)
        layer->window *= shape.items[axis];
    return NULL;
}

static kit_refusal read_product(struct layer *layer)
{
    const graft_node *node = layer->node;
    if (graft_value_rank(layer->weights) != 2)
        return "its weights are no matrix";
    if (!graft_node_is(node, "Gemm"))
        return NULL;
    layer->has_row_per_output ^= graft_node_int(node, "transB") != 0;
    if (graft_node_int(node, "transA"))
        return "no integer kernel transposes its data";
    if (graft_node_float(node, "alpha") != 1 || (layer->bias && graft_node_float(node, "beta") != 1))
        return "no integer kernel takes its alpha or beta";
    return NULL;
}

static kit_refusal read_kind(struct layer *layer)
{
    if (layer->kind == CONVOLUTION)
        return read_convolution(layer);
    if (layer->kind == PRODUCT)
        return read_product(layer);
    int64_t axis = graft_node_int(layer->node, "axis");
    return axis == 0 || axis == -2 ? NULL : "it does not pick rows";
}

static bool is_bias(const struct layer *layer, const graft_value *value)
{
    return graft_tensor_count(graft_value_constant(value)) == layer->outputs &&
           graft_dim_is(graft_value_dim(value, -1), layer->outputs) && kit_all_finite(value);
}

kit_refusal read_layer(const graft_node *node, struct layer *layer)
{
    if (!is_candidate(node))
        return graft_node_is_kept(node) ? "it is kept" : "graft has no quantized form of this op";
    bool is_table = graft_node_is(node, "Gather"), is_product = graft_node_is(node, "MatMul|Gemm");
    *layer = (struct layer){.node = node,
                            .kind = is_product ? PRODUCT : CONVOLUTION,
                            .data = graft_node_input(node, is_table),
                            .weights = graft_node_input(node, !is_table),
                            .bias = graft_node_input(node, 2),
                            .result = graft_node_output(node, 0),
                            .groups = 1,
                            .window = 1,
                            .has_row_per_output = !is_product};
    if (is_table)
        layer->kind = TABLE;
    kit_permutation order;
    if (is_product && kit_read_permutation(graft_value_producer(layer->weights), &order) && !kit_is_identity(&order)) {
        layer->weights = graft_node_input(graft_value_producer(layer->weights), 0);
        layer->has_row_per_output = true;
    }
    layer->dtype = graft_value_dtype(layer->weights);
    layer->weights = before_widening(layer->weights);
    const graft_tensor *weights = graft_value_constant(layer->weights);
    if (!weights && graft_value_stored(layer->weights))
        return "its weights are the default of an input; --enable freeze-initializers makes them constant";
    if (!graft_tensor_count(weights) || !graft_dtype_is_float(graft_tensor_dtype(weights)))
        return "its second operand is no constant of floats";
    kit_refusal reason = read_kind(layer);
    if (reason)
        return reason;
    layer->outputs = graft_tensor_shape(weights).items[!layer->has_row_per_output];
    layer->inputs = graft_tensor_count(weights) / layer->outputs;
    if (!layer->bias || is_bias(layer, layer->bias))
        return NULL;
    layer->addend = g_steal_pointer(&layer->bias);
    return is_product ? NULL : "its bias is not constant and finite";
}

const graft_value *added_bias(const struct layer *layer)
{
    const graft_node *add = kit_only_reader(layer->result);
    const graft_value *other = graft_node_input(add, graft_node_input(add, 0) == layer->result);
    bool is_added = graft_node_is(layer->node, "MatMul") && graft_node_is(add, "Add") && graft_value_rank(other) == 1;
    return is_added && is_bias(layer, other) ? other : NULL;
}

/* The steps that read_layer sees through: a Cast of the weights, and then a Transpose. */
static bool leads_to_layer(const graft_node *reader, const graft_value *value, const graft_value *weights)
{
    if (graft_node_is(reader, "Transpose"))
        return value == weights || widens_weights(graft_value_producer(value));
    return value == weights && widens_weights(reader);
}

static void add_readers(GPtrArray *readers, const graft_value *value, const graft_value *weights)
{
    for (const graft_use *use = graft_value_first_use(value); use; use = graft_use_next(use))
        if (leads_to_layer(graft_use_node(use), value, weights))
            add_readers(readers, graft_node_output(graft_use_node(use), 0), weights);
        else
            g_ptr_array_add(readers, (void *)graft_use_node(use));
}

GPtrArray *list_weight_readers(const graft_value *weights)
{
    GPtrArray *readers = g_ptr_array_new();
    add_readers(readers, weights, weights);
    return readers;
}

int64_t count_weights(const graft_node *node)
{
    int64_t count = 0;
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *input = graft_node_input(node, i);
        for (int step = 0; step < 2; step++)
            if (graft_node_is(graft_value_producer(input), "Transpose") || widens_weights(graft_value_producer(input)))
                input = graft_node_input(graft_value_producer(input), 0);
        const graft_tensor *stored =
            graft_value_stored(input) ? graft_value_stored(input) : graft_value_constant(input);
        if (graft_dtype_is_float(graft_tensor_dtype(stored)) && graft_value_rank(input) >= 2)
            count += graft_tensor_count(stored);
    }
    return count;
}

bool read_chosen_layer(const graft_node *node, struct layer *layer)
{
    double numbers[FORMAT_NUMBERS];
    if (!read_numbers(graft_node_output(node, 0), NOTE_FORMAT, numbers, FORMAT_NUMBERS) || read_layer(node, layer))
        return false;
    layer->format = (struct format){(enum form)numbers[0], (int)numbers[1], (int64_t)numbers[2], (int)numbers[3]};
    /* A plugin may have noted anything. */
    int64_t block = layer->format.block;
    return block ? block == fitting_block(layer, block) && layer->inputs % block == 0 : layer->format.bits == 8;
}

GArray *list_chosen_layers(const graft_graph *graph)
{
    GArray *layers = g_array_new(false, false, sizeof(struct layer));
    struct layer layer;
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        if (read_chosen_layer(node, &layer))
            g_array_append_val(layers, layer);
    return layers;
}

GArray *list_all_chosen_layers(const graft_model *model)
{
    GArray *all = g_array_new(false, false, sizeof(struct layer));
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));) {
        g_autoptr(GArray) layers = list_chosen_layers(graph);
        g_array_append_vals(all, layers->data, layers->len);
    }
    return all;
}

void note_format(const struct layer *layer)
{
    const struct format *format = &layer->format;
    const double numbers[FORMAT_NUMBERS] = {format->form, format->bits, (double)format->block, format->highest};
    note_numbers(layer->result, NOTE_FORMAT, numbers, FORMAT_NUMBERS);
}

void leave_float(const graft_value *result, const char *reason)
{
    graft_value_set_note(result, NOTE_FORMAT, NULL);
    graft_value_set_note(result, NOTE_CODES, NULL);
    note_reason(result, reason);
}

int64_t fitting_block(const struct layer *layer, int64_t most)
{
    int64_t block = MIN(layer->inputs & -layer->inputs, most);
    return block >= SMALLEST_BLOCK ? block : 0;
}

int64_t input_channels(const struct layer *layer)
{
    return layer->groups * layer->inputs / layer->window;
}

bool may_saturate(const graft_match *match)
{
    const graft_config *setting = graft_match_target_setting(match, "int8-saturates");
    return !setting || graft_config_bool(setting);
}

bool has_kernels_of(const graft_match *match, const char *runtime)
{
    const graft_format *output = graft_match_format(match);
    if (output && g_str_equal(output->name, "openvino"))
        return g_str_equal(runtime, "openvino");
    return g_strcmp0(graft_config_text(graft_match_target_setting(match, "int8-kernels")), runtime) == 0;
}

bool needs_own_codes(const graft_match *match, const struct layer *layer)
{
    return layer->format.block ||
           (layer->kind == PRODUCT && layer->format.form == FORM_WEIGHTS && has_kernels_of(match, "onnxruntime"));
}
