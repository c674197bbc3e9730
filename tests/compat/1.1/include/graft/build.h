/* How a format's reader builds a model, and how its writer finds again what it attached.
 *
 * Values are referred to by name, in any order. When the reader returns, the runtime resolves the names, innermost
 * scope first, sorts the nodes, and reports a name that is missing or defined twice, a cycle, or too deep a nesting.
 * Names are C strings: a format whose names can hold NUL escapes it. These functions are for the `read` callback, and
 * for that of graft_model_build.
 */
#ifndef GRAFT_BUILD_H
#define GRAFT_BUILD_H

#include <graft/attr.h>

/* A model that no format has read, and that `build` fills as a reader would. The caller frees it. NULL with an error.
 */
GRAFT_API graft_model *graft_model_build(const graft_host *host, void (*build)(graft_model *model, void *data),
                                         void *data, graft_error **error);

/* Zeroed memory that lives as long as the model, for origins. */
GRAFT_API void *graft_build_alloc(graft_model *model, size_t size);
/* Sets a header field: see graft_model_property. */
GRAFT_API void graft_build_property(graft_model *model, const char *key, const char *value);
/* Appends one of the user's key and value pairs. */
GRAFT_API void graft_build_metadata(graft_model *model, const char *key, const char *value);

/* The model's one main graph. */
GRAFT_API graft_graph *graft_build_main(graft_model *model, const char *name);
/* A function of the model, which nodes call by this domain, name and overload. */
GRAFT_API graft_graph *graft_build_function(graft_model *model, const char *domain, const char *name,
                                            const char *overload);
/* The file says that a pass made the function: see graft_function_is_outlined. */
GRAFT_API void graft_build_outlined(graft_graph *function);
/* A graph to put into one attribute. */
GRAFT_API graft_graph *graft_build_body(graft_model *model, const char *name);
/* On the main graph or a function. "ai.onnx" and "" are one domain. */
GRAFT_API void graft_build_import(graft_graph *graph, const char *domain, int64_t version);

/* A name that is both an input and stored gives one value: an input with a default. A stored value with a NULL tensor
 * is data that graft cannot read, such as a sparse tensor. */
GRAFT_API graft_value *graft_build_input(graft_graph *graph, const char *name);
GRAFT_API graft_value *graft_build_stored(graft_graph *graph, const char *name, const graft_tensor *tensor);
/* Appends an output, by the name of its value. */
GRAFT_API void graft_build_output(graft_graph *graph, const char *name);

/* An empty name omits that operand. */
GRAFT_API graft_node *graft_build_node(graft_graph *graph, const char *domain, const char *type, const char *name,
                                       const char *const *inputs, int input_count, const char *const *outputs,
                                       int output_count);
/* Says which of the functions of one name the node calls. */
GRAFT_API void graft_build_overload(graft_node *node, const char *overload);

/* `items` holds `count` of int64_t, double, graft_string, or pointers to tensors, bodies or types, as `kind` says.
 * With a `reference` there are none. Give the result to one node, or to a function as a parameter. */
GRAFT_API graft_attr *graft_build_attr(graft_model *model, const char *name, graft_attr_kind kind, const void *items,
                                       int64_t count, const char *reference);
GRAFT_API void graft_build_add_attr(graft_node *node, graft_attr *attr);
GRAFT_API void graft_build_parameter(graft_graph *function, graft_attr *attr);

/* The value that this very graph has defined under the name so far, or NULL. */
GRAFT_API graft_value *graft_build_find(graft_graph *graph, const char *name);
/* Make named dims with graft_dim_named. They bind on the main graph's inputs; elsewhere they are just text. */
GRAFT_API void graft_build_declare(graft_value *value, const graft_type *type);
/* Adds a further name: see graft_value_alias. */
GRAFT_API void graft_build_alias(graft_value *value, const char *name);

/* A kept node is never matched, folded or removed. A pinned value keeps its name, is never replaced or removed, and is
 * no constant. */
GRAFT_API void graft_build_keep(graft_node *node);
GRAFT_API void graft_build_pin(graft_value *value);
/* By those two, and not by a pipeline's `keep`, which holds for one run. A writer keeps these marks, or fails. */
GRAFT_API bool graft_node_is_marked(const graft_node *node);
GRAFT_API bool graft_value_is_pinned(const graft_value *value);

/* Origins: one pointer on each object, for whatever the format must write back and graft does not interpret.
 * A writer may follow them only if its own format read the model: see graft_model_format.
 * A new node or value that takes the place of another inherits its name and origin. A copied attribute keeps its. */
GRAFT_API void graft_build_model_origin(graft_model *model, const void *origin);
GRAFT_API void graft_build_graph_origin(graft_graph *graph, const void *origin);
GRAFT_API void graft_build_node_origin(graft_node *node, const void *origin);
GRAFT_API void graft_build_value_origin(graft_value *value, const void *origin);
GRAFT_API void graft_build_attr_origin(graft_attr *attr, const void *origin);

/* What was attached or inherited, or NULL. */
GRAFT_API const void *graft_model_origin(const graft_model *model);
GRAFT_API const void *graft_graph_origin(const graft_graph *graph);
GRAFT_API const void *graft_node_origin(const graft_node *node);
GRAFT_API const void *graft_value_origin(const graft_value *value);
GRAFT_API const void *graft_attr_origin(const graft_attr *attr);

/* Whether this is the very object that was read, and not one that took its place. Its operands and names may have
 * changed all the same. */
GRAFT_API bool graft_node_is_original(const graft_node *node);
GRAFT_API bool graft_value_is_original(const graft_value *value);
/* Whether any patch has been committed. */
GRAFT_API bool graft_model_is_changed(const graft_model *model);

/* What the edits of edit.h have outdated in the origins */

/* Inputs, outputs and declared types, new ones too, are to be taken from the graph. */
GRAFT_API bool graft_model_has_new_interface(const graft_model *model);
/* Of descriptions and metadata, only what graft_model_metadata lists is to be written. */
GRAFT_API bool graft_model_is_stripped(const graft_model *model);
/* The names that graft_patch_rename has given; NULL past the last. */
GRAFT_API const char *graft_model_given_name(const graft_model *model, int index);

#endif
