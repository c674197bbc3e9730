/* Mappings of ops that move data or work on shapes. */
#include "mappings.h"

static struct port *one_item_port(struct writing *w, int64_t item)
{
    return list_port(w, (graft_ints){&item, 1});
}

/* A port can have several names, so a layer is needed only between two that the model's users must tell apart. */
void write_identity(struct writing *w)
{
    const graft_value *x = graft_node_input(w->node, 0), *y = graft_node_output(w->node, 0);
    const char *type = element_type_of(graft_value_dtype(x));
    struct port *port = port_of(w, x);
    if (!graft_node_is_kept(w->node) && (!port->is_boundary || (w->out->source && !graft_value_is_output(y))))
        w->alias = port;
    else if (refuse_unless(w, type != NULL, "its type is not known"))
        put_text(ADD_LAYER(w, "Convert", 1, port), "destination_type", type);
}

/* Only a kept node is written so: any other gives a constant, which gets its layer on first use. */
void write_constant(struct writing *w)
{
    const graft_tensor *tensor = graft_value_known(graft_node_output(w->node, 0));
    if (!tensor)
        tensor = graft_attr_tensor(graft_node_attr_at(w->node, 0), 0);
    if (refuse_unless(w, tensor != NULL, "it is kept, and its value is not given as a tensor"))
        w->last = tensor_port(w, tensor)->layer;
}

void write_dropout(struct writing *w)
{
    refuse_unless(w, graft_node_is_pure(w->node), "it is training");
    write_identity(w);
}

void write_shape(struct writing *w)
{
    const graft_value *x = graft_node_input(w->node, 0);
    int64_t start = graft_node_int(w->node, "start"), length = graft_value_rank(x);
    int64_t end = graft_node_has(w->node, "end") ? graft_node_int(w->node, "end") : INT64_MAX;
    if (start == 0 && end == INT64_MAX) {
        add_mapped_layer_as_is(w);
        return;
    }
    struct port *data = port_of(w, x), *shape = data->shape;
    if (!shape) {
        shape = add_mapped_layer_as_is(w)->outputs;
        data->shape = shape;
        set_port_type(w, shape, GRAFT_INT64, 1, &length);
    }
    struct port *from = one_item_port(w, start), *to = one_item_port(w, end);
    ADD_LAYER(w, "Slice", 8, shape, from, to, one_item_port(w, 1));
}

void read_shape_operand(struct reading *r)
{
    require_inputs(r, 2, 2);
    take(r, 0);
    take_as_list(r, 1);
}

void read_reshape(struct reading *r)
{
    require(r, input_rank(r, 1) == 1 && data_text(r, "special_zero"));
    read_shape_operand(r);
    if (data_flag(r, "special_zero", true))
        return;
    /* Passes understand the default best, and it is the same where no extent is 0. */
    struct reading trial = *r;
    struct list shape = input_list(&trial, 1);
    bool may_have_zero = trial.missed;
    for (int i = 0; i < shape.count; i++)
        may_have_zero |= shape.items[i] == 0;
    if (may_have_zero)
        give_int(r, "allowzero", 1);
}

void write_reshape(struct writing *w)
{
    put_flag(add_mapped_layer_as_is(w), "special_zero", !graft_node_int(w->node, "allowzero"));
}

void write_flatten(struct writing *w)
{
    const graft_value *y = graft_node_output(w->node, 0);
    graft_dim rows = graft_value_dim(y, 0), columns = graft_value_dim(y, 1);
    bool copies_rows = graft_node_int(w->node, "axis") == 1;
    int64_t shape[] = {graft_dim_is_static(rows) ? rows.size : -1, graft_dim_is_static(columns) ? columns.size : -1};
    refuse_unless(w, copies_rows || shape[0] > 0 || shape[1] > 0, "neither extent of its result is known");
    refuse_unless(w, shape[0] != 0 && shape[1] != 0, "its result is empty");
    refuse_unless(w, copies_rows || !w->out->source, "its extents would not follow a reshape of the model");
    if (copies_rows)
        shape[0] = 0;
    if (w->out->source)
        shape[1] = -1;
    struct port *x = input_port(w, 0);
    put_flag(ADD_LAYER(w, "Reshape", 1, x, list_port(w, (graft_ints){shape, 2})), "special_zero", true);
}

void read_transpose(struct reading *r)
{
    struct list order = input_list(r, 1);
    require_inputs(r, 2, 2);
    take(r, 0);
    if (order.count)
        give_list(r, "perm", &order);
}

void write_transpose(struct writing *w)
{
    struct port *x = input_port(w, 0);
    ADD_MAPPED_LAYER(w, x, list_port(w, graft_node_ints(w->node, "perm")));
}

