/* Reads the sliding window of an ONNX convolution or pooling op. */
#ifndef GRAFT_OPS_ONNX_WINDOW_ATTRIBUTES_H
#define GRAFT_OPS_ONNX_WINDOW_ATTRIBUTES_H

#include "plugins/ops/common/window.h"

/* In the order of ONNX's auto_pad values. */
typedef enum auto_pad { AUTO_PAD_NOTSET, AUTO_PAD_SAME_UPPER, AUTO_PAD_SAME_LOWER, AUTO_PAD_VALID } auto_pad;

/* The node's auto_pad. An unknown value fails the call. */
auto_pad read_auto_pad(graft_call *call);
/* A list attribute with `count` items, or with none. Any other length fails the call, and reads as none. */
graft_ints read_axis_list(graft_call *call, const char *name, int count);
/* Sets `w` to the strides, dilations and pads around a kernel with one extent for each spatial axis. False if the call
 * has failed. */
bool read_window(graft_call *call, graft_ints kernel, window *w);
/* For kernels: takes the extents from two shapes that end in the spatial axes. */
void size_window(window *w, graft_ints image, graft_ints positions);
/* The same, and works out the padding that auto_pad asks for. */
bool place_window(graft_call *call, window *w, graft_ints image, graft_ints positions);
/* Gives an output this shape, or fails the call if an extent is proven negative. */
void set_window_shape(graft_call *call, int output, int rank, const graft_dim *dims);

#endif
