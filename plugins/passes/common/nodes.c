#include "nodes.h"

#include <graft/model.h>

graft_outcome replace_outputs(graft_patch *patch, const graft_node *node, const graft_value *const *values)
{
    for (int i = 0; i < graft_node_output_count(node); i++)
        if (graft_value_use_count(graft_node_output(node, i)))
            graft_patch_replace(patch, graft_node_output(node, i), values[i]);
    return GRAFT_REWRITTEN;
}

const graft_node *only_reader(const graft_value *value)
{
    const graft_node *reader = graft_value_use_count(value) == 1 ? graft_use_node(graft_value_first_use(value)) : NULL;
    return reader && graft_node_graph(reader) == graft_value_graph(value) ? reader : NULL;
}

bool is_within_function(const graft_graph *graph)
{
    while (graft_graph_owner(graph))
        graph = graft_node_graph(graft_graph_owner(graph));
    return graft_function_domain(graph) != NULL;
}

bool has_readers(const graft_node *node)
{
    for (int i = 0; i < graft_node_output_count(node); i++)
        if (graft_value_use_count(graft_node_output(node, i)))
            return true;
    return false;
}

bool is_main_graph(const graft_graph *graph)
{
    return graph == graft_model_graph(graft_graph_model(graph));
}

bool is_read_by(const graft_value *value, const char *ops)
{
    for (const graft_use *use = graft_value_first_use(value); use; use = graft_use_next(use))
        if (graft_node_is(graft_use_node(use), ops))
            return true;
    return false;
}
