/* The parts of the reader. A function that returns false has failed the reader. */
#ifndef GRAFT_ONNX_READ_H
#define GRAFT_ONNX_READ_H

#include "plugins/formats/onnx-common/conventions.h"
#include "origin.h"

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
    GArray *pins; /* names that wait for the end of the graph that defines them */
};

bool onnx_read(graft_reader *reader);
/* unread.c: for graft_format. */
uint64_t onnx_hash_unread(const graft_model *model, graft_part kind, const void *part);

#define BUILD_NEW(reading, type, count) ((type *)graft_build_alloc((reading)->model, sizeof(type) * (count)))

/* A C string that lasts until the next node is read. */
const char *read_text(struct reading *reading, graft_string bytes);
/* Sets GRAFT_UNPORTABLE, unless it is set. */
void note_unportable(struct reading *reading, const char *what);
/* A copy that lasts as long as the model. */
struct message keep_message(struct reading *reading, struct message message);

bool read_graph(struct reading *reading, struct message message, bool is_main, graft_graph **graph);
bool read_function(struct reading *reading, struct message message);
void read_imports(struct reading *reading, graft_graph *graph, const struct message *message, int number);
/* Reads the nodes in that field of a graph or function. */
bool read_nodes(struct reading *reading, graft_graph *graph, const struct index *parent, int number);
/* NULL on failure. */
graft_attr *read_attr(struct reading *reading, struct message message, bool is_default);
bool read_type(struct reading *reading, struct message message, const graft_type **type);

/* Opens the data of every external tensor. */
bool read_externals(struct reading *reading);
/* Gives NULL for data that graft passes through unread. */
bool read_tensor(struct reading *reading, const struct index *index, graft_tensor **tensor);

struct tensor_header {
    graft_dtype dtype;
    bool readable;
    int rank;
    int64_t dims[GRAFT_MAX_RANK];
    uint64_t count, size; /* of elements, and of their packed bytes */
};
bool read_tensor_header(struct reading *reading, const struct index *index, struct tensor_header *header);
bool fail_tensor(struct reading *reading, const struct index *index, const char *format, ...) GRAFT_PRINTF(3, 4);

/* Names in fields that graft does not rewrite must stay. These note them, and apply_pins pins those from `first` on. */
void pin_annotated(struct reading *reading, const struct message *graph);
void pin_sharded(struct reading *reading, const struct message *node);
void pin_trained(struct reading *reading, const struct message *model);
void apply_pins(struct reading *reading, graft_graph *graph, unsigned first);

#endif
