/* Nodes, their attributes, and types. */
#include "write.h"

#include <graft/op.h>

static void write_dtype(struct writing *writing, int number, graft_dtype dtype)
{
    if (!onnx_has_dtype(dtype))
        fail_writing(writing, "ONNX has no element type %s", graft_dtype_name(dtype));
    if (dtype != GRAFT_UNTYPED)
        put_int(&writing->out, number, dtype);
}

static void write_tensor_type(struct writing *writing, const graft_type *type, bool names)
{
    write_dtype(writing, TENSOR_TYPE_DTYPE, graft_type_dtype(type));
    if (graft_type_rank(type) == GRAFT_UNKNOWN_RANK)
        return;
    struct open_field shape = begin_field(&writing->out, TENSOR_TYPE_SHAPE);
    for (int axis = 0; axis < graft_type_rank(type); axis++) {
        graft_dim dim = graft_type_dims(type)[axis];
        struct open_field field = begin_field(&writing->out, SHAPE_DIM);
        if (graft_dim_is_static(dim))
            put_int(&writing->out, DIM_SIZE, dim.size);
        else if (names && graft_dim_form_of(dim) == GRAFT_DIM_INPUT)
            put_name(writing, DIM_NAME, graft_dim_text(dim));
        end_field(&writing->out, field);
    }
    end_field(&writing->out, shape);
}

void write_type(struct writing *writing, int number, const graft_type *type, bool names)
{
    static const int fields[] = {[GRAFT_KIND_TENSOR] = TYPE_TENSOR,
                                 [GRAFT_KIND_SEQUENCE] = TYPE_SEQUENCE,
                                 [GRAFT_KIND_OPTIONAL] = TYPE_OPTIONAL,
                                 [GRAFT_KIND_MAP] = TYPE_MAP,
                                 [GRAFT_KIND_SPARSE] = TYPE_SPARSE};
    graft_kind kind = graft_type_kind(type);
    const graft_type *element = graft_type_element(type);
    struct open_field outer = begin_field(&writing->out, number);
    if (kind != GRAFT_KIND_UNKNOWN) {
        struct open_field inner = begin_field(&writing->out, fields[kind]);
        if (kind == GRAFT_KIND_MAP)
            write_dtype(writing, MAP_KEY, graft_type_dtype(type));
        if (kind == GRAFT_KIND_TENSOR || kind == GRAFT_KIND_SPARSE)
            write_tensor_type(writing, kind == GRAFT_KIND_TENSOR ? type : element, names);
        else if (element)
            write_type(writing, kind == GRAFT_KIND_MAP ? MAP_ELEMENT : CONTAINER_ELEMENT, element, names);
        end_field(&writing->out, inner);
    }
    end_field(&writing->out, outer);
}

static void write_tensors(struct writing *writing, int number, const graft_attr *attr, const struct message *origin)
{
    struct cursor read = wire_cursor(&writing->wire, origin, FIELD(number));
    for (int64_t i = 0; i < graft_attr_count(attr); i++) {
        struct tensor_entry entry = {.tensor = graft_attr_tensor(attr, i), .origin = no_message};
        if (wire_next(&read)) {
            entry.origin = number == ATTRIBUTE_TENSOR ? wire_child(&writing->wire, origin, number, NULL)
                                                      : field_message(&read.field);
            entry.is_original = true;
        }
        write_tensor(writing, number, &entry);
    }
}

static void write_item(struct writing *writing, int number, const graft_attr *attr, int64_t index)
{
    const struct field_rule *rule = &field_rules[PROTO_ATTRIBUTE][number];
    if (rule->encoding == AS_FIXED32)
        put_float(&writing->out, number, (float)graft_attr_floats(attr).items[index]);
    else if (rule->encoding == AS_VARINT)
        put_int(&writing->out, number, graft_attr_ints(attr).items[index]);
    else if (rule->encoding == AS_BYTES)
        put_bytes(&writing->out, number, graft_attr_string(attr, index));
    else if (rule->proto == PROTO_GRAPH)
        write_graph(writing, number, graft_attr_graph(attr, index));
    else
        write_type(writing, number, graft_attr_type(attr, index), true);
}

