/* Graphs, nodes and values, and the few operations that keep their links exact. */
#ifndef GRAFT_CORE_GRAPH_H
#define GRAFT_CORE_GRAPH_H

#include "core/ir/graph/model.h"

#include <graft/op.h>

/* Only what is live appears in use lists. What is removed keeps its memory and its operands. */
enum state { STAGED, LIVE, REMOVED };

struct graft_use {
    graft_value *value;
    graft_node *node;
    graft_use *previous, *next;
};

/* What most values of a large graph lack. Those share one that is empty: see value_edit. */
struct value_details {
    const graft_type *declared;
    const void *origin;
    const char *const *aliases;
    graft_value *next_stored;
};

extern const struct value_details no_value_details;

struct graft_value {
    const char *name; /* first, so that the address of a name serves to look a value up */
    const struct value_details *details;
    graft_graph *graph;
    graft_node *producer;
    graft_use *first_use;
    const graft_type *type;
    graft_tensor *stored, *known;
    const graft_dim *items;
    graft_value *successor; /* while a patch replaces it */
    uint32_t id, index;
    uint32_t use_count, output_uses;
    unsigned state : 2;
    bool is_input : 1, is_stored : 1, pinned : 1, original : 1;
    bool pinned_by_format : 1; /* and not just by the user's keep mark */
    bool is_expendable : 1;    /* an input that goes if it is unused when the run ends */
    bool holds_tensors : 1;
    bool overflowed : 1;        /* a staged constant that is not finite, though what it came from was */
    bool unchecked : 1;         /* a staged constant that is lazy, so that this is not known yet */
    bool has_final_extents : 1; /* an input whose shape an edit has given: see GRAFT_FORMAT_RESHAPABLE */
    bool is_approximate : 1;    /* a runtime may get other last digits than `known` */
    bool inherits : 1;          /* a patch has promised it the name of what it replaces */
    bool keeps_name : 1;        /* staged, with a name that nothing else has */
    bool is_in_instance : 1;    /* and so in no graph that is inferred */
};

/* An op as passes name it. There is one for each name in a model. */
struct op_name {
    const char *text;
    uint64_t bit; /* op_bit of the text */
    int index;
    int64_t live_nodes;
    const struct op_name *previous; /* that the model came to know */
};

/* One that belongs to no model. */
#define OP_NAME(name) ((struct op_name){.text = (name), .bit = op_bit(name)})

enum { MOST_STEP_INPUTS = 8 };

/* What most nodes of one type have in common. Those share one: see node_edit. */
struct node_details {
    const char *domain, *type, *overload;
    graft_graph *function;
    graft_graph *expansion; /* the function's body with this call's attributes filled in */
    graft_graph **bodies;
    const char *fault;
    int body_count;
    float too_little_work; /* an allowance that did not suffice to fold it as it is now, or 0 */
};

struct graft_node {
    const char *name;
    const struct node_details *details;
    struct op_name *op;
    const struct op_version *definition;
    graft_graph *graph;
    graft_node *previous, *next;
    uint64_t order;
    graft_use *inputs;
    graft_value **outputs;
    const graft_attr **attrs;
    const void *origin;
    int input_count, output_count, attr_count;
    uint32_t id, visit;
    unsigned state : 2;
    bool kept : 1, original : 1, random : 1;
    bool marked : 1;                         /* kept by the file, and not just for this run */
    bool misversioned : 1;                   /* plugins know its op, but not at the imported version */
    bool foreign : 1;                        /* it has an attribute that its signature lacks */
    bool has_unknown_attr : 1;               /* and that its kernel does not know either */
    unsigned step_inputs : MOST_STEP_INPUTS; /* a bit for each, from graft_call_mark_step */
    bool keeps_name : 1;                     /* as for a value */
    bool queued : 1, awaits_inference : 1;
    bool owns_details : 1;
};

/* Dozens of passes look for their ops in each round. An array of these spares them a cache miss for each node. */
struct indexed_node {
    graft_node *node;
    const struct op_name *op;
};

struct import {
    const char *domain;
    int64_t version;
};

struct graft_graph {
    graft_model *model;
    const char *name;
    graft_node *owner;
    graft_graph *root; /* the main graph or function whose imports hold here */
    graft_node *first, *last;
    GArray *node_index; /* NULL when it is out of date */
    graft_node *sink;   /* its inputs are the graph's outputs */
    GPtrArray *inputs;
    graft_value *first_stored, *last_stored;
    GArray *imports;
    const void *origin;
    int depth;
    int64_t nodes_with_bodies;
    enum state state;

    const char *domain, *overload; /* of a function */
    GPtrArray *parameters;
    int64_t call_count;
    guint function_index;
    bool outlined;

    const graft_type **given_types; /* the input types of the last inference */
    bool inferred_by_owner;

    struct reading *reading; /* until the model is finished */
};

/* Walks over a large graph wait for memory. A reader lays out each node with its uses and results, in their order, so
 * the bytes around a node hold what a rule will ask of it, and those further on hold the nodes that follow. */
static inline void prefetch_lines(uintptr_t start, int count)
{
    for (int line = 0; line < count; line++)
        __builtin_prefetch((const void *)(start + (uintptr_t)line * 64)); /* NOLINT(performance-no-int-to-ptr) */
}

static inline void node_prefetch(const graft_node *node)
{
    prefetch_lines((uintptr_t)node - 320, 10);
}

static inline graft_node *node_next(const graft_node *node)
{
    prefetch_lines((uintptr_t)node + 4096, 5);
    return node->next;
}

