/* Removes nodes that would move data, but leave every element where it is. Equal shapes are enough only for ops that
 * keep the order of elements; the others need their own proof. */
#include "forward.h"

#include <string.h>

static graft_outcome whole_slice(graft_match *match, graft_patch *patch)
{
    if (!kit_ints_all_equal_to(graft_node_ints(graft_match_root(match), "steps"), 1))
        return graft_decline(match, "its steps are not 1");
    return if_same_shape(match, patch);
}

static graft_outcome zero_pad(graft_match *match, graft_patch *patch)
{
    if (!kit_ints_all_equal_to(graft_node_ints(graft_match_root(match), "pads"), 0))
        return graft_decline(match, "it pads or crops");
    return forward(match, patch);
}

static graft_outcome same_order(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x");
    kit_permutation order;
    if (!kit_read_permutation(graft_match_root(match), &order))
        return graft_decline(match, "the rank is not known");
    for (int axis = 0; axis < order.rank; axis++) {
        int from = (int)order.from[axis];
        if (from != axis && !(graft_dim_is(graft_value_dim(x, axis), 1) && graft_dim_is(graft_value_dim(x, from), 1)))
            return graft_decline(match, "it moves axis %d", from);
    }
    return forward(match, patch);
}

static graft_outcome one_part(graft_match *match, graft_patch *patch)
{
    if (graft_node_output_count(graft_match_root(match)) != 1)
        return graft_decline(match, "it has several parts");
    return forward(match, patch);
}

static graft_outcome point_pool(graft_match *match, graft_patch *patch)
{
    const graft_node *pool = graft_match_root(match);
    if (!kit_ints_all_equal_to(graft_node_ints(pool, "kernel_shape"), 1) ||
        !kit_ints_all_equal_to(graft_node_ints(pool, "strides"), 1) ||
        !kit_ints_all_equal_to(graft_node_ints(pool, "pads"), 0))
        return graft_decline(match, "its window is more than one element, or moves by more");
    return forward(match, patch);
}

static graft_outcome unit_resize(graft_match *match, graft_patch *patch)
{
    const graft_node *resize = graft_match_root(match);
    const graft_value *scales = graft_node_operand(resize, "scales");
    const char *mode = graft_node_string(resize, "coordinate_transformation_mode");
    if (strncmp(mode, "tf_", 3) == 0)
        return graft_decline(match, "the mode %s shifts or crops", mode);
    /* A scale just above 1 keeps the shape, yet moves the samples. */
    if (!graft_node_operand(resize, "sizes") && !kit_all_equal_to(scales, 1))
        return graft_decline(match, "its scales may not be 1");
    return if_same_shape(match, patch);
}

/* Whether the indices, `width` to a position, list every position of the axes from `first_axis` on, in order. */
static bool lists_in_order(const graft_tensor *indices, const graft_value *x, int first_axis, int width)
{
    enum { BLOCK = 1024 };
    int64_t block[BLOCK], position[GRAFT_MAX_RANK] = {0}, count = graft_tensor_count(indices);
    graft_dim expected = graft_dim_of(width);
    for (int i = 0; i < width; i++)
        expected = graft_dim_mul(expected, graft_value_dim(x, first_axis + i));
    if (!count || !graft_dim_is(expected, count))
        return false;
    for (int64_t i = 0; i < count; i++) {
        int axis = (int)(i % width);
        if (i % BLOCK == 0 && !graft_tensor_read(indices, i, count - i < BLOCK ? count - i : BLOCK, GRAFT_INT64, block))
            return false;
        if (block[i % BLOCK] != position[axis])
            return false;
        for (bool carry = axis == width - 1; carry && axis >= 0; axis--) {
            carry = ++position[axis] == graft_value_dim(x, first_axis + axis).size;
            position[axis] = carry ? 0 : position[axis];
        }
    }
    return true;
}

