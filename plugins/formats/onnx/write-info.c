/* ValueInfoProto: the inputs, outputs and declared types of a graph. An entry of the input is kept while it is true. */
#include "write.h"

const struct value_origin *origin_of(const struct writing *writing, const graft_value *value)
{
    return writing->has_origins && value ? graft_value_origin(value) : NULL;
}

enum onnx_storage storage_of(const struct scope *scope, const graft_value *value)
{
    return onnx_storage_of(value, scope->writing->ir_version);
}

static void for_each_value(struct scope *scope, void (*visit)(struct scope *scope, const graft_value *value))
{
    for (int i = 0; i < graft_graph_input_count(scope->graph); i++)
        visit(scope, graft_graph_input(scope->graph, i));
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(scope->graph, value));)
        if (!graft_value_is_input(value))
            visit(scope, value);
    for (const graft_node *node = graft_graph_first_node(scope->graph); node; node = graft_node_next(node))
        for (int i = 0; i < graft_node_output_count(node); i++)
            if (graft_node_output(node, i))
                visit(scope, graft_node_output(node, i));
}

static void index_by_origin(struct scope *scope, const graft_value *value)
{
    const struct value_origin *origin = origin_of(scope->writing, value);
    if (origin && (graft_value_is_original(value) || !g_hash_table_contains(scope->by_origin, origin)))
        g_hash_table_insert(scope->by_origin, (void *)origin, (void *)value);
}

struct scope open_scope(struct writing *writing, const graft_graph *graph)
{
    static const struct graph_origin no_origin = {.message.absent = UINT32_MAX};
    const struct graph_origin *origin = writing->has_origins ? graft_graph_origin(graph) : NULL;
    struct scope scope = {writing, graph, origin ? origin : &no_origin, g_hash_table_new(NULL, NULL),
                          g_hash_table_new(NULL, NULL)};
    if (scope.origin->others.count > 0 || writing->ir_version < ONNX_IR_WITH_DEFAULTS)
        for_each_value(&scope, index_by_origin);
    return scope;
}

void close_scope(struct scope *scope)
{
    g_hash_table_unref(scope->by_origin);
    g_hash_table_unref(scope->described);
}

static bool contradicts(const graft_type *declared, const graft_type *proven)
{
    if (!declared || !proven)
        return false;
    graft_dtype dtype = graft_type_dtype(declared);
    int rank = graft_type_rank(declared);
    if (graft_type_kind(declared) != graft_type_kind(proven) ||
        (dtype && graft_type_dtype(proven) && dtype != graft_type_dtype(proven)))
        return true;
    if (rank >= 0 && graft_type_rank(proven) >= 0) {
        if (rank != graft_type_rank(proven))
            return true;
        for (int axis = 0; axis < rank; axis++) {
            graft_dim a = graft_type_dims(declared)[axis];
            graft_dim b = graft_type_dims(proven)[axis];
            if (graft_dim_is_static(a) && graft_dim_is_static(b) && a.size != b.size)
                return true;
        }
    }
    return contradicts(graft_type_element(declared), graft_type_element(proven));
}

/* The value that an entry still describes, or NULL. */
static const graft_value *described_by(const struct scope *scope, const struct info *info)
{
    const graft_value *value = g_hash_table_lookup(scope->by_origin, info->value);
    return value && (graft_value_is_original(value) || !contradicts(info->type, graft_value_type(value))) ? value
                                                                                                          : NULL;
}

/* ONNX's checker takes a declared -1 for a size, and rejects it once a simpler graph lets it infer the true one. */
static bool negative_size_clashes(const struct writing *writing, const graft_value *value, const struct info *info)
{
    if (!info->has_negative_size || !graft_model_is_changed(writing->model))
        return false;
    for (int axis = 0; axis < graft_type_rank(info->type); axis++)
        if (graft_dim_is_unknown(graft_type_dims(info->type)[axis]) &&
            graft_dim_is_static(graft_value_dim(value, axis)))
            return true;
    return false;
}

