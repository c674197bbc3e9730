/* The table of mappings, and the part of reading and writing that its rows describe without a callback. */
#include "mappings.h"

#include <graft/pass.h>

/* A later opset may give a known type a new meaning. */
enum { NEWEST_IR_OPSET = 16 };

const char no_mapping[] = "IR has no such op";

/* clang-format off */
#define WITH(...) .attributes = (const struct mapping_attribute[]){__VA_ARGS__, {0}}
#define SAME(kind_, name) {.kind = (kind_), .in_layer = (name), .in_node = (name)}
#define RENAMED(kind_, layer, node) {.kind = (kind_), .in_layer = (layer), .in_node = (node)}
#define CHOICE(layer, node, ...) {.kind = AS_CHOICE, .in_layer = (layer), .in_node = (node), .texts = GRAFT_NAMES(__VA_ARGS__)}
#define LAYER(name, ...) {.kind = LAYER_HAS, .in_layer = (name), .texts = GRAFT_NAMES(__VA_ARGS__)}
#define NODE(name, number_) {.kind = NODE_HAS, .in_node = (name), .number = (number_)}
#define NUMPY LAYER("auto_broadcast", "numpy", "none")
#define KEEP_DIMS RENAMED(AS_BOOL, "keep_dims", "keepdims")
#define WINDOW SAME(AS_INTS, "strides"), SAME(AS_INTS, "dilations"), SAME(AS_INTS, "pads_begin"), \
    SAME(AS_INTS, "pads_end"), CHOICE("auto_pad", "auto_pad", "explicit", "explicit", "valid", "valid", \
                                      "same_upper", "same_upper", "same_lower", "same_lower")
#define WRITE_ONLY .is_write_only = true
#define SUMS "sum", "add", "prod", "mul", "min", "min", "max", "max"
#define RECURRENT SAME(AS_INT, "hidden_size"), LAYER("activations_alpha", ""), LAYER("activations_beta", ""), \
    SAME(AS_FLOAT, "clip"), CHOICE("direction", "direction", "forward", "forward", "reverse", "reverse", \
                               "bidirectional", "bidirectional")
#define BY_VALUE SAME(AS_INT, "axis"), LAYER("sort", "value"), LAYER("index_element_type", "i64")
#define BLOCKS RENAMED(AS_INT, "block_size", "blocksize")

