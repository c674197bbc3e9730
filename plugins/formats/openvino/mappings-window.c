/* Mappings of ops that slide a window: convolution, pooling and resizing. */
#include "mappings.h"

#include <math.h>

static bool is_all(graft_ints list, int64_t item)
{
    for (int64_t i = 0; i < list.count; i++)
        if (list.items[i] != item)
            return false;
    return true;
}

static void read_list(struct reading *r, const char *name, const char *as)
{
    struct list list = data_list(r, name);
    if (list.count)
        give_list(r, as, &list);
}

/* ONNX Runtime pads to SAME as IR does only without a dilation, and with a stride within the kernel. Otherwise the pads
 * are spelled out. They follow from the image only where the windows are both wide and strided. */
static void read_same_padding(struct reading *r, const struct list *kernel, bool is_upper)
{
    struct list strides = data_list(r, "strides"), dilations = data_list(r, "dilations");
    if (!require(r, strides.count == kernel->count && kernel->count <= GRAFT_MAX_RANK))
        return;
    bool is_alike = is_all(ints_of(&dilations), 1);
    for (int i = 0; i < kernel->count; i++)
        is_alike &= strides.items[i] <= kernel->items[i];
    if (is_alike) {
        give_string(r, "auto_pad", is_upper ? "SAME_UPPER" : "SAME_LOWER");
        return;
    }
    struct list pads = {.count = 2 * kernel->count};
    for (int i = 0; i < kernel->count; i++) {
        int64_t stride = strides.items[i], dilation = i < dilations.count ? dilations.items[i] : 1;
        if (!require(r,
                     MIN(MIN(stride, dilation), kernel->items[i]) >= 1 && MAX(dilation, kernel->items[i]) <= INT32_MAX))
            return;
        int64_t span = (kernel->items[i] - 1) * dilation + 1;
        int64_t image = stride == 1 || span == 1 ? 1 : input_extent(r, 0, i + 2);
        if (!require(r, image > 0))
            return;
        int64_t total = MAX(span - ((image - 1) % stride + 1), 0);
        pads.items[i] = is_upper ? total / 2 : total - total / 2;
        pads.items[kernel->count + i] = total - pads.items[i];
    }
    give_list(r, "pads", &pads);
}

/* A pooling layer lists its kernel, and a convolution has it as the last axes of its weights. */
static struct list read_kernel(struct reading *r)
{
    if (r->layer->input_count == 1)
        return data_list(r, "kernel");
    struct list kernel = {.count = data_list(r, "strides").count};
    for (int i = 0; i < kernel.count; i++)
        kernel.items[i] = input_extent(r, 1, i - kernel.count);
    return kernel;
}

/* Returns whether the pads are explicit. */
static bool read_window(struct reading *r)
{
    read_list(r, "strides", "strides");
    read_list(r, "dilations", "dilations");
    struct list pads = data_list(r, "pads_begin"), after = data_list(r, "pads_end");
    if (data_is(r, "auto_pad", "same_upper") || data_is(r, "auto_pad", "same_lower")) {
        struct list kernel = read_kernel(r);
        read_same_padding(r, &kernel, data_is(r, "auto_pad", "same_upper"));
        return false;
    }
    if (data_is(r, "auto_pad", "valid"))
        return true;
    require(r, !data_text(r, "auto_pad") || data_is(r, "auto_pad", "explicit") || data_is(r, "auto_pad", "notset"));
    if (!require(r, pads.count == after.count && pads.count <= GRAFT_MAX_RANK))
        return true;
    for (int i = 0; i < after.count; i++)
        pads.items[pads.count++] = after.items[i];
    for (int i = 0; i < pads.count; i++)
        require(r, pads.items[i] >= 0);
    if (pads.count)
        give_list(r, "pads", &pads);
    return true;
}

/* Writes `count` items of the node's list from `first` on, or `fallback` for each if the node has none. */
static void put_part(struct layer *layer, const char *name, graft_ints list, int first, int count, int64_t fallback)
{
    struct list part = {.count = count};
    for (int i = 0; i < count; i++)
        part.items[i] = first + i < list.count ? list.items[first + i] : fallback;
    put_ints(layer, name, ints_of(&part));
}

