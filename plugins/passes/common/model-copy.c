#include "model-copy.h"

bool is_fed(const graft_value *input)
{
    return graft_value_use_count(input) && !graft_value_constant(input);
}

static const char *numbered(struct copier *copier, char prefix, int64_t number)
{
    char name[32];
    g_snprintf(name, sizeof name, "%c%" G_GINT64_FORMAT, prefix, number);
    return g_string_chunk_insert(copier->names, name);
}

/* In the middle of a run a value need not have a name of its own, but it has an id. */
const char *name_in_copy(struct copier *copier, const graft_value *value)
{
    return value ? numbered(copier, 'v', graft_value_id(value)) : "";
}

const char *new_name_in_copy(struct copier *copier)
{
    return numbered(copier, 't', copier->new_values++);
}

const graft_type *copy_type(const graft_model *model, const graft_type *type)
{
    graft_kind kind = graft_type_kind(type);
    if (kind == GRAFT_KIND_UNKNOWN)
        return NULL;
    if (kind != GRAFT_KIND_TENSOR)
        return graft_type_container(model, kind, graft_type_dtype(type), copy_type(model, graft_type_element(type)));
    graft_dim dims[GRAFT_MAX_RANK];
    for (int axis = 0; axis < graft_type_rank(type); axis++)
        dims[axis] =
            graft_dim_is_static(graft_type_dims(type)[axis]) ? graft_type_dims(type)[axis] : graft_dim_unknown();
    return graft_type_tensor(model, graft_type_dtype(type), graft_type_rank(type), dims);
}

static void declare(const struct copier *copier, graft_value *copy, const graft_value *value)
{
    const graft_type *type = graft_value_type(value);
    if (copy)
        graft_build_declare(copy,
                            copy_type(copier->model, graft_type_kind(type) ? type : graft_value_declared_type(value)));
}

static void copy_graph(struct copier *copier, graft_graph *copy, const graft_graph *graph);

static const void *copy_item(struct copier *copier, const graft_attr *attr, int64_t index)
{
    const graft_graph *body = graft_attr_graph(attr, index);
    if (graft_attr_tensor(attr, index))
        return graft_attr_tensor(attr, index);
    if (!body)
        return copy_type(copier->model, graft_attr_type(attr, index));
    graft_graph *copy = graft_build_body(copier->model, "body");
    copy_graph(copier, copy, body);
    return copy;
}

static graft_attr *copy_attr(struct copier *copier, const graft_attr *attr)
{
    graft_attr_kind kind = graft_attr_kind_of(attr);
    int64_t count = graft_attr_count(attr);
    g_autofree graft_string *strings = NULL;
    g_autofree const void **pointers = NULL;
    const void *items;
    if (kind == GRAFT_ATTR_INT || kind == GRAFT_ATTR_INTS) {
        items = graft_attr_ints(attr).items;
    } else if (kind == GRAFT_ATTR_FLOAT || kind == GRAFT_ATTR_FLOATS) {
        items = graft_attr_floats(attr).items;
    } else if (kind == GRAFT_ATTR_STRING || kind == GRAFT_ATTR_STRINGS) {
        strings = g_new(graft_string, count);
        for (int64_t i = 0; i < count; i++)
            strings[i] = graft_attr_string(attr, i);
        items = strings;
    } else {
        pointers = g_new(const void *, count);
        for (int64_t i = 0; i < count; i++)
            pointers[i] = copy_item(copier, attr, i);
        items = (const void *)pointers;
    }
    return graft_build_attr(copier->model, graft_attr_name(attr), kind, items, count, graft_attr_reference(attr));
}

static void pair_up(const struct copier *copier, const graft_value *value, const graft_value *copy)
{
    if (copier->copies && value)
        g_hash_table_insert(copier->copies, (void *)value, (void *)copy);
}

static void copy_node(struct copier *copier, graft_graph *graph, const graft_node *node)
{
    int input_count = graft_node_input_count(node), output_count = graft_node_output_count(node);
    g_autofree const char **names = g_new(const char *, input_count + output_count + 1);
    for (int i = 0; i < input_count; i++)
        names[i] = copier->input_name ? copier->input_name(copier, graph, node, i)
                                      : name_in_copy(copier, graft_node_input(node, i));
    for (int i = 0; i < output_count; i++)
        names[input_count + i] = copier->output_name ? copier->output_name(copier, graph, node, i)
                                                     : name_in_copy(copier, graft_node_output(node, i));
    graft_node *copy = graft_build_node(graph, graft_node_domain(node), graft_node_type(node), graft_node_name(node),
                                        names, input_count, names + input_count, output_count);
    graft_build_overload(copy, graft_node_overload(node));
    for (int i = 0; i < output_count; i++)
        pair_up(copier, graft_node_output(node, i), graft_node_output(copy, i));
    for (int i = 0; graft_node_attr_at(node, i); i++)
        graft_build_add_attr(copy, copy_attr(copier, graft_node_attr_at(node, i)));
}

static void copy_graph(struct copier *copier, graft_graph *copy, const graft_graph *graph)
{
    bool is_main = kit_is_main_graph(graph);
    const char *domain;
    int64_t version;
    for (int i = 0; !graft_graph_owner(graph) && graft_graph_import(graph, i, &domain, &version); i++)
        graft_build_import(copy, domain, version);
    for (int i = 0; i < graft_graph_input_count(graph); i++) {
        const graft_value *input = graft_graph_input(graph, i);
        if (is_main && !is_fed(input))
            continue;
        graft_value *twin = graft_build_input(copy, name_in_copy(copier, input));
        declare(copier, twin, input);
        pair_up(copier, input, twin);
    }
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));)
        if (!is_main || !graft_value_is_input(value) || graft_value_constant(value))
            graft_build_stored(copy, name_in_copy(copier, value), graft_value_stored(value));
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        copy_node(copier, copy, node);
    for (int i = 0; i < graft_graph_output_count(graph); i++) {
        const char *name = name_in_copy(copier, graft_graph_output(graph, i));
        graft_build_output(copy, name);
        declare(copier, graft_build_find(copy, name), graft_graph_output(graph, i));
    }
}

static void copy_function(struct copier *copier, const graft_graph *function)
{
    graft_graph *copy = graft_build_function(copier->model, graft_function_domain(function), graft_graph_name(function),
                                             graft_function_overload(function));
    for (int i = 0; graft_function_parameter(function, i); i++)
        graft_build_parameter(copy, copy_attr(copier, graft_function_parameter(function, i)));
    copy_graph(copier, copy, function);
}

static void build(graft_model *model, void *data)
{
    struct copier *copier = data;
    copier->model = model;
    graft_graph *graph = graft_build_main(model, "copy");
    copy_graph(copier, graph, graft_model_graph(copier->original));
    for (int i = 0; i < graft_model_function_count(copier->original); i++)
        copy_function(copier, graft_model_function(copier->original, i));
    if (copier->finish)
        copier->finish(copier, graph);
}

graft_model *copy_model(struct copier *copier, graft_error **error)
{
    g_autoptr(GStringChunk) names = g_string_chunk_new(1 << 12);
    copier->names = names;
    return graft_model_build(graft_model_host(copier->original), build, copier, error);
}
