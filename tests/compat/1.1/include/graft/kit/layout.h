/* Staging ops that rearrange a tensor, and reading such nodes. Unless it says otherwise, a function that stages gives a
 * constant for a constant, and `x` itself where nothing would change. */
#ifndef GRAFT_KIT_LAYOUT_H
#define GRAFT_KIT_LAYOUT_H

#include <graft/kit/base.h>
#include <graft/patch.h>

/* The ops that change nothing but the shape, for a pattern or for graft_node_is. */
#define KIT_RESHAPE_OPS "Reshape|Flatten|Squeeze|Unsqueeze"

/* kit_reshape_as and kit_transpose do not store a shared constant of more bytes a second time. They stage a node. */
enum { KIT_MOST_COPIED_BYTES = 1024 };

/* Lining a constant up with data */

/* Appends axes of extent 1, so that the first axis of `c` meets `axis` (from 0) of data with this rank. The rank of `c`
 * must be known. A scalar, and NULL, stay as they are. */
KIT_API const graft_value *kit_align_at(graft_patch *patch, const graft_value *c, int axis, int rank);
/* The same for axis 1: [C] as [C,1,...,1], for channels-first data. A bare [C] would meet the last axis. */
KIT_API const graft_value *kit_per_channel(graft_patch *patch, const graft_value *vector, int rank);
/* All elements of `c` along one axis. NULL for NULL. */
KIT_API const graft_value *kit_as_vector(graft_patch *patch, const graft_value *c);
/* A scalar if `c` is a constant whose elements are all the same, and otherwise `c`. */
KIT_API const graft_value *kit_collapse_uniform(graft_patch *patch, const graft_value *c);

/* Shapes */

/* `x` with these extents, of which one may be -1. A 0 is an extent, and copies nothing. NULL for NULL. */
KIT_API const graft_value *kit_reshape(graft_patch *patch, const graft_value *x, graft_ints shape);
/* `x` with extents that may be symbolic, by a Squeeze, an Unsqueeze or a Reshape with a constant operand. NULL if none
 * can say them, and for NULL. For `free_axis` see kit_reshape_target. */
KIT_API const graft_value *kit_reshape_as(graft_patch *patch, const graft_value *x, int rank, const graft_dim *dims,
                                          int free_axis);
/* An op that takes `axes`: Squeeze, Unsqueeze or a reduction, which keeps them. `x` if there are none, NULL for NULL.
 */
KIT_API const graft_value *kit_over_axes(graft_patch *patch, const char *op, const graft_value *x, graft_ints axes);

/* Parts */

/* A Slice of one axis, with `start`, `end` and `step` as the op reads them, even if it takes every element. */
KIT_API const graft_value *kit_slice(graft_patch *patch, const graft_value *x, int64_t axis, int64_t start, int64_t end,
                                     int64_t step);
/* Stages a Concat node, even of constants. If `count` is 1, it gives that part. */
KIT_API const graft_value *kit_concat(graft_patch *patch, int64_t axis, const graft_value *const *parts, int count);
/* Starts a Split with an output for each size. Take the parts with graft_draft_output. */
KIT_API graft_draft *kit_split(graft_patch *patch, const graft_value *x, int64_t axis, const int64_t *sizes, int count);

/* Orders of axes */

/* Axis i of the result is axis from[i] of the input. */
typedef struct kit_permutation {
    int rank;
    int64_t from[GRAFT_MAX_RANK];
} kit_permutation;

/* Sets `order` to that of a Transpose, with the default spelled out. False for any other node, or if the order is not
 * known. */
KIT_API bool kit_read_permutation(const graft_node *node, kit_permutation *order);
/* Whether no axis moves. */
KIT_API bool kit_is_identity(const kit_permutation *order);
/* `x` with its axes in that order. NULL for NULL. */
KIT_API const graft_value *kit_transpose(graft_patch *patch, const graft_value *x, const kit_permutation *order);

/* Whether the `inputs` of a graft_axis_map have this one. */
KIT_API bool kit_maps_input(uint32_t inputs, int index);

/* Padding */

/* How many elements a Pad adds at each end of each axis. */
typedef struct kit_padding {
    int64_t before[GRAFT_MAX_RANK], after[GRAFT_MAX_RANK];
} kit_padding;

/* Sets `added` for a Pad whose input has this rank. False if the node crops, or adds more than 32 bits can count. */
KIT_API bool kit_read_padding(const graft_node *pad, int rank, kit_padding *added);

#endif
