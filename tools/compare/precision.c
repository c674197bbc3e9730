/* Which values a model computes in less than float32, since their tolerance is wider. */
#include "tools/common/captions.h"
#include "tools/compare/measure.h"

bool is_narrow_float(graft_dtype dtype)
{
    return graft_dtype_is_float(dtype) && graft_dtype_bits(dtype) < 32;
}

static bool computes_coarsely(GHashTable *coarse, const graft_node *node);

static void add_coarse_values(GHashTable *coarse, const graft_graph *graph)
{
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        if (computes_coarsely(coarse, node))
            for (int i = 0; i < graft_node_output_count(node); i++)
                g_hash_table_add(coarse, (void *)graft_node_output(node, i));
}

/* Weights that are only stored in a narrow type are the same numbers on every run, and do not count. */
static bool computes_coarsely(GHashTable *coarse, const graft_node *node)
{
    bool found = false;
    for (int i = 0; i < graft_node_input_count(node); i++)
        found |= graft_node_input(node, i) && g_hash_table_contains(coarse, graft_node_input(node, i));
    for (int i = 0; !is_constant_node(node) && i < graft_node_output_count(node); i++)
        found |= is_narrow_float(graft_value_dtype(graft_node_output(node, i)));
    const graft_graph *body;
    for (int i = 0; (body = graft_node_body(node, i)); i++) {
        add_coarse_values(coarse, body);
        for (int k = 0; k < graft_graph_output_count(body); k++)
            found |= g_hash_table_contains(coarse, graft_graph_output(body, k));
    }
    return found && !graft_node_is(node, "Shape|Size");
}

GHashTable *find_coarse_values(const graft_model *model)
{
    g_autoptr(GHashTable) coarse = g_hash_table_new(NULL, NULL);
    const graft_graph *graph = graft_model_graph(model);
    add_coarse_values(coarse, graph);
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        for (int i = 0; i < graft_node_output_count(node); i++)
            if (g_hash_table_contains(coarse, graft_node_output(node, i)))
                g_hash_table_add(names, (void *)graft_value_name(graft_node_output(node, i)));
    return names;
}
