/* From an instance to a model, and back. */
#include "tools/check/instance.h"

#include <graft/build.h>
#include <graft/model.h>

/* The extent that stands in for one which is not known. */
enum { USUAL_EXTENT = 2 };

/* To a model */

struct builder {
    const struct instance *instance;
    enum instance_view view;
    graft_model *model;
};

static void build_graph(const struct builder *builder, graft_graph *target, const struct graph *graph);

static graft_dtype item_dtype(graft_attr_kind kind)
{
    switch (kind) {
    case GRAFT_ATTR_INT:
    case GRAFT_ATTR_INTS:
        return GRAFT_INT64;
    case GRAFT_ATTR_FLOAT:
    case GRAFT_ATTR_FLOATS:
        return GRAFT_FLOAT64;
    default:
        return GRAFT_STRING;
    }
}

static graft_attr *build_attribute(const struct builder *builder, const struct attribute *attribute)
{
    graft_model *model = builder->model;
    if (attribute->body) {
        graft_graph *body = graft_build_body(model, attribute->body->name);
        build_graph(builder, body, attribute->body);
        return graft_build_attr(model, attribute->name, attribute->kind, &body, 1, NULL);
    }
    if (!attribute->items || attribute->kind == GRAFT_ATTR_TENSOR)
        return graft_build_attr(model, attribute->name, attribute->kind, &attribute->items, attribute->items != NULL,
                                attribute->reference);
    int64_t count = graft_tensor_count(attribute->items);
    g_autofree graft_string *items = g_new0(graft_string, count + 1); /* which is the largest kind of item */
    graft_tensor_read(attribute->items, 0, count, item_dtype(attribute->kind), items);
    return graft_build_attr(model, attribute->name, attribute->kind, items, count, NULL);
}

/* Axes of one name take that of the first. */
static int64_t extent_of(const struct instance *instance, const char *symbol)
{
    for (guint i = 0; i < instance->main->leaves->len; i++) {
        const struct leaf *leaf = instance->main->leaves->pdata[i];
        for (int axis = 0; axis < leaf->form.rank; axis++)
            if (leaf->symbols[axis] == symbol)
                return leaf->form.extents[axis];
    }
    return USUAL_EXTENT;
}

static const graft_type *leaf_type(const struct builder *builder, const struct leaf *leaf, bool is_main)
{
    const struct form *form = &leaf->form;
    if (!form->dtype)
        return NULL;
    if (leaf->hides_rank && (builder->view == AS_DECLARED || !is_main))
        return graft_type_tensor(builder->model, form->dtype, GRAFT_UNKNOWN_RANK, NULL);
    graft_dim dims[MOST_AXES];
    for (int axis = 0; axis < form->rank; axis++) {
        const char *symbol = leaf->symbols[axis];
        dims[axis] = graft_dim_of(symbol ? extent_of(builder->instance, symbol) : form->extents[axis]);
        if (symbol && builder->view != WITH_SIZES)
            dims[axis] = graft_dim_named(builder->model, symbol);
    }
    return graft_type_tensor(builder->model, form->dtype, form->rank, dims);
}

static void build_graph(const struct builder *builder, graft_graph *target, const struct graph *graph)
{
    for (guint i = 0; i < graph->imports->len; i++) {
        const struct import *import = &g_array_index(graph->imports, struct import, i);
        graft_build_import(target, import->domain, import->version);
    }
    for (guint i = 0; i < graph->leaves->len; i++) {
        const struct leaf *leaf = graph->leaves->pdata[i];
        if (leaf->is_input)
            graft_build_declare(graft_build_input(target, leaf->name),
                                leaf_type(builder, leaf, graph == builder->instance->main));
        if (leaf->tensor)
            graft_build_stored(target, leaf->name, leaf->tensor);
    }
    for (guint i = 0; i < graph->nodes->len; i++) {
        const struct node *node = graph->nodes->pdata[i];
        graft_node *built = graft_build_node(target, node->domain, node->type, "", node->inputs, node->input_count,
                                             node->outputs, node->output_count);
        for (int k = 0; k < node->attribute_count; k++)
            graft_build_add_attr(built, build_attribute(builder, &node->attributes[k]));
    }
    for (guint i = 0; i < graph->outputs->len; i++)
        graft_build_output(target, graph->outputs->pdata[i]);
    for (int i = 0; graph->parameters && i < graph->parameters->attribute_count; i++)
        graft_build_parameter(target, build_attribute(builder, &graph->parameters->attributes[i]));
}

static void build_model(graft_model *model, void *data)
{
    struct builder *builder = data;
    builder->model = model;
    const struct instance *instance = builder->instance;
    build_graph(builder, graft_build_main(model, instance->main->name), instance->main);
    for (guint i = 0; i < instance->functions->len; i++) {
        const struct graph *function = instance->functions->pdata[i];
        build_graph(builder, graft_build_function(model, function->domain, function->name, ""), function);
    }
}

