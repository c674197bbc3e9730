/* The model's header, and the order in which its parts are read. */
#include "read.h"

#include <inttypes.h>
#include <string.h>

const char *read_text(struct reading *reading, graft_string bytes)
{
    if (bytes.size == 0)
        return "";
    onnx_escape_name(g_string_truncate(reading->escaped, 0), bytes);
    return g_string_chunk_insert_len(reading->texts, reading->escaped->str, (gssize)reading->escaped->len);
}

void note_unportable(struct reading *reading, const char *what)
{
    if (!graft_model_property(reading->model, GRAFT_UNPORTABLE))
        graft_build_property(reading->model, GRAFT_UNPORTABLE, what);
}

struct message keep_message(struct reading *reading, struct message message)
{
    for (struct message *part = &message; part->more;) {
        struct message *copy = BUILD_NEW(reading, struct message, 1);
        *copy = *part->more;
        part->more = copy;
        part = copy;
    }
    return message;
}

void read_imports(struct reading *reading, graft_graph *graph, const struct message *message, int number)
{
    FOR_EACH_FIELD(each, &reading->wire, message, FIELD(number)) {
        struct index import;
        wire_index(&reading->wire, field_message(&each.field), &import);
        graft_build_import(graph, read_text(reading, index_bytes(&import, IMPORT_DOMAIN)),
                           index_int(&import, IMPORT_VERSION));
    }
}

static void read_header(struct reading *reading, const struct index *model)
{
    for (int number = MODEL_IR_VERSION; number <= MODEL_DOC; number++) {
        const struct field_rule *rule = &field_rules[PROTO_MODEL][number];
        if (!index_count(model, number))
            continue;
        g_autofree char *decimal = g_strdup_printf("%" PRId64, index_int(model, number));
        graft_build_property(reading->model, rule->name,
                             rule->encoding == AS_VARINT ? decimal : read_text(reading, index_bytes(model, number)));
    }
    FOR_EACH_FIELD(each, &reading->wire, &model->message, FIELD(MODEL_METADATA)) {
        struct message entry = field_message(&each.field);
        graft_build_metadata(reading->model, read_text(reading, wire_bytes(&reading->wire, entry, ENTRY_KEY)),
                             read_text(reading, wire_bytes(&reading->wire, entry, ENTRY_VALUE)));
    }
}

/* What people most often mistake for a model. */
static const char *recognise(graft_string bytes)
{
    static const struct {
        const char *opening, *what;
    } openings[] = {
        {"PK\3\4", "a zip archive, such as a PyTorch checkpoint"},
        {"\x1F\x8B", "compressed with gzip"},
        {"GGUF", "a GGUF file"},
        {"\x89HDF", "an HDF5 file"},
        {"<!DOCTYPE", "a web page"},
        {"<!doctype", "a web page"},
        {"<html", "a web page"},
        {"<?xml", "XML"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++) {
        size_t size = strlen(openings[i].opening);
        if (bytes.size >= size && memcmp(bytes.data, openings[i].opening, size) == 0)
            return openings[i].what;
    }
    for (size_t i = 0; i < MIN(bytes.size, 256); i++)
        if (g_ascii_iscntrl(bytes.data[i]) && !g_ascii_isspace(bytes.data[i]))
            return NULL;
    return "text";
}

static bool read_model(struct reading *reading)
{
    struct index model, main_graph;
    g_autofree char *fault = wire_check(&reading->wire, &main_graph);
    if (!fault)
        wire_index(&reading->wire, wire_root(&reading->wire), &model);
    if (fault || !index_count(&model, MODEL_GRAPH)) {
        const char *what = recognise(reading->wire.bytes);
        if (what)
            return graft_reader_fail(reading->reader, "not an ONNX model: it is %s", what);
        return graft_reader_fail(reading->reader, "truncated, damaged or not an ONNX model: %s",
                                 fault ? fault : "it has no graph");
    }
    *reading->origin = (struct model_origin){.file = reading->wire.file, .message = model.message};
    graft_build_model_origin(reading->model, reading->origin);
    reading->has_defaults =
        !index_count(&model, MODEL_IR_VERSION) || index_int(&model, MODEL_IR_VERSION) >= ONNX_IR_WITH_DEFAULTS;
    read_header(reading, &model);
    onnx_set_default_opset(reading->model);

    graft_graph *graph = NULL;
    if (!read_externals(reading) || !read_graph(reading, &main_graph, true, &graph))
        return false;
    read_imports(reading, graph, &model.message, MODEL_IMPORT);
    if (index_count(&model, MODEL_TRAINING))
        note_unportable(reading, "the model's training information");
    if (index_count(&model, MODEL_DEVICES))
        note_unportable(reading, "the model's device configurations");
    pin_trained(reading, &model.message);
    apply_pins(reading, graph, 0);
    FOR_EACH_FIELD(each, &reading->wire, &model.message, FIELD(MODEL_FUNCTION))
        if (!read_function(reading, field_message(&each.field)))
            return false;
    return true;
}

bool onnx_read(graft_reader *reader)
{
    const graft_file *file = graft_reader_file(reader);
    struct reading reading = {
        .reader = reader,
        .model = graft_reader_model(reader),
        .wire = {.bytes = graft_file_bytes(file), .file = file},
        .texts = g_string_chunk_new(512),
        .escaped = g_string_new(NULL),
        .operands = g_ptr_array_sized_new(16),
        .pins = g_array_new(false, false, sizeof(graft_string)),
    };
    reading.origin = BUILD_NEW(&reading, struct model_origin, 1);
    bool succeeded = read_model(&reading);
    wire_clear(&reading.wire);
    g_string_chunk_free(reading.texts);
    g_string_free(reading.escaped, true);
    g_ptr_array_unref(reading.operands);
    g_array_unref(reading.pins);
    return succeeded;
}
