/* Making graphs, nodes and values. */
#include "core/ir/graph/attr.h"
#include "core/ir/graph/graph.h"

const struct value_details no_value_details;
static const struct node_details details_of_sink;

/* A type's details for the first domain that has it lie in the table. A type in a second domain is rare. */
static void give_details(graft_node *node, const char *domain, const char *type)
{
    graft_model *model = node_model(node);
    struct node_details *shared = g_hash_table_lookup(model->shared_details, type);
    if (!shared) {
        shared = ARENA_NEW(&model->arena, struct node_details, 1);
        *shared = (struct node_details){
            .domain = arena_text(&model->arena, domain), .type = arena_text(&model->arena, type), .overload = ""};
        g_hash_table_insert(model->shared_details, (void *)shared->type, shared);
    }
    node->details = shared;
    if (!g_str_equal(shared->domain, domain))
        node_edit(node)->domain = arena_text(&model->arena, domain);
}

struct node_details *node_edit(graft_node *node)
{
    if (!node->owns_details)
        node->details = arena_copy(&node_model(node)->arena, node->details, sizeof *node->details);
    node->owns_details = true;
    return (struct node_details *)node->details;
}

struct value_details *value_edit(graft_value *value)
{
    if (value->details == &no_value_details)
        value->details = ARENA_NEW(&value->graph->model->arena, struct value_details, 1);
    return (struct value_details *)value->details;
}

void node_set_overload(graft_node *node, const char *overload)
{
    if (*overload)
        node_edit(node)->overload = overload;
}

void value_declare(graft_value *value, const graft_type *type)
{
    if (value->details->declared != type)
        value_edit(value)->declared = type;
}

void value_set_origin(graft_value *value, const void *origin)
{
    if (value->details->origin != origin)
        value_edit(value)->origin = origin;
}

void value_take_aliases(graft_value *value, graft_value *giver)
{
    if (value->details->aliases || giver->details->aliases) {
        const char *const *aliases = g_steal_pointer(&value_edit(giver)->aliases);
        value_edit(value)->aliases = aliases;
    }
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
    graph->sink->details = &details_of_sink;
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
    *(graph->last_stored ? &value_edit(graph->last_stored)->next_stored : &graph->first_stored) = value;
    graph->last_stored = value;
}

graft_value *value_new(graft_graph *graph, const char *name)
{
    graft_value *value = ARENA_NEW(&graph->model->arena, graft_value, 1);
    value->name = name;
    value->details = &no_value_details;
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
    node->name = "";
    node->graph = graph;
    give_details(node, domain, type);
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
    struct node_details *details = node_edit(node);
    details->bodies = ARENA_NEW(&node_model(node)->arena, graft_graph *, body_count);
    details->body_count = 0;
    for (int i = 0; i < count; i++)
        for (int64_t k = 0; attr_holds_graphs(attrs[i]) && k < attrs[i]->count; k++) {
            graft_graph *body = (graft_graph *)graft_attr_graph(attrs[i], k);
            body->owner = node;
            details->bodies[details->body_count++] = body;
        }
}
