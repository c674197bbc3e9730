/* Writes each layer that has codes in its form, and reports on all layers.
 *
 *   table    Cast(Gather(codes, i)) * Gather(scales, i)
 *   weights  MatMul(x, DequantizeLinear(codes, scales, zero points))
 *   dynamic  Cast(MatMulInteger(q, codes, zero point)) * (scale * scales), with q from DynamicQuantizeLinear(x).
 *            A wide product divides each row of x by its largest magnitude first, and multiplies the result by it.
 *   static   QuantizeLinear and DequantizeLinear around the nodes that placement.h chooses */
#include "forms.h"
#include "layer-error.h"
#include "rounding.h"

#include <inttypes.h>

struct tally {
    int64_t layers, quantized, weights, quantized_weights;
    const graft_node *largest_float;
    int64_t largest_float_weights;
};

static char *describe_form(const struct writer *writer, const struct layer *layer)
{
    const struct format *format = &layer->format;
    if (layer->kind == TABLE)
        return g_strdup("int8 table");
    if (format->form == FORM_STATIC)
        return g_strdup("int8 static");
    if (format->form == FORM_DYNAMIC)
        return g_strdup(scales_each_row(writer, layer) ? "int8 dynamic, per row" : "int8 dynamic");
    if (!format->block)
        return g_strdup("int8 weights");
    return g_strdup_printf("int%d weights, blocks of %" PRId64, format->bits, format->block);
}

/* Of the layer's result, from the rounding of its weights and of static data. NaN without calibration. */
static double estimated_error(const struct layer *layer)
{
    struct layer_error error;
    struct data_grid grid;
    if (!read_error(layer, &error))
        return NAN;
    if (layer->format.form == FORM_STATIC && read_data_grid(layer->data, &grid))
        error.noise += (double)grid.scale * grid.scale / 12 * error.weights;
    return error.noise == 0 ? 0 : sqrt(error.noise / error.signal);
}

static bool write_layer(struct writer *writer, const struct layer *layer)
{
    if (layer->kind == TABLE)
        graft_patch_replace(writer->patch, layer->result, stage_table(writer, layer));
    else if (layer->format.form == FORM_WEIGHTS)
        graft_patch_replace(writer->patch, layer->result, stage_weights_only(writer, layer));
    else if (layer->format.form == FORM_DYNAMIC)
        graft_patch_replace(writer->patch, layer->result, stage_dynamic(writer, layer));
    else
        stage_static(writer, layer->node, layer);
    return graft_patch_commit(writer->patch);
}

static void write_node(struct writer *writer, const graft_node *node, struct tally *tally)
{
    struct layer layer;
    bool is_chosen = read_chosen_layer(node, &layer);
    int64_t weights = count_weights(node);
    double error = is_chosen ? estimated_error(&layer) : NAN;
    g_autofree char *form = is_chosen ? describe_form(writer, &layer) : NULL;
    bool is_quantized = is_chosen && write_layer(writer, &layer);
    if (!is_chosen && stage_static(writer, node, NULL))
        graft_patch_commit(writer->patch);
    const char *reason = noted_reason(graft_node_output(node, 0));
    if (is_chosen && !is_quantized)
        reason = "the opset, the target or the format cannot take its form; --explain place-quantizers says why";
    if (!weights || !(is_chosen || reason))
        return;
    graft_report_text(writer->match, node, "form", is_quantized ? form : "float");
    graft_report_number(writer->match, node, "weights", (double)weights);
    if (is_quantized && !isnan(error))
        graft_report_number(writer->match, node, "error", error);
    if (reason)
        graft_report_text(writer->match, node, "reason", reason);
    tally->layers++;
    tally->weights += weights;
    tally->quantized += is_quantized;
    tally->quantized_weights += is_quantized ? weights : 0;
    if (!is_quantized && (!tally->largest_float || weights > tally->largest_float_weights)) {
        note_reason(graft_node_output(node, 0), reason);
        tally->largest_float = node;
        tally->largest_float_weights = weights;
    }
}

