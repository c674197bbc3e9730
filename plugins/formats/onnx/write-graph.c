/* Graphs and functions: the order of their fields, and their stored values. */
#include "write.h"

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
        entry.is_renamed = !g_str_equal(entry.name, origin->stored_name);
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
    copy_fields(writing, &sparse, ~FIELD(SPARSE_VALUES));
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
    copy_fields(writing, origin, FIELD(GRAPH_DOC));
    write_inputs(&scope);
    write_outputs(&scope);
    write_value_info(&scope);
    copy_fields(writing, origin, FIELD(GRAPH_ANNOTATION));
    write_initializers(&scope, GRAPH_SPARSE);
    copy_fields(writing, origin, FIELD(GRAPH_METADATA) | FIELD(0));
    end_field(&writing->out, field);
    close_scope(&scope);
}

static void write_parameters(const struct scope *scope, int number)
{
    copy_fields(scope->writing, &scope->origin->message, FIELD(number));
    if (scope->origin->message.proto)
        return;
    const graft_attr *attr;
    for (int i = 0; (attr = graft_function_parameter(scope->graph, i)); i++) {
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
        copy_fields(writing, &scope->origin->message, FIELD(FUNCTION_DOC));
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
    copy_fields(writing, origin, FIELD(FUNCTION_METADATA) | FIELD(0));
    end_field(&writing->out, field);
    close_scope(&scope);
}
