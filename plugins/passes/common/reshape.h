/* Changing shapes, and saying a symbolic one with the constant operand of a Reshape. */
#ifndef PASSES_RESHAPE_H
#define PASSES_RESHAPE_H

#include <graft/attr.h>

#include "broadcast.h"

/* Fills `target` so that Reshape(x, target), with allowzero 0, has the extents `dims`; false if no constant does.
 * -1 is undefined beside an extent that turns out 0. So it is used only where all others are positive numbers, or at
 * `free_axis`, where the graph had a -1 already and would have failed too. */
bool reshape_target(const graft_value *x, int rank, const graft_dim *dims, int free_axis, int64_t *target);
/* The axis at which a Reshape has a -1 that fails beside an extent of 0, or NO_AXIS. */
int reshape_free_axis(const graft_node *reshape);

/* Remove or insert one axis of extent 1. */
const graft_value *squeeze(graft_patch *patch, const graft_value *value, int64_t axis);
const graft_value *unsqueeze(graft_patch *patch, const graft_value *value, int64_t axis);

#endif
