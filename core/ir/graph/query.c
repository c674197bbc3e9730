/* The public view of graphs and nodes. */
#include "core/ir/graph/graph.h"
#include "core/ir/infer/infer.h"
#include "core/ir/op/signature.h"

#include <string.h>

const graft_model *graft_graph_model(const graft_graph *graph)
{
    return graph ? graph->model : NULL;
}

const char *graft_graph_name(const graft_graph *graph)
{
    return graph ? graph->name : "";
}

const graft_node *graft_graph_owner(const graft_graph *graph)
{
    return graph ? graph->owner : NULL;
}

const void *graft_graph_origin(const graft_graph *graph)
{
    return graph ? graph->origin : NULL;
}

int graft_graph_input_count(const graft_graph *graph)
{
    return graph ? (int)graph->inputs->len : 0;
}

const graft_value *graft_graph_input(const graft_graph *graph, int index)
{
    return graph && (guint)index < graph->inputs->len ? graph->inputs->pdata[index] : NULL;
}

int graft_graph_output_count(const graft_graph *graph)
{
    return graph ? graph->sink->input_count : 0;
}

const graft_value *graft_graph_output(const graft_graph *graph, int index)
{
    return graph ? graft_node_input(graph->sink, index) : NULL;
}

const graft_node *graft_graph_first_node(const graft_graph *graph)
{
    return graph ? graph->first : NULL;
}

const graft_node *graft_graph_last_node(const graft_graph *graph)
{
    return graph ? graph->last : NULL;
}

const graft_value *graft_graph_next_stored(const graft_graph *graph, const graft_value *previous)
{
    const graft_value *value = previous ? previous->details->next_stored : graph->first_stored;
    while (value && value->state == REMOVED)
        value = value->details->next_stored;
    return value;
}

const char *graft_function_domain(const graft_graph *function)
{
    return function ? function->domain : NULL;
}

const char *graft_function_overload(const graft_graph *function)
{
    return function && function->overload ? function->overload : "";
}

const graft_attr *graft_function_parameter(const graft_graph *function, int index)
{
    const GPtrArray *parameters = function ? function->parameters : NULL;
    return parameters && (guint)index < parameters->len ? parameters->pdata[index] : NULL;
}

int64_t graft_function_call_count(const graft_graph *function)
{
    return function ? function->call_count : 0;
}

int64_t graft_node_id(const graft_node *node)
{
    return node ? node->id : 0;
}

const char *graft_node_name(const graft_node *node)
{
    return node ? node->name : "";
}

const char *graft_node_label(const graft_node *node)
{
    if (!node)
        return "no node";
    const char *name = node->name;
    for (int i = 0; !*name && i < node->output_count; i++)
        name = graft_value_name(node->outputs[i]);
    return *name ? arena_printf(&node_model(node)->arena, "%s '%s'", node->details->type, name) : node->details->type;
}

const graft_graph *graft_node_graph(const graft_node *node)
{
    return node ? node->graph : NULL;
}

const graft_node *graft_node_next(const graft_node *node)
{
    do
        node = node ? node_next(node) : NULL;
    while (node && node->state == REMOVED);
    return node;
}

const graft_node *graft_node_previous(const graft_node *node)
{
    do
        node = node ? node->previous : NULL;
    while (node && node->state == REMOVED);
    return node;
}

bool graft_value_is_removed(const graft_value *value)
{
    return value && value->state == REMOVED;
}

bool graft_node_is_removed(const graft_node *node)
{
    return node && node->state == REMOVED;
}

bool graft_node_is_kept(const graft_node *node)
{
    return node && node->kept;
}

bool graft_node_is_original(const graft_node *node)
{
    return node && node->original;
}

const void *graft_node_origin(const graft_node *node)
{
    return node ? node->origin : NULL;
}

const char *graft_node_domain(const graft_node *node)
{
    return node ? node->details->domain : "";
}

const char *graft_node_type(const graft_node *node)
{
    return node ? node->details->type : "";
}

const char *graft_node_overload(const graft_node *node)
{
    return node ? node->details->overload : "";
}

const char *graft_node_op(const graft_node *node)
{
    return node && node->op ? node->op->text : "";
}

const char *node_refusal(const graft_node *node)
{
    model_infer(node_model(node));
    if (node->kept)
        return "it has the keep mark";
    if (node->misversioned && node->details->function)
        return "the model defines this op in its own way";
    return node->definition || node->misversioned ? node->details->fault : NULL;
}

/* Names are too short for the library's string functions to pay. */
bool op_is_listed(const char *list, const char *name)
{
    for (const char *rest = name;; rest = name) {
        for (; *rest && *rest == *list && *rest != '|'; rest++)
            list++;
        if (!*rest && rest != name && (!*list || *list == '|'))
            return true;
        while (*list && *list != '|')
            list++;
        if (!*list++)
            return false;
    }
}

bool graft_node_is(const graft_node *node, const char *ops)
{
    return node && op_is_listed(ops, node->op->text) && !node_refusal(node) && !node->foreign;
}

int64_t graft_node_version(const graft_node *node)
{
    return node && node->definition ? node->definition->since : 0;
}

bool graft_node_has_trait(const graft_node *node, uint32_t traits)
{
    return node && node->definition && (node->definition->op->flags & traits) == traits;
}

static bool graph_is_pure(const graft_graph *graph)
{
    FOR_EACH_NODE(node, graph)
        if (!graft_node_is_pure(node))
            return false;
    return true;
}

bool graft_node_is_pure(const graft_node *node)
{
    if (!node || graft_node_fault(node) || node->random)
        return false;
    if (node->details->function)
        return node->details->expansion && graph_is_pure(node->details->expansion);
    for (int i = 0; i < node->details->body_count; i++)
        if (!graph_is_pure(node->details->bodies[i]))
            return false;
    return true;
}

const char *graft_node_fault(const graft_node *node)
{
    if (!node)
        return NULL;
    model_infer(node_model(node));
    return node->details->fault || !node->foreign ? node->details->fault : "it has an attribute that its op lacks";
}

const graft_graph *graft_node_expansion(const graft_node *node)
{
    return graft_node_function(node) && !node->definition && !graft_node_fault(node) ? node->details->expansion : NULL;
}

const graft_graph *graft_node_function(const graft_node *node)
{
    return node ? node->details->function : NULL;
}

int graft_node_input_count(const graft_node *node)
{
    return node ? node->input_count : 0;
}

const graft_value *graft_node_input(const graft_node *node, int index)
{
    return node && index >= 0 && index < node->input_count ? node->inputs[index].value : NULL;
}

const graft_value *graft_node_operand(const graft_node *node, const char *name)
{
    return node && node->definition ? graft_node_input(node, signature_input_index(node->definition, name)) : NULL;
}

int graft_node_output_count(const graft_node *node)
{
    return node ? node->output_count : 0;
}

const graft_value *graft_node_output(const graft_node *node, int index)
{
    return node && index >= 0 && index < node->output_count ? node->outputs[index] : NULL;
}

const graft_graph *graft_node_body(const graft_node *node, int index)
{
    return node && index >= 0 && index < node->details->body_count ? node->details->bodies[index] : NULL;
}

const graft_attr *graft_node_attr_at(const graft_node *node, int index)
{
    return node && index >= 0 && index < node->attr_count ? node->attrs[index] : NULL;
}
