#include "private.h"

#include <graft/kit/constants.h>
#include <graft/kit/fake-quantize.h>
#include <graft/kit/graph.h>
#include <graft/kit/shapes.h>
#include <graft/kit/values.h>

#include <float.h>
#include <string.h>

kit_refusal kit_read_limits(graft_patch *patch, const graft_node *fq, kit_limit_side side, kit_limits *pair)
{
    if (strcmp(graft_node_string(fq, "auto_broadcast"), "numpy") != 0)
        return "the limits do not broadcast";
    pair->low = kit_widen(patch, kit_fold_cast(patch, graft_node_input(fq, (int)side)));
    pair->high = kit_widen(patch, kit_fold_cast(patch, graft_node_input(fq, (int)side + 1)));
    return kit_all_finite(pair->low) && kit_all_finite(pair->high) ? NULL : "the limits are not finite constants";
}

void kit_set_limits(graft_patch *patch, graft_draft *copy, const graft_node *fq, kit_limit_side side, kit_limits pair)
{
    graft_draft_set_input(copy, (int)side, kit_round_like(patch, pair.low, graft_node_input(fq, 0)));
    graft_draft_set_input(copy, (int)side + 1, kit_round_like(patch, pair.high, graft_node_input(fq, 0)));
}

kit_refusal kit_check_precise(const graft_value *data)
{
    graft_dtype dtype = graft_value_dtype(data);
    return dtype == GRAFT_FLOAT32 || dtype == GRAFT_FLOAT64 ? NULL : "the type is not a float of 32 bits or more";
}

kit_refusal kit_check_absorbable(const graft_node *root, const graft_value *c, const graft_value *x)
{
    if (!kit_private_fits_channels(c, x))
        return "the constant may enlarge the data";
    if (kit_all_same(c))
        return NULL;
    int axis = kit_varying_axis(c, graft_value_rank(x));
    if (axis != 0 && axis != 1)
        return "the constant varies along an axis other than 0 or 1";
    return kit_is_read_by(graft_node_output(root, 0), "Concat") ? "a Concat needs the limits uniform" : NULL;
}

static const graft_value *width_sign(graft_patch *patch, const graft_value *low, const graft_value *high)
{
    return graft_patch_unary(patch, "Sign",
                             graft_patch_binary(patch, "Sub", kit_widen(patch, high), kit_widen(patch, low)));
}

static const graft_value *rounding_error(graft_patch *patch, const graft_value *wide, const graft_value *like)
{
    const graft_value *rounded = kit_widen(patch, kit_round_like(patch, wide, like));
    return graft_patch_unary(patch, "Abs", graft_patch_binary(patch, "Sub", rounded, wide));
}

kit_refusal kit_check_moved_limits(graft_patch *patch, const graft_node *fq, kit_limits old, kit_limits moved)
{
    const graft_value *x = graft_node_input(fq, 0);
    const graft_value *old_sign = width_sign(patch, old.low, old.high);
    if (!kit_all_within(old_sign, 0, 1))
        return "the input limits are reversed";
    graft_dtype dtype = graft_value_dtype(x);
    const graft_value *width = graft_patch_binary(patch, "Sub", moved.high, moved.low);
    if (!kit_all_representable(moved.low, dtype) || !kit_all_representable(moved.high, dtype) ||
        !kit_all_representable(width, dtype))
        return "the new limits overflow or underflow";
    const graft_value *sign =
        width_sign(patch, kit_round_like(patch, moved.low, x), kit_round_like(patch, moved.high, x));
    if (!kit_all_equal_to(graft_patch_binary(patch, "Sub", sign, old_sign), 0))
        return "the new limits round to one";

    /* Rounding a limit shifts every level. Only a tiny part of the range keeps the values that this moves rare. */
    const graft_value *error =
        graft_patch_binary(patch, "Add", rounding_error(patch, moved.low, x), rounding_error(patch, moved.high, x));
    const graft_value *allowed = kit_with_number(patch, "Mul", width, 2e-5);
    const graft_value *slack = graft_patch_binary(patch, "Sub", allowed, graft_patch_binary(patch, "Mul", error, sign));
    return kit_all_within(slack, 0, DBL_MAX) ? NULL : "the new limits are too far from 0 for their distance";
}
