/* Upsample and Resize between opsets. 11 added `roi` and other coordinate modes, 13 made `roi` and `scales` optional,
 * and 18 added `axes`. */
#include "changes.h"

#include <math.h>
#include <string.h>

static const graft_value *finish(graft_patch *patch, graft_draft *resize, int64_t opset, const graft_value *roi,
                                 const graft_value *scales)
{
    const graft_value *omitted =
        opset < 13 ? graft_patch_tensor(patch, GRAFT_FLOAT32, KIT_INTS(0), GRAFT_FLOAT32, &(float){0}) : NULL;
    graft_draft_set_operand(resize, "roi", roi && !graft_dim_is(graft_value_count(roi), 0) ? roi : omitted);
    graft_draft_set_operand(resize, "scales", scales && !graft_dim_is(graft_value_count(scales), 0) ? scales : omitted);
    return graft_draft_output(resize, 0);
}

static const graft_value *asymmetric(graft_patch *patch, int64_t opset, const graft_value *x, const graft_value *scales,
                                     const char *mode, const char *rounding)
{
    graft_draft *resize = KIT_DRAFT(patch, "Resize", x);
    graft_draft_set_string(resize, "coordinate_transformation_mode", "asymmetric");
    graft_draft_set_string(resize, "mode", mode);
    graft_draft_set_string(resize, "nearest_mode", rounding);
    return finish(patch, resize, opset, NULL, scales);
}

/* Before 11, nearest-neighbour rounds down on an axis that grows and up on one that shrinks. */
static graft_outcome convert_early(graft_patch *patch, const graft_node *node, int64_t opset)
{
    const graft_value *x = graft_node_input(node, 0), *scales = graft_node_operand(node, "scales");
    if (!scales)
        scales = kit_cast(patch, kit_wide_vector(patch, graft_node_floats(node, "scales")), GRAFT_FLOAT32);
    const char *mode = graft_node_string(node, "mode");
    if (strcmp(mode, "nearest") != 0)
        return graft_patch_replace_root(patch, asymmetric(patch, opset, x, scales, mode, "floor"));
    bool only_grows = graft_node_is(node, "Upsample") || kit_all_within(scales, 1, INFINITY);
    bool only_shrinks = !only_grows && kit_all_within(scales, 0, 1);
    if (!only_grows)
        x = asymmetric(patch, opset, x, only_shrinks ? scales : kit_with_number(patch, "Min", scales, 1), "nearest",
                       "ceil");
    if (!only_shrinks)
        x = asymmetric(patch, opset, x, only_grows ? scales : kit_with_number(patch, "Max", scales, 1), "nearest",
                       "floor");
    return graft_patch_replace_root(patch, x);
}

/* `whole`, with `given` at the node's axes. */
static const graft_value *on_all_axes(graft_patch *patch, const graft_node *node, const graft_value *whole,
                                      const graft_value *given)
{
    const graft_value *axes = graft_patch_ints(patch, graft_node_ints(node, "axes"));
    if (graft_value_rank(given) != 1 && graft_value_rank(given) != GRAFT_UNKNOWN_RANK)
        given = kit_reshape(patch, given, KIT_INTS(-1)); /* runtimes read just its elements */
    graft_draft *scatter = KIT_DRAFT(patch, "ScatterElements", whole, axes, given);
    return graft_value_constant(whole) ? kit_output_or_fold(scatter, given) : graft_draft_output(scatter, 0);
}

/* NULL if the node goes by its scales. An empty operand counts as omitted. */
static const graft_value *sizes_of(const graft_node *node)
{
    const graft_value *sizes = graft_node_operand(node, "sizes");
    bool has_scales = graft_dim_at_most(graft_dim_of(1), graft_value_count(graft_node_operand(node, "scales")));
    return has_scales || graft_dim_is(graft_value_count(sizes), 0) ? NULL : sizes;
}

/* Whether each extent of the result is exactly the input's times its scale. */
static bool scales_exactly(const graft_node *node)
{
    const graft_value *sizes = sizes_of(node);
    if (sizes)
        return !is_function_input(sizes) && strcmp(graft_node_string(node, "keep_aspect_ratio_policy"), "stretch") == 0;
    graft_floats scales = graft_node_floats(node, "scales");
    graft_ints axes = graft_node_ints(node, "axes");
    for (int64_t i = 0; i < scales.count; i++) {
        graft_dim extent = graft_value_dim(graft_node_input(node, 0), (int)(i < axes.count ? axes.items[i] : i));
        double product = scales.items[i] * (graft_dim_is_static(extent) ? (double)extent.size : 1);
        if (product != floor(product))
            return false;
    }
    return true;
}

/* Whether every scale is a known multiple of 1/64, so that a coordinate is either exactly at a tie or far from one. */
static bool has_plain_scales(const graft_node *node)
{
    const graft_tensor *scales = graft_value_known(graft_node_operand(node, "scales"));
    for (int64_t i = 0; i < graft_tensor_count(scales); i++)
        if (fmod(graft_tensor_float(scales, i), 1.0 / 64) != 0)
            return false;
    return graft_tensor_count(scales) > 0;
}