/* The reader takes the first row that fits the layer, and the writer the first row of the node's op. */
static const struct mapping mappings[] = {
    {"Add", 1, .op = "Add", WITH(NUMPY)},
    {"Subtract", 1, .op = "Sub", WITH(NUMPY)},
    {"Multiply", 1, .op = "Mul", WITH(NUMPY)},
    {"Divide", 1, .op = "Div", WITH(NUMPY), read_divide, write_divide},
    {"Divide", 1, WITH(NUMPY), read_python_divide},
    {"Power", 1, .op = "Pow", WITH(NUMPY), .write = write_two_alike},
    {"Maximum", 1, .op = "Max", WITH(NUMPY), .write = write_any_number},
    {"Minimum", 1, .op = "Min", WITH(NUMPY), .write = write_any_number},
    {"Add", 1, .op = "Sum", WITH(NUMPY), .write = write_any_number},
    {"FloorMod", 1, .op = "Mod", WITH(NUMPY), read_integers, write_mod},
    {"Mod", 1, .op = "Mod", WITH(NUMPY, NODE("fmod", 1))},
    {"Equal", 1, .op = "Equal", WITH(NUMPY)},
    {"Less", 1, .op = "Less", WITH(NUMPY)},
    {"LessEqual", 1, .op = "LessOrEqual", WITH(NUMPY)},
    {"Greater", 1, .op = "Greater", WITH(NUMPY)},
    {"GreaterEqual", 1, .op = "GreaterOrEqual", WITH(NUMPY)},
    {"LogicalAnd", 1, .op = "And", WITH(NUMPY)},
    {"LogicalOr", 1, .op = "Or", WITH(NUMPY)},
    {"LogicalXor", 1, .op = "Xor", WITH(NUMPY)},
    {"LogicalNot", 1, .op = "Not"},
    {"BitwiseAnd", 13, .op = "BitwiseAnd", WITH(NUMPY), read_integers},
    {"BitwiseOr", 13, .op = "BitwiseOr", WITH(NUMPY), read_integers},
    {"BitwiseXor", 13, .op = "BitwiseXor", WITH(NUMPY), read_integers},
    {"BitwiseNot", 13, .op = "BitwiseNot", .read = read_integers},
    {"BitwiseLeftShift", 15, .op = "BitShift", WITH(NUMPY), .write = write_shift, WRITE_ONLY},
    {"Select", 1, .op = "Where", WITH(NUMPY)},
    {"Convert", 1, .op = "Cast", .read = read_convert, write_cast},

    {"Abs", 1, .op = "Abs"},
    {"Negative", 1, .op = "Neg"},
    {"Sign", 1, .op = "Sign"},
    {"Floor", 1, .op = "Floor", .read = read_rounding},
    {"Ceiling", 1, .op = "Ceil", .read = read_rounding},
    {"Round", 5, .op = "Round", WITH(LAYER("mode", "half_to_even"))},
    {"Sqrt", 1, .op = "Sqrt"},
    {"Exp", 1, .op = "Exp"},
    {"Log", 1, .op = "Log"},
    {"Erf", 1, .op = "Erf", .read = read_floats},
    {"Sin", 1, .op = "Sin"},
    {"Cos", 1, .op = "Cos"},
    {"Tan", 1, .op = "Tan"},
    {"Asin", 1, .op = "Asin"},
    {"Acos", 1, .op = "Acos"},
    {"Atan", 1, .op = "Atan"},
    {"Sinh", 1, .op = "Sinh"},
    {"Cosh", 1, .op = "Cosh"},
    {"Tanh", 1, .op = "Tanh"},
    {"Asinh", 4, .op = "Asinh"},
    {"Acosh", 4, .op = "Acosh"},
    {"Atanh", 4, .op = "Atanh"},
    {"IsNaN", 10, .op = "IsNaN"},
    {"IsInf", 10, .op = "IsInf", WITH(SAME(AS_BOOL, "detect_negative"), SAME(AS_BOOL, "detect_positive"))},
    {.op = "Reciprocal", .write = write_reciprocal},

    {"ReLU", 1, .op = "Relu"},
    {"Sigmoid", 1, .op = "Sigmoid"},
    {"Elu", 1, .op = "Elu", WITH(SAME(AS_FLOAT, "alpha"))},
    {"Selu", 1, .op = "Selu", .read = read_alpha_gamma, write_selu},
    {"SoftPlus", 4, .op = "Softplus"},
    {"SoftSign", 9, .op = "Softsign"},
    {"Mish", 4, .op = "Mish"},
    {"HSwish", 4, .op = "HardSwish"},
    {"HardSigmoid", 1, .op = "HardSigmoid", .read = read_alpha_beta, write_hard_sigmoid},
    {"HSigmoid", 5, .op = "HardSigmoid", .read = read_hsigmoid},
    {"Gelu", 7, .op = "Gelu", WITH(CHOICE("approximation_mode", "approximate", "ERF", "none", "TANH", "tanh"))},
    {"Gelu", 2, 6, .op = "Gelu"},
    {"Swish", 4, .op = NULL},
    {"Clamp", 1, .op = "Clip", .read = read_clamp, write_clip},
    {"PReLU", 1, .op = "PRelu", .read = read_prelu, write_prelu},
    {.op = "LeakyRelu", .write = write_leaky_relu},
    {"SoftMax", 8, .op = "Softmax", WITH(SAME(AS_INT, "axis")), .write = write_softmax},
    {"SoftMax", 1, 7, .op = "Softmax", WITH(SAME(AS_INT, "axis"))},
    {"LogSoftmax", 5, .op = "LogSoftmax", WITH(SAME(AS_INT, "axis")), .write = write_softmax},

    {"ReduceMean", 1, .op = "ReduceMean", WITH(KEEP_DIMS), read_float_reduce, write_reduce},
    {"ReduceSum", 1, .op = "ReduceSum", WITH(KEEP_DIMS), read_reduce, write_reduce},
    {"ReduceProd", 1, .op = "ReduceProd", WITH(KEEP_DIMS), read_reduce, write_reduce},
    {"ReduceMax", 1, .op = "ReduceMax", WITH(KEEP_DIMS), read_reduce, write_reduce},
    {"ReduceMin", 1, .op = "ReduceMin", WITH(KEEP_DIMS), read_reduce, write_reduce},
    {"ReduceL1", 4, .op = "ReduceL1", WITH(KEEP_DIMS), read_float_reduce, write_reduce},
    {"ReduceL2", 4, .op = "ReduceL2", WITH(KEEP_DIMS), read_float_reduce, write_reduce},
    {.op = "GlobalAveragePool", .write = write_global_pool},
    {.op = "GlobalMaxPool", .write = write_global_pool},
    {"CumSum", 3, .op = "CumSum", WITH(SAME(AS_BOOL, "exclusive"), SAME(AS_BOOL, "reverse")), .write = write_cumulative_sum},
    {.op = "DFT", .write = write_fourier},
    {"RandomUniform", 8, .op = "RandomUniformLike", .write = write_uniform, WRITE_ONLY},

    {"MatMul", 1, .op = "MatMul", WITH(LAYER("transpose_a", "false"), LAYER("transpose_b", "false"))},
    {"MatMul", 1, .op = "Gemm", WITH(RENAMED(AS_BOOL, "transpose_a", "transA"), RENAMED(AS_BOOL, "transpose_b", "transB")),
     read_gemm, write_gemm},
    {"MatMul", 1, WITH(SAME(AS_BOOL, "transpose_a"), SAME(AS_BOOL, "transpose_b")), read_matrices},
    {"ScaledDotProductAttention", 13, WITH(SAME(AS_BOOL, "causal"))},
    {"Einsum", 7, .op = "Einsum", .read = read_einsum, write_einsum},
    {"LSTMSequence", 5, WITH(RECURRENT, LAYER("activations", "sigmoid, tanh, tanh", "sigmoid,tanh,tanh")), .write = write_sequence},
    {"GRUSequence", 5, WITH(RECURRENT, LAYER("activations", "sigmoid, tanh", "sigmoid,tanh"), SAME(AS_BOOL, "linear_before_reset")),
     .write = write_sequence},
    {"RNNSequence", 5, WITH(RECURRENT, CHOICE("activations", "activation", "tanh", "Tanh", "relu", "Relu")), .write = write_sequence},

    {"BatchNormInference", 5, .op = "BatchNormalization", WITH(SAME(AS_FLOAT, "epsilon")), .write = write_batch_norm},
    {"LRN", 1, .op = "LRN", WITH(SAME(AS_FLOAT, "alpha"), SAME(AS_FLOAT, "beta"), SAME(AS_FLOAT, "bias"), SAME(AS_INT, "size")),
     read_lrn, write_lrn},
    {"MVN", 6, WITH(SAME(AS_FLOAT, "eps"), SAME(AS_BOOL, "normalize_variance"),
                    CHOICE("eps_mode", "eps_mode", "INSIDE_SQRT", "INSIDE_SQRT", "OUTSIDE_SQRT", "OUTSIDE_SQRT")), read_mvn},
    {"MVN", 2, 5, WITH(SAME(AS_FLOAT, "eps"), SAME(AS_BOOL, "normalize_variance")), read_mvn_2},
    {.op = "InstanceNormalization", .write = write_instance_norm},
    {.op = "LayerNormalization", .write = write_layer_norm},
    {"FakeQuantize", 1, WITH(SAME(AS_INT, "levels"), NUMPY)},
    {.op = "DequantizeLinear", .write = write_dequantize},

    {"Convolution", 1, .op = "Conv", .read = read_convolution, write_convolution},
    {"GroupConvolution", 1, .op = "Conv", .read = read_grouped_convolution},
    {"GroupConvolution", 1, WITH(WINDOW)},
    {"ConvolutionBackpropData", 1, .op = "ConvTranspose", .read = read_convolution, write_convolution},
    {"GroupConvolutionBackpropData", 1, .op = "ConvTranspose", .read = read_grouped_convolution},
    {"GroupConvolutionBackpropData", 1, WITH(WINDOW, SAME(AS_INTS, "output_padding")), read_two_inputs},
    {"BinaryConvolution", 1, WITH(WINDOW, LAYER("mode", "xnor-popcount"), SAME(AS_FLOAT, "pad_value"))},
    {"DeformableConvolution", 8, .op = "DeformConv",
     WITH(SAME(AS_INT, "group"), RENAMED(AS_INT, "deformable_group", "offset_group"), LAYER("bilinear_interpolation_pad", "true")),
     .write = write_deformable, WRITE_ONLY},
    {"Col2Im", 15, .op = "Col2Im", .write = write_columns, WRITE_ONLY},
    {"MaxPool", 1, .op = "MaxPool", .read = read_max_pool, write_max_pool},
    {"AvgPool", 1, .op = "AveragePool", .read = read_average_pool, write_average_pool},
    {"Interpolate", 11, .op = "Resize",
     WITH(CHOICE("mode", "mode", "nearest", "nearest", "linear_onnx", "linear", "cubic", "cubic"),
          CHOICE("coordinate_transformation_mode", "coordinate_transformation_mode", "half_pixel", "half_pixel",
                 "pytorch_half_pixel", "pytorch_half_pixel", "asymmetric", "asymmetric", "align_corners", "align_corners",
                 "tf_half_pixel_for_nn", "tf_half_pixel_for_nn"),
          CHOICE("nearest_mode", "nearest_mode", "round_prefer_floor", "round_prefer_floor",
                 "round_prefer_ceil", "round_prefer_ceil", "floor", "floor", "ceil", "ceil"),
          LAYER("antialias", "false")),
     read_interpolate, write_resize},

    {"TopK", 11, .op = "TopK", WITH(BY_VALUE), .write = write_top_k, WRITE_ONLY},
    {"TopK", 11, WITH(BY_VALUE), .write = write_unstable_top_k, WRITE_ONLY},
    {"NonZero", 3, .op = "NonZero", WITH(LAYER("output_type", "i64")), .write = write_non_zero, WRITE_ONLY},
    {"Unique", 10, .op = "Unique", WITH(SAME(AS_BOOL, "sorted"), LAYER("index_element_type", "i64"), LAYER("count_element_type", "i64")),
     .write = write_unique, WRITE_ONLY},
    {"NonMaxSuppression", 9, .op = "NonMaxSuppression", WITH(LAYER("sort_result_descending", "false"), LAYER("output_type", "i64")),
     .write = write_suppression, WRITE_ONLY},
    {"ROIAlign", 9, .op = "RoiAlign",
     WITH(RENAMED(AS_INT, "pooled_h", "output_height"), RENAMED(AS_INT, "pooled_w", "output_width"),
          SAME(AS_INT, "sampling_ratio"), SAME(AS_FLOAT, "spatial_scale"), CHOICE("mode", "mode", "avg", "avg"),
          CHOICE("aligned_mode", "coordinate_transformation_mode", "asymmetric", "output_half_pixel", "half_pixel_for_nn", "half_pixel")),
     .write = write_roi_align, WRITE_ONLY},
    {"GridSample", 9, .op = "GridSample",
     WITH(SAME(AS_BOOL, "align_corners"),
          CHOICE("mode", "mode", "bilinear", "linear", "bicubic", "cubic", "nearest", "nearest", "bilinear", "bilinear", "bicubic", "bicubic"),
          CHOICE("padding_mode", "padding_mode", "zeros", "zeros", "border", "border", "reflection", "reflection")),
     read_floats, write_grid_sample},
    {.op = "If", .write = write_if},
    {.op = "Loop", .write = write_loop},
    {.op = "Scan", .write = write_scan},

    {"Identity", 16, .op = "Identity", .write = write_identity},
    {.op = "Dropout", .write = write_dropout},
    {"ShapeOf", 3, .op = "Shape", WITH(LAYER("output_type", "i64")), .write = write_shape},
    {"ShapeOf", 1, 2, .op = "Shape"},
    {"ShapeOf", 3, WITH(LAYER("output_type", "i32"))},
    {"Reshape", 1, .op = "Reshape", .read = read_reshape, write_reshape},
    {.op = "Flatten", .write = write_flatten},
    {"Transpose", 1, .op = "Transpose", .read = read_transpose, write_transpose},
    {"Squeeze", 1, .op = "Squeeze", .read = read_squeeze, write_with_axes},
    {"Unsqueeze", 1, .op = "Unsqueeze", .read = read_unsqueeze, write_with_axes},
    {"Concat", 1, .op = "Concat", WITH(SAME(AS_INT, "axis"))},
    {"VariadicSplit", 1, .op = "Split", .read = read_variadic_split, write_split},
    {"Split", 1, .op = "Split", WITH(RENAMED(AS_INT, "num_splits", "num_outputs")), read_split},
    {"Slice", 8, .op = "Slice", .read = read_slice, write_slice},
    {"StridedSlice", 1, .op = "Slice", .read = read_strided_slice},
    {"Gather", 8, .op = "Gather", WITH(LAYER("batch_dims", "0")), read_gather, write_gather},
    {"Gather", 1, 7, .op = "Gather", WITH(LAYER("batch_dims", "0")), read_gather_1},
    {"GatherElements", 6, .op = "GatherElements", WITH(SAME(AS_INT, "axis")), .write = write_gather_elements},
    {"GatherND", 8, .op = "GatherND", WITH(SAME(AS_INT, "batch_dims"))},
    {"ScatterNDUpdate", 15, .op = "ScatterND", WITH(CHOICE("reduction", "reduction", "none", "none", SUMS)), read_scatter, write_scatter},
    {"ScatterNDUpdate", 4, 14, .op = "ScatterND", .read = read_scatter},
    {"ScatterElementsUpdate", 12, .op = "ScatterElements",
     WITH(CHOICE("reduction", "reduction", "none", "none", SUMS), LAYER("use_init_val", "true")), .write = write_scatter_elements, WRITE_ONLY},
    {"ReverseSequence", 1, .op = "ReverseSequence", WITH(SAME(AS_INT, "batch_axis"), RENAMED(AS_INT, "seq_axis", "time_axis")), WRITE_ONLY},
    {"Broadcast", 3, .op = "Expand", WITH(LAYER("mode", "bidirectional", "numpy")), read_shape_operand},
    {.op = "Constant", .write = write_constant},
    {.op = "ConstantOfShape", .write = write_fill},
    {"Tile", 1, .op = "Tile", .read = read_tile, write_tile},
    {"Pad", 1, .op = "Pad", WITH(CHOICE("pad_mode", "mode", "constant", "constant", "edge", "edge", "reflect", "reflect")),
     read_pad, write_pad},
    {"Range", 4, .op = "Range", .read = read_range, write_range},
    {"DepthToSpace", 1, .op = "DepthToSpace", WITH(BLOCKS, CHOICE("mode", "mode", "blocks_first", "DCR", "depth_first", "CRD"))},
    {"SpaceToDepth", 1, .op = "SpaceToDepth", WITH(BLOCKS, LAYER("mode", "blocks_first"))},
};
/* clang-format on */