static bool all_readers_are_chosen(const graft_value *weights)
{
    g_autoptr(GPtrArray) readers = list_weight_readers(weights);
    struct layer layer;
    for (guint i = 0; i < readers->len; i++)
        if (!read_chosen_layer(readers->pdata[i], &layer))
            return false;
    return true;
}

/* Which layers stay float must be settled before quantizers are placed around the others. */
static void settle_layers(const graft_model *model)
{
    g_autoptr(GArray) layers = list_all_chosen_layers(model);
    struct data_grid grid;
    FOR_EACH_LAYER(layer, layers)
        if (!has_codes(layer))
            leave_float(layer->result, "no pass has given it codes");
        else if (layer->format.form == FORM_STATIC && !read_data_grid(layer->data, &grid))
            leave_float(layer->result, "no pass has given its data a range");
    g_autoptr(GHashTable) replaced = g_hash_table_new(NULL, NULL);
    FOR_EACH_LAYER(layer, layers) {
        if (!g_hash_table_contains(replaced, layer->weights))
            g_hash_table_insert(replaced, (void *)layer->weights,
                                GINT_TO_POINTER(all_readers_are_chosen(layer->weights)));
        if (!g_hash_table_lookup(replaced, layer->weights) && graft_value_note(layer->result, NOTE_FORMAT))
            leave_float(layer->result, STORED_TWICE);
    }
}

static void write_graph(graft_match *match, graft_patch *patch, const graft_graph *graph, struct tally *tally)
{
    struct writer writer = {match, patch, .placed = place_codes(graph)};
    GHashTable **tables[] = {&writer.constants[0], &writer.constants[1], &writer.quantized[0],
                             &writer.quantized[1], &writer.dequantized,  &writer.leading_to_codes};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        *tables[i] = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
        g_ptr_array_add(nodes, (void *)node);
        if (g_hash_table_contains(writer.placed.wanted, activated_result(node)))
            g_hash_table_add(writer.leading_to_codes, (void *)node);
    }
    graft_patch_enter(patch, graph);
    for (guint i = 0; i < nodes->len; i++)
        if (!graft_node_is_removed(nodes->pdata[i]))
            write_node(&writer, nodes->pdata[i], tally);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(*tables[i]);
    placement_clear(&writer.placed);
}

static void summarize(graft_match *match, const struct tally *tally)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%" PRId64 " of %" PRId64 " layers are quantized", tally->quantized, tally->layers);
    if (tally->largest_float && tally->weights)
        g_string_append_printf(line, ", with %" PRId64 "%% of the weights; the largest that stays float is %s: %s",
                               100 * tally->quantized_weights / tally->weights, graft_node_label(tally->largest_float),
                               noted_reason(graft_node_output(tally->largest_float, 0)));
    graft_advise(match, "%s", tally->layers ? line->str : "the model has no layer with constant float weights");
}

static graft_outcome write_all(graft_match *match, graft_patch *patch)
{
    const graft_graph *main_graph = graft_match_graph(match);
    if (!kit_is_main_graph(main_graph))
        return GRAFT_DECLINED;
    g_autoptr(GPtrArray) graphs = g_ptr_array_new();
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(graft_graph_model(main_graph), graph));)
        g_ptr_array_add(graphs, (void *)graph);
    settle_layers(graft_graph_model(main_graph));
    struct tally tally = {0};
    for (guint i = 0; i < graphs->len; i++)
        write_graph(match, patch, graphs->pdata[i], &tally);
    summarize(match, &tally);
    return GRAFT_REWRITTEN;
}

GRAFT_PASS_PLUGIN(
    "place-quantizers", .summary = "Writes the layers that have codes in the forms that become integer kernels",
    QUANTIZER_STEP,
    .options = GRAFT_OPTIONS(
        GRAFT_OPTION(.name = "per-row-from", .type = GRAFT_OPTION_INT, .fallback = "256",
                     .summary = "A dynamic product scales each row of its data if K * N / (K + N) is at least this")),
    .rules = GRAFT_RULES(GRAFT_RULE(NULL, write_all)),
    .run_after = GRAFT_NAMES("round-weights", "widen-layers", "search-scales", "gptq", "correct-bias"))
