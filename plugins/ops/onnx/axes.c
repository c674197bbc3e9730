#include "plugins/ops/onnx/axes.h"

#include <string.h>

/* The axes from `first` to the last. */
static uint32_t axes_from(const graft_axis_map *map, int64_t first)
{
    return (uint32_t)((UINT64_C(1) << map->rank) - (UINT64_C(1) << first));
}

static bool has_items(const graft_node *node, const char *name, int64_t count)
{
    if (!graft_node_knows(node, name))
        return graft_dim_is(graft_value_count(graft_node_operand(node, name)), count);
    return graft_attr_count(graft_node_attr(node, name)) == count;
}

bool map_first_input(const graft_node *node, graft_axis_map *map)
{
    (void)node, (void)map;
    return true;
}

/* The scale comes from all elements. */
bool map_dynamic_quantization(const graft_node *node, graft_axis_map *map)
{
    map->mixed = axes_from(map, 0);
    return map_first_input(node, map);
}

/* A bias lies along the last axis. */
bool map_bias_gelu(const graft_node *node, graft_axis_map *map)
{
    if (graft_node_input(node, 1) && map->rank)
        map->mixed = map->fixed = axes_from(map, map->rank - 1);
    return true;
}

bool map_dropout(const graft_node *node, graft_axis_map *map)
{
    return graft_node_is_pure(node) && map_first_input(node, map);
}

bool map_concat(const graft_node *node, graft_axis_map *map)
{
    map->inputs = GRAFT_ALL_INPUTS;
    return kit_map_axis(node, map);
}

/* The axes on which two values are not known to have the same extent. */
static uint32_t unequal_axes(const graft_axis_map *map, const graft_value *a, const graft_value *b)
{
    uint32_t axes = 0;
    for (int axis = 0; axis < map->rank; axis++)
        axes |= (uint32_t)!graft_dim_equal(graft_value_dim(a, axis), graft_value_dim(b, axis)) << axis;
    return axes;
}

/* Indices that are shorter than the data do not broadcast: they stand for its first positions. */
bool map_elements(const graft_node *node, graft_axis_map *map)
{
    map->mixed = unequal_axes(map, graft_node_input(node, 0), graft_node_input(node, 1));
    return map_concat(node, map);
}

/* A scalar index drops the axis, and a vector leaves it where it is. */
bool map_gather(const graft_node *node, graft_axis_map *map)
{
    int rank = graft_value_rank(graft_node_input(node, 1));
    if (rank < 0 || rank > 1 || !kit_map_axis(node, map))
        return false;
    map->dropped = rank ? 0 : map->mixed;
    return true;
}

/* Without `axes` it cuts the first ones. */
bool map_slice(const graft_node *node, graft_axis_map *map)
{
    if (graft_node_has(node, "axes"))
        return kit_map_axes(node, map);
    int64_t count = graft_node_knows(node, "starts") ? graft_node_ints(node, "starts").count : -1;
    map->axes_name = "axes";
    for (int axis = 0; axis < count && axis < map->rank; axis++) {
        map->axes[map->axis_count++] = axis;
        map->mixed |= 1U << axis;
    }
    return count == map->axis_count;
}

/* The axes for which the list may have another item than `idle`, in any of its blocks. */
static uint32_t active_axes(const graft_node *node, const graft_axis_map *map, int64_t idle)
{
    if (!graft_node_knows(node, map->per_axis[0]))
        return axes_from(map, 0);
    graft_ints list = graft_node_ints(node, map->per_axis[0]);
    uint32_t axes = 0;
    for (int64_t i = 0; i < list.count; i++)
        axes |= (uint32_t)(list.items[i] != idle) << i % map->rank;
    return axes;
}

bool map_pad(const graft_node *node, graft_axis_map *map)
{
    if (graft_node_has(node, "axes"))
        return kit_map_axes(node, map);
    if (!has_items(node, "pads", 2 * (int64_t)map->rank))
        return false;
    map->per_axis[0] = "pads";
    map->mixed = active_axes(node, map, 0);
    return true;
}

bool map_tile(const graft_node *node, graft_axis_map *map)
{
    if (!has_items(node, "repeats", map->rank))
        return false;
    map->per_axis[0] = "repeats";
    map->mixed = active_axes(node, map, 1);
    return true;
}

