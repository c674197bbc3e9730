#include "core/ir/graph/clone.h"

#include "core/ir/graph/attr.h"
#include "core/ir/op/setting.h"

#include <string.h>

/* Nested calls can multiply without bound; past this, calls are left with unknown results. */
enum { MOST_EXPANDED_NODES = 250000 };

void cloning_init(struct cloning *cloning, const graft_node *call)
{
    *cloning = (struct cloning){.values = g_hash_table_new(NULL, NULL), .call = call};
}

void cloning_clear(struct cloning *cloning)
{
    g_hash_table_unref(cloning->values);
}

graft_value *cloned_value(const struct cloning *cloning, const graft_value *value)
{
    void *copy;
    return g_hash_table_lookup_extended(cloning->values, value, NULL, &copy) ? copy : (graft_value *)value;
}

/* For a type of another model. The names of its axes would mean something else here. */
static const graft_type *adopted_type(const graft_model *model, const graft_type *type)
{
    graft_kind kind = graft_type_kind(type);
    if (kind == GRAFT_KIND_UNKNOWN)
        return NULL;
    if (kind != GRAFT_KIND_TENSOR)
        return graft_type_container(model, kind, graft_type_dtype(type), adopted_type(model, graft_type_element(type)));
    graft_dim dims[GRAFT_MAX_RANK];
    for (int axis = 0; axis < graft_type_rank(type); axis++)
        dims[axis] = graft_type_dims(type)[axis].expr ? graft_dim_unknown() : graft_type_dims(type)[axis];
    return graft_type_tensor(model, graft_type_dtype(type), graft_type_rank(type), dims);
}

static graft_value *pair_up(struct cloning *cloning, const graft_value *original, graft_value *copy)
{
    copy->pinned = original->pinned;
    copy->pinned_by_format = original->pinned_by_format;
    if (cloning->crosses_models) {
        value_declare(copy, adopted_type(copy->graph->model, original->details->declared));
    } else if (!cloning->call) { /* a function's declarations need not hold for every call */
        value_declare(copy, original->details->declared);
        value_set_origin(copy, original->details->origin);
    }
    g_hash_table_insert(cloning->values, (void *)original, copy);
    return copy;
}

graft_value *clone_stored(struct cloning *cloning, const graft_value *value, graft_graph *into)
{
    graft_value *copy = value->is_input ? g_hash_table_lookup(cloning->values, value) : NULL;
    copy = copy ? copy : value_new(into, value->name);
    value_hold(copy, &copy->stored, value->stored);
    copy->is_stored = true;
    return pair_up(cloning, value, copy);
}

static graft_graph *nested_graph(const graft_graph *graph, graft_graph *outer)
{
    graft_graph *copy = graph_new(outer->model, graph->name);
    copy->root = outer->root;
    copy->depth = outer->depth + 1;
    for (guint i = 0; i < graph->inputs->len; i++) {
        graft_value *input = value_new(copy, graft_value_name(graph->inputs->pdata[i]));
        input->is_input = true;
        g_ptr_array_add(copy->inputs, input);
    }
    return copy;
}

static void clone_contents(struct cloning *cloning, const graft_graph *graph, graft_graph *copy)
{
    if (copy->depth > GRAFT_MAX_NESTING) {
        cloning->too_deep = true;
        return;
    }
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));)
        graph_add_stored(copy, clone_stored(cloning, value, copy));
    FOR_EACH_NODE(node, graph)
        graph_insert(copy, copy->last, clone_node(cloning, node, copy));
    graph_set_output_count(copy, graph->sink->input_count);
    for (int i = 0; i < graph->sink->input_count; i++)
        copy->sink->inputs[i].value = cloned_value(cloning, graph->sink->inputs[i].value);
}

static graft_graph *clone_body(struct cloning *cloning, const graft_graph *body, graft_graph *outer)
{
    graft_graph *copy = nested_graph(body, outer);
    copy->origin = cloning->crosses_models ? NULL : body->origin;
    for (guint i = 0; i < body->inputs->len; i++)
        pair_up(cloning, body->inputs->pdata[i], copy->inputs->pdata[i]);
    clone_contents(cloning, body, copy);
    return copy;
}

