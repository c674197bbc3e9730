/* Making, searching and editing instances. */
#include "tools/check/instance.h"

static void graph_free(void *data);

/* Leaves */

static void leaf_free(void *leaf)
{
    graft_tensor_release(((struct leaf *)leaf)->tensor);
    g_free(leaf);
}

void leaf_set_tensor(struct leaf *leaf, graft_tensor *tensor)
{
    graft_tensor_release(leaf->tensor);
    leaf->tensor = tensor;
    leaf->form = form_of_tensor(tensor);
    memset(leaf->symbols, 0, sizeof leaf->symbols);
}

bool leaf_set_form(struct leaf *leaf, const struct form *form)
{
    g_autofree struct elements *elements = elements_read(leaf->tensor);
    if (form_count(form) > MOST_ELEMENTS || (leaf->tensor && !elements))
        return false;
    if (form->rank != leaf->form.rank)
        memset(leaf->symbols, 0, sizeof leaf->symbols);
    if (elements)
        leaf_set_tensor(leaf, elements_resized(elements, form));
    leaf->form = *form;
    return true;
}

bool leaf_is_dynamic(const struct leaf *leaf)
{
    for (int axis = 0; axis < leaf->form.rank; axis++)
        if (leaf->symbols[axis])
            return true;
    return false;
}

/* Nodes */

static void attribute_clear(struct attribute *attribute)
{
    graft_tensor_release(attribute->items);
    g_clear_pointer(&attribute->body, graph_free);
}

static void node_free(void *data)
{
    struct node *node = data;
    for (int i = 0; i < node->attribute_count; i++)
        attribute_clear(&node->attributes[i]);
    g_free(node);
}

struct node *node_copy(const struct node *node)
{
    struct node *copy = g_memdup2(node, sizeof *node);
    for (int i = 0; i < copy->attribute_count; i++) {
        struct attribute *attribute = &copy->attributes[i];
        graft_tensor_retain(attribute->items);
        attribute->body = attribute->body ? graph_copy(attribute->body) : NULL;
    }
    return copy;
}

struct attribute *node_attribute(const struct node *node, const char *name)
{
    for (int i = 0; i < node->attribute_count; i++)
        if (g_str_equal(node->attributes[i].name, name))
            return (struct attribute *)&node->attributes[i];
    return NULL;
}

void node_remove_attribute(struct node *node, struct attribute *attribute)
{
    attribute_clear(attribute);
    node->attribute_count--;
    memmove(attribute, attribute + 1,
            (size_t)(node->attributes + node->attribute_count - attribute) * sizeof *attribute);
}

void node_set_attribute(struct node *node, struct attribute attribute)
{
    struct attribute *old = node_attribute(node, attribute.name);
    attribute.name = g_intern_string(attribute.name);
    if (old) {
        attribute.label = old->label;
        attribute_clear(old);
        *old = attribute;
    } else if (node->attribute_count < MOST_ATTRIBUTES) {
        node->attributes[node->attribute_count++] = attribute;
    } else {
        attribute_clear(&attribute);
    }
}

void node_set_input(struct node *node, int index, const char *name)
{
    node->inputs[index] = name;
    node->input_count = MAX(node->input_count, index + 1);
    while (node->input_count && !node->inputs[node->input_count - 1])
        node->input_count--;
}

/* Graphs */

struct graph *graph_new(const char *name)
{
    struct graph *graph = g_new(struct graph, 1);
    *graph = (struct graph){.name = g_intern_string(name),
                            .leaves = g_ptr_array_new_with_free_func(leaf_free),
                            .nodes = g_ptr_array_new_with_free_func(node_free),
                            .outputs = g_ptr_array_new(),
                            .imports = g_array_new(false, false, sizeof(struct import))};
    return graph;
}

static void graph_free(void *data)
{
    struct graph *graph = data;
    g_ptr_array_unref(graph->leaves);
    g_ptr_array_unref(graph->nodes);
    g_ptr_array_unref(graph->outputs);
    g_array_unref(graph->imports);
    g_clear_pointer(&graph->parameters, node_free);
    g_free(graph);
}

struct graph *graph_copy(const struct graph *graph)
{
    struct graph *copy = graph_new(graph->name);
    copy->domain = graph->domain;
    for (guint i = 0; i < graph->leaves->len; i++) {
        struct leaf *leaf = g_memdup2(graph->leaves->pdata[i], sizeof *leaf);
        graft_tensor_retain(leaf->tensor);
        g_ptr_array_add(copy->leaves, leaf);
    }
    for (guint i = 0; i < graph->nodes->len; i++)
        g_ptr_array_add(copy->nodes, node_copy(graph->nodes->pdata[i]));
    g_ptr_array_extend(copy->outputs, graph->outputs, NULL, NULL);
    g_array_append_vals(copy->imports, graph->imports->data, graph->imports->len);
    copy->parameters = graph->parameters ? node_copy(graph->parameters) : NULL;
    return copy;
}