bool pads_to_same(const graft_node *node)
{
    return g_str_has_prefix(graft_node_string(node, "auto_pad"), "SAME");
}

static void put_window(struct writing *w, struct layer *layer, int rank, graft_ints pads, bool has_dilations)
{
    put_part(layer, "strides", graft_node_ints(w->node, "strides"), 0, rank, 1);
    if (has_dilations)
        put_part(layer, "dilations", graft_node_ints(w->node, "dilations"), 0, rank, 1);
    put_part(layer, "pads_begin", pads, 0, rank, 0);
    put_part(layer, "pads_end", pads, rank, rank, 0);
}

static void write_window(struct writing *w, struct layer *layer, int rank, bool has_dilations)
{
    const char *mode = graft_node_string(w->node, "auto_pad");
    put_window(w, layer, rank, strcmp(mode, "NOTSET") == 0 ? graft_node_ints(w->node, "pads") : (graft_ints){0},
               has_dilations);
    g_autofree char *lower = g_ascii_strdown(mode, -1);
    put_text(layer, "auto_pad", pads_to_same(w->node) ? lower : "explicit");
}

/* Convolution */

/* A third input would give the shape of a transposed convolution's result. */
void read_two_inputs(struct reading *r)
{
    require_inputs(r, 2, 2);
}

void read_convolution(struct reading *r)
{
    read_two_inputs(r);
    bool is_explicit = read_window(r);
    if (g_str_has_suffix(r->layer->type, "BackpropData")) {
        require(r, is_explicit);
        read_list(r, "output_padding", "output_padding");
    }
}

/* ONNX has the groups and the channels within them on one axis. */
void read_grouped_convolution(struct reading *r)
{
    graft_ints grouped = graft_tensor_shape(input_constant(r, 1));
    if (!require(r, grouped.count >= 4))
        return;
    struct list shape = {.count = (int)grouped.count - 1};
    for (int i = 0; i < shape.count; i++)
        shape.items[i] = grouped.items[i + 1] * (i == 0 ? grouped.items[0] : 1);
    read_convolution(r);
    give_int(r, "group", grouped.items[0]);
    take(r, 0);
    take_reshaped(r, 1, &shape);
}

static struct port *grouped_weights(struct writing *w, const graft_value *weights, int64_t groups)
{
    struct list shape = {.items = {groups}, .count = graft_value_rank(weights) + 1};
    for (int i = 1; i < shape.count; i++) {
        graft_dim extent = graft_value_dim(weights, i - 1);
        refuse_unless(w, graft_dim_is_static(extent), "the shape of its weights is not known");
        shape.items[i] = extent.size / (i == 1 ? groups : 1);
    }
    return reshaped_port(w, weights, ints_of(&shape));
}

/* What a transposed convolution must crop on an axis to give the extent that it asks for; negative if that is more than
 * it has. */
static int64_t implied_crop(struct writing *w, int axis, int rank)
{
    const graft_node *node = w->node;
    graft_dim kernel = graft_value_dim(graft_node_input(node, 1), axis + 2);
    graft_dim image = graft_value_dim(graft_node_input(node, 0), axis + 2);
    graft_ints wanted = graft_node_ints(node, "output_shape");
    if (!refuse_unless(
            w, graft_dim_is_static(kernel) && (!wanted.count || (wanted.count >= rank && graft_dim_is_static(image))),
            "its pads depend on an extent that is not known"))
        return 0;
    int64_t stride = item_or(node, "strides", axis, 1);
    int64_t reach =
        (kernel.size - 1) * item_or(node, "dilations", axis, 1) + 1 + item_or(node, "output_padding", axis, 0);
    if (!wanted.count)
        return MAX(reach - stride, 0);
    return stride * (image.size - 1) + reach - wanted.items[wanted.count - rank + axis];
}

