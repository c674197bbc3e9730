/* The commit's own checks, which keep the graph valid. They also plan where the new nodes go. */
#include "core/ir/infer/infer.h"
#include "core/ir/op/table.h"
#include "core/rewrite/commit/commit.h"

/* A constant up to this size is stored again, where a graph output needs it under a second name. */
enum { MOST_REPEATED_BYTES = 1024 };

static void check_replacement(graft_patch *patch, struct replacement *replacement)
{
    graft_value *old = replacement->old;
    for (guint hops = 0; replacement->value->successor && patch_is_sound(patch); hops++) {
        replacement->value = replacement->value->successor;
        if (hops > patch->replacements->len)
            patch_mistake(patch, "the replacements of '%s' form a cycle", old->name);
    }
    old->successor = replacement->value;
    const graft_type *was = graft_value_type(old), *is = graft_value_type(replacement->value);
    if (types_clash(was, is))
        patch_mistake(patch, "'%s' is %s, but its replacement is %s", old->name, graft_type_text(was),
                      graft_type_text(is));
    else if (graft_node_is_kept(old->producer))
        patch_refuse(patch, "%s has the keep mark", graft_node_label(old->producer));
    else if (old->pinned)
        patch_refuse(patch, "the model refers to '%s' by name", old->name);
    else if (old->is_input && old->output_uses)
        patch_refuse(patch, "'%s' is both an input and an output", old->name);
}

static bool forwards(const graft_node *node, const graft_value *value)
{
    return graft_node_has_trait(node, GRAFT_OP_FORWARDS) && graft_node_input(node, 0) == value;
}

static bool can_take_name(const graft_patch *patch, const graft_value *value)
{
    if (value->inherits || value->pinned)
        return false;
    return value->state == STAGED || (value->producer && value->graph == patch->graph && !value->output_uses);
}

/* A graph output keeps its name, so the replacement must take it, or be forwarded under it. */
static void plan_output(graft_patch *patch, struct replacement *replacement)
{
    graft_value *old = replacement->old, *value = replacement->value;
    const graft_tensor *constant = graft_value_constant(value);
    const char *forwarder = op_table_forwarder(patch->graph->model->ops);
    if (constant && value->state == LIVE && graft_value_constant(old))
        return;
    if (can_take_name(patch, value) && (value->state == STAGED || !has_name_of_port(old)))
        replacement->output = value;
    else if (constant && graft_tensor_bytes(constant) <= MOST_REPEATED_BYTES)
        replacement->output = (graft_value *)graft_patch_constant(patch, constant);
    else if (!forwarder)
        patch_refuse(patch, "no op is known that could forward a value to the output '%s'", old->name);
    else if (!forwards(old->producer, value))
        replacement->output =
            (graft_value *)graft_draft_output(graft_patch_node(patch, forwarder, &(const graft_value *){value}, 1), 0);
    if (replacement->output)
        replacement->output->inherits = true;
}

/* Leaves only the replacements that move a use. A node whose unused results were all that was replaced just goes. */
static void drop_idle_replacements(graft_patch *patch)
{
    guint kept = 0;
    for (guint i = 0; i < patch->replacements->len; i++) {
        struct replacement replacement = *replacement_at(patch, i);
        graft_value *old = replacement.old;
        if (old->use_count > old->output_uses || replacement.output) {
            *replacement_at(patch, kept++) = replacement;
            continue;
        }
        old->successor = NULL;
        if (old->producer && node_is_unused(old->producer))
            g_ptr_array_add(patch->dropped_nodes, old->producer);
    }
    patch->replacements->len = kept;
}

static void check_root(graft_patch *patch)
{
    const graft_node *root = patch->match->root;
    for (int i = 1; patch->replaces_root && root && i < root->output_count; i++)
        if (root->outputs[i] && root->outputs[i]->use_count && !root->outputs[i]->successor)
            patch_refuse(patch, "its output %d is used too", i);
}