static graft_outcome gather_all(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x"), *indices = graft_match_value(match, "indices");
    int axis = (int)graft_node_int(graft_match_root(match), "axis");
    if (graft_value_rank(indices) != 1 || !lists_in_order(graft_value_constant(indices), x, axis, 1))
        return graft_decline(match, "it does not take every element in order");
    return forward(match, patch);
}

static graft_outcome scatter_all(graft_match *match, graft_patch *patch)
{
    const graft_value *data = graft_match_value(match, "data"), *indices = graft_match_value(match, "indices");
    const graft_value *updates = graft_match_value(match, "updates");
    int64_t width = graft_value_dim(indices, -1).size;
    if (width < 1 || width > graft_value_rank(data) ||
        !lists_in_order(graft_value_constant(indices), data, 0, (int)width))
        return graft_decline(match, "it does not overwrite every element in order");
    if (kit_same_shape(updates, data))
        return graft_patch_replace_root(patch, updates);
    int64_t target[GRAFT_MAX_RANK];
    int rank = graft_value_rank(data);
    if (!kit_reshape_target(updates, rank, graft_type_dims(graft_value_type(data)), KIT_NO_AXIS, target))
        return graft_decline(match, "no constant shape makes the updates like the data");
    graft_draft *reshape = KIT_DRAFT(patch, "Reshape", updates, graft_patch_ints(patch, (graft_ints){target, rank}));
    return graft_patch_replace_root(patch, graft_draft_output(reshape, 0));
}

struct own_places {
    int64_t next, stride, extent;
};

static bool is_own_place(double index, void *data)
{
    struct own_places *places = data;
    int64_t own = places->next++ / places->stride % places->extent;
    return index == (double)own;
}

/* For GatherElements and ScatterElements, whose result is then x. */
static graft_outcome every_element(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    const graft_value *indices = graft_match_value(match, "indices");
    const graft_tensor *constant = graft_value_constant(indices);
    if (!graft_tensor_count(constant) || !kit_same_shape(indices, graft_node_input(node, 0)))
        return graft_decline(match, "it does not have an index for each element");
    graft_ints shape = graft_tensor_shape(constant);
    int64_t axis = graft_node_int(node, "axis");
    axis += axis < 0 ? shape.count : 0;
    struct own_places places = {.stride = 1, .extent = graft_value_dim(indices, (int)axis).size};
    for (int64_t inner = axis + 1; axis >= 0 && inner < shape.count; inner++)
        places.stride *= shape.items[inner];
    if (places.extent < 1 || !graft_tensor_all(constant, is_own_place, &places))
        return graft_decline(match, "an element changes its place");
    return if_same_shape(match, patch);
}

GRAFT_PASS_PLUGIN(
    "no-op-layout", .summary = "Removes nodes that leave every element where it is", .promise = GRAFT_PROMISE_EXACT,
    .flags = GRAFT_PASS_HEEDS_TARGET,
    .rules = GRAFT_RULES(
        GRAFT_RULE("Identity|Concat(x)", forward),
        GRAFT_RULE("Reshape|Flatten|Squeeze|Unsqueeze|Expand|Tile(x, ...)", if_same_shape),
        GRAFT_RULE("GlobalAveragePool|GlobalMaxPool(x)", if_same_shape), GRAFT_RULE("Slice(x, ...)", whole_slice),
        GRAFT_RULE("Pad(x, ...)", zero_pad), GRAFT_RULE("Transpose(x)", same_order), GRAFT_RULE("Split(x)", one_part),
        GRAFT_RULE("MaxPool|AveragePool(x)", point_pool), GRAFT_RULE("Resize|Upsample(x, ...)", unit_resize),
        GRAFT_RULE("Gather(x, indices:const)", gather_all),
        GRAFT_RULE("ScatterND<reduction=\"none\">(data, indices:const, updates)", scatter_all),
        GRAFT_RULE("GatherElements(x, indices:const) | ScatterElements<reduction=\"none\">(_, indices:const, x)",
                   every_element)))
