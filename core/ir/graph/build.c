/* The calls with which a reader builds a model. Faults wait in the model until finish.c reports them. */
#include "core/ir/graph/build.h"

#include "core/ir/graph/attr.h"

#include <string.h>

enum { MOST_IMPORTS = 1024, MOST_ATTRIBUTES = 1024 };

static void GRAFT_PRINTF(2, 3) note_fault(graft_model *model, const char *format, ...)
{
    if (model->build_fault)
        return;
    va_list arguments;
    va_start(arguments, format);
    model->build_fault = arena_vprintf(&model->arena, format, arguments);
    va_end(arguments);
}

static const char *copy_name(graft_model *model, const char *name)
{
    return name && *name ? arena_text(&model->arena, name) : "";
}

void reading_flush_attrs(struct reading *reading)
{
    graft_node *node = g_steal_pointer(&reading->attrs_node);
    if (!node)
        return;
    guint count = reading->attrs->len;
    node_set_attrs(node, arena_copy(&node_model(node)->arena, reading->attrs->pdata, count * sizeof(void *)),
                   (int)count);
    g_ptr_array_set_size(reading->attrs, 0);
}

void reading_free(struct reading *reading)
{
    g_hash_table_unref(reading->values);
    g_array_unref(reading->open_reads);
    g_ptr_array_unref(reading->output_names);
    g_ptr_array_unref(reading->attrs);
    g_free(reading);
}

void *graft_build_alloc(graft_model *model, size_t size)
{
    return arena_alloc(&model->arena, size);
}

void graft_build_property(graft_model *model, const char *key, const char *value)
{
    g_hash_table_insert(model->properties, (void *)copy_name(model, key), (void *)copy_name(model, value));
}

void graft_build_metadata(graft_model *model, const char *key, const char *value)
{
    g_ptr_array_add(model->metadata, (void *)copy_name(model, key));
    g_ptr_array_add(model->metadata, (void *)copy_name(model, value));
}

static guint hash_name(const void *value)
{
    return g_str_hash(*(const char *const *)value);
}

static gboolean is_same_name(const void *a, const void *b)
{
    return g_str_equal(*(const char *const *)a, *(const char *const *)b);
}

graft_graph *graft_build_body(graft_model *model, const char *name)
{
    graft_graph *graph = graph_new(model, copy_name(model, name));
    graph->reading = g_new(struct reading, 1);
    *graph->reading = (struct reading){
        .values = g_hash_table_new(hash_name, is_same_name),
        .open_reads = g_array_new(false, false, sizeof(struct open_read)),
        .output_names = g_ptr_array_new(),
        .attrs = g_ptr_array_new(),
    };
    return graph;
}

graft_graph *graft_build_main(graft_model *model, const char *name)
{
    return model->main = graft_build_body(model, name);
}

graft_graph *graft_build_function(graft_model *model, const char *domain, const char *name, const char *overload)
{
    graft_graph *function = graft_build_body(model, name);
    function->domain = copy_name(model, domain);
    function->overload = copy_name(model, overload);
    function->parameters = g_ptr_array_new();
    function->function_index = model->functions->len;
    g_ptr_array_add(model->functions, function);
    char *key = function_key(function->domain, function->name, function->overload);
    if (!g_hash_table_insert(model->functions_by_key, key, function))
        note_fault(model, "the function '%s' of domain '%s' is defined twice", function->name, function->domain);
    return function;
}

void graft_build_import(graft_graph *graph, const char *domain, int64_t version)
{
    if (graph->imports && graph->imports->len >= MOST_IMPORTS)
        note_fault(graph->model, "graph '%s' imports more than %d operator sets", graph->name, MOST_IMPORTS);
    else
        graph_add_import(graph, domain ? domain : "", version);
}

graft_value *graft_build_find(graft_graph *graph, const char *name)
{
    return g_hash_table_lookup(graph->reading->values, &name);
}

static graft_value *define(graft_value *value)
{
    graft_graph *graph = value->graph;
    value->original = true;
    if (!g_hash_table_add(graph->reading->values, value))
        note_fault(graph->model, "the value '%s' is defined twice in graph '%s'", value->name, graph->name);
    return value;
}

graft_value *graft_build_input(graft_graph *graph, const char *name)
{
    graft_value *value = graft_build_find(graph, name);
    if (!value || !value->is_stored || value->is_input)
        value = define(value_new(graph, copy_name(graph->model, name)));
    value->is_input = true;
    g_ptr_array_add(graph->inputs, value);
    return value;
}

