#include "nodes.h"

graft_outcome replace_outputs(graft_patch *patch, const graft_node *node, const graft_value *const *values)
{
    for (int i = 0; i < graft_node_output_count(node); i++)
        if (graft_value_use_count(graft_node_output(node, i)))
            graft_patch_replace(patch, graft_node_output(node, i), values[i]);
    return GRAFT_REWRITTEN;
}

bool is_within_function(const graft_graph *graph)
{
    while (graft_graph_owner(graph))
        graph = graft_node_graph(graft_graph_owner(graph));
    return graft_function_domain(graph) != NULL;
}
