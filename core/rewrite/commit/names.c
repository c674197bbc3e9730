/* Names and origins after a commit: what is new inherits from what it replaces, and the rest gets fresh names. */
#include "core/rewrite/commit/commit.h"

static void inherit_value(graft_value *value, graft_value *old)
{
    value->name = old->name;
    value_take_aliases(value, old);
    value_declare(value, old->details->declared);
    value_set_origin(value, old->details->origin);
    value->original = false;
    value->inherits = true;
    if (old->state == LIVE) {
        old->name = name_new(old->graph->model, old->name);
        old->original = false;
    }
}

/* A removed node gives its name once, to the first that asks. */
static bool inherit_node(graft_node *node, graft_node *old, GHashTable *settled)
{
    if (!old || old->state != REMOVED || old->graph != node->graph || g_hash_table_contains(settled, node) ||
        !g_hash_table_add(settled, old))
        return false;
    node->name = old->name;
    node->origin = old->origin;
    return g_hash_table_add(settled, node);
}

static void name_value(graft_value *value, const char *fallback)
{
    if (value && !value->inherits && !value->keeps_name && !value_is_named_port(value))
        value->name = name_new(value->graph->model, *value->name ? value->name : fallback);
    if (value)
        value->inherits = false;
}

static void name_contents(graft_node *node)
{
    for (int i = 0; i < node->output_count; i++)
        name_value(node->outputs[i], node->details->type);
    for (int i = 0; i < node->details->body_count; i++) {
        const graft_graph *body = node->details->bodies[i];
        for (guint k = 0; k < body->inputs->len; k++)
            name_value(body->inputs->pdata[k], "input");
        for (graft_value *value = body->first_stored; value; value = value->details->next_stored)
            if (!value->is_input)
                name_value(value, "const");
        FOR_EACH_NODE(inner, body)
            name_contents(inner);
    }
}

static bool is_new(const graft_patch *patch, const graft_value *value)
{
    return value->id >= patch->first_value_id;
}

void commit_name(const struct commit *commit)
{
    graft_patch *patch = commit->patch;
    g_autoptr(GHashTable) settled = patch->nodes->len ? g_hash_table_new(NULL, NULL) : NULL;
    bool nodes_have_names = false;
    for (guint i = 0; i < patch->nodes->len; i++) {
        graft_node *node = patch->nodes->pdata[i];
        if (node->state == LIVE)
            inherit_node(node, g_hash_table_lookup(patch->sources, node), settled);
    }
    for (guint i = 0; i < patch->replacements->len; i++) {
        const struct replacement *replacement = replacement_at(patch, i);
        graft_value *old = replacement->old, *value = replacement->output ? replacement->output : replacement->value;
        bool old_keeps_name = old->is_input || old->output_uses || has_name_of_port(old);
        if (replacement->output || (is_new(patch, value) && !value->inherits && !old_keeps_name))
            inherit_value(value, old);
        if (is_new(patch, value) && value->producer)
            inherit_node(value->producer, old->producer, settled);
        nodes_have_names |= *graft_node_name(old->producer) != '\0';
    }
    for (guint i = 0; i < patch->nodes->len; i++) {
        graft_node *node = patch->nodes->pdata[i];
        if (node->state != LIVE)
            continue;
        if (!g_hash_table_contains(settled, node) && !node->keeps_name && (nodes_have_names || *node->name))
            node->name = name_new(node_model(node), *node->name ? node->name : node->details->type);
        name_contents(node);
    }
    for (guint i = 0; i < patch->constants->len; i++)
        if (((graft_value *)patch->constants->pdata[i])->state == LIVE)
            name_value(patch->constants->pdata[i], "const");
}
