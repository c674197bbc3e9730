#include "opset-change.h"
#include "changes.h"

#include <glib.h>
#include <string.h>

enum { FIRST_WITHOUT_EXPERIMENTAL_OPS = 10, MOST_INLINED_NODES = 20000 };

/* Refuses an op that ONNX does not have, if it stands in the way of leaving the opset `present`. Any other such op is a
 * runtime's own, and means the same in every opset. */
static kit_refusal check_portable(const graft_node *node, int64_t present)
{
    if (g_strv_contains(GRAFT_NAMES("ImageScaler", "Affine", "Scale"), graft_node_op(node)))
        return "ONNX has dropped the op; the pipeline `lower` replaces it";
    bool is_unknown = !graft_node_version(node) && !graft_node_function(node) && !strchr(graft_node_op(node), '.');
    bool may_be_of_onnx = present < FIRST_WITHOUT_EXPERIMENTAL_OPS || present > NEWEST_TARGET;
    return is_unknown && may_be_of_onnx ? graft_node_fault(node) : NULL;
}

static bool validate_portable(graft_match *match, const graft_model *model, int64_t present)
{
    for (const graft_graph *graph = graft_model_next_graph(model, NULL); graph;
         graph = graft_model_next_graph(model, graph))
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
            kit_refusal reason = check_portable(node, present);
            if (reason) {
                graft_fail(match, "%s cannot be converted: %s", graft_node_label(node), reason);
                return false;
            }
        }
    return true;
}

graft_outcome change_import(graft_match *match, graft_patch *patch, int64_t version)
{
    const graft_graph *graph = graft_match_graph(match);
    int64_t present = graft_graph_opset(graph, "");
    if (version != present && !validate_portable(match, graft_graph_model(graph), present))
        return GRAFT_FAILED;
    if (!graft_patch_set_opset(patch, "", version))
        return graft_decline(match, "the model needs no other opset");
    return GRAFT_REWRITTEN;
}

/* Patterns match no node with a fault, but a body may hold one for shapes with which it is never run. */
graft_outcome respell_faulty(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    if (!graft_graph_owner(graph))
        return GRAFT_DECLINED;
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
        if (!graft_node_is_outdated(node) || !graft_node_fault(node) ||
            conversion_of(node, target_opset(match)) != respell)
            continue;
        respell(match, patch, node);
        graft_patch_commit(patch);
    }
    return GRAFT_REWRITTEN;
}

/* Looks through bodies and calls. The caller has made sure that those come to an end. */
static bool holds_outdated(const graft_graph *graph)
{
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
        const graft_graph *function = graft_node_function(node);
        if (graft_node_is_outdated(node) || (function && holds_outdated(function)))
            return true;
        for (int i = 0; graft_node_body(node, i); i++)
            if (holds_outdated(graft_node_body(node, i)))
                return true;
    }
    return false;
}

/* Functions have had their turn by now. One that is left with outdated nodes goes with its last call. */
static graft_outcome convert_call(graft_match *match, graft_patch *patch, const graft_node *call)
{
    const graft_graph *function = graft_node_function(call);
    if (kit_is_within_function(graft_node_graph(call)) || graft_function_is_outlined(function))
        return graft_decline(match, "its function is converted as it stands, or not at all");
    if (kit_count_inlined_nodes(function, MOST_INLINED_NODES) > MOST_INLINED_NODES || !holds_outdated(function))
        return graft_decline(match, "its function needs no inlining, or is too large for it");
    kit_inline_call(match, patch, call);
    if (!graft_patch_commit(patch))
        return GRAFT_DECLINED;
    graft_advise(match, "the function '%s' was inlined, since only its calls can be converted",
                 graft_graph_name(function));
    if (!graft_function_call_count(function)) {
        graft_patch_remove_function(patch, function);
        graft_patch_commit(patch);
    }
    return GRAFT_REWRITTEN;
}

graft_outcome convert_node(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    if (graft_node_function(node))
        return convert_call(match, patch, node);
    if (!graft_node_is_outdated(node))
        return graft_decline(match, "its definition holds in this opset");
    if (!kit_has_readers(node))
        return graft_patch_remove_node(patch, node);
    conversion *decomposition = decomposition_of(node);
    if (decomposition && !graft_patch_has_op(patch, graft_node_op(node)))
        return decomposition(match, patch, node);
    return conversion_of(node, target_opset(match))(match, patch, node);
}