/* IR skips an axis whose extent is not 1, where ONNX fails. */
void read_squeeze(struct reading *r)
{
    data_text(r, "allow_axis_skip");
    if (r->layer->input_count == 1)
        return;
    read_unsqueeze(r);
    struct list axes = input_list(r, 1);
    for (int i = 0; i < axes.count; i++)
        require(r, input_extent(r, 0, axes.items[i]) == 1);
}

void read_unsqueeze(struct reading *r)
{
    require(r, input_list(r, 1).count > 0);
    read_shape_operand(r);
}

/* OpenVINO knows the rank of the result only from constant axes, or if one is squeezed. */
void write_with_axes(struct writing *w)
{
    struct port *x = input_port(w, 0);
    bool drops_one =
        strcmp(w->mapping->op, "Squeeze") == 0 && graft_dim_is(graft_value_count(graft_node_input(w->node, 1)), 1);
    if (!graft_node_has(w->node, "axes"))
        ADD_MAPPED_LAYER(w, x);
    else if (drops_one || refuse_unless(w, known_ints(w, "axes").count > 0, "its axes are empty"))
        ADD_MAPPED_LAYER(w, x, list_operand(w, "axes"));
}

void read_gather(struct reading *r)
{
    require_inputs(r, 3, 3);
    require(r, listed_dtype(r, 1) != GRAFT_UINT32 && listed_dtype(r, 1) != GRAFT_UINT64);
    take(r, 0);
    take(r, 1);
    give_int(r, "axis", input_int(r, 2));
}

static bool is_natural(double index, void *data G_GNUC_UNUSED)
{
    return index >= 0;
}

/* Before opset 8, a negative index does not count from the end. */
void read_gather_1(struct reading *r)
{
    const graft_tensor *indices = input_constant(r, 1);
    require(r, !indices || graft_tensor_all(indices, is_natural, NULL));
    read_gather(r);
}

void write_gather(struct writing *w)
{
    struct port *x = input_port(w, 0), *indices = input_port(w, 1);
    ADD_MAPPED_LAYER(w, x, indices, integer_port(w, "axis"));
}

void read_tile(struct reading *r)
{
    require(r, input_rank(r, 0) > 0 && input_extent(r, 1, 0) == input_rank(r, 0));
    read_shape_operand(r);
}

/* With computed repeats, OpenVINO's CPU is wrong for some data of four or more axes, unless only one is repeated. */
void write_tile(struct writing *w)
{
    const graft_value *repeats = graft_node_input(w->node, 1);
    struct port *x = input_port(w, 0), *counts = port_of(w, repeats);
    struct list repeated = {0};
    for (int axis = 0; x->rank >= 4 && !graft_value_constant(repeats) && axis < x->rank; axis++)
        if (!graft_dim_is(graft_value_item(repeats, axis), 1))
            repeated.items[repeated.count++] = axis;
    struct port *own = counts;
    for (int i = 0; repeated.count > 1 && i < repeated.count; i++) {
        if (i > 0)
            x = ADD_INNER(w, x->dtype, x->rank, "Tile", 1, x, own)->outputs;
        struct list here = {.count = x->rank}, elsewhere = here;
        for (int axis = 0; axis < x->rank; axis++) {
            here.items[axis] = axis == repeated.items[i];
            elsewhere.items[axis] = !here.items[axis];
        }
        own = add_inner_binary(w, "Multiply", counts, list_port(w, ints_of(&here)));
        own = add_inner_binary(w, "Add", own, list_port(w, ints_of(&elsewhere)));
    }
    ADD_MAPPED_LAYER(w, x, own);
}

void write_fill(struct writing *w)
{
    const graft_tensor *value = graft_attr_tensor(graft_node_attr(w->node, "value"), 0);
    graft_tensor *scalar = graft_tensor_view(value, graft_tensor_dtype(value), (graft_ints){0});
    struct port *filler = scalar ? tensor_port(w, scalar) : scalar_port(w, GRAFT_FLOAT32, 0);
    graft_tensor_release(scalar);
    put_text(ADD_LAYER(w, "Broadcast", 3, filler, input_port(w, 0)), "mode", "numpy");
}

/* Walking backwards from before the first element, ONNX takes that element. OpenVINO may take none, or fail. */
static bool slices_alike(graft_ints starts, graft_ints steps)
{
    for (int64_t i = 0; i < steps.count; i++)
        if (steps.items[i] < 0 && (i >= starts.count || starts.items[i] < -1))
            return false;
    return true;
}

void read_slice(struct reading *r)
{
    struct reading trial = *r;
    struct list starts = input_list(&trial, 1), steps = input_list(r, 3);
    require(r, slices_alike(ints_of(&starts), ints_of(&steps)));
    require_inputs(r, 4, 5);
    take(r, 0);
    take_as_list(r, 1);
    take_as_list(r, 2);
    if (r->layer->input_count == 5)
        take_as_list(r, 4);
    else
        take_nothing(r);
    take_as_list(r, 3);
}

