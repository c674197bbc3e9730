/* Questions about shapes, which may be symbolic. The answer is true only where inference has proven it. */
#ifndef GRAFT_KIT_SHAPES_H
#define GRAFT_KIT_SHAPES_H

#include <graft/graph.h>
#include <graft/kit/base.h>

/* What a function that gives an axis gives where there is none, or more than one. */
enum { KIT_NO_AXIS = -1, KIT_SEVERAL_AXES = -2 };

/* Whether the two have one shape. */
KIT_API bool kit_same_shape(const graft_value *a, const graft_value *b);
/* Whether the value has this rank and these extents. */
KIT_API bool kit_has_shape(const graft_value *value, int rank, const graft_dim *dims);
/* Whether broadcasting `c` against `x` leaves the shape of `x` as it is. NULL fits anything. */
KIT_API bool kit_fits(const graft_value *c, const graft_value *x);
/* The one axis, of data with this rank, on which `c` has an extent other than 1. KIT_NO_AXIS for a single element.
 * KIT_SEVERAL_AXES also if a rank is unknown or `c` has the higher one. */
KIT_API int kit_varying_axis(const graft_value *c, int rank);

/* Fills `rank` items of `target` so that Reshape(x, target), with allowzero 0, has the extents `dims`. False if no
 * constant does. A -1 is undefined beside an extent that turns out 0. So it is used only where all others are positive
 * numbers, or at `free_axis`, where the graph had a -1 already and would have failed too. That may be KIT_NO_AXIS. */
KIT_API bool kit_reshape_target(const graft_value *x, int rank, const graft_dim *dims, int free_axis, int64_t *target);
/* The axis at which a Reshape has a -1 that fails beside an extent of 0. KIT_NO_AXIS if there is none, and for any
 * other node. */
KIT_API int kit_reshape_free_axis(const graft_node *reshape);

/* Exporters name an axis by a formula over others, such as "past + sequence" or "2*(s0//4)". This is the value of such
 * a formula of integers, names, +, -, *, // and brackets. `size_of` is given each name, which lasts for that call, and
 * `data`. The result is unknown if the text is no such formula, if `size_of` gives a name no static size, or if the
 * result is negative. */
KIT_API graft_dim kit_formula_size(const char *formula, graft_dim (*size_of)(const char *name, void *data), void *data);

#endif
