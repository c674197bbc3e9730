/* Applying a checked patch to its graph. */
#include "core/rewrite/commit/commit.h"

#include "core/ir/infer/infer.h"
#include "core/ir/op/signature.h"

/* A checker looks an import up by the node's own spelling of the domain. An import in another spelling gives the
 * version, and else `version` does. */
static void import_as_spelled(graft_graph *graph, const char *domain, int64_t version)
{
    const char *imported;
    int64_t imported_version;
    for (int i = 0; graft_graph_import(graph, i, &imported, &imported_version); i++)
        if (g_str_equal(imported, domain))
            return;
    int64_t present = graft_graph_opset(graph, domain);
    graph_add_import(graph, domain, present ? present : version);
}

int64_t opset_to_import(const graft_graph *graph, const char *domain)
{
    const graft_model *model = graph->model;
    int64_t version = graft_graph_opset(graph, domain);
    if (!version)
        version = graft_graph_opset(model->main, domain);
    for (guint i = 0; !version && i < model->functions->len; i++)
        version = graft_graph_opset(model->functions->pdata[i], domain);
    const char *fallback = version || *domain ? NULL : graft_model_property(model, GRAFT_DEFAULT_OPSET);
    return fallback ? g_ascii_strtoll(fallback, NULL, 10) : version;
}

void import_domains(graft_graph *graph, const graft_node *node, const graft_node *source)
{
    graft_graph *main_graph = graph->model->main;
    int64_t version = graft_graph_opset(graph, node->details->domain);
    if (!version && source)
        version = graft_graph_opset(source->graph, node->details->domain);
    if (!version)
        version = opset_to_import(graph, node->details->domain);
    if (!version)
        version = node->definition ? node->definition->since : 1;
    import_as_spelled(graph, node->details->domain, version);
    if (graph->root != main_graph &&
        graph->root->state == LIVE) /* runtimes expand functions under the model's imports */
        import_as_spelled(main_graph, node->details->domain, version);
    for (int i = 0; i < node->details->body_count; i++)
        FOR_EACH_NODE(inner, node->details->bodies[i])
            import_domains(graph, inner, source);
}

static void add_constants(const struct commit *commit)
{
    graft_graph *graph = commit->patch->graph;
    if (commit->constants->len && graft_graph_opset(graph, "")) /* a format may store constants as nodes */
        import_as_spelled(graph, "", 0);
    for (guint i = 0; i < commit->constants->len; i++) {
        graft_value *constant = commit->constants->pdata[i];
        if (constant->state == STAGED)
            graph_add_stored(graph, constant);
        constant->state = LIVE;
    }
}

static void place_nodes(const struct commit *commit)
{
    graft_patch *patch = commit->patch;
    graft_node *after = commit->anchor;
    for (guint i = 0; i < commit->placed->len; i++) {
        graft_node *node = commit->placed->pdata[i];
        if (node->state == LIVE) {
            graph_extract(node);
        } else {
            import_domains(patch->graph, node, g_hash_table_lookup(patch->sources, node));
            if (node->details->function && node->details->function == patch->outlined)
                commit_function(node->details->function);
            node_link(node);
        }
        graph_insert(patch->graph, after, node);
        g_ptr_array_add(patch->match->touched, node);
        after = node;
    }
}

static bool knows_more(const graft_value *value, const graft_value *old)
{
    return graft_value_type(value) != old->type || (graft_value_known(value) && !graft_value_known(old)) ||
           (value->items && !old->items);
}

/* Of two equally good expressions for a size, the old one stays, since the readers' types are written in it. */
static void inherit(graft_value *value, struct facts facts, bool same_meaning)
{
    if (value->state != STAGED || !value->producer)
        return;
    if (same_meaning && !types_clash(value->type, facts.type)) {
        const graft_type *own = value->type;
        value->type = facts.type;
        facts.type = own;
    }
    value_learn(value, facts, INFER_REFINE);
}

