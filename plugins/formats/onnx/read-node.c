/* Nodes and their attributes. */
#include "read.h"

#include <string.h>

enum { MOST_RESIDENT_NODE_BYTES = 4 << 20 };

/* One attribute's values, in the form that graft_build_attr takes. */
union item {
    int64_t integer;
    double real;
    const void *pointer;
};
G_STATIC_ASSERT(sizeof(union item) == sizeof(void *));

/* IR 1 has no kinds, and tells by the field that is set. */
static graft_attr_kind kind_of(const struct index *attr)
{
    graft_attr_kind kind = (graft_attr_kind)index_int(attr, ATTRIBUTE_KIND);
    for (graft_attr_kind other = 1; kind == GRAFT_ATTR_NONE && other <= LAST_ATTR_KIND; other++)
        if (index_count(attr, attribute_value_field(other)))
            kind = other;
    return kind;
}

static void add_number(GArray *items, const struct field_rule *rule, uint64_t bits)
{
    union item item = {.integer = (int64_t)bits};
    if (rule->encoding == AS_FIXED32) {
        float real;
        memcpy(&real, &bits, sizeof real);
        item.real = real;
    }
    g_array_append_val(items, item);
}

static bool add_message(struct reading *reading, GArray *items, enum proto proto, struct message message)
{
    union item item = {0};
    bool succeeded = true;
    struct index index;
    if (proto == PROTO_TENSOR) {
        graft_tensor *tensor = NULL;
        wire_index(&reading->wire, message, &index);
        succeeded = read_tensor(reading, &index, &tensor);
        item.pointer = tensor;
    } else if (proto == PROTO_GRAPH) {
        graft_graph *graph = NULL;
        wire_index(&reading->wire, message, &index);
        succeeded = read_graph(reading, &index, false, &graph);
        item.pointer = graph;
    } else {
        const graft_type *type = NULL;
        if (!read_type(reading, message, &type))
            succeeded = graft_reader_fail(reading->reader, "a type has more than %d axes", GRAFT_MAX_RANK);
        item.pointer = (void *)type;
    }
    g_array_append_val(items, item);
    return succeeded;
}

static bool read_items(struct reading *reading, const struct index *attr, int number, GArray *items)
{
    struct wire *wire = &reading->wire;
    const struct field_rule *rule = &field_rules[PROTO_ATTRIBUTE][number];
    if (rule->encoding == AS_MESSAGE && !rule->repeated)
        return add_message(reading, items, rule->proto, index_child(wire, attr, number));
    if (rule->encoding == AS_BYTES && !rule->repeated) {
        graft_string bytes = index_bytes(attr, number);
        g_array_append_val(items, bytes);
    } else if (rule->encoding == AS_BYTES || rule->encoding == AS_MESSAGE) {
        FOR_EACH_FIELD(each, wire, &attr->message, FIELD(number)) {
            if (rule->encoding == AS_BYTES)
                g_array_append_val(items, each.field.bytes);
            else if (!add_message(reading, items, rule->proto, field_message(&each.field)))
                return false;
        }
    } else if (rule->repeated) {
        struct numbers numbers = wire_numbers(wire, &attr->message, number);
        for (uint64_t bits; numbers_next(&numbers, &bits);)
            add_number(items, rule, bits);
    } else {
        add_number(items, rule, (uint64_t)index_int(attr, number));
    }
    return true;
}

static bool all_present(const GArray *items)
{
    for (unsigned i = 0; i < items->len; i++)
        if (!g_array_index(items, union item, i).pointer)
            return false;
    return true;
}

graft_attr *read_attr(struct reading *reading, struct message message, bool is_default)
{
    struct index index;
    wire_index(&reading->wire, message, &index);
    graft_string reference = index_bytes(&index, ATTRIBUTE_REFERENCE);
    graft_attr_kind kind = kind_of(&index);
    int number = attribute_value_field(kind);
    const struct field_rule *rule = &field_rules[PROTO_ATTRIBUTE][number];
    /* A graph that is a parameter's default belongs to no scope. */
    bool readable = number && rule->proto != PROTO_SPARSE && !(is_default && rule->proto == PROTO_GRAPH);

    g_autoptr(GArray) items =
        g_array_new(false, false, rule->encoding == AS_BYTES ? sizeof(graft_string) : sizeof(union item));
    bool succeeded = !readable || reference.size || read_items(reading, &index, number, items);
    /* What graft cannot read passes as a sparse tensor, a kind that nothing looks into. */
    if (rule->encoding == AS_MESSAGE && rule->proto != PROTO_SPARSE && !(readable && all_present(items)))
        kind = ATTR_SPARSE;
    graft_attr *attr = NULL;
    if (succeeded) {
        attr = graft_build_attr(reading->model, read_text(reading, index_bytes(&index, ATTRIBUTE_NAME)), kind,
                                items->data, items->len, reference.size ? read_text(reading, reference) : NULL);
        struct attr_origin *origin = BUILD_NEW(reading, struct attr_origin, 1);
        *origin = (struct attr_origin){index.message, kind, reference.size > 0};
        graft_build_attr_origin(attr, origin);
    }
    for (unsigned i = 0; rule->proto == PROTO_TENSOR && i < items->len; i++)
        graft_tensor_release((graft_tensor *)g_array_index(items, union item, i).pointer);
    return attr;
}

