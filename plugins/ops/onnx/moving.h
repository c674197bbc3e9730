/* What the families that reshape, slice and index share. Their kernels copy elements of any type as bytes. */
#ifndef GRAFT_OPS_ONNX_MOVING_H
#define GRAFT_OPS_ONNX_MOVING_H

#include "plugins/ops/onnx/onnx.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

/* Results of these ops stay recipes until they are read. */
#define LAZY (GRAFT_OP_BY_RANGE | GRAFT_OP_NEVER_FAILS)
#define COPIES (GRAFT_OP_MOVES_DATA | LAZY | GRAFT_OP_CONCURRENT | GRAFT_OP_BOUNDED)

/* Fails the call unless the condition holds, and gives the condition. */
#define ENSURE(call, condition, ...) ((condition) || (graft_call_fail(call, __VA_ARGS__), false))

/* A shape, or a short list of symbolic integers. The count is negative if it is not known. */
struct dims {
    int count;
    graft_dim at[2 * GRAFT_MAX_RANK];
};

/* Inference */

/* The shape of an input. */
struct dims dims_of_input(const graft_call *call, int input);
/* So many unknown extents. The count itself is unknown if it is negative or too large. */
struct dims unknown_dims(int count);
/* An attribute or input that lists integers. */
struct dims dims_of_list(const graft_call *call, const char *name);
/* The product of the extents from `from` to before `to`. Unknown if their count is. */
graft_dim dims_product(const struct dims *dims, int from, int to);
/* Appends the extents of `more` from `from` to before `to`. */
void append_dims(struct dims *dims, const struct dims *more, int from, int to);
/* Gives an output this shape. Fails the call for a negative extent or too many axes. */
void set_dims(graft_call *call, int output, const struct dims *dims);
/* Replaces `known` with an extent that must equal it, if that says more. Fails the call if they differ. */
bool merge_extent(graft_call *call, graft_dim *known, graft_dim other);
/* The "axis" attribute; -1 if the rank is unknown or the call fails. */
int axis_of(graft_call *call, int rank);
/* The "axes" list counted from the front, or the first `otherwise` axes. False if unknown or the call fails. */
bool axes_of(graft_call *call, int rank, int otherwise, struct dims *axes);
/* Copies the extents and returns true if all are numbers. */
bool static_extents(const struct dims *dims, int64_t *extents);

/* The number of elements, if output 0 is a tensor of this shape that can have symbolic ones; else 0. */
int64_t item_count(const graft_call *call, const struct dims *shape);
/* Gives an output the items of input 0 that a walk over the output visits. */
void set_items_along(graft_call *call, int output, kit_walk *w, int64_t count);

/* Kernels */

/* The element type of output 0. */
graft_dtype output_dtype(const graft_call *call);
/* Copies elements of an input, in its own type. Fails the call if they cannot be read. False then, and for no target.
 */
bool read_elements(graft_call *call, int input, int64_t first, int64_t count, void *target);
/* Writes `count` copies of an element of `size` bytes. */
void fill_elements(void *target, const void *element, int64_t count, size_t size);
/* Fills an output with `count` rows of `length` elements, which start at these offsets of input 0. */
void gather_rows(graft_call *call, const int64_t *offsets, int64_t count, int64_t length);
/* Output 0 takes index maps[axis][i] of input 0 for its own index i, or `filler` where any of those is negative.
 * A NULL map keeps the index. */
void remap_axes(graft_call *call, int64_t *const *maps, const void *filler);

#endif
