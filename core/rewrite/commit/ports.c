/* Named ports (see graph.h) are the only values that may share a name with one of an enclosing graph. A port hides the
 * outer value from its body, and an output's name must not be defined before the body's node. Commits keep it so. */
#include "core/rewrite/commit/commit.h"

enum { OF_PORT = 1, OF_OTHER_VALUE = 2 };

static void note_port(graft_value *value, void *names)
{
    if (value_is_named_port(value))
        g_hash_table_insert(names, (void *)value->name, GINT_TO_POINTER(OF_PORT));
}

static void note_namesake(graft_value *value, void *names)
{
    if (!value_is_named_port(value) && g_hash_table_contains(names, value->name))
        g_hash_table_insert(names, (void *)value->name, GINT_TO_POINTER(OF_PORT | OF_OTHER_VALUE));
}

/* From the name of each port to who bears it. Passes copy such bodies but make none, so it is built once. */
static GHashTable *port_names(graft_model *model)
{
    if (model->port_names)
        return model->port_names;
    GHashTable *names = model->port_names = g_hash_table_new(g_str_hash, g_str_equal);
    for (const graft_graph *graph = model->main; graph; graph = graft_model_next_graph(model, graph))
        if (graph_binds_by_name(graph))
            graph_for_each_value(graph, note_port, names);
    for (const graft_graph *graph = model->main; graph && g_hash_table_size(names);
         graph = graft_model_next_graph(model, graph))
        graph_for_each_value(graph, note_namesake, names);
    return names;
}

static int bearers_of_name(const graft_value *value)
{
    GHashTable *names = port_names(value->graph->model);
    return g_hash_table_size(names) ? GPOINTER_TO_INT(g_hash_table_lookup(names, value->name)) : 0;
}

bool has_name_of_port(const graft_value *value)
{
    return value && bearers_of_name(value) && !value_is_named_port(value);
}

static bool has_port(const graft_graph *graph, const char *name)
{
    for (guint i = 0; i < graph->inputs->len; i++)
        if (g_str_equal(graft_value_name(graph->inputs->pdata[i]), name))
            return true;
    for (int i = 0; i < graph->sink->input_count; i++)
        if (g_str_equal(graft_value_name(graph->sink->inputs[i].value), name))
            return true;
    return false;
}

/* Staged values get fresh names, or that of what they replace. */
static void check_read(graft_patch *patch, const graft_value *value, const graft_graph *reader)
{
    if (!value || value->state != LIVE || !bearers_of_name(value))
        return;
    for (; reader != value->graph && reader->owner; reader = reader->owner->graph)
        if (graph_binds_by_name(reader) && has_port(reader, value->name))
            patch_refuse(patch, "'%s' is hidden from a body of %s by a value of the same name", value->name,
                         graft_node_label(reader->owner));
}

static void check_staged(graft_patch *patch, const graft_node *node, bool is_from_function)
{
    for (int i = 0; i < node->input_count; i++)
        check_read(patch, node->inputs[i].value, node->graph);
    for (int i = 0; i < node->details->body_count; i++) {
        const graft_graph *body = node->details->bodies[i];
        for (int k = 0; is_from_function && graph_binds_by_name(body) && k < body->sink->input_count; k++) {
            const graft_value *output = body->sink->inputs[k].value;
            if (output && (bearers_of_name(output) & OF_OTHER_VALUE))
                patch_refuse(patch, "a body of %s has the output '%s', and another value has that name",
                             graft_node_label(node), output->name);
        }
        FOR_EACH_NODE(inner, body)
            check_staged(patch, inner, is_from_function);
    }
}

static void check_stays_in_place(graft_patch *patch, const graft_value *value)
{
    if (has_name_of_port(value))
        patch_refuse(patch, "'%s' would be defined earlier, and a body has a value of that name", value->name);
}

void commit_check_ports(const struct commit *commit)
{
    graft_patch *patch = commit->patch;
    if (!g_hash_table_size(port_names(patch->graph->model)))
        return;
    for (guint i = 0; i < patch->replacements->len; i++) {
        const struct replacement *replacement = replacement_at(patch, i);
        FOR_EACH_USE(use, replacement->old)
            check_read(patch, replacement->value, use->node->graph);
        if (replacement->output && (!replacement->output->producer || replacement->old->producer != commit->anchor))
            check_stays_in_place(patch, replacement->old);
    }
    for (guint i = 0; i < commit->placed->len; i++) {
        const graft_node *node = commit->placed->pdata[i], *source = g_hash_table_lookup(patch->sources, node);
        if (node->state == STAGED)
            check_staged(patch, node, source && source->graph->root != patch->graph->root);
        for (int k = 0; node->state == LIVE && k < node->output_count; k++)
            check_stays_in_place(patch, node->outputs[k]);
    }
}
