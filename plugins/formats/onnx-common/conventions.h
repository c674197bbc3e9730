/* The rules that ONNX's binary and text formats share.
 *
 * Both record the header as the properties "ir_version", "producer_name", "producer_version", "domain",
 * "model_version" and "doc_string", numbers in decimal, and metadata_props as the model's metadata. A Constant node
 * stays a node. Before IR 4, an initializer that is also an input is built as stored only.
 */
#ifndef GRAFT_ONNX_CONVENTIONS_H
#define GRAFT_ONNX_CONVENTIONS_H

#include <glib.h>
#include <graft/format.h>

#define ONNX_FORMAT "onnx"
#define ONNX_TEXT_FORMAT "onnx-text"
/* The key of a node's metadata, and the text of a comment, that keeps the node. */
#define ONNX_KEEP_MARK "graft.keep"

/* From this IR version on, an initializer need not be an input, and one that is may be overridden. */
#define ONNX_IR_WITH_DEFAULTS 4

/* A header property; NULL if it is absent, or if a format with other meanings for these keys read the model. */
const char *onnx_property(const graft_model *model, const char *key);
/* The version that the model declares. Without one, or once the opset is lowered, the oldest that holds it. That takes
 * a walk: ask once. */
int64_t onnx_ir_version(const graft_model *model);
/* For a reader, once it has recorded the header: sets GRAFT_DEFAULT_OPSET to one that the IR version holds. */
void onnx_set_default_opset(graft_model *model);
/* Whether ONNX has a number for the element type. */
bool onnx_has_dtype(graft_dtype dtype);

/* A declared extent. A negative size is unknown. */
graft_dim onnx_dim_sized(int64_t size);
/* A declared name of an axis. The placeholders "", "?" and "None" are unknown. */
graft_dim onnx_dim_named(const graft_model *model, const char *name);

/* The proven type of an inner value, if the file must declare it in place of what it said; else NULL. ONNX's inference
 * gives an Attention of rank 3 a width of 0 where it cannot see that of V, and the model is then refused. */
const graft_type *onnx_type_to_declare(const graft_value *value);

/* How to write a value that its graph stores. */
enum onnx_storage {
    ONNX_AS_INITIALIZER,
    ONNX_AS_INITIALIZER_AND_INPUT, /* the entry goes after the graph's own inputs */
    ONNX_AS_CONSTANT_NODE,         /* ahead of the graph's own nodes */
};
/* The form that the value takes in a file of that IR version. */
enum onnx_storage onnx_storage_of(const graft_value *stored, int64_t ir_version);
/* Whether another format has pinned the constant. Only a node can bear the keep mark, so it becomes a Constant node. */
bool onnx_is_marked_constant(const graft_value *value);

/* A function that a pass has made says so in the last line of its doc string, which is the one note on a function that
 * both formats and all IR versions have. Returns `doc`, with that line if it needs one. Free it. */
char *onnx_function_doc(const graft_graph *function, const char *doc);
/* Marks the function as made by a pass if `doc` ends with that line. */
void onnx_read_function_doc(graft_graph *function, const char *doc);

/* The formats' `veto_node`: refuses functions, overloads and element types that the model's IR version lacks. */
const char *onnx_veto_node(const graft_node *node);
/* The formats' `veto_constant`: refuses an element type that the IR version or the opset cannot store. */
const char *onnx_veto_constant(const graft_value *value);

/* Names may hold NUL in a file, but not in graft. Appends graft's form to `out`; UTF-8 without NULs stays as it is. */
void onnx_escape_name(GString *out, graft_string bytes);
/* Appends the bytes that the name had in the file. */
void onnx_unescape_name(GString *out, const char *name);

#endif