struct leaf *graph_add_leaf(struct graph *graph, const char *name)
{
    struct leaf *leaf = g_new0(struct leaf, 1);
    leaf->name = g_intern_string(name);
    g_ptr_array_add(graph->leaves, leaf);
    return leaf;
}

static struct import *find_import(const struct graph *graph, const char *domain)
{
    for (guint i = 0; i < graph->imports->len; i++)
        if (g_str_equal(g_array_index(graph->imports, struct import, i).domain, domain))
            return &g_array_index(graph->imports, struct import, i);
    return NULL;
}

int64_t graph_opset(const struct graph *graph, const char *domain)
{
    const struct import *import = find_import(graph, domain);
    return import ? import->version : 0;
}

void graph_set_opset(struct graph *graph, const char *domain, int64_t version)
{
    struct import *old = find_import(graph, domain), import = {g_intern_string(domain), version};
    if (old)
        *old = import;
    else
        g_array_append_val(graph->imports, import);
}

/* Instances */

struct instance *instance_new(void)
{
    struct instance *instance = g_new(struct instance, 1);
    *instance = (struct instance){graph_new("graph"), g_ptr_array_new_with_free_func(graph_free), true, 0};
    return instance;
}

struct instance *instance_copy(const struct instance *instance)
{
    struct instance *copy = g_memdup2(instance, sizeof *instance);
    copy->main = graph_copy(instance->main);
    copy->functions = g_ptr_array_new_with_free_func(graph_free);
    for (guint i = 0; i < instance->functions->len; i++)
        g_ptr_array_add(copy->functions, graph_copy(instance->functions->pdata[i]));
    return copy;
}

void instance_free(struct instance *instance)
{
    if (!instance)
        return;
    graph_free(instance->main);
    g_ptr_array_unref(instance->functions);
    g_free(instance);
}

static void add_graphs(GPtrArray *graphs, struct graph *graph)
{
    g_ptr_array_add(graphs, graph);
    for (guint i = 0; i < graph->nodes->len; i++) {
        const struct node *node = graph->nodes->pdata[i];
        for (int k = 0; k < node->attribute_count; k++)
            if (node->attributes[k].body)
                add_graphs(graphs, node->attributes[k].body);
    }
}

static GPtrArray *all_graphs(const struct instance *instance, bool with_functions)
{
    GPtrArray *graphs = g_ptr_array_new();
    add_graphs(graphs, instance->main);
    for (guint i = 0; with_functions && i < instance->functions->len; i++)
        add_graphs(graphs, instance->functions->pdata[i]);
    return graphs;
}

GPtrArray *instance_nodes(const struct instance *instance, bool in_functions)
{
    g_autoptr(GPtrArray) graphs = all_graphs(instance, in_functions);
    GPtrArray *nodes = g_ptr_array_new();
    for (guint i = 0; i < graphs->len; i++)
        g_ptr_array_extend(nodes, ((struct graph *)graphs->pdata[i])->nodes, NULL, NULL);
    return nodes;
}

GPtrArray *instance_leaves(const struct instance *instance, bool in_functions)
{
    g_autoptr(GPtrArray) graphs = all_graphs(instance, in_functions);
    GPtrArray *leaves = g_ptr_array_new();
    for (guint i = 0; i < graphs->len; i++)
        g_ptr_array_extend(leaves, ((struct graph *)graphs->pdata[i])->leaves, NULL, NULL);
    return leaves;
}

struct leaf *instance_leaf(const struct instance *instance, const char *name)
{
    g_autoptr(GPtrArray) leaves = instance_leaves(instance, false);
    for (guint i = 0; i < leaves->len; i++)
        if (((struct leaf *)leaves->pdata[i])->name == name)
            return leaves->pdata[i];
    return NULL;
}

bool instance_defines(const struct instance *instance, const char *name)
{
    g_autoptr(GPtrArray) nodes = instance_nodes(instance, false);
    for (guint i = 0; i < nodes->len; i++) {
        const struct node *node = nodes->pdata[i];
        for (int k = 0; k < node->output_count; k++)
            if (node->outputs[k] == name)
                return true;
    }
    return instance_leaf(instance, name) != NULL;
}

const char *instance_fresh_name(const struct instance *instance, char prefix)
{
    for (int number = 1;; number++) {
        char text[16];
        g_snprintf(text, sizeof text, "%c%d", prefix, number);
        if (!instance_defines(instance, g_intern_string(text)))
            return g_intern_string(text);
    }
}

bool is_fresh_name(const char *name)
{
    return name[0] && name[1] && !name[1 + strspn(name + 1, G_CSET_DIGITS)];
}

