/* What conversions and decompositions build with. Extents may be known only at run time, and constants are folded. */
#ifndef PASSES_CONVERT_BUILDERS_H
#define PASSES_CONVERT_BUILDERS_H

#include <graft/kit/pass.h>

/* Concat of those of the parts that are not NULL. If only one is left, it is the result. */
const graft_value *join_along(graft_patch *patch, int64_t axis, const graft_value *const *parts, int count);
/* The same for a list: JOIN(patch, 2, past, new). */
#define JOIN(patch, axis, ...)                                                                                         \
    join_along(patch, axis, KIT_ARRAY(const graft_value *, __VA_ARGS__), KIT_COUNT(const graft_value *, __VA_ARGS__))
/* As kit_transpose, but it folds a large constant even if that has other readers. */
const graft_value *permute_axes(graft_patch *patch, const graft_value *x, graft_ints order);
/* Reshape in which a 0 is an extent, in any opset. Before opset 14, the match declines unless the length of `shape` is
 * known. */
const graft_value *reshape_exactly(graft_match *match, graft_patch *patch, const graft_value *x,
                                   const graft_value *shape);
/* Each of the `count` positions on an axis, `times` times in a row. The match declines if those are very many. */
const graft_value *repeat_each(graft_match *match, graft_patch *patch, const graft_value *x, int axis, int64_t count,
                               int64_t times);

/* The extents of the axes from `first` to before `end`, as an int64 vector. */
const graft_value *extents_of(graft_patch *patch, const graft_value *x, int first, int end);
/* 0, 1, ... for each position on an axis of `x`. */
const graft_value *positions_on(graft_patch *patch, const graft_value *x, int axis);

#endif
