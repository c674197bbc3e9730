/* Which op a node means, under its graph's imports. */
#include "core/ir/graph/graph.h"
#include "core/ir/op/signature.h"

#include <string.h>

const char *domain_key(const char *domain)
{
    return strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

char *function_key(const char *domain, const char *name, const char *overload)
{
    domain = domain_key(domain);
    return g_strdup_printf("%zu %zu %s%s%s", strlen(domain), strlen(name), domain, name, overload);
}

void graph_add_import(graft_graph *graph, const char *domain, int64_t version)
{
    graph = graph->root;
    if (!graph->imports)
        graph->imports = g_array_new(false, false, sizeof(struct import));
    struct import import = {arena_text(&graph->model->arena, domain), version};
    g_array_append_val(graph->imports, import);
}

bool graft_graph_import(const graft_graph *graph, int index, const char **domain, int64_t *version)
{
    const GArray *imports = graph->root->imports;
    if (!imports || (guint)index >= imports->len)
        return false;
    *domain = g_array_index(imports, struct import, index).domain;
    *version = g_array_index(imports, struct import, index).version;
    return true;
}

int64_t graft_graph_opset(const graft_graph *graph, const char *domain)
{
    const char *imported;
    int64_t version, found = 0;
    domain = domain_key(domain);
    for (int i = 0; graft_graph_import(graph, i, &imported, &version); i++) {
        if (strcmp(domain_key(imported), domain) != 0)
            continue;
        /* Runtimes disagree on which of two different imports holds, so neither does. */
        if (found && found != version)
            return 0;
        found = version;
    }
    return found;
}

uint64_t op_bit(const char *name)
{
    return UINT64_C(1) << g_str_hash(name) % 63;
}

struct op_name *model_op_name(graft_model *model, const char *text)
{
    struct op_name *name = g_hash_table_lookup(model->op_names, text);
    if (!name) {
        name = ARENA_NEW(&model->arena, struct op_name, 1);
        name->text = arena_text(&model->arena, text);
        name->bit = op_bit(text);
        name->index = (int)g_hash_table_size(model->op_names);
        name->previous = model->last_op_name;
        model->last_op_name = name;
        g_hash_table_insert(model->op_names, (void *)name->text, name);
    }
    return name;
}

void node_resolve(graft_node *node, int64_t version)
{
    graft_model *model = node_model(node);
    struct op_table *table = model->ops;
    const char *domain = domain_key(node->details->domain);
    if (model->functions->len) {
        g_autofree char *key = function_key(domain, node->details->type, node->details->overload);
        graft_graph *function = g_hash_table_lookup(model->functions_by_key, key);
        if (function != node->details->function)
            node_edit(node)->function = function;
    }
    const char *mistake = NULL;
    node->definition = op_table_resolve(table, domain, node->details->type, version, &mistake);
    if (node->definition && !node->details->function) {
        node->op = model_op_name(model, node->definition->name);
        return;
    }
    /* Where the model and a plugin both define the op, the model's function is all that we can rely on. */
    node->definition = NULL;
    g_autofree char *name =
        *domain ? g_strconcat(domain, ".", node->details->type, NULL) : g_strdup(node->details->type);
    node->op = model_op_name(model, name);
    node->misversioned = mistake || op_table_named(table, name, &mistake);
    if (mistake)
        node_edit(node)->fault = mistake;
    else if (node->misversioned && !node->details->function)
        node_edit(node)->fault =
            arena_printf(&model->arena, "%s is not defined for opset %" G_GINT64_FORMAT, name, version);
    else if (!node->details->function)
        node_edit(node)->fault = "no plugin defines this op";
}