graft_value *graft_build_stored(graft_graph *graph, const char *name, const graft_tensor *tensor)
{
    graft_value *value = graft_build_find(graph, name);
    if (!value || !value->is_input || value->is_stored)
        value = define(value_new(graph, copy_name(graph->model, name)));
    value_hold(value, &value->stored, tensor);
    graph_add_stored(graph, value);
    return value;
}

void graft_build_output(graft_graph *graph, const char *name)
{
    g_ptr_array_add(graph->reading->output_names, (void *)copy_name(graph->model, name));
}

graft_node *graft_build_node(graft_graph *graph, const char *domain, const char *type, const char *name,
                             const char *const *inputs, int input_count, const char *const *outputs, int output_count)
{
    graft_model *model = graph->model;
    graft_node *node = node_new(graph, domain ? domain : "", type ? type : "", input_count, output_count);
    node->name = copy_name(model, name);
    node->original = true;
    for (int i = 0; i < input_count; i++) {
        if (!inputs[i] || !*inputs[i])
            continue;
        node->inputs[i].value = graft_build_find(graph, inputs[i]);
        if (node->inputs[i].value)
            continue;
        struct open_read read = {&node->inputs[i], copy_name(model, inputs[i])};
        g_array_append_val(graph->reading->open_reads, read);
    }
    for (int i = 0; i < output_count; i++)
        if (outputs[i] && *outputs[i])
            define(node_add_output(node, i, copy_name(model, outputs[i])));
    graph_insert(graph, graph->last, node);
    return node;
}

void graft_build_overload(graft_node *node, const char *overload)
{
    node_set_overload(node, copy_name(node_model(node), overload));
}

graft_attr *graft_build_attr(graft_model *model, const char *name, graft_attr_kind kind, const void *items,
                             int64_t count, const char *reference)
{
    graft_attr *attr = attr_new(&model->arena, copy_name(model, name), kind, reference ? NULL : items, count);
    attr->reference = arena_text(&model->arena, reference);
    for (int64_t i = 0; attr_item_kind(kind) == GRAFT_ATTR_TENSOR && i < attr->count; i++)
        if (graft_attr_tensor(attr, i))
            g_ptr_array_add(model->tensors, graft_tensor_retain(graft_attr_tensor(attr, i)));
    return attr;
}

void graft_build_add_attr(graft_node *node, graft_attr *attr)
{
    struct reading *reading = node->graph->reading;
    if (reading->attrs_node != node) {
        reading_flush_attrs(reading);
        reading->attrs_node = node;
        for (int i = 0; i < node->attr_count; i++)
            g_ptr_array_add(reading->attrs, (void *)node->attrs[i]);
    }
    if (reading->attrs->len >= MOST_ATTRIBUTES)
        note_fault(node_model(node), "a %s node has more than %d attributes", node->details->type, MOST_ATTRIBUTES);
    else
        g_ptr_array_add(reading->attrs, attr);
}

void graft_build_parameter(graft_graph *function, graft_attr *attr)
{
    if (function->parameters->len >= MOST_ATTRIBUTES)
        note_fault(function->model, "the function '%s' has more than %d attributes", function->name, MOST_ATTRIBUTES);
    else
        g_ptr_array_add(function->parameters, attr);
}

void graft_build_declare(graft_value *value, const graft_type *type)
{
    if (value)
        value_declare(value, type);
}

void graft_build_alias(graft_value *value, const char *name)
{
    graft_model *model = value->graph->model;
    size_t count = value->details->aliases ? g_strv_length((char **)value->details->aliases) : 0;
    const char **aliases = (const char **)value->details->aliases;
    if ((count & (count - 1)) == 0) { /* the array is full at each power of two */
        aliases = ARENA_NEW(&model->arena, const char *, 2 * count + 2);
        if (count)
            memcpy(aliases, value->details->aliases, count * sizeof *aliases);
    }
    aliases[count] = copy_name(model, name);
    value_edit(value)->aliases = aliases;
}

void graft_build_outlined(graft_graph *function)
{
    function->outlined = true;
}

void graft_build_keep(graft_node *node)
{
    node_keep(node);
    node->marked = true;
}

bool graft_node_is_marked(const graft_node *node)
{
    return node && node->marked;
}

void graft_build_pin(graft_value *value)
{
    if (value)
        value->pinned = value->pinned_by_format = true;
}

void graft_build_model_origin(graft_model *model, const void *origin)
{
    model->origin = origin;
}

void graft_build_graph_origin(graft_graph *graph, const void *origin)
{
    graph->origin = origin;
}

void graft_build_node_origin(graft_node *node, const void *origin)
{
    node->origin = origin;
}

void graft_build_value_origin(graft_value *value, const void *origin)
{
    value_set_origin(value, origin);
}

void graft_build_attr_origin(graft_attr *attr, const void *origin)
{
    attr->origin = origin;
}
