/* Puts the named inputs and outputs first, in that order. The others follow as they were. */
#include "plugins/passes/common/names.h"

/* Fills `ports`, and returns whether that is a new order. */
static bool sort_ports(graft_match *match, port_getter *port, const char *what, const char *option, GPtrArray *ports)
{
    const graft_graph *graph = graft_match_graph(match);
    const graft_config *names = graft_match_option(match, option);
    g_autoptr(GHashTable) index = index_ports(graph, port);
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < graft_config_count(names); i++) {
        const graft_value *value = find_value(match, index, what, text_of_item(names, i));
        if (value && !g_hash_table_add(named, (void *)value))
            graft_fail(match, "'%s' is named twice among the %s", text_of_item(names, i), option);
        g_ptr_array_add(ports, (void *)value);
    }
    for (int i = 0; port(graph, i); i++)
        if (!g_hash_table_remove(named, port(graph, i))) /* an output may be listed again */
            g_ptr_array_add(ports, (void *)port(graph, i));
    for (guint i = 0; i < ports->len; i++)
        if (ports->pdata[i] != port(graph, (int)i))
            return true;
    return false;
}

static graft_outcome reorder(graft_match *match, graft_patch *patch)
{
    if (!kit_is_main_graph(graft_match_graph(match)))
        return GRAFT_DECLINED;
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_autoptr(GPtrArray) outputs = g_ptr_array_new();
    bool moves = sort_ports(match, graft_graph_input, "input", "inputs", inputs);
    moves |= sort_ports(match, graft_graph_output, "output", "outputs", outputs);
    if (!moves)
        return graft_decline(match, "the inputs and outputs are in this order already");
    graft_patch_set_inputs(patch, (const graft_value *const *)inputs->pdata, (int)inputs->len);
    graft_patch_set_outputs(patch, (const graft_value *const *)outputs->pdata, (int)outputs->len);
    return GRAFT_REWRITTEN;
}

static bool configure(const graft_config *options, graft_promise *promise, graft_error **error)
{
    (void)promise;
    return graft_config_count(graft_config_get(options, "inputs")) ||
           graft_config_count(graft_config_get(options, "outputs")) ||
           graft_config_fail(options, 0, error, "reorder needs the option 'inputs' or 'outputs'");
}

static const graft_option *const options[] = {
    GRAFT_OPTION(.name = "inputs", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_LIST,
                 .summary = "The inputs that come first, in order"),
    GRAFT_OPTION(.name = "outputs", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_LIST,
                 .summary = "The outputs that come first, in order"),
    NULL,
};

GRAFT_PASS_PLUGIN("reorder", .summary = "Changes the order of inputs and outputs",
                  .promise = GRAFT_PROMISE_CHANGES_MODEL,
                  .flags = GRAFT_PASS_ONCE | GRAFT_PASS_JOINS_FIRST | GRAFT_PASS_EDITS_INTERFACE, .options = options,
                  .configure = configure, .rules = GRAFT_RULES(GRAFT_RULE(NULL, reorder)))