/* The positions floor((i + 1/2) / scale) that the node reads on an axis, computed in float as runtimes do. */
static const graft_value *positions_read(graft_patch *patch, const graft_node *node, int axis)
{
    const graft_value *sizes = sizes_of(node);
    const graft_value *extent =
        kit_cast(patch, extents_of(patch, graft_node_input(node, 0), axis, axis + 1), GRAFT_FLOAT32);
    const graft_value *given =
        kit_slice(patch, sizes ? sizes : graft_node_operand(node, "scales"), 0, axis, axis + 1, 1);
    given = kit_cast(patch, given, GRAFT_FLOAT32);
    const graft_value *scale = sizes ? graft_patch_binary(patch, "Div", given, extent) : given;
    const graft_value *count =
        sizes ? given : graft_patch_unary(patch, "Floor", graft_patch_binary(patch, "Mul", extent, given));
    graft_draft *range =
        KIT_DRAFT(patch, "Range", graft_patch_scalar_like(patch, extent, 0), kit_reshape(patch, count, (graft_ints){0}),
                  graft_patch_scalar_like(patch, extent, 1));
    const graft_value *centres = kit_with_number(patch, "Add", kit_output_or_fold(range, count), 0.5);
    const graft_value *positions = graft_patch_binary(patch, "Div", centres, scale);
    return kit_cast(patch, graft_patch_binary(patch, "Min", positions, kit_with_number(patch, "Sub", extent, 1)),
                    GRAFT_INT64);
}

/* tf_half_pixel_for_nn, dropped in 13, gives t where half_pixel gives t - 1/2. floor(t) is t - 1/2 rounded with ties
 * up, and t rounded with ties down is ceil(t - 1/2). But runtimes take what is nearly a tie for one, so where that can
 * occur each axis is gathered instead. */
static graft_outcome convert_tf_nearest(graft_match *match, graft_patch *patch, const graft_node *node)
{
    const char *rounding = graft_node_string(node, "nearest_mode");
    bool floors = strcmp(rounding, "floor") == 0, is_nearest = strcmp(graft_node_string(node, "mode"), "nearest") == 0;
    if (is_nearest && (floors || strcmp(rounding, "round_prefer_floor") == 0) && has_plain_scales(node)) {
        graft_draft *resize = graft_patch_copy(patch, node);
        graft_draft_set_string(resize, "coordinate_transformation_mode", "half_pixel");
        graft_draft_set_string(resize, "nearest_mode", floors ? "round_prefer_ceil" : "ceil");
        return graft_patch_replace_root(
            patch, finish(patch, resize, target_opset(match), NULL, graft_node_operand(node, "scales")));
    }
    const graft_value *x = graft_node_input(node, 0), *y = graft_node_output(node, 0), *gathered = x;
    if (!is_nearest || !floors || graft_value_rank(x) < 0)
        return graft_decline(match, "this opset has no mode 'tf_half_pixel_for_nn'");
    const graft_tensor *scales = graft_value_known(graft_node_operand(node, "scales"));
    for (int axis = 0; axis < graft_value_rank(x); axis++) {
        bool stays = sizes_of(node) ? graft_dim_equal(graft_value_dim(x, axis), graft_value_dim(y, axis))
                                    : axis < graft_tensor_count(scales) && graft_tensor_float(scales, axis) == 1;
        if (stays)
            continue;
        graft_draft *gather = KIT_DRAFT(patch, "Gather", gathered, positions_read(patch, node, axis));
        graft_draft_set_int(gather, "axis", axis);
        gathered = graft_draft_output(gather, 0);
    }
    return graft_patch_replace_root(patch, gathered);
}

graft_outcome convert_resize(graft_match *match, graft_patch *patch, const graft_node *node)
{
    int64_t opset = target_opset(match);
    if (graft_node_version(node) < 11)
        return convert_early(patch, node, opset);
    const char *mode = graft_node_string(node, "coordinate_transformation_mode");
    if (opset >= 13 && strcmp(mode, "tf_half_pixel_for_nn") == 0)
        return convert_tf_nearest(match, patch, node);
    graft_draft *resize = graft_patch_copy(patch, node);
    if (opset < 19 && strcmp(mode, "half_pixel_symmetric") == 0) { /* which differs only where an extent is rounded */
        if (!scales_exactly(node))
            return graft_decline(match, "this opset has no mode '%s'", mode);
        graft_draft_set_string(resize, "coordinate_transformation_mode", "half_pixel");
    }

    const graft_value *x = graft_node_input(node, 0), *roi = graft_node_operand(node, "roi");
    const graft_value *scales = graft_node_operand(node, "scales"), *sizes = sizes_of(node);
    if (opset < 18 && !sizes)
        graft_draft_set_attr(resize, "keep_aspect_ratio_policy", NULL);
    int rank = graft_value_rank(x);
    bool has_axes = !graft_node_knows(node, "axes") || graft_node_ints(node, "axes").count > 0;
    if (!has_axes)
        graft_draft_set_attr(resize, "axes", NULL);
    if (opset < 18 && has_axes && rank > 0 && strcmp(mode, "tf_crop_and_resize") != 0) {
        roi = NULL; /* which no other mode reads */
        double ones[GRAFT_MAX_RANK];
        for (int axis = 0; axis < rank; axis++)
            ones[axis] = 1;
        graft_draft_set_attr(resize, "axes", NULL);
        if (sizes)
            graft_draft_set_operand(resize, "sizes", on_all_axes(patch, node, extents_of(patch, x, 0, rank), sizes));
        else
            scales = on_all_axes(
                patch, node, kit_round_like(patch, kit_wide_vector(patch, (graft_floats){ones, rank}), scales), scales);
    }
    return graft_patch_replace_root(patch, finish(patch, resize, opset, roi, scales));
}