static void write_transposed_window(struct writing *w, struct layer *layer, int rank)
{
    struct list pads = {.count = 2 * rank}, extra = {.count = rank};
    for (int i = 0; i < rank; i++)
        extra.items[i] = item_or(w->node, "output_padding", i, 0);
    if (pads_to_same(w->node) || graft_node_has(w->node, "output_shape")) {
        bool is_upper = strcmp(graft_node_string(w->node, "auto_pad"), "SAME_UPPER") == 0;
        for (int i = 0; i < rank; i++) {
            int64_t crop = implied_crop(w, i, rank), total = MAX(crop, 0);
            pads.items[i] = is_upper ? total / 2 : total - total / 2;
            pads.items[rank + i] = total - pads.items[i];
            extra.items[i] += total - crop;
        }
        put_window(w, layer, rank, ints_of(&pads), true);
        put_text(layer, "auto_pad", "explicit");
    } else {
        write_window(w, layer, rank, true);
    }
    put_ints(layer, "output_padding", ints_of(&extra));
}

void write_convolution(struct writing *w)
{
    const graft_value *weights = graft_node_input(w->node, 1), *bias = graft_node_input(w->node, 2);
    bool is_transposed = strcmp(w->mapping->op, "ConvTranspose") == 0;
    int rank = graft_value_rank(weights) - 2;
    int64_t groups = graft_node_int(w->node, "group");
    if (!refuse_unless(w, rank >= 1 && rank <= 3, "IR convolves one to three axes"))
        return;
    struct port *x = input_port(w, 0);
    struct layer *layer =
        ADD_MAPPED_LAYER(w, x, groups > 1 ? grouped_weights(w, weights, groups) : port_of(w, weights));
    if (groups > 1)
        layer->type = is_transposed ? "GroupConvolutionBackpropData" : "GroupConvolution";
    if (is_transposed)
        write_transposed_window(w, layer, rank);
    else
        write_window(w, layer, rank, true);
    if (bias)
        add_binary(w, "Add", layer->outputs, channel_port(w, bias));
}

void write_deformable(struct writing *w)
{
    const graft_value *bias = graft_node_input(w->node, 3);
    refuse_unless(w, graft_value_rank(graft_node_input(w->node, 0)) == 4, "IR deforms only images");
    struct port *inputs[4] = {input_port(w, 0)};
    int count = 1;
    inputs[count++] = input_port(w, 2);
    inputs[count++] = input_port(w, 1);
    if (graft_node_input(w->node, 4))
        inputs[count++] = input_port(w, 4);
    struct layer *layer = add_mapped_layer(w, inputs, count);
    put_window(w, layer, 2, graft_node_ints(w->node, "pads"), true);
    put_text(layer, "auto_pad", "explicit");
    if (bias)
        add_binary(w, "Add", layer->outputs, channel_port(w, bias));
}

void write_columns(struct writing *w)
{
    refuse_unless(w, graft_dim_is(graft_value_count(graft_node_input(w->node, 1)), 2), "IR folds only images");
    put_window(w, add_mapped_layer_as_is(w), 2, graft_node_ints(w->node, "pads"), true);
}

/* Pooling */

/* `ceil` keeps a last window that starts in the padding, which `ceil_torch` and ONNX drop. */
static bool has_no_empty_window(struct reading *r)
{
    struct list kernel = data_list(r, "kernel"), strides = data_list(r, "strides"), after = data_list(r, "pads_end");
    for (int i = 0; i < kernel.count; i++)
        if (after.items[i] < 0 || strides.items[i] < 1 || kernel.items[i] < after.items[i] ||
            kernel.items[i] - after.items[i] < strides.items[i])
            return false;
    return true;
}

/* Returns whether the extents are rounded up. */
static bool read_pool(struct reading *r)
{
    require_inputs(r, 1, 1);
    read_list(r, "kernel", "kernel_shape");
    bool is_explicit = read_window(r);
    if (!data_text(r, "rounding_type") || data_is(r, "rounding_type", "floor"))
        return false;
    require(r, is_explicit && !data_is(r, "auto_pad", "valid"));
    require(r, data_is(r, "rounding_type", "ceil_torch") ||
                   (data_is(r, "rounding_type", "ceil") && has_no_empty_window(r)));
    give_int(r, "ceil_mode", 1);
    return true;
}

