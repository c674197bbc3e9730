/* The backward half of float16's analysis: which nodes must stay in float32.
 *
 * A node stays if its own arithmetic fails in float16, if it meets a range that does not fit, or if a later node needs
 * its result unrounded. Such a need reaches back as far as rounding would do harm. */
#ifndef PASSES_EDIT_USES_H
#define PASSES_EDIT_USES_H

#include "plugins/passes/common/names.h"

/* From each node that must stay, in the graph, its bodies and its functions, to the reason. The caller frees the
 * table. */
GHashTable *find_float32_nodes(const graft_graph *main_graph);

#endif
