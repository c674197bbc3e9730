/* Reading the inputs of a kernel. The kit_read_ functions convert to the type `as`, and read only the part of an input
 * that is asked for. So an op with GRAFT_OP_BY_RANGE never has a whole weight in memory. Each gives memory of the call,
 * or NULL if the call has failed. */
#ifndef GRAFT_KIT_KERNEL_H
#define GRAFT_KIT_KERNEL_H

#include <graft/kit/walk.h>
#include <graft/op.h>

/* The tensor of an input, or NULL if it is omitted. In inference it is NULL unless the contents are known. */
KIT_API const graft_tensor *kit_input_tensor(const graft_call *call, int input);
/* The shape of that tensor. It is empty if there is none. */
KIT_API graft_ints kit_input_shape(const graft_call *call, int input);
/* The product of the extents of the axes from `from` to before `to`. Only in an empty tensor can that overflow, and it
 * then wraps. */
KIT_API int64_t kit_shape_product(graft_ints shape, int64_t from, int64_t to);
/* The type to compute in: double for floats, uint64 for itself, int64 for other integers and bool, else `dtype`. */
KIT_API graft_dtype kit_wide_dtype(graft_dtype dtype);
/* How many elements of output 0 graft_call_range asks for. */
KIT_API int64_t kit_range_count(const graft_call *call);

/* `count` elements of an input from `first` on. */
KIT_API void *kit_read_span(graft_call *call, int input, graft_dtype as, int64_t first, int64_t count);
/* The elements of an input that line up with graft_call_range of output 0, one for each, after broadcasting. NULL also
 * if the input is omitted. */
KIT_API const void *kit_read_broadcast(graft_call *call, int input, graft_dtype as);
/* The same, with the input seen in the shape `from` and the output in the shape `to`. The element counts must be
 * theirs. */
KIT_API const void *kit_read_broadcast_as(graft_call *call, int input, graft_dtype as, graft_ints from, graft_ints to);
/* The same for any walk over the output that has not moved yet, and whose first operand is the input. The input must
 * be present. This uses the walk up. */
KIT_API const void *kit_read_along(graft_call *call, int input, graft_dtype as, kit_walk *w);

#endif
