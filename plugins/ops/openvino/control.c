/* The IR layers that have bodies, defined only so that passes run in those. Their port maps stay with the format, which
 * also infers them. So two can look alike and still differ: they count as random, which nothing merges or folds. */
#include "openvino.h"

#define CONTROL_ROW(type, bodies, flags)                                                                               \
    KIT_OP(type, "1 (inputs...: any) <version: string, " bodies "> -> (outputs...: any)", GRAFT_OP_RANDOM | (flags),   \
           NULL)

KIT_OPSET(control_ops, "openvino", 1, CONTROL_ROW("If", "then_body: graph, else_body: graph", GRAFT_OP_BRANCHES),
          CONTROL_ROW("Loop", "body: graph", 0), CONTROL_ROW("TensorIterator", "body: graph", 0));