static bool is_set(const struct list *mask, int index)
{
    return index < mask->count && mask->items[index] != 0;
}

static void require_clear(struct reading *r, const char *name)
{
    struct list mask = data_list(r, name);
    for (int i = 0; i < mask.count; i++)
        require(r, !is_set(&mask, i));
}

/* A bound that its mask switches off becomes the farthest one. */
static void take_bounds(struct reading *r, int port, const char *mask_name, const struct list *steps)
{
    struct list mask = data_list(r, mask_name);
    bool is_masked = false;
    for (int i = 0; i < steps->count; i++)
        is_masked |= is_set(&mask, i);
    require(r, input_extent(r, port, 0) == steps->count);
    if (!is_masked) {
        take_as_list(r, port);
        return;
    }
    struct list bounds = input_list(r, port);
    for (int i = 0; i < bounds.count; i++)
        if (is_set(&mask, i))
            bounds.items[i] = port == 1 ? 0 : INT64_MAX;
    take_list(r, &bounds);
}

void read_strided_slice(struct reading *r)
{
    require_clear(r, "new_axis_mask");
    require_clear(r, "shrink_axis_mask");
    require_clear(r, "ellipsis_mask");
    require_inputs(r, 4, 4);
    struct list steps = input_list(r, 3);
    for (int i = 0; i < steps.count; i++)
        require(r, steps.items[i] > 0);
    take(r, 0);
    take_bounds(r, 1, "begin_mask", &steps);
    take_bounds(r, 2, "end_mask", &steps);
    take_nothing(r);
    take_as_list(r, 3);
}

static struct port *steps_port(struct writing *w, const struct port *starts)
{
    if (graft_node_has(w->node, "steps"))
        return list_operand(w, "steps");
    struct list ones = {0};
    if (refuse_unless(w, starts->rank == 1 && starts->dims[0] >= 0 && starts->dims[0] <= MAX_LIST,
                      "its axes are not known"))
        while (ones.count < starts->dims[0])
            ones.items[ones.count++] = 1;
    return list_port(w, ints_of(&ones));
}

void write_slice(struct writing *w)
{
    graft_ints known = graft_node_knows(w->node, "starts") ? graft_node_ints(w->node, "starts") : (graft_ints){0};
    struct port *x = input_port(w, 0), *starts = list_operand(w, "starts"), *ends = list_operand(w, "ends");
    struct port *steps = steps_port(w, starts);
    struct port *axes = graft_node_has(w->node, "axes") ? list_operand(w, "axes") : NULL;
    if (!graft_node_knows(w->node, "steps") || !slices_alike(known, graft_node_ints(w->node, "steps"))) {
        refuse_unless(w, axes && starts->dtype == GRAFT_INT64, "it may start before the first element");
        struct port *extents = extents_port(w, x, axes ? axes : starts);
        starts = add_inner_binary(w, "Maximum", starts, ADD_INNER(w, GRAFT_INT64, 1, "Negative", 1, extents)->outputs);
    }
    if (axes)
        ADD_MAPPED_LAYER(w, x, starts, ends, steps, axes);
    else
        ADD_MAPPED_LAYER(w, x, starts, ends, steps);
}

void read_split(struct reading *r)
{
    require_inputs(r, 2, 2);
    take(r, 0);
    give_int(r, "axis", input_int(r, 1));
}

/* One length may be -1, for the rest. */
void read_variadic_split(struct reading *r)
{
    int64_t axis = input_int(r, 1), rest = input_extent(r, 0, axis);
    struct list lengths = input_list(r, 2);
    int open = -1;
    for (int i = 0; i < lengths.count; i++) {
        if (lengths.items[i] == -1 && open < 0)
            open = i;
        else if (require(r, lengths.items[i] >= 0 && lengths.items[i] <= GRAFT_MAX_ELEMENTS))
            rest -= lengths.items[i];
    }
    require_inputs(r, 3, 3);
    take(r, 0);
    give_int(r, "axis", axis);
    if (open < 0) {
        take_as_list(r, 2);
    } else if (require(r, rest >= 0)) {
        lengths.items[open] = rest;
        take_list(r, &lengths);
    }
}

/* Since opset 18, each part but the last has the share of the extent, rounded up. */
static struct port *unequal_parts_port(struct writing *w, struct port *x, int count)
{
    struct port *extent = extents_port(w, x, one_item_port(w, graft_node_int(w->node, "axis")));
    struct port *share = add_inner_binary(w, "Add", extent, one_item_port(w, count - 1));
    share = add_inner_binary(w, "Divide", share, one_item_port(w, count));
    struct port **parts = (struct port **)output_alloc(w->out, (size_t)count * sizeof(struct port *));
    for (int i = 0; i < count; i++)
        parts[i] = i < count - 1 ? share : one_item_port(w, -1);
    struct layer *lengths = add_inner(w, GRAFT_INT64, 1, "Concat", 1, parts, count);
    put_int(lengths, "axis", 0);
    return lengths->outputs;
}

