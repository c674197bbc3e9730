/* Ops that repeat a tensor, or surround or overwrite parts of it with a filler. */
#include "plugins/ops/onnx/moving.h"

enum border { CONSTANT, EDGE, REFLECT, WRAP };

/* The index that stands in for one outside [0, extent); -1 for the filler. */
static int64_t fold_index(enum border border, int64_t index, int64_t extent)
{
    if (index >= 0 && index < extent)
        return index;
    if (border == CONSTANT)
        return -1;
    if (border == EDGE || extent == 1)
        return CLAMP(index, 0, extent - 1);
    int64_t period = border == WRAP ? extent : 2 * extent - 2;
    index = (index % period + period) % period;
    return index < extent ? index : period - index;
}

/* The map of one axis for remap_axes. A negative pad crops, and does so before the other side is padded. */
static int64_t *padding_map(graft_call *call, int axis, enum border border, int64_t before)
{
    graft_ints shape = graft_call_shape(call, 0);
    if (graft_call_failed(call))
        return NULL;
    int64_t extent = kit_input_shape(call, 0).items[axis], count = shape.items[axis];
    if (before == 0 && count == extent)
        return NULL;
    if (!ENSURE(call, before >= -GRAFT_MAX_ELEMENTS && before <= GRAFT_MAX_ELEMENTS, "a pad is too large"))
        return NULL;
    int64_t cropped = MAX(-before, 0), kept = MIN(extent, count - before) - cropped;
    if (!ENSURE(call, border == CONSTANT || kept > 0 || count == 0, "axis %d has nothing to repeat", axis))
        return NULL;
    int64_t *map = graft_call_scratch(call, count, sizeof *map);
    for (int64_t i = 0; map && i < count; i++) {
        int64_t index = fold_index(border, i - MAX(before, 0), kept);
        map[i] = index < 0 ? -1 : cropped + index;
    }
    return map;
}

/* Zero, or the empty string. No element is larger than a string. */
static graft_string blank_element(graft_dtype dtype)
{
    return (graft_string){dtype == GRAFT_STRING ? "" : NULL, 0};
}

static void infer_tile(graft_call *call)
{
    struct dims shape = dims_of_input(call, 0), repeats = dims_of_list(call, "repeats");
    if (shape.count < 0)
        shape = unknown_dims(repeats.count);
    if (!ENSURE(call, repeats.count < 0 || repeats.count == shape.count, "repeats does not fit the rank"))
        return;
    for (int axis = 0; axis < shape.count; axis++)
        shape.at[axis] = graft_dim_mul(shape.at[axis], repeats.at[axis]);
    set_dims(call, 0, &shape);
}

static void compute_tile(graft_call *call)
{
    int64_t *maps[GRAFT_MAX_RANK] = {0};
    for (int axis = 0; axis < kit_input_shape(call, 0).count; axis++)
        maps[axis] = padding_map(call, axis, WRAP, 0);
    remap_axes(call, maps, NULL);
}

static bool read_pads(graft_call *call, struct dims *axes, struct dims *pads)
{
    int rank = graft_value_rank(kit_input(call, 0));
    *pads = dims_of_list(call, "pads");
    if (!axes_of(call, rank, rank, axes))
        return false;
    return ENSURE(call, pads->count < 0 || pads->count == 2 * axes->count, "there are %d pads for %d axes", pads->count,
                  axes->count);
}

static void infer_pad(graft_call *call)
{
    struct dims shape = dims_of_input(call, 0), axes, pads;
    if (!read_pads(call, &axes, &pads)) {
        shape = unknown_dims(shape.count);
        axes.count = 0;
    }
    for (int i = 0; i < axes.count; i++) {
        graft_dim *extent = &shape.at[axes.at[i].size];
        *extent = graft_dim_add(*extent, graft_dim_add(pads.at[i], pads.at[axes.count + i]));
    }
    set_dims(call, 0, &shape);
}

