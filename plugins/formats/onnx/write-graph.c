/* Graphs and functions: their inputs, outputs, stored values and declared types. */
#include "write.h"

struct scope {
    struct writing *writing;
    const graft_graph *graph;
    const struct graph_origin *origin;
    GHashTable *heirs; /* from a value's origin to the value that has it now */
};

static const struct value_origin *origin_of(const struct writing *writing, const graft_value *value)
{
    return writing->has_origins && value ? graft_value_origin(value) : NULL;
}

static enum onnx_storage storage_of(const struct scope *scope, const graft_value *value)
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

static void note_heir(struct scope *scope, const graft_value *value)
{
    const struct value_origin *origin = origin_of(scope->writing, value);
    if (origin && (graft_value_is_original(value) || !g_hash_table_contains(scope->heirs, origin)))
        g_hash_table_insert(scope->heirs, (void *)origin, (void *)value);
}

static struct scope open_scope(struct writing *writing, const graft_graph *graph)
{
    static const struct graph_origin no_origin = {.message.absent = UINT32_MAX};
    const struct graph_origin *origin = writing->has_origins ? graft_graph_origin(graph) : NULL;
    struct scope scope = {writing, graph, origin ? origin : &no_origin, g_hash_table_new(NULL, NULL)};
    if (scope.origin->others.count > 0 || writing->ir_version < ONNX_IR_WITH_DEFAULTS)
        for_each_value(&scope, note_heir);
    return scope;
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
    const graft_value *value = g_hash_table_lookup(scope->heirs, info->value);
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

/* With `value` NULL the entry keeps its name. */
static void rewrite_info(struct writing *writing, int number, const graft_value *value, const struct info *info)
{
    const graft_type *declared = graft_value_declared_type(value);
    bool is_retyped = declared && declared != info->type && graft_model_has_new_interface(writing->model);
    if (!is_retyped && negative_size_clashes(writing, value, info)) {
        declared = info->type;
        is_retyped = true;
    }
    struct open_field field = begin_field(&writing->out, number);
    if (value)
        put_optional_name(writing, INFO_NAME, graft_value_name(value), &info->message);
    if (is_retyped)
        write_type(writing, INFO_TYPE, declared, true);
    carry(writing, &info->message, ~((value ? FIELD(INFO_NAME) : 0) | (is_retyped ? FIELD(INFO_TYPE) : 0)));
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

/* An input or output. The main graph's must have a type, so a proven one stands in for a missing declaration. */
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

/* Before IR 4 the initializers are listed too: where they were, and new ones at the end. */
static void write_inputs(const struct scope *scope)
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

static void write_outputs(const struct scope *scope)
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
    bool typed_elsewhere = graft_value_stored(value) || (!graft_function_domain(scope->graph) &&
                                                         (graft_value_is_input(value) || graft_value_is_output(value)));
    if (graft_value_declared_type(value) && !typed_elsewhere)
        write_info(scope->writing, info_field(scope), value, graft_value_declared_type(value), true);
}

/* A value that has taken over an output's name is described by the output's entry. */
static bool became_output(const struct scope *scope, const graft_value *value, const struct info *info)
{
    return graft_value_is_output(value) &&
           !bytes_are(wire_bytes(&scope->writing->wire, info->message, INFO_NAME), graft_value_name(value));
}

static void write_value_info(struct scope *scope)
{
    struct writing *writing = scope->writing;
    if (!writing->has_origins)
        for_each_value(scope, write_declaration);
    bool changed = graft_model_is_changed(writing->model);
    for (size_t i = 0; i < scope->origin->others.count; i++) {
        const struct info *info = &scope->origin->others.items[i];
        const graft_value *value = described_by(scope, info);
        bool is_port = has_new_ports(scope) && (graft_value_is_input(value) || graft_value_is_output(value));
        if (!changed || (value && !is_port && !became_output(scope, value, info)))
            rewrite_info(writing, info_field(scope), value, info);
    }
}

/* The data of a value that graft cannot read is only in its origin, also after the value has been copied. */
static struct tensor_entry entry_of(struct writing *writing, const graft_value *value)
{
    const struct value_origin *origin = origin_of(writing, value);
    const graft_tensor *tensor = graft_value_stored(value);
    struct tensor_entry entry = {.tensor = tensor, .name = graft_value_name(value), .origin = no_message};
    entry.stays_inline = is_shape_operand(writing, value);
    if (origin && origin->stored && (!tensor || origin->stored->proto == PROTO_TENSOR)) {
        entry.origin = *origin->stored;
        entry.is_original = !tensor || graft_value_is_original(value);
    } else if (!tensor) {
        fail_writing(writing, "the data of '%s' is in a form that cannot be written as ONNX", entry.name);
    }
    return entry;
}

static void write_stored(struct writing *writing, int number, struct tensor_entry entry)
{
    if (entry.origin.proto != PROTO_SPARSE) {
        write_tensor(writing, number, &entry);
        return;
    }
    struct message sparse = entry.origin;
    struct index values;
    wire_index(&writing->wire, wire_child(&writing->wire, &sparse, SPARSE_VALUES, NULL), &values);
    struct open_field field = begin_field(&writing->out, number);
    entry.origin = values.message;
    entry.stays_inline = true;
    if (values.message.proto)
        write_tensor(writing, SPARSE_VALUES, &entry);
    carry(writing, &sparse, ~FIELD(SPARSE_VALUES));
    end_field(&writing->out, field);
}

static void write_constant_node(struct writing *writing, int number, const graft_value *value)
{
    struct tensor_entry entry = entry_of(writing, value);
    bool is_sparse = entry.origin.proto == PROTO_SPARSE;
    struct open_field node = begin_field(&writing->out, number);
    put_name(writing, NODE_OUTPUT, entry.name);
    put_text(&writing->out, NODE_TYPE, "Constant");
    struct open_field attr = begin_field(&writing->out, NODE_ATTRIBUTE);
    put_text(&writing->out, ATTRIBUTE_NAME, is_sparse ? "sparse_value" : "value");
    entry.name = "";
    write_stored(writing, is_sparse ? ATTRIBUTE_SPARSE : ATTRIBUTE_TENSOR, entry);
    put_int(&writing->out, ATTRIBUTE_KIND, is_sparse ? (graft_attr_kind)ATTR_SPARSE : GRAFT_ATTR_TENSOR);
    end_field(&writing->out, attr);
    if (onnx_is_marked_constant(value))
        write_keep_mark(writing);
    end_field(&writing->out, node);
}

static void write_nodes(const struct scope *scope, int number)
{
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(scope->graph, value));)
        if (storage_of(scope, value) == ONNX_AS_CONSTANT_NODE)
            write_constant_node(scope->writing, number, value);
    for (const graft_node *node = graft_graph_first_node(scope->graph); node; node = graft_node_next(node))
        write_node(scope->writing, number, node);
}