static void check_removals(graft_patch *patch)
{
    for (guint i = 0; i < patch->dropped_nodes->len; i++)
        if (!node_is_unused(patch->dropped_nodes->pdata[i]))
            patch_refuse(patch, "%s is still used", graft_node_label(patch->dropped_nodes->pdata[i]));
    for (guint i = 0; i < patch->dropped_values->len; i++) {
        const graft_value *value = patch->dropped_values->pdata[i];
        if (value->use_count || value->pinned || value->is_input)
            patch_refuse(patch, "'%s' is still used", value->name);
    }
    for (guint i = 0; i < patch->dropped_functions->len; i++) {
        const graft_graph *function = patch->dropped_functions->pdata[i];
        if (function->call_count)
            patch_refuse(patch, "the function '%s' is still called", function->name);
        FOR_EACH_NODE(node, function)
            if (node_contains_kept(node))
                patch_refuse(patch, "the function '%s' holds a node with the keep mark", function->name);
    }
}

static void need_value(struct commit *commit, graft_value *value, GPtrArray *needed)
{
    graft_node *producer = value->producer;
    if (!patch_readable(commit->patch, value, "a value that the patch reads"))
        return;
    if (!producer && value->state == STAGED)
        g_ptr_array_add(commit->constants, value);
    else if (producer && producer->graph == commit->patch->graph &&
             (producer->state == STAGED || !commit->anchor || producer->order > commit->anchor->order))
        g_ptr_array_add(needed, producer);
}

static void need_reads(graft_node *node, GPtrArray *needed, void *data)
{
    struct commit *commit = data;
    commit->reads->len = 0;
    node_reads(node, commit->reads);
    for (guint i = 0; i < commit->reads->len; i++) {
        graft_value *value = commit->reads->pdata[i];
        need_value(commit, node->state == LIVE && value->successor ? value->successor : value, needed);
    }
}

static void plan_order(struct commit *commit)
{
    graft_patch *patch = commit->patch;
    for (guint i = 0; i < patch->replacements->len; i++) {
        graft_node *producer = replacement_at(patch, i)->old->producer;
        if (i == 0 || !producer || (commit->anchor && producer->order < commit->anchor->order))
            commit->anchor = producer;
    }
    g_autoptr(GPtrArray) starts = g_ptr_array_new();
    for (guint i = 0; i < patch->replacements->len; i++) {
        const struct replacement *replacement = replacement_at(patch, i);
        if (replacement->old->use_count > replacement->old->output_uses)
            need_value(commit, replacement->value, starts);
        if (replacement->output)
            need_value(commit, replacement->output, starts);
    }
    const graft_node *cyclic = sort_nodes(patch->graph->model, starts, need_reads, commit, commit->placed);
    if (cyclic)
        patch_mistake(patch, "the patch would make a cycle through %s", graft_node_label(cyclic));
}

/* A pass may have looked past a kept node without matching it. */
static void check_kept_nodes(const struct commit *commit)
{
    g_autoptr(GPtrArray) dying = commit_dying_nodes(commit);
    for (guint i = 0; i < dying->len; i++)
        if (node_contains_kept(dying->pdata[i]))
            patch_refuse(commit->patch, "%s has the keep mark, or holds a node that has",
                         graft_node_label(dying->pdata[i]));
}

void commit_check_additions(struct commit *commit, const GPtrArray *values)
{
    g_autoptr(GPtrArray) starts = g_ptr_array_new();
    commit->anchor = commit->patch->graph->last;
    for (guint i = 0; i < values->len; i++)
        need_value(commit, values->pdata[i], starts);
    sort_nodes(commit->patch->graph->model, starts, need_reads, commit, commit->placed);
}

void commit_check(struct commit *commit)
{
    graft_patch *patch = commit->patch;
    const graft_model *model = patch->graph->model;
    check_root(patch);
    for (guint i = 0; i < patch->replacements->len && patch_is_sound(patch); i++)
        check_replacement(patch, replacement_at(patch, i));
    for (guint i = 0; i < patch->replacements->len && patch_is_sound(patch); i++)
        if (replacement_at(patch, i)->old->output_uses)
            plan_output(patch, replacement_at(patch, i));
    drop_idle_replacements(patch);
    if (!patch_has_edits(patch))
        patch_refuse(patch, "the patch changes nothing");
    check_removals(patch);
    if (patch_is_sound(patch))
        plan_order(commit);
    if (patch_is_sound(patch))
        commit_check_ports(commit);
    if (patch_is_sound(patch) && model->has_kept_nodes)
        check_kept_nodes(commit);
    commit_check_ties(commit);
}