static void compute_pad(graft_call *call)
{
    static const char *const modes[] = {"constant", "edge", "reflect", "wrap"};
    const graft_node *node = graft_call_node(call);
    const char *mode = graft_node_string(node, "mode");
    enum border border = CONSTANT;
    while (border < WRAP && !g_str_equal(mode, modes[border]))
        border++;
    struct dims axes, pads;
    if (!ENSURE(call, g_str_equal(mode, modes[border]), "mode \"%s\" is not known", mode) ||
        !read_pads(call, &axes, &pads))
        return;

    graft_string filler = blank_element(output_dtype(call));
    if (graft_tensor_count(kit_input_tensor(call, 2)) > 0)
        read_elements(call, 2, 0, 1, &filler);
    else if (!kit_input(call, 2) && graft_node_has(node, "constant_value"))
        graft_dtype_convert(GRAFT_FLOAT64, &(double){graft_node_float(node, "constant_value")}, output_dtype(call),
                            &filler, 1);
    int64_t *maps[GRAFT_MAX_RANK] = {0};
    for (int i = 0; i < axes.count; i++)
        maps[axes.at[i].size] = padding_map(call, (int)axes.at[i].size, border, pads.at[i].size);
    remap_axes(call, maps, &filler);
}

static void infer_center_crop_pad(graft_call *call)
{
    struct dims shape = dims_of_input(call, 0), asked = dims_of_list(call, "shape"), axes;
    if (!axes_of(call, shape.count, shape.count, &axes) ||
        !ENSURE(call, asked.count < 0 || asked.count == axes.count, "shape does not fit the axes"))
        return;
    for (int i = 0; i < axes.count; i++)
        shape.at[axes.at[i].size] = asked.at[i];
    set_dims(call, 0, &shape);
}

static void compute_center_crop_pad(graft_call *call)
{
    graft_ints from = kit_input_shape(call, 0), to = graft_call_shape(call, 0);
    graft_string filler = blank_element(output_dtype(call));
    int64_t *maps[GRAFT_MAX_RANK] = {0};
    for (int axis = 0; axis < to.count; axis++)
        maps[axis] = padding_map(call, axis, CONSTANT, (to.items[axis] - from.items[axis]) / 2);
    remap_axes(call, maps, &filler);
}

static void infer_trilu(graft_call *call)
{
    int rank = graft_value_rank(kit_input(call, 0));
    if (ENSURE(call, rank < 0 || rank >= 2, "the input is no matrix") &&
        kit_expect_broadcasts_to(call, 1, KIT_DIMS(graft_dim_of(1))))
        kit_infer_like_input(call);
}

static void compute_trilu(graft_call *call)
{
    graft_dtype dtype = output_dtype(call);
    size_t size = graft_dtype_size(dtype);
    graft_ints shape = kit_input_shape(call, 0);
    int64_t first, count, rows = shape.items[shape.count - 2], columns = shape.items[shape.count - 1];
    graft_call_range(call, &first, &count);
    char *y = graft_call_output(call, 0, dtype);
    if (!read_elements(call, 0, first, count, y) || count == 0)
        return;
    bool upper = graft_node_int(graft_call_node(call), "upper") != 0;
    int64_t k = graft_tensor_int(kit_input_tensor(call, 1), 0);
    graft_string blank = blank_element(dtype);
    for (int64_t start = first - first % columns; start < first + count; start += columns) {
        int64_t diagonal = start / columns % rows + CLAMP(k, -rows, columns);
        int64_t from = start + (upper ? 0 : MAX(diagonal + 1, 0));
        int64_t to = start + (upper ? MIN(diagonal, columns) : columns);
        from = CLAMP(from - first, 0, count);
        fill_elements(y + from * size, &blank, MIN(to - first, count) - from, size);
    }
}

// clang-format off
FAMILY(pad,
    OP(Tile,          GRAFT_OP_MOVES_DATA | GRAFT_OP_NEVER_FAILS, infer_tile,            compute_tile,
       .map_axes = map_tile),
    OP(Pad,           KEEPS_TIES,                                 infer_pad,             compute_pad,
       .is_default = is_pad_default, .map_axes = map_pad),
    OP(CenterCropPad, GRAFT_OP_NEVER_FAILS | KEEPS_TIES,          infer_center_crop_pad, compute_center_crop_pad,
       .map_axes = map_center_crop_pad),
    OP(Trilu,         LAZY | KEEPS_TIES,                          infer_trilu,           compute_trilu,
       .map_axes = map_trilu));
