/* Moves a model to another version of ONNX's operator set. A node whose definition differs there is copied, which
 * respells it and refuses what that version cannot say. changes.c has the ops whose meaning changed too, and an op that
 * the version lacks is decomposed. The runtime fails the model if any node is left. */
#include "changes.h"

#include <glib.h>

/* Below 11 most ops lose their negative axes and indices. Past 27, changes.c does not know what changed. */
enum { OLDEST_TARGET = 11, NEWEST_TARGET = 27 };

static bool check_version(const graft_config *options, graft_promise *promise, graft_error **error)
{
    (void)promise;
    const graft_config *version = graft_config_get(options, "version");
    if (graft_config_int(version) >= OLDEST_TARGET && graft_config_int(version) <= NEWEST_TARGET)
        return true;
    return graft_config_fail(version ? version : options, 0, error, "opset needs a version from %d to %d",
                             OLDEST_TARGET, NEWEST_TARGET);
}

/* graft understands these in every opset, but ONNX has had none of them since 10. */
static const graft_node *dropped_node(const graft_model *model)
{
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));)
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
            if (g_strv_contains(GRAFT_NAMES("ImageScaler", "Affine", "Scale"), graft_node_op(node)))
                return node;
    return NULL;
}

static graft_outcome set_import(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    if (!is_main_graph(graph))
        return GRAFT_DECLINED;
    int64_t version = graft_config_int(graft_match_option(match, "version"));
    int64_t present = graft_graph_opset(graph, "");
    if (!graft_config_bool(graft_match_option(match, "downgrade")) && present > version)
        version = present;
    const graft_node *dropped = version == present ? NULL : dropped_node(graft_graph_model(graph));
    if (dropped)
        return graft_fail(match, "%s cannot be converted: ONNX has dropped the op; the pipeline `lower` replaces it",
                          graft_node_label(dropped));
    if (!graft_patch_set_opset(patch, "", version))
        return graft_decline(match, "the model needs no other opset");
    return GRAFT_REWRITTEN;
}

static graft_outcome convert_node(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    if (!graft_node_is_outdated(node))
        return graft_decline(match, "its definition holds in this opset");
    if (!has_readers(node))
        return graft_patch_remove_node(patch, node);
    conversion *decomposition = decomposition_of(graft_node_op(node));
    if (decomposition && !graft_patch_has_op(patch, graft_node_op(node)))
        return decomposition(match, patch, node);
    return conversion_of(node, graft_graph_opset(graft_match_graph(match), ""))(match, patch, node);
}

GRAFT_PASS_PLUGIN("opset", .summary = "Converts the model, its bodies and its functions to another ONNX opset",
                  .promise = GRAFT_PROMISE_ROUNDING, .configure = check_version,
                  .options = GRAFT_OPTIONS(GRAFT_OPTION(.name = "version", .type = GRAFT_OPTION_INT,
                                                        .summary = "The opset to convert to, from 11 to 27"),
                                           GRAFT_OPTION(.name = "downgrade", .type = GRAFT_OPTION_BOOL,
                                                        .fallback = "true",
                                                        .summary = "Whether a model with a newer opset is converted")),
                  .rules = GRAFT_RULES(GRAFT_RULE(NULL, set_import), GRAFT_RULE("*(...)", convert_node)),
                  .run_before = GRAFT_NAMES("require-ops"), .run_after = GRAFT_NAMES("legacy-mul", "image-scaler"))
