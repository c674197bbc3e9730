/* What is known of a layer's results. OpenVINO infers all types and shapes anew, so a port's own may be stale, an upper
 * bound, or true only until the model is reshaped. The reader uses them to guess a mapping; here inference confirms the
 * guess, or the node is left alone as if it had none. */
#include "mappings.h"

#include <graft/op.h>

static bool has_assumed_type(const struct ir_port *input, const graft_value *value)
{
    const struct ir_port *source = input->source;
    if (input->assumed.dtype && graft_value_dtype(value) != source->dtype)
        return false;
    if (input->assumed.rank && graft_value_rank(value) != source->rank)
        return false;
    for (int axis = 0; axis < source->rank; axis++)
        if ((input->assumed.axes >> axis & 1) && !graft_dim_is(graft_value_dim(value, axis), source->dims[axis]))
            return false;
    return true;
}

static void confirm_mapping(graft_call *call, const graft_node *node, const struct ir_layer *layer)
{
    for (int i = 0; i < layer->input_count; i++) {
        const struct ir_port *input = &layer->inputs[i];
        if (input->operand < 0 || has_assumed_type(input, graft_node_input(node, input->operand)))
            continue;
        for (int output = 0; output < graft_node_output_count(node); output++)
            graft_call_set_shape(call, output, GRAFT_UNTYPED, GRAFT_UNKNOWN_RANK, NULL);
        graft_call_fail(call, "the layer equals this op only for the type and shape that the file lists for input %d",
                        i);
        return;
    }
    const char *difference = check_equivalent(node);
    if (difference)
        graft_call_fail(call, "%s", difference);
}

/* Whether inference gives each operand what its port lists, as it does unless the file was edited. */
struct agreement {
    bool on_dtypes, on_ranks;
};

static struct agreement compare_with_ports(const graft_node *node, const struct ir_layer *layer)
{
    struct agreement agreement = {true, true};
    for (int i = 0; i < layer->input_count; i++) {
        const struct xml *listed = layer->inputs[i].source->element;
        const graft_value *operand = graft_node_input(node, i);
        agreement.on_dtypes &= graft_value_dtype(operand) == dtype_named(xml_attribute(listed, "precision"));
        agreement.on_ranks &= graft_value_rank(operand) == xml_count(listed, "dim");
    }
    return agreement;
}

/* A result has the type of an operand, one that an attribute names, or bool. */
static bool is_plausible(const graft_node *node, const struct ir_layer *layer, graft_dtype dtype)
{
    for (const char **pair = layer->data ? layer->data->attributes : NULL; pair && *pair; pair += 2)
        if (dtype_named(pair[1]) == dtype)
            return true;
    for (int i = 0; i < layer->input_count; i++)
        if (graft_value_dtype(graft_node_input(node, i)) == dtype)
            return true;
    return dtype == GRAFT_BOOL || layer->bodies;
}

/* OpenVINO gives a body's Parameters the types of what the port map feeds them. */
static void infer_body(graft_call *call, const graft_graph *body, struct agreement agreement)
{
    int count = graft_graph_input_count(body);
    const graft_type **types = (const graft_type **)graft_call_scratch(call, count, sizeof(graft_type *));
    for (int i = 0; types && i < count; i++) {
        const struct ir_port *port = graft_value_origin(graft_graph_input(body, i));
        types[i] = graft_type_tensor(graft_call_model(call), agreement.on_dtypes ? port->dtype : GRAFT_UNTYPED,
                                     agreement.on_ranks ? port->rank : GRAFT_UNKNOWN_RANK, NULL);
    }
    graft_call_infer_body(call, body, types);
}

/* The rank that the layer's results have at any size, if their ports list it too: a variable's, or that of the data. */
static int lasting_rank(const graft_node *node, const struct ir_layer *layer)
{
    const char *variable_shape = xml_attribute(layer->data, "variable_shape");
    if (variable_shape) {
        g_auto(GStrv) axes = split_shape(variable_shape);
        return (int)g_strv_length(axes);
    }
    if (layer->bodies || g_ascii_strcasecmp(layer->type, "Squeeze") == 0)
        return GRAFT_UNKNOWN_RANK;
    return graft_value_rank(graft_node_input(node, 0));
}

/* Claims no extent. */
static void infer_opaque(graft_call *call, const graft_node *node, const struct ir_layer *layer)
{
    struct agreement agreement = compare_with_ports(node, layer);
    for (int i = 0; graft_node_body(node, i); i++)
        infer_body(call, graft_node_body(node, i), agreement);
    int rank = agreement.on_ranks ? lasting_rank(node, layer) : GRAFT_UNKNOWN_RANK;
    for (int i = 0; i < layer->output_count; i++) {
        const struct ir_port *port = &layer->outputs[i];
        bool knows_dtype = agreement.on_dtypes && is_plausible(node, layer, port->dtype);
        graft_call_set_shape(call, i, knows_dtype ? port->dtype : GRAFT_UNTYPED,
                             port->rank == rank ? rank : GRAFT_UNKNOWN_RANK, NULL);
    }
}

/* These have a mapping only for some types or modes, and are step functions without one too. */
static void mark_steps(graft_call *call, const graft_node *node, const struct ir_layer *layer)
{
    static const char *const steps[] = {"Round", "Mod", "FloorMod", "NotEqual", "Convert", "Range", "Bucketize", NULL};
    static const char *const samplers[] = {"Interpolate", "GridSample", "ROIPooling", NULL};
    bool samples = g_strv_contains(samplers, layer->type);
    for (int i = samples; (samples || g_strv_contains(steps, layer->type)) && i < graft_node_input_count(node); i++)
        graft_call_mark_step(call, i);
}

void ir_infer(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    const struct ir_layer *layer = graft_node_origin(node);
    if (strcmp(graft_node_domain(node), LAYER_DOMAIN) == 0) {
        infer_opaque(call, node, layer);
        mark_steps(call, node, layer);
    } else if (layer->kind == LAYER_OP) {
        confirm_mapping(call, node, layer);
    }
}
