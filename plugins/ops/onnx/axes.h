/* How ONNX's ops follow a permutation of their axes: the `map_axes` of graft/op.h. Elementwise ops need none, and
 * those with just an `axis` or `axes` take the kit's. */
#ifndef GRAFT_OPS_ONNX_AXES_H
#define GRAFT_OPS_ONNX_AXES_H

#include <graft/kit/op.h>

typedef bool axis_mapper(const graft_node *node, graft_axis_map *map);

/* Each is for the op of its name. */
axis_mapper map_center_crop_pad, map_concat, map_det, map_dft, map_dropout, map_expand, map_gather, map_gemm, map_lrn,
    map_matmul, map_pad, map_resize, map_reverse_sequence, map_slice, map_tile, map_trilu;
/* For an op that is elementwise in its first input alone, or for all positions alike. */
axis_mapper map_first_input;
/* For BiasGelu and FastGelu. */
axis_mapper map_bias_gelu;
/* For GatherElements and the scatters of elements, whose inputs all have one rank. */
axis_mapper map_elements;
/* For the reductions, and for ArgMax and ArgMin. */
axis_mapper map_reduction, map_arg;
/* For Softmax and its kin. */
axis_mapper map_softmax;
/* For QuantizeLinear and DequantizeLinear. */
axis_mapper map_quantization;
/* For DynamicQuantizeLinear. */
axis_mapper map_dynamic_quantization;
/* For LayerNormalization and RMSNormalization. */
axis_mapper map_layer_norm;
/* For BatchNormalization, whose channels stay on axis 1. */
axis_mapper map_channels;
/* For ops over the whole of each image, such as InstanceNormalization and the global pools. */
axis_mapper map_images;

#endif
