#include "layer-writing.h"

static void free_string(GString *string)
{
    if (string)
        g_string_free(string, true);
}

static void clear_layer(void *data)
{
    struct layer *layer = data;
    free_string(layer->data);
    graft_tensor_release(layer->tensor);
    for (int i = 0; i < layer->output_count; i++)
        free_string(layer->outputs[i].names);
}

static void clear_net(void *data)
{
    struct net *net = data;
    g_ptr_array_unref(net->layers);
    g_hash_table_unref(net->ports);
    g_clear_pointer(&net->captures, g_ptr_array_unref);
    free_string(net->port_map);
    free_string(net->back_edges);
}

void output_init(struct output *out, const graft_model *model, bool is_trial)
{
    *out = (struct output){ir_source(model), is_trial, g_ptr_array_new_with_free_func(g_free),
                           g_ptr_array_new_with_free_func(clear_layer), g_ptr_array_new_with_free_func(clear_net)};
}

void output_clear(struct output *out)
{
    g_ptr_array_unref(out->nets);
    g_ptr_array_unref(out->layers);
    g_ptr_array_unref(out->blocks);
}

void *output_alloc(struct output *out, size_t size)
{
    void *block = g_malloc0(MAX(size, 1));
    g_ptr_array_add(out->blocks, block);
    return block;
}

struct net *output_add_net(struct output *out, const struct ir_graph *as_read)
{
    struct net *net = output_alloc(out, sizeof *net);
    *net = (struct net){.as_read = as_read, .layers = g_ptr_array_new(), .ports = g_hash_table_new(NULL, NULL)};
    g_ptr_array_add(out->nets, net);
    return net;
}

bool refuse_unless(struct writing *w, bool condition, const char *refusal)
{
    if (!condition && !w->refusal)
        w->refusal = refusal;
    return condition;
}

void set_port_type(struct writing *w, struct port *port, graft_dtype dtype, int rank, const int64_t *dims)
{
    int64_t *copy = output_alloc(w->out, (size_t)MAX(rank, 0) * sizeof *copy);
    for (int i = 0; i < rank; i++)
        copy[i] = dims ? dims[i] : -1;
    port->dtype = dtype;
    port->rank = rank;
    port->dims = copy;
}

/* No rewrite relies on what the file listed, but viewers show it. -1 if an edit may have outdated it. */
static int64_t listed_extent(const struct writing *w, const graft_value *value, int axis)
{
    const struct ir_port *origin = w->out->source ? graft_value_origin(value) : NULL;
    if (!origin || graft_model_has_new_interface(graft_graph_model(graft_value_graph(value))))
        return -1;
    return origin->rank == graft_value_rank(value) ? origin->dims[axis] : -1;
}

void set_port_type_of(struct writing *w, struct port *port, const graft_value *value)
{
    int64_t dims[GRAFT_MAX_RANK];
    for (int i = 0; i < graft_value_rank(value); i++)
        dims[i] = graft_dim_is_static(graft_value_dim(value, i)) ? graft_value_dim(value, i).size
                                                                 : listed_extent(w, value, i);
    graft_dtype dtype = graft_value_dtype(value);
    refuse_unless(w, !dtype || element_type_of(dtype), "IR lacks the element type");
    set_port_type(w, port, dtype, graft_value_rank(value), dims);
}

void set_output_count(struct writing *w, struct layer *layer, int count)
{
    layer->outputs = output_alloc(w->out, (size_t)count * sizeof *layer->outputs);
    layer->output_count = count;
    for (int i = 0; i < count; i++) {
        layer->outputs[i].layer = layer;
        if (!layer->as_read)
            set_port_type_of(w, &layer->outputs[i], graft_node_output(w->node, i));
    }
}

static struct layer *new_layer(struct writing *w, int input_count)
{
    struct layer *layer = output_alloc(w->out, sizeof *layer);
    layer->inputs = (struct port **)output_alloc(w->out, (size_t)input_count * sizeof(struct port *));
    layer->input_count = input_count;
    g_ptr_array_add(w->out->layers, layer);
    g_ptr_array_add(w->net->layers, layer);
    return layer;
}

static struct layer *add_helper(struct writing *w, const char *type, int opset, struct port *const *inputs, int count)
{
    struct layer *layer = new_layer(w, count);
    layer->type = type;
    layer->opset = opset;
    for (int i = 0; i < count; i++)
        layer->inputs[i] = inputs[i];
    set_output_count(w, layer, 1);
    return layer;
}

struct layer *add_layer(struct writing *w, const char *type, int opset, struct port *const *inputs, int count)
{
    w->last = add_helper(w, type, opset, inputs, count);
    return w->last;
}

struct port *add_binary(struct writing *w, const char *type, struct port *a, struct port *b)
{
    struct layer *layer = ADD_LAYER(w, type, 1, a, b);
    put_text(layer, "auto_broadcast", "numpy");
    return layer->outputs;
}

struct layer *add_inner(struct writing *w, graft_dtype dtype, int rank, const char *type, int opset,
                        struct port *const *inputs, int count)
{
    struct layer *layer = add_helper(w, type, opset, inputs, count);
    set_port_type(w, layer->outputs, dtype, rank, NULL);
    return layer;
}