/* The index of `text` among every `step`th of the texts, from `first` on; -1 if it is none of them. */
static int find_text(const char *const *texts, int first, int step, const char *text)
{
    for (int i = 0; text && texts[i]; i += step)
        if (g_ascii_strcasecmp(texts[i + first], text) == 0)
            return i;
    return -1;
}

static void read_attribute(struct reading *r, const struct mapping_attribute *attribute)
{
    const char *name = attribute->in_layer, *text = name ? data_text(r, name) : NULL;
    if (attribute->kind == AS_INT) {
        give_int(r, attribute->in_node, data_int(r, name));
    } else if (attribute->kind == AS_FLOAT) {
        give_float(r, attribute->in_node, data_float(r, name));
    } else if (attribute->kind == AS_BOOL) {
        require(r, text != NULL);
        give_int(r, attribute->in_node, data_flag(r, name, false));
    } else if (attribute->kind == AS_INTS) {
        struct list list = data_list(r, name);
        give_list(r, attribute->in_node, &list);
    } else if (attribute->kind == AS_CHOICE) {
        int index = text ? find_text(attribute->texts, 0, 2, text) : 0;
        if (require(r, index >= 0) && text)
            give_string(r, attribute->in_node, attribute->texts[index + 1]);
    } else if (attribute->kind == LAYER_HAS) {
        require(r, !text || find_text(attribute->texts, 0, 1, text) >= 0);
    } else {
        give_int(r, attribute->in_node, attribute->number);
    }
}