/* An attribute that still has its origin has its values too, but for its bodies and where its tensors are kept. */
void write_attr(struct writing *writing, int number, const graft_attr *attr)
{
    const struct attr_origin *read = writing->has_origins ? graft_attr_origin(attr) : NULL;
    graft_attr_kind kind = graft_attr_kind_of(attr);
    const char *reference = graft_attr_reference(attr);
    bool is_original = read && read->kind == kind && read->is_reference == (reference != NULL);
    const struct message *origin = is_original ? &read->message : &no_message;
    int value_field = reference ? 0 : attribute_value_field(kind);
    enum proto proto = field_rules[PROTO_ATTRIBUTE][value_field].proto;
    if (!is_original && !reference && (value_field == 0 || proto == PROTO_SPARSE))
        fail_writing(writing, "the attribute '%s' has a value that cannot be written as ONNX", graft_attr_name(attr));

    struct open_field field = begin_field(&writing->out, number);
    put_optional_name(writing, ATTRIBUTE_NAME, graft_attr_name(attr), origin);
    uint32_t written = FIELD(ATTRIBUTE_NAME);
    if (proto == PROTO_TENSOR) {
        write_tensors(writing, value_field, attr, origin);
        written |= FIELD(value_field);
    } else if (!is_original || (proto == PROTO_GRAPH && !(origin->absent & FIELD(value_field)))) {
        for (int64_t i = 0; i < graft_attr_count(attr); i++)
            write_item(writing, value_field, attr, i);
        written |= FIELD(value_field);
    }
    if (!is_original && kind != GRAFT_ATTR_NONE)
        put_int(&writing->out, ATTRIBUTE_KIND, kind);
    if (!is_original && reference)
        put_name(writing, ATTRIBUTE_REFERENCE, reference);
    copy_fields(writing, origin, ~written);
    end_field(&writing->out, field);
}

/* All nodes get one seed, since neither their names nor their order need be the same in two models. */
static void write_missing_seed(struct writing *writing, const graft_node *node)
{
    bool is_dropout = graft_node_is(node, "Dropout") && graft_node_operand(node, "training_mode");
    if ((!is_dropout && !graft_node_has_trait(node, GRAFT_OP_RANDOM)) || graft_node_has(node, "seed"))
        return;
    struct open_field attr = begin_field(&writing->out, NODE_ATTRIBUTE);
    put_text(&writing->out, ATTRIBUTE_NAME, "seed");
    if (is_dropout)
        put_int(&writing->out, ATTRIBUTE_INT, 1);
    else
        put_float(&writing->out, ATTRIBUTE_FLOAT, 1);
    put_int(&writing->out, ATTRIBUTE_KIND, is_dropout ? GRAFT_ATTR_INT : GRAFT_ATTR_FLOAT);
    end_field(&writing->out, attr);
}

void write_keep_mark(struct writing *writing)
{
    struct open_field entry = begin_field(&writing->out, NODE_METADATA);
    put_text(&writing->out, ENTRY_KEY, ONNX_KEEP_MARK);
    put_text(&writing->out, ENTRY_VALUE, "1");
    end_field(&writing->out, entry);
}

/* Whether the fields that are copied from its origin keep a marked node. */
static bool origin_has_mark(struct writing *writing, const struct message *origin)
{
    struct cursor placement = wire_cursor(&writing->wire, origin, FIELD(NODE_PLACEMENT));
    return origin != &no_message && (!graft_model_is_stripped(writing->model) || wire_next(&placement));
}

void write_node(struct writing *writing, int number, const graft_node *node)
{
    const struct message *origin = writing->has_origins ? graft_node_origin(node) : NULL;
    origin = origin ? origin : &no_message;
    struct open_field field = begin_field(&writing->out, number);
    for (int i = 0; i < graft_node_input_count(node); i++)
        put_name(writing, NODE_INPUT, graft_value_name(graft_node_input(node, i)));
    for (int i = 0; i < graft_node_output_count(node); i++)
        put_name(writing, NODE_OUTPUT, graft_value_name(graft_node_output(node, i)));
    put_optional_name(writing, NODE_NAME, graft_node_name(node), origin);
    put_optional_name(writing, NODE_TYPE, graft_node_type(node), origin);
    enum placement placement = writing->placement;
    if (graft_node_has_trait(node, GRAFT_OP_CONSTANT) && is_shape_operand(writing, graft_node_output(node, 0)))
        writing->placement = PLACE_NONE;
    const graft_attr *attr;
    for (int i = 0; (attr = graft_node_attr_at(node, i)); i++)
        write_attr(writing, NODE_ATTRIBUTE, attr);
    writing->placement = placement;
    if (writing->seeds)
        write_missing_seed(writing, node);
    copy_fields(writing, origin, FIELD(NODE_DOC));
    put_optional_name(writing, NODE_DOMAIN, graft_node_domain(node), origin);
    put_optional_name(writing, NODE_OVERLOAD, graft_node_overload(node), origin);
    if (graft_node_is_marked(node) && !origin_has_mark(writing, origin))
        write_keep_mark(writing);
    copy_fields(writing, origin, FIELD(NODE_METADATA) | FIELD(NODE_PLACEMENT) | FIELD(0));
    end_field(&writing->out, field);
}