struct port *add_inner_binary(struct writing *w, const char *type, struct port *a, struct port *b)
{
    struct layer *layer = ADD_INNER(w, a->dtype, MAX(a->rank, b->rank), type, 1, a, b);
    put_text(layer, "auto_broadcast", "numpy");
    return layer->outputs;
}

struct port *add_parameter_port(struct writing *w, graft_dtype dtype, int rank, const int64_t *dims)
{
    struct layer *layer = add_helper(w, "Parameter", 1, NULL, 0);
    set_port_type(w, layer->outputs, dtype, rank, dims);
    if (refuse_unless(w, element_type_of(dtype) != NULL, "the type of a value that a body reads is not known")) {
        put_shape(layer, NULL);
        put_text(layer, "element_type", element_type_of(dtype));
    }
    return layer->outputs;
}

struct layer *add_as_read(struct writing *w, const struct ir_layer *as_read)
{
    struct layer *layer = new_layer(w, as_read->input_count);
    layer->as_read = as_read;
    layer->name = as_read->name;
    set_output_count(w, layer, as_read->output_count);
    for (int i = 0; i < layer->output_count; i++) {
        const struct ir_port *port = &as_read->outputs[i];
        layer->outputs[i] = (struct port){
            .layer = layer, .as_read = port, .dtype = port->dtype, .rank = port->rank, .dims = port->dims};
    }
    return layer;
}

void put_text(struct layer *layer, const char *name, const char *text)
{
    if (!layer->data)
        layer->data = g_string_new("");
    xml_put_attribute(layer->data, name, text);
}

void put_flag(struct layer *layer, const char *name, bool flag)
{
    put_text(layer, name, flag ? "true" : "false");
}

void put_int(struct layer *layer, const char *name, int64_t number)
{
    put_ints(layer, name, (graft_ints){&number, 1});
}

void put_float(struct layer *layer, const char *name, double number)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    put_text(layer, name, g_ascii_dtostr(text, sizeof text, number));
}

void put_ints(struct layer *layer, const char *name, graft_ints items)
{
    g_autoptr(GString) text = g_string_new("");
    for (int64_t i = 0; i < items.count; i++)
        g_string_append_printf(text, "%s%" G_GINT64_FORMAT, i ? ", " : "", items.items[i]);
    put_text(layer, name, text->str);
}

void put_shape(struct layer *layer, const struct ir_layer *was)
{
    const struct port *port = layer->outputs;
    g_auto(GStrv) old = was && was->outputs->rank == port->rank ? split_shape(xml_attribute(was->data, "shape")) : NULL;
    g_autoptr(GString) shape = g_string_new(port->rank < 0 ? "..." : "");
    for (int i = 0; i < port->rank; i++) {
        g_string_append(shape, i ? "," : "");
        if (port->dims[i] >= 0)
            g_string_append_printf(shape, "%" G_GINT64_FORMAT, port->dims[i]);
        else
            g_string_append(shape, old && was->outputs->dims[i] < 0 ? old[i] : "?");
    }
    put_text(layer, "shape", shape->str);
}

struct port *port_as_read(struct writing *w, const struct ir_port *constant)
{
    struct port *port = g_hash_table_lookup(w->net->ports, constant);
    if (port)
        return port;
    const struct ir_layer *as_read = constant->layer;
    struct port *half = as_read->input_count ? port_as_read(w, as_read->inputs->source) : NULL;
    struct layer *layer = add_as_read(w, as_read);
    if (half)
        layer->inputs[0] = half;
    g_hash_table_insert(w->net->ports, (void *)constant, layer->outputs);
    return layer->outputs;
}

/* Takes the reference over. */
static struct port *add_const(struct writing *w, graft_tensor *tensor)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    graft_ints shape = graft_tensor_shape(tensor);
    struct layer *layer = add_helper(w, "Const", 1, NULL, 0);
    layer->tensor = tensor;
    set_port_type(w, layer->outputs, dtype, (int)shape.count, shape.items);
    if (refuse_unless(w, dtype != GRAFT_STRING && element_type_of(dtype), "IR cannot hold one of its constants")) {
        put_text(layer, "element_type", element_type_of(dtype));
        put_ints(layer, "shape", shape);
    }
    return layer->outputs;
}

struct port *tensor_port(struct writing *w, const graft_tensor *tensor)
{
    if (w->out->is_trial || !needs_compression(w->out->source, tensor) || !is_exactly_float16(tensor))
        return add_const(w, graft_tensor_retain(tensor));
    struct port *half = add_const(w, graft_tensor_view(tensor, GRAFT_FLOAT16, graft_tensor_shape(tensor)));
    struct layer *convert = add_helper(w, "Convert", 1, &half, 1);
    convert->is_decompression = true;
    put_text(convert, "destination_type", "f32");
    set_port_type(w, convert->outputs, GRAFT_FLOAT32, half->rank, half->dims);
    return convert->outputs;
}

