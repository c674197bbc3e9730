/* Renaming values. */
#include "core/rewrite/edit/edit.h"

static void list_value(graft_value *value, void *values)
{
    g_ptr_array_add(values, value);
}

GPtrArray *values_under_main(const graft_model *model)
{
    GPtrArray *values = g_ptr_array_new();
    for (const graft_graph *graph = model->main; graph && graph->root == model->main;
         graph = graft_model_next_graph(model, graph))
        graph_for_each_value(graph, list_value, values);
    return values;
}

static void check_free(graft_patch *patch, GHashTable *takers, const graft_value *holder, const char *name)
{
    const graft_value *taker = g_hash_table_lookup(takers, name);
    if (taker && taker != holder)
        patch_refuse(patch, "'%s' cannot be named '%s': another value has that name", taker->name, name);
}

void edits_check_names(graft_patch *patch)
{
    const struct edits *edits = patch->edits;
    g_autoptr(GHashTable) takers = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < edits->renamed->len; i++) {
        graft_value *value = edits->renamed->pdata[i];
        char *name = g_hash_table_lookup(edits->names, value);
        if (value->pinned)
            patch_refuse(patch, "'%s' cannot be renamed: %s", value->name,
                         value->pinned_by_format ? "the model refers to it by name" : "it has the keep mark");
        if (value_is_named_port(value))
            patch_refuse(patch, "'%s' cannot be renamed: %s may find it by name", value->name,
                         graft_node_label(value->graph->owner));
        if (*name && !g_hash_table_insert(takers, name, value))
            patch_refuse(patch, "two values cannot both be named '%s'", name);
    }
    g_autoptr(GPtrArray) values = values_under_main(patch->graph->model);
    for (guint i = 0; i < values->len; i++) {
        const graft_value *value = values->pdata[i];
        if (!g_hash_table_contains(edits->names, value))
            check_free(patch, takers, value, value->name);
        for (const char *const *alias = value->details->aliases; alias && *alias; alias++)
            check_free(patch, takers, value, *alias);
    }
}

void edits_give_names(graft_patch *patch)
{
    const struct edits *edits = patch->edits;
    graft_model *model = patch->graph->model;
    g_autoptr(GHashTable) givers = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < edits->renamed->len; i++) {
        graft_value *value = edits->renamed->pdata[i];
        model->has_new_interface |= value->graph == model->main && (value->is_input || value->output_uses);
        if (!*(const char *)g_hash_table_lookup(edits->names, value)) {
            g_hash_table_insert(givers, (void *)value->name, value);
            value->name = name_new(model, value->name);
        }
    }
    for (guint i = 0; i < edits->renamed->len; i++) {
        graft_value *value = edits->renamed->pdata[i];
        const char *name = g_hash_table_lookup(edits->names, value);
        if (!*name)
            continue;
        value->name = arena_text(&model->arena, name);
        g_ptr_array_add(model->given_names, (void *)value->name);
        graft_value *giver = g_hash_table_lookup(givers, name);
        if (giver) {
            value_take_aliases(value, giver);
            value_declare(value, value->details->declared ? value->details->declared : giver->details->declared);
            const void *origin = g_steal_pointer(&value_edit(giver)->origin);
            value_set_origin(value, origin);
            value->original = giver->original = false;
        }
    }
    names_prepare(model); /* a given name may look like one that is yet to be made up */
}
