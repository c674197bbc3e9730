/* What the reader leaves for the writer: the message that each object came from. The writer takes from the graph what
 * a pass can change, and copies every other field from there. A node's origin is just its message. */
#ifndef GRAFT_ONNX_ORIGIN_H
#define GRAFT_ONNX_ORIGIN_H

#include "encoder.h"

/* Where the data of an external tensor lies. */
struct external {
    const char *message; /* the start of its TensorProto */
    struct payload payload;
};

struct model_origin {
    const graft_file *file;
    struct message message;
    struct external *externals; /* in the file's order */
    size_t external_count;
};

struct value_origin {
    const struct message *stored; /* a TensorProto, a SparseTensorProto or NULL */
    const char *stored_name;      /* in that message */
    bool is_input, is_listed;     /* listed among the inputs, whether or not it is one */
};

/* A ValueInfoProto. */
struct info {
    struct message message;
    const struct value_origin *value; /* NULL if the graph itself defines no such name */
    const graft_type *type;
    bool has_negative_size; /* which is unknown in `type` */
};

struct infos {
    struct info *items;
    size_t count;
};

#define GRAPH_COPIED_FIELDS (FIELD(GRAPH_DOC) | FIELD(GRAPH_ANNOTATION) | FIELD(GRAPH_METADATA) | FIELD(0))

struct graph_origin {
    struct message message; /* of a graph that is no function, only the stretch with GRAPH_COPIED_FIELDS */
    struct infos inputs, outputs, others;
};

struct attr_origin {
    struct message message;
    graft_attr_kind kind;
    bool is_reference;
};

/* Where the tensor's external data lies; NULL if its data is inline. */
const struct payload *find_external(const struct model_origin *origin, const struct message *tensor);

#endif