struct port *scalar_port(struct writing *w, graft_dtype dtype, double number)
{
    return add_const(w, graft_tensor_new(dtype, (graft_ints){0}, GRAFT_FLOAT64, &number));
}

struct port *list_port(struct writing *w, graft_ints items)
{
    return add_const(w, graft_tensor_new(GRAFT_INT64, (graft_ints){&items.count, 1}, GRAFT_INT64, items.items));
}

struct port *integer_port(struct writing *w, const char *name)
{
    int64_t number = graft_node_int(w->node, name);
    return add_const(w, graft_tensor_new(GRAFT_INT64, (graft_ints){0}, GRAFT_INT64, &number));
}

struct port *shape_port(struct writing *w, struct port *data)
{
    struct layer *shape = ADD_INNER(w, GRAFT_INT64, 1, "ShapeOf", 3, data);
    put_text(shape, "output_type", "i64");
    return shape->outputs;
}

struct port *extents_port(struct writing *w, struct port *data, struct port *axes)
{
    struct port *shape = shape_port(w, data);
    struct layer *extents = ADD_INNER(w, GRAFT_INT64, 1, "Gather", 8, shape, axes, scalar_port(w, GRAFT_INT64, 0));
    put_int(extents, "batch_dims", 0);
    return extents->outputs;
}

static struct port *constant_port(struct writing *w, const graft_value *value)
{
    const struct ir_port *origin = w->out->source ? graft_value_origin(value) : NULL;
    if (origin && origin->is_stored && graft_value_is_original(value)) {
        struct port *port = port_as_read(w, origin);
        if (!port->names && strcmp(graft_value_name(value), origin->value_name) != 0) {
            port->names = g_string_new("");
            join_name(port->names, graft_value_name(value));
        }
        return port;
    }
    const graft_tensor *tensor = graft_value_constant(value);
    if (!tensor && !graft_value_is_input(value))
        tensor = graft_value_stored(value);
    if (!tensor)
        return NULL;
    struct port *port = tensor_port(w, tensor);
    if (!w->out->source)
        port->layer->name = graft_value_name(value);
    return port;
}

static struct port *capture(struct writing *w, const graft_value *value)
{
    struct port type = {0};
    set_port_type_of(w, &type, value);
    g_ptr_array_add(w->net->captures, (void *)value);
    return add_parameter_port(w, type.dtype, type.rank, type.dims);
}

struct port *port_of(struct writing *w, const graft_value *value)
{
    struct port *port = g_hash_table_lookup(w->net->ports, value);
    if (!port && value)
        port = constant_port(w, value);
    if (!port && value && w->net->captures)
        port = capture(w, value);
    if (!port) {
        refuse_unless(w, value && w->out->is_trial, "one of its inputs is missing, unreadable, or from another graph");
        port = output_alloc(w->out, sizeof *port);
        set_port_type_of(w, port, value);
    }
    if (value)
        g_hash_table_insert(w->net->ports, (void *)value, port);
    return port;
}

struct port *input_port(struct writing *w, int index)
{
    return port_of(w, graft_node_input(w->node, index));
}

struct port *scalar_input_port(struct writing *w, int index)
{
    const graft_value *value = graft_node_input(w->node, index);
    return graft_value_rank(value) == 0 ? port_of(w, value) : reshaped_port(w, value, (graft_ints){0});
}

graft_ints known_ints(struct writing *w, const char *name)
{
    bool is_known = refuse_unless(w, graft_node_knows(w->node, name), "a setting is computed at run time");
    return is_known ? graft_node_ints(w->node, name) : (graft_ints){0};
}

struct port *list_operand(struct writing *w, const char *name)
{
    const graft_value *value = graft_node_operand(w->node, name);
    return value ? port_of(w, value) : list_port(w, known_ints(w, name));
}

struct port *reshaped_port(struct writing *w, const graft_value *value, graft_ints shape)
{
    const graft_tensor *tensor = graft_value_constant(value);
    graft_tensor *view = graft_tensor_view(tensor, graft_tensor_dtype(tensor), shape);
    if (view) {
        struct port *port = tensor_port(w, view);
        graft_tensor_release(view);
        return port;
    }
    struct port *data = port_of(w, value);
    struct layer *layer = add_helper(w, "Reshape", 1, PORTS(data, list_port(w, shape)));
    put_flag(layer, "special_zero", false);
    set_port_type(w, layer->outputs, graft_value_dtype(value), (int)shape.count, shape.items);
    return layer->outputs;
}

struct port *channel_port(struct writing *w, const graft_value *vector)
{
    int rank = graft_value_rank(graft_node_output(w->node, 0));
    int64_t shape[GRAFT_MAX_RANK];
    refuse_unless(w, rank >= 2, "the rank of its result is not known");
    graft_dim channels = graft_value_count(vector);
    int64_t extent = graft_dim_is_static(channels) ? channels.size : -1;
    for (int i = 0; i < rank; i++)
        shape[i] = i == 1 ? extent : 1;
    return reshaped_port(w, vector, (graft_ints){shape, MAX(rank, 0)});
}
