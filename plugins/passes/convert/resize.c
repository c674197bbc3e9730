/* Upsample and Resize between opsets. 11 added `roi` and other coordinate modes, 13 made `roi` and `scales` optional,
 * and 18 added `axes`. */
#include "changes.h"

#include <math.h>
#include <string.h>

static const graft_value *finish(graft_patch *patch, graft_draft *resize, int64_t opset, const graft_value *roi,
                                 const graft_value *scales)
{
    const graft_value *omitted =
        opset < 13 ? graft_patch_tensor(patch, GRAFT_FLOAT32, INT_LIST(0), GRAFT_FLOAT32, &(float){0}) : NULL;
    graft_draft_set_operand(resize, "roi", roi && !graft_dim_is(graft_value_count(roi), 0) ? roi : omitted);
    graft_draft_set_operand(resize, "scales", scales && !graft_dim_is(graft_value_count(scales), 0) ? scales : omitted);
    return graft_draft_output(resize, 0);
}

static const graft_value *asymmetric(graft_patch *patch, int64_t opset, const graft_value *x, const graft_value *scales,
                                     const char *mode, const char *rounding)
{
    graft_draft *resize = DRAFT(patch, "Resize", x);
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
        scales = cast_to(patch, wide_vector(patch, graft_node_floats(node, "scales")), GRAFT_FLOAT32);
    if (strcmp(graft_node_string(node, "mode"), "nearest") != 0)
        return graft_patch_replace_root(patch, asymmetric(patch, opset, x, scales, "linear", "floor"));
    bool only_grows = graft_node_is(node, "Upsample") || all_within(scales, 1, INFINITY);
    bool only_shrinks = !only_grows && all_within(scales, 0, 1);
    if (!only_grows)
        x = asymmetric(patch, opset, x, only_shrinks ? scales : with_number(patch, "Min", scales, 1), "nearest",
                       "ceil");
    if (!only_shrinks)
        x = asymmetric(patch, opset, x, only_grows ? scales : with_number(patch, "Max", scales, 1), "nearest", "floor");
    return graft_patch_replace_root(patch, x);
}

/* `whole`, with `given` at the node's axes. */
static const graft_value *on_all_axes(graft_patch *patch, const graft_node *node, const graft_value *whole,
                                      const graft_value *given)
{
    const graft_value *axes = graft_patch_ints(patch, graft_node_ints(node, "axes"));
    graft_draft *scatter = DRAFT(patch, "ScatterElements", whole, axes, given);
    return graft_value_constant(whole) ? output_or_fold(scatter, given) : graft_draft_output(scatter, 0);
}

graft_outcome convert_resize(graft_match *match, graft_patch *patch, const graft_node *node)
{
    int64_t opset = graft_graph_opset(graft_match_graph(match), "");
    if (graft_node_version(node) < 11)
        return convert_early(patch, node, opset);
    const char *mode = graft_node_string(node, "coordinate_transformation_mode");
    if ((opset >= 13 && strcmp(mode, "tf_half_pixel_for_nn") == 0) ||
        (opset < 19 && strcmp(mode, "half_pixel_symmetric") == 0))
        return graft_decline(match, "this opset has no mode '%s'", mode);

    const graft_value *x = graft_node_input(node, 0), *roi = graft_node_operand(node, "roi");
    const graft_value *scales = graft_node_operand(node, "scales"), *sizes = graft_node_operand(node, "sizes");
    graft_draft *resize = graft_patch_copy(patch, node);
    int rank = graft_value_rank(x);
    if (opset < 18 && graft_node_has(node, "axes") && rank > 0 && !roi) {
        double ones[GRAFT_MAX_RANK];
        for (int axis = 0; axis < rank; axis++)
            ones[axis] = 1;
        graft_draft_set_attr(resize, "axes", NULL);
        if (sizes)
            graft_draft_set_operand(resize, "sizes", on_all_axes(patch, node, extents_of(patch, x, 0, rank), sizes));
        else
            scales = on_all_axes(patch, node, round_like(patch, wide_vector(patch, (graft_floats){ones, rank}), scales),
                                 scales);
    }
    return graft_patch_replace_root(patch, finish(patch, resize, opset, roi, scales));
}
