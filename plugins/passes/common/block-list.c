#include "block-list.h"

static bool stands_for(const char *pattern, const char *name)
{
    return *name && (strchr(pattern, '*') ? g_pattern_match_simple(pattern, name) : g_str_equal(pattern, name));
}

static bool names_node(const char *pattern, const graft_node *node)
{
    for (int i = 0; i < graft_node_output_count(node); i++)
        if (stands_for(pattern, graft_value_name(graft_node_output(node, i))))
            return true;
    return stands_for(pattern, graft_node_name(node));
}

bool is_blocked(graft_match *match, const graft_node *node)
{
    const graft_config *ops = graft_match_option(match, "block-ops"), *nodes = graft_match_option(match, "block-nodes");
    for (int i = 0; i < graft_config_count(ops); i++)
        if (g_str_equal(text_of_item(ops, i), graft_node_op(node)))
            return true;
    for (int i = 0; i < graft_config_count(nodes); i++)
        if (names_node(text_of_item(nodes, i), node))
            return true;
    return false;
}

static bool validate_entry(graft_match *match, const char *pattern)
{
    const graft_model *model = graft_graph_model(graft_match_graph(match));
    g_autoptr(GHashTable) others = g_hash_table_new(g_str_hash, g_str_equal);
    for (const graft_graph *graph = graft_model_next_graph(model, NULL); graph;
         graph = graft_model_next_graph(model, graph))
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
            if (names_node(pattern, node))
                return true;
            const char *name = graft_node_name(node);
            g_hash_table_add(others, (void *)(*name ? name : graft_value_name(graft_node_output(node, 0))));
        }
    fail_unknown_key(match, "node", pattern, others);
    return false;
}

bool validate_block_list(graft_match *match)
{
    const graft_config *nodes = graft_match_option(match, "block-nodes");
    for (int i = 0; i < graft_config_count(nodes); i++)
        if (!validate_entry(match, text_of_item(nodes, i)))
            return false;
    return true;
}