static graft_node *build_node(struct reading *reading, graft_graph *graph, const struct index *index)
{
    GPtrArray *operands = reading->operands;
    g_string_chunk_clear(reading->texts);
    g_ptr_array_set_size(operands, 0);
    for (int number = NODE_INPUT; number <= NODE_OUTPUT; number++) {
        struct message span = index_span(index, FIELD(number));
        FOR_EACH_FIELD(each, &reading->wire, &span, FIELD(number))
            g_ptr_array_add(operands, (void *)read_text(reading, each.field.bytes));
    }
    const char *const *names = (const char *const *)operands->pdata;
    int input_count = (int)index_count(index, NODE_INPUT);
    graft_node *node = graft_build_node(graph, read_text(reading, index_bytes(index, NODE_DOMAIN)),
                                        read_text(reading, index_bytes(index, NODE_TYPE)),
                                        read_text(reading, index_bytes(index, NODE_NAME)), names, input_count,
                                        names + input_count, (int)index_count(index, NODE_OUTPUT));
    if (index_count(index, NODE_OVERLOAD))
        graft_build_overload(node, read_text(reading, index_bytes(index, NODE_OVERLOAD)));
    return node;
}

/* Of most nodes the writer needs no bytes, and asks only which names were absent. Those that agree in that share one.
 */
static const struct message *origin_of_node(struct reading *reading, struct message message)
{
    const uint32_t names = FIELD(NODE_NAME) | FIELD(NODE_TYPE) | FIELD(NODE_DOMAIN) | FIELD(NODE_OVERLOAD);
    const uint32_t rebuilt = FIELD(NODE_INPUT) | FIELD(NODE_OUTPUT) | FIELD(NODE_ATTRIBUTE);
    bool is_plain = (message.absent | names | rebuilt) == UINT32_MAX;
    if (is_plain)
        message = (struct message){.proto = message.proto, .absent = message.absent | rebuilt};
    if (is_plain && reading->plain_origin && reading->plain_origin->absent == message.absent)
        return reading->plain_origin;
    struct message *origin = BUILD_NEW(reading, struct message, 1);
    *origin = message;
    reading->plain_origin = is_plain ? origin : reading->plain_origin;
    return origin;
}

static bool read_node(struct reading *reading, graft_graph *graph, struct message message)
{
    struct index index;
    wire_index(&reading->wire, message, &index);
    graft_node *node = build_node(reading, graph, &index);
    const struct message *origin = origin_of_node(reading, index.message);
    graft_build_node_origin(node, origin);

    FOR_EACH_FIELD(each, &reading->wire, origin, FIELD(NODE_METADATA))
        if (bytes_are(wire_bytes(&reading->wire, field_message(&each.field), ENTRY_KEY), ONNX_KEEP_MARK))
            graft_build_keep(node);
    /* A placement describes this very node's operands, and would be false of a replacement. */
    if (index_count(&index, NODE_PLACEMENT)) {
        graft_build_keep(node);
        note_unportable(reading, "a node's device configuration");
    }
    pin_sharded(reading, origin);

    reading->node_name = index_bytes(&index, index_bytes(&index, NODE_NAME).size ? NODE_NAME : NODE_OUTPUT);
    struct message attrs = index_span(&index, FIELD(NODE_ATTRIBUTE));
    FOR_EACH_FIELD(each, &reading->wire, &attrs, FIELD(NODE_ATTRIBUTE)) {
        graft_attr *attr = read_attr(reading, field_message(&each.field), false);
        if (!attr)
            return false;
        graft_build_add_attr(node, attr);
    }
    reading->node_name.size = 0;
    return true;
}

bool read_nodes(struct reading *reading, graft_graph *graph, const struct index *parent, int number)
{
    struct message span = index_span(parent, FIELD(number));
    const char *resident = span.bytes.data;
    FOR_EACH_FIELD(each, &reading->wire, &span, FIELD(number)) {
        field_prefetch(&each.field);
        if (!read_node(reading, graph, field_message(&each.field)))
            return false;
        if (each.field.start - resident < MOST_RESIDENT_NODE_BYTES)
            continue;
        graft_file_forget(reading->wire.file, (uint64_t)(resident - reading->wire.bytes.data),
                          (uint64_t)(each.field.start - resident));
        resident = each.field.start;
    }
    return true;
}
