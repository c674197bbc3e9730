/* Moving a change of layout from a value up through the ops that compute it, to where it cancels. */
#ifndef PASSES_HOIST_H
#define PASSES_HOIST_H

#include <graft/kit/pass.h>

/* What the change means for a value on its way. */
typedef enum hoist_effect {
    HOIST_BLOCKED,
    HOIST_UNAFFECTED, /* it broadcasts in the new layout as it is */
    HOIST_APPLIES,    /* it takes a new node */
    HOIST_MERGES,     /* one node does the work of its producer and the change */
    HOIST_CANCELS,    /* its producer's input has the new layout */
} hoist_effect;

/* A Reshape that is to move. Its pass embeds this as the first member of its own description. */
typedef struct layout_change {
    hoist_effect (*effect)(const struct layout_change *change, const graft_value *value);
    /* The value in the new layout, or NULL. */
    const graft_value *(*apply)(const struct layout_change *change, graft_patch *patch, const graft_value *value);
    bool keeps_rows;     /* the last axis stays last, so a MatMul by a matrix can be passed */
    bool keeps_matrices; /* the last two stay, so any MatMul can */
} layout_change;

/* The refusal where the new layout of a value cannot be staged. */
#define NO_CONSTANT_SHAPE "no constant shape says the new layout of an operand"

/* Stages `top` in the new layout, as `*moved`. Passes elementwise ops and MatMul whose results nothing else reads.
 * Refuses unless that saves at least `least_saving` nodes. */
kit_refusal hoist(graft_patch *patch, const layout_change *change, const graft_value *top, int least_saving,
                  const graft_value **moved);

/* Whether the node works on each position alone, with ordinary broadcasting. */
bool is_plain_elementwise(const graft_node *node);

#endif
