/* The model's header, the choice of external data, and the copying of fields from the input. */
#include "write.h"

#include "data-file.h"

#include <string.h>

/* The most that protobuf parsers take. */
#define LARGEST_FILE INT32_MAX

const struct message no_message = {.absent = UINT32_MAX};

void fail_writing(struct writing *writing, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    graft_writer_fail(writing->writer, "%s", cause);
    writing->failed = true;
}

enum { IR_WITH_DEVICES = 11 };

static void copy_message(struct writing *writing, int number, struct message message)
{
    if (message.proto == PROTO_TENSOR) {
        write_tensor(writing, number,
                     &(struct tensor_entry){.origin = message, .is_original = true, .stays_inline = true});
        return;
    }
    struct open_field field = begin_field(&writing->out, number);
    copy_fields(writing, &message, UINT32_MAX);
    end_field(&writing->out, field);
}

void copy_fields(struct writing *writing, const struct message *origin, uint32_t fields)
{
    static const uint32_t notes[PROTO_COUNT] = {
        [PROTO_MODEL] = FIELD(MODEL_DOC) | FIELD(MODEL_METADATA),
        [PROTO_FUNCTION] = FIELD(FUNCTION_DOC) | FIELD(FUNCTION_METADATA),
        [PROTO_GRAPH] = FIELD(GRAPH_DOC) | FIELD(GRAPH_METADATA),
        [PROTO_NODE] = FIELD(NODE_DOC) | FIELD(NODE_METADATA),
        [PROTO_ATTRIBUTE] = FIELD(ATTRIBUTE_DOC),
        [PROTO_TENSOR] = FIELD(TENSOR_DOC) | FIELD(TENSOR_METADATA),
        [PROTO_INFO] = FIELD(INFO_DOC) | FIELD(INFO_METADATA),
    };
    if (graft_model_is_stripped(writing->model))
        fields &= ~notes[origin->proto];
    FOR_EACH_FIELD(each, &writing->wire, origin, fields) {
        int number = each.field.number;
        if (writing->origin->external_count == 0 || !proto_holds_tensors(each.field.proto)) {
            put_field(&writing->out, &writing->wire, &each.field);
        } else if (field_rules[origin->proto][number].repeated) {
            copy_message(writing, number, field_message(&each.field));
        } else {
            copy_message(writing, number, wire_child(&writing->wire, origin, number, NULL));
            each.wanted &= ~FIELD(number);
        }
    }
}

void put_name(struct writing *writing, int number, const char *name)
{
    struct open_field field = begin_field(&writing->out, number);
    onnx_unescape_name(writing->out.bytes, name);
    end_field(&writing->out, field);
}

void put_optional_name(struct writing *writing, int number, const char *name, const struct message *origin)
{
    if (*name || !(origin->absent & FIELD(number)))
        put_name(writing, number, name);
}

void write_imports(struct writing *writing, int number, const graft_graph *graph, const struct message *origin)
{
    struct cursor read = wire_cursor(&writing->wire, origin, FIELD(number));
    const char *domain;
    int64_t version;
    for (int i = 0; graft_graph_import(graph, i, &domain, &version); i++) {
        struct index import;
        wire_index(&writing->wire, wire_next(&read) ? field_message(&read.field) : no_message, &import);
        struct open_field field = begin_field(&writing->out, number);
        if (*domain || !import.message.proto || index_count(&import, IMPORT_DOMAIN))
            put_name(writing, IMPORT_DOMAIN, domain);
        if (version || index_count(&import, IMPORT_VERSION))
            put_int(&writing->out, IMPORT_VERSION, version);
        copy_fields(writing, &import.message, FIELD(0));
        end_field(&writing->out, field);
    }
}

static void write_properties(struct writing *writing)
{
    put_int(&writing->out, MODEL_IR_VERSION, writing->ir_version);
    for (int number = MODEL_PRODUCER_NAME; number <= MODEL_DOC; number++) {
        const struct field_rule *rule = &field_rules[PROTO_MODEL][number];
        const char *text = onnx_property(writing->model, rule->name);
        if (text && rule->encoding == AS_VARINT)
            put_int(&writing->out, number, g_ascii_strtoll(text, NULL, 10));
        else if (text)
            put_name(writing, number, text);
    }
}

static void write_metadata(struct writing *writing)
{
    const char *key;
    const char *value;
    for (int i = 0; graft_model_metadata(writing->model, i, &key, &value); i++) {
        struct open_field entry = begin_field(&writing->out, MODEL_METADATA);
        put_name(writing, ENTRY_KEY, key);
        put_name(writing, ENTRY_VALUE, value);
        end_field(&writing->out, entry);
    }
}

