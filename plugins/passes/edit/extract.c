/* Cuts a model at named tensors of its main graph. What the outputs do not need goes, the model's own inputs included;
 * those that they still need when the run ends stay, after the named ones. */
#include "plugins/passes/common/names.h"

static bool find_all(graft_match *match, GHashTable *index, const char *option, GPtrArray *values)
{
    const graft_config *names = graft_match_option(match, option);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < graft_config_count(names); i++) {
        const char *name = text_of_item(names, i);
        const graft_value *value = find_value(match, index, "tensor", name);
        const graft_node *owner = value ? graft_graph_owner(graft_value_graph(value)) : NULL;
        if (owner)
            graft_fail(match, "cannot cut at '%s', which is inside %s", name, graft_node_label(owner));
        else if (value && !g_hash_table_add(seen, (void *)value))
            graft_fail(match, "'%s' is named twice among the %s", name, option);
        else if (value)
            g_ptr_array_add(values, (void *)value);
        if ((int)values->len <= i)
            return false;
    }
    return true;
}

/* A node that was dead from the start would hold on to inputs and weights. */
static void remove_unused(graft_patch *patch, const graft_graph *graph)
{
    for (const graft_node *node = graft_graph_last_node(graph); node; node = graft_node_previous(node))
        if (!kit_has_readers(node) && !graft_node_is_kept(node)) {
            graft_patch_remove_node(patch, node);
            graft_patch_commit(patch);
        }
}

/* The first `named` inputs are the user's, and stay. */
static graft_outcome drop_unused_inputs(graft_match *match, graft_patch *patch, int named)
{
    const graft_graph *graph = graft_match_graph(match);
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    for (int i = 0; i < graft_graph_input_count(graph); i++) {
        const graft_value *input = graft_graph_input(graph, i);
        if (graft_value_use_count(input))
            g_ptr_array_add(inputs, (void *)input);
        else if (i < named)
            return graft_fail(match, "no output depends on the input '%s'", graft_value_name(input));
    }
    if ((int)inputs->len < graft_graph_input_count(graph))
        graft_patch_set_inputs(patch, (const graft_value *const *)inputs->pdata, (int)inputs->len);
    return GRAFT_REWRITTEN;
}

static graft_outcome extract(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    if (!kit_is_main_graph(graph))
        return GRAFT_DECLINED;
    g_autoptr(GHashTable) index = index_values(graph);
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_autoptr(GPtrArray) outputs = g_ptr_array_new();
    if (!find_all(match, index, "inputs", inputs) || !find_all(match, index, "outputs", outputs))
        return GRAFT_FAILED;

    int named = (int)inputs->len;
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < named; i++)
        g_hash_table_add(listed, inputs->pdata[i]);
    for (int i = 0; i < graft_graph_input_count(graph); i++) {
        const graft_value *input = graft_graph_input(graph, i);
        if (g_hash_table_contains(listed, input))
            continue;
        g_ptr_array_add(inputs, (void *)input);
        graft_patch_drop_if_unused(patch, input);
    }
    graft_patch_set_inputs(patch, (const graft_value *const *)inputs->pdata, (int)inputs->len);
    if (outputs->len)
        graft_patch_set_outputs(patch, (const graft_value *const *)outputs->pdata, (int)outputs->len);
    if (!graft_patch_commit(patch))
        return GRAFT_DECLINED;
    remove_unused(patch, graph);
    return drop_unused_inputs(match, patch, named);
}

static bool configure(const graft_config *options, graft_promise *promise, graft_error **error)
{
    (void)promise;
    return graft_config_count(graft_config_get(options, "inputs")) ||
           graft_config_count(graft_config_get(options, "outputs")) ||
           graft_config_fail(options, 0, error, "extract needs the option 'inputs' or 'outputs'");
}

static const graft_option *const options[] = {
    GRAFT_OPTION(.name = "inputs", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_LIST,
                 .summary = "Tensors that become inputs; the model's own stay if they are still needed"),
    GRAFT_OPTION(.name = "outputs", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_LIST,
                 .summary = "All the outputs, in order; without it they stay"),
    NULL,
};

GRAFT_PASS_PLUGIN("extract", .summary = "Cuts the model at named tensors", .promise = GRAFT_PROMISE_CHANGES_MODEL,
                  .flags = GRAFT_PASS_ONCE | GRAFT_PASS_JOINS_FIRST | GRAFT_PASS_EDITS_INTERFACE, .options = options,
                  .configure = configure, .rules = GRAFT_RULES(GRAFT_RULE(NULL, extract)))
