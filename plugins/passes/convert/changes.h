/* What changed between opsets beyond spelling. */
#ifndef PASSES_CHANGES_H
#define PASSES_CHANGES_H

#include "convert.h"

/* What takes the node to that opset: a rule for its op, or else a plain copy. */
conversion *conversion_of(const graft_node *node, int64_t opset);

conversion convert_resize; /* resize.c; for Upsample too */

#endif
