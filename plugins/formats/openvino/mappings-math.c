/* Mappings of ops that compute: arithmetic, activations, reductions, products and normalizations. */
#include "mappings.h"

#include <math.h>

static const graft_value *input(const struct writing *w, int index)
{
    return graft_node_input(w->node, index);
}

static struct port *attribute_port(struct writing *w, const char *name)
{
    return scalar_port(w, graft_value_dtype(input(w, 0)), graft_node_float(w->node, name));
}

static struct list axes_from(int first, int rank)
{
    struct list axes = {0};
    for (int axis = first; axis < rank; axis++)
        axes.items[axes.count++] = axis;
    return axes;
}

/* The axes of the node's data from `first` on, which counts from the end if it is negative. */
static struct port *axes_port(struct writing *w, int64_t first)
{
    int rank = graft_value_rank(input(w, 0));
    if (!refuse_unless(w, rank >= 0 && first >= -rank && first <= rank, "the rank of its data is not known")) {
        first = 0;
        rank = 0;
    }
    struct list axes = axes_from((int)(first < 0 ? first + rank : first), rank);
    return list_port(w, ints_of(&axes));
}

static bool is_one(double number, void *data G_GNUC_UNUSED)
{
    return number == 1;
}

/* Arithmetic */

void read_floats(struct reading *r)
{
    require(r, graft_dtype_is_float(input_dtype(r, 0)));
}

void read_integers(struct reading *r)
{
    require(r, graft_dtype_is_integer(input_dtype(r, 0)));
}

void read_rounding(struct reading *r)
{
    require(r, !graft_dtype_is_integer(listed_dtype(r, 0)));
}

void write_two_alike(struct writing *w)
{
    const graft_value *x = input(w, 0), *y = input(w, 1);
    refuse_unless(w, graft_value_dtype(x) == graft_value_dtype(y), "IR needs operands of one type");
    add_mapped_layer_as_is(w);
}

void write_any_number(struct writing *w)
{
    int last = graft_node_input_count(w->node) - 1;
    if (last == 0) {
        write_identity(w);
        return;
    }
    struct port *result = input_port(w, 0);
    for (int i = 1; i < last; i++)
        result = add_inner_binary(w, w->mapping->type, result, input_port(w, i));
    ADD_MAPPED_LAYER(w, result, input_port(w, last));
}

void write_shift(struct writing *w)
{
    struct layer *layer = add_mapped_layer_as_is(w);
    if (strcmp(graft_node_string(w->node, "direction"), "RIGHT") == 0)
        layer->type = "BitwiseRightShift";
}

/* With m_pythondiv, which is the default, integers round down and not toward zero. */
void read_divide(struct reading *r)
{
    require(r, !data_flag(r, "m_pythondiv", true) || graft_dtype_is_float(input_dtype(r, 0)));
}

void read_python_divide(struct reading *r)
{
    require(r, data_flag(r, "m_pythondiv", true));
}

void write_divide(struct writing *w)
{
    put_flag(add_mapped_layer_as_is(w), "m_pythondiv", false);
}

void write_mod(struct writing *w)
{
    struct layer *layer = add_mapped_layer_as_is(w);
    if (graft_node_int(w->node, "fmod"))
        layer->type = "Mod";
}

void write_reciprocal(struct writing *w)
{
    struct port *one = scalar_port(w, graft_value_dtype(input(w, 0)), 1);
    add_binary(w, "Divide", one, input_port(w, 0));
}

/* The two round and saturate differently on the way to a narrower type. */
static bool is_ordinary(graft_dtype dtype)
{
    return element_type_of(dtype) && graft_dtype_bits(dtype) >= (graft_dtype_is_float(dtype) ? 16 : 8);
}

void read_convert(struct reading *r)
{
    graft_dtype to = dtype_named(data_text(r, "destination_type"));
    require(r, is_ordinary(to) && input_dtype(r, 0) != GRAFT_STRING);
    give_int(r, "to", to);
}