static bool uses_all_data(const struct reading *r)
{
    const struct xml *data = r->layer->data;
    for (size_t i = 0; data && data->attributes[2 * i]; i++)
        if (i >= 64 || !(r->data_used >> i & 1))
            return false;
    return true;
}

const struct mapping *map_layer(struct reading *r)
{
    const struct ir_layer *layer = r->layer;
    if (layer->bodies || layer->output_count == 0)
        return NULL;
    for (const struct mapping *mapping = mappings; mapping < mappings + G_N_ELEMENTS(mappings); mapping++) {
        if (!mapping->type || mapping->is_write_only || layer->opset < mapping->since ||
            layer->opset > (mapping->until ? mapping->until : NEWEST_IR_OPSET) ||
            g_ascii_strcasecmp(layer->type, mapping->type) != 0)
            continue;
        struct reading trial = *r;
        for (const struct mapping_attribute *attribute = mapping->attributes; attribute && attribute->kind; attribute++)
            read_attribute(&trial, attribute);
        if (mapping->read)
            mapping->read(&trial);
        if (!trial.missed && uses_all_data(&trial)) {
            *r = trial;
            return mapping;
        }
    }
    return NULL;
}

static void write_attribute(struct writing *w, struct layer *layer, const struct mapping_attribute *attribute)
{
    const char *name = attribute->in_layer;
    if (attribute->kind == AS_INT) {
        put_int(layer, name, graft_node_int(w->node, attribute->in_node));
    } else if (attribute->kind == AS_FLOAT) {
        put_float(layer, name, graft_node_float(w->node, attribute->in_node));
    } else if (attribute->kind == AS_BOOL) {
        put_flag(layer, name, graft_node_int(w->node, attribute->in_node) != 0);
    } else if (attribute->kind == AS_INTS) {
        put_ints(layer, name, graft_node_ints(w->node, attribute->in_node));
    } else if (attribute->kind == AS_CHOICE) {
        int index = find_text(attribute->texts, 1, 2, graft_node_string(w->node, attribute->in_node));
        if (refuse_unless(w, index >= 0, "IR lacks its mode"))
            put_text(layer, name, attribute->texts[index]);
    } else if (attribute->kind == LAYER_HAS) {
        put_text(layer, name, attribute->texts[0]);
    }
}

