/* A mapping pairs a type of IR layer with the op that computes the same. One table serves the reader and the writer. */
#ifndef OPENVINO_MAPPINGS_H
#define OPENVINO_MAPPINGS_H

#include "layer-reading.h"
#include "layer-writing.h"

/* The reader shows layers in this opset, in a model of this IR version. */
#define ONNX_OPSET 22
#define ONNX_IR_VERSION "10"

enum attribute_kind {
    AS_INT = 1,
    AS_FLOAT,
    AS_BOOL,
    AS_INTS,
    AS_CHOICE, /* `texts` holds the layer's spelling and the node's in turn */
    LAYER_HAS, /* absent, or one of `texts`; the first is written */
    NODE_HAS,  /* the integer `number` */
};

/* How one attribute of the layer corresponds to one of the node. */
struct mapping_attribute {
    enum attribute_kind kind;
    const char *in_layer, *in_node;
    const char *const *texts;
    int64_t number;
};

/* One row of the table. */
struct mapping {
    const char *type; /* NULL if the node has no layer of its own, and `write` builds it from several */
    int since;        /* the opset that is written */
    int until;        /* the last opset in which the layer means this; 0 if it still does */
    const char *op;   /* ONNX's; NULL for the op of the layer's name in OpenVINO's domain */
    const struct mapping_attribute *attributes;
    /* Optional, for operands and whatever `attributes` cannot say. Without them, the operands are the same. */
    void (*read)(struct reading *r);
    void (*write)(struct writing *w);
    bool is_write_only; /* the layer is read as one without a mapping */
};

/* Finds the first mapping that fits `r->layer`, and fills `r` with the node's operands and attributes. NULL if none
 * fits. */
const struct mapping *map_layer(struct reading *r);
/* Adds layers for the node, or sets `w->refusal`. */
void translate_node(struct writing *w);
/* The refusal for an op that the table lacks. */
extern const char no_mapping[];

/* Why the node and its layer compute different things from these operands; NULL if they do not. */
const char *check_equivalent(const graft_node *node);
/* An item of the node's list of that name, or `fallback` if that is too short. */
int64_t item_or(const graft_node *node, const char *name, int index, int64_t fallback);
/* Whether the node's auto_pad is SAME_UPPER or SAME_LOWER. */
bool pads_to_same(const graft_node *node);

/* Adds the layer that `w->mapping` names, with the attributes of its row, and makes it `w->primary`. */
struct layer *add_mapped_layer(struct writing *w, struct port *const *inputs, int count);
/* As add_mapped_layer, on the node's own inputs. */
struct layer *add_mapped_layer_as_is(struct writing *w);
#define ADD_MAPPED_LAYER(w, ...) add_mapped_layer(w, PORTS(__VA_ARGS__))

/* The callbacks of the table, which shows the layer and the op that each serves. */

/* Gives the node its operands and further attributes, or marks a miss if the layer is not this op. */
typedef void mapping_reader(struct reading *r);
/* Adds layers that compute the node, the last of which gives its outputs, or sets `alias` or a refusal. */
typedef void mapping_writer(struct writing *w);

/* mappings-math.c */
mapping_reader read_floats, read_integers, read_rounding, read_divide, read_python_divide, read_convert, read_clamp,
    read_prelu, read_hsigmoid, read_alpha_beta, read_alpha_gamma, read_reduce, read_float_reduce, read_gemm,
    read_matrices, read_einsum, read_mvn, read_mvn_2, read_lrn;
mapping_writer write_two_alike, write_divide, write_mod, write_cast, write_clip, write_prelu, write_leaky_relu,
    write_hard_sigmoid, write_selu, write_reciprocal, write_reduce, write_global_pool, write_softmax, write_gemm,
    write_batch_norm, write_instance_norm, write_layer_norm, write_lrn, write_any_number, write_cumulative_sum,
    write_shift, write_dequantize, write_sequence, write_einsum, write_fourier, write_uniform;

/* mappings-shape.c */
mapping_reader read_shape_operand, read_reshape, read_transpose, read_squeeze, read_unsqueeze, read_gather,
    read_gather_1, read_tile, read_slice, read_strided_slice, read_split, read_variadic_split, read_pad, read_range;
mapping_writer write_identity, write_dropout, write_constant, write_reshape, write_flatten, write_transpose,
    write_with_axes, write_gather, write_shape, write_tile, write_fill, write_slice, write_split, write_pad,
    write_range;

/* mappings-select.c */
mapping_reader read_scatter;
mapping_writer write_top_k, write_unstable_top_k, write_non_zero, write_unique, write_suppression, write_roi_align,
    write_grid_sample, write_gather_elements, write_scatter_elements, write_scatter;

/* mappings-window.c */
mapping_reader read_two_inputs, read_convolution, read_grouped_convolution, read_max_pool, read_average_pool,
    read_interpolate;
mapping_writer write_convolution, write_max_pool, write_average_pool, write_resize, write_deformable, write_columns;

/* write-bodies.c */
mapping_writer write_if, write_loop, write_scan;

#endif
