/* The part of graft info that counts parameters and names the ops that graft does not fully know. */
#include "cli/cli.h"

#include <graft/op.h>

/* Keeps the first reason for each op. */
static void add_reason(json_t *reasons, const graft_node *node, const char *reason)
{
    g_autofree char *op = g_utf8_make_valid(graft_node_op(node), -1);
    if (!json_object_get(reasons, op))
        json_object_set_new(reasons, op, json_text(reason));
}

static void add_gaps(json_t *not_inferred, json_t *not_evaluated, const graft_node *node)
{
    if (graft_node_fault(node))
        add_reason(not_inferred, node, graft_node_fault(node));
    if (graft_node_has_trait(node, GRAFT_OP_RANDOM))
        add_reason(not_evaluated, node, "it is random");
    else if (graft_node_version(node) > 0 && !graft_node_function(node) &&
             !graft_node_has_trait(node, GRAFT_OP_HAS_KERNEL) && !graft_node_has_trait(node, GRAFT_OP_CONSTANT))
        add_reason(not_evaluated, node, "it has no kernel");
}

json_t *describe_inference(const graft_model *model)
{
    json_t *not_inferred = json_object(), *not_evaluated = json_object();
    int64_t parameters = 0;
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));) {
        for (const graft_value *stored = NULL; (stored = graft_graph_next_stored(graph, stored));)
            parameters += graft_tensor_count(graft_value_stored(stored));
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
            if (graft_node_has_trait(node, GRAFT_OP_CONSTANT))
                parameters += graft_tensor_count(graft_value_constant(graft_node_output(node, 0)));
            add_gaps(not_inferred, not_evaluated, node);
        }
    }
    return json_pack("{sI so so}", "parameters", (json_int_t)parameters, "cannot_infer", not_inferred,
                     "cannot_evaluate", not_evaluated);
}