static const graft_attr *argument_for(const graft_node *call, const char *name)
{
    const graft_attr *argument = node_own_attr(call, name);
    for (int i = 0; !argument && graft_function_parameter(call->details->function, i); i++) {
        const graft_attr *parameter = graft_function_parameter(call->details->function, i);
        if (parameter->kind != GRAFT_ATTR_NONE && strcmp(parameter->name, name) == 0)
            argument = parameter;
    }
    return argument;
}

const graft_attr *clone_attr(struct cloning *cloning, const graft_attr *attr, graft_graph *into)
{
    struct arena *arena = &into->model->arena;
    const graft_node *call = cloning->call;
    if (attr->reference && call) {
        const graft_attr *argument = argument_for(call, attr->reference);
        if (!argument)
            return NULL;
        /* Only its origin can say the value of a kind that we do not read, and only under its own name. */
        attr = strcmp(argument->name, attr->name) == 0 ? argument : attr_renamed(arena, argument, attr->name);
        cloning->call = NULL; /* references within the argument are the caller's */
    }
    if (attr_holds_graphs(attr) || cloning->crosses_models) {
        graft_attr *copy = attr_renamed(arena, attr, attr->name);
        copy->origin = cloning->crosses_models ? NULL : attr->origin;
        for (int64_t i = 0; attr_holds_graphs(attr) && i < attr->count; i++)
            ((graft_graph **)copy->items)[i] = clone_body(cloning, graft_attr_graph(attr, i), into);
        for (int64_t i = 0; attr_item_kind(attr->kind) == GRAFT_ATTR_TYPE && i < attr->count; i++)
            ((const graft_type **)copy->items)[i] = adopted_type(into->model, graft_attr_type(attr, i));
        attr = copy;
    }
    cloning->call = call;
    return attr;
}

graft_node *clone_node(struct cloning *cloning, const graft_node *node, graft_graph *into)
{
    graft_node *copy =
        node_new(into, node->details->domain, node->details->type, node->input_count, node->output_count);
    copy->name = node->name;
    node_set_overload(copy, node->details->overload);
    copy->op = cloning->crosses_models ? model_op_name(into->model, node->op->text) : node->op;
    copy->definition = node->definition;
    if (node->details->function)
        node_edit(copy)->function = node->details->function;
    else if (!node->definition)
        node_edit(copy)->fault = node->details->fault;
    copy->origin = cloning->crosses_models ? NULL : node->origin;
    copy->kept = node->kept;
    copy->marked = node->marked;
    copy->misversioned = node->misversioned;
    for (int i = 0; i < node->input_count; i++)
        copy->inputs[i].value = cloned_value(cloning, node->inputs[i].value);
    const graft_attr **attrs = ARENA_NEW(&into->model->arena, const graft_attr *, node->attr_count);
    int count = 0;
    for (int i = 0; i < node->attr_count; i++) {
        const graft_attr *attr = clone_attr(cloning, node->attrs[i], into);
        if (attr)
            attrs[count++] = attr;
    }
    node_set_attrs(copy, attrs, count);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            pair_up(cloning, node->outputs[i], node_add_output(copy, i, node->outputs[i]->name));
    return copy;
}

graft_graph *call_expansion(graft_node *call)
{
    graft_model *model = node_model(call);
    if (call->details->expansion || model->expanded_nodes > MOST_EXPANDED_NODES + 4 * model->live_nodes)
        return call->details->expansion;
    uint32_t nodes_before = model->last_node_id;
    const graft_graph *function = call->details->function;
    graft_graph *copy = nested_graph(function, call->graph);
    copy->root = function->root;
    copy->owner = call;
    struct cloning cloning;
    cloning_init(&cloning, call);
    for (guint i = 0; i < function->inputs->len; i++)
        g_hash_table_insert(cloning.values, function->inputs->pdata[i],
                            graft_node_input(call, (int)i) ? copy->inputs->pdata[i] : NULL);
    clone_contents(&cloning, function, copy);
    model->expanded_nodes += 1 + model->last_node_id - nodes_before;
    node_edit(call)->expansion = cloning.too_deep ? NULL : copy;
    cloning_clear(&cloning);
    return call->details->expansion;
}
