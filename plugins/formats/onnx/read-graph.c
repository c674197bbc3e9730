/* Graphs and functions: their inputs, outputs, stored values and declared types. */
#include "read.h"

static struct value_origin *origin_of(struct reading *reading, graft_value *value)
{
    if (value && !graft_value_origin(value))
        graft_build_value_origin(value, BUILD_NEW(reading, struct value_origin, 1));
    return value ? (struct value_origin *)graft_value_origin(value) : NULL;
}

static void store(struct reading *reading, graft_graph *graph, graft_string name, const graft_tensor *tensor,
                  struct message message)
{
    graft_value *value = graft_build_stored(graph, read_text(reading, name), tensor);
    struct message *stored = BUILD_NEW(reading, struct message, 1);
    *stored = message;
    origin_of(reading, value)->stored = stored;
    origin_of(reading, value)->stored_name = graft_value_name(value);
    if (!tensor)
        graft_build_pin(value);
}

static bool read_initializers(struct reading *reading, graft_graph *graph, const struct index *parent)
{
    struct wire *wire = &reading->wire;
    struct message dense = index_span(parent, FIELD(GRAPH_INITIALIZER));
    FOR_EACH_FIELD(each, wire, &dense, FIELD(GRAPH_INITIALIZER)) {
        struct index index;
        graft_tensor *tensor = NULL;
        wire_index(wire, field_message(&each.field), &index);
        if (!read_tensor(reading, &index, &tensor))
            return false;
        store(reading, graph, index_bytes(&index, TENSOR_NAME), tensor, index.message);
        graft_tensor_release(tensor);
    }
    FOR_EACH_FIELD(each, wire, &parent->message, FIELD(GRAPH_SPARSE)) {
        struct message sparse = field_message(&each.field);
        store(reading, graph, wire_bytes(wire, wire_child(wire, &sparse, SPARSE_VALUES, NULL), TENSOR_NAME), NULL,
              sparse);
    }
    return true;
}

/* Each of the three gives the value that an entry names, if the graph itself defines it. */
typedef graft_value *declare_function(struct reading *reading, graft_graph *graph, const char *name,
                                      const graft_type *type);

static graft_value *declare_input(struct reading *reading, graft_graph *graph, const char *name, const graft_type *type)
{
    graft_value *value = graft_build_find(graph, name);
    bool is_input = !value || reading->has_defaults || origin_of(reading, value)->is_input;
    if (is_input)
        value = graft_build_input(graph, name);
    graft_build_declare(value, type);
    origin_of(reading, value)->is_input = is_input;
    origin_of(reading, value)->is_listed = true;
    return value;
}

static graft_value *declare_other(struct reading *reading, graft_graph *graph, const char *name, const graft_type *type)
{
    graft_value *value = graft_build_find(graph, name);
    if (value && type && !origin_of(reading, value)->is_input)
        graft_build_declare(value, type);
    return value;
}

static graft_value *declare_output(struct reading *reading, graft_graph *graph, const char *name,
                                   const graft_type *type)
{
    graft_build_output(graph, name);
    return declare_other(reading, graph, name, type);
}

static bool read_infos(struct reading *reading, graft_graph *graph, const struct index *parent, int number,
                       declare_function *declare, struct infos *infos)
{
    infos->items = BUILD_NEW(reading, struct info, index_count(parent, number));
    struct message span = index_span(parent, FIELD(number));
    FOR_EACH_FIELD(each, &reading->wire, &span, FIELD(number)) {
        struct info *info = &infos->items[infos->count++];
        struct index index;
        wire_index(&reading->wire, field_message(&each.field), &index);
        const char *name = read_text(reading, index_bytes(&index, INFO_NAME));
        reading->saw_negative_size = false;
        if (!read_type(reading, index_child(&reading->wire, &index, INFO_TYPE), &info->type))
            return graft_reader_fail(reading->reader, "the value '%s' has more than %d axes", name, GRAFT_MAX_RANK);
        info->message = index.message;
        info->has_negative_size = reading->saw_negative_size;
        info->value = origin_of(reading, declare(reading, graph, name, info->type));
    }
    return true;
}

static struct graph_origin *attach_origin(struct reading *reading, graft_graph *graph, struct message message)
{
    struct graph_origin *origin = BUILD_NEW(reading, struct graph_origin, 1);
    origin->message = keep_message(reading, message);
    graft_build_graph_origin(graph, origin);
    return origin;
}

bool read_graph(struct reading *reading, const struct index *index, bool is_main, graft_graph **graph)
{
    const char *name = read_text(reading, index_bytes(index, GRAPH_NAME));
    *graph = is_main ? graft_build_main(reading->model, name) : graft_build_body(reading->model, name);
    struct graph_origin *origin = attach_origin(reading, *graph, index_span(index, GRAPH_COPIED_FIELDS));
    unsigned first_pin = reading->pins->len;
    if (!read_initializers(reading, *graph, index) ||
        !read_infos(reading, *graph, index, GRAPH_INPUT, declare_input, &origin->inputs) ||
        !read_nodes(reading, *graph, index, GRAPH_NODE) ||
        !read_infos(reading, *graph, index, GRAPH_INFO, declare_other, &origin->others) ||
        !read_infos(reading, *graph, index, GRAPH_OUTPUT, declare_output, &origin->outputs))
        return false;
    if (index_count(index, GRAPH_ANNOTATION))
        note_unportable(reading, "a graph's quantization annotations");
    pin_annotated(reading, &origin->message);
    apply_pins(reading, *graph, first_pin);
    return true;
}

static bool read_signature(struct reading *reading, graft_graph *function, const struct message *message)
{
    FOR_EACH_FIELD(each, &reading->wire, message, FIELDS(FUNCTION_INPUT, FUNCTION_PARAMETER)) {
        const char *name = read_text(reading, each.field.bytes);
        if (each.field.number == FUNCTION_INPUT)
            graft_build_input(function, name);
        else if (each.field.number == FUNCTION_OUTPUT)
            graft_build_output(function, name);
        else
            graft_build_parameter(function, graft_build_attr(reading->model, name, GRAFT_ATTR_NONE, NULL, 0, NULL));
    }
    FOR_EACH_FIELD(each, &reading->wire, message, FIELD(FUNCTION_DEFAULT)) {
        graft_attr *attr = read_attr(reading, field_message(&each.field), true);
        if (!attr)
            return false;
        graft_build_parameter(function, attr);
    }
    return true;
}

bool read_function(struct reading *reading, struct message message)
{
    struct index index;
    wire_index(&reading->wire, message, &index);
    graft_graph *function =
        graft_build_function(reading->model, read_text(reading, index_bytes(&index, FUNCTION_DOMAIN)),
                             read_text(reading, index_bytes(&index, FUNCTION_NAME)),
                             read_text(reading, index_bytes(&index, FUNCTION_OVERLOAD)));
    struct graph_origin *origin = attach_origin(reading, function, index.message);
    unsigned first_pin = reading->pins->len;
    onnx_read_function_doc(function, read_text(reading, index_bytes(&index, FUNCTION_DOC)));
    read_imports(reading, function, &index.message, FUNCTION_IMPORT);
    if (!read_signature(reading, function, &index.message) || !read_nodes(reading, function, &index, FUNCTION_NODE) ||
        !read_infos(reading, function, &index, FUNCTION_INFO, declare_other, &origin->others))
        return false;
    apply_pins(reading, function, first_pin);
    return true;
}
