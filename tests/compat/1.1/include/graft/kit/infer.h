/* Inference: reading the inputs of a call, checking them, and giving the outputs their shapes.
 *
 * A check fails the call where the node is proven wrong. It passes an omitted input and whatever is unknown. Inference
 * runs on static shapes before every kernel, so a kernel may rely on all its checks. */
#ifndef GRAFT_KIT_INFER_H
#define GRAFT_KIT_INFER_H

#include <graft/kit/base.h>
#include <graft/op.h>

/* Inputs */

/* An input of the call's node, or NULL if it is omitted. */
KIT_API const graft_value *kit_input(const graft_call *call, int input);
/* Its rank. GRAFT_UNKNOWN_RANK also if it is omitted. */
KIT_API int kit_input_rank(const graft_call *call, int input);
/* Its extent on an axis, which counts from the end if negative. Unknown if there is no such axis. */
KIT_API graft_dim kit_input_dim(const graft_call *call, int input, int axis);
/* Copies its extents to `dims`, which has room for GRAFT_MAX_RANK, and gives its rank. */
KIT_API int kit_copy_input_dims(const graft_call *call, int input, graft_dim *dims);

/* Checks. A bool result says that the call has not failed. */

/* The input's rank lies from `least` to `most`. */
KIT_API bool kit_expect_rank(graft_call *call, int input, int least, int most);
/* The input has this shape. */
KIT_API bool kit_expect_shape(graft_call *call, int input, int rank, const graft_dim *dims);
/* The input broadcasts to this shape without enlarging it. */
KIT_API bool kit_expect_broadcasts_to(graft_call *call, int input, int rank, const graft_dim *dims);
/* Two extents are equal. Gives the one that says more. `what` is a plural for the message, such as "batch sizes". */
KIT_API graft_dim kit_expect_equal(graft_call *call, const char *what, graft_dim a, graft_dim b);
/* An extent splits into `parts` equal shares. Gives one share. `what` names what it counts, such as "channels". */
KIT_API graft_dim kit_expect_divisible(graft_call *call, const char *what, graft_dim whole, graft_dim parts);

/* Attributes */

/* An int attribute that must be from 1 to 2^31 - 1. Otherwise it fails the call and gives 1. */
KIT_API int64_t kit_positive_attribute(graft_call *call, const char *name);
/* The place, from 0, of a string attribute's value in a list such as "none|sum|mean". If it has none, this fails the
 * call and gives 0. */
KIT_API int kit_chosen_attribute(graft_call *call, const char *name, const char *choices);
/* The axis counted from the front. If it is outside [-rank, rank), this fails the call and gives -1. */
KIT_API int kit_normalize_axis(graft_call *call, int64_t axis, int rank);
/* Sets `rank` marks to whether `axes` names each axis. Fails the call and returns false if an axis is out of range or
 * comes twice. */
KIT_API bool kit_mark_axes(graft_call *call, graft_ints axes, int rank, bool *marks);

/* Maps of axes. Each is a whole `map_axes` callback, or the start of one. */

/* For an op that works along its `axis`, and on all positions of the others alike. False if that is not known. */
KIT_API bool kit_map_axis(const graft_node *node, graft_axis_map *map);
/* The same for the list `axes`. False also if that is absent or empty. */
KIT_API bool kit_map_axes(const graft_node *node, graft_axis_map *map);

/* Results */

/* Gives an output the shape of `value`. GRAFT_UNTYPED keeps the element type that the signature implies. */
KIT_API void kit_set_shape_like(graft_call *call, int output, graft_dtype dtype, const graft_value *value);
/* A whole `infer` callback: output 0 has the shape of input 0. */
KIT_API void kit_infer_like_input(graft_call *call);
/* A whole `infer` callback: output 0 has the shape that all inputs broadcast to. */
KIT_API void kit_infer_broadcast(graft_call *call);

/* Sets `rank` and `dims`, which has room for GRAFT_MAX_RANK, to the shape that all inputs broadcast to. False if the
 * call has failed. */
KIT_API bool kit_broadcast_inputs(graft_call *call, int *rank, graft_dim *dims);
/* Broadcasts `rank` and `dims`, which has room for GRAFT_MAX_RANK, against another shape by NumPy's rule. An unknown
 * rank on either side gives an unknown one. Fails the call and returns false if two extents clash. */
KIT_API bool kit_broadcast_dims(graft_call *call, int *rank, graft_dim *dims, int other_rank, const graft_dim *other);

#endif
