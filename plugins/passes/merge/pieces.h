/* The parts of a tensor that Slice and Gather take. */
#ifndef PASSES_CUTS_H
#define PASSES_CUTS_H

#include <graft/kit/pass.h>

/* One axis of a Slice, as the op spells it. */
typedef struct cut {
    int64_t start, end, step;
} cut;

/* The cut that takes every element. */
#define WHOLE_AXIS ((cut){0, INT64_MAX, 1})

/* Fills one cut for each axis of the input. Where the extent is a number and the step positive, start and end lie
 * within it. False unless the node is a Slice whose operands and rank are known. */
bool read_cuts(const graft_node *node, cut *cuts);
/* Whether the cut is WHOLE_AXIS. */
bool is_whole(cut range);
/* Stages a Slice, or gives `x` if every cut is whole. */
const graft_value *sliced(graft_patch *patch, const graft_value *x, const cut *cuts);

/* The elements from `start` up to `end` on one axis of `whole`, and all of the other axes. */
typedef struct piece {
    const graft_value *whole;
    int axis;
    graft_dim start, end;
    bool drops_axis; /* a Gather by a scalar */
} piece;

/* False unless the node is a Slice or Gather that takes such a piece. It may be empty. */
bool read_piece(const graft_node *node, piece *part);

/* The node's `axis`, counted from the front of its first input; negative if that needs a rank that is not known. */
int front_axis(const graft_node *node);

#endif
