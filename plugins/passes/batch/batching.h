/* Following the batch through a graph. Each node is rewritten, while the batch is still fixed, into nodes that give the
 * same values and would work for any batch. Extents that are read from a value's type are thus the fixed model's. */
#ifndef PASSES_BATCH_BATCHING_H
#define PASSES_BATCH_BATCHING_H

#include "plugins/passes/common/names.h"

#include <graft/op.h>

/* Stacking and splitting add axes. */
enum { MOST_BATCHED_RANK = GRAFT_MAX_RANK - 3 };

/* Where a value has its samples. Reshapes merge the batch with other axes, so `axis` has the extent
 * outer * batch * inner. A value without a placement is the same for all samples, and for every size of the batch. */
struct placement {
    int axis;
    graft_dim outer;
    /* The axis is the model's own batch axis. With a batch of 1, a Reshape may leave several to choose from. */
    bool is_certain;
};

struct batching {
    graft_match *match;
    graft_patch *patch;
    int64_t size;             /* of the fixed batch */
    const graft_value *input; /* one that has it */
    const graft_value *count; /* see stage_batch_size */
    GHashTable *placements;   /* by value */
    const graft_node *node;   /* that is being rewritten */
    bool replaces;            /* its rule has staged a replacement */
};

/* NULL if the value has none. */
const struct placement *placement_of(const struct batching *batching, const graft_value *value);
void set_placement(struct batching *batching, const graft_value *value, struct placement placement);

/* walk.c: places every value that depends on the samples, once the inputs are placed. False if the model has failed. */
bool rewrite_nodes(struct batching *batching);

/* lists.c: shapes and other lists of integers, in which some items depend on the batch. */

struct item {
    int64_t number;
    const graft_value *value; /* a list of one number, which takes the place of `number`; or NULL */
    bool is_copy;             /* for a Reshape: its input has this extent on the same axis */
};

struct item_list {
    int count;
    struct item items[GRAFT_MAX_RANK];
};

static inline void add_item(struct item_list *list, struct item item)
{
    list->items[list->count++] = item;
}

/* The number of samples at run time. */
struct item stage_batch_size(struct batching *batching);
/* The extent that the axis has in the fixed model, at run time. */
struct item stage_fixed_extent(struct batching *batching, const graft_value *x, int axis);
/* The extent of the fixed model's axis that holds the batch, once that is open. */
struct item stage_opened(struct batching *batching, struct item extent);
/* `op` is Mul or Div. */
struct item stage_arithmetic(struct batching *batching, const char *op, struct item a, struct item b);
/* An item of the list that the node has under this name. */
struct item stage_item(struct batching *batching, const graft_node *node, const char *name, int index);
const graft_value *stage_list(struct batching *batching, const struct item_list *list);
/* Always a new node, with a constant shape if one will do. */
const graft_value *stage_reshape(struct batching *batching, const graft_value *x, struct item_list shape);

/* moves.c. Stacking gives the samples a first axis of their own, and needs a fixed batch of 1. */

/* `x` as [batch, 1, ..., 1, its fixed extents], with `rank` axes after the batch. NULL if the batch lies between two
 * extents that are both open. A value without a placement is repeated, and must have that rank already. */
const graft_value *stage_stacked(struct batching *batching, const graft_value *x, int rank);
/* The samples of a stacked value, one after another along this axis of a sample. */
const graft_value *stage_unstacked(struct batching *batching, const graft_value *stacked, int axis);
/* `x` with its samples one after another along the axis. NULL if they cannot be moved. */
const graft_value *stage_moved(struct batching *batching, const graft_value *x, int axis);
/* `x` with the axis `from` at the place `to`. */
const graft_value *stage_axis_moved(graft_patch *patch, const graft_value *x, int from, int to);
/* For `x` without a placement, whose axis meets the batch: one sample's part of it, repeated for each sample unless
 * broadcasting can do that. NULL if the parts of a fixed batch may differ. */
const graft_value *stage_repeated(struct batching *batching, const graft_value *x, int axis, bool broadcasts);

/* Rules. Each is for a node that reads a value with a placement. It places the results, and stages their replacements
 * if the node cannot stay. The refusal goes on from the node's label. */
typedef kit_refusal batch_rule(struct batching *batching, const graft_node *node);

/* rules.c: chooses among the others. */
batch_rule batch_node;
/* Refuses an op that works along the axis of this input that has the batch, unless that may be one sample's axis. */
kit_refusal check_unmixed(const struct batching *batching, const graft_node *node, const graft_value *input);
/* Refuses a placement on any other input than those with a bit in `inputs`. */
kit_refusal check_batched_inputs(const struct batching *batching, const graft_node *node, uint32_t inputs);
void replace_result(struct batching *batching, const graft_node *node, int index, const graft_value *value);
/* Places a result of the node, and replaces it unless `value` is NULL. */
void set_result(struct batching *batching, const graft_node *node, int index, const graft_value *value,
                struct placement placement);
/* The same for a stacked value. */
kit_refusal set_stacked_result(struct batching *batching, const graft_node *node, int index,
                               const graft_value *stacked);
extern const kit_refusal MIXES_SAMPLES, CANNOT_SEPARATE, DIFFERS_BY_SAMPLE;

/* reshapes.c */
batch_rule batch_reshape, batch_transpose, batch_shape, batch_size;
/* Whether a neighbour of the axis has the extent 1. */
bool has_unit_beside(const graft_value *x, int axis);
/* axis-maps.c */
batch_rule batch_by_axis_map;
/* layers.c: false unless the op takes its batch on a given axis. */
bool is_batched_layer(const graft_node *node);
batch_rule batch_layer;
/* indexing.c */
batch_rule batch_gather, batch_gather_nd, batch_scatter_nd, batch_one_hot, batch_einsum;

#endif
