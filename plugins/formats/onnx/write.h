/* The parts of the writer. An object without an origin is written as if its origin were an absent message. */
#ifndef GRAFT_ONNX_WRITE_H
#define GRAFT_ONNX_WRITE_H

#include "plugins/formats/onnx-common/conventions.h"
#include "origin.h"

/* Which tensors go into the data file, if they are large enough. */
enum placement { PLACE_NONE, PLACE_EXTERNAL_AND_NEW, PLACE_ALL };

struct writing {
    graft_writer *writer;
    const graft_model *model;
    const struct model_origin *origin;
    bool has_origins;
    bool failed;
    bool seeds; /* random ops that have no seed are given one */
    int64_t ir_version;
    struct wire wire;

    struct encoder out, data;
    enum placement placement;
    const char *data_name;
};

bool onnx_write(graft_writer *writer);

extern const struct message no_message;

void fail_writing(struct writing *writing, const char *format, ...) GRAFT_PRINTF(2, 3);
/* Copies those fields of the origin. External tensors within them become inline. */
void carry(struct writing *writing, const struct message *origin, uint32_t fields);
void put_name(struct writing *writing, int number, const char *name);
/* Leaves an empty name out, unless the origin spelled it. */
void put_optional_name(struct writing *writing, int number, const char *name, const struct message *origin);

void write_graph(struct writing *writing, int number, const graft_graph *graph);
void write_function(struct writing *writing, const graft_graph *function);
void write_imports(struct writing *writing, int number, const graft_graph *graph, const struct message *origin);
void write_node(struct writing *writing, int number, const graft_node *node);
/* Into a node that is being written. */
void write_keep_mark(struct writing *writing);
void write_attr(struct writing *writing, int number, const graft_attr *attr);
/* Without `names`, dims that are not numbers are left unknown. */
void write_type(struct writing *writing, int number, const graft_type *type, bool names);

/* write_placement.c: what must stay inline. Shapes reach their readers by many routes, so any vector of integers may be
 * one. A value is also judged by its readers, if there is a data file at all. */
bool may_hold_shape(const graft_tensor *tensor);
bool is_shape_operand(const struct writing *writing, const graft_value *value);

struct tensor_entry {
    const graft_tensor *tensor; /* NULL if only the origin has the data */
    const char *name;           /* NULL to keep the origin's */
    struct message origin;
    bool is_original; /* the origin holds this very data */
    bool stays_inline;
};
void write_tensor(struct writing *writing, int number, const struct tensor_entry *entry);

#endif