graft_model *instance_model(const graft_host *host, const struct instance *instance, enum instance_view view)
{
    graft_model *model = graft_model_build(host, build_model, &(struct builder){instance, view, NULL}, NULL);
    if (model && instance->trusts_dim_names)
        graft_model_trust_dim_names(model);
    return model;
}

/* From a model */

static bool read_graph(struct graph *target, const graft_graph *graph);

static const char *name_of(const graft_value *value)
{
    return value ? g_intern_string(graft_value_name(value)) : NULL;
}

/* One that outlives the model, or NULL past the limits. */
static graft_tensor *copy_tensor(const graft_tensor *tensor)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    int64_t count = graft_tensor_count(tensor);
    if (!tensor || count > MOST_ELEMENTS || graft_tensor_shape(tensor).count > MOST_AXES)
        return NULL;
    g_autofree void *elements = g_malloc_n((size_t)count + 1, graft_dtype_size(dtype));
    if (!elements || !graft_tensor_read(tensor, 0, count, dtype, elements))
        return NULL;
    return graft_tensor_new(dtype, graft_tensor_shape(tensor), dtype, elements);
}

static graft_tensor *items_of(const graft_attr *attr)
{
    graft_attr_kind kind = graft_attr_kind_of(attr);
    int64_t count = graft_attr_count(attr);
    graft_ints shape = {&count, kind == GRAFT_ATTR_INTS || kind == GRAFT_ATTR_FLOATS || kind == GRAFT_ATTR_STRINGS};
    if (kind == GRAFT_ATTR_INT || kind == GRAFT_ATTR_INTS)
        return graft_tensor_new(GRAFT_INT64, shape, GRAFT_INT64, graft_attr_ints(attr).items);
    if (kind == GRAFT_ATTR_FLOAT || kind == GRAFT_ATTR_FLOATS)
        return graft_tensor_new(GRAFT_FLOAT32, shape, GRAFT_FLOAT64, graft_attr_floats(attr).items);
    if (kind != GRAFT_ATTR_STRING && kind != GRAFT_ATTR_STRINGS)
        return kind == GRAFT_ATTR_TENSOR ? copy_tensor(graft_attr_tensor(attr, 0)) : NULL;
    g_autofree graft_string *strings = g_new(graft_string, count + 1);
    for (int64_t i = 0; i < count; i++)
        strings[i] = graft_attr_string(attr, i);
    return graft_tensor_new(GRAFT_STRING, shape, GRAFT_STRING, strings);
}

static bool read_attribute(struct node *node, const graft_attr *attr)
{
    struct attribute attribute = {.name = graft_attr_name(attr),
                                  .kind = graft_attr_kind_of(attr),
                                  .reference = g_intern_string(graft_attr_reference(attr))};
    bool is_read = node->attribute_count < MOST_ATTRIBUTES;
    if (attribute.kind == GRAFT_ATTR_GRAPH && !attribute.reference) {
        attribute.body = graph_new(graft_graph_name(graft_attr_graph(attr, 0)));
        is_read &= read_graph(attribute.body, graft_attr_graph(attr, 0));
    } else if (attribute.kind && !attribute.reference) {
        attribute.items = items_of(attr);
        is_read &= attribute.items != NULL;
    }
    node_set_attribute(node, attribute);
    return is_read;
}

static bool read_node(struct graph *graph, const graft_node *source)
{
    if (graft_node_input_count(source) > MOST_OPERANDS || graft_node_output_count(source) > MOST_OPERANDS)
        return false;
    struct node *node = g_new0(struct node, 1);
    g_ptr_array_add(graph->nodes, node);
    node->id = graft_node_id(source);
    node->op = g_intern_string(graft_node_op(source));
    node->domain = g_intern_string(graft_node_domain(source));
    node->type = g_intern_string(graft_node_type(source));
    for (; node->input_count < graft_node_input_count(source); node->input_count++)
        node->inputs[node->input_count] = name_of(graft_node_input(source, node->input_count));
    for (; node->output_count < graft_node_output_count(source); node->output_count++)
        node->outputs[node->output_count] = name_of(graft_node_output(source, node->output_count));
    for (int i = 0; graft_node_attr_at(source, i); i++)
        if (!read_attribute(node, graft_node_attr_at(source, i)))
            return false;
    return true;
}

static struct form form_of_type(const graft_type *type)
{
    struct form form = {.dtype = graft_type_dtype(type), .rank = CLAMP(graft_type_rank(type), 0, MOST_AXES)};
    for (int axis = 0; axis < form.rank; axis++) {
        graft_dim dim = graft_type_dims(type)[axis];
        form.extents[axis] = graft_dim_is_static(dim) ? dim.size : USUAL_EXTENT;
    }
    return form;
}