bool map_expand(const graft_node *node, graft_axis_map *map)
{
    map->rank = graft_value_rank(graft_node_output(node, 0));
    map->per_axis[0] = "shape";
    return has_items(node, "shape", map->rank);
}

bool map_center_crop_pad(const graft_node *node, graft_axis_map *map)
{
    if (graft_node_has(node, "axes"))
        return kit_map_axes(node, map);
    map->per_axis[0] = "shape";
    map->mixed = axes_from(map, 0);
    return has_items(node, "shape", map->rank);
}

bool map_trilu(const graft_node *node, graft_axis_map *map)
{
    (void)node;
    map->mixed = map->fixed = axes_from(map, map->rank < 2 ? 0 : map->rank - 2);
    return true;
}

bool map_det(const graft_node *node, graft_axis_map *map)
{
    map_trilu(node, map);
    map->dropped = map->mixed;
    return true;
}

/* The last axis holds the real and the imaginary part. */
bool map_dft(const graft_node *node, graft_axis_map *map)
{
    if (!kit_map_axis(node, map))
        return false;
    map->fixed = axes_from(map, map->rank - 1);
    map->mixed |= map->fixed;
    return true;
}

bool map_lrn(const graft_node *node, graft_axis_map *map)
{
    (void)node;
    map->mixed = map->fixed = 1U << 1;
    return true;
}

/* Batch and time are the first two axes, in either order. */
bool map_reverse_sequence(const graft_node *node, graft_axis_map *map)
{
    (void)node;
    map->mixed = map->fixed = 1U << 0 | 1U << 1;
    return true;
}

/* An axis that keeps its extent may be resampled all the same: by a scale near 1, by a crop, or to keep an aspect
 * ratio.
 */
static uint32_t resampled_axes(const graft_node *node, const graft_axis_map *map)
{
    if (!graft_node_knows(node, "axes") || !graft_node_knows(node, "scales"))
        return 0;
    graft_ints listed = graft_node_ints(node, "axes");
    graft_floats scales = graft_node_floats(node, "scales"), roi = {0};
    int64_t count = listed.count ? listed.count : map->rank;
    bool crops = strcmp(graft_node_string(node, "coordinate_transformation_mode"), "tf_crop_and_resize") == 0;
    const char *policy = graft_node_string(node, "keep_aspect_ratio_policy");
    if (crops && graft_node_knows(node, "roi"))
        roi = graft_node_floats(node, "roi");
    uint32_t axes = 0;
    for (int64_t i = 0; i < count; i++) {
        bool is_scaled = scales.count == count ? scales.items[i] != 1 : *policy && strcmp(policy, "stretch") != 0;
        bool is_whole = roi.count == 2 * count && roi.items[i] == 0 && roi.items[count + i] == 1;
        int64_t axis = listed.count ? listed.items[i] + (listed.items[i] < 0 ? map->rank : 0) : i;
        if (axis >= 0 && axis < map->rank && (is_scaled || (crops && !is_whole)))
            axes |= 1U << axis;
    }
    return axes;
}

/* Runtimes interpolate only over the last axes, or in a few modes over those before the channels. */
bool map_resize(const graft_node *node, graft_axis_map *map)
{
    map->mixed = unequal_axes(map, graft_node_input(node, 0), graft_node_output(node, 0)) | resampled_axes(node, map);
    map->flags = GRAFT_AXES_MIXED_GO_LAST;
    uint32_t resized = map->mixed;
    if (map->rank > 3 && __builtin_popcount(resized) > map->rank - 2)
        return false;
    if (graft_node_has(node, "axes")) {
        bool is_mapped = kit_map_axes(node, map);
        map->mixed = resized;
        return is_mapped;
    }
    const char *const names[] = {"roi", "scales", "sizes"};
    for (int i = 0, count = 0; i < 3; i++) {
        if (!graft_node_has(node, names[i]) || has_items(node, names[i], 0))
            continue;
        if (!has_items(node, names[i], (int64_t)map->rank * (i ? 1 : 2)))
            return false;
        map->per_axis[count++] = names[i];
    }
    return true;
}

