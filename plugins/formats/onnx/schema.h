/* The messages of onnx.proto, as tables. */
#ifndef GRAFT_ONNX_SCHEMA_H
#define GRAFT_ONNX_SCHEMA_H

#include <graft/base.h>

/* Those up to PROTO_TENSOR can hold tensors. */
enum proto {
    PROTO_NONE,
    PROTO_MODEL,
    PROTO_TRAINING,
    PROTO_FUNCTION,
    PROTO_GRAPH,
    PROTO_NODE,
    PROTO_ATTRIBUTE,
    PROTO_SPARSE,
    PROTO_TENSOR,
    PROTO_SEGMENT,
    PROTO_INFO,
    PROTO_TYPE,
    PROTO_TENSOR_TYPE,
    PROTO_CONTAINER_TYPE,
    PROTO_MAP_TYPE,
    PROTO_OPAQUE_TYPE,
    PROTO_SHAPE,
    PROTO_DIM,
    PROTO_IMPORT,
    PROTO_ENTRY,
    PROTO_ANNOTATION,
    PROTO_DEVICES,
    PROTO_PLACEMENT,
    PROTO_SHARDING,
    PROTO_COUNT,
};

enum {
    MODEL_IR_VERSION = 1,
    MODEL_PRODUCER_NAME = 2,
    MODEL_PRODUCER_VERSION = 3,
    MODEL_DOMAIN = 4,
    MODEL_VERSION = 5,
    MODEL_DOC = 6,
    MODEL_GRAPH = 7,
    MODEL_IMPORT = 8,
    MODEL_METADATA = 14,
    MODEL_TRAINING = 20,
    MODEL_FUNCTION = 25,
    MODEL_DEVICES = 26,
};
enum {
    FUNCTION_NAME = 1,
    FUNCTION_INPUT = 4,
    FUNCTION_OUTPUT = 5,
    FUNCTION_PARAMETER = 6,
    FUNCTION_NODE = 7,
    FUNCTION_DOC = 8,
    FUNCTION_IMPORT = 9,
    FUNCTION_DOMAIN = 10,
    FUNCTION_DEFAULT = 11,
    FUNCTION_INFO = 12,
    FUNCTION_OVERLOAD = 13,
    FUNCTION_METADATA = 14,
};
enum {
    GRAPH_NODE = 1,
    GRAPH_NAME = 2,
    GRAPH_INITIALIZER = 5,
    GRAPH_DOC = 10,
    GRAPH_INPUT = 11,
    GRAPH_OUTPUT = 12,
    GRAPH_INFO = 13,
    GRAPH_ANNOTATION = 14,
    GRAPH_SPARSE = 15,
    GRAPH_METADATA = 16,
};
enum {
    NODE_INPUT = 1,
    NODE_OUTPUT = 2,
    NODE_NAME = 3,
    NODE_TYPE = 4,
    NODE_ATTRIBUTE = 5,
    NODE_DOC = 6,
    NODE_DOMAIN = 7,
    NODE_OVERLOAD = 8,
    NODE_METADATA = 9,
    NODE_PLACEMENT = 10,
};
enum {
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_FLOAT = 2,
    ATTRIBUTE_INT = 3,
    ATTRIBUTE_STRING = 4,
    ATTRIBUTE_TENSOR = 5,
    ATTRIBUTE_GRAPH = 6,
    ATTRIBUTE_FLOATS = 7,
    ATTRIBUTE_INTS = 8,
    ATTRIBUTE_STRINGS = 9,
    ATTRIBUTE_TENSORS = 10,
    ATTRIBUTE_GRAPHS = 11,
    ATTRIBUTE_DOC = 13,
    ATTRIBUTE_TYPE = 14,
    ATTRIBUTE_TYPES = 15,
    ATTRIBUTE_KIND = 20,
    ATTRIBUTE_REFERENCE = 21,
    ATTRIBUTE_SPARSE = 22,
    ATTRIBUTE_SPARSES = 23,
};
enum {
    TENSOR_DIMS = 1,
    TENSOR_DTYPE = 2,
    TENSOR_SEGMENT = 3,
    TENSOR_FLOATS = 4,
    TENSOR_INT32S = 5,
    TENSOR_STRINGS = 6,
    TENSOR_INT64S = 7,
    TENSOR_NAME = 8,
    TENSOR_RAW = 9,
    TENSOR_DOUBLES = 10,
    TENSOR_UINT64S = 11,
    TENSOR_DOC = 12,
    TENSOR_EXTERNAL = 13,
    TENSOR_LOCATION = 14,
    TENSOR_METADATA = 16,
};
enum { LOCATION_INLINE = 0, LOCATION_EXTERNAL = 1 };
enum { SPARSE_VALUES = 1, SPARSE_INDICES = 2, SPARSE_DIMS = 3 };
enum { INFO_NAME = 1, INFO_TYPE = 2, INFO_DOC = 3, INFO_METADATA = 4 };
enum { TYPE_TENSOR = 1, TYPE_SEQUENCE = 4, TYPE_MAP = 5, TYPE_OPAQUE = 7, TYPE_SPARSE = 8, TYPE_OPTIONAL = 9 };
enum { TENSOR_TYPE_DTYPE = 1, TENSOR_TYPE_SHAPE = 2 };
enum { CONTAINER_ELEMENT = 1 };
enum { MAP_KEY = 1, MAP_ELEMENT = 2 };
enum { SHAPE_DIM = 1 };
enum { DIM_SIZE = 1, DIM_NAME = 2 };
enum { IMPORT_DOMAIN = 1, IMPORT_VERSION = 2 };
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { ANNOTATION_TENSOR = 1, ANNOTATION_PARAMETER = 2 };
enum { TRAINING_SETUP = 1, TRAINING_ALGORITHM = 2, TRAINING_SETUP_BINDING = 3, TRAINING_UPDATE_BINDING = 4 };
enum { PLACEMENT_SHARDING = 2 };
enum { SHARDING_TENSOR = 1 };

enum { FIELD_LIMIT = 27 }; /* above every known field number */

/* The attribute kinds that graft passes through unread. */
enum { ATTR_SPARSE = 11, ATTR_SPARSES = 12, LAST_ATTR_KIND = 14 };

enum encoding { AS_UNKNOWN, AS_VARINT, AS_FIXED32, AS_FIXED64, AS_BYTES, AS_MESSAGE };

struct field_rule {
    const char *name;
    uint8_t encoding;
    bool repeated;
    uint8_t proto;     /* of a message */
    uint8_t enum_last; /* an enum's values above this make the field an unknown one */
};

/* The rule for each field of each message. An unknown field has a zeroed one. */
extern const struct field_rule field_rules[PROTO_COUNT][FIELD_LIMIT];

/* Whether such a message is a tensor or may have one within it. */
static inline bool proto_holds_tensors(enum proto proto)
{
    return proto != PROTO_NONE && proto <= PROTO_TENSOR;
}

/* The field in which an attribute of that kind holds its value; 0 if there is none. */
int attribute_value_field(int32_t kind);

#endif