/* Adds to `stale` the users that inference should see again. */
static void move_uses(graft_patch *patch, const struct replacement *replacement, bool same_meaning, GPtrArray *stale)
{
    graft_value *old = replacement->old, *value = replacement->value;
    struct facts facts = {graft_value_type(old), same_meaning ? old->items : NULL,
                          same_meaning ? graft_value_known(old) : NULL};
    inherit(value, facts, same_meaning);
    if (replacement->output)
        inherit(replacement->output, facts, same_meaning);
    bool reinfer = !same_meaning || knows_more(value, old);
    for (graft_use *use = old->first_use, *next; use; use = next) {
        next = use->next;
        bool is_output = use->node == patch->graph->sink;
        if (is_output && !replacement->output)
            continue;
        use_set(use, is_output ? replacement->output : value);
        if (graft_use_node(use))
            g_ptr_array_add(patch->match->touched, use->node);
        if (reinfer)
            g_ptr_array_add(stale, use->node);
    }
}

static void remove_node(graft_node *node, GPtrArray *released)
{
    if (node->state != LIVE || !node_is_unused(node) || node_contains_kept(node))
        return;
    graph_extract(node);
    node_unlink(node, released);
}

static void remove_function(graft_graph *function, GPtrArray *released)
{
    graft_model *model = function->model;
    if (function->state != LIVE || function->call_count)
        return;
    g_autofree char *key = function_key(function->domain, function->name, function->overload);
    g_hash_table_remove(model->functions_by_key, key);
    g_ptr_array_remove_index(model->functions, function->function_index);
    for (guint i = function->function_index; i < model->functions->len; i++)
        ((graft_graph *)model->functions->pdata[i])->function_index = i;
    graph_unlink(function, released);
}

void remove_if_unused(graft_patch *patch, GPtrArray *released)
{
    while (released->len) {
        graft_value *value = g_ptr_array_steal_index_fast(released, released->len - 1);
        if (value->state != LIVE)
            continue;
        if (value->producer)
            remove_node(value->producer, released);
        else if (!value->use_count && !value->is_input && !value->pinned)
            value_remove(value);
        /* Its last user may now match a pattern that wants the value for itself. */
        if (value->state == LIVE && value->use_count == 1 && graft_use_node(value->first_use))
            g_ptr_array_add(patch->match->touched, value->first_use->node);
    }
}

static void remove_dead(const struct commit *commit)
{
    graft_patch *patch = commit->patch;
    GPtrArray *released = commit->reads;
    released->len = 0;
    g_ptr_array_extend(released, patch->dropped_values, NULL, NULL);
    for (guint i = 0; i < patch->replacements->len; i++)
        g_ptr_array_add(released, replacement_at(patch, i)->old);
    for (guint i = 0; i < patch->dropped_nodes->len; i++)
        remove_node(patch->dropped_nodes->pdata[i], released);
    for (guint i = 0; i < patch->dropped_functions->len; i++)
        remove_function(patch->dropped_functions->pdata[i], released);
    remove_if_unused(patch, released);
}

void commit_apply_additions(struct commit *commit)
{
    add_constants(commit);
    place_nodes(commit);
    commit_name(commit);
}

void commit_apply(struct commit *commit)
{
    graft_patch *patch = commit->patch;
    graft_model *model = patch->graph->model;
    if (model->commits++ == 0)
        names_prepare(model);
    /* What was derived from the elements of a value no longer holds if a pass changes them on purpose. */
    bool same_meaning = true;
    for (guint i = 0; i < patch->replacements->len; i++) {
        const graft_value *old = replacement_at(patch, i)->old;
        same_meaning &=
            patch->match->run->promise != GRAFT_PROMISE_CHANGES_MODEL || (!old->items && !graft_value_known(old));
    }
    g_autoptr(GPtrArray) stale = g_ptr_array_new();
    /* Staged nodes are linked after the uses have moved, so those that read an old value go on doing so. */
    for (guint i = 0; i < patch->replacements->len; i++)
        move_uses(patch, replacement_at(patch, i), same_meaning, stale);
    add_constants(commit);
    place_nodes(commit);
    remove_dead(commit);
    commit_name(commit);
    for (graft_node *owner = patch->graph->owner; owner; owner = owner->graph->owner)
        node_edit(owner)->too_little_work = 0; /* its body may be cheaper now */
    infer_downstream(stale, same_meaning ? INFER_REFINE : INFER_AFRESH);
}
