/* Building nodes that rearrange a value, where its extents may be known only at run time. Constants are folded. */
#ifndef PASSES_EXTENTS_H
#define PASSES_EXTENTS_H

#include <graft/patch.h>

#define INT_LIST(...)                                                                                                  \
    ((graft_ints){(const int64_t[]){__VA_ARGS__}, sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t)})
/* Concat of the values among these that are not NULL. */
#define JOIN(patch, axis, ...)                                                                                         \
    join_along(patch, axis, (const graft_value *const[]){__VA_ARGS__},                                                 \
               (int)(sizeof((const graft_value *const[]){__VA_ARGS__}) / sizeof(const graft_value *)))

const graft_value *join_along(graft_patch *patch, int64_t axis, const graft_value *const *parts, int count);
const graft_value *slice_along(graft_patch *patch, const graft_value *x, int64_t axis, int64_t start, int64_t end);
const graft_value *permute_axes(graft_patch *patch, const graft_value *x, graft_ints order); /* `x` if none moves */
/* An op with `axes`: a reduction, Squeeze or Unsqueeze. With no axes, and for NULL, it gives `x`. */
const graft_value *over_axes(graft_patch *patch, const char *op, const graft_value *x, graft_ints axes);

/* The extents of the axes from `first` to before `end`, as an int64 vector. */
const graft_value *extents_of(graft_patch *patch, const graft_value *x, int first, int end);

#endif
