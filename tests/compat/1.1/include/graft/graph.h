/* Reading a model. Nothing here changes what it computes: see patch.h.
 *
 * Nodes and values accept NULL and an index out of range, and then answer NULL, 0, false or unknown, so calls can be
 * chained. A name is never NULL, but may be empty. Operands are counted as the file spells them, and an omitted one is
 * NULL.
 */
#ifndef GRAFT_GRAPH_H
#define GRAFT_GRAPH_H

#include <graft/type.h>

typedef struct graft_use graft_use;

/* Models */

/* The main graph. */
GRAFT_API const graft_graph *graft_model_graph(const graft_model *model);
/* The model's own functions, in order; NULL past the last. */
GRAFT_API int graft_model_function_count(const graft_model *model);
GRAFT_API const graft_graph *graft_model_function(const graft_model *model, int index);
/* A header field that the format recorded, such as "ir_version" or "producer_name"; NULL if absent. */
GRAFT_API const char *graft_model_property(const graft_model *model, const char *key);
/* The user's key and value pairs, in order; false past the last. */
GRAFT_API bool graft_model_metadata(const graft_model *model, int index, const char **key, const char **value);
/* Visits every graph: the main one, then the functions, each followed by its bodies. Start with NULL. */
GRAFT_API const graft_graph *graft_model_next_graph(const graft_model *model, const graft_graph *previous);

/* Graphs: the main graph, a node's body, or a function */

/* The model that holds the graph, and the graph's name. */
GRAFT_API const graft_model *graft_graph_model(const graft_graph *graph);
GRAFT_API const char *graft_graph_name(const graft_graph *graph);
GRAFT_API const graft_node *graft_graph_owner(const graft_graph *graph); /* NULL unless it is a body */
/* The inputs and outputs, in order; NULL past the last. One value may be several outputs. */
GRAFT_API int graft_graph_input_count(const graft_graph *graph);
GRAFT_API const graft_value *graft_graph_input(const graft_graph *graph, int index);
GRAFT_API int graft_graph_output_count(const graft_graph *graph);
GRAFT_API const graft_value *graft_graph_output(const graft_graph *graph, int index);
/* Nodes in topological order; go on with graft_node_next. */
GRAFT_API const graft_node *graft_graph_first_node(const graft_graph *graph);
GRAFT_API const graft_node *graft_graph_last_node(const graft_graph *graph);
/* Values that the graph stores, the defaults of inputs among them. Start with NULL. */
GRAFT_API const graft_value *graft_graph_next_stored(const graft_graph *graph, const graft_value *previous);
/* The version at which the graph's nodes see a domain ("" is ONNX's), or 0; and the imports in order, as spelled. */
GRAFT_API int64_t graft_graph_opset(const graft_graph *graph, const char *domain);
GRAFT_API bool graft_graph_import(const graft_graph *graph, int index, const char **domain, int64_t *version);

/* A function's name is its graph's. Its domain is NULL for any other graph. A parameter without a default has the
 * kind GRAFT_ATTR_NONE. */
GRAFT_API const char *graft_function_domain(const graft_graph *function);
GRAFT_API const char *graft_function_overload(const graft_graph *function);
GRAFT_API const graft_attr *graft_function_parameter(const graft_graph *function, int index);
/* How many nodes of the model call it. */
GRAFT_API int64_t graft_function_call_count(const graft_graph *function);
/* Whether a pass has made the function, or a call of it, in this run or in one that wrote the file. */
GRAFT_API bool graft_function_is_outlined(const graft_graph *function);

/* Nodes */

/* Ids are unique within a model, dense from 1, and the same on every run. */
GRAFT_API int64_t graft_node_id(const graft_node *node);
/* Most formats let it be empty, and need not keep it unique. */
GRAFT_API const char *graft_node_name(const graft_node *node);
/* For messages: the op with the node's name, or else with its first output's. */
GRAFT_API const char *graft_node_label(const graft_node *node);
/* The graph that the node lies in, which may be a body or a function. */
GRAFT_API const graft_graph *graft_node_graph(const graft_node *node);
/* Both also work on a node that a patch has just removed, and skip any others that it removed. */
GRAFT_API const graft_node *graft_node_next(const graft_node *node);
GRAFT_API const graft_node *graft_node_previous(const graft_node *node);
/* Whether a commit has taken it out of its graph. It can still be read. */
GRAFT_API bool graft_node_is_removed(const graft_node *node);
/* Whether the file or the pipeline has given it the keep mark, so that no pass may change it. */
GRAFT_API bool graft_node_is_kept(const graft_node *node);

/* The op as the file spells it. */
GRAFT_API const char *graft_node_domain(const graft_node *node);
GRAFT_API const char *graft_node_type(const graft_node *node);
GRAFT_API const char *graft_node_overload(const graft_node *node);
/* The op as passes name it: "Conv", or "com.microsoft.Gelu" outside the default domain. */
GRAFT_API const char *graft_node_op(const graft_node *node);
/* Whether the op is one of "Conv|ConvTranspose", and a pass may rely on that: the node has no fault and no mark. */
GRAFT_API bool graft_node_is(const graft_node *node, const char *ops);
/* The opset that introduced the node's definition; 0 for an opaque node, which no plugin defines. */
GRAFT_API int64_t graft_node_version(const graft_node *node);
/* Whether the op has all these GRAFT_OP_ flags of op.h. */
GRAFT_API bool graft_node_has_trait(const graft_node *node, uint32_t traits);
/* Whether the signature of the node's op, in this opset, lets that input be a tensor of this type. */
GRAFT_API bool graft_node_allows(const graft_node *node, int input, graft_dtype dtype);
/* Equal inputs give equal outputs: nothing in the node, its bodies or its function is opaque, faulty or random. */
GRAFT_API bool graft_node_is_pure(const graft_node *node);
/* Why graft does not understand the node (no definition, a foreign attribute, shapes that clash), or NULL. */
GRAFT_API const char *graft_node_fault(const graft_node *node);
/* The model's own function that the node calls, or NULL. */
GRAFT_API const graft_graph *graft_node_function(const graft_node *node);
/* A copy of that function, node for node, with the attributes and the types that this call gives it. It is no part of
 * the model, and its values list no uses. NULL also if calls nest too deeply, or multiply too much, to be followed. */
