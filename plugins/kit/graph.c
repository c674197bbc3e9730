#include <graft/kit/graph.h>

graft_outcome kit_replace_outputs(graft_patch *patch, const graft_node *node, const graft_value *const *values)
{
    for (int i = 0; i < graft_node_output_count(node); i++)
        if (graft_value_use_count(graft_node_output(node, i)))
            graft_patch_replace(patch, graft_node_output(node, i), values[i]);
    return GRAFT_REWRITTEN;
}

const graft_node *kit_only_reader(const graft_value *value)
{
    const graft_node *reader = graft_value_use_count(value) == 1 ? graft_use_node(graft_value_first_use(value)) : NULL;
    return reader && graft_node_graph(reader) == graft_value_graph(value) ? reader : NULL;
}

bool kit_is_within_function(const graft_graph *graph)
{
    while (graft_graph_owner(graph))
        graph = graft_node_graph(graft_graph_owner(graph));
    return graft_function_domain(graph) != NULL;
}

bool kit_has_readers(const graft_node *node)
{
    for (int i = 0; i < graft_node_output_count(node); i++)
        if (graft_value_use_count(graft_node_output(node, i)))
            return true;
    return false;
}

bool kit_is_inference(const graft_node *batch_norm)
{
    /* Before opset 14, asking for the statistics is what selects training. */
    for (int index = 1; index < graft_node_output_count(batch_norm); index++)
        if (graft_node_output(batch_norm, index))
            return false;
    return graft_node_knows(batch_norm, "training_mode") && !graft_node_int(batch_norm, "training_mode");
}

bool kit_is_main_graph(const graft_graph *graph)
{
    return graph == graft_model_graph(graft_graph_model(graph));
}

bool kit_is_read_by(const graft_value *value, const char *ops)
{
    for (const graft_use *use = graft_value_first_use(value); use; use = graft_use_next(use))
        if (graft_node_is(graft_use_node(use), ops))
            return true;
    return false;
}

static int64_t count_nodes(const graft_graph *graph, int depth, int64_t most)
{
    int64_t count = depth > GRAFT_MAX_NESTING ? most + 1 : 0;
    for (const graft_node *node = graft_graph_first_node(graph); node && count <= most; node = graft_node_next(node)) {
        count += 1 + count_nodes(graft_node_function(node), depth + 1, graft_node_function(node) ? most - count : 0);
        for (int i = 0; graft_node_body(node, i) && count <= most; i++)
            count += count_nodes(graft_node_body(node, i), depth + 1, most - count);
    }
    return count;
}

int64_t kit_count_inlined_nodes(const graft_graph *function, int64_t most)
{
    return count_nodes(function, 0, most);
}

graft_outcome kit_inline_call(graft_match *match, graft_patch *patch, const graft_node *call)
{
    const graft_graph *function = graft_node_function(call);
    const graft_value **inputs = graft_match_scratch(match, graft_graph_input_count(function), sizeof(void *));
    const graft_value **results = graft_match_scratch(match, graft_graph_output_count(function), sizeof(void *));
    for (int i = 0; i < graft_graph_input_count(function); i++)
        inputs[i] = graft_node_input(call, i);
    graft_patch_inline(patch, call, function, inputs, results);
    return kit_replace_outputs(patch, call, results);
}