/* The indices count differently, so the mapping is for layers where nothing reads them. */
void read_max_pool(struct reading *r)
{
    read_pool(r);
    data_text(r, "index_element_type");
    data_text(r, "axis");
    for (int i = 1; i < r->layer->output_count; i++)
        require(r, !r->layer->outputs[i].is_read);
    r->output_count = 1;
}

/* They also differ on how much padding a window counts that hangs over the end. */
void read_average_pool(struct reading *r)
{
    bool excludes = data_flag(r, "exclude-pad", true);
    require(r, data_text(r, "exclude-pad") != NULL);
    require(r, !read_pool(r) || excludes);
    give_int(r, "count_include_pad", !excludes);
}

static struct layer *add_pool(struct writing *w, bool has_dilations)
{
    graft_ints kernel = graft_node_ints(w->node, "kernel_shape");
    bool rounds_up = graft_node_int(w->node, "ceil_mode") != 0;
    struct layer *layer = ADD_MAPPED_LAYER(w, input_port(w, 0));
    refuse_unless(w, !rounds_up || strcmp(graft_node_string(w->node, "auto_pad"), "NOTSET") == 0,
                  "it rounds up its padding");
    if (refuse_unless(w, kernel.count <= 3, "IR pools one to three axes"))
        write_window(w, layer, (int)kernel.count, has_dilations);
    put_ints(layer, "kernel", kernel);
    put_text(layer, "rounding_type", rounds_up ? "ceil_torch" : "floor");
    if (rounds_up || has_dilations)
        layer->opset = 14;
    return layer;
}

void write_max_pool(struct writing *w)
{
    bool is_plain = is_all(graft_node_ints(w->node, "dilations"), 1) && !graft_node_int(w->node, "ceil_mode");
    if (graft_value_use_count(graft_node_output(w->node, 1)) > 0) {
        refuse_unless(w, !graft_node_int(w->node, "storage_order"), "IR counts its indices by rows");
        refuse_unless(w, !pads_to_same(w->node), "OpenVINO misplaces SAME padding where it gives indices");
        is_plain = false;
    }
    struct layer *layer = add_pool(w, !is_plain);
    if (is_plain)
        return;
    put_text(layer, "index_element_type", "i64");
    put_int(layer, "axis", 0);
    set_output_count(w, layer, 2);
    set_port_type(w, &layer->outputs[1], GRAFT_INT64, layer->outputs->rank, layer->outputs->dims);
}

void write_average_pool(struct writing *w)
{
    bool includes = graft_node_int(w->node, "count_include_pad") != 0;
    if (!pads_to_same(w->node) && is_all(graft_node_ints(w->node, "pads"), 0))
        includes = false;
    bool is_dilated = !is_all(graft_node_ints(w->node, "dilations"), 1);
    refuse_unless(w, !includes || !graft_node_int(w->node, "ceil_mode"), "it rounds up and counts its padding");
    struct layer *layer = add_pool(w, is_dilated);
    put_flag(layer, "exclude-pad", !includes);
    if (is_dilated)
        layer->opset = 16;
}

/* Resizing */

static bool is_whole(double number, void *data G_GNUC_UNUSED)
{
    return number == floor(number);
}

/* Where a scale does not give a whole extent, the two round it and place their samples differently. */
static bool has_whole_numbers(const graft_tensor *scales)
{
    return scales && graft_tensor_all(scales, is_whole, NULL);
}

void read_interpolate(struct reading *r)
{
    struct list before = data_list(r, "pads_begin"), after = data_list(r, "pads_end");
    require(r, is_all(ints_of(&before), 0) && is_all(ints_of(&after), 0));
    if (data_text(r, "cube_coeff") && data_is(r, "mode", "cubic"))
        give_float(r, "cubic_coeff_a", data_float(r, "cube_coeff"));
    require(r, !data_is(r, "coordinate_transformation_mode", "tf_half_pixel_for_nn")); /* gone since opset 13 */
    require_inputs(r, 2, 3);
    read_floats(r);
    take(r, 0);
    take_nothing(r);
    if (data_is(r, "shape_calculation_mode", "sizes")) {
        take_nothing(r);
        take_as_list(r, 1);
    } else {
        const graft_tensor *scales = input_constant(r, 1);
        require(r, data_is(r, "shape_calculation_mode", "scales") && has_whole_numbers(scales));
        take(r, 1);
    }
    if (r->layer->input_count == 3) {
        struct list axes = input_list(r, 2);
        give_list(r, "axes", &axes);
    }
}