/* Whether a pass has declared a size, or another name, for an axis that the output's entry leaves open. */
static bool is_sharpened(const struct writing *writing, const graft_value *output, const struct info *info)
{
    const graft_type *declared = graft_value_declared_type(output);
    if (!graft_model_is_changed(writing->model) || graft_value_graph(output) != graft_model_graph(writing->model))
        return false;
    if (graft_value_is_input(output) || graft_type_rank(declared) < 0)
        return false;
    if (graft_type_rank(declared) != graft_type_rank(info->type))
        return graft_type_rank(info->type) < 0;
    for (int axis = 0; axis < graft_type_rank(declared); axis++) {
        graft_dim was = graft_type_dims(info->type)[axis], is = graft_type_dims(declared)[axis];
        if (!graft_dim_is_static(was) && !graft_dim_is_unknown(is) && !graft_dim_equal(was, is))
            return true;
    }
    return false;
}

/* With `value` NULL the entry keeps its name. */
static void rewrite_info(struct writing *writing, int number, const graft_value *value, const struct info *info)
{
    const graft_type *declared = graft_value_declared_type(value);
    bool is_retyped = declared && declared != info->type && graft_model_has_new_interface(writing->model);
    is_retyped |= graft_value_is_output(value) && is_sharpened(writing, value, info);
    if (!is_retyped && negative_size_clashes(writing, value, info)) {
        declared = info->type;
        is_retyped = true;
    }
    struct open_field field = begin_field(&writing->out, number);
    if (value)
        put_optional_name(writing, INFO_NAME, graft_value_name(value), &info->message);
    if (is_retyped)
        write_type(writing, INFO_TYPE, declared, true);
    copy_fields(writing, &info->message, ~((value ? FIELD(INFO_NAME) : 0) | (is_retyped ? FIELD(INFO_TYPE) : 0)));
    end_field(&writing->out, field);
}

static void write_info(struct writing *writing, int number, const graft_value *value, const graft_type *type,
                       bool names)
{
    struct open_field field = begin_field(&writing->out, number);
    put_name(writing, INFO_NAME, graft_value_name(value));
    if (type)
        write_type(writing, INFO_TYPE, type, names);
    end_field(&writing->out, field);
}

/* An input or output. The main graph's must have a type, so a proven one replaces a missing declaration. */
static void write_port(const struct scope *scope, int number, const graft_value *value, const struct info *info)
{
    const graft_type *declared = graft_value_declared_type(value);
    if (info)
        rewrite_info(scope->writing, number, value, info);
    else if (declared || graft_graph_owner(scope->graph))
        write_info(scope->writing, number, value, declared, true);
    else
        write_info(scope->writing, number, value, graft_value_type(value), false);
}

static bool has_new_ports(const struct scope *scope)
{
    const graft_model *model = scope->writing->model;
    return graft_model_has_new_interface(model) && scope->graph == graft_model_graph(model);
}

/* After an edit of the interface, an entry belongs to a value, not to a position. */
static void write_new_ports(const struct scope *scope, int number, const struct infos *infos,
                            const graft_value *(*port)(const graft_graph *graph, int index))
{
    g_autoptr(GHashTable) entries = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < infos->count; i++)
        if (infos->items[i].value)
            g_hash_table_insert(entries, (void *)infos->items[i].value, &infos->items[i]);
    const graft_value *value;
    for (int i = 0; (value = port(scope->graph, i)); i++)
        write_port(scope, number, value, g_hash_table_lookup(entries, origin_of(scope->writing, value)));
}

