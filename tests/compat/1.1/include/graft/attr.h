/* Reading a node's attributes, whatever the opset.
 *
 * Ask by the name that the newest opset uses. The answer is the attribute, or the input that took its place in this
 * opset (any input with known contents can be read so), or the default. Reading what is not known, such as `axes`
 * computed at run time or a function's parameter, gives nothing and makes the running rule decline with that reason;
 * in inference it leaves the shapes unknown. graft_node_knows asks without that effect.
 */
#ifndef GRAFT_ATTR_H
#define GRAFT_ATTR_H

#include <graft/graph.h>

/* The numbers are ONNX's. Other kinds pass through with no readable value. */
typedef int32_t graft_attr_kind;
enum {
    GRAFT_ATTR_NONE = 0,
    GRAFT_ATTR_FLOAT = 1,
    GRAFT_ATTR_INT = 2,
    GRAFT_ATTR_STRING = 3,
    GRAFT_ATTR_TENSOR = 4,
    GRAFT_ATTR_GRAPH = 5,
    GRAFT_ATTR_FLOATS = 6,
    GRAFT_ATTR_INTS = 7,
    GRAFT_ATTR_STRINGS = 8,
    GRAFT_ATTR_TENSORS = 9,
    GRAFT_ATTR_GRAPHS = 10,
    GRAFT_ATTR_TYPE = 13,
    GRAFT_ATTR_TYPES = 14,
};

/* Whether the node itself gives the attribute or input; a default does not count. */
GRAFT_API bool graft_node_has(const graft_node *node, const char *name);
/* Whether it can be read: it is absent, or its value is known. */
GRAFT_API bool graft_node_knows(const graft_node *node, const char *name);

/* Absent with no default: NULL, 0, "" or an empty list. */
GRAFT_API const graft_attr *graft_node_attr(const graft_node *node, const char *name);
GRAFT_API int64_t graft_node_int(const graft_node *node, const char *name);
GRAFT_API double graft_node_float(const graft_node *node, const char *name);
GRAFT_API const char *graft_node_string(const graft_node *node, const char *name);
GRAFT_API graft_ints graft_node_ints(const graft_node *node, const char *name);
GRAFT_API graft_floats graft_node_floats(const graft_node *node, const char *name);

/* The attributes just as the file spells them; NULL past the last. */
GRAFT_API const graft_attr *graft_node_attr_at(const graft_node *node, int index);

/* Whether two nodes are the same op with the same attributes, defaults applied and bodies compared by structure.
 * Their inputs are not compared. Nodes that are alike have equal hashes. */
GRAFT_API bool graft_node_alike(const graft_node *a, const graft_node *b);
GRAFT_API uint64_t graft_node_hash(const graft_node *node);

/* A single value reads as a list of one. The wrong kind, or NULL, reads as empty. */
GRAFT_API const char *graft_attr_name(const graft_attr *attr);
GRAFT_API graft_attr_kind graft_attr_kind_of(const graft_attr *attr);
GRAFT_API const char *graft_attr_reference(const graft_attr *attr); /* the function parameter it stands for, or NULL */
/* The number of items. */
GRAFT_API int64_t graft_attr_count(const graft_attr *attr);
/* The items, lent for as long as the attribute lasts. An index past the last gives NULL or "". */
GRAFT_API graft_ints graft_attr_ints(const graft_attr *attr);
GRAFT_API graft_floats graft_attr_floats(const graft_attr *attr);
GRAFT_API graft_string graft_attr_string(const graft_attr *attr, int64_t index);
GRAFT_API const graft_tensor *graft_attr_tensor(const graft_attr *attr, int64_t index);
GRAFT_API const graft_graph *graft_attr_graph(const graft_attr *attr, int64_t index);
GRAFT_API const graft_type *graft_attr_type(const graft_attr *attr, int64_t index);

#endif