void write_cast(struct writing *w)
{
    graft_dtype to = graft_value_dtype(graft_node_output(w->node, 0));
    if (!w->out->source && to == graft_value_dtype(input(w, 0)))
        write_identity(w);
    else if (refuse_unless(w, is_ordinary(to) && graft_value_dtype(input(w, 0)) != GRAFT_STRING,
                           "IR converts this type otherwise"))
        put_text(add_mapped_layer_as_is(w), "destination_type", element_type_of(to));
}

/* Only the change of type. Rules write the rest with this form, which is never folded, so that weights stay small. */
void write_dequantize(struct writing *w)
{
    const char *type = element_type_of(graft_value_dtype(graft_node_output(w->node, 0)));
    bool only_converts = graft_tensor_all(graft_value_constant(input(w, 1)), is_one, NULL) && !input(w, 2);
    refuse_unless(w, element_type_of(graft_value_dtype(input(w, 0))) != NULL, "IR lacks the element type");
    if (refuse_unless(w, only_converts && type, "IR has no layer that also scales"))
        put_text(ADD_LAYER(w, "Convert", 1, input_port(w, 0)), "destination_type", type);
}

/* With both seeds 0, each run gives other numbers. */
void write_uniform(struct writing *w)
{
    graft_dtype dtype = graft_value_dtype(graft_node_output(w->node, 0));
    if (!refuse_unless(w, element_type_of(dtype) != NULL, "its type is not known"))
        return;
    struct port *shape = shape_port(w, input_port(w, 0));
    struct port *low = scalar_port(w, dtype, graft_node_float(w->node, "low"));
    struct port *high = scalar_port(w, dtype, graft_node_float(w->node, "high"));
    struct layer *layer = ADD_MAPPED_LAYER(w, shape, low, high);
    float seed = (float)graft_node_float(w->node, "seed");
    uint32_t bits;
    memcpy(&bits, &seed, sizeof bits);
    put_text(layer, "output_type", element_type_of(dtype));
    put_int(layer, "global_seed", graft_node_has(w->node, "seed"));
    put_int(layer, "op_seed", bits);
}

/* Activations */

static void take_scalar(struct reading *r, double number)
{
    take_made(r, graft_tensor_new(input_dtype(r, 0), (graft_ints){0}, GRAFT_FLOAT64, &number));
}

void read_clamp(struct reading *r)
{
    read_floats(r);
    require_inputs(r, 1, 1);
    take(r, 0);
    take_scalar(r, data_float(r, "min"));
    take_scalar(r, data_float(r, "max"));
}

static struct port *add_bound(struct writing *w, const char *type, struct port *x, const char *name)
{
    const graft_value *bound = graft_node_operand(w->node, name);
    if (!graft_node_has(w->node, name))
        return x;
    return add_binary(w, type, x, bound ? port_of(w, bound) : attribute_port(w, name));
}

static double known_bound(const graft_node *node, const char *name)
{
    return graft_node_has(node, name) && graft_node_knows(node, name) ? graft_node_float(node, name) : NAN;
}

void write_clip(struct writing *w)
{
    double low = known_bound(w->node, "min"), high = known_bound(w->node, "max");
    refuse_unless(w, low != INFINITY && high != -INFINITY, "a bound lies beyond every number");
    if (graft_dtype_is_float(graft_value_dtype(input(w, 0))) && isfinite(low) && isfinite(high) && low <= high) {
        struct layer *layer = ADD_MAPPED_LAYER(w, input_port(w, 0));
        put_float(layer, "min", low);
        put_float(layer, "max", high);
        return;
    }
    add_bound(w, "Minimum", add_bound(w, "Maximum", input_port(w, 0), "min"), "max");
    if (!w->last)
        write_identity(w);
}

