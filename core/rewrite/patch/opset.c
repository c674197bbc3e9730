/* Changing the version at which a model imports a domain. Nodes keep the definition that they had, so the model is
 * consistent again only once the pass has replaced each that the new import does not select. */
#include "core/ir/infer/infer.h"
#include "core/ir/op/conform.h"
#include "core/ir/op/signature.h"
#include "core/rewrite/patch/patch.h"

#include <graft/build.h>
#include <string.h>

enum { MOST_LISTED_NODES = 10 };

/* A node whose op plugins define, but not at its version: none can say what it would mean in another. */
static const graft_node *undefined_node(const graft_model *model, const char *domain, int64_t version)
{
    for (const graft_graph *graph = model->main; graph; graph = graft_model_next_graph(model, graph))
        FOR_EACH_NODE(node, graph)
            if (node->misversioned && !node->details->function &&
                strcmp(domain_key(node->details->domain), domain) == 0 && graft_graph_opset(graph, domain) != version)
                return node;
    return NULL;
}

static bool set_import(graft_graph *graph, const char *domain, int64_t version)
{
    bool changed = false;
    for (guint i = 0; graph->imports && i < graph->imports->len; i++) {
        struct import *import = &g_array_index(graph->imports, struct import, i);
        if (strcmp(domain_key(import->domain), domain) == 0 && import->version != version) {
            import->version = version;
            changed = true;
        }
    }
    return changed;
}

bool graft_patch_set_opset(graft_patch *patch, const char *domain, int64_t version)
{
    graft_match *match = patch->match;
    graft_model *model = match->model;
    domain = domain_key(domain);
    const graft_node *undefined = undefined_node(model, domain, version);
    if (undefined)
        patch_mistake(patch, "%s cannot be converted: %s", graft_node_label(undefined), undefined->details->fault);
    else if (match->root || patch->nodes->len)
        patch_mistake(patch, "an opset is set in a whole-graph rule, with no node staged");
    if (!patch_is_sound(patch) || match->run->rewrites == match->run->rewrite_limit || match_ends_trial(match))
        return false;

    bool lowers = version < graft_graph_opset(model->main, domain);
    bool changed = set_import(model->main, domain, version);
    for (guint i = 0; i < model->functions->len; i++)
        changed |= set_import(model->functions->pdata[i], domain, version);
    if (!changed)
        return false;
    if (model->commits++ == 0)
        names_prepare(model);
    match->run->rewrites++;
    match->run->rewrite_limit = -1; /* there is no valid model to stop at until every node is converted */
    graft_build_property(model, GRAFT_OPSET_CHANGED, lowers ? "down" : "up");
    if (!match->refusals)
        match->refusals = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return true;
}

bool graft_match_would_rewrite(graft_match *match, const char *pass, const char *domain, int64_t version)
{
    if (match->root || match->patch.nodes->len || match_changes_opset(match)) {
        graft_blame(match, "a pass is tried in a whole-graph rule, with no node staged and the opset unchanged");
        return false;
    }
    if (!match->run->try_pass)
        return false;
    domain = domain_key(domain);
    g_autoptr(GPtrArray) roots = g_ptr_array_copy(match->model->functions, NULL, NULL);
    g_ptr_array_add(roots, match->model->main);
    g_autofree int64_t *present = g_new(int64_t, roots->len);
    for (guint i = 0; i < roots->len; i++) {
        present[i] = graft_graph_opset(roots->pdata[i], domain);
        set_import(roots->pdata[i], domain, version);
    }
    bool would_rewrite = false;
    if (!match->run->try_pass(match->run->data, pass, &would_rewrite))
        graft_fail(match, "the pipeline has no pass '%s'", pass);
    for (guint i = 0; i < roots->len; i++)
        set_import(roots->pdata[i], domain, present[i]);
    return would_rewrite;
}

bool graft_node_is_outdated(const graft_node *node)
{
    if (!node || !node->definition)
        return false;
    int64_t opset = graft_graph_opset(node->graph, node->details->domain);
    return opset < node->definition->since || opset > node->definition->until;
}

static void list_node(GString *list, const graft_match *match, const graft_node *node)
{
    const char *reason = node_refusal(node);
    reason = reason ? reason : g_hash_table_lookup(match->refusals, node);
    g_string_append_printf(list, "%s%s", list->len ? "; " : "", graft_node_label(node));
    if (node->graph->root != match->model->main)
        g_string_append_printf(list, " of the function '%s'", node->graph->root->name);
    g_string_append_printf(list, " (%s)", reason ? reason : "no rule reaches it");
}

static char *misfit_within(graft_node *node);

static char *misfit_among(const graft_graph *graph)
{
    FOR_EACH_NODE(node, graph) {
        g_autofree char *problem = node->definition ? node_conform(node).problem : NULL;
        if (node->definition && !problem)
            problem = node_conform_outputs(node);
        char *misfit = problem ? g_strdup_printf("%s of the function '%s' (%s)", graft_node_label(node),
                                                 graph->root->name, problem)
                               : misfit_within(node);
        if (misfit)
            return misfit;
    }
    return NULL;
}

static char *misfit_within(graft_node *node)
{
    char *misfit = node->details->expansion ? misfit_among(node->details->expansion) : NULL;
    for (int i = 0; !misfit && i < node->details->body_count; i++)
        misfit = misfit_among(node->details->bodies[i]);
    return misfit;
}

/* A function's nodes have types only in a call. So calls are followed again, through the converted functions. */
static char *misfit_in_calls(graft_model *model)
{
    g_autoptr(GPtrArray) calls = g_ptr_array_new();
    for (const graft_graph *graph = model->main; graph; graph = graft_model_next_graph(model, graph))
        FOR_EACH_NODE(node, graph)
            if (node->details->function) {
                node_edit(node)->expansion = NULL;
                g_ptr_array_add(calls, node);
            }
    model->expanded_nodes = 0;
    char *misfit = NULL;
    for (guint i = 0; i < calls->len; i++) {
        node_infer(calls->pdata[i], INFER_REFINE, NULL);
        misfit = misfit ? misfit : misfit_within(calls->pdata[i]);
    }
    return misfit;
}

char *outdated_nodes(const graft_match *match)
{
    const graft_model *model = match->model;
    g_autoptr(GString) list = g_string_new(NULL);
    int64_t count = 0;
    for (const graft_graph *graph = model->main; graph; graph = graft_model_next_graph(model, graph))
        FOR_EACH_NODE(node, graph)
            if (graft_node_is_outdated(node) && count++ < MOST_LISTED_NODES)
                list_node(list, match, node);
    if (count > MOST_LISTED_NODES)
        g_string_append_printf(list, "; and %" G_GINT64_FORMAT " more", count - MOST_LISTED_NODES);
    return count ? g_strdup(list->str) : misfit_in_calls(match->model);
}
