/* Hashing what the reader passes over, so that two models can be told apart by it. */
#include "read.h"

struct hasher {
    const struct model_origin *origin;
    struct wire wire;
    GChecksum *sum;
    bool found;
};

static void add_bytes(struct hasher *hasher, int number, graft_string bytes)
{
    const uint64_t head[] = {(uint64_t)number, bytes.size};
    g_checksum_update(hasher->sum, (const guchar *)head, sizeof head);
    if (bytes.size)
        g_checksum_update(hasher->sum, (const guchar *)bytes.data, (gssize)bytes.size);
    hasher->found = true;
}

/* A tensor's data counts alike in the model's file and in another, and after the other fields. */
static graft_string raw_data_of(struct hasher *hasher, struct message tensor)
{
    const struct payload *external = find_external(hasher->origin, &tensor);
    if (!external)
        return wire_bytes(&hasher->wire, tensor, TENSOR_RAW);
    graft_string file = graft_file_bytes(external->file);
    bool is_mapped = file.size >= external->offset + external->size;
    return is_mapped ? (graft_string){file.data + external->offset, external->size} : (graft_string){0};
}

static void add_message(struct hasher *hasher, struct message message, uint32_t fields)
{
    if (message.proto == PROTO_TENSOR)
        fields &= ~(FIELDS(TENSOR_NAME, TENSOR_RAW) | FIELDS(TENSOR_DOC, TENSOR_METADATA));
    FOR_EACH_FIELD(each, &hasher->wire, &message, fields) {
        const struct field *field = &each.field;
        if (proto_holds_tensors(field->proto)) {
            add_bytes(hasher, field->number, (graft_string){0});
            add_message(hasher, field_message(field), UINT32_MAX);
        } else {
            add_bytes(hasher, field->number, (graft_string){field->start, (size_t)(each.next - field->start)});
        }
    }
    if (message.proto == PROTO_TENSOR)
        add_bytes(hasher, TENSOR_RAW, raw_data_of(hasher, message));
}

static void add_model(struct hasher *hasher, const graft_model *model)
{
    add_message(hasher, hasher->origin->message, FIELD(MODEL_TRAINING) | FIELD(MODEL_DEVICES) | FIELD(0));
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));) {
        const struct graph_origin *origin = graft_graph_origin(graph);
        if (origin)
            add_message(hasher, origin->message,
                        FIELD(0) | (graft_function_domain(graph) ? 0 : FIELD(GRAPH_ANNOTATION)));
    }
}

static void add_part(struct hasher *hasher, graft_part kind, const void *part)
{
    const struct message *node = kind == GRAFT_PART_NODE ? graft_node_origin(part) : NULL;
    const struct value_origin *value = kind == GRAFT_PART_VALUE ? graft_value_origin(part) : NULL;
    const struct attr_origin *attr = kind == GRAFT_PART_ATTR ? graft_attr_origin(part) : NULL;
    if (kind == GRAFT_PART_MODEL)
        add_model(hasher, part);
    else if (node)
        add_message(hasher, *node, FIELD(NODE_PLACEMENT) | FIELD(0));
    else if (value && value->stored && !graft_value_stored(part))
        add_message(hasher, *value->stored, UINT32_MAX);
    else if (attr && (attr->kind == ATTR_SPARSE || attr->kind == ATTR_SPARSES))
        add_message(hasher, attr->message, ~(FIELD(ATTRIBUTE_NAME) | FIELD(ATTRIBUTE_DOC)));
}

uint64_t onnx_hash_unread(const graft_model *model, graft_part kind, const void *part)
{
    const struct model_origin *origin = graft_model_origin(model);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    struct hasher hasher = {origin, {.bytes = graft_file_bytes(origin->file), .file = origin->file}, sum, false};
    add_part(&hasher, kind, part);
    wire_clear(&hasher.wire);
    uint64_t digest[4] = {0};
    if (hasher.found)
        g_checksum_get_digest(sum, (guint8 *)digest, &(gsize){sizeof digest});
    return digest[0];
}
