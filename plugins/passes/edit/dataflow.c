#include "dataflow.h"

struct listing {
    GArray *steps;
    GHashTable *roles;
    GHashTable *listed; /* graphs */
};

static void list_graph(struct listing *listing, const graft_graph *graph);

static void add_link(struct listing *listing, const graft_value *from, const graft_value *to)
{
    if (from && to && from != to)
        g_array_append_vals(listing->steps, &(struct flow_step){.from = from, .to = to}, 1);
}

/* A body's last inputs and outputs are its node's. A function's first ones are. */
static void list_by_position(struct listing *listing, const graft_node *node, const graft_graph *graph)
{
    int inputs = graft_graph_input_count(graph), outputs = graft_graph_output_count(graph);
    int input_shift = graft_graph_owner(graph) ? graft_node_input_count(node) - inputs : 0;
    int output_shift = graft_graph_owner(graph) ? graft_node_output_count(node) - outputs : 0;
    for (int i = 0; i < inputs; i++)
        add_link(listing, graft_node_input(node, i + input_shift), graft_graph_input(graph, i));
    list_graph(listing, graph);
    if (g_str_equal(graft_node_op(node), "Loop"))
        for (int i = 1; i < inputs; i++)
            add_link(listing, graft_graph_output(graph, i - 1), graft_graph_input(graph, i));
    if (g_str_equal(graft_node_op(node), "Scan") && graft_node_knows(node, "num_scan_inputs"))
        for (int i = 0; i < inputs && i < inputs - MAX(graft_node_int(node, "num_scan_inputs"), 0); i++)
            add_link(listing, graft_graph_output(graph, i), graft_graph_input(graph, i));
    for (int i = 0; i < outputs; i++)
        add_link(listing, graft_graph_output(graph, i), graft_node_output(node, i + output_shift));
}

static void link_floats(struct listing *listing, const graft_value *from, const graft_value *to)
{
    if (graft_value_may_be_float(from) && graft_value_may_be_float(to))
        add_link(listing, from, to);
}

/* Where the format keeps the map of ports to itself, any float may go to any other. They all pass through one input of
 * the body and one result of the node, so that the links stay few. */
static void list_unmapped(struct listing *listing, const graft_node *node, const graft_graph *body)
{
    const graft_value *entry = NULL, *result = NULL;
    for (int i = 0; i < graft_graph_input_count(body) && !graft_value_may_be_float(entry); i++)
        entry = graft_graph_input(body, i);
    for (int i = 0; i < graft_node_output_count(node) && !graft_value_may_be_float(result); i++)
        result = graft_node_output(node, i);
    for (int i = 0; i < graft_node_input_count(node); i++)
        link_floats(listing, graft_node_input(node, i), entry);
    for (int i = 0; i < graft_graph_input_count(body); i++)
        link_floats(listing, entry, graft_graph_input(body, i));
    list_graph(listing, body);
    bool repeats = !g_str_equal(graft_node_type(node), "If");
    for (int i = 0; i < graft_graph_output_count(body); i++) {
        link_floats(listing, graft_graph_output(body, i), repeats ? entry : NULL);
        link_floats(listing, graft_graph_output(body, i), result);
    }
    for (int i = 0; i < graft_node_output_count(node); i++)
        link_floats(listing, result, graft_node_output(node, i));
}

static void list_graph(struct listing *listing, const graft_graph *graph)
{
    if (!g_hash_table_add(listing->listed, (void *)graph))
        return;
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
        if (graft_value_constant(graft_node_output(node, 0)))
            continue;
        struct flow_step step = {.node = node, .role = role_of(listing->roles, node)};
        g_array_append_val(listing->steps, step);
        if (graft_node_function(node))
            list_by_position(listing, node, graft_node_function(node));
        bool is_onnx = !strchr(graft_node_op(node), '.');
        for (int i = 0; step.role == ROLE_NESTED && graft_node_body(node, i); i++)
            (is_onnx ? list_by_position : list_unmapped)(listing, node, graft_node_body(node, i));
    }
}

GArray *list_flow(const graft_graph *main_graph)
{
    g_autoptr(GHashTable) roles = index_roles();
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    struct listing listing = {g_array_new(false, false, sizeof(struct flow_step)), roles, listed};
    list_graph(&listing, main_graph);
    return listing.steps;
}