/* A scale just above 1 may leave an extent as it is, and IR then copies the axis. */
static bool is_plain_scale(double scale, void *data G_GNUC_UNUSED)
{
    return fmod(scale, 1.0 / 64) == 0 && (scale <= 1 || scale >= 1.5);
}

/* IR adds 1e-6 to a scale before it rounds the extent down. That changes nothing for a scale of few bits, except on an
 * axis as long as only signals have. */
static bool scales_alike(const graft_value *x, const graft_value *scales)
{
    enum { LONGEST = 15000 };
    bool is_short = graft_value_rank(x) > 3 || graft_dim_at_most(graft_value_dim(x, -1), graft_dim_of(LONGEST));
    return is_short && graft_tensor_all(graft_value_known(scales), is_plain_scale, NULL);
}

/* OpenVINO's CPU resizes only the axes after the channels. */
static bool keeps_channels(const graft_value *x, const graft_value *y)
{
    return graft_dim_equal(graft_value_dim(x, 0), graft_value_dim(y, 0)) &&
           graft_dim_equal(graft_value_dim(x, 1), graft_value_dim(y, 1));
}

static void check_resize(struct writing *w, const graft_value *scales)
{
    const graft_node *node = w->node;
    const graft_value *x = graft_node_input(node, 0);
    const char *mode = graft_node_string(node, "mode");
    int rank = graft_value_rank(x);
    refuse_unless(w, !scales || scales_alike(x, scales), "IR rounds its extents otherwise");
    refuse_unless(w, !graft_node_int(node, "antialias"), "it filters");
    refuse_unless(w, !graft_node_int(node, "exclude_outside"), "it leaves out samples");
    refuse_unless(w, strcmp(graft_node_string(node, "keep_aspect_ratio_policy"), "stretch") == 0, "it keeps the ratio");
    refuse_unless(w, strcmp(mode, "nearest") == 0 || graft_dtype_is_float(graft_value_dtype(x)),
                  "IR rounds integers otherwise");
    if (w->out->source)
        return;
    refuse_unless(w, strcmp(mode, "cubic") == 0 ? rank == 4 : rank >= 3 && rank <= 5,
                  "OpenVINO cannot resize data of this rank");
    refuse_unless(w, keeps_channels(x, graft_node_output(node, 0)), "it may resize the batch or the channels");
}

void write_resize(struct writing *w)
{
    if (!refuse_unless(w, graft_node_version(w->node) >= 11, "its opset is older than 11"))
        return;
    const graft_value *sizes = graft_node_operand(w->node, "sizes"), *scales = graft_node_operand(w->node, "scales");
    bool has_sizes = sizes && !graft_dim_is(graft_value_count(sizes), 0);
    check_resize(w, has_sizes ? NULL : scales);
    struct port *x = input_port(w, 0), *target = port_of(w, has_sizes ? sizes : scales);
    graft_ints listed = graft_node_ints(w->node, "axes");
    struct list axes = {.count = (int)MIN(listed.count, GRAFT_MAX_RANK)};
    for (int i = 0; i < axes.count; i++)
        axes.items[i] = listed.items[i] < 0 ? listed.items[i] + x->rank : listed.items[i];
    struct layer *layer =
        axes.count ? ADD_MAPPED_LAYER(w, x, target, list_port(w, ints_of(&axes))) : ADD_MAPPED_LAYER(w, x, target);
    put_text(layer, "shape_calculation_mode", has_sizes ? "sizes" : "scales");
    put_int(layer, "pads_begin", 0);
    put_int(layer, "pads_end", 0);
    put_float(layer, "cube_coeff", graft_node_float(w->node, "cubic_coeff_a"));
}