struct layer *add_mapped_layer(struct writing *w, struct port *const *inputs, int count)
{
    struct layer *layer = add_layer(w, w->mapping->type, w->mapping->since, inputs, count);
    w->primary = layer;
    for (const struct mapping_attribute *attribute = w->mapping->attributes; attribute && attribute->kind; attribute++)
        write_attribute(w, layer, attribute);
    return layer;
}

struct layer *add_mapped_layer_as_is(struct writing *w)
{
    int count = graft_node_input_count(w->node);
    while (count > 0 && !graft_node_input(w->node, count - 1))
        count--;
    struct port **inputs = (struct port **)output_alloc(w->out, (size_t)count * sizeof(struct port *));
    for (int i = 0; i < count; i++)
        inputs[i] = input_port(w, i);
    return add_mapped_layer(w, inputs, count);
}

static const struct mapping *mapping_of(const graft_node *node)
{
    const char *domain = graft_node_domain(node);
    bool is_own = strcmp(domain, IR_DOMAIN) == 0;
    if (graft_node_function(node) || (!is_own && *domain && strcmp(domain, "ai.onnx") != 0))
        return NULL;
    for (const struct mapping *mapping = mappings; mapping < mappings + G_N_ELEMENTS(mappings); mapping++)
        if (is_own == !mapping->op && strcmp(is_own ? mapping->type : mapping->op, graft_node_type(node)) == 0)
            return mapping;
    return NULL;
}