bool instance_is_dynamic(const struct instance *instance)
{
    for (guint i = 0; i < instance->main->leaves->len; i++)
        if (leaf_is_dynamic(instance->main->leaves->pdata[i]))
            return true;
    return false;
}

void instance_replace(struct instance *instance, const char *old, const char *name)
{
    g_autoptr(GPtrArray) graphs = all_graphs(instance, false);
    for (guint i = 0; i < graphs->len; i++) {
        const struct graph *graph = graphs->pdata[i];
        for (guint k = 0; k < graph->outputs->len; k++)
            if (graph->outputs->pdata[k] == old)
                graph->outputs->pdata[k] = (void *)name;
        for (guint k = 0; k < graph->nodes->len; k++) {
            struct node *node = graph->nodes->pdata[k];
            for (int input = 0; input < node->input_count; input++)
                node->inputs[input] = node->inputs[input] == old ? name : node->inputs[input];
        }
    }
}

static void add_reads(GHashTable *reads, const struct node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            g_hash_table_add(reads, (void *)node->inputs[i]);
    for (int i = 0; i < node->attribute_count; i++) {
        const struct graph *body = node->attributes[i].body;
        for (guint k = 0; body && k < body->nodes->len; k++)
            add_reads(reads, body->nodes->pdata[k]);
        for (guint k = 0; body && k < body->outputs->len; k++)
            g_hash_table_add(reads, body->outputs->pdata[k]);
    }
}

bool instance_reads(const struct instance *instance, const char *name)
{
    g_autoptr(GHashTable) reads = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < instance->main->nodes->len; i++)
        add_reads(reads, instance->main->nodes->pdata[i]);
    return g_hash_table_contains(reads, name) || g_ptr_array_find(instance->main->outputs, name, NULL);
}

void instance_prune(struct instance *instance)
{
    struct graph *graph = instance->main;
    g_autoptr(GHashTable) reads = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < graph->outputs->len; i++)
        g_hash_table_add(reads, graph->outputs->pdata[i]);
    for (guint i = graph->nodes->len; i-- > 0;) {
        const struct node *node = graph->nodes->pdata[i];
        bool is_needed = false;
        for (int k = 0; k < node->output_count; k++)
            is_needed |= g_hash_table_contains(reads, node->outputs[k]);
        if (is_needed)
            add_reads(reads, node);
        else
            g_ptr_array_remove_index(graph->nodes, i);
    }
    for (guint i = graph->leaves->len; i-- > 0;)
        if (!g_hash_table_contains(reads, ((struct leaf *)graph->leaves->pdata[i])->name))
            g_ptr_array_remove_index(graph->leaves, i);
}

/* Hashing */

static void mix(uint64_t *hash, uint64_t bits)
{
    *hash = (*hash ^ bits) * UINT64_C(0x9E3779B97F4A7C15);
    *hash ^= *hash >> 29;
}

static void mix_names(uint64_t *hash, const char *const *names, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        mix(hash, names[i] ? g_str_hash(names[i]) : 0);
    mix(hash, (uint64_t)count);
}

static void mix_leaf(uint64_t *hash, const struct leaf *leaf)
{
    mix(hash, (uint64_t)leaf->form.dtype << 2 | (uint64_t)leaf->is_input << 1 | leaf->hides_rank);
    mix(hash, leaf->tensor ? graft_tensor_hash(leaf->tensor) : 0);
    mix_names(hash, leaf->symbols, leaf->form.rank);
    for (int axis = 0; axis < leaf->form.rank; axis++)
        mix(hash, leaf->symbols[axis] ? 0 : (uint64_t)leaf->form.extents[axis]);
}

static void mix_node(uint64_t *hash, const struct node *node)
{
    mix_names(hash, &node->op, 1);
    mix_names(hash, node->inputs, node->input_count);
    mix_names(hash, node->outputs, node->output_count);
    for (int i = 0; i < node->attribute_count; i++) {
        mix_names(hash, &node->attributes[i].name, 1);
        mix(hash, node->attributes[i].items ? graft_tensor_hash(node->attributes[i].items) : 0);
    }
}

uint64_t instance_hash(const struct instance *instance)
{
    uint64_t hash = (uint64_t)instance->variant << 1 | instance->trusts_dim_names;
    g_autoptr(GPtrArray) graphs = all_graphs(instance, true);
    for (guint i = 0; i < graphs->len; i++) {
        const struct graph *graph = graphs->pdata[i];
        mix(&hash, (uint64_t)graph_opset(graph, ""));
        mix_names(&hash, (const char *const *)graph->outputs->pdata, graph->outputs->len);
        for (guint k = 0; k < graph->leaves->len; k++)
            mix_leaf(&hash, graph->leaves->pdata[k]);
        for (guint k = 0; k < graph->nodes->len; k++)
            mix_node(&hash, graph->nodes->pdata[k]);
    }
    return hash;
}
