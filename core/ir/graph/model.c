#include "core/base/shape/shape.h"
#include "core/ir/eval/recipe.h"
#include "core/ir/graph/build.h"

#include <graft/model.h>
#include <string.h>

static void release_tensor(void *tensor)
{
    graft_tensor_release(tensor);
}

static void free_graph(void *data)
{
    graft_graph *graph = data;
    g_ptr_array_unref(graph->inputs);
    g_clear_pointer(&graph->node_index, g_array_unref);
    g_clear_pointer(&graph->imports, g_array_unref);
    g_clear_pointer(&graph->parameters, g_ptr_array_unref);
    g_clear_pointer(&graph->reading, reading_free);
}

graft_model *model_new(const graft_host *host, struct op_table *ops, const graft_format *format)
{
    graft_model *model = g_new0(graft_model, 1);
    model->host = host;
    model->ops = ops;
    model->format = format;
    model->paths_read = g_ptr_array_new_with_free_func(g_free);
    model->paths_written = g_ptr_array_new_with_free_func(g_free);
    model->loaded = g_ptr_array_new_with_free_func((GDestroyNotify)graft_model_free);
    model->shapes = shapes_new();
    model->functions = g_ptr_array_new();
    model->functions_by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    model->properties = g_hash_table_new(g_str_hash, g_str_equal);
    model->metadata = g_ptr_array_new();
    model->given_names = g_ptr_array_new();
    model->op_names = g_hash_table_new(g_str_hash, g_str_equal);
    model->shared_details = g_hash_table_new(g_str_hash, g_str_equal);
    model->tensors = g_ptr_array_new_with_free_func(release_tensor);
    model->retired = g_ptr_array_new_with_free_func(release_tensor);
    model->holders = g_ptr_array_new();
    model->graphs = g_ptr_array_new_with_free_func(free_graph);
    model->recipe_cache = recipe_cache_new();
    return model;
}

void model_release_retired(graft_model *model)
{
    g_ptr_array_set_size(model->retired, 0);
}

void graft_model_free(graft_model *model)
{
    if (!model)
        return;
    model_drop_notes(model);
    for (guint i = 0; i < model->holders->len; i++) {
        graft_value *value = model->holders->pdata[i];
        g_clear_pointer(&value->stored, graft_tensor_release);
        g_clear_pointer(&value->known, graft_tensor_release);
    }
    g_ptr_array_unref(model->holders);
    g_ptr_array_unref(model->retired);
    g_ptr_array_unref(model->tensors);
    recipe_cache_free(model->recipe_cache);
    g_ptr_array_unref(model->graphs);
    g_ptr_array_unref(model->functions);
    g_ptr_array_unref(model->metadata);
    g_ptr_array_unref(model->given_names);
    g_hash_table_unref(model->functions_by_key);
    g_hash_table_unref(model->properties);
    g_hash_table_unref(model->op_names);
    g_clear_pointer(&model->port_names, g_hash_table_unref);
    g_hash_table_unref(model->shared_details);
    shapes_free(model->shapes);
    g_ptr_array_unref(model->paths_written);
    g_ptr_array_unref(model->paths_read);
    g_clear_pointer(&model->files, model->free_files); /* last, when no tensor refers to them */
    g_ptr_array_unref(model->loaded);
    arena_clear(&model->arena);
    g_free(model);
}

void graft_model_distinguish_dims(graft_model *model)
{
    model->dim_names = NAMES_MEAN_NOTHING;
    model->inferred = false;
}

bool graft_model_has_distinct_dims(const graft_model *model)
{
    return model->dim_names == NAMES_MEAN_NOTHING;
}

void graft_model_trust_dim_names(graft_model *model)
{
    model->dim_names = NAMES_ARE_TRUSTED;
    model->inferred = false;
}

void node_keep(graft_node *node)
{
    node->kept = true;
    node_model(node)->has_kept_nodes = true;
}

static void keep_nodes_named(graft_model *model, GHashTable *wanted, GHashTable *missing)
{
    for (const graft_graph *graph = model->main; graph; graph = graft_model_next_graph(model, graph))
        FOR_EACH_NODE(node, graph) {
            if (*node->name && g_hash_table_contains(wanted, node->name)) {
                node_keep(node);
                g_hash_table_remove(missing, node->name);
            }
        }
}

static void keep_if_named(graft_value *value, GHashTable *wanted, GHashTable *missing)
{
    const char *name = value && value->state == LIVE ? value->name : NULL;
    for (int i = 0; name; name = graft_value_alias(value, i++)) {
        if (!*name || !g_hash_table_contains(wanted, name))
            continue;
        value->pinned = true;
        if (value->producer)
            node_keep(value->producer);
        g_hash_table_remove(missing, name);
    }
}

static void keep_values_named(graft_model *model, GHashTable *wanted, GHashTable *missing)
{
    for (const graft_graph *graph = model->main; graph; graph = graft_model_next_graph(model, graph)) {
        for (graft_value *value = graph->first_stored; value; value = value->details->next_stored)
            keep_if_named(value, wanted, missing);
        FOR_EACH_NODE(node, graph)
            for (int i = 0; i < node->output_count; i++)
                keep_if_named(node->outputs[i], wanted, missing);
    }
}

/* A new set of the names; with `among`, of those that it has. */
static GHashTable *set_of(const GPtrArray *names, GHashTable *among)
{
    GHashTable *set = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < names->len; i++)
        if (!among || g_hash_table_contains(among, names->pdata[i]))
            g_hash_table_add(set, names->pdata[i]);
    return set;
}

const char *model_keep(graft_model *model, const GPtrArray *names)
{
    if (!names->len)
        return NULL;
    g_autoptr(GHashTable) missing = set_of(names, NULL);
    g_autoptr(GHashTable) of_nodes = set_of(names, NULL);
    keep_nodes_named(model, of_nodes, missing);
    g_autoptr(GHashTable) of_values = set_of(names, missing);
    keep_values_named(model, of_values, missing);
    model->inferred = false; /* what was known of the kept values must be forgotten */
    for (guint i = 0; i < names->len; i++)
        if (g_hash_table_contains(missing, names->pdata[i]))
            return names->pdata[i];
    return NULL;
}

const graft_graph *graft_model_graph(const graft_model *model)
{
    return model->main;
}

int graft_model_function_count(const graft_model *model)
{
    return (int)model->functions->len;
}

const graft_graph *graft_model_function(const graft_model *model, int index)
{
    return (guint)index < model->functions->len ? model->functions->pdata[index] : NULL;
}

const char *graft_model_property(const graft_model *model, const char *key)
{
    return g_hash_table_lookup(model->properties, key);
}

bool graft_model_metadata(const graft_model *model, int index, const char **key, const char **value)
{
    if ((guint)index >= model->metadata->len / 2)
        return false;
    *key = model->metadata->pdata[2 * (size_t)index];
    *value = model->metadata->pdata[2 * (size_t)index + 1];
    return true;
}

const graft_format *graft_model_format(const graft_model *model)
{
    return model->format;
}

const void *graft_model_origin(const graft_model *model)
{
    return model->origin;
}

bool graft_model_is_changed(const graft_model *model)
{
    return model->commits > 0;
}
