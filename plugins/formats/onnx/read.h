/* The parts of the reader. A function that returns false has failed the reader. */
#ifndef GRAFT_ONNX_READ_H
#define GRAFT_ONNX_READ_H

#include "origin.h"
#include "plugins/formats/onnx-common/conventions.h"

struct reading {
    graft_reader *reader;
    graft_model *model;
    struct model_origin *origin;
    struct wire wire;
    bool has_defaults;      /* an initializer that is also an input can be overridden */
    bool saw_negative_size; /* set by read_type */
    graft_string node_name; /* for messages about a tensor without a name */

    GStringChunk *texts;
    GString *escaped;
    GPtrArray *operands;
    const struct message *plain_origin; /* the last that nodes may share */
    GArray *pins;                       /* names that wait for the end of the graph that defines them */
};

/* The format's `read`. */
bool onnx_read(graft_reader *reader);
/* The format's `hash_unread`: covers the fields that the reader does not interpret. */
uint64_t onnx_hash_unread(const graft_model *model, graft_part kind, const void *part);

/* An array that lasts as long as the model. */
#define BUILD_NEW(reading, type, count) ((type *)graft_build_alloc((reading)->model, sizeof(type) * (count)))

/* A C string that lasts until the next node is read. */
const char *read_text(struct reading *reading, graft_string bytes);
/* Sets GRAFT_UNPORTABLE, unless it is set. */
void note_unportable(struct reading *reading, const char *what);
/* A copy that lasts as long as the model. */
struct message keep_message(struct reading *reading, struct message message);

/* Builds the main graph or a body from a GraphProto. `*graph` is set on failure too. */
bool read_graph(struct reading *reading, const struct index *index, bool is_main, graft_graph **graph);
/* Adds a FunctionProto to the model. */
bool read_function(struct reading *reading, struct message message);
/* Gives the graph the opset imports in field `number` of the message. */
void read_imports(struct reading *reading, graft_graph *graph, const struct message *message, int number);
/* Reads the nodes in that field of a graph or function. */
bool read_nodes(struct reading *reading, graft_graph *graph, const struct index *parent, int number);
/* Builds an attribute from an AttributeProto, which `is_default` if it is a function's. NULL on failure. */
graft_attr *read_attr(struct reading *reading, struct message message, bool is_default);
/* Reads a TypeProto; an absent or opaque one gives NULL. False, without failing the reader, if its rank is past the
 * limit. */
bool read_type(struct reading *reading, struct message message, const graft_type **type);

/* Opens the data of every external tensor. */
bool read_externals(struct reading *reading);
/* Reads a TensorProto. The caller releases `*tensor`, which is NULL for data that graft passes through unread. */
bool read_tensor(struct reading *reading, const struct index *index, graft_tensor **tensor);

struct tensor_header {
    graft_dtype dtype;
    bool readable;
    int rank;
    int64_t dims[GRAFT_MAX_RANK];
    uint64_t count, size; /* of elements, and of their packed bytes */
};
/* Reads a TensorProto's type and dimensions, and checks them against the limits. */
bool read_tensor_header(struct reading *reading, const struct index *index, struct tensor_header *header);
/* Fails the reader with the tensor's name followed by the message, and returns false. */
bool fail_tensor(struct reading *reading, const struct index *index, const char *format, ...) GRAFT_PRINTF(3, 4);

/* A name in a field that graft does not rewrite must stay. Adds those of a graph's quantization annotations to `pins`.
 */
void pin_annotated(struct reading *reading, const struct message *graph);
/* Adds the names of a node's sharding specifications to `pins`. */
void pin_sharded(struct reading *reading, const struct message *node);
/* Adds the names that the model's training graphs read or bind to `pins`. */
void pin_trained(struct reading *reading, const struct message *model);
/* Pins the graph's values that `pins` names from index `first` on. Other names stay, for an enclosing graph. */
void apply_pins(struct reading *reading, graft_graph *graph, unsigned first);

#endif
