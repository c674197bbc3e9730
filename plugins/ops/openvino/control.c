/* The IR layers that have bodies, defined only so that passes run in those. Their port maps stay with the format, so
 * two of them can look alike and still differ: they count as random, which nothing merges or folds. */
#include "openvino.h"

static void infer_as_declared(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    for (int i = 0; i < graft_node_output_count(node); i++)
        if (graft_value_declared_type(graft_node_output(node, i)))
            graft_call_set_type(call, i, graft_value_declared_type(graft_node_output(node, i)));
}

#define CONTROL_ROW(type, bodies)                                                                                      \
    OP_ROW(type, "1 (inputs...: any) <version: string, " bodies "> -> (outputs...: any)", GRAFT_OP_RANDOM,             \
           infer_as_declared)

OP_TABLE(control_ops, "openvino", 1, CONTROL_ROW("If", "then_body: graph, else_body: graph"),
         CONTROL_ROW("Loop", "body: graph"), CONTROL_ROW("TensorIterator", "body: graph"));
