/* If, Loop and Scan. An ONNX body reads outer values by name. An IR body gets each through a port of its layer, and a
 * port map says which Parameter or Result each port stands for. */
#include "exporter.h"
#include "mappings.h"

/* A layer with bodies, while it is being built. */
struct owner {
    struct writing *w;
    GPtrArray *inputs; /* of ports */
};

/* One of its bodies. `w` adds layers to the body's own net. */
struct body {
    struct writing w;
    const graft_graph *graph;
    GString *port_map, *back_edges;
};

static struct body start_body(struct writing *w, const char *attribute, const char *tag)
{
    struct net *net = output_add_net(w->out, NULL);
    net->tag = tag;
    net->captures = g_ptr_array_new();
    net->port_map = g_string_new("");
    net->back_edges = g_string_new("");
    return (struct body){{.out = w->out, .net = net, .exporter = w->exporter},
                         graft_attr_graph(graft_node_attr(w->node, attribute), 0),
                         net->port_map,
                         net->back_edges};
}

/* In a new net, the id of a layer is its place. */
static int last_id(const struct body *body)
{
    return (int)body->w.net->layers->len - 1;
}

static void map_port(struct body *body, const char *side, int port, int layer, const char *more)
{
    g_string_append_printf(body->port_map, "<%s external_port_id=\"%d\" internal_layer_id=\"%d\"%s />\n", side, port,
                           layer, more);
}

static void feed(struct owner *owner, struct body *body, struct port *outer, int parameter, const char *more)
{
    map_port(body, "input", (int)owner->inputs->len, parameter, more);
    g_ptr_array_add(owner->inputs, outer);
}

/* Adds the Parameter for an input of the body, and returns its id. */
static int add_input(struct body *body, int index)
{
    const graft_value *input = graft_graph_input(body->graph, index);
    bind_value(body->w.exporter, body->w.net, add_parameter(&body->w, input)->outputs, input);
    return last_id(body);
}

/* Adds a Result and returns its id. */
static int add_output(struct body *body, struct port *port)
{
    ADD_LAYER(&body->w, "Result", 1, port)->output_count = 0;
    return last_id(body);
}

static struct port *output_port(struct body *body, int index)
{
    return port_of(&body->w, graft_graph_output(body->graph, index));
}

/* Adds a Result that gives a Parameter its next value, and returns its id. */
static int add_carried_output(struct body *body, int index, int parameter)
{
    int result = add_output(body, output_port(body, index));
    g_string_append_printf(body->back_edges, "<edge from-layer=\"%d\" to-layer=\"%d\" />\n", result, parameter);
    return result;
}

/* ONNX stacks the values of all iterations on a new axis, and IR joins them on one that they have. */
static int add_stacked_output(struct body *body, int index, int64_t axis)
{
    struct port *part = output_port(body, index), *axes = list_port(&body->w, (graft_ints){&axis, 1});
    return add_output(body, ADD_INNER(&body->w, part->dtype, part->rank + 1, "Unsqueeze", 1, part, axes)->outputs);
}

/* The attributes of a port that is cut into, or joined from, one slice for each iteration. Free them. */
static char *slicing(int64_t axis, bool is_reversed)
{
    return g_strdup_printf(" axis=\"%" G_GINT64_FORMAT "\" start=\"%d\" end=\"%d\" stride=\"%d\" part_size=\"1\"", axis,
                           is_reversed ? -1 : 0, is_reversed ? 0 : -1, is_reversed ? -1 : 1);
}

/* Feeds the body the outer values that it has read, which completes its layers. */
static void finish_body(struct owner *owner, struct body *body)
{
    struct net *net = body->w.net;
    finish_net(body->w.exporter, net, true);
    for (guint i = 0; i < net->captures->len; i++) {
        const graft_value *value = net->captures->pdata[i];
        feed(owner, body, port_of(owner->w, value), (int)port_of(&body->w, value)->layer->id, "");
    }
    refuse_unless(owner->w, !body->w.refusal, body->w.refusal);
}

static struct layer *add_owner(struct owner *owner, const char *type, int opset, struct body *first)
{
    struct writing *w = owner->w;
    struct layer *layer = add_layer(w, type, opset, (struct port **)owner->inputs->pdata, (int)owner->inputs->len);
    set_output_count(w, layer, graft_node_output_count(w->node));
    layer->bodies = first->w.net;
    return layer;
}

/* Each node of a body is asked for itself, so a trial needs no layers. */
static bool needs_layers(struct writing *w)
{
    return refuse_unless(w, !w->out->source, "graft adds no bodies to an IR") && !w->out->is_trial;
}

static int *new_ids(struct writing *w, int count)
{
    return output_alloc(w->out, (size_t)count * sizeof(int));
}

void write_if(struct writing *w)
{
    if (!needs_layers(w))
        return;
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    struct owner owner = {w, inputs};
    g_ptr_array_add(inputs, scalar_input_port(w, 0));
    int count = graft_node_output_count(w->node), *results = new_ids(w, 2 * count);
    struct body branches[] = {start_body(w, "then_branch", "then_"), start_body(w, "else_branch", "else_")};
    for (int side = 0; side < 2; side++) {
        struct body *branch = &branches[side];
        export_nodes(w->exporter, branch->w.net, branch->graph);
        for (int i = 0; i < count; i++)
            results[side * count + i] = add_output(branch, output_port(branch, i));
        finish_body(&owner, branch);
    }
    for (int i = 0; i < 2 * count; i++)
        map_port(&branches[i / count], "output", (int)inputs->len + i % count, results[i], "");
    branches[0].w.net->next = branches[1].w.net;
    add_owner(&owner, "If", 8, branches);
}

