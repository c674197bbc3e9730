#include "tools/check/edit.h"
#include "tools/common/handles.h"
#include "tools/common/json.h"

struct site site_of(struct generator *generator, struct instance *instance, struct node *node, const graft_model *model)
{
    struct site site = {
        generator, instance, node, op_version(generator, instance, node->op), model, .base = {.dtype = GRAFT_FLOAT32}};
    site.base = site_anchor(&site);
    return site;
}

bool is_integer_list(const struct leaf *leaf)
{
    return leaf->tensor && leaf->form.dtype == GRAFT_INT64 && leaf->form.rank <= 1;
}

static bool readers_allow(const struct generator *generator, const struct instance *instance, const GPtrArray *nodes,
                          const char *name, graft_dtype dtype)
{
    for (guint i = 0; i < nodes->len; i++) {
        const struct node *node = nodes->pdata[i];
        for (int k = 0; k < node->input_count; k++) {
            const json_t *formal =
                node->inputs[k] == name ? formal_input(op_version(generator, instance, node->op), k) : NULL;
            if (!is_allowed(json_object_get(formal, "types"), dtype))
                return false;
        }
    }
    return true;
}

static void convert_attribute(struct attribute *attribute, graft_dtype from, graft_dtype to)
{
    const graft_tensor *old = attribute->items;
    graft_tensor *items = NULL;
    if (attribute->kind == GRAFT_ATTR_TENSOR && graft_tensor_dtype(old) == from)
        items = graft_tensor_view(old, to, graft_tensor_shape(old));
    if (g_str_equal(attribute->name, "to") && graft_tensor_int(old, 0) == from)
        items = graft_tensor_new(GRAFT_INT64, (graft_ints){0}, GRAFT_INT32, &to);
    if (!items)
        return;
    graft_tensor_release(attribute->items);
    attribute->items = items;
}

void change_dtype(struct generator *generator, struct instance *instance, graft_dtype from, graft_dtype to)
{
    g_autoptr(GPtrArray) leaves = instance_leaves(instance, true);
    g_autoptr(GPtrArray) nodes = instance_nodes(instance, true);
    for (guint i = 0; i < leaves->len; i++) {
        struct leaf *leaf = leaves->pdata[i];
        struct form form = leaf->form;
        form.dtype = to;
        if (leaf->form.dtype == from && readers_allow(generator, instance, nodes, leaf->name, to))
            leaf_set_form(leaf, &form);
    }
    for (guint i = 0; i < nodes->len; i++) {
        struct node *node = nodes->pdata[i];
        for (int k = 0; k < node->attribute_count; k++)
            convert_attribute(&node->attributes[k], from, to);
    }
}

void change_extent(struct instance *instance, int64_t from, int64_t to, bool in_lists)
{
    g_autoptr(GPtrArray) leaves = instance_leaves(instance, true);
    for (guint i = 0; i < leaves->len; i++) {
        struct leaf *leaf = leaves->pdata[i];
        struct form form = leaf->form;
        for (int axis = 0; !is_integer_list(leaf) && axis < form.rank; axis++)
            form.extents[axis] = form.extents[axis] == from ? to : form.extents[axis];
        if (!form_same_shape(&form, &leaf->form))
            leaf_set_form(leaf, &form);
        g_autofree struct elements *list = in_lists && is_integer_list(leaf) ? elements_read(leaf->tensor) : NULL;
        for (int64_t k = 0; list && k < list->count; k++)
            list->items[k] = list->items[k] == from ? to : list->items[k];
        if (list)
            leaf_set_tensor(leaf, elements_tensor(list));
    }
}

/* `old` is the node as it was, at its old version. An attribute that the new version lacks altogether is dropped. */
static void respell(struct site *site, const struct site *old)
{
    size_t index;
    const json_t *formal;
    json_array_foreach(json_object_get(old->version, "inputs"), index, formal)
    {
        const char *name = text_at(formal, "name");
        if (!site_setting(old, name) || !formal_attribute(site->version, name))
            continue;
        node_set_input(site->node, (int)index, NULL);
        site_set(site, name, site_setting(old, name), NULL);
    }
    json_array_foreach(json_object_get(old->version, "attributes"), index, formal)
    {
        struct attribute *attribute = node_attribute(site->node, text_at(formal, "spelling"));
        const char *name = text_at(formal, "name");
        if (!attribute || !attribute->items)
            continue;
        const char *label = attribute->label;
        node_remove_attribute(site->node, attribute);
        site_set(site, name, site_setting(old, name), label);
    }
}

void change_opset(struct generator *generator, struct instance *instance, int64_t opset)
{
    g_autoptr(owned_instance) before = instance_copy(instance);
    g_autoptr(GPtrArray) olds = instance_nodes(before, false);
    g_autoptr(GPtrArray) nodes = instance_nodes(instance, false);
    g_autoptr(graft_model) model = instance_model(generator->host, before, WITH_SIZES);
    graph_set_opset(instance->main, "", opset);
    for (guint i = 0; i < instance->functions->len; i++)
        if (graph_opset(instance->functions->pdata[i], "") == graph_opset(before->main, ""))
            graph_set_opset(instance->functions->pdata[i], "", opset);
    for (guint i = 0; i < nodes->len; i++) {
        struct site old = site_of(generator, before, olds->pdata[i], model);
        struct site site = site_of(generator, instance, nodes->pdata[i], model);
        if (site.version != old.version)
            respell(&site, &old);
    }
}

void bypass_node(struct instance *instance, const struct node *node, int input)
{
    if (node->outputs[0] && node->inputs[input])
        instance_replace(instance, node->outputs[0], node->inputs[input]);
    instance_prune(instance);
}

/* The branches of other nodes may use the same names. */
static void rename_results(const struct instance *instance, struct graph *branch)
{
    struct instance scope = *instance;
    scope.main = branch;
    for (guint i = 0; i < branch->nodes->len; i++) {
        struct node *node = branch->nodes->pdata[i];
        for (int k = 0; k < node->output_count; k++) {
            if (!node->outputs[k])
                continue;
            const char *name = instance_fresh_name(instance, 't');
            instance_replace(&scope, node->outputs[k], name);
            node->outputs[k] = name;
        }
    }
}

bool inline_branch(struct instance *instance, const struct node *node, const char *name)
{
    struct graph *graph = instance->main;
    const struct attribute *attribute = node_attribute(node, name);
    struct graph *branch = attribute ? attribute->body : NULL;
    guint at;
    if (!branch || branch->outputs->len != (guint)node->output_count || !g_ptr_array_find(graph->nodes, node, &at))
        return false;
    rename_results(instance, branch);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            instance_replace(instance, node->outputs[i], branch->outputs->pdata[i]);
    while (branch->leaves->len)
        g_ptr_array_add(graph->leaves, g_ptr_array_steal_index(branch->leaves, 0));
    while (branch->nodes->len)
        g_ptr_array_insert(graph->nodes, (int)at++, g_ptr_array_steal_index(branch->nodes, 0));
    g_ptr_array_remove_index(graph->nodes, at);
    return true;
}
