/* From what a reader built to a valid graph: names resolved, nodes sorted, definitions found. */
#include "core/ir/graph/attr.h"
#include "core/ir/graph/build.h"

static graft_value *find_in_scope(graft_graph *graph, const char *name, const graft_node *reader)
{
    /* A node that reads the name that it also defines means an outer value, if there is one. */
    graft_value *own = NULL;
    for (; graph; reader = graph->owner, graph = reader ? reader->graph : NULL) {
        graft_value *value = graft_build_find(graph, name);
        if (value && value->producer != reader)
            return value;
        own = own ? own : value;
    }
    return own;
}

static bool resolve_reads(graft_graph *graph, graft_error **error)
{
    const struct reading *reading = graph->reading;
    for (guint i = 0; i < reading->open_reads->len; i++) {
        const struct open_read *read = &g_array_index(reading->open_reads, struct open_read, i);
        read->use->value = find_in_scope(graph, read->name, read->use->node);
        if (!read->use->value)
            return graft_error_set(error, GRAFT_MODEL_FAILED, "%s reads '%s', which nothing defines",
                                   graft_node_label(read->use->node), read->name);
    }
    graph_set_output_count(graph, (int)reading->output_names->len);
    for (guint i = 0; i < reading->output_names->len; i++) {
        const char *name = reading->output_names->pdata[i];
        graph->sink->inputs[i].value = find_in_scope(graph, name, graph->sink);
        if (!graph->sink->inputs[i].value)
            return graft_error_set(error, GRAFT_MODEL_FAILED, "nothing defines the output '%s' of graph '%s'", name,
                                   graph->name);
    }
    return true;
}

static void local_producers(graft_node *node, GPtrArray *needed, void *reads_array)
{
    GPtrArray *reads = reads_array;
    g_ptr_array_set_size(reads, 0);
    node_reads(node, reads);
    for (guint i = 0; i < reads->len; i++) {
        const graft_value *value = reads->pdata[i];
        if (value->producer && value->graph == node->graph)
            g_ptr_array_add(needed, value->producer);
    }
}

static bool sort_graph(graft_graph *graph, graft_error **error)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    g_autoptr(GPtrArray) reads = g_ptr_array_new();
    FOR_EACH_NODE(node, graph)
        g_ptr_array_add(nodes, node);
    const graft_node *cyclic = sort_nodes(graph->model, nodes, local_producers, reads, order);
    if (cyclic)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "graph '%s' has a cycle through %s", graph->name,
                               graft_node_label(cyclic));
    graph->first = graph->last = NULL;
    graph->nodes_with_bodies = 0;
    for (guint i = 0; i < order->len; i++)
        graph_insert(graph, graph->last, order->pdata[i]);
    return true;
}

static bool finish_graph(graft_graph *graph, graft_graph *root, int depth, graft_error **error)
{
    if (depth > GRAFT_MAX_NESTING)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "graphs are nested more than %d deep", GRAFT_MAX_NESTING);
    graph->root = root;
    graph->depth = depth;
    reading_flush_attrs(graph->reading);
    FOR_EACH_NODE(node, graph)
        node_resolve(node, graft_graph_opset(graph, node->details->domain));
    if (!resolve_reads(graph, error))
        return false;
    FOR_EACH_NODE(node, graph)
        for (int i = 0; i < node->details->body_count; i++)
            if (!finish_graph(node->details->bodies[i], root, depth + 1, error))
                return false;
    g_clear_pointer(&graph->reading, reading_free);
    return sort_graph(graph, error);
}

/* A parameter's default may be a graph. It sees no outer value, and no pass sees it. */
static bool finish_defaults(graft_graph *function, graft_error **error)
{
    for (guint i = 0; i < function->parameters->len; i++) {
        const graft_attr *parameter = function->parameters->pdata[i];
        for (int64_t k = 0; attr_holds_graphs(parameter) && k < parameter->count; k++)
            if (!finish_graph((graft_graph *)graft_attr_graph(parameter, k), function, 1, error))
                return false;
    }
    return true;
}

bool model_finish(graft_model *model, graft_error **error)
{
    if (model->build_fault)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s", model->build_fault);
    if (!model->main)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "the model has no graph");
    if (!finish_graph(model->main, model->main, 0, error))
        return false;
    graph_link(model->main);
    for (guint i = 0; i < model->functions->len; i++) {
        graft_graph *function = model->functions->pdata[i];
        if (!finish_graph(function, function, 0, error) || !finish_defaults(function, error))
            return false;
        graph_link(function);
    }
    model->inferred = false;
    return true;
}
