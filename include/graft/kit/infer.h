/* What inference expects of operands and attributes. Each check fails the call where the node is proven wrong, and
 * passes an omitted input and whatever is unknown. Inference runs on static shapes before every kernel, so a kernel
 * may rely on them all. The bool results say that the call has not failed. */
#ifndef GRAFT_OPS_COMMON_EXPECT_H
#define GRAFT_OPS_COMMON_EXPECT_H

#include "plugins/ops/common/op.h"

/* A list of dims as the two arguments `rank, dims`. */
#define DIMS(...) (int)(sizeof((graft_dim[]){__VA_ARGS__}) / sizeof(graft_dim)), ((graft_dim[]){__VA_ARGS__})

int operand_rank(const graft_call *call, int input);
graft_dim operand_dim(const graft_call *call, int input, int axis);
/* Copies an input's dims and gives its rank. */
int copy_operand_dims(const graft_call *call, int input, graft_dim *dims);

bool expect_rank(graft_call *call, int input, int least, int most);
bool expect_shape(graft_call *call, int input, int rank, const graft_dim *dims);
bool expect_broadcasts_to(graft_call *call, int input, int rank, const graft_dim *dims);

/* Of two extents that must be equal, the one that says more. `what` is a plural, such as "batch sizes". */
graft_dim agreed_dim(graft_call *call, const char *what, graft_dim a, graft_dim b);
/* One of `parts` equal shares of an extent. */
graft_dim share_of_dim(graft_call *call, const char *what, graft_dim whole, graft_dim parts);

/* An int attribute that must be from 1 to 2^31 - 1. It is 1 after a failure. */
int64_t positive_attribute(graft_call *call, const char *name);
/* The place of a string attribute's value in a list such as "none|sum|mean". It is 0 after a failure. */
int chosen_attribute(graft_call *call, const char *name, const char *choices);

#endif