void write_split(struct writing *w)
{
    int count = graft_node_output_count(w->node);
    struct port *x = input_port(w, 0), *axis = integer_port(w, "axis");
    graft_dim extent = graft_value_dim(graft_node_input(w->node, 0), (int)graft_node_int(w->node, "axis"));
    if (graft_node_has(w->node, "split"))
        ADD_MAPPED_LAYER(w, x, axis, list_operand(w, "split"));
    else if (graft_node_version(w->node) < 18 || (graft_dim_is_static(extent) && extent.size % count == 0))
        put_int(ADD_LAYER(w, "Split", 1, x, axis), "num_splits", count);
    else
        ADD_MAPPED_LAYER(w, x, axis, unequal_parts_port(w, x, count));
    set_output_count(w, w->last, count);
}

void read_pad(struct reading *r)
{
    struct list pads = input_list(r, 1), after = input_list(r, 2);
    bool is_constant = data_is(r, "pad_mode", "constant");
    if (!require_inputs(r, 3, 4) || !require(r, pads.count == after.count && pads.count <= GRAFT_MAX_RANK))
        return;
    for (int i = 0; i < after.count; i++)
        pads.items[pads.count++] = after.items[i];
    for (int i = 0; i < pads.count; i++)
        require(r, pads.items[i] >= 0 || (is_constant && r->layer->opset >= 12));
    take(r, 0);
    take_list(r, &pads);
    if (r->layer->input_count == 4)
        take(r, 3);
}

/* The pads before the data and those after it. Returns whether some may be negative. */
static bool split_pads(struct writing *w, struct port **halves)
{
    if (!graft_node_knows(w->node, "pads")) {
        struct port *pads = list_operand(w, "pads");
        struct layer *split = ADD_INNER(w, GRAFT_INT64, 1, "Split", 1, pads, scalar_port(w, GRAFT_INT64, 0));
        put_int(split, "num_splits", 2);
        set_output_count(w, split, 2);
        for (int i = 0; i < 2; i++) {
            halves[i] = &split->outputs[i];
            set_port_type(w, halves[i], GRAFT_INT64, 1, NULL);
        }
        return true;
    }
    graft_ints pads = graft_node_ints(w->node, "pads");
    refuse_unless(w, pads.count > 0, "it has no pads");
    halves[0] = list_port(w, (graft_ints){pads.items, pads.count / 2});
    halves[1] = list_port(w, (graft_ints){pads.count ? pads.items + pads.count / 2 : NULL, pads.count / 2});
    bool crops = false;
    for (int64_t i = 0; i < pads.count; i++)
        crops |= pads.items[i] < 0;
    refuse_unless(w, !crops || strcmp(graft_node_string(w->node, "mode"), "constant") == 0, "it both crops and copies");
    return crops;
}

void write_pad(struct writing *w)
{
    refuse_unless(w, !graft_node_has(w->node, "axes"), "it lists its axes");
    struct port *inputs[4] = {input_port(w, 0)};
    bool may_crop = split_pads(w, inputs + 1);
    int count = 3;
    if (strcmp(graft_node_string(w->node, "mode"), "constant") == 0 && graft_node_has(w->node, "constant_value"))
        inputs[count++] = graft_node_input(w->node, 2)
                              ? scalar_input_port(w, 2)
                              : scalar_port(w, inputs[0]->dtype, graft_node_float(w->node, "constant_value"));
    add_mapped_layer(w, inputs, count)->opset = may_crop ? 12 : 1;
}

void read_range(struct reading *r)
{
    graft_dtype dtype = dtype_named(data_text(r, "output_type"));
    require_inputs(r, 3, 3);
    for (int port = 0; port < 3; port++) {
        if (input_dtype(r, port) == dtype) {
            take(r, port);
        } else {
            int64_t number = input_int(r, port);
            require(r, dtype == GRAFT_INT64);
            take_made(r, graft_tensor_new(dtype, (graft_ints){0}, GRAFT_INT64, &number));
        }
    }
}

void write_range(struct writing *w)
{
    const char *type = element_type_of(graft_value_dtype(graft_node_output(w->node, 0)));
    struct port *start = scalar_input_port(w, 0), *limit = scalar_input_port(w, 1), *delta = scalar_input_port(w, 2);
    if (refuse_unless(w, type != NULL, "its type is not known"))
        put_text(ADD_MAPPED_LAYER(w, start, limit, delta), "output_type", type);
}
