/* The parts of the writer. An object without an origin is written as if its origin were an absent message. */
#ifndef GRAFT_ONNX_WRITE_H
#define GRAFT_ONNX_WRITE_H

#include "origin.h"
#include "plugins/formats/onnx-common/conventions.h"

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

/* The format's `write`. */
bool onnx_write(graft_writer *writer);

/* The origin of an object that was not read from an ONNX file. */
extern const struct message no_message;

/* Fails the writer and sets `failed`. The caller may go on, since nothing is written after that. */
void fail_writing(struct writing *writing, const char *format, ...) GRAFT_PRINTF(2, 3);
/* Copies those fields of the origin. External tensors within them become inline. */
void copy_fields(struct writing *writing, const struct message *origin, uint32_t fields);
/* Appends a string field with the bytes that the name had in the file. */
void put_name(struct writing *writing, int number, const char *name);
/* As put_name, but leaves an empty name out, unless the origin spelled it. */
void put_optional_name(struct writing *writing, int number, const char *name, const struct message *origin);

/* Appends a GraphProto as field `number` of the open message. */
void write_graph(struct writing *writing, int number, const graft_graph *graph);
/* Appends a FunctionProto to the model. */
void write_function(struct writing *writing, const graft_graph *function);
/* Appends the graph's opset imports, each as field `number`. `origin` is the message that had them. */
void write_imports(struct writing *writing, int number, const graft_graph *graph, const struct message *origin);
/* Appends a NodeProto as field `number`. */
void write_node(struct writing *writing, int number, const graft_node *node);
/* Appends the keep mark to the metadata of the open node. */
void write_keep_mark(struct writing *writing);
/* Appends an AttributeProto as field `number`. */
void write_attr(struct writing *writing, int number, const graft_attr *attr);
/* Appends a TypeProto as field `number`. Without `names`, dims that are not numbers are left unknown. */
void write_type(struct writing *writing, int number, const graft_type *type, bool names);

/* One graph or function while it is being written. */
struct scope {
    struct writing *writing;
    const graft_graph *graph;
    const struct graph_origin *origin;
    GHashTable *by_origin; /* from a value's origin to the value that has it now */
    GHashTable *described; /* the values for which an entry of the input has been written */
};

/* Starts on a graph or function. Release the result with close_scope. */
struct scope open_scope(struct writing *writing, const graft_graph *graph);
/* Frees what open_scope has allocated. */
void close_scope(struct scope *scope);
/* What the reader noted of the value; NULL for NULL, for a new value, or if another format read the model. */
const struct value_origin *origin_of(const struct writing *writing, const graft_value *value);
/* The form that a stored value takes at the output's IR version. */
enum onnx_storage storage_of(const struct scope *scope, const graft_value *value);
/* Appends a graph's inputs. Before IR 4 the initializers are listed too: where they were, and new ones at the end. */
void write_inputs(const struct scope *scope);
/* Appends a graph's outputs. */
void write_outputs(const struct scope *scope);
/* Appends the declared types of the other values, as far as they still hold. */
void write_value_info(struct scope *scope);

/* Whether the tensor must stay inline because it may be a shape. Shapes reach their readers by many routes, so any
 * vector of integers may be one. */
bool may_hold_shape(const graft_tensor *tensor);
/* Whether the value must stay inline because shape inference reads its elements. False if there is no data file. */
bool is_shape_operand(const struct writing *writing, const graft_value *value);

struct tensor_entry {
    const graft_tensor *tensor; /* NULL if only the origin has the data */
    const char *name;           /* NULL to keep the origin's */
    struct message origin;
    bool is_original; /* the origin holds this very data */
    bool is_renamed;  /* it has another name there */
    bool stays_inline;
};
/* Appends a TensorProto as field `number`, with its data inline or in the data file, as `placement` says. */
void write_tensor(struct writing *writing, int number, const struct tensor_entry *entry);

#endif
