/* The part of a graph that a rewrite touches, cut off where the old and the new side read the same values. */
#ifndef GRAFT_CORE_REGION_H
#define GRAFT_CORE_REGION_H

#include "core/rewrite/commit/commit.h"

struct region {
    graft_model *model;     /* of the old side */
    GPtrArray *olds, *news; /* in pairs */
    GPtrArray *inputs;      /* the values at the cut, which are made up */
    GPtrArray *new_inputs;  /* the new side's value for each, or NULL; within one model, the same array */
    GPtrArray *given;       /* NULL, or for each input a tensor that is not to be made up, or NULL */
    GPtrArray *nodes;       /* of both sides */
    bool can_deepen;
    /* It was cut short for its size, so inputs that are made up apart may in truth depend on each other. */
    bool is_truncated;
};

/* `depth` moves the cut up by that many producers, so that its values are closer to real ones. A whole region is never
 * truncated. */
void region_init(struct region *region, const graft_patch *patch, int depth, bool is_whole);
/* A region without values or nodes so far. */
void region_init_empty(struct region *region, graft_model *model);
void region_clear(struct region *region);
/* Whether the node is pure, and its results can be computed. */
bool node_can_run(const graft_node *node);

/* reproducer.c: the old side as a model of its own. It must be freed before the model that it came from. */
graft_model *region_as_model(const struct region *region);

#endif
