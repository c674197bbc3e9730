/* Traversals. They recurse over the nesting of bodies, which is bounded, and never over the length of a path. */
#include "core/ir/graph/graph.h"

static void append_reads(const graft_node *node, int depth, GPtrArray *values)
{
    for (int i = 0; i < node->input_count; i++) {
        graft_value *value = node->inputs[i].value;
        if (value && value->graph->depth <= depth)
            g_ptr_array_add(values, value);
    }
    for (int i = 0; i < node->details->body_count; i++) {
        FOR_EACH_NODE(inner, node->details->bodies[i])
            append_reads(inner, depth, values);
        append_reads(node->details->bodies[i]->sink, depth, values);
    }
}

void node_reads(const graft_node *node, GPtrArray *values)
{
    append_reads(node, node->graph->depth, values);
}

bool node_contains_kept(const graft_node *node)
{
    for (int i = 0; i < node->details->body_count; i++)
        FOR_EACH_NODE(inner, node->details->bodies[i])
            if (node_contains_kept(inner))
                return true;
    return node->kept;
}

bool node_is_unused(const graft_node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && (node->outputs[i]->use_count || node->outputs[i]->pinned))
            return false;
    return true;
}

bool graph_encloses(const graft_graph *outer, const graft_graph *inner)
{
    while (inner != outer && inner->owner)
        inner = inner->owner->graph;
    return inner == outer;
}

static const graft_graph *first_body_from(const graft_node *node)
{
    while (node && !node->details->body_count)
        node = node->next;
    return node ? node->details->bodies[0] : NULL;
}

static const graft_graph *next_sibling(const graft_graph *body)
{
    const graft_node *owner = body->owner;
    for (int i = 0; i + 1 < owner->details->body_count; i++)
        if (owner->details->bodies[i] == body)
            return owner->details->bodies[i + 1];
    return first_body_from(owner->next);
}

const graft_graph *graft_model_next_graph(const graft_model *model, const graft_graph *previous)
{
    if (!previous)
        return model->main;
    if (previous->nodes_with_bodies)
        return first_body_from(previous->first);
    for (; previous->owner; previous = previous->owner->graph) {
        const graft_graph *sibling = next_sibling(previous);
        if (sibling)
            return sibling;
    }
    return graft_model_function(model, previous == model->main ? 0 : (int)previous->function_index + 1);
}

static void reverse_from(GPtrArray *array, guint start)
{
    for (guint end = array->len; start + 1 < end; start++, end--) {
        void *first = array->pdata[start];
        array->pdata[start] = array->pdata[end - 1];
        array->pdata[end - 1] = first;
    }
}

graft_node *sort_nodes(graft_model *model, const GPtrArray *starts, needs_fn needs, void *data, GPtrArray *order)
{
    const uint32_t open = ++model->last_visit, done = ++model->last_visit;
    /* A NULL on the stack says that the needs of the node below it are done. */
    g_autoptr(GPtrArray) stack = g_ptr_array_copy((GPtrArray *)starts, NULL, NULL);
    reverse_from(stack, 0);
    while (stack->len) {
        graft_node *node = g_ptr_array_steal_index_fast(stack, stack->len - 1);
        if (!node) {
            node = g_ptr_array_steal_index_fast(stack, stack->len - 1);
            node->visit = done;
            g_ptr_array_add(order, node);
        } else if (node->visit == open) {
            return node;
        } else if (node->visit != done) {
            node->visit = open;
            g_ptr_array_add(stack, node);
            g_ptr_array_add(stack, NULL);
            guint start = stack->len;
            needs(node, stack, data);
            reverse_from(stack, start);
        }
    }
    return NULL;
}

void graph_for_each_value(const graft_graph *graph, void (*visit)(graft_value *, void *), void *data)
{
    for (guint i = 0; i < graph->inputs->len; i++)
        visit(graph->inputs->pdata[i], data);
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));)
        if (!value->is_input)
            visit((graft_value *)value, data);
    FOR_EACH_NODE(node, graph)
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                visit(node->outputs[i], data);
}
