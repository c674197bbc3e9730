/* New names end in "_g" and a number above any that the model came with, so no table of names is needed. */
#include "core/ir/graph/graph.h"

#include <string.h>

enum { MOST_DIGITS = 15, LONGEST_BASE = 96 };

/* The length of the name without its generated ending. */
static size_t stem_length(const char *name, size_t length)
{
    size_t end = length;
    while (end > 0 && g_ascii_isdigit(name[end - 1]))
        end--;
    bool generated = end < length && length - end <= MOST_DIGITS && end >= 2 && memcmp(name + end - 2, "_g", 2) == 0;
    return generated ? end - 2 : length;
}

const char *name_new(graft_model *model, const char *base)
{
    size_t stem = stem_length(base, strlen(base));
    if (stem > LONGEST_BASE)
        stem = 0;
    char name[LONGEST_BASE + 32];
    g_snprintf(name, sizeof name, "%.*s_g%" G_GUINT64_FORMAT, (int)stem, base, ++model->last_name_number);
    return arena_text(&model->arena, name);
}

static void note_name(graft_model *model, const char *name)
{
    size_t length = strlen(name), stem = stem_length(name, length);
    if (stem < length)
        model->last_name_number = MAX(model->last_name_number, g_ascii_strtoull(name + stem + 2, NULL, 10));
}

static void note_value(graft_value *value, void *model)
{
    note_name(model, value->name);
    for (const char *const *alias = value->details->aliases; alias && *alias; alias++)
        note_name(model, *alias);
}

bool graph_binds_by_name(const graft_graph *graph)
{
    return graph->owner && !graph->owner->definition;
}

bool value_is_named_port(const graft_value *value)
{
    return graph_binds_by_name(value->graph) && (value->is_input || value->output_uses);
}

static void rename_if_seen(graft_value *value, void *seen)
{
    if (!g_hash_table_add(seen, (void *)value->name) && !value->pinned && !value_is_named_port(value))
        value->name = name_new(value->graph->model, value->name);
}

void names_prepare(graft_model *model)
{
    for (const graft_graph *graph = model->main; graph; graph = graft_model_next_graph(model, graph)) {
        graph_for_each_value(graph, note_value, model);
        FOR_EACH_NODE(node, graph)
            note_name(model, node->name);
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (const graft_graph *graph = model->main; graph; graph = graft_model_next_graph(model, graph)) {
        if (!graph->owner)
            g_hash_table_remove_all(seen);
        if (graph->root->nodes_with_bodies)
            graph_for_each_value(graph, rename_if_seen, seen);
    }
}
