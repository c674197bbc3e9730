/* Converts a model to the opset that is given, or that other passes need. opset-change.h says how. */
#include "convert.h"
#include "opset-change.h"

#include <glib.h>

enum { MOST_NAMED_NODES = 5 };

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
        if (version > highest && graft_match_target_opset(match, version) == version &&
            graft_match_would_rewrite(match, pass, "", version))
            highest = version;
    }
    return highest;
}

/* The nodes that the target runs now and would not in this version, each with the reason; or NULL. The caller frees it.
 */
static char *list_losses(graft_match *match, int64_t version)
{
    const graft_model *model = graft_graph_model(graft_match_graph(match));
    GString *list = g_string_new(NULL);
    int64_t count = 0;
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));)
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
            bool stays = !strchr(graft_node_op(node), '.') && kit_has_readers(node) &&
                         !(decomposition_of(node) && version < graft_node_version(node));
            const char *reason = stays ? graft_match_target_lacks(match, node, version) : NULL;
            if (reason && count++ < MOST_NAMED_NODES)
                g_string_append_printf(list, "%s%s, for %s", list->len ? "; " : "", reason, graft_node_label(node));
        }
    if (count > MOST_NAMED_NODES)
        g_string_append_printf(list, "; and so for %" G_GINT64_FORMAT " more", count - MOST_NAMED_NODES);
    return g_string_free(list, !count);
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
    g_autofree char *losses = version != present ? list_losses(match, version) : NULL;
    bool stays = losses && graft_config_bool(graft_match_option(match, "keep-loadable"));
    if (losses)
        graft_advise(match, "%s%s", losses,
                     stays ? ", so the opset stays; --set opset.keep-loadable=false converts it all the same" : "");
    return stays ? graft_decline(match, "%s", losses) : change_import(match, patch, version);
}

GRAFT_PASS_PLUGIN(
    "opset", .summary = "Converts the model, its bodies and its functions to another ONNX opset",
    .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_IGNORES_TIES | GRAFT_PASS_CONVERTS | GRAFT_PASS_HEEDS_TARGET,
    .configure = validate_versions,
    .options = GRAFT_OPTIONS(
        GRAFT_OPTION(.name = "version", .type = GRAFT_OPTION_INT, .summary = "The opset to convert to, from 11 to 27"),
        GRAFT_OPTION(.name = "needed-by", .type = GRAFT_OPTION_INT | GRAFT_OPTION_MAP,
                     .summary = "Without a version: passes and the opsets that they need. The model is "
                                "raised to the highest at which such a pass would rewrite it"),
        GRAFT_OPTION(.name = "downgrade", .type = GRAFT_OPTION_BOOL, .fallback = "true",
                     .summary = "Whether a model with a newer opset is converted"),
        GRAFT_OPTION(.name = "keep-loadable", .type = GRAFT_OPTION_BOOL, .fallback = "false",
                     .summary = "Whether a model stays as it is if the target would then lack one of its nodes")),
    .rules = GRAFT_RULES(GRAFT_RULE(NULL, set_import), GRAFT_RULE(NULL, respell_faulty),
                         GRAFT_RULE("*(...)", convert_node)),
    .run_before = GRAFT_NAMES("require-ops"), .run_after = GRAFT_NAMES("legacy-mul", "image-scaler"))
