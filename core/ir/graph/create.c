/* Making graphs, nodes and values. */
#include "core/ir/graph/attr.h"
#include "core/ir/graph/graph.h"

static const char *intern(graft_model *model, const char *text)
{
    if (!*text)
        return "";
    char *known = g_hash_table_lookup(model->spellings, text);
    if (!known) {
        known = arena_text(&model->arena, text);
        g_hash_table_add(model->spellings, known);
    }
    return known;
}

graft_graph *graph_new(graft_model *model, const char *name)
{
    graft_graph *graph = ARENA_NEW(&model->arena, graft_graph, 1);
    graph->model = model;
    graph->name = name;
    graph->root = graph;
    graph->inputs = g_ptr_array_new();
    graph->sink = ARENA_NEW(&model->arena, graft_node, 1);
    graph->sink->graph = graph;
    g_ptr_array_add(model->graphs, graph);
    return graph;
}

static void node_set_input_count(graft_node *node, int count)
{
    node->input_count = count;
    node->inputs = ARENA_NEW(&node_model(node)->arena, graft_use, count);
    for (int i = 0; i < count; i++)
        node->inputs[i].node = node;
}

void graph_set_output_count(graft_graph *graph, int count)
{
    node_set_input_count(graph->sink, count);
}

void graph_add_stored(graft_graph *graph, graft_value *value)
{
    value->is_stored = true;
    *(graph->last_stored ? &graph->last_stored->next_stored : &graph->first_stored) = value;
    graph->last_stored = value;
}

graft_value *value_new(graft_graph *graph, const char *name)
{
    graft_value *value = ARENA_NEW(&graph->model->arena, graft_value, 1);
    value->name = name;
    value->graph = graph;
    value->id = ++graph->model->last_value_id;
    return value;
}

void value_hold(graft_value *value, graft_tensor **slot, const graft_tensor *tensor)
{
    graft_model *model = value->graph->model;
    if (*slot == tensor)
        return;
    if (*slot)
        g_ptr_array_add(model->retired, *slot);
    *slot = tensor ? graft_tensor_retain(tensor) : NULL;
    if (!value->holds_tensors)
        g_ptr_array_add(model->holders, value);
    value->holds_tensors = true;
}

graft_node *node_new(graft_graph *graph, const char *domain, const char *type, int input_count, int output_count)
{
    graft_model *model = graph->model;
    graft_node *node = ARENA_NEW(&model->arena, graft_node, 1);
    node->name = node->overload = "";
    node->domain = intern(model, domain);
    node->type = intern(model, type);
    node->graph = graph;
    node->id = ++model->last_node_id;
    node_set_input_count(node, input_count);
    node->output_count = output_count;
    node->outputs = ARENA_NEW(&model->arena, graft_value *, output_count);
    return node;
}

graft_value *node_add_output(graft_node *node, int index, const char *name)
{
    graft_value *value = value_new(node->graph, name);
    value->producer = node;
    value->index = (uint32_t)index;
    return node->outputs[index] = value;
}

void node_set_attrs(graft_node *node, const graft_attr **attrs, int count)
{
    node->attrs = attrs;
    node->attr_count = count;
    int64_t body_count = 0;
    for (int i = 0; i < count; i++)
        body_count += attr_holds_graphs(attrs[i]) ? attrs[i]->count : 0;
    if (!body_count)
        return;
    node->bodies = ARENA_NEW(&node_model(node)->arena, graft_graph *, body_count);
    node->body_count = 0;
    for (int i = 0; i < count; i++)
        for (int64_t k = 0; attr_holds_graphs(attrs[i]) && k < attrs[i]->count; k++) {
            graft_graph *body = (graft_graph *)graft_attr_graph(attrs[i], k);
            body->owner = node;
            node->bodies[node->body_count++] = body;
        }
}