static bool has_only_tensors(const graft_node *node)
{
    bool only = true;
    for (int i = 0; i < graft_node_input_count(node); i++)
        only &= graft_type_kind(graft_value_type(graft_node_input(node, i))) <= GRAFT_KIND_TENSOR;
    for (int i = 0; i < graft_node_output_count(node); i++)
        only &= graft_type_kind(graft_value_type(graft_node_output(node, i))) <= GRAFT_KIND_TENSOR;
    return only;
}

/* OpenVINO compiles no layer of unknown rank. If an input's is unknown, the user may yet give it one. */
static bool loses_rank(const graft_node *node)
{
    for (int i = 0; i < graft_node_input_count(node); i++)
        if (graft_node_input(node, i) && graft_value_rank(graft_node_input(node, i)) < 0)
            return false;
    for (int i = 0; i < graft_node_output_count(node); i++)
        if (graft_value_use_count(graft_node_output(node, i)) && graft_value_rank(graft_node_output(node, i)) < 0)
            return true;
    return false;
}

/* OpenVINO's kernels can crash on operands that are known to be empty, so such a result is written as a constant. */
static bool write_if_empty(struct writing *w)
{
    const graft_value *y = graft_node_output(w->node, 0);
    struct list shape = {.count = graft_value_rank(y)};
    bool is_empty =
        graft_node_output_count(w->node) == 1 && graft_dim_is(graft_value_count(y), 0) && graft_value_dtype(y);
    for (int i = 0; is_empty && i < shape.count; i++) {
        is_empty = graft_dim_is_static(graft_value_dim(y, i));
        shape.items[i] = graft_value_dim(y, i).size;
    }
    graft_tensor *tensor =
        is_empty ? graft_tensor_new(graft_value_dtype(y), ints_of(&shape), GRAFT_INT64, shape.items) : NULL;
    if (tensor)
        w->last = tensor_port(w, tensor)->layer;
    graft_tensor_release(tensor);
    return w->last;
}

void translate_node(struct writing *w)
{
    w->mapping = mapping_of(w->node);
    if (!refuse_unless(w, has_only_tensors(w->node), "IR has only tensors") ||
        !refuse_unless(w, w->mapping != NULL, no_mapping) ||
        !refuse_unless(w, !graft_node_fault(w->node), graft_node_fault(w->node)))
        return;
    if (!w->out->source && write_if_empty(w))
        return;
    refuse_unless(w, w->out->source || !loses_rank(w->node), "OpenVINO needs to know the rank of its result");
    /* What a pass made of an IR was accepted at its commit, by what was known then. */
    const char *difference = w->out->is_trial || !w->out->source ? check_equivalent(w->node) : NULL;
    refuse_unless(w, !difference, difference);
    if (w->mapping->write)
        w->mapping->write(w);
    else
        add_mapped_layer_as_is(w);
    if (graft_node_body(w->node, 0))
        return;
    for (int i = w->last ? w->last->output_count : 1; i < graft_node_output_count(w->node); i++)
        refuse_unless(w, graft_value_use_count(graft_node_output(w->node, i)) == 0,
                      "one of its further outputs is read");
}
