/* A view is a node that only reorders axes, or adds, drops and moves axes of extent 1: a Transpose, and some Reshapes.
 * A value's source is what remains when the views before it are taken away. */
#ifndef PASSES_LAYOUT_VIEWS_H
#define PASSES_LAYOUT_VIEWS_H

#include <graft/kit/pass.h>

enum { UNIT = -1 };

/* For each axis of a value: the axis of its source, or UNIT if its extent is 1. */
typedef struct layout {
    int8_t rank;
    int8_t from[GRAFT_MAX_RANK];
} layout;

bool layouts_equal(const layout *a, const layout *b);
/* The layout without its axes of extent 1. Two that are equal so hold the elements in one order. */
layout without_units(const layout *whole);

/* The layout of a source, whose rank must be known. */
layout layout_of_source(const graft_value *source);
/* Whether the node is a view. If so, it changes `current` from the layout of its input to that of its result. */
bool follow_view(const graft_node *node, layout *current);
/* The source of a value of known rank, past the views in `graph`. Sets the value's layout. NULL behind very many views,
 * and for a value of an outer graph that has very many readers. */
const graft_value *source_of(const graft_graph *graph, const graft_value *value, layout *result);

/* Stages the views that turn `value`, of the layout `has`, into `wanted`, and adds their number to `nodes`. A constant
 * is folded. NULL if no constant shape can say the result. */
const graft_value *stage_view(graft_patch *patch, const graft_value *value, const layout *has, const layout *wanted,
                              int *nodes);
/* Whether an input is a source or a view of one. A constant and a single number are rearranged where they are read. */
bool has_ports(const graft_value *value);

#endif
