/* An instance is a small model that a pass is tried on. Unlike a graft_model it may be changed freely, and need not be
 * valid. All its names are interned with g_intern_string, so equal names are equal pointers. */
#ifndef GRAFT_TOOLS_CHECK_INSTANCE_H
#define GRAFT_TOOLS_CHECK_INSTANCE_H

#include "tools/check/elements.h"

#include <graft/attr.h>
#include <jansson.h>

/* Limits on one node. */
enum { MOST_OPERANDS = 40, MOST_ATTRIBUTES = 16 };

/* A value that no node computes: an input, a constant, or an input with a default. */
struct leaf {
    const char *name;
    struct form form;
    const char *symbols[MOST_AXES]; /* the names of dynamic axes, whose extents in `form` only guide other choices */
    graft_tensor *tensor;           /* or NULL */
    bool is_input;
    bool hides_rank; /* the pass is not told the shape */
};

struct attribute {
    const char *name;  /* as files spell it */
    const char *label; /* the name that the pattern binds it to, or NULL */
    graft_attr_kind kind;
    /* One of these three, or none for a function's parameter without a default. */
    graft_tensor *items; /* the numbers, the strings, or the one tensor */
    struct graph *body;
    const char *reference;
};

struct node {
    const char *op; /* as passes name it */
    const char *domain, *type;
    const char *inputs[MOST_OPERANDS], *outputs[MOST_OPERANDS]; /* NULL where one is omitted */
    struct attribute attributes[MOST_ATTRIBUTES];
    int input_count, output_count, attribute_count;
    int64_t id; /* that it had in a model */
};

struct import {
    const char *domain;
    int64_t version;
};

/* The main graph, a body or a function. Each list owns what it holds. */
struct graph {
    const char *name, *domain; /* only a function has a domain */
    GPtrArray *leaves, *nodes; /* in order, and in topological order */
    GPtrArray *outputs;        /* names */
    GArray *imports;
    struct node *parameters; /* a function's, as the attributes of this node */
};

struct instance {
    struct graph *main;
    GPtrArray *functions;
    bool trusts_dim_names;
    int variant; /* which of the pass's sets of options it is tried with */
};

/* instance.c */

/* With an empty main graph that imports nothing. */
struct instance *instance_new(void);
/* A deep copy. */
struct instance *instance_copy(const struct instance *instance);
/* Accepts NULL. */
void instance_free(struct instance *instance);
typedef struct instance owned_instance; /* g_autoptr needs a name of one word */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_instance, instance_free)
/* Instances that differ in more than their labels have different hashes, but by chance. */
uint64_t instance_hash(const struct instance *instance);

/* New lists that lend all nodes or leaves of the main graph and its bodies, and of the functions if asked. */
GPtrArray *instance_nodes(const struct instance *instance, bool in_functions);
GPtrArray *instance_leaves(const struct instance *instance, bool in_functions);
/* The leaf of that name in the main graph or its bodies, or NULL. */
struct leaf *instance_leaf(const struct instance *instance, const char *name);
/* Whether a leaf or a node of those graphs defines the name. */
bool instance_defines(const struct instance *instance, const char *name);
/* Whether a node of those graphs reads it, or it is an output of one. */
bool instance_reads(const struct instance *instance, const char *name);
/* The first of "t1", "t2" and so on, for the prefix 't', that it does not define. */
const char *instance_fresh_name(const struct instance *instance, char prefix);
/* Whether the name has the form of those. */
bool is_fresh_name(const char *name);
/* Whether an input has a dynamic axis. */
bool instance_is_dynamic(const struct instance *instance);
/* Makes each node that reads `old`, and each graph that gives it, take `name`. */
void instance_replace(struct instance *instance, const char *old, const char *name);
/* Removes the nodes and leaves of the main graph that no output needs. */
void instance_prune(struct instance *instance);

/* An empty graph, for an attribute or a list of functions to own. */
struct graph *graph_new(const char *name);
/* A deep copy. */
struct graph *graph_copy(const struct graph *graph);
/* Appends a zeroed leaf of that name. */
struct leaf *graph_add_leaf(struct graph *graph, const char *name);
/* The version at which the graph imports a domain, or 0. */
int64_t graph_opset(const struct graph *graph, const char *domain);
/* Adds that import, or changes it. */
void graph_set_opset(struct graph *graph, const char *domain, int64_t version);

/* Makes it hold the tensor, which it takes over, and have its form. */
void leaf_set_tensor(struct leaf *leaf, graft_tensor *tensor);
/* Gives it another form, and resizes or converts its tensor. False, with no change, if that is not possible. */
bool leaf_set_form(struct leaf *leaf, const struct form *form);
/* Whether it has a dynamic axis. */
bool leaf_is_dynamic(const struct leaf *leaf);

/* A deep copy, for a graph's list of nodes to own. */
struct node *node_copy(const struct node *node);
/* The attribute that is so spelled, or NULL. */
struct attribute *node_attribute(const struct node *node, const char *name);
/* Gives the node this attribute, in place of one of its name, and takes over its items or body. */
void node_set_attribute(struct node *node, struct attribute attribute);
/* Removes one of the node's attributes. */
void node_remove_attribute(struct node *node, struct attribute *attribute);
/* Sets an input, or omits it with NULL. Omitted inputs at the end are dropped. */
void node_set_input(struct node *node, int index, const char *name);

/* convert.c */

enum instance_view {
    AS_DECLARED, /* as the pass sees it */
    WITH_RANKS,  /* no shape is hidden, so that inputs can be made up */
    WITH_SIZES,  /* nor is any axis dynamic */
};

/* A new model, or NULL if a name is missing or defined twice. */
graft_model *instance_model(const graft_host *host, const struct instance *instance, enum instance_view view);
/* A new instance, or NULL if the model has what instances lack, such as a large constant or a sequence as input. */
struct instance *instance_of_model(const graft_model *model);
/* The first node of the model that breaks its op's signature or shapes, or whose result is past the limits; or NULL. */
const graft_node *model_first_fault(const graft_model *model, const json_t *ops);
/* Whether the kernel of the op knows an attribute that its signature lacks. `ops` is as graft_ops_json gives them. */
bool is_unofficial(const json_t *ops, const char *op, const char *attribute);
/* The type that inference gives the result of that name. False unless it is a tensor of known type and rank. */
bool model_form(const graft_model *model, const char *name, struct form *form);

#endif