/* A body's inputs keep no shape, since that would go stale with the first change. */
static bool read_input(struct graph *graph, const graft_value *input, bool is_main)
{
    const graft_type *type = graft_value_declared_type(input);
    struct leaf *leaf = graph_add_leaf(graph, graft_value_name(input));
    leaf->is_input = true;
    if (graft_type_kind(type) != GRAFT_KIND_TENSOR || graft_type_rank(type) > MOST_AXES)
        return !is_main;
    leaf->form = form_of_type(type);
    leaf->hides_rank = is_main ? graft_type_rank(type) < 0 : graft_type_rank(type) != 0;
    for (int axis = 0; axis < leaf->form.rank; axis++) {
        graft_dim dim = graft_type_dims(type)[axis];
        g_autofree char *own = g_strdup_printf("n%u_%d", graph->leaves->len, axis);
        leaf->symbols[axis] = g_intern_string(graft_dim_is_unknown(dim) ? own : graft_dim_text(dim));
    }
    return true;
}

static bool read_stored(struct graph *graph, const graft_value *value)
{
    graft_tensor *tensor = copy_tensor(graft_value_stored(value));
    if (!tensor)
        return false;
    struct leaf *leaf = NULL;
    for (guint i = 0; i < graph->leaves->len; i++)
        if (((struct leaf *)graph->leaves->pdata[i])->name == name_of(value))
            leaf = graph->leaves->pdata[i];
    leaf_set_tensor(leaf ? leaf : graph_add_leaf(graph, graft_value_name(value)), tensor);
    return true;
}

static bool read_graph(struct graph *target, const graft_graph *graph)
{
    bool is_main = graph == graft_model_graph(graft_graph_model(graph)), is_read = true;
    const char *domain;
    int64_t version;
    for (int i = 0; !graft_graph_owner(graph) && graft_graph_import(graph, i, &domain, &version); i++)
        graph_set_opset(target, domain, version);
    for (int i = 0; i < graft_graph_input_count(graph); i++)
        is_read &= read_input(target, graft_graph_input(graph, i), is_main);
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));)
        is_read &= read_stored(target, value);
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        is_read &= read_node(target, node);
    for (int i = 0; i < graft_graph_output_count(graph); i++)
        g_ptr_array_add(target->outputs, (void *)name_of(graft_graph_output(graph, i)));
    return is_read;
}

struct instance *instance_of_model(const graft_model *model)
{
    g_autoptr(owned_instance) instance = instance_new();
    bool is_read = read_graph(instance->main, graft_model_graph(model));
    for (int i = 0; i < graft_model_function_count(model); i++) {
        const graft_graph *source = graft_model_function(model, i);
        struct graph *function = graph_new(graft_graph_name(source));
        g_ptr_array_add(instance->functions, function);
        function->domain = g_intern_string(graft_function_domain(source));
        function->parameters = g_new0(struct node, 1);
        is_read &= read_graph(function, source) && !*graft_function_overload(source);
        for (int k = 0; graft_function_parameter(source, k); k++)
            is_read &= read_attribute(function->parameters, graft_function_parameter(source, k));
    }
    return is_read ? g_steal_pointer(&instance) : NULL;
}

/* What inference says */

static bool is_too_large(const graft_node *node)
{
    for (int i = 0; i < graft_node_output_count(node); i++) {
        struct form form = form_of_type(graft_value_type(graft_node_output(node, i)));
        for (int axis = 0; axis < form.rank; axis++)
            form.extents[axis] = MAX(form.extents[axis], 1);
        if (form_count(&form) > MOST_ELEMENTS)
            return true;
    }
    return false;
}

bool is_unofficial(const json_t *ops, const char *op, const char *attribute)
{
    const json_t *names = json_object_get(json_object_get(ops, op), "unofficial_attributes");
    for (size_t i = 0; i < json_array_size(names); i++)
        if (g_str_equal(json_string_value(json_array_get(names, i)), attribute))
            return true;
    return false;
}

/* With an unofficial attribute every node has a fault. If it has a real one too, it will not run. */
static bool is_faulty(const graft_node *node, const json_t *ops)
{
    for (int i = 0; graft_node_fault(node) && graft_node_attr_at(node, i); i++)
        if (is_unofficial(ops, graft_node_op(node), graft_attr_name(graft_node_attr_at(node, i))))
            return false;
    return graft_node_fault(node) != NULL;
}

const graft_node *model_first_fault(const graft_model *model, const json_t *ops)
{
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));)
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
            if (is_faulty(node, ops) || is_too_large(node))
                return node;
    return NULL;
}

static const graft_value *find_result(const graft_model *model, const char *name)
{
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));)
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
            for (int i = 0; i < graft_node_output_count(node); i++)
                if (g_str_equal(graft_value_name(graft_node_output(node, i)), name))
                    return graft_node_output(node, i);
    return NULL;
}

bool model_form(const graft_model *model, const char *name, struct form *form)
{
    const graft_type *type = graft_value_type(model ? find_result(model, name) : NULL);
    *form = form_of_type(type);
    return form->dtype && graft_type_rank(type) == form->rank;
}