/* Adds to `listed` the initializers that stood among the inputs. */
static void write_inputs_in_place(const struct scope *scope, GHashTable *listed)
{
    const struct infos *infos = &scope->origin->inputs;
    int next = 0;
    for (const struct info *info = infos->items; infos->count && info < infos->items + infos->count; info++) {
        const graft_value *value =
            info->value->is_input ? graft_graph_input(scope->graph, next++) : described_by(scope, info);
        bool is_initializer = value && !info->value->is_input && !graft_value_producer(value) &&
                              !graft_value_is_input(value) && storage_of(scope, value) == ONNX_AS_INITIALIZER_AND_INPUT;
        if (is_initializer)
            g_hash_table_add(listed, (void *)value);
        if (is_initializer || (value && info->value->is_input))
            write_port(scope, GRAPH_INPUT, value, info);
    }
    for (; next < graft_graph_input_count(scope->graph); next++)
        write_port(scope, GRAPH_INPUT, graft_graph_input(scope->graph, next), NULL);
}

void write_inputs(const struct scope *scope)
{
    struct writing *writing = scope->writing;
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    if (has_new_ports(scope))
        write_new_ports(scope, GRAPH_INPUT, &scope->origin->inputs, graft_graph_input);
    else
        write_inputs_in_place(scope, listed);
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(scope->graph, value));) {
        const struct value_origin *origin = origin_of(writing, value);
        bool never_listed = origin && !origin->is_listed && graft_value_is_original(value);
        if (storage_of(scope, value) == ONNX_AS_INITIALIZER_AND_INPUT && !never_listed &&
            !g_hash_table_contains(listed, value))
            write_info(writing, GRAPH_INPUT, value, graft_value_type(value), false);
    }
}

void write_outputs(const struct scope *scope)
{
    const struct infos *infos = &scope->origin->outputs;
    if (has_new_ports(scope)) {
        write_new_ports(scope, GRAPH_OUTPUT, infos, graft_graph_output);
        return;
    }
    for (int i = 0; i < graft_graph_output_count(scope->graph); i++)
        write_port(scope, GRAPH_OUTPUT, graft_graph_output(scope->graph, i),
                   (size_t)i < infos->count ? &infos->items[i] : NULL);
}

static int info_field(const struct scope *scope)
{
    return graft_function_domain(scope->graph) ? FUNCTION_INFO : GRAPH_INFO;
}

static void write_declaration(struct scope *scope, const graft_value *value)
{
    bool has_new_types = !scope->writing->has_origins || graft_model_has_new_interface(scope->writing->model);
    bool typed_elsewhere = graft_value_stored(value) || (!graft_function_domain(scope->graph) &&
                                                         (graft_value_is_input(value) || graft_value_is_output(value)));
    const graft_type *needed = onnx_type_to_declare(value);
    if (needed)
        write_info(scope->writing, info_field(scope), value, needed, false);
    else if (has_new_types && graft_value_declared_type(value) && !typed_elsewhere &&
             !g_hash_table_contains(scope->described, value))
        write_info(scope->writing, info_field(scope), value, graft_value_declared_type(value), true);
}

/* A value that has taken over an output's name is described by the output's entry. */
static bool became_output(const struct scope *scope, const graft_value *value, const struct info *info)
{
    return graft_value_is_output(value) &&
           !bytes_are(wire_bytes(&scope->writing->wire, info->message, INFO_NAME), graft_value_name(value));
}

void write_value_info(struct scope *scope)
{
    struct writing *writing = scope->writing;
    bool changed = graft_model_is_changed(writing->model);
    for (size_t i = 0; i < scope->origin->others.count; i++) {
        const struct info *info = &scope->origin->others.items[i];
        const graft_value *value = described_by(scope, info);
        bool is_port = has_new_ports(scope) && (graft_value_is_input(value) || graft_value_is_output(value));
        if (changed && (!value || is_port || became_output(scope, value, info) || onnx_type_to_declare(value)))
            continue;
        rewrite_info(writing, info_field(scope), value, info);
        g_hash_table_add(scope->described, (void *)value);
    }
    for_each_value(scope, write_declaration);
}
