/* Staged copies of nodes and graphs: for copying a node with bodies, for inlining, and for expanding a call. */
#ifndef GRAFT_CORE_CLONE_H
#define GRAFT_CORE_CLONE_H

#include "core/ir/graph/graph.h"

struct cloning {
    GHashTable *values;     /* originals to copies, or to NULL for an omitted input; the rest stand for themselves */
    const graft_node *call; /* if set, its attributes take the place of references to its function's parameters */
    bool crosses_models;    /* the originals are of another model, which outlives this one */
    bool too_deep;
};

/* `call` may be NULL. Clear the cloning when the copies are made. */
void cloning_init(struct cloning *cloning, const graft_node *call);
void cloning_clear(struct cloning *cloning);

/* The copies belong to `into`, but are not yet in its lists. They keep their names until a commit gives them new ones.
 */
graft_node *clone_node(struct cloning *cloning, const graft_node *node, graft_graph *into);
graft_value *clone_stored(struct cloning *cloning, const graft_value *value, graft_graph *into);
/* Within a model, the attribute itself, unless it holds graphs. NULL if it refers to a parameter that has no value. */
const graft_attr *clone_attr(struct cloning *cloning, const graft_attr *attr, graft_graph *into);
/* The value's copy, or the value itself if it has none. */
graft_value *cloned_value(const struct cloning *cloning, const graft_value *value);

/* The function that `call` calls, as a body of its own, made once. NULL past the limits of nesting and size. */
graft_graph *call_expansion(graft_node *call);

#endif
