/* Ops that only rearrange a tensor: Transpose, and those that change nothing but the shape. */
#ifndef PASSES_LAYOUT_H
#define PASSES_LAYOUT_H

#include <graft/patch.h>

#define RESHAPE_OPS "Reshape|Flatten|Squeeze|Unsqueeze"

/* A constant of more bytes is not stored a second time in another layout. */
enum { MOST_COPIED_BYTES = 1024 };

bool is_reshape(const graft_node *node);
/* Stages a Squeeze, an Unsqueeze or a Reshape by a constant, or gives `x` if it has these extents already.
 * NULL if none can say them. For `free_axis` see reshape_target(). */
const graft_value *reshape_as(graft_patch *patch, const graft_value *x, int rank, const graft_dim *dims, int free_axis);
/* The same, to the shape of `like`. */
const graft_value *reshape_like(graft_patch *patch, const graft_value *x, const graft_value *like);

/* Axis i of the result is axis from[i] of the input. */
typedef struct permutation {
    int rank;
    int64_t from[GRAFT_MAX_RANK];
} permutation;

/* False unless the node is a Transpose whose order is known. */
bool read_permutation(const graft_node *node, permutation *order);
permutation inverse_of(const permutation *order);
permutation composed(const permutation *first, const permutation *second);
bool is_identity(const permutation *order);
/* Stages a Transpose, unless the order is the identity. NULL for NULL. */
const graft_value *transposed(graft_patch *patch, const graft_value *x, const permutation *order);

#endif
