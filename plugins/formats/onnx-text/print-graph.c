/* Models, graphs, functions and nodes. */
#include "printer.h"

#include <inttypes.h>

static void print_value_name(struct printer *printer, const graft_value *value)
{
    if (graft_value_is_pinned(value) && !onnx_is_marked_constant(value))
        printer_cannot_say(printer, "the annotation or training binding that refers to '%s'", graft_value_name(value));
    print_name(printer, graft_value_name(value));
}

/* Nodes */

static bool is_bare(const char *name, const char *reserved)
{
    for (const char *at = name; *at; at++)
        if (!g_ascii_isgraph(*at) || strchr(BARE_NAME_DELIMITERS, *at) || strchr(reserved, *at))
            return false;
    return true;
}

static void print_op(struct printer *printer, const graft_node *node)
{
    const char *domain = graft_node_domain(node), *type = graft_node_type(node), *overload = graft_node_overload(node);
    g_autofree char *op = g_strconcat(domain, *domain ? "." : "", type, *overload ? ":" : "", overload, NULL);
    const char *colon = strrchr(type, ':');
    bool has_lone_colon = colon && (colon == type || colon[-1] != ':' || !colon[1]);
    if (*type && is_bare(domain, ":") && is_bare(type, ".") && !has_lone_colon && is_bare(overload, ":")) {
        print(printer, op);
        return;
    }
    printer_cannot_say(printer, "the name of the op '%s'", op);
    print_string(printer, op);
}

static void print_operands(struct printer *printer, const graft_node *node, int count,
                           const graft_value *(*operand)(const graft_node *, int))
{
    for (int i = 0; i < count; i++) {
        print(printer, i ? ", " : "");
        print_value_name(printer, operand(node, i));
    }
}

static void comment_on_node(struct printer *printer, const graft_node *node)
{
    for (int i = 0; i < graft_node_output_count(node); i++) {
        const graft_type *type = graft_value_type(graft_node_output(node, i));
        if (type && !graft_attr_tensor(graft_node_attr_at(node, 0), 0))
            print_comment(printer, "%s", graft_type_text(type));
    }
    if (graft_node_is_kept(node) && !graft_node_is_marked(node))
        print_comment(printer, "kept");
}

/* The syntax has no metadata on nodes. Other readers skip a comment. */
static void print_keep_mark(struct printer *printer)
{
    print(printer, "  # " ONNX_KEEP_MARK);
}

static void print_node(struct printer *printer, const graft_node *node)
{
    print_line_break(printer);
    if (*graft_node_name(node)) {
        print(printer, "[");
        print_name(printer, graft_node_name(node));
        print(printer, "] ");
    }
    print_operands(printer, node, graft_node_output_count(node), graft_node_output);
    print(printer, " = ");
    print_op(printer, node);
    bool has_body = graft_node_body(node, 0) != NULL;
    if (!has_body)
        print_attrs(printer, node);
    print(printer, "(");
    print_operands(printer, node, graft_node_input_count(node), graft_node_input);
    print(printer, has_body ? ") " : ")");
    if (has_body)
        print_attrs(printer, node);
    if (graft_node_is_marked(node))
        print_keep_mark(printer);
    if (printer->is_listing)
        comment_on_node(printer, node);
}

/* Graphs */

static bool is_main(const graft_graph *graph)
{
    return graph == graft_model_graph(graft_graph_model(graph));
}

static bool was_text(const graft_graph *graph)
{
    return g_str_equal(graft_model_format(graft_graph_model(graph))->name, ONNX_TEXT_FORMAT);
}

static void print_typed_name(struct printer *printer, const graft_graph *graph, const graft_value *value)
{
    const graft_type *type = graft_value_declared_type(value);
    if (!type && !graft_function_domain(graph) && (is_main(graph) || !graft_value_is_original(value)))
        type = graft_value_type(value);
    if (is_spellable_type(type) || (type && printer->is_listing)) {
        print_type(printer, type);
        print(printer, " ");
    } else if (is_main(graph) && (type || (graft_value_is_input(value) && !was_text(graph)))) {
        printer_cannot_say(printer, "the type of '%s'", graft_value_name(value));
    }
    print_value_name(printer, value);
}

static void print_signature(struct printer *printer, const graft_graph *graph)
{
    int count = 0;
    print(printer, "(");
    for (; count < graft_graph_input_count(graph); count++) {
        print(printer, count ? ", " : "");
        print_typed_name(printer, graph, graft_graph_input(graph, count));
    }
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));) {
        if (onnx_storage_of(value, printer->ir_version) != ONNX_AS_INITIALIZER_AND_INPUT)
            continue;
        print(printer, count++ ? ", " : "");
        print_tensor_type(printer, graft_value_stored(value));
        print(printer, " ");
        print_value_name(printer, value);
    }
    print(printer, ") => (");
    for (int i = 0; i < graft_graph_output_count(graph); i++) {
        print(printer, i ? ", " : "");
        print_typed_name(printer, graph, graft_graph_output(graph, i));
    }
    print(printer, ")");
}

static void print_initializer(struct printer *printer, const graft_value *value)
{
    const graft_tensor *tensor = graft_value_stored(value);
    if (tensor)
        print_tensor_type(printer, tensor);
    else
        print_type(printer, graft_value_type(value));
    print(printer, " ");
    print_value_name(printer, value);
    print(printer, " = ");
    if (tensor)
        print_tensor_data(printer, tensor);
    else
        print(printer, "{...}");
}