/* IR lines a vector of slopes up with axis 1 where it can, and ONNX with the last axis. */
void read_prelu(struct reading *r)
{
    int rank = input_rank(r, 0);
    int64_t slopes = input_extent(r, 1, 0);
    if (input_rank(r, 1) > 1 || graft_tensor_count(input_constant(r, 1)) == 1 || rank == 1 || rank == 2)
        return;
    if (!require_inputs(r, 2, 2) || !require(r, rank > 2 && slopes > 0 && slopes == input_extent(r, 0, 1)))
        return;
    struct list shape = {.count = rank - 1};
    for (int i = 0; i < shape.count; i++)
        shape.items[i] = i ? 1 : slopes;
    take(r, 0);
    take_reshaped(r, 1, &shape);
}

void write_prelu(struct writing *w)
{
    const graft_value *slope = input(w, 1);
    refuse_unless(w, graft_value_rank(slope) >= 0, "the rank of its slope is not known");
    graft_dim count = graft_value_count(slope);
    int rank = graft_value_rank(input(w, 0));
    if (graft_value_rank(slope) != 1 || graft_dim_is(count, 1) || rank == 1) {
        add_mapped_layer_as_is(w);
    } else if (refuse_unless(w, rank >= 2, "the rank of its data is not known")) {
        int64_t shape[] = {1, graft_dim_is_static(count) ? count.size : -1};
        struct port *x = input_port(w, 0);
        ADD_MAPPED_LAYER(w, x, reshaped_port(w, slope, (graft_ints){shape, 2}));
    }
}

void write_leaky_relu(struct writing *w)
{
    struct port *x = input_port(w, 0);
    ADD_LAYER(w, "PReLU", 1, x, attribute_port(w, "alpha"));
}

static void read_two_parameters(struct reading *r, const char *first, const char *second)
{
    require_inputs(r, 3, 3);
    take(r, 0);
    give_float(r, first, input_float(r, 1));
    give_float(r, second, input_float(r, 2));
}

static void write_two_parameters(struct writing *w, const char *first, const char *second)
{
    struct port *x = input_port(w, 0), *a = attribute_port(w, first), *b = attribute_port(w, second);
    ADD_MAPPED_LAYER(w, x, a, b);
}

void read_alpha_gamma(struct reading *r)
{
    read_two_parameters(r, "alpha", "gamma");
}

void write_selu(struct writing *w)
{
    write_two_parameters(w, "alpha", "gamma");
}

void read_alpha_beta(struct reading *r)
{
    read_two_parameters(r, "alpha", "beta");
}

void read_hsigmoid(struct reading *r)
{
    give_float(r, "alpha", 1.0F / 6);
    give_float(r, "beta", 0.5);
}

void write_hard_sigmoid(struct writing *w)
{
    if ((float)graft_node_float(w->node, "alpha") == 1.0F / 6 && graft_node_float(w->node, "beta") == 0.5)
        ADD_LAYER(w, "HSigmoid", 5, input_port(w, 0));
    else
        write_two_parameters(w, "alpha", "beta");
}

void write_softmax(struct writing *w)
{
    int64_t axis = graft_node_int(w->node, "axis");
    refuse_unless(w, graft_node_version(w->node) >= 13 || axis == -1 || axis == graft_value_rank(input(w, 0)) - 1,
                  "it spans several axes");
    /* An old file gets SoftMax-1, which counts its axis from the front. */
    int rank = graft_value_rank(input(w, 0));
    bool is_old = w->out->source && w->out->source->newest_opset < w->mapping->since;
    if (is_old && strcmp(w->mapping->op, "Softmax") == 0 && (axis >= 0 || rank > 0))
        put_int(ADD_LAYER(w, "SoftMax", 1, input_port(w, 0)), "axis", axis < 0 ? axis + rank : axis);
    else
        add_mapped_layer_as_is(w);
}

/* Reductions. With no axes, IR reduces nothing. */

void read_reduce(struct reading *r)
{
    require_inputs(r, 2, 2);
    take(r, 0);
    take_as_list(r, 1);
    if (graft_tensor_count(input_constant(r, 1)) == 0)
        give_int(r, "noop_with_empty_axes", 1);
}