/* Fields go out in ascending order, as protobuf's own writers have them. */
static void lay_out(struct writing *writing)
{
    const struct message *origin = &writing->origin->message;
    const graft_graph *graph = graft_model_graph(writing->model);
    bool opset_changed = graft_model_property(writing->model, GRAFT_OPSET_CHANGED) != NULL;
    struct cursor training = wire_cursor(&writing->wire, origin, FIELD(MODEL_TRAINING));
    if (opset_changed && wire_next(&training))
        fail_writing(writing, "the opset has changed, but the model's training graphs cannot be converted");
    struct cursor devices = wire_cursor(&writing->wire, origin, FIELD(MODEL_DEVICES));
    if (opset_changed && wire_next(&devices))
        writing->ir_version = MAX(writing->ir_version, IR_WITH_DEVICES);
    if (!writing->has_origins)
        write_properties(writing);
    else if (opset_changed)
        put_int(&writing->out, MODEL_IR_VERSION, writing->ir_version);
    copy_fields(writing, origin, FIELDS(opset_changed ? MODEL_PRODUCER_NAME : MODEL_IR_VERSION, MODEL_DOC));
    write_graph(writing, MODEL_GRAPH, graph);
    write_imports(writing, MODEL_IMPORT, graph, origin);
    if (!writing->has_origins || graft_model_is_stripped(writing->model))
        write_metadata(writing);
    copy_fields(writing, origin, FIELDS(MODEL_METADATA, MODEL_TRAINING));
    for (int i = 0; i < graft_model_function_count(writing->model); i++)
        write_function(writing, graft_model_function(writing->model, i));
    copy_fields(writing, origin, FIELD(MODEL_DEVICES) | FIELD(0));
}

enum attempt { WRITTEN, FAILED, TOO_LARGE };

static enum attempt attempt_write(graft_writer *writer, enum placement placement)
{
    static const struct model_origin no_origin = {.message.absent = UINT32_MAX};
    const graft_model *model = graft_writer_model(writer);
    const char *path = graft_writer_path(writer);
    bool has_origins = strcmp(graft_model_format(model)->name, ONNX_FORMAT) == 0;
    const struct model_origin *origin = has_origins ? graft_model_origin(model) : &no_origin;
    if (placement == PLACE_EXTERNAL_AND_NEW && origin->external_count == 0)
        placement = PLACE_NONE;
    g_autofree char *data_name = placement == PLACE_NONE ? NULL : data_file_name(path);
    struct writing writing = {.writer = writer,
                              .model = model,
                              .origin = origin,
                              .has_origins = has_origins,
                              .seeds = g_strcmp0(graft_writer_setting(writer, "seed"), "true") == 0,
                              .ir_version = onnx_ir_version(model),
                              .wire = {.bytes = graft_file_bytes(origin->file), .file = origin->file},
                              .out = encoder_new(),
                              .data = encoder_new(),
                              .placement = placement,
                              .data_name = data_name};
    lay_out(&writing);
    graft_file_forget(origin->file, 0, writing.wire.bytes.size);

    enum attempt result = WRITTEN;
    if (writing.failed)
        result = FAILED;
    else if (encoder_size(&writing.out) > LARGEST_FILE)
        result = TOO_LARGE;
    if (result == WRITTEN && encoder_size(&writing.data) > 0) {
        graft_sink *sink = graft_writer_sidecar(writer, data_name);
        encoder_write(&writing.data, sink);
        data_file_sign(sink, path);
    }
    if (result == WRITTEN)
        encoder_write(&writing.out, graft_writer_sink(writer));
    wire_clear(&writing.wire);
    encoder_clear(&writing.out);
    encoder_clear(&writing.data);
    return result;
}

/* Protobuf merges a message that comes twice, so these bytes add outputs to any ONNX file that they are appended to.
 * `names` holds one a line, escaped as in C. */
static bool write_further_outputs(graft_writer *writer, const char *names)
{
    struct writing writing = {.out = encoder_new()};
    g_auto(GStrv) lines = g_strsplit(names, "\n", -1);
    struct open_field graph = begin_field(&writing.out, MODEL_GRAPH);
    for (char **line = lines; *line; line++) {
        g_autofree char *name = g_strcompress(*line);
        struct open_field output = begin_field(&writing.out, GRAPH_OUTPUT);
        put_name(&writing, INFO_NAME, name);
        end_field(&writing.out, output);
    }
    end_field(&writing.out, graph);
    encoder_write(&writing.out, graft_writer_sink(writer));
    encoder_clear(&writing.out);
    return true;
}

bool onnx_write(graft_writer *writer)
{
    const char *further_outputs = graft_writer_setting(writer, "further-outputs");
    if (further_outputs)
        return write_further_outputs(writer, further_outputs);
    const char *path = graft_writer_path(writer);
    const char *setting = graft_writer_setting(writer, "external-data");
    setting = setting ? setting : "auto";
    bool always = strcmp(setting, "always") == 0;
    bool never = strcmp(setting, "never") == 0;
    if (!always && !never && strcmp(setting, "auto") != 0)
        return graft_writer_fail(writer, "external-data is auto, always or never, not '%s'", setting);
    if (always && !path)
        return graft_writer_fail(writer, "a model with external data can only be saved to a path");

    enum placement placement = PLACE_EXTERNAL_AND_NEW;
    if (always)
        placement = PLACE_ALL;
    else if (never || !path)
        placement = PLACE_NONE;
    enum attempt result = attempt_write(writer, placement);
    if (result == TOO_LARGE && placement == PLACE_EXTERNAL_AND_NEW)
        result = attempt_write(writer, PLACE_ALL);
    if (result == TOO_LARGE)
        return graft_writer_fail(writer, "the model passes the 2 GB that an ONNX file can hold, %s",
                                 placement == PLACE_NONE ? "so it needs external data" : "even with external data");
    if (result == WRITTEN && path)
        data_files_retire(writer);
    return result == WRITTEN;
}
