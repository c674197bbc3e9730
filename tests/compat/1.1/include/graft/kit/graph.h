/* Whole nodes, their readers, and the graphs that they stand in. */
#ifndef GRAFT_KIT_GRAPH_H
#define GRAFT_KIT_GRAPH_H

#include <graft/kit/base.h>
#include <graft/patch.h>

/* The node that has the value's only use, if it stands in the value's own graph. Otherwise NULL. */
KIT_API const graft_node *kit_only_reader(const graft_value *value);
/* Whether one of the value's readers is one of `ops`, such as "Add|Sub". */
KIT_API bool kit_is_read_by(const graft_value *value, const char *ops);
/* Whether any of the node's outputs is used. */
KIT_API bool kit_has_readers(const graft_node *node);
/* Whether a BatchNormalization is known to use its stored statistics, as it does outside training. */
KIT_API bool kit_is_inference(const graft_node *batch_norm);

/* Whether the graph is its model's main one. */
KIT_API bool kit_is_main_graph(const graft_graph *graph);
/* Whether the graph is a function, or a body somewhere within one. */
KIT_API bool kit_is_within_function(const graft_graph *graph);

/* Replaces each output of the node that is used by the value at its index. Returns GRAFT_REWRITTEN. */
KIT_API graft_outcome kit_replace_outputs(graft_patch *patch, const graft_node *node, const graft_value *const *values);

/* Replaces the call of a function of the model by that function's nodes. Returns GRAFT_REWRITTEN. */
KIT_API graft_outcome kit_inline_call(graft_match *match, graft_patch *patch, const graft_node *call);
/* How many nodes the function has, through bodies and calls. The count stops somewhere past `most`, so calls that
 * multiply cost no more than that. */
KIT_API int64_t kit_count_inlined_nodes(const graft_graph *function, int64_t most);

#endif
