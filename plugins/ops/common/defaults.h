/* Defaults that depend on the node, such as a stride of 1 for each axis. Each function is a graft_op's `is_default`. */
#ifndef OPS_COMMON_DEFAULTS_H
#define OPS_COMMON_DEFAULTS_H

#include <graft/attr.h>

/* Strides and dilations of 1, and no padding. */
bool is_window_default(const graft_node *node, const char *name, const graft_attr *value);
/* The same, and the weights' own kernel_shape. */
bool is_convolution_default(const graft_node *node, const char *name, const graft_attr *value);
/* The axes in reverse. */
bool is_transpose_default(const graft_node *node, const char *name, const graft_attr *value);
/* Steps of 1, and the first axes in order. */
bool is_slice_default(const graft_node *node, const char *name, const graft_attr *value);
/* All axes in order. */
bool is_pad_default(const graft_node *node, const char *name, const graft_attr *value);
/* The same, empty inputs, and what the modes do not read. */
bool is_resize_default(const graft_node *node, const char *name, const graft_attr *value);
/* No axes, or all of them. */
bool is_reduce_default(const graft_node *node, const char *name, const graft_attr *value);
/* An end at the rank or past it. */
bool is_shape_default(const graft_node *node, const char *name, const graft_attr *value);

#endif
