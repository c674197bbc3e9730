/* The names of layers and tensors in the file that is written, and the check that XML can hold them. */
#include "exporter.h"

/* For text from another format or from the user. What an IR held goes back as it came. */
static void check_text(struct exporter *ex, const char *what, const char *text)
{
    const char *fault = xml_cannot_hold(text);
    if (fault)
        ex->failed = !graft_writer_fail(ex->writer, "%s '%s' has %s, which XML cannot hold", what, text, fault);
}

static void check_header(struct exporter *ex)
{
    const char *key, *value, *unportable = graft_model_property(ex->model, GRAFT_UNPORTABLE);
    if (unportable)
        ex->failed = !graft_writer_fail(ex->writer, "OpenVINO IR cannot hold %s", unportable);
    check_text(ex, "the graph's name", graft_graph_name(graft_model_graph(ex->model)));
    for (int i = 0; graft_model_metadata(ex->model, i, &key, &value); i++) {
        check_text(ex, "the metadata key", key);
        const char *fault = xml_cannot_hold(value);
        if (fault)
            ex->failed = !graft_writer_fail(ex->writer,
                                            "the metadata entry '%s' has %s, which XML cannot hold; the "
                                            "pass strip-metadata drops it",
                                            key, fault);
    }
}

static void collect_names(struct exporter *ex, const struct ir_graph *graph)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const struct ir_layer *layer = graph->layers; layer < graph->layers + graph->layer_count; layer++) {
        for (int i = 0; i < layer->output_count; i++)
            split_names(xml_attribute(layer->outputs[i].element, "names"), names);
        for (const struct ir_graph *body = layer->bodies; body; body = body->next)
            collect_names(ex, body);
    }
    for (guint i = 0; i < names->len; i++)
        g_hash_table_add(ex->unplaced, names->pdata[i]);
}

/* What the user has named, or has made an input or output by its name, is no longer made up. */
static void collect_new_names(struct exporter *ex)
{
    const graft_graph *graph = graft_model_graph(ex->model);
    for (int i = 0; graft_model_given_name(ex->model, i); i++) {
        check_text(ex, "the name", graft_model_given_name(ex->model, i));
        g_hash_table_add(ex->unplaced, g_strdup(graft_model_given_name(ex->model, i)));
    }
    if (!graft_model_has_new_interface(ex->model))
        return;
    for (int i = 0; i < graft_graph_input_count(graph); i++)
        g_hash_table_add(ex->unplaced, g_strdup(graft_value_name(graft_graph_input(graph, i))));
    for (int i = 0; i < graft_graph_output_count(graph); i++)
        g_hash_table_add(ex->unplaced, g_strdup(graft_value_name(graft_graph_output(graph, i))));
}

void prepare_names(struct exporter *ex)
{
    if (ex->out.source)
        collect_names(ex, ex->out.source->main);
    else
        check_header(ex);
    collect_new_names(ex);
}

/* A port that is written back starts with the names that it had. */
static void start_names(struct exporter *ex, struct port *port)
{
    if (port->names)
        return;
    const struct xml *element = port->as_read ? port->as_read->element : NULL;
    port->names = g_string_new(xml_attribute(element, "names"));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    split_names(port->names->str, names);
    for (guint i = 0; i < names->len; i++)
        g_hash_table_remove(ex->unplaced, names->pdata[i]);
}

void add_names(struct exporter *ex, struct port *port, const graft_value *value)
{
    start_names(ex, port);
    const char *name = graft_value_name(value);
    for (int i = 0; name; name = graft_value_alias(value, i++)) {
        if (!ex->out.source)
            check_text(ex, "the tensor name", name);
        else if (!g_hash_table_remove(ex->unplaced, name))
            continue;
        if (!join_name(port->names, name))
            ex->failed = !graft_writer_fail(ex->writer,
                                            "a tensor cannot have both the names '%s' and '%s' in OpenVINO IR, "
                                            "since each ends with a backslash",
                                            port->names->str, name);
    }
}

void name_layers(struct exporter *ex, struct net *net)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < net->layers->len; i++) {
        const struct layer *layer = net->layers->pdata[i];
        if (layer->as_read)
            g_hash_table_add(taken, (char *)layer->name);
    }
    for (guint i = 0; i < net->layers->len; i++) {
        struct layer *layer = net->layers->pdata[i];
        if (layer->as_read)
            continue;
        if (layer->name && !ex->out.source)
            check_text(ex, "the name", layer->name);
        for (int64_t number = layer->id; !layer->name || !*layer->name || g_hash_table_contains(taken, layer->name);
             number += net->layers->len) {
            layer->name = g_strdup_printf("%s_%" G_GINT64_FORMAT, layer->type, number);
            g_ptr_array_add(ex->out.blocks, (char *)layer->name);
        }
        g_hash_table_add(taken, (char *)layer->name);
    }
}