static bool drop_unless_kept(const graft_node *node, graft_axis_map *map)
{
    int64_t keeps = graft_node_knows(node, "keepdims") ? graft_node_int(node, "keepdims") : -1;
    map->dropped = keeps ? 0 : map->mixed;
    return keeps == 0 || keeps == 1;
}

/* Without `axes` it reduces all, or none. */
bool map_reduction(const graft_node *node, graft_axis_map *map)
{
    if (!graft_node_knows(node, "axes") || !graft_node_knows(node, "noop_with_empty_axes"))
        return false;
    if (graft_node_ints(node, "axes").count)
        return kit_map_axes(node, map) && drop_unless_kept(node, map);
    map->mixed = graft_node_int(node, "noop_with_empty_axes") ? 0 : axes_from(map, 0);
    return drop_unless_kept(node, map);
}

bool map_arg(const graft_node *node, graft_axis_map *map)
{
    return kit_map_axis(node, map) && drop_unless_kept(node, map);
}

/* Takes all axes from `axis` on as one, so these stay where they are. */
static bool map_last_axes(const graft_node *node, graft_axis_map *map)
{
    if (!kit_map_axis(node, map))
        return false;
    map->mixed = map->fixed = axes_from(map, map->axes[0]);
    return true;
}

bool map_softmax(const graft_node *node, graft_axis_map *map)
{
    return graft_node_version(node) < 13 ? map_last_axes(node, map) : kit_map_axis(node, map);
}

/* A scale or a bias may vary along the axes before `axis` too, and then follows them. */
bool map_layer_norm(const graft_node *node, graft_axis_map *map)
{
    map->inputs = GRAFT_ALL_INPUTS;
    return map_last_axes(node, map);
}

/* A scale is one number, a vector along `axis`, or for blocks a tensor of the data's rank. */
bool map_quantization(const graft_node *node, graft_axis_map *map)
{
    const graft_value *scale = graft_node_input(node, 1);
    if (graft_value_rank(scale) < 0 || !graft_node_knows(node, "block_size"))
        return false;
    bool has_blocks = graft_node_int(node, "block_size") != 0;
    if (!has_blocks && graft_dim_is(graft_value_count(scale), 1))
        return true;
    if (has_blocks)
        map->inputs = GRAFT_ALL_INPUTS;
    bool is_mapped = kit_map_axis(node, map);
    map->mixed = 0;
    return is_mapped;
}

bool map_channels(const graft_node *node, graft_axis_map *map)
{
    map->fixed = 1U << 1;
    return graft_node_output_count(node) == 1 && graft_value_rank(graft_node_input(node, 1)) == 1;
}

bool map_images(const graft_node *node, graft_axis_map *map)
{
    (void)node;
    if (map->rank < 3)
        return false;
    map->mixed = axes_from(map, 2);
    map->fixed = axes_from(map, 0) & ~map->mixed;
    return true;
}

/* Against a matrix, all axes but the last only count rows. Weights stay the second operand, which runtimes pack. */
bool map_matmul(const graft_node *node, graft_axis_map *map)
{
    const graft_value *a = graft_node_input(node, 0), *b = graft_node_input(node, 1);
    if (map->rank < 2 || graft_value_rank(b) < 2)
        return false;
    bool has_weights = graft_value_constant(a) || graft_value_constant(b) ||
                       graft_node_has_trait(graft_value_producer(b), GRAFT_OP_QUANTIZATION);
    if (graft_value_rank(b) == 2 && (map->rank > 2 || has_weights)) {
        map->mixed = map->fixed = axes_from(map, map->rank - 1);
        return true;
    }
    map->rank = graft_value_rank(graft_node_output(node, 0));
    if (map->rank < 2)
        return false;
    map->inputs = GRAFT_ALL_INPUTS;
    map->mixed = map->fixed = axes_from(map, map->rank - 2);
    map->flags = has_weights ? 0 : GRAFT_AXES_SWAP_OPERANDS;
    return true;
}

/* It can take no other order, but its rows are apart, and so are those of its bias. */
bool map_gemm(const graft_node *node, graft_axis_map *map)
{
    map->inputs = 1U << 0 | 1U << 2;
    map->mixed = map->fixed = 1U << 1;
    return graft_node_knows(node, "transA") && !graft_node_int(node, "transA");
}