void read_float_reduce(struct reading *r)
{
    read_floats(r);
    read_reduce(r);
}

void write_reduce(struct writing *w)
{
    bool is_noop = graft_node_int(w->node, "noop_with_empty_axes") != 0;
    const graft_value *computed = graft_node_operand(w->node, "axes");
    struct port *x = input_port(w, 0);
    refuse_unless(w, x->dtype != GRAFT_BOOL, "IR reduces only numbers");
    bool drops_several = !graft_node_int(w->node, "keepdims") && graft_value_count(computed).size > 1;
    refuse_unless(w, !drops_several || graft_node_knows(w->node, "axes"),
                  "OpenVINO needs to know the rank of its result");
    bool has_axes = !graft_dim_is(graft_value_count(computed), 0);
    if (computed && (is_noop || graft_dim_at_most(graft_dim_of(1), graft_value_count(computed))))
        ADD_MAPPED_LAYER(w, x, port_of(w, computed));
    else if (is_noop || (has_axes && known_ints(w, "axes").count))
        ADD_MAPPED_LAYER(w, x, list_operand(w, "axes"));
    else
        ADD_MAPPED_LAYER(w, x, axes_port(w, 0));
}

void write_global_pool(struct writing *w)
{
    const char *type = strcmp(w->mapping->op, "GlobalMaxPool") == 0 ? "ReduceMax" : "ReduceMean";
    struct port *x = input_port(w, 0);
    put_flag(ADD_LAYER(w, type, 1, x, axes_port(w, 2)), "keep_dims", true);
}

void write_cumulative_sum(struct writing *w)
{
    struct port *x = input_port(w, 0);
    ADD_MAPPED_LAYER(w, x, scalar_input_port(w, 1));
}

/* ONNX gives real numbers a last axis of 1, which IR's layers for them lack. */
void write_fourier(struct writing *w)
{
    int rank = graft_value_rank(input(w, 0));
    bool is_inverse = graft_node_int(w->node, "inverse"), is_half = graft_node_int(w->node, "onesided");
    bool is_real = is_half && !is_inverse;
    graft_ints given = known_ints(w, "axis");
    refuse_unless(w, graft_dim_is(graft_value_dim(input(w, 0), -1), is_real ? 1 : 2),
                  "IR needs other data for this mode");
    if (w->refusal)
        return;
    int64_t axis = given.items[0] < 0 ? given.items[0] + rank : given.items[0];
    struct port *inputs[3] = {input_port(w, 0), list_port(w, (graft_ints){&axis, 1})};
    struct port *last = is_half ? list_port(w, (graft_ints){&(int64_t){rank - 1}, 1}) : NULL;
    graft_dtype dtype = inputs[0]->dtype;
    int count = 2;
    if (input(w, 1))
        inputs[count++] = reshaped_port(w, input(w, 1), (graft_ints){&(int64_t){1}, 1});
    if (is_real) {
        inputs[0] = ADD_INNER(w, dtype, rank - 1, "Squeeze", 1, inputs[0], last)->outputs;
        add_layer(w, "RDFT", 9, inputs, count);
    } else if (is_half) {
        ADD_LAYER(w, "Unsqueeze", 1, add_inner(w, dtype, rank - 1, "IRDFT", 9, inputs, count)->outputs, last);
    } else {
        add_layer(w, is_inverse ? "IDFT" : "DFT", 7, inputs, count);
    }
}

/* Products */

void read_gemm(struct reading *r)
{
    read_floats(r);
    require(r, input_rank(r, 0) == 2 && input_rank(r, 1) == 2);
}

void read_einsum(struct reading *r)
{
    if (require(r, data_text(r, "equation") != NULL))
        give_string(r, "equation", data_text(r, "equation"));
}

void read_matrices(struct reading *r)
{
    require(r, input_rank(r, 0) >= 2 && input_rank(r, 1) >= 2);
}

