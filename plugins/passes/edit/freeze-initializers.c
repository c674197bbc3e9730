/* An input with a default, which callers may override, becomes a constant that other passes can fold. */
#include "plugins/passes/common/names.h"

static graft_outcome freeze(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    if (!kit_is_main_graph(graph))
        return GRAFT_DECLINED;
    g_autoptr(GHashTable) index = index_ports(graph, graft_graph_input);
    g_autoptr(GHashTable) spared = g_hash_table_new(NULL, NULL);
    const graft_config *kept = graft_match_option(match, "keep");
    for (int i = 0; i < graft_config_count(kept); i++) {
        const graft_value *input = find_value(match, index, "input", text_of_item(kept, i));
        if (!input)
            return GRAFT_FAILED;
        g_hash_table_add(spared, (void *)input);
    }
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    for (int i = 0; i < graft_graph_input_count(graph); i++) {
        const graft_value *input = graft_graph_input(graph, i);
        if (!graft_value_stored(input) || g_hash_table_contains(spared, input))
            g_ptr_array_add(inputs, (void *)input);
    }
    if ((int)inputs->len == graft_graph_input_count(graph))
        return graft_decline(match, "there is no default to freeze");
    graft_patch_set_inputs(patch, (const graft_value *const *)inputs->pdata, (int)inputs->len);
    return GRAFT_REWRITTEN;
}

GRAFT_PASS_PLUGIN("freeze-initializers", .summary = "Makes constants of the inputs that have defaults",
                  .promise = GRAFT_PROMISE_CHANGES_MODEL, .flags = GRAFT_PASS_ONCE | GRAFT_PASS_JOINS_FIRST,
                  .rules = GRAFT_RULES(GRAFT_RULE(NULL, freeze)),
                  .options = GRAFT_OPTIONS(GRAFT_OPTION(.name = "keep", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_LIST,
                                                        .summary = "Inputs that callers may still override")))