static void print_constant_node(struct printer *printer, const graft_value *value)
{
    print_line_break(printer);
    print_value_name(printer, value);
    print(printer, " = Constant<value=");
    print_tensor_type(printer, graft_value_stored(value));
    print(printer, " ");
    print_tensor_data(printer, graft_value_stored(value));
    print(printer, ">()");
    if (onnx_is_marked_constant(value))
        print_keep_mark(printer);
}

static void begin_local(struct printer *printer, int64_t index)
{
    print(printer, index ? "," : " <");
    print_line_break(printer);
}

/* Initializers, then the declared types of inner values. A listing shows inferred types beside the nodes instead. */
static void print_locals(struct printer *printer, const graft_graph *graph)
{
    int64_t count = 0;
    printer->depth++;
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));) {
        if (onnx_storage_of(value, printer->ir_version) == ONNX_AS_CONSTANT_NODE)
            continue;
        begin_local(printer, count++);
        print_initializer(printer, value);
    }
    const graft_node *node = printer->is_listing ? NULL : graft_graph_first_node(graph);
    for (; node; node = graft_node_next(node)) {
        for (int i = 0; i < graft_node_output_count(node); i++) {
            const graft_value *value = graft_node_output(node, i);
            const graft_type *needed = onnx_type_to_declare(value);
            const graft_type *type = needed ? needed : graft_value_declared_type(value);
            if (is_spellable_type(type) && !graft_value_is_output(value)) {
                begin_local(printer, count++);
                print_type(printer, type);
                print(printer, " ");
                print_value_name(printer, value);
            }
        }
    }
    printer->depth--;
    if (count) {
        print_line_break(printer);
        print(printer, ">");
    }
}

void print_graph(struct printer *printer, const graft_graph *graph)
{
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));)
        if (!graft_value_stored(value))
            printer_cannot_say(printer, "the sparse or unreadable constant '%s'", graft_value_name(value));
    print_signature(printer, graph);
    print_locals(printer, graph);
    print(printer, " {");
    printer->depth++;
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));)
        if (onnx_storage_of(value, printer->ir_version) == ONNX_AS_CONSTANT_NODE)
            print_constant_node(printer, value);
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        print_node(printer, node);
    printer->depth--;
    print_line_break(printer);
    print(printer, "}");
}

/* Headers */

static void print_imports(struct printer *printer, const graft_graph *graph)
{
    const char *domain;
    int64_t version;
    print(printer, "opset_import: [");
    for (int i = 0; graft_graph_import(graph, i, &domain, &version); i++) {
        print(printer, i ? ", " : "");
        print_string(printer, domain);
        graft_sink_printf(printer->sink, " : %" PRId64, version);
    }
    print(printer, "]");
}

static void print_text_field(struct printer *printer, const char *key, const char *text)
{
    graft_sink_printf(printer->sink, ", %s: ", key);
    print_string(printer, text);
}

static void print_model_header(struct printer *printer, const graft_model *model)
{
    graft_sink_printf(printer->sink, "<ir_version: %" PRId64 ", ", printer->ir_version);
    print_imports(printer, graft_model_graph(model));
    for (const struct header_field *field = header_fields + 1; field->key; field++) {
        const char *text = onnx_property(model, field->key);
        if (text && field->is_integer)
            graft_sink_printf(printer->sink, ", %s: %s", field->key, text);
        else if (text)
            print_text_field(printer, field->key, text);
    }

    const char *key, *value;
    int count = 0;
    for (; graft_model_metadata(model, count, &key, &value); count++) {
        print(printer, count ? ",\n  " : ", metadata_props: [\n  ");
        print_string(printer, key);
        print(printer, " : ");
        print_string(printer, value);
    }
    print(printer, count ? "\n]>\n" : ">\n");
}

static void print_function(struct printer *printer, const graft_graph *function)
{
    print(printer, "\n<");
    print_imports(printer, function);
    print_text_field(printer, "domain", graft_function_domain(function));
    if (*graft_function_overload(function))
        print_text_field(printer, "overload", graft_function_overload(function));
    g_autofree char *doc = onnx_function_doc(function, was_text(function) ? graft_graph_origin(function) : NULL);
    if (*doc)
        print_text_field(printer, "doc_string", doc);
    print(printer, ">\n");
    print_name(printer, graft_graph_name(function));

    int count = 0;
    for (const graft_attr *parameter; (parameter = graft_function_parameter(function, count)); count++) {
        print(printer, count ? ", " : " <");
        if (graft_attr_kind_of(parameter))
            print_attr(printer, parameter);
        else
            print_attr_name(printer, graft_attr_name(parameter));
    }
    print(printer, count ? "> " : " ");
    print_graph(printer, function);
    print_line_break(printer);
}

bool text_write(graft_writer *writer)
{
    const char *setting = graft_writer_setting(writer, "elide");
    gint64 elide = INT64_MAX;
    if (setting && !g_ascii_string_to_signed(setting, 10, 0, INT64_MAX, &elide, NULL))
        return graft_writer_fail(writer, "elide must be a number of elements, not '%s'", setting);

    const graft_model *model = graft_writer_model(writer);
    g_autoptr(GString) comment = g_string_new(NULL);
    struct printer printer = {writer, graft_writer_sink(writer), setting != NULL,
                              elide,  onnx_ir_version(model),    .comment = comment};
    print_model_header(&printer, model);
    print_name(&printer, graft_graph_name(graft_model_graph(model)));
    print(&printer, " ");
    print_graph(&printer, graft_model_graph(model));
    print_line_break(&printer);
    for (int i = 0; i < graft_model_function_count(model); i++)
        print_function(&printer, graft_model_function(model, i));
    if (graft_model_property(model, GRAFT_UNPORTABLE))
        printer_cannot_say(&printer, "%s", graft_model_property(model, GRAFT_UNPORTABLE));
    return !printer.failed;
}
