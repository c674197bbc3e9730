/* Moving a model's arithmetic from one float type to another, node by node.
 *
 * A node is replaced by a copy that reads its inputs in the new type, followed by a Cast back. The next node reads the
 * value before that Cast, so a Cast stays only where a value of the old type is still read: at the borders of the
 * model, of bodies and of nodes that are left alone. */
#ifndef PASSES_EDIT_PRECISION_H
#define PASSES_EDIT_PRECISION_H

#include "names.h"

/* What is to change. */
struct precision {
    graft_dtype from, to;
    GHashTable *staying; /* optional: from nodes that must keep their type to the reason */
};

/* The whole of a whole-graph rule, in a pass with the options below. */
graft_outcome change_precision(graft_match *match, graft_patch *patch, const struct precision *precision);
/* `block-ops` and `block-nodes`. */
extern const graft_option *const precision_options[];

#endif
