/* Reads the sliding window of an ONNX convolution or pooling op. */
#ifndef GRAFT_OPS_ONNX_WINDOW_ATTRIBUTES_H
#define GRAFT_OPS_ONNX_WINDOW_ATTRIBUTES_H

#include "plugins/ops/common/window.h"

/* In the order of ONNX's auto_pad values. */
typedef enum auto_pad { AUTO_PAD_NOTSET, AUTO_PAD_SAME_UPPER, AUTO_PAD_SAME_LOWER, AUTO_PAD_VALID } auto_pad;

auto_pad read_auto_pad(graft_call *call);
/* A list attribute with `count` items, or with none. Any other length fails the call, and reads as none. */
graft_ints read_axis_list(graft_call *call, const char *name, int count);
/* Strides, dilations and pads, checked, around a kernel with one extent for each spatial axis. */
bool read_window(graft_call *call, graft_ints kernel, window *w);
/* For kernels: takes the extents from two shapes that end in the spatial axes. */
void size_window(window *w, graft_ints image, graft_ints positions);
/* The same, and works out the padding that auto_pad asks for. */
bool place_window(graft_call *call, window *w, graft_ints image, graft_ints positions);
/* Fails the call if an extent is proven negative. */
void set_window_shape(graft_call *call, int output, int rank, const graft_dim *dims);

#endif
