#include "schema.h"

/* clang-format off */
#define ONE(name_, encoding_) {.name = (name_), .encoding = (encoding_)}
#define MANY(name_, encoding_) {.name = (name_), .encoding = (encoding_), .repeated = true}
#define CHILD(name_, proto_) {.name = (name_), .encoding = AS_MESSAGE, .proto = (proto_)}
#define CHILDREN(name_, proto_) {.name = (name_), .encoding = AS_MESSAGE, .proto = (proto_), .repeated = true}
#define CHOICE(name_, last_) {.name = (name_), .encoding = AS_VARINT, .enum_last = (last_)}

/* A field that graft neither reads nor places needs no rule: it is copied like an unknown one. */
const struct field_rule field_rules[PROTO_COUNT][FIELD_LIMIT] = {
    [PROTO_MODEL] = {
        [MODEL_IR_VERSION] = ONE("ir_version", AS_VARINT),
        [MODEL_PRODUCER_NAME] = ONE("producer_name", AS_BYTES),
        [MODEL_PRODUCER_VERSION] = ONE("producer_version", AS_BYTES),
        [MODEL_DOMAIN] = ONE("domain", AS_BYTES),
        [MODEL_VERSION] = ONE("model_version", AS_VARINT),
        [MODEL_DOC] = ONE("doc_string", AS_BYTES),
        [MODEL_GRAPH] = CHILD("graph", PROTO_GRAPH),
        [MODEL_IMPORT] = CHILDREN("opset_import", PROTO_IMPORT),
        [MODEL_METADATA] = CHILDREN("metadata_props", PROTO_ENTRY),
        [MODEL_TRAINING] = CHILDREN("training_info", PROTO_TRAINING),
        [MODEL_FUNCTION] = CHILDREN("functions", PROTO_FUNCTION),
        [MODEL_DEVICES] = CHILDREN("configuration", PROTO_DEVICES),
    },
    [PROTO_TRAINING] = {
        [TRAINING_SETUP] = CHILD("initialization", PROTO_GRAPH),
        [TRAINING_ALGORITHM] = CHILD("algorithm", PROTO_GRAPH),
        [TRAINING_SETUP_BINDING] = CHILDREN("initialization_binding", PROTO_ENTRY),
        [TRAINING_UPDATE_BINDING] = CHILDREN("update_binding", PROTO_ENTRY),
    },
    [PROTO_FUNCTION] = {
        [FUNCTION_NAME] = ONE("name", AS_BYTES),
        [FUNCTION_INPUT] = MANY("input", AS_BYTES),
        [FUNCTION_OUTPUT] = MANY("output", AS_BYTES),
        [FUNCTION_PARAMETER] = MANY("attribute", AS_BYTES),
        [FUNCTION_NODE] = CHILDREN("node", PROTO_NODE),
        [FUNCTION_DOC] = ONE("doc_string", AS_BYTES),
        [FUNCTION_IMPORT] = CHILDREN("opset_import", PROTO_IMPORT),
        [FUNCTION_DOMAIN] = ONE("domain", AS_BYTES),
        [FUNCTION_DEFAULT] = CHILDREN("attribute_proto", PROTO_ATTRIBUTE),
        [FUNCTION_INFO] = CHILDREN("value_info", PROTO_INFO),
        [FUNCTION_OVERLOAD] = ONE("overload", AS_BYTES),
        [FUNCTION_METADATA] = CHILDREN("metadata_props", PROTO_ENTRY),
    },
    [PROTO_GRAPH] = {
        [GRAPH_NODE] = CHILDREN("node", PROTO_NODE),
        [GRAPH_NAME] = ONE("name", AS_BYTES),
        [GRAPH_INITIALIZER] = CHILDREN("initializer", PROTO_TENSOR),
        [GRAPH_DOC] = ONE("doc_string", AS_BYTES),
        [GRAPH_INPUT] = CHILDREN("input", PROTO_INFO),
        [GRAPH_OUTPUT] = CHILDREN("output", PROTO_INFO),
        [GRAPH_INFO] = CHILDREN("value_info", PROTO_INFO),
        [GRAPH_ANNOTATION] = CHILDREN("quantization_annotation", PROTO_ANNOTATION),
        [GRAPH_SPARSE] = CHILDREN("sparse_initializer", PROTO_SPARSE),
        [GRAPH_METADATA] = CHILDREN("metadata_props", PROTO_ENTRY),
    },
    [PROTO_NODE] = {
        [NODE_INPUT] = MANY("input", AS_BYTES),
        [NODE_OUTPUT] = MANY("output", AS_BYTES),
        [NODE_NAME] = ONE("name", AS_BYTES),
        [NODE_TYPE] = ONE("op_type", AS_BYTES),
        [NODE_ATTRIBUTE] = CHILDREN("attribute", PROTO_ATTRIBUTE),
        [NODE_DOC] = ONE("doc_string", AS_BYTES),
        [NODE_DOMAIN] = ONE("domain", AS_BYTES),
        [NODE_OVERLOAD] = ONE("overload", AS_BYTES),
        [NODE_METADATA] = CHILDREN("metadata_props", PROTO_ENTRY),
        [NODE_PLACEMENT] = CHILDREN("device_configurations", PROTO_PLACEMENT),
    },
    [PROTO_ATTRIBUTE] = {
        [ATTRIBUTE_NAME] = ONE("name", AS_BYTES),
        [ATTRIBUTE_FLOAT] = ONE("f", AS_FIXED32),
        [ATTRIBUTE_INT] = ONE("i", AS_VARINT),
        [ATTRIBUTE_STRING] = ONE("s", AS_BYTES),
        [ATTRIBUTE_TENSOR] = CHILD("t", PROTO_TENSOR),
        [ATTRIBUTE_GRAPH] = CHILD("g", PROTO_GRAPH),
        [ATTRIBUTE_FLOATS] = MANY("floats", AS_FIXED32),
        [ATTRIBUTE_INTS] = MANY("ints", AS_VARINT),
        [ATTRIBUTE_STRINGS] = MANY("strings", AS_BYTES),
        [ATTRIBUTE_TENSORS] = CHILDREN("tensors", PROTO_TENSOR),
        [ATTRIBUTE_GRAPHS] = CHILDREN("graphs", PROTO_GRAPH),
        [ATTRIBUTE_DOC] = ONE("doc_string", AS_BYTES),
        [ATTRIBUTE_TYPE] = CHILD("tp", PROTO_TYPE),
        [ATTRIBUTE_TYPES] = CHILDREN("type_protos", PROTO_TYPE),
        [ATTRIBUTE_KIND] = CHOICE("type", LAST_ATTR_KIND),
        [ATTRIBUTE_REFERENCE] = ONE("ref_attr_name", AS_BYTES),
        [ATTRIBUTE_SPARSE] = CHILD("sparse_tensor", PROTO_SPARSE),
        [ATTRIBUTE_SPARSES] = CHILDREN("sparse_tensors", PROTO_SPARSE),
    },
    [PROTO_SPARSE] = {
        [SPARSE_VALUES] = CHILD("values", PROTO_TENSOR),
        [SPARSE_INDICES] = CHILD("indices", PROTO_TENSOR),
        [SPARSE_DIMS] = MANY("dims", AS_VARINT),
    },
    [PROTO_TENSOR] = {
        [TENSOR_DIMS] = MANY("dims", AS_VARINT),
        [TENSOR_DTYPE] = ONE("data_type", AS_VARINT),
        [TENSOR_SEGMENT] = CHILD("segment", PROTO_SEGMENT),
        [TENSOR_FLOATS] = MANY("float_data", AS_FIXED32),
        [TENSOR_INT32S] = MANY("int32_data", AS_VARINT),
        [TENSOR_STRINGS] = MANY("string_data", AS_BYTES),
        [TENSOR_INT64S] = MANY("int64_data", AS_VARINT),
        [TENSOR_NAME] = ONE("name", AS_BYTES),
        [TENSOR_RAW] = ONE("raw_data", AS_BYTES),
        [TENSOR_DOUBLES] = MANY("double_data", AS_FIXED64),
        [TENSOR_UINT64S] = MANY("uint64_data", AS_VARINT),
        [TENSOR_DOC] = ONE("doc_string", AS_BYTES),
        [TENSOR_EXTERNAL] = CHILDREN("external_data", PROTO_ENTRY),
        [TENSOR_LOCATION] = CHOICE("data_location", LOCATION_EXTERNAL),
        [TENSOR_METADATA] = CHILDREN("metadata_props", PROTO_ENTRY),
    },
    [PROTO_INFO] = {
        [INFO_NAME] = ONE("name", AS_BYTES),
        [INFO_TYPE] = CHILD("type", PROTO_TYPE),
        [INFO_DOC] = ONE("doc_string", AS_BYTES),
        [INFO_METADATA] = CHILDREN("metadata_props", PROTO_ENTRY),
    },
    [PROTO_TYPE] = {
        [TYPE_TENSOR] = CHILD("tensor_type", PROTO_TENSOR_TYPE),
        [TYPE_SEQUENCE] = CHILD("sequence_type", PROTO_CONTAINER_TYPE),
        [TYPE_MAP] = CHILD("map_type", PROTO_MAP_TYPE),
        [TYPE_OPAQUE] = CHILD("opaque_type", PROTO_OPAQUE_TYPE),
        [TYPE_SPARSE] = CHILD("sparse_tensor_type", PROTO_TENSOR_TYPE),
        [TYPE_OPTIONAL] = CHILD("optional_type", PROTO_CONTAINER_TYPE),
    },
    [PROTO_TENSOR_TYPE] = {
        [TENSOR_TYPE_DTYPE] = ONE("elem_type", AS_VARINT),
        [TENSOR_TYPE_SHAPE] = CHILD("shape", PROTO_SHAPE),
    },
    [PROTO_CONTAINER_TYPE] = {[CONTAINER_ELEMENT] = CHILD("elem_type", PROTO_TYPE)},
    [PROTO_MAP_TYPE] = {[MAP_KEY] = ONE("key_type", AS_VARINT), [MAP_ELEMENT] = CHILD("value_type", PROTO_TYPE)},
    [PROTO_SHAPE] = {[SHAPE_DIM] = CHILDREN("dim", PROTO_DIM)},
    [PROTO_DIM] = {[DIM_SIZE] = ONE("dim_value", AS_VARINT), [DIM_NAME] = ONE("dim_param", AS_BYTES)},
    [PROTO_IMPORT] = {[IMPORT_DOMAIN] = ONE("domain", AS_BYTES), [IMPORT_VERSION] = ONE("version", AS_VARINT)},
    [PROTO_ENTRY] = {[ENTRY_KEY] = ONE("key", AS_BYTES), [ENTRY_VALUE] = ONE("value", AS_BYTES)},
    [PROTO_ANNOTATION] = {
        [ANNOTATION_TENSOR] = ONE("tensor_name", AS_BYTES),
        [ANNOTATION_PARAMETER] = CHILDREN("quant_parameter_tensor_names", PROTO_ENTRY),
    },
    [PROTO_PLACEMENT] = {[PLACEMENT_SHARDING] = CHILDREN("sharding_spec", PROTO_SHARDING)},
    [PROTO_SHARDING] = {[SHARDING_TENSOR] = ONE("tensor_name", AS_BYTES)},
};

/* In the order of the kinds' numbers. */
static const uint8_t value_fields[LAST_ATTR_KIND + 1] = {
    0,
    ATTRIBUTE_FLOAT, ATTRIBUTE_INT, ATTRIBUTE_STRING, ATTRIBUTE_TENSOR, ATTRIBUTE_GRAPH,
    ATTRIBUTE_FLOATS, ATTRIBUTE_INTS, ATTRIBUTE_STRINGS, ATTRIBUTE_TENSORS, ATTRIBUTE_GRAPHS,
    ATTRIBUTE_SPARSE, ATTRIBUTE_SPARSES, ATTRIBUTE_TYPE, ATTRIBUTE_TYPES,
};
/* clang-format on */

int attribute_value_field(int32_t kind)
{
    return kind >= 0 && kind <= LAST_ATTR_KIND ? value_fields[kind] : 0;
}
