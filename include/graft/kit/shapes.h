/* How one operand lines up with another when they are broadcast. */
#ifndef PASSES_BROADCAST_H
#define PASSES_BROADCAST_H

#include <graft/patch.h>

/* Whether broadcasting `c` against `x` is proven to leave the shape of `x` as it is. NULL fits anything. */
bool fits(const graft_value *c, const graft_value *x);
/* The same for a quantizer's parameters. In a model that may be reshaped, the axis of an input on which they
 * differ is taken to keep its declared extent. */
bool fits_channels(const graft_value *c, const graft_value *x);
/* Whether the two are proven to have one shape. */
bool same_shape(const graft_value *a, const graft_value *b);
bool has_extents(const graft_value *value, int rank, const graft_dim *dims);

enum { NO_AXIS = -1, SEVERAL_AXES = -2 };
/* The one axis, of data with this rank, on which `c` has an extent other than 1. NO_AXIS for a single element.
 * SEVERAL_AXES also if a rank is unknown or `c` has the higher one. */
int varying_axis(const graft_value *c, int rank);

/* Appends axes of extent 1, so that the first axis of `c` meets `axis` (from 0) of data with this rank.
 * The rank of `c` must be known. A scalar, and NULL, stay as they are. */
const graft_value *align_at(graft_patch *patch, const graft_value *c, int axis, int rank);
/* [C] as [C,1,...,1], for channels-first data. A bare [C] would meet the last axis. */
const graft_value *per_channel(graft_patch *patch, const graft_value *vector, int rank);
/* The reverse: all elements along one axis. */
const graft_value *as_vector(graft_patch *patch, const graft_value *c);

/* A scalar if `c` is a constant whose elements are all the same, and otherwise `c`. */
const graft_value *collapse_uniform(graft_patch *patch, const graft_value *c);

#endif
