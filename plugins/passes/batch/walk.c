/* Rewriting the nodes of the main graph one by one. */
#include "batching.h"

#include <inttypes.h>

static bool reads_batch(const struct batching *batching, const graft_node *node)
{
    for (int i = 0; i < graft_node_input_count(node); i++)
        if (placement_of(batching, graft_node_input(node, i)))
            return true;
    const graft_graph *body;
    for (int i = 0; (body = graft_node_body(node, i)); i++) {
        for (const graft_node *inner = graft_graph_first_node(body); inner; inner = graft_node_next(inner))
            if (reads_batch(batching, inner))
                return true;
        for (int k = 0; k < graft_graph_output_count(body); k++)
            if (placement_of(batching, graft_graph_output(body, k)))
                return true;
    }
    return false;
}

static bool draws_numbers(const graft_node *node)
{
    const graft_graph *body;
    for (int i = 0; (body = graft_node_body(node, i)); i++)
        for (const graft_node *inner = graft_graph_first_node(body); inner; inner = graft_node_next(inner))
            if (draws_numbers(inner))
                return true;
    return graft_node_has_trait(node, GRAFT_OP_RANDOM) || (graft_node_is(node, "Dropout") && !graft_node_is_pure(node));
}

static kit_refusal stage_node(struct batching *batching, const graft_node *node)
{
    if (draws_numbers(node))
        return "draws random numbers, so a batch would not equal its runs";
    if (!reads_batch(batching, node))
        return NULL;
    if (graft_node_is_kept(node))
        return "has the keep mark";
    if (graft_node_body(node, 0))
        return "has a body, into which graft cannot follow a batch";
    if (graft_node_fault(node) || graft_node_function(node))
        return "is an op through which graft cannot follow a batch";
    return batch_node(batching, node);
}

static bool rewrite_node(struct batching *batching, const graft_node *node)
{
    batching->node = node;
    batching->replaces = false;
    kit_refusal reason = stage_node(batching, node);
    const char *cause;
    bool is_sound = graft_patch_outlook(batching->patch, &cause) == GRAFT_REWRITTEN;
    if (reason && is_sound) {
        g_autofree char *hint = g_strdup_printf(
            ". The batch was taken to be the %" PRId64
            " on axis %d of '%s': the option `inputs` names another, and graft can follow a batch of 1 further",
            batching->size, placement_of(batching, batching->input)->axis, graft_value_name(batching->input));
        graft_fail(batching->match, "the batch cannot be opened: %s %s%s", graft_node_label(node), reason,
                   batching->size > 1 ? hint : "");
        return false;
    }
    if (is_sound && !batching->replaces) {
        graft_patch_enter(batching->patch, graft_node_graph(node)); /* drops the drafts that were not needed */
        return true;
    }
    g_autofree char *task = g_strdup_printf(
        "the nodes that would batch %s cannot be added, as may happen in an old opset", graft_node_label(node));
    return graft_patch_insist(batching->patch, task);
}

bool rewrite_nodes(struct batching *batching)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    const graft_graph *graph = graft_match_graph(batching->match);
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        g_ptr_array_add(nodes, (void *)node);
    for (guint i = 0; i < nodes->len; i++)
        if (!graft_node_is_removed(nodes->pdata[i]) && !rewrite_node(batching, nodes->pdata[i]))
            return false;
    return true;
}