/* The body takes the iteration, the condition and the carried values, and gives the last two and those to stack. */
void write_loop(struct writing *w)
{
    if (!needs_layers(w))
        return;
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    struct owner owner = {w, inputs};
    struct port *condition = graft_node_input(w->node, 1) ? input_port(w, 1) : scalar_port(w, GRAFT_BOOL, 1);
    g_ptr_array_add(inputs, graft_node_input(w->node, 0) ? input_port(w, 0) : scalar_port(w, GRAFT_INT64, -1));
    g_ptr_array_add(inputs, condition);

    struct body body = start_body(w, "body", "");
    int carried = graft_graph_input_count(body.graph) - 1, count = graft_graph_output_count(body.graph);
    int *parameters = new_ids(w, carried), *results = new_ids(w, count);
    map_port(&body, "input", -1, add_input(&body, 0), " purpose=\"current_iteration\"");
    for (int i = 0; i < carried; i++) {
        parameters[i] = add_input(&body, i + 1);
        feed(&owner, &body, i ? input_port(w, i + 1) : condition, parameters[i], "");
    }
    export_nodes(w->exporter, body.w.net, body.graph);
    for (int i = 0; i < count; i++)
        results[i] = i < carried ? add_carried_output(&body, i, parameters[i]) : add_stacked_output(&body, i, 0);
    finish_body(&owner, &body);

    g_autofree char *stacked = slicing(0, false);
    for (int i = 1; i < count; i++)
        map_port(&body, "output", (int)inputs->len + i - 1, results[i], i < carried ? "" : stacked);
    map_port(&body, "output", -1, results[0], " purpose=\"execution_condition\"");
    add_owner(&owner, "Loop", 5, &body);
}

/* The axis that the node's list gives for this operand, counted from the front. */
static int64_t scan_axis(struct writing *w, const char *name, int index, const graft_value *operand)
{
    int64_t axis = item_or(w->node, name, index, 0);
    refuse_unless(w, graft_value_rank(operand) > 0, "the rank of what it scans is not known");
    return axis < 0 ? axis + graft_value_rank(operand) : axis;
}

/* IR gives the body a slice that still has the axis. */
static void feed_slices(struct owner *owner, struct body *body, int index, int among_scanned)
{
    struct writing *w = owner->w;
    const graft_value *element = graft_graph_input(body->graph, index);
    struct port *whole = input_port(w, index);
    int64_t axis = scan_axis(w, "scan_input_axes", among_scanned, graft_node_input(w->node, index));
    int64_t dims[GRAFT_MAX_RANK];
    for (int i = 0; i < whole->rank; i++)
        dims[i] = i == axis ? 1 : whole->dims[i];
    struct port *slice = add_parameter_port(&body->w, whole->dtype, whole->rank, dims);
    g_autofree char *sliced = slicing(axis, item_or(w->node, "scan_input_directions", among_scanned, 0) != 0);
    feed(owner, body, whole, last_id(body), sliced);
    struct port *axes = list_port(&body->w, (graft_ints){&axis, 1});
    struct port *port = ADD_LAYER(&body->w, "Squeeze", 1, slice, axes)->outputs;
    set_port_type_of(&body->w, port, element);
    bind_value(w->exporter, body->w.net, port, element);
}

void write_scan(struct writing *w)
{
    if (!refuse_unless(w, graft_node_version(w->node) >= 9, "it scans a batch") || !needs_layers(w))
        return;
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    struct owner owner = {w, inputs};
    struct body body = start_body(w, "body", "");
    int carried = graft_node_input_count(w->node) - (int)graft_node_int(w->node, "num_scan_inputs");
    int count = graft_graph_output_count(body.graph);
    int *parameters = new_ids(w, carried), *results = new_ids(w, count), *axes = new_ids(w, count);
    for (int i = 0; i < carried; i++) {
        parameters[i] = add_input(&body, i);
        feed(&owner, &body, input_port(w, i), parameters[i], "");
    }
    for (int i = carried; i < graft_node_input_count(w->node); i++)
        feed_slices(&owner, &body, i, i - carried);
    export_nodes(w->exporter, body.w.net, body.graph);
    for (int i = 0; i < carried; i++)
        results[i] = add_carried_output(&body, i, parameters[i]);
    for (int i = carried; i < count; i++) {
        axes[i] = (int)scan_axis(w, "scan_output_axes", i - carried, graft_node_output(w->node, i));
        results[i] = add_stacked_output(&body, i, axes[i]);
    }
    finish_body(&owner, &body);
    for (int i = 0; i < count; i++) {
        bool is_reversed = i >= carried && item_or(w->node, "scan_output_directions", i - carried, 0);
        g_autofree char *stacked = slicing(axes[i], is_reversed);
        map_port(&body, "output", (int)inputs->len + i, results[i], i < carried ? "" : stacked);
    }
    add_owner(&owner, "TensorIterator", 1, &body);
}
