/* From layers to XML, laid out as OpenVINO does it. */
#include "layer-writing.h"

#include <graft/pass.h>
#include <inttypes.h>

struct printer {
    graft_sink *sink;
    GString *text;
};

static void print_net(struct printer *p, int depth, const struct net *net, const graft_model *model);

static void put_number(GString *out, const char *name, int64_t number)
{
    char text[24];
    g_snprintf(text, sizeof text, "%" PRId64, number);
    xml_put_attribute(out, name, text);
}

static void open_tag(GString *out, int depth, const char *name)
{
    xml_indent(out, depth);
    g_string_append_c(out, '<');
    g_string_append(out, name);
}

static int64_t input_id(const struct layer *layer, int index)
{
    return layer->as_read ? layer->as_read->inputs[index].id : index;
}

static int64_t output_id(const struct port *port)
{
    return port->as_read ? port->as_read->id : port->layer->input_count + (port - port->layer->outputs);
}

static void put_precision(GString *out, const struct port *port)
{
    const char *precision = port->as_read ? xml_attribute(port->as_read->element, "precision") : NULL;
    if (!precision)
        precision = precision_of(port->dtype);
    xml_put_attribute(out, "precision", precision ? precision : "UNSPECIFIED");
}

/* Ends a port with the dims of `shaped`, if given, and with what else `element` holds. */
static void close_port(GString *out, int depth, const struct port *shaped, const struct xml *element)
{
    g_string_append(out, ">\n");
    size_t start = out->len;
    for (int i = 0; shaped && i < shaped->rank; i++) {
        xml_indent(out, depth + 1);
        g_string_append_printf(out, "<dim>%" PRId64 "</dim>\n", shaped->dims[i]);
    }
    for (const struct xml *child = element ? element->child : NULL; child; child = child->next)
        if (!shaped || strcmp(child->name, "dim") != 0)
            xml_put_element(out, depth + 1, child);
    if (out->len == start)
        g_string_insert(out, (gssize)start - 2, " /");
    else
        xml_put_line(out, depth, "</port>");
}

static void print_inputs(GString *out, int depth, const struct layer *layer)
{
    if (layer->input_count == 0)
        return;
    xml_put_line(out, depth, "<input>");
    for (int i = 0; i < layer->input_count; i++) {
        const struct ir_port *as_read = layer->as_read ? &layer->as_read->inputs[i] : NULL;
        if (as_read && as_read->source == layer->inputs[i]->as_read && !layer->inputs[i]->is_resized) {
            xml_put_element(out, depth + 1, as_read->element);
            continue;
        }
        open_tag(out, depth + 1, "port");
        put_number(out, "id", input_id(layer, i));
        put_precision(out, layer->inputs[i]);
        close_port(out, depth + 1, layer->inputs[i], as_read ? as_read->element : NULL);
    }
    xml_put_line(out, depth, "</input>");
}

static void print_outputs(GString *out, int depth, const struct layer *layer)
{
    if (layer->output_count == 0)
        return;
    xml_put_line(out, depth, "<output>");
    for (const struct port *port = layer->outputs; port < layer->outputs + layer->output_count; port++) {
        const struct ir_port *origin = port->as_read ? port->as_read : port->origin;
        open_tag(out, depth + 1, "port");
        if (port->as_read) {
            xml_put_attributes(out, origin->element, port->names ? GRAFT_NAMES("names") : NULL);
        } else {
            put_number(out, "id", output_id(port));
            put_precision(out, port);
        }
        if (port->names && port->names->len)
            xml_put_attribute(out, "names", port->names->str);
        close_port(out, depth + 1, port->as_read && !port->is_resized ? NULL : port, origin ? origin->element : NULL);
    }
    xml_put_line(out, depth, "</output>");
}

static void print_range(GString *out, const struct layer *layer, uint64_t size)
{
    put_number(out, "offset", (int64_t)layer->offset);
    put_number(out, "size", (int64_t)size);
}

static void print_as_read(struct printer *p, int depth, const struct layer *layer)
{
    const struct ir_layer *as_read = layer->as_read;
    GString *out = p->text;
    xml_put_attributes(out, as_read->element, GRAFT_NAMES("id"));
    g_string_append(out, ">\n");
    const struct xml *inputs = xml_child(as_read->element, "input"), *outputs = xml_child(as_read->element, "output");
    const struct net *body = layer->bodies;
    for (const struct xml *child = as_read->element->child; child; child = child->next) {
        if (child == inputs) {
            print_inputs(out, depth, layer);
        } else if (child == outputs) {
            print_outputs(out, depth, layer);
        } else if (body && child == body->as_read->element) {
            print_net(p, depth, body, NULL);
            body = body->next;
        } else if (child == as_read->data && as_read->kind == LAYER_CONST) {
            open_tag(out, depth, "data");
            xml_put_attributes(out, child, GRAFT_NAMES("offset", "size"));
            print_range(out, layer, as_read->size);
            g_string_append(out, " />\n");
        } else {
            xml_put_element(out, depth, child);
        }
    }
}

