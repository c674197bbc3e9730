/* A model as one list, for an analysis that sweeps over it until nothing changes. */
#ifndef PASSES_EDIT_DATAFLOW_H
#define PASSES_EDIT_DATAFLOW_H

#include "plugins/passes/common/op-roles.h"

/* A node, or else a link: `to` takes the elements of `from`, across the border of a body or a function. */
struct flow_step {
    const graft_node *node;
    enum role role;
    const graft_value *from, *to;
};

/* The steps in the order of execution, but for nodes that hold a constant. A body is listed once, and so is a function,
 * which all its calls link to. The caller frees the array. */
GArray *list_flow(const graft_graph *main_graph);

#endif
