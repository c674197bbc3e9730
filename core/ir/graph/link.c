/* Use lists, node order, and the passage from staged to live to removed. */
#include "core/ir/graph/graph.h"

#define ORDER_STEP (UINT64_C(1) << 32)

static bool is_output_use(const graft_use *use)
{
    return use->node == use->node->graph->sink;
}

static void use_attach(graft_use *use)
{
    graft_value *value = use->value;
    if (!value)
        return;
    use->previous = NULL;
    use->next = value->first_use;
    if (use->next)
        use->next->previous = use;
    value->first_use = use;
    value->use_count++;
    value->output_uses += is_output_use(use);
}

static void use_detach(graft_use *use)
{
    graft_value *value = use->value;
    if (!value)
        return;
    *(use->previous ? &use->previous->next : &value->first_use) = use->next;
    if (use->next)
        use->next->previous = use->previous;
    value->use_count--;
    value->output_uses -= is_output_use(use);
}

void use_set(graft_use *use, graft_value *value)
{
    use_detach(use);
    use->value = value;
    use_attach(use);
}

/* Spreads the shortest run of k nodes that spans more than k*k numbers, which costs O(log n) an insertion over time. */
static void number_from(graft_node *node)
{
    uint64_t base = node->previous ? node->previous->order : 0, count = 2;
    graft_node *end = node->next;
    for (; end && end->order - base <= count * count; end = end->next)
        count++;
    uint64_t step = end ? (end->order - base) / count : ORDER_STEP;
    for (; node != end; node = node->next) {
        base += step;
        node->order = base;
    }
}

const GArray *graph_node_index(graft_graph *graph)
{
    if (graph->node_index)
        return graph->node_index;
    guint most = graph == graph->model->main ? (guint)graph->model->live_nodes : 0;
    graph->node_index = g_array_sized_new(false, false, sizeof(struct indexed_node), most);
    FOR_EACH_NODE(node, graph)
        g_array_append_vals(graph->node_index, &(struct indexed_node){node, node->op}, 1);
    return graph->node_index;
}

static void outdate_node_index(graft_graph *graph)
{
    g_clear_pointer(&graph->node_index, g_array_unref);
}

void graph_insert(graft_graph *graph, graft_node *after, graft_node *node)
{
    outdate_node_index(graph);
    node->previous = after;
    node->next = after ? after->next : graph->first;
    *(after ? &after->next : &graph->first) = node;
    *(node->next ? &node->next->previous : &graph->last) = node;
    graph->nodes_with_bodies += node->details->body_count > 0;
    number_from(node);
}

void graph_extract(graft_node *node)
{
    graft_graph *graph = node->graph;
    outdate_node_index(graph);
    *(node->previous ? &node->previous->next : &graph->first) = node->next;
    *(node->next ? &node->next->previous : &graph->last) = node->previous;
    graph->nodes_with_bodies -= node->details->body_count > 0;
}

static void count_node(const graft_node *node, int change)
{
    node->op->live_nodes += change;
    node_model(node)->live_nodes += change;
    if (node->details->function)
        node->details->function->call_count += change;
}

void node_link(graft_node *node)
{
    node->state = LIVE;
    count_node(node, 1);
    for (int i = 0; i < node->input_count; i++)
        use_attach(&node->inputs[i]);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            node->outputs[i]->state = LIVE;
    for (int i = 0; i < node->details->body_count; i++)
        graph_link(node->details->bodies[i]);
}

void graph_link(graft_graph *graph)
{
    graph->state = LIVE;
    graph->sink->state = LIVE;
    for (guint i = 0; i < graph->inputs->len; i++)
        ((graft_value *)graph->inputs->pdata[i])->state = LIVE;
    for (graft_value *value = graph->first_stored; value; value = value->details->next_stored)
        value->state = LIVE;
    FOR_EACH_NODE(node, graph)
        node_link(node);
    for (int i = 0; i < graph->sink->input_count; i++)
        use_attach(&graph->sink->inputs[i]);
}

void value_remove(graft_value *value)
{
    value->state = REMOVED;
    value_hold(value, &value->stored, NULL);
    value_hold(value, &value->known, NULL);
}

static void detach_inputs(graft_node *node, GPtrArray *released)
{
    node->state = REMOVED;
    for (int i = 0; i < node->input_count; i++) {
        use_detach(&node->inputs[i]);
        if (node->inputs[i].value)
            g_ptr_array_add(released, node->inputs[i].value);
    }
}

void node_unlink(graft_node *node, GPtrArray *released)
{
    count_node(node, -1);
    detach_inputs(node, released);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            value_remove(node->outputs[i]);
    for (int i = 0; i < node->details->body_count; i++)
        graph_unlink(node->details->bodies[i], released);
}

void graph_unlink(graft_graph *graph, GPtrArray *released)
{
    graph->state = REMOVED;
    detach_inputs(graph->sink, released);
    FOR_EACH_NODE(node, graph)
        node_unlink(node, released);
    for (graft_value *value = graph->first_stored; value; value = value->details->next_stored)
        value_remove(value);
    for (guint i = 0; i < graph->inputs->len; i++)
        value_remove(graph->inputs->pdata[i]);
}