GRAFT_API const graft_graph *graft_node_expansion(const graft_node *node);

/* The inputs by position, the omitted ones included. */
GRAFT_API int graft_node_input_count(const graft_node *node);
GRAFT_API const graft_value *graft_node_input(const graft_node *node, int index);
/* An input by the name that the op's signature gives it. */
GRAFT_API const graft_value *graft_node_operand(const graft_node *node, const char *name);
/* The outputs, likewise. */
GRAFT_API int graft_node_output_count(const graft_node *node);
GRAFT_API const graft_value *graft_node_output(const graft_node *node, int index);
/* The graphs in the node's attributes, in order; NULL past the last. */
GRAFT_API const graft_graph *graft_node_body(const graft_node *node, int index);

/* Values */

/* As for nodes. */
GRAFT_API int64_t graft_value_id(const graft_value *value);
/* A commit may change it, unless the value is an input or an output of the model. */
GRAFT_API const char *graft_value_name(const graft_value *value);
/* Further names, in formats that have them; NULL past the last. */
GRAFT_API const char *graft_value_alias(const graft_value *value, int index);
/* The graph that defines the value. Bodies within that may read it too. */
GRAFT_API const graft_graph *graft_value_graph(const graft_value *value);
/* Whether a commit has taken it out of its graph, or it was staged in a patch that has ended without it. */
GRAFT_API bool graft_value_is_removed(const graft_value *value);
/* NULL for an input or a stored value. */
GRAFT_API const graft_node *graft_value_producer(const graft_value *value);
GRAFT_API int graft_value_index(const graft_value *value); /* among its producer's outputs */
/* Of the graph that defines it. */
GRAFT_API bool graft_value_is_input(const graft_value *value);
GRAFT_API bool graft_value_is_output(const graft_value *value);

/* A graph output is a use, with a NULL node; so is a read from within a nested body. */
GRAFT_API int64_t graft_value_use_count(const graft_value *value);
/* The uses, in no fixed order; NULL past the last. A commit changes them. */
GRAFT_API const graft_use *graft_value_first_use(const graft_value *value);
GRAFT_API const graft_use *graft_use_next(const graft_use *use);
/* The reader, and the position among its inputs or the graph's outputs. */
GRAFT_API const graft_node *graft_use_node(const graft_use *use);
GRAFT_API int graft_use_index(const graft_use *use);

/* The tensor of a constant, however the file stores it. NULL for a default that callers may override. */
GRAFT_API const graft_tensor *graft_value_constant(const graft_value *value);
/* The same, or the tensor that inference has proven a small computed value to hold. */
GRAFT_API const graft_tensor *graft_value_known(const graft_value *value);
/* The tensor that the graph stores for the value, constant or not. */
GRAFT_API const graft_tensor *graft_value_stored(const graft_value *value);

/* What inference has proven, and what the file says, which is only a hint. */
GRAFT_API const graft_type *graft_value_type(const graft_value *value);
GRAFT_API const graft_type *graft_value_declared_type(const graft_value *value);
/* Parts of the proven type: GRAFT_UNTYPED, GRAFT_UNKNOWN_RANK or unknown where there is no proof. */
GRAFT_API graft_dtype graft_value_dtype(const graft_value *value);
GRAFT_API int graft_value_rank(const graft_value *value);
GRAFT_API graft_dim graft_value_dim(const graft_value *value, int axis); /* a negative axis counts from the end */
GRAFT_API graft_dim graft_value_count(const graft_value *value);         /* of elements */
/* Whether the value may hold floats. So may a container, and a value whose type is not known. */
GRAFT_API bool graft_value_may_be_float(const graft_value *value);

/* An element of an integer or bool tensor, in row-major order. Tensors of up to GRAFT_MAX_ITEMS elements can have
 * symbolic ones. */
#define GRAFT_MAX_ITEMS 64
GRAFT_API graft_dim graft_value_item(const graft_value *value, int64_t index);

/* Notes: tensors that a pass leaves on a value, live or staged, for later passes. They are no part of the model, and
 * last until the run ends. A value's replacement does not inherit them, since they may no longer be true of it. */

/* The note under that key, or NULL. It is lent until the key is set again. */
GRAFT_API const graft_tensor *graft_value_note(const graft_value *value, const char *key);
/* The caller keeps its own reference. NULL removes the note. */
GRAFT_API void graft_value_set_note(const graft_value *value, const char *key, const graft_tensor *note);
/* Sets each note of `from` on `to`, which may be a value of another model. */
GRAFT_API void graft_value_copy_notes(const graft_value *to, const graft_value *from);

#endif
