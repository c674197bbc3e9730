/* A node that a pass left alone may magnify what the promise allows: Floor a unit of rounding, and Reciprocal the sign
 * of a zero. That is no fault of the pass. */
#ifndef GRAFT_TOOLS_CHECK_MAGNIFIED_H
#define GRAFT_TOOLS_CHECK_MAGNIFIED_H

#include "tools/check/instance.h"

#include <graft/verify.h>

/* Whether the difference that was found between the two models is gone once each node that they have in common gives
 * the same results in both. They must have been built from one instance. */
bool is_only_magnified(const graft_host *host, const graft_model *before, const graft_model *after,
                       graft_promise promise, const graft_finding *finding);

#endif
