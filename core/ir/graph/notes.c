/* What passes leave on values for later passes. */
#include "core/ir/graph/graph.h"
#include "core/ir/graph/model.h"

static GHashTable *notes_of(const graft_value *value)
{
    GHashTable *by_value = value ? value->graph->model->notes : NULL;
    return by_value ? g_hash_table_lookup(by_value, value) : NULL;
}

const graft_tensor *graft_value_note(const graft_value *value, const char *key)
{
    GHashTable *notes = notes_of(value);
    return notes ? g_hash_table_lookup(notes, key) : NULL;
}

void graft_value_set_note(const graft_value *value, const char *key, const graft_tensor *note)
{
    if (!value)
        return;
    graft_model *model = value->graph->model;
    if (!model->notes)
        model->notes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    if (!notes_of(value))
        g_hash_table_insert(
            model->notes, (void *)value,
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)graft_tensor_release));
    g_hash_table_insert(notes_of(value), g_strdup(key), graft_tensor_retain(note));
}

static void copy_note(void *key, void *note, void *to)
{
    graft_value_set_note(to, key, note);
}

void graft_value_copy_notes(const graft_value *to, const graft_value *from)
{
    if (notes_of(from) && to != from)
        g_hash_table_foreach(notes_of(from), copy_note, (void *)to);
}

void model_drop_notes(graft_model *model)
{
    g_clear_pointer(&model->notes, g_hash_table_unref);
}
