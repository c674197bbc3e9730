/* The part of a graph that a rewrite touches, cut off where the old and the new side read the same values. */
#ifndef GRAFT_CORE_REGION_H
#define GRAFT_CORE_REGION_H

#include "core/ir/eval/instance.h"
#include "core/rewrite/commit/commit.h"

#define KERNEL_BYTE_LIMIT (UINT64_C(1) << 30)

enum side { OLD_SIDE, NEW_SIDE };

struct region {
    graft_model *model, *new_model; /* of each side */
    GPtrArray *olds, *news;         /* in pairs */
    GPtrArray *inputs;              /* the values at the cut, which are made up */
    GPtrArray *new_inputs;          /* the new side's value for each, or NULL; within one model, the same array */
    GPtrArray *given;               /* NULL, or for each input a tensor that is not to be made up, or NULL */
    GPtrArray *nodes;               /* of both sides */
    GHashTable *weights;            /* by constant: its elements in memory, which all runs share */
    bool can_deepen;
    /* It was cut short for its size, so inputs that are made up apart may in truth depend on each other. */
    bool is_truncated;
};

/* `depth` moves the cut up by that many producers, so that its values are closer to real ones. A whole region is never
 * truncated. */
void region_init(struct region *region, const struct commit *commit, int depth, bool is_whole);
/* A region without values or nodes so far. */
void region_init_empty(struct region *region, graft_model *model);
void region_clear(struct region *region);
/* Whether inference knows the elements, as numbers or in terms of sizes. Accepts NULL. */
bool is_shape_operand(const graft_value *value);
/* Whether the node is pure, or would be but for an unofficial attribute. */
bool node_is_deterministic(const graft_node *node);
/* Whether it is that, and its results can be computed. */
bool node_can_run(const graft_node *node);

/* NULL, or which node cannot run; the caller frees that. */
char *region_check_runnable(const struct region *region);
/* Whether each result is proven to have the shape of the one that it replaces. */
bool region_keeps_shapes(const struct region *region);
/* Whether the node was there before the rewrite. */
bool region_had_node(const struct region *region, const graft_node *node);
/* Reads the constant factors of its weighted sums into memory, as far as a limit and the running meter allow. */
void region_hold_weights(const struct region *region);
/* Runs one side, with a tensor for each input. Returns NULL and new `results`, or a message that the caller frees. */
char *region_run(const struct region *region, enum side side, const GPtrArray *inputs, struct evaluation *evaluation,
                 GPtrArray **results);
/* A copy whose elements are in memory, or NULL. `model` is as for tensor_read_all. */
graft_tensor *tensor_in_memory(const graft_tensor *tensor, const graft_model *model);
/* An array of `count` NULLs, which releases the tensors that are put in it. */
GPtrArray *tensor_array_new(guint count);

/* reproducer.c: the old side as a model of its own. It must be freed before the model that it came from. */
graft_model *region_as_model(const struct region *region);

#endif
