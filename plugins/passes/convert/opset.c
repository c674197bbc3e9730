/* Moves a model to another version of ONNX's operator set. A node whose definition differs there is copied, which
 * respells it and refuses what that version cannot say. changes.c has the ops whose meaning changed too, and an op that
 * the version lacks is decomposed. A function that cannot be converted as it stands is inlined, since its calls know
 * types, ranks and parameters. The runtime fails the model if any node is left. */
#include "changes.h"

#include <glib.h>
#include <string.h>

/* Below 11 most ops lose their negative axes and indices. Past 27, changes.c does not know what changed. */
enum { OLDEST_TARGET = 11, NEWEST_TARGET = 27 };
enum { FIRST_WITHOUT_EXPERIMENTAL_OPS = 10, MOST_INLINED_NODES = 20000 };

static bool validate_version(const graft_config *version, const graft_config *options, graft_error **error)
{
    if (graft_config_int(version) >= OLDEST_TARGET && graft_config_int(version) <= NEWEST_TARGET)
        return true;
    return graft_config_fail(version ? version : options, 0, error, "opset needs a version from %d to %d",
                             OLDEST_TARGET, NEWEST_TARGET);
}

static bool validate_versions(const graft_config *options, graft_promise *promise, graft_error **error)
{
    (void)promise;
    const graft_config *version = graft_config_get(options, "version"), *needs = graft_config_get(options, "needed-by");
    for (int i = 0; i < graft_config_count(needs); i++)
        if (!validate_version(graft_config_item(needs, i), options, error))
            return false;
    return (needs && !version) || validate_version(version, options, error);
}

/* The one that is given, or else the highest at which one of the passes would rewrite. */
static int64_t wanted_version(graft_match *match, int64_t present)
{
    const graft_config *given = graft_match_option(match, "version"), *needs = graft_match_option(match, "needed-by");
    if (given)
        return graft_config_int(given);
    int64_t highest = present;
    for (int i = 0; i < graft_config_count(needs); i++) {
        int64_t version = graft_config_int(graft_config_item(needs, i));
        const char *pass = graft_config_text(graft_config_key(needs, i));
        if (version > highest && graft_match_would_rewrite(match, pass, "", version))
            highest = version;
    }
    return highest;
}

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

/* A node for which ONNX Runtime has a kernel in the opset `present`, but none in `version`; or NULL. */
static const graft_node *find_losing_kernel(const graft_model *model, int64_t present, int64_t version)
{
    enum { LAST_WITH_KERNELS = 21 };
    if (present > LAST_WITH_KERNELS || version <= LAST_WITH_KERNELS)
        return NULL;
    for (const graft_graph *graph = graft_model_next_graph(model, NULL); graph;
         graph = graft_model_next_graph(model, graph))
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
            if (kit_has_readers(node) &&
                graft_node_is(node, "GlobalLpPool|MaxRoiPool|Multinomial|RandomNormal|"
                                    "RandomNormalLike|RandomUniform|RandomUniformLike|RoiAlign"))
                return node;
    return NULL;
}

static graft_outcome set_import(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    if (!kit_is_main_graph(graph))
        return GRAFT_DECLINED;
    int64_t present = graft_graph_opset(graph, "");
    int64_t version = wanted_version(match, present);
    if (!graft_config_bool(graft_match_option(match, "downgrade")) && present > version)
        version = present;
    const graft_node *unsupported = find_losing_kernel(graft_graph_model(graph), present, version);
    bool stays = unsupported && graft_config_bool(graft_match_option(match, "keep-loadable"));
    if (unsupported)
        graft_advise(match, "ONNX Runtime cannot run %s in opset %d%s", graft_node_label(unsupported), (int)version,
                     stays ? ", so the opset stays; --set opset.keep-loadable=false converts it all the same" : "");
    if (stays)
        return graft_decline(match, "ONNX Runtime would lack a kernel for %s", graft_node_label(unsupported));
    if (version != present && !validate_portable(match, graft_graph_model(graph), present))
        return GRAFT_FAILED;
    if (!graft_patch_set_opset(patch, "", version))
        return graft_decline(match, "the model needs no other opset");
    return GRAFT_REWRITTEN;
}

/* Patterns match no node with a fault, but a body may hold one for shapes with which it is never run. */
static graft_outcome respell_faulty(graft_match *match, graft_patch *patch)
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

static graft_outcome convert_node(graft_match *match, graft_patch *patch)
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

GRAFT_PASS_PLUGIN("opset", .summary = "Converts the model, its bodies and its functions to another ONNX opset",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_IGNORES_TIES | GRAFT_PASS_CONVERTS,
                  .configure = validate_versions,
                  .options = GRAFT_OPTIONS(
                      GRAFT_OPTION(.name = "version", .type = GRAFT_OPTION_INT,
                                   .summary = "The opset to convert to, from 11 to 27"),
                      GRAFT_OPTION(.name = "needed-by", .type = GRAFT_OPTION_INT | GRAFT_OPTION_MAP,
                                   .summary = "Without a version: passes and the opsets that they need. The model is "
                                              "raised to the highest at which such a pass would rewrite it"),
                      GRAFT_OPTION(.name = "downgrade", .type = GRAFT_OPTION_BOOL, .fallback = "true",
                                   .summary = "Whether a model with a newer opset is converted"),
                      GRAFT_OPTION(.name = "keep-loadable", .type = GRAFT_OPTION_BOOL, .fallback = "false",
                                   .summary = "Whether a model stays as it is if ONNX Runtime would lack a kernel")),
                  .rules = GRAFT_RULES(GRAFT_RULE(NULL, set_import), GRAFT_RULE(NULL, respell_faulty),
                                       GRAFT_RULE("*(...)", convert_node)),
                  .run_before = GRAFT_NAMES("require-ops"), .run_after = GRAFT_NAMES("legacy-mul", "image-scaler"))
