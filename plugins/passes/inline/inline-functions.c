/* A call of one of the model's own functions becomes the function's nodes, so that other passes can see through it.
 * Each op must mean the same under the model's imports as under the function's. dead-code removes the function. */
#include <graft/kit/pass.h>

#include <string.h>

/* In a format without functions, a call could not be written. */
static bool keeps_outlined(graft_match *match, const graft_node *call)
{
    const graft_format *format = graft_match_format(match);
    bool is_writable = !format || !format->veto_node || !format->veto_node(call);
    return is_writable && graft_config_bool(graft_match_option(match, "keep-outlined"));
}

static graft_outcome consider_call(graft_match *match, graft_patch *patch, const graft_node *call)
{
    const graft_graph *function = graft_node_function(call);
    const graft_config *kept = graft_match_option(match, "keep-domains");
    for (int i = 0; i < graft_config_count(kept); i++)
        if (strcmp(graft_config_text(graft_config_item(kept, i)), graft_function_domain(function)) == 0)
            return graft_decline(match, "%s is in a domain to keep", graft_node_label(call));
    if (graft_function_is_outlined(function) && keeps_outlined(match, call))
        return graft_decline(match, "a pass has made %s on purpose", graft_node_label(call));
    if (graft_node_fault(call))
        return graft_decline(match, "%s: %s", graft_node_label(call), graft_node_fault(call));
    int64_t most = graft_config_int(graft_match_option(match, "max-nodes"));
    if (kit_count_inlined_nodes(function, most) > most)
        return graft_decline(match, "%s stands for more than max-nodes nodes", graft_node_label(call));
    return kit_inline_call(match, patch, call);
}

/* The nodes that come in stand after the call, so the walk meets their own calls too. */
static graft_outcome inline_all(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    if (!graft_model_function_count(graft_graph_model(graph)) || kit_is_within_function(graph))
        return GRAFT_DECLINED;
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        if (graft_node_function(node) && consider_call(match, patch, node) == GRAFT_REWRITTEN)
            graft_patch_commit(patch);
    return GRAFT_REWRITTEN;
}

GRAFT_PASS_PLUGIN("inline-functions", .summary = "Replaces calls of the model's own functions by their nodes",
                  .promise = GRAFT_PROMISE_EXACT, .rules = GRAFT_RULES(GRAFT_RULE(NULL, inline_all)),
                  .run_before = GRAFT_NAMES("dead-code"),
                  .options = GRAFT_OPTIONS(
                      GRAFT_OPTION(.name = "keep-domains", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_LIST,
                                   .summary = "Domains whose functions stay, because a runtime knows them by name"),
                      GRAFT_OPTION(.name = "keep-outlined", .type = GRAFT_OPTION_BOOL, .fallback = "true",
                                   .summary = "Whether the functions that a rule's as_function has made stay"),
                      GRAFT_OPTION(.name = "max-nodes", .type = GRAFT_OPTION_INT, .fallback = "20000",
                                   .summary = "The most nodes that one call may become")))
