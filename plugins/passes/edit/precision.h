/* Moving a model's arithmetic from one float type to another, node by node.
 *
 * A node is replaced by a copy that reads its inputs in the new type, followed by a Cast back. The next node reads the
 * value before that Cast, so a Cast stays only where a value of the old type is still read: at the borders of the
 * model, of bodies and of nodes that are left alone. */
#ifndef PASSES_EDIT_PRECISION_H
#define PASSES_EDIT_PRECISION_H

#include "plugins/passes/common/block-list.h"

/* What is to change. */
struct precision {
    graft_dtype from, to;
    const block_list *blocked;
    GHashTable *staying; /* optional: from nodes that must keep their type to the reason */
    const char *note;    /* optional: opens the advice */
};

/* Converts the main graph, for a whole-graph rule in a pass with the options below. */
graft_outcome change_precision(graft_match *match, graft_patch *patch, const struct precision *precision);
/* The nodes that it may convert, in the match's graph and its bodies, in order. The caller frees the list. */
GPtrArray *list_convertible(graft_match *match, const struct precision *precision);
/* Whether a node that is converted reads this input in the new type. */
bool converts_input(const graft_node *node, int input, graft_dtype from, graft_dtype to);

#define PRECISION_OPTIONS                                                                                              \
    GRAFT_OPTION(.name = "block-ops", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_LIST,                                 \
                 .summary = "Ops that keep their type"),                                                               \
        GRAFT_OPTION(.name = "block-nodes", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_LIST,                           \
                     .summary = "Nodes that keep their type, by their own or an output's name; * stands for any text")

#endif
