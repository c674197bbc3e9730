/* Cutting tensors apart and joining them, for sequences and loops. A NULL result means that the call has failed. */
#ifndef GRAFT_OPS_ONNX_PIECES_H
#define GRAFT_OPS_ONNX_PIECES_H

#include "plugins/ops/onnx/onnx.h"

#include <glib.h>

/* A list that releases its tensors. The caller frees it. */
GPtrArray *tensor_list_new(void);

/* `length` indices of an axis from `start` on. The caller releases the result. */
graft_tensor *cut_piece(graft_call *call, const graft_tensor *whole, int axis, int64_t start, int64_t length);
/* One index of an axis, without that axis. The caller releases the result. */
graft_tensor *cut_layer(graft_call *call, const graft_tensor *whole, int axis, int64_t index);

/* Gives an output that joins one or more pieces along an axis of the result, which is a new one if `stack`. */
void output_joined(graft_call *call, int output, const GPtrArray *pieces, int64_t axis, bool stack);
/* Gives an output that is a sequence or an optional of these parts. */
void output_container(graft_call *call, int output, graft_kind kind, graft_dtype dtype, const GPtrArray *parts);

/* A tensor type with an axis taken out. Fails the call, and gives `type`, if the axis is out of range. */
const graft_type *type_without_axis(graft_call *call, const graft_type *type, int64_t axis);
/* The same with an axis put in. */
const graft_type *type_with_axis(graft_call *call, const graft_type *type, int64_t axis, graft_dim extent);

#endif