#define FOR_EACH_NODE(node, graph) for (graft_node * (node) = (graph)->first; (node); (node) = node_next(node))
#define FOR_EACH_USE(use, value) for (graft_use * (use) = (value)->first_use; (use); (use) = (use)->next)

static inline graft_model *node_model(const graft_node *node)
{
    return node->graph->model;
}

/* create.c. Everything starts out staged. */
graft_graph *graph_new(graft_model *model, const char *name);
/* A value without a producer or uses. */
graft_value *value_new(graft_graph *graph, const char *name);
/* A node whose operands are all omitted so far. */
graft_node *node_new(graft_graph *graph, const char *domain, const char *type, int input_count, int output_count);
/* The details to write to, which are the node's or the value's own from then on. */
struct node_details *node_edit(graft_node *node);
struct value_details *value_edit(graft_value *value);
/* These leave the details shared if nothing changes. */
void node_set_overload(graft_node *node, const char *overload);
void value_declare(graft_value *value, const graft_type *type);
void value_set_origin(graft_value *value, const void *origin);
/* Gives `value` the aliases of `giver`, which is left with none. */
void value_take_aliases(graft_value *value, graft_value *giver);
/* Makes the value that the node gives at `index`. */
graft_value *node_add_output(graft_node *node, int index, const char *name);
/* Takes an array in the model's arena, and adopts the bodies in it. */
void node_set_attrs(graft_node *node, const graft_attr **attrs, int count);
/* Makes room for that many outputs, which use_set then fills in. */
void graph_set_output_count(graft_graph *graph, int count);
/* Appends the value to those that the graph stores. */
void graph_add_stored(graft_graph *graph, graft_value *value);
/* Stores a reference of its own in `slot`, which is the value's `stored` or `known`. */
void value_hold(graft_value *value, graft_tensor **slot, const graft_tensor *tensor);

/* resolve.c */

/* The one spelling of a domain that has two. */
const char *domain_key(const char *domain);
/* The key of `functions_by_key`. The caller frees it. */
char *function_key(const char *domain, const char *name, const char *overload);
/* Finds the node's definition or function under the given import, and with it the op's name for passes. */
void node_resolve(graft_node *node, int64_t version);
/* Adds the import to the graph's root, without looking for an earlier one. */
void graph_add_import(graft_graph *graph, const char *domain, int64_t version);
/* One of 63 bits, by a hash of the op's name. A mask of these rules most ops out without comparing names. */
uint64_t op_bit(const char *name);
/* The model's record of this op, which is made on first use. */
struct op_name *model_op_name(graft_model *model, const char *text);

/* link.c */

/* Moves a use to another value, or with NULL to none. */
void use_set(graft_use *use, graft_value *value);
/* With `after` NULL, at the start. */
void graph_insert(graft_graph *graph, graft_node *after, graft_node *node);
/* Takes the node out of its graph's order. Its uses stay. */
void graph_extract(graft_node *node);
/* The graph's nodes in order, as struct indexed_node. It holds until one is inserted or extracted. */
const GArray *graph_node_index(graft_graph *graph);
/* Make a staged node or graph live, with all that it contains. */
void node_link(graft_node *node);
void graph_link(graft_graph *graph);
/* Remove it with all that it contains, and add the values that lost a use to `released`. */
void node_unlink(graft_node *node, GPtrArray *released);
void graph_unlink(graft_graph *graph, GPtrArray *released);
/* Marks a value that has no uses as removed, and lets go of its tensors. */
void value_remove(graft_value *value);

/* walk.c */

/* Appends the node's inputs and the outer values that its bodies read, once for each use. */
void node_reads(const graft_node *node, GPtrArray *values);
/* Visits the inputs, stored values and results of the graph itself. */
void graph_for_each_value(const graft_graph *graph, void (*visit)(graft_value *value, void *data), void *data);
/* Keeps the node while the model is in memory; no mark is written. */
void node_keep(graft_node *node);
/* Whether the node, or one in its bodies, has the keep mark. */
bool node_contains_kept(const graft_node *node);
/* Whether none of its outputs has a use or is pinned. */
bool node_is_unused(const graft_node *node);
/* Whether `inner` is `outer`, or a body within it at any depth. */
bool graph_encloses(const graft_graph *outer, const graft_graph *inner);
/* Appends to `order` the `starts` and all that they need, each after its needs, in the given order where that is free.
 * Returns a node on a cycle, or NULL. */
typedef void (*needs_fn)(graft_node *node, GPtrArray *needed_nodes, void *data);
graft_node *sort_nodes(graft_model *model, const GPtrArray *starts, needs_fn needs, void *data, GPtrArray *order);

/* names.c */

/* A name that the model has never held, which starts like `base`. */
const char *name_new(graft_model *model, const char *base);
/* Whether the graph is a body of an op that no plugin defines. Such an op may find the body's inputs and outputs, its
 * ports, by name, so those keep their names. */
bool graph_binds_by_name(const graft_graph *graph);
/* Whether the value is an input or output of such a body. */
bool value_is_named_port(const graft_value *value);
/* Before the first change: gives different names to values that share one across scopes, so that any may move. Named
 * ports are left as they are. */
void names_prepare(graft_model *model);

/* query.c */

/* Why a pass may not rely on the node's op, or NULL. Foreign attributes are left to the caller. */
const char *node_refusal(const graft_node *node);
/* Whether `name` is one of "A|B". */
bool op_is_listed(const char *list, const char *name);

#endif