static void print_rt_info(GString *out, int depth, const struct layer *layer)
{
    const struct xml *inherited = layer->origin ? xml_child(layer->origin->element, "rt_info") : NULL;
    if (inherited) {
        xml_put_element(out, depth, inherited);
    } else if (layer->is_kept || layer->is_decompression) {
        xml_put_line(out, depth, "<rt_info>");
        xml_put_line(out, depth + 1,
                     layer->is_kept ? "<user_data name=\"" KEEP_KEY "\" value=\"1\" />"
                                    : "<attribute name=\"decompression\" version=\"0\" />");
        xml_put_line(out, depth, "</rt_info>");
    }
}

static void print_wiring(GString *out, int depth, const char *prefix, const char *name, const GString *elements)
{
    if (!elements->len)
        return;
    xml_indent(out, depth);
    g_string_append_printf(out, "<%s%s>\n", prefix, name);
    g_auto(GStrv) lines = g_strsplit(elements->str, "\n", -1);
    for (int i = 0; *lines[i]; i++)
        xml_put_line(out, depth + 1, lines[i]);
    xml_indent(out, depth);
    g_string_append_printf(out, "</%s%s>\n", prefix, name);
}

static void print_new(struct printer *p, int depth, const struct layer *layer)
{
    GString *out = p->text;
    xml_put_attribute(out, "name", layer->name);
    g_string_append_printf(out, " type=\"%s\" version=\"opset%d\">\n", layer->type, layer->opset);
    if (layer->data) {
        open_tag(out, depth, "data");
        g_string_append(out, layer->data->str);
        if (layer->tensor)
            print_range(out, layer, (uint64_t)graft_tensor_bytes(layer->tensor));
        g_string_append(out, " />\n");
    }
    print_rt_info(out, depth, layer);
    print_inputs(out, depth, layer);
    print_outputs(out, depth, layer);
    for (const struct net *body = layer->bodies; body; body = body->next) {
        print_wiring(out, depth, body->tag, "port_map", body->port_map);
        print_wiring(out, depth, body->tag, "back_edges", body->back_edges);
        print_net(p, depth, body, NULL);
    }
}

static void flush(struct printer *p)
{
    graft_sink_write(p->sink, p->text->str, p->text->len);
    g_string_truncate(p->text, 0);
}

static void print_layers(struct printer *p, int depth, const struct net *net)
{
    xml_put_line(p->text, depth, "<layers>");
    for (guint i = 0; i < net->layers->len; i++) {
        const struct layer *layer = net->layers->pdata[i];
        open_tag(p->text, depth + 1, "layer");
        put_number(p->text, "id", layer->id);
        if (layer->as_read)
            print_as_read(p, depth + 2, layer);
        else
            print_new(p, depth + 2, layer);
        xml_put_line(p->text, depth + 1, "</layer>");
        flush(p);
    }
    xml_put_line(p->text, depth, "</layers>");
}

static void print_edges(struct printer *p, int depth, const struct net *net)
{
    xml_put_line(p->text, depth, "<edges>");
    for (guint i = 0; i < net->layers->len; i++) {
        const struct layer *layer = net->layers->pdata[i];
        for (int input = 0; input < layer->input_count; input++) {
            open_tag(p->text, depth + 1, "edge");
            put_number(p->text, "from-layer", layer->inputs[input]->layer->id);
            put_number(p->text, "from-port", output_id(layer->inputs[input]));
            put_number(p->text, "to-layer", layer->id);
            put_number(p->text, "to-port", input_id(layer, input));
            g_string_append(p->text, " />\n");
        }
        flush(p);
    }
    xml_put_line(p->text, depth, "</edges>");
}

static void print_metadata(GString *out, const graft_model *model)
{
    const char *key, *value;
    xml_put_line(out, 1, "<rt_info>");
    for (int i = 0; graft_model_metadata(model, i, &key, &value); i++) {
        open_tag(out, 2, "info");
        xml_put_attribute(out, "name", key);
        xml_put_attribute(out, "value", value);
        g_string_append(out, " />\n");
    }
    xml_put_line(out, 1, "</rt_info>");
}

/* `model` is NULL for a body. */
static void print_net(struct printer *p, int depth, const struct net *net, const graft_model *model)
{
    const struct xml *element = net->as_read ? net->as_read->element : NULL;
    g_autofree char *new_tag = model ? g_strdup("net") : g_strconcat(net->tag, "body", NULL);
    const char *tag = element ? element->name : new_tag;
    open_tag(p->text, depth, tag);
    xml_put_attributes(p->text, element, NULL);
    if (!element && model) {
        xml_put_attribute(p->text, "name", graft_graph_name(graft_model_graph(model)));
        xml_put_attribute(p->text, "version", "11");
    }
    g_string_append(p->text, ">\n");
    print_layers(p, depth + 1, net);
    print_edges(p, depth + 1, net);
    bool has_own_notes = model && (!element || graft_model_is_stripped(model));
    if (has_own_notes)
        print_metadata(p->text, model);
    for (const struct xml *child = has_own_notes || !element ? NULL : element->child; child; child = child->next)
        if (strcmp(child->name, "layers") != 0 && strcmp(child->name, "edges") != 0)
            xml_put_element(p->text, depth + 1, child);
    xml_indent(p->text, depth);
    g_string_append_printf(p->text, "</%s>\n", tag);
}

void print_model(const graft_model *model, const struct output *out, graft_sink *sink)
{
    g_autoptr(GString) text = g_string_new("<?xml version=\"1.0\"?>\n");
    struct printer p = {sink, text};
    print_net(&p, 0, out->nets->pdata[0], model);
    flush(&p);
}