static void write_initializers(const struct scope *scope, int number)
{
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(scope->graph, value));) {
        struct tensor_entry entry = entry_of(scope->writing, value);
        if (storage_of(scope, value) != ONNX_AS_CONSTANT_NODE &&
            (entry.origin.proto == PROTO_SPARSE) == (number == GRAPH_SPARSE))
            write_stored(scope->writing, number, entry);
    }
}

void write_graph(struct writing *writing, int number, const graft_graph *graph)
{
    struct scope scope = open_scope(writing, graph);
    const struct message *origin = &scope.origin->message;
    const char *name = graft_graph_name(graph);
    struct open_field field = begin_field(&writing->out, number);
    write_nodes(&scope, GRAPH_NODE);
    put_optional_name(writing, GRAPH_NAME, *name || writing->has_origins ? name : "graph", origin);
    write_initializers(&scope, GRAPH_INITIALIZER);
    carry(writing, origin, FIELD(GRAPH_DOC));
    write_inputs(&scope);
    write_outputs(&scope);
    write_value_info(&scope);
    carry(writing, origin, FIELD(GRAPH_ANNOTATION));
    write_initializers(&scope, GRAPH_SPARSE);
    carry(writing, origin, FIELD(GRAPH_METADATA) | FIELD(0));
    end_field(&writing->out, field);
    g_hash_table_unref(scope.heirs);
}

static void write_parameters(const struct scope *scope, int number)
{
    carry(scope->writing, &scope->origin->message, FIELD(number));
    const graft_attr *attr;
    for (int i = 0; !scope->origin->message.proto && (attr = graft_function_parameter(scope->graph, i)); i++) {
        bool has_default = graft_attr_kind_of(attr) != GRAFT_ATTR_NONE;
        if (has_default && number == FUNCTION_DEFAULT)
            write_attr(scope->writing, number, attr);
        else if (!has_default && number == FUNCTION_PARAMETER)
            put_name(scope->writing, number, graft_attr_name(attr));
    }
}

static void write_function_doc(const struct scope *scope)
{
    struct writing *writing = scope->writing;
    if (!graft_function_is_outlined(scope->graph)) {
        carry(writing, &scope->origin->message, FIELD(FUNCTION_DOC));
        return;
    }
    g_autoptr(GString) old = g_string_new(NULL);
    onnx_escape_name(old, wire_bytes(&writing->wire, scope->origin->message, FUNCTION_DOC));
    g_autofree char *doc = onnx_function_doc(scope->graph, old->str);
    put_name(writing, FUNCTION_DOC, doc);
}

void write_function(struct writing *writing, const graft_graph *function)
{
    struct scope scope = open_scope(writing, function);
    const struct message *origin = &scope.origin->message;
    struct open_field field = begin_field(&writing->out, MODEL_FUNCTION);
    put_optional_name(writing, FUNCTION_NAME, graft_graph_name(function), origin);
    for (int i = 0; i < graft_graph_input_count(function); i++)
        put_name(writing, FUNCTION_INPUT, graft_value_name(graft_graph_input(function, i)));
    for (int i = 0; i < graft_graph_output_count(function); i++)
        put_name(writing, FUNCTION_OUTPUT, graft_value_name(graft_graph_output(function, i)));
    write_parameters(&scope, FUNCTION_PARAMETER);
    write_nodes(&scope, FUNCTION_NODE);
    write_function_doc(&scope);
    write_imports(writing, FUNCTION_IMPORT, function, origin);
    put_optional_name(writing, FUNCTION_DOMAIN, graft_function_domain(function), origin);

    enum placement placement = writing->placement;
    writing->placement = PLACE_NONE; /* onnx does not load external data for defaults */
    write_parameters(&scope, FUNCTION_DEFAULT);
    writing->placement = placement;

    write_value_info(&scope);
    put_optional_name(writing, FUNCTION_OVERLOAD, graft_function_overload(function), origin);
    carry(writing, origin, FIELD(FUNCTION_METADATA) | FIELD(0));
    end_field(&writing->out, field);
    g_hash_table_unref(scope.heirs);
}
