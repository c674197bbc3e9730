#include "rounded-copy.h"
#include "precision.h"

#include <graft/build.h>

struct copier {
    const graft_model *original;
    GHashTable *rounded;
    const GPtrArray *watched;
    graft_model *model;
    GStringChunk *names;
    int64_t new_values;
};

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
static const char *name_of(struct copier *copier, const graft_value *value)
{
    return value ? numbered(copier, 'v', graft_value_id(value)) : "";
}

static const char *new_name(struct copier *copier)
{
    return numbered(copier, 't', copier->new_values++);
}

/* Without its symbols, which belong to the original. */
static const graft_type *copy_type(const struct copier *copier, const graft_type *type)
{
    graft_kind kind = graft_type_kind(type);
    if (kind == GRAFT_KIND_UNKNOWN)
        return NULL;
    if (kind != GRAFT_KIND_TENSOR)
        return graft_type_container(copier->model, kind, graft_type_dtype(type),
                                    copy_type(copier, graft_type_element(type)));
    graft_dim dims[GRAFT_MAX_RANK];
    for (int axis = 0; axis < graft_type_rank(type); axis++)
        dims[axis] =
            graft_dim_is_static(graft_type_dims(type)[axis]) ? graft_type_dims(type)[axis] : graft_dim_unknown();
    return graft_type_tensor(copier->model, graft_type_dtype(type), graft_type_rank(type), dims);
}

static void declare(const struct copier *copier, graft_value *copy, const graft_value *value)
{
    const graft_type *type = graft_value_type(value);
    if (copy)
        graft_build_declare(copy, copy_type(copier, graft_type_kind(type) ? type : graft_value_declared_type(value)));
}

static graft_node *add_unary(graft_graph *graph, const char *op, const char *input, const char *output)
{
    return graft_build_node(graph, "", op, "", &input, 1, &output, 1);
}

static void add_rounding(struct copier *copier, graft_graph *graph, const char *input, const char *output)
{
    const char *half = new_name(copier);
    const int64_t types[] = {GRAFT_FLOAT16, GRAFT_FLOAT32};
    graft_node *casts[] = {add_unary(graph, "Cast", input, half), add_unary(graph, "Cast", half, output)};
    for (int i = 0; i < 2; i++)
        graft_build_add_attr(casts[i], graft_build_attr(copier->model, "to", GRAFT_ATTR_INT, &types[i], 1, NULL));
}

static void copy_graph(struct copier *copier, graft_graph *copy, const graft_graph *graph);

static const void *copy_item(struct copier *copier, const graft_attr *attr, int64_t index)
{
    const graft_graph *body = graft_attr_graph(attr, index);
    if (graft_attr_tensor(attr, index))
        return graft_attr_tensor(attr, index);
    if (!body)
        return copy_type(copier, graft_attr_type(attr, index));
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

static bool is_rounded(const struct copier *copier, const graft_node *node)
{
    return copier->rounded && g_hash_table_contains(copier->rounded, node);
}

static const char *input_name(struct copier *copier, graft_graph *graph, const graft_node *node, int index)
{
    const graft_value *input = graft_node_input(node, index);
    if (!is_rounded(copier, node) || !converts_input(node, index, GRAFT_FLOAT32, GRAFT_FLOAT16) ||
        is_rounded(copier, graft_value_producer(input)))
        return name_of(copier, input);
    const char *rounded = new_name(copier);
    add_rounding(copier, graph, name_of(copier, input), rounded);
    return rounded;
}

/* The builder sorts the nodes, so the Casts of a result may come before its node. */
static const char *output_name(struct copier *copier, graft_graph *graph, const graft_node *node, int index)
{
    const graft_value *output = graft_node_output(node, index);
    if (!is_rounded(copier, node) || graft_value_dtype(output) != GRAFT_FLOAT32)
        return name_of(copier, output);
    const char *exact = new_name(copier);
    add_rounding(copier, graph, exact, name_of(copier, output));
    return exact;
}

static void copy_node(struct copier *copier, graft_graph *graph, const graft_node *node)
{
    int input_count = graft_node_input_count(node), output_count = graft_node_output_count(node);
    g_autofree const char **names = g_new(const char *, input_count + output_count + 1);
    for (int i = 0; i < input_count; i++)
        names[i] = input_name(copier, graph, node, i);
    for (int i = 0; i < output_count; i++)
        names[input_count + i] = output_name(copier, graph, node, i);
    graft_node *copy = graft_build_node(graph, graft_node_domain(node), graft_node_type(node), graft_node_name(node),
                                        names, input_count, names + input_count, output_count);
    graft_build_overload(copy, graft_node_overload(node));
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
        if (!is_main || is_fed(input))
            declare(copier, graft_build_input(copy, name_of(copier, input)), input);
    }
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));)
        if (!is_main || !graft_value_is_input(value) || graft_value_constant(value))
            graft_build_stored(copy, name_of(copier, value), graft_value_stored(value));
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        copy_node(copier, copy, node);
    for (int i = 0; i < graft_graph_output_count(graph); i++) {
        const char *name = name_of(copier, graft_graph_output(graph, i));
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
    graft_graph *graph = graft_build_main(model, "rounded");
    copy_graph(copier, graph, graft_model_graph(copier->original));
    for (int i = 0; i < graft_model_function_count(copier->original); i++)
        copy_function(copier, graft_model_function(copier->original, i));
    for (guint i = 0; copier->watched && i < copier->watched->len; i++) {
        const char *magnitudes = new_name(copier), *largest = new_name(copier);
        add_unary(graph, "Abs", name_of(copier, copier->watched->pdata[i]), magnitudes);
        add_unary(graph, "ReduceMax", magnitudes, largest);
        graft_build_output(graph, largest);
    }
}

graft_model *copy_with_rounding(const graft_model *model, GHashTable *rounded, const GPtrArray *watched,
                                graft_error **error)
{
    g_autoptr(GStringChunk) names = g_string_chunk_new(1 << 12);
    struct copier copier = {.original = model, .rounded = rounded, .watched = watched, .names = names};
    return graft_model_build(graft_model_host(model), build, &copier, error);
}
