/* A few words for a part of a model, the same in drawings and in the program's reports. The caller frees what is
 * not const, and escapes it for wherever it goes. */
#ifndef GRAFT_TOOLS_COMMON_CAPTIONS_H
#define GRAFT_TOOLS_COMMON_CAPTIONS_H

#include <glib.h>
#include <graft/attr.h>

/* "float[2,3]", or "sequence of 4". */
char *caption_of_form(const graft_tensor *tensor);
/* The elements, if there are few, and else the form. */
char *caption_of_tensor(const graft_tensor *tensor);
/* Whether caption_of_tensor gives the elements. */
bool is_spelled_out(const graft_tensor *tensor);
/* "function local.F", "then_branch of If 'choose'", or NULL for the main graph. */
char *caption_of_graph(const graft_graph *graph);
/* The value, with a long list cut short. */
char *caption_of_attr(const graft_attr *attr);
/* The ops of a list of nodes, in the order in which they first come: "2 Conv, Relu". */
char *caption_of_ops(const GPtrArray *nodes);
/* The name with a * for each number. */
char *without_numbers(const char *name);

/* The node's name, or else that of its first output. */
const char *name_to_show(const graft_node *node);
/* The type that the file gives an input or output of the model, or else the inferred one. */
const char *type_to_show(const graft_value *value);
/* Whether the node only spells a constant, which is then shown like a stored one. */
bool is_constant_node(const graft_node *node);
/* What a value holds before the model runs: a constant, or an input's default. */
const graft_tensor *weight_of(const graft_value *value);

#endif
