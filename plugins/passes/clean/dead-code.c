/* Removes nodes, stored values and functions that nothing uses. An op that graft does not know stays, since it may
 * have effects of its own. */
#include <graft/kit/pass.h>

/* A function may call one that stands before or after it. */
static void remove_functions(graft_patch *patch, const graft_model *model)
{
    for (bool removed = true; removed;) {
        removed = false;
        for (int i = graft_model_function_count(model); i-- > 0;)
            if (!graft_function_call_count(graft_model_function(model, i))) {
                graft_patch_remove_function(patch, graft_model_function(model, i));
                removed |= graft_patch_commit(patch);
            }
    }
}

static graft_outcome remove_unused(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    for (const graft_node *node = graft_graph_last_node(graph); node; node = graft_node_previous(node)) {
        if (kit_has_readers(node))
            continue;
        if (!graft_node_version(node) && !graft_node_function(node)) {
            graft_decline(match, "%s is unused, but graft does not know what it does", graft_node_label(node));
            continue;
        }
        graft_patch_remove_node(patch, node);
        graft_patch_commit(patch);
    }
    for (const graft_value *value = graft_graph_next_stored(graph, NULL); value;
         value = graft_graph_next_stored(graph, value))
        if (!graft_value_use_count(value) && !graft_value_is_input(value)) {
            graft_patch_remove_stored(patch, value);
            graft_patch_commit(patch);
        }
    if (kit_is_main_graph(graph))
        remove_functions(patch, graft_graph_model(graph));
    return GRAFT_REWRITTEN;
}

GRAFT_PASS_PLUGIN("dead-code", .summary = "Removes nodes, weights and functions that nothing uses",
                  .promise = GRAFT_PROMISE_EXACT, .rules = GRAFT_RULES(GRAFT_RULE(NULL, remove_unused)))
