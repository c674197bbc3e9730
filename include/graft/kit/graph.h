/* Whole nodes and the graphs that they stand in. */
#ifndef PASSES_NODES_H
#define PASSES_NODES_H

#include <graft/patch.h>

/* Replaces each output that is used by the value at its index. */
graft_outcome replace_outputs(graft_patch *patch, const graft_node *node, const graft_value *const *values);

/* Replaces a call by its function's nodes. */
graft_outcome inline_call(graft_match *match, graft_patch *patch, const graft_node *call);
/* Counts through bodies and calls, and stops past `most`, so that calls that multiply cost no more than that. */
int64_t count_inlined_nodes(const graft_graph *function, int64_t most);

/* The node that has the value's only use, if it stands in the value's own graph; otherwise NULL. */
const graft_node *only_reader(const graft_value *value);

/* Whether the graph is a function, or a body somewhere within one. */
bool is_within_function(const graft_graph *graph);

/* Whether anything reads any of the node's outputs. */
bool has_readers(const graft_node *node);
/* Whether one of the value's readers is one of `ops`. */
bool is_read_by(const graft_value *value, const char *ops);

bool is_main_graph(const graft_graph *graph);

#endif