void write_gemm(struct writing *w)
{
    refuse_unless(w,
                  graft_node_float(w->node, "alpha") == 1 && (!input(w, 2) || graft_node_float(w->node, "beta") == 1),
                  "IR has no alpha or beta");
    struct port *a = input_port(w, 0), *product = ADD_MAPPED_LAYER(w, a, input_port(w, 1))->outputs;
    if (input(w, 2))
        add_binary(w, "Add", product, input_port(w, 2));
}

/* IR allows no spaces. */
void write_einsum(struct writing *w)
{
    g_autoptr(GString) equation = g_string_new(graft_node_string(w->node, "equation"));
    g_string_replace(equation, " ", "", 0);
    put_text(add_mapped_layer_as_is(w), "equation", equation->str);
}

void write_sequence(struct writing *w)
{
    set_output_count(w, add_mapped_layer_as_is(w), graft_node_output_count(w->node));
}

/* Normalizations */

static void refuse_mixed_types(struct writing *w)
{
    for (int i = 1; i < graft_node_input_count(w->node); i++)
        refuse_unless(w, !input(w, i) || graft_value_dtype(input(w, i)) == graft_value_dtype(input(w, 0)),
                      "IR needs operands of one type");
}

void write_batch_norm(struct writing *w)
{
    refuse_mixed_types(w);
    refuse_unless(w, !graft_node_int(w->node, "training_mode") && graft_node_output_count(w->node) == 1,
                  "it is training");
    refuse_unless(w, graft_value_rank(input(w, 1)) == 1, "its parameters are not one for each channel");
    add_mapped_layer_as_is(w);
}

void read_mvn(struct reading *r)
{
    require_inputs(r, 2, 2);
    take(r, 0);
    take_as_list(r, 1);
}

void read_mvn_2(struct reading *r)
{
    struct list axes = axes_from(data_flag(r, "across_channels", false) ? 1 : 2, input_rank(r, 0));
    struct list listed = data_list(r, "reduction_axes");
    require(r, axes.count > 0 && (listed.count == 0 || (listed.count == axes.count &&
                                                        memcmp(listed.items, axes.items, sizeof axes.items) == 0)));
    require_inputs(r, 1, 1);
    take(r, 0);
    take_list(r, &axes);
}

static struct port *add_mvn(struct writing *w, int64_t first_axis)
{
    refuse_mixed_types(w);
    struct port *x = input_port(w, 0);
    struct layer *layer = ADD_LAYER(w, "MVN", 6, x, axes_port(w, first_axis));
    put_float(layer, "eps", graft_node_float(w->node, "epsilon"));
    put_flag(layer, "normalize_variance", true);
    put_text(layer, "eps_mode", "INSIDE_SQRT");
    return layer->outputs;
}

void write_instance_norm(struct writing *w)
{
    struct port *y = add_mvn(w, 2);
    y = add_binary(w, "Multiply", y, channel_port(w, input(w, 1)));
    add_binary(w, "Add", y, channel_port(w, input(w, 2)));
}

void write_layer_norm(struct writing *w)
{
    struct port *y = add_mvn(w, graft_node_int(w->node, "axis"));
    if (!graft_tensor_all(graft_value_constant(input(w, 1)), is_one, NULL))
        y = add_binary(w, "Multiply", y, input_port(w, 1));
    if (input(w, 2))
        add_binary(w, "Add", y, input_port(w, 2));
}

/* The two place a window of even size differently. */
void read_lrn(struct reading *r)
{
    require(r, input_int(r, 1) == 1 && data_int(r, "size") % 2 == 1);
    require_inputs(r, 2, 2);
    take(r, 0);
}

void write_lrn(struct writing *w)
{
    refuse_unless(w, graft_node_int(w->node, "size") % 2 == 1, "its size is even");
    struct port *x = input_port(w, 0);
    ADD_MAPPED_LAYER(w, x, list_port(w, (graft_ints){&(int64_t){1}, 1}));
}
