/* The old side of a region as a small model, built the way a reader builds one. */
#include "core/host/verify/region.h"
#include "core/ir/graph/attr.h"
#include "core/ir/infer/infer.h"

#include <graft/model.h>

struct copy {
    graft_model *model;
    GHashTable *symbols; /* from each named symbol of the copy to the original's */
};

/* Each symbol gets a name of its own, though several may have one. */
static graft_dim as_named(graft_dim dim, bool contained, const void *data)
{
    (void)contained;
    const struct copy *copy = data;
    GHashTable *symbols = copy->symbols;
    if (!dim.expr || graft_dim_is_unknown(dim))
        return dim;
    graft_dim name = graft_dim_named(copy->model, graft_dim_text(dim));
    for (int number = 2;
         g_hash_table_contains(symbols, name.expr) && g_hash_table_lookup(symbols, name.expr) != dim.expr; number++) {
        g_autofree char *text = g_strdup_printf("%s_%d", graft_dim_text(dim), number);
        name = graft_dim_named(copy->model, text);
    }
    g_hash_table_insert(symbols, (void *)name.expr, (void *)dim.expr);
    return name;
}

static void declare(const struct copy *copy, graft_graph *graph, const graft_value *value)
{
    graft_build_declare(graft_build_find(graph, value->name),
                        type_map_dims(graph->model, graft_value_type(value), as_named, copy));
}

static void copy_contents(const struct copy *copy, graft_graph *target, const graft_graph *graph);

static void copy_node(const struct copy *copy, graft_graph *graph, const graft_node *node)
{
    g_autofree const char **names = g_new(const char *, node->input_count + node->output_count + 1);
    for (int i = 0; i < node->input_count; i++)
        names[i] = graft_value_name(node->inputs[i].value);
    for (int i = 0; i < node->output_count; i++)
        names[node->input_count + i] = graft_value_name(node->outputs[i]);
    graft_node *target = graft_build_node(graph, node->details->domain, node->details->type, node->name, names,
                                          node->input_count, names + node->input_count, node->output_count);
    graft_build_overload(target, node->details->overload);
    for (int i = 0; i < node->attr_count; i++) {
        const graft_attr *attr = node->attrs[i];
        graft_attr *own =
            graft_build_attr(graph->model, attr->name, attr->kind, attr->items, attr->count, attr->reference);
        for (int64_t k = 0; attr_holds_graphs(own) && k < own->count; k++) {
            graft_graph *body = graft_build_body(graph->model, graft_attr_graph(attr, k)->name);
            copy_contents(copy, body, graft_attr_graph(attr, k));
            ((graft_graph **)own->items)[k] = body;
        }
        graft_build_add_attr(target, own);
    }
}

static void copy_contents(const struct copy *copy, graft_graph *target, const graft_graph *graph)
{
    for (guint i = 0; i < graph->inputs->len; i++) {
        graft_build_input(target, graft_value_name(graph->inputs->pdata[i]));
        declare(copy, target, graph->inputs->pdata[i]);
    }
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));)
        graft_build_stored(target, value->name, value->stored);
    FOR_EACH_NODE(node, graph)
        copy_node(copy, target, node);
    for (int i = 0; i < graph->sink->input_count; i++) {
        graft_build_output(target, graph->sink->inputs[i].value->name);
        declare(copy, target, graph->sink->inputs[i].value);
    }
}

static void copy_imports(graft_graph *copy, const graft_graph *graph)
{
    const char *domain;
    int64_t version;
    for (int i = 0; graft_graph_import(graph, i, &domain, &version); i++)
        graft_build_import(copy, domain, version);
}

static void copy_functions(const struct copy *copy, const graft_model *model)
{
    for (guint i = 0; i < model->functions->len; i++) {
        const graft_graph *function = model->functions->pdata[i];
        if (function->state != LIVE)
            continue;
        graft_graph *own = graft_build_function(copy->model, function->domain, function->name, function->overload);
        copy_imports(own, function);
        copy_contents(copy, own, function);
        g_ptr_array_extend(own->parameters, function->parameters, NULL, NULL);
    }
}

struct extraction {
    GHashTable *inputs; /* of the region */
    const struct copy *copy;
    graft_graph *graph;
    GPtrArray *reads;
};

static void need_value(struct extraction *extraction, const graft_value *value, GPtrArray *needed)
{
    if (graft_build_find(extraction->graph, value->name))
        return;
    if (g_hash_table_contains(extraction->inputs, value)) {
        graft_build_input(extraction->graph, value->name);
        declare(extraction->copy, extraction->graph, value);
    } else if (graft_value_constant(value) || !value->producer) {
        graft_build_stored(extraction->graph, value->name, value->stored ? value->stored : value->known);
    } else {
        g_ptr_array_add(needed, value->producer);
    }
}

static void need_reads(graft_node *node, GPtrArray *needed, void *data)
{
    struct extraction *extraction = data;
    extraction->reads->len = 0;
    node_reads(node, extraction->reads);
    for (guint i = 0; i < extraction->reads->len; i++)
        need_value(extraction, extraction->reads->pdata[i], needed);
}

static void build_old_side(graft_model *model, void *data)
{
    const struct region *region = data;
    const graft_graph *graph = graft_value_graph(region->olds->pdata[0]);
    g_autoptr(GHashTable) symbols = g_hash_table_new(NULL, NULL);
    const struct copy copy = {model, symbols};
    GHashTableIter properties;
    g_hash_table_iter_init(&properties, graph->model->properties);
    for (void *key, *value; g_hash_table_iter_next(&properties, &key, &value);)
        graft_build_property(model, key, value);
    g_autoptr(GPtrArray) reads = g_ptr_array_new();
    g_autoptr(GPtrArray) starts = g_ptr_array_new();
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    g_autoptr(GHashTable) inputs = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < region->inputs->len; i++)
        g_hash_table_add(inputs, region->inputs->pdata[i]);
    struct extraction extraction = {inputs, &copy, graft_build_main(model, "reproducer"), reads};
    copy_imports(extraction.graph, graph);
    for (guint i = 0; i < region->olds->len; i++)
        need_value(&extraction, region->olds->pdata[i], starts);
    sort_nodes(graph->model, starts, need_reads, &extraction, order);
    bool calls = false;
    for (guint i = 0; i < order->len; i++) {
        const graft_node *node = order->pdata[i];
        copy_node(&copy, extraction.graph, node);
        calls |= node->details->function || node->details->body_count;
    }
    for (guint i = 0; i < region->olds->len; i++) {
        graft_build_output(extraction.graph, graft_value_name(region->olds->pdata[i]));
        declare(&copy, extraction.graph, region->olds->pdata[i]);
    }
    if (calls)
        copy_functions(&copy, graph->model);
}

graft_model *region_as_model(const struct region *region)
{
    return graft_model_build(graft_value_graph(region->olds->pdata[0])->model->host, build_old_side, (void *)region,
                             NULL);
}
